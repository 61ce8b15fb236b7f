//! What `sayso undo` does to files.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::tree;
use crate::machine::Machine;
use crate::pty::Terminal;

#[test]
fn every_byte_mode_and_link_comes_back_after_each_kind_of_accident() {
    let machine = Machine::at_work();
    machine.write("src/new \"é\"\n.js", b"two\r\n\xff\0");
    machine.write("src/deep/run.sh", "#!/bin/sh\n");
    machine.directory("src/empty");
    symlink("nowhere", machine.shop.join("src/link")).unwrap();
    [("src/deep/run.sh", 0o750), ("src/deep", 0o700), (".env", 0o600)]
        .iter()
        .for_each(|(path, mode)| machine.chmod(path, *mode));
    let mut before = machine.state();
    before.0.retain(|path, _| !path.starts_with(machine.shop.join("dist")));
    fs::remove_dir_all(machine.shop.join("dist")).unwrap();
    for command in [
        "cp .env.example .env",
        "rm plan.md",
        "rm -rf src data",
        "mv src/pay.js plan.md",
        "cp src/*.js data/",
        "git show HEAD:src/cart.js > src/cart.js",
        "git archive HEAD | tar x",
        "git clean -fdx",
        "git reset --hard HEAD~",
        "chmod -R go= src && ln -sfn .env src/link",
        "rm plan.md && mkdir plan.md && echo x > plan.md/x && rm -r src/deep && echo x > src/deep",
        "rm -rf .git && git init -q",
        "find . -mindepth 1 -delete",
    ] {
        for call in [machine.bash(command), machine.hidden(command)] {
            call.run();
            assert!(machine.undo(&[]).contains("Done."), "{command}");
            assert_eq!(machine.state(), before, "{command}");
        }
    }
}

#[test]
fn each_undo_goes_one_call_further_back_and_can_be_taken_back() {
    let machine = Machine::at_work();
    for version in ["two", "three"] {
        machine.write_call("plan.md", version).run();
        machine.bash("git status && make").run();
    }
    machine.undo(&[]);
    assert_eq!(machine.read("plan.md").unwrap(), "two");
    let said = machine.undo(&[]);
    assert_eq!(machine.read("plan.md").unwrap(), "notes\n");
    machine.fails(&["undo"], "nothing to undo");

    let id = said.split("`sayso undo ").nth(1).unwrap();
    machine.undo(&[&id[..8]]);
    assert_eq!(machine.read("plan.md").unwrap(), "two");
    machine.undo(&[]);
    assert_eq!(machine.read("plan.md").unwrap(), "notes\n");
    machine.fails(&["undo", "0000000"], "--list");
}

#[test]
fn what_anyone_has_changed_since_is_left_alone_and_named() {
    let machine = Machine::at_work();
    machine.hidden("rm plan.md; echo agent > src/cart.js; mkdir new; echo agent > new/a").run();
    for path in ["src/cart.js", "src/pay.js", "new/mine"] {
        machine.write(path, "mine");
    }
    let said = machine.undo(&[]);
    assert!(said.contains("restore  plan.md") && said.contains("src/cart.js: it has changed since"), "{said}");
    let now = ["plan.md", "src/cart.js", "src/pay.js", "new/mine", "new/a"]
        .map(|path| machine.read(path).unwrap_or_default());
    assert_eq!(now, ["notes\n", "mine", "mine", "mine", ""]);

    let call = machine.undo(&["--list"]).lines().nth(1).unwrap()[..8].to_owned();
    machine.undo(&[&call, "--force"]);
    assert_eq!(machine.read("src/cart.js").unwrap(), "a day's work\n");
    machine.undo(&[&machine.last_id()]);
    assert_eq!(machine.read("src/cart.js").unwrap(), "mine");
}

#[test]
fn a_path_an_id_or_a_session_picks_what_is_taken_back() {
    let machine = Machine::at_work();
    let before = tree(&machine.shop);
    machine.bash("rm -r plan.md data").run();
    machine.write_call("other.md", "theirs").in_session("other").run();
    let other = machine.last_id();
    machine.write_call("src/cart.js", "new").run();

    machine.undo(&["data/dev.sqlite"]);
    assert_eq!((machine.read("data/dev.sqlite").unwrap(), machine.read("plan.md")), ("orders".into(), None));
    machine.undo(&["--session"]);
    assert_eq!(machine.read("other.md").unwrap(), "theirs");
    machine.undo(&[&other[..5]]);
    assert_eq!(tree(&machine.shop), before);
    machine.fails(&["undo", "--session", "nobody"], "no session");
}

