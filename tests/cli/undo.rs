//! Snapshots before a discard, what its card says, and `sayso undo`.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::machine::Machine;

/// Each path's mode, and its bytes or where it leads.
fn state(directory: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for path in
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with(".git"))
    {
        let found = fs::symlink_metadata(&path).unwrap();
        let link = fs::read_link(&path).map(|to| to.into_os_string().into_encoded_bytes());
        all.insert(path.clone(), (found.mode(), link.or_else(|_| fs::read(&path)).unwrap_or_default()));
        all.extend(if found.is_dir() { state(&path) } else { BTreeMap::new() });
    }
    all
}

/// A project with two commits, and work of every kind that git would not give back as it was.
fn at_work() -> Machine {
    let machine = Machine::under("recommended", &["Read(private.txt)"]);
    let chmod = |path, mode| fs::set_permissions(machine.shop.join(path), Permissions::from_mode(mode)).unwrap();
    machine.write(".gitattributes", "* text=auto\n");
    machine.write(".gitignore", "*.log\n");
    for name in ["src/cart.js", "src/gone.js", "src/unwatched.js", "src/deep/run.sh", "src/windows.txt"] {
        machine.write(name, "one\r\n");
    }
    machine.git(&["add", "."]);
    machine.git(&["commit", "-qm", "Add the cart"]);
    machine.git(&["update-index", "--assume-unchanged", "src/unwatched.js"]);
    machine.write("src/unwatched.js", "two\r\n");
    machine.write("src/cart.js", b"two\r\n\xff\0");
    machine.write("src/new \"é\"\n.js", "new\r\n");
    machine.write("src/.env", "KEY=hunter2");
    machine.write("src/private.txt", "hunter2");
    machine.write("build.log", "ignored");
    fs::remove_file(machine.shop.join("src/gone.js")).unwrap();
    symlink("nowhere", machine.shop.join("src/link")).unwrap();
    chmod("src/deep/run.sh", 0o750);
    chmod("src/deep", 0o700);
    chmod("src/windows.txt", 0o444);
    chmod("src/.env", 0o600);
    machine
}

#[test]
fn every_byte_and_mode_comes_back_after_each_kind_of_discard() {
    let machine = at_work();
    let (before, head) = (state(&machine.shop), machine.git(&["rev-parse", "HEAD"]));
    for (command, loss) in [
        ("git reset --hard", "3 files with uncommitted changes. Undo covers this."),
        ("git clean -fd", "4 untracked files. Undo covers this."),
        ("git checkout -- .", "3 files with uncommitted changes. Undo covers this."),
        ("rm -rf src", "3 files with uncommitted changes, 4 untracked files. Undo covers this."),
        (
            "git update-index --no-assume-unchanged src/unwatched.js; git reset --hard HEAD~",
            "3 files with uncommitted changes, 1 commit on no other branch. Undo covers this.",
        ),
    ] {
        assert_eq!(machine.run_approved(command)["loss"], loss, "{command}");
        assert_ne!(state(&machine.shop), before, "{command}");
        machine.ok(&["undo"]);
        assert_eq!(
            (state(&machine.shop), machine.git(&["rev-parse", "HEAD"])),
            (before.clone(), head.clone()),
            "{command}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn what_confined_code_deletes_comes_back_even_after_more_of_it_has_run() {
    let machine = at_work();
    let before = state(&machine.shop);
    machine.run_confined("python3 -c 'import os, shutil; shutil.rmtree(\"src\", True); os.remove(\".gitignore\"); open(\"junk\", \"w\")'");
    let damaged = state(&machine.shop);
    assert!(!damaged.contains_key(&machine.shop.join("src/cart.js")));
    machine.run_confined("python3 -c 1");
    machine.ok(&["undo"]);
    assert_eq!(state(&machine.shop), before);
    machine.ok(&["undo"]);
    assert_eq!(state(&machine.shop).keys().collect::<Vec<_>>(), damaged.keys().collect::<Vec<_>>());
}

#[test]
fn saving_leaves_git_as_it_was_and_keeps_secrets_out_of_it() {
    let machine = at_work();
    machine.git(&["add", "src/cart.js"]);
    machine.git(&["init", "-q", "--bare", "../remote"]);
    let git = || {
        (
            fs::read(machine.shop.join(".git/index")).unwrap(),
            machine.git(&["branch", "-av"]),
            machine.git(&["stash", "list"]),
        )
    };
    let before = git();
    machine.run_approved("rm -r src/deep");
    machine.run_approved("rm -rf src");
    assert_eq!(git(), before);
    machine.ok(&["undo"]);
    assert!(!machine.git(&["log", "-p", "--format=%B", "--glob=refs/sayso/*"]).contains("hunter2"));
    machine.git(&["push", "-q", "--all", "../remote"]);
    assert!(!machine.git(&["ls-remote", "../remote"]).contains("sayso"));
}

#[test]
fn older_snapshots_are_listed_and_reached_by_id_for_a_week() {
    let machine = at_work();
    machine.fails(&["undo"], "nothing to undo");
    let first = state(&machine.shop);
    machine.run_approved("git clean -fd");
    machine.run_approved("git reset --hard");
    let list = machine.ok(&["undo", "--list"]);
    let [newer, older] = list.lines().collect::<Vec<_>>()[..] else { panic!("{list}") };
    assert!(newer.ends_with("before: git reset --hard") && older.ends_with("before: git clean -fd"), "{list}");
    machine.ok(&["undo", &older[..8]]);
    assert_eq!(state(&machine.shop), first);
    machine.fails(&["undo", "0000000"], "--list");

    machine.git(&["update-ref", "refs/sayso/main/1000000000000000", &older[..8]]);
    assert_eq!(machine.ok(&["undo", "--list"]).lines().count(), 3);
    assert!(!machine.git(&["for-each-ref"]).contains("1000000000000000"));
}

#[test]
fn a_card_says_first_what_undo_does_not_cover() {
    let machine = at_work();
    machine.git(&["branch", "old"]);
    machine.git(&["stash", "-q"]);
    assert_eq!(machine.run_approved("git stash drop")["loss"], "Undo does not cover this.");
    assert_eq!(machine.run_approved("git branch -D old")["loss"], "Undo does not cover this.");
    let loss = machine.run_approved("git clean -fdx")["loss"].take();
    assert_eq!(loss, "4 untracked files, 1 ignored path. Undo covers all but what is ignored.");

    let snapshots = machine.ok(&["undo", "--list"]);
    fs::File::create(machine.shop.join("video")).unwrap().set_len(1 << 30).unwrap();
    let loss = machine.run_approved("git clean -fd")["loss"].take();
    assert_eq!(loss, "1 untracked file. Undo does not cover this: the work tree is too large to save in two seconds.");
    assert_eq!(machine.ok(&["undo", "--list"]), snapshots);
}
