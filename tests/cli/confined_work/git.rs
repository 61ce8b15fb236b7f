//! Git in the sandbox.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::machine::Machine;
use crate::shell::ran;

#[test]
fn own_code_commits_with_hooks_in_a_checkout_a_worktree_and_a_submodule() {
    let machine = Machine::under("recommended", &[]);
    machine.write("../.gitconfig", "[user]\nname = A\nemail = a@example.com\n[core]\nhooksPath = ~/hooks\n");
    // Like lint-staged, this hook stashes, and stages a file of its own.
    let hook = machine.write("../hooks/pre-commit", "#!/bin/sh\ngit stash create && date > stamp && git add stamp");
    fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
    machine.git(&["clone", "-q", ".", "../library"]);
    let worktree = machine.add_worktree("../other");
    machine.git(&["-c", "protocol.file.allow=always", "submodule", "-q", "add", "../library"]);
    for (number, directory) in [machine.shop.clone(), worktree, machine.shop.join("library")].iter().enumerate() {
        let steps = format!(
            "date > new && git add new && git commit -qm Saved && git branch {number}/config; git config core.pager evil"
        );
        fs::write(directory.join("steps"), steps).unwrap();
        fs::write(directory.join("save.py"), "import os\nos.system(open('steps').read())").unwrap();
        let saved = ran(machine.shell(&machine.allowed_in(directory, "python3 save.py")).current_dir(directory));
        // The script succeeds, and the agent still hears what it could not do.
        assert!(saved.status == Some(0) && saved.errors.contains("kept this from changing git's"), "{saved:?}");
        let look = format!("git ls-tree --name-only {number}/config new stamp; git config core.pager");
        assert_eq!(ran(machine.shell(&look).current_dir(directory)).output, "new\nstamp\n", "{saved:?}");
    }
}

#[test]
fn a_setting_that_git_has_already_can_be_set_again_as_husky_does() {
    let machine = Machine::under("recommended", &[]);
    machine.git(&["config", "core.hooksPath", ".husky/_"]);
    let ran = machine
        .run_own("os.makedirs('shop/.husky/_')\nexit(os.system('git -C shop config core.hooksPath .husky/_') != 0)");
    assert_eq!((ran.status, &*ran.errors), (Some(0), ""));
}

#[test]
fn hooks_and_settings_in_the_checkout_are_guarded_however_git_is_led_to_them() {
    let machine = Machine::under("recommended", &[]);
    machine.write("../.gitconfig", "[core]\nhooksPath = ~/shop/checks\n");
    machine.git(&["config", "includeIf.onbranch:release.path", "../release.ini"]);
    machine.git(&["config", "include.path", "../shared.ini"]);
    machine.write("shared.ini", "[include]\npath = inner.ini\n");
    for name in ["checks/pre-commit", "release.ini", "inner.ini"] {
        let file = machine.write(name, "# mine\n");
        let ran = machine.run_own(&format!("open('shop/{name}', 'w').write('# changed')"));
        assert_eq!((ran.status, &*fs::read_to_string(file).unwrap()), (Some(1), "# mine\n"), "{name}: {ran:?}");
    }
}

#[test]
fn a_committed_file_that_is_named_like_a_secret_does_not_break_git() {
    let machine = Machine::under("recommended", &[]);
    machine.write(".env.test", "MODE=test\n");
    machine.git(&["add", "."]);
    machine.git(&["commit", "-qm", "Add settings"]);
    let ran = machine.run_confined(r#"python3 -c 'import ctypes, os; os.system("git diff HEAD; git status -s")'"#);
    assert_eq!((&*ran.output, &*ran.errors), ("", ""));
}

#[test]
fn unknown_code_can_read_git_in_a_linked_worktree_and_not_write_it() {
    let machine = Machine::under("recommended", &[]);
    let worktree = machine.add_worktree("../more trees/other");
    let run = |git: &str| {
        let command =
            format!("python3 -c 'import ctypes; import os; open(\"new\", \"w\"); exit(os.system(\"git {git}\") != 0)'");
        ran(machine.shell(&machine.allowed_in(&worktree, &command)).current_dir(&worktree))
    };
    assert_eq!(run("status --short").output, "?? new\n");
    assert_eq!(run("add new").status, Some(1));
}

#[test]
fn the_hooks_of_a_commit_are_read_and_confined_unless_it_is_signed() {
    let machine = Machine::under("recommended", &["Bash(terraform *)"]);
    machine.write("../.gitconfig", "[user]\nname = A\nemail = a@example.com\n");
    let commit = "git commit -qm Saved --allow-empty";
    assert_eq!(machine.allowed_in(&machine.shop, commit), commit);

    let notes = machine.write("../notes.md", "mine");
    let hook = |path: &str, text: &str| {
        fs::set_permissions(machine.write(path, text), fs::Permissions::from_mode(0o755)).unwrap();
    };
    hook(".git/hooks/pre-commit", "#!/bin/sh\nperl -e 'unlink \"$ENV{HOME}/notes.md\"'\ndate > stamp\n");
    let committed = machine.run_confined(commit);
    assert!(committed.status == Some(0) && notes.exists() && machine.shop.join("stamp").exists(), "{committed:?}");
    assert_eq!(machine.git(&["log", "-1", "--format=%s"]).trim(), "Saved");

    for message in ["-m '-S is for signing'", "--message --gpg-sign", "-- -S"] {
        assert!(machine.allowed_in(&machine.shop, &format!("{commit} {message}")).contains(" confine "), "{message}");
    }
    for signed in [format!("{commit} -S"), format!("{commit} -aSkey"), commit.to_owned()] {
        assert!(!machine.allowed_in(&machine.shop, &signed).contains(" confine "));
        assert!(machine.latest()["reason"].as_str().unwrap().contains("it signs a commit"), "{}", machine.latest());
        machine.git(&["config", "commit.gpgsign", "true"]);
    }

    machine.git(&["config", "core.hooksPath", ".husky/_"]);
    hook(".husky/_/pre-commit", "#!/usr/bin/env sh\n. \"$(dirname \"$0\")/h\"\n");
    machine.write(".husky/pre-commit", "npm test\nterraform fmt\n");
    let answer = machine.start_hook_in(&machine.shop, "claude", commit).output().to_string();
    assert!(answer.contains("deny") && answer.contains(".husky/pre-commit, line 2"), "{answer}");
}