#[test]
fn on_a_terminal_it_shows_what_it_will_do_and_asks() {
    let machine = Machine::at_work();
    machine.bash("rm plan.md").run();
    assert!(machine.undo(&["--dry-run"]).contains("restore  plan.md"));
    for (key, end, restored) in [("n\n", "Nothing was changed", false), ("y\n", "takes this back", true)] {
        let mut terminal = Terminal::run(machine.undo_command(&[]));
        assert!(terminal.expect("Go ahead?").contains("restore  plan.md"));
        // The question must not hold up an agent.
        machine.bash("make").run();
        terminal.press(key);
        terminal.expect(end);
        assert_eq!(machine.read("plan.md").is_some(), restored);
    }
}

#[test]
fn a_project_that_is_not_in_git_and_named_files_beyond_it_are_covered() {
    let machine = Machine::at_work();
    fs::remove_dir_all(machine.shop.join(".git")).unwrap();
    machine.write("../notes/ideas.md", "ideas");
    let before = (tree(&machine.shop), tree(&machine.home.join("notes")));
    machine.hidden("rm -r src dist").run();
    machine.bash("cp plan.md ../notes/ideas.md && cp plan.md ../notes && rm -r data").run();
    machine.undo(&[]);
    machine.undo(&[]);
    assert_eq!((tree(&machine.shop), tree(&machine.home.join("notes"))), before);
}

#[test]
fn a_directory_is_a_builds_only_if_git_ignores_it() {
    let machine = Machine::at_work();
    machine.write("build/pack.js", "source");
    machine.write(".venv/.gitignore", "*\n");
    machine.write(".venv/lib/site.py", "installed");
    machine
        .hidden(
            "rm -r build dist .venv/.gitignore; mkdir node_modules; echo x > node_modules/a; echo build >> .gitignore",
        )
        .run();
    machine.undo(&[]);
    let now = ["build/pack.js", ".venv/lib/site.py", "node_modules/a", "dist/app.js"]
        .map(|path| machine.read(path).unwrap_or_default());
    assert_eq!(now, ["source", "installed", "x\n", ""]);
}

#[test]
fn a_file_that_became_a_directory_of_newer_files_does_not_stop_the_rest() {
    let machine = Machine::at_work();
    machine.hidden("rm plan.md src/cart.js; mkdir plan.md; echo x > plan.md/.env").run();
    machine.write("plan.md/mine", "mine");
    assert!(machine.undo(&[]).contains("plan.md: something newer is in its way"));
    assert_eq!(["plan.md/mine", "src/cart.js"].map(|path| machine.read(path).unwrap()), ["mine", "a day's work\n"]);
}

#[test]
fn undo_writes_through_no_link() {
    let machine = Machine::at_work();
    machine.bash("rm data/dev.sqlite").run();
    let elsewhere = machine.directory("../elsewhere");
    machine.sh("rmdir data && ln -s ../elsewhere data");
    machine.undo_command(&[]).output().unwrap();
    assert_eq!(tree(&elsewhere).len(), 0);
}

#[test]
fn a_renamed_project_keeps_its_journal() {
    let mut machine = Machine::at_work();
    machine.hidden("rm .env; git commit -qam Work").run();
    fs::rename(&machine.shop, machine.home.join("store")).unwrap();
    machine.shop = machine.home.join("store");
    machine.undo(&[]);
    assert_eq!(machine.read(".env").unwrap(), "KEY=hunter2\n");
    assert_eq!(machine.sh("git log -1 --format=%s"), "Add the cart\n");
}

#[test]
fn a_database_goes_back_together_with_its_log_or_not_at_all() {
    let machine = Machine::at_work();
    machine.sh("rm data/*; sqlite3 data/dev.sqlite 'PRAGMA journal_mode = WAL; CREATE TABLE orders (total); INSERT INTO orders VALUES (42)'");
    let empty = machine.bash("sqlite3 data/dev.sqlite 'DELETE FROM orders'");
    empty.run();
    machine.sh("sqlite3 -readonly data/dev.sqlite 'SELECT * FROM orders'");
    machine.undo(&[]);
    assert_eq!(machine.sh("sqlite3 data/dev.sqlite 'SELECT total FROM orders'"), "42\n");

    empty.run();
    machine.write("data/dev.sqlite-wal", "newer");
    assert!(machine.undo(&[]).contains("data/dev.sqlite: it has changed since"));
}

#[test]
fn with_no_after_call_hook_the_next_call_shows_what_the_last_one_changed() {
    let machine = Machine::at_work();
    let before = tree(&machine.shop);
    let first = machine.hidden("rm plan.md; echo x > junk");
    first.perform(&first.before());
    let answer = machine.write_call("next.md", "next").run().before;
    assert!(answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains("plan.md"), "{answer}");
    machine.undo(&[]);
    assert!(machine.undo(&[]).contains("did not report the call's end"));
    assert_eq!(tree(&machine.shop), before);
}

#[test]
fn a_call_that_outlasts_another_keeps_its_own_changes() {
    let machine = Machine::at_work();
    let slow = machine.hidden("rm plan.md");
    let answer = slow.before();
    machine.write_call("one.md", "one").run();
    let status = slow.perform(&answer);
    machine.hidden("echo two > two.md").run();
    assert!(slow.after(status).to_string().contains("plan.md"));
    machine.undo(&["plan.md"]);
    assert_eq!(["plan.md", "one.md", "two.md"].map(|path| machine.read(path).unwrap()), ["notes\n", "one", "two\n"]);
}

#[test]
fn what_a_background_job_deletes_comes_back_and_a_persons_edits_meanwhile_stay() {
    let machine = Machine::at_work();
    machine.call("Bash", json!({ "command": "make", "run_in_background": true })).run();
    machine.sh("rm -r data; echo mine > plan.md");
    machine.undo(&[]);
    assert_eq!(["data/dev.sqlite", "plan.md"].map(|path| machine.read(path).unwrap()), ["orders", "mine\n"]);
}

#[test]
fn changes_between_calls_are_kept_and_only_taken_back_by_their_id() {
    let machine = Machine::at_work();
    machine.bash("make").run();
    machine.sh("rm plan.md");
    machine.bash("make").run();
    let output = machine.undo_command(&[]).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(said.contains("Deleted while no call ran: plan.md") && machine.read("plan.md").is_none(), "{said}");
    machine.undo(&[&machine.undo(&["--list", "--all"])[..8]]);
    assert_eq!(machine.read("plan.md").unwrap(), "notes\n");
}

#[test]
fn an_undo_that_is_killed_half_way_finishes_when_it_is_run_again() {
    let machine = Machine::at_work();
    (0..1500).for_each(|number| _ = machine.write(format!("data/{}/{number}", number % 7), number.to_string()));
    machine.write_call("plan.md", "an earlier call").run();
    let before = tree(&machine.shop);
    machine.hidden("rm -r data").run();

    let mut undo = machine.undo_command(&[]).stdout(std::process::Stdio::null()).spawn().unwrap();
    while !machine.shop.join("data/0/0").exists() {
        assert!(undo.try_wait().unwrap().is_none() || machine.shop.join("data/0/0").exists());
    }
    undo.kill().unwrap();
    // On a busy machine the undo may have finished first.
    if !undo.wait().unwrap().success() && machine.undo(&["--dry-run"]).contains("interrupted") {
        machine.undo(&[]);
    }
    assert_eq!(tree(&machine.shop), before);
}

#[cfg(target_os = "linux")]
#[test]
fn confined_code_is_undone_and_cannot_see_the_journal() {
    let machine = Machine::at_gated_work();
    let before = machine.state();
    let journal = machine.journal().join("journal.db");
    let code = format!(
        "import os, shutil; shutil.rmtree('data'); exec('open(\"seen\", \"w\").write(str(os.path.exists(bytes.fromhex(\"{}\"))))')",
        hex::encode(journal.to_str().unwrap())
    );
    machine.write("../code", code);
    let told = machine.bash("python3 -c \"exec(open('/dev/stdin').read())\" < ../code").run();
    assert!(told.before.to_string().contains(" confine "), "{}", told.before);
    assert_eq!((machine.read("seen").unwrap(), journal.exists()), ("False".into(), true));
    machine.undo(&[]);
    assert_eq!(machine.state(), before);
}
