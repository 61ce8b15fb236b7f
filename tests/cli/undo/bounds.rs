//! What the journal stores, and what it says of the files that it cannot.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};

use serde_json::json;

use super::tree;
use crate::machine::Machine;
use crate::pty::Terminal;

const MIB: usize = 1 << 20;

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

impl Machine {
    fn journal_size(&self) -> usize {
        tree(&self.journal()).values().map(|(_, bytes)| bytes.len()).sum()
    }

    /// Does something between the two hooks of a call that can change any file.
    fn during_a_call(&self, act: impl FnOnce()) {
        let call = self.bash("make");
        call.before();
        act();
        call.after(0);
    }
}

#[test]
fn a_read_saves_nothing_and_a_named_file_is_saved_alone_and_privately() {
    let machine = Machine::at_work();
    machine.write("data/large", noise(1, 3 * MIB));
    machine.call("Read", json!({ "file_path": "plan.md" })).run();
    machine.bash("cat plan.md | wc -l; git status").run();
    assert!(!machine.journal().exists());
    machine.write_call("plan.md", "new").run();
    machine.bash("rm src/pay.js").run();
    assert!(machine.journal_size() < MIB);
    assert_eq!(machine.journal().metadata().unwrap().mode() & 0o777, 0o700);
    assert!(tree(&machine.journal()).values().all(|(mode, _)| mode & 0o077 == 0));
}

#[test]
fn small_changes_of_a_large_file_store_little() {
    let machine = Machine::at_work();
    let file = File::options().write(true).open(machine.write("data/large", noise(1, 4 * MIB))).unwrap();
    for round in 0..20 {
        machine.during_a_call(|| file.write_all_at(&noise(round + 2, 4096), round * 200_000).unwrap());
    }
    assert!(machine.journal_size() < 8 * MIB, "{}", machine.journal_size());
    machine.undo(&["--session"]);
    assert!(fs::read(machine.shop.join("data/large")).unwrap() == noise(1, 4 * MIB));
}

#[test]
fn the_oldest_entries_go_when_the_limit_is_reached() {
    let machine = Machine::at_work();
    machine.undo(&["--limit", "10"]);
    for round in 0..25 {
        machine.during_a_call(|| _ = machine.write("data/large", noise(round, MIB)));
        assert!(machine.journal_size() < 11 * MIB, "{}", machine.journal_size());
    }
    assert!((2..10).contains(&machine.undo(&["--list"]).lines().count()));
    machine.undo(&[]);
    assert!(fs::read(machine.shop.join("data/large")).unwrap() == noise(23, MIB));
}

#[test]
fn entries_go_after_a_week_with_their_contents() {
    let machine = Machine::at_work();
    machine.write("data/large", noise(1, 2 * MIB));
    machine.bash("rm -r data").run();
    let database = machine.journal().join("journal.db");
    let age = "UPDATE entries SET expires_at = expires_at - 7 * 24 * 3600 * 1000000";
    machine.succeeds(std::process::Command::new("sqlite3").arg(database).arg(age));
    machine.fails(&["undo"], "nothing to undo");
    assert!(machine.journal_size() < 3 * MIB);
    let count = machine.succeeds(
        std::process::Command::new("sqlite3")
            .arg(machine.journal().join("journal.db"))
            .arg("SELECT count(*) FROM blobs"),
    );
    assert_eq!(count, "0\n");
}

#[test]
fn a_file_too_large_to_copy_is_named_once_outlives_its_deletion_and_asks_when_a_call_names_it() {
    let machine = Machine::at_gated_work();
    machine.undo(&["--limit", "16"]);
    let video = machine.write("video.mp4", noise(1, 3 * MIB));
    machine.write("Makefile", "all:\n\t@true\n");
    let notice = |told: super::Told| told.before["systemMessage"].as_str().unwrap_or_default().to_owned();
    // Where the filesystem has reflinks, the file is wholly covered.
    let is_only_linked = notice(machine.bash("make").run()).contains("video.mp4 is too large to copy");
    assert_eq!(notice(machine.bash("make").run()), "");
    let doctor = String::from_utf8(machine.sayso(&["doctor"]).output().unwrap().stdout).unwrap();
    assert_eq!(doctor.contains("video.mp4 is too large"), is_only_linked, "{doctor}");
    assert_eq!(
        machine.get(&format!("/decisions/{}/result", machine.latest()["id"])).to_string().contains("video.mp4"),
        is_only_linked
    );
    assert!(machine.journal_size() < MIB && video.metadata().unwrap().nlink() == 1);

    machine.during_a_call(|| fs::remove_file(&video).unwrap());
    machine.undo(&[]);
    assert!(fs::read(&video).unwrap() == noise(1, 3 * MIB));

    assert_eq!(machine.bash("rm video.mp4").card()["loss"], "video.mp4. Undo covers this.");
    assert_eq!(
        machine.bash("cp plan.md video.mp4").card()["loss"],
        "video.mp4. Undo does not cover video.mp4: it cannot be copied."
    );
    machine.during_a_call(|| fs::write(&video, "overwritten").unwrap());
    assert_eq!(machine.undo(&[]).contains("video.mp4: it was too large to save"), is_only_linked);
}

#[test]
fn in_a_project_too_large_to_copy_git_gives_back_the_files_that_it_has() {
    let machine = Machine::at_work();
    machine.undo(&["--limit", "4"]);
    (0..40).for_each(|number| _ = machine.write(format!("assets/{number}"), noise(number, 150_000)));
    machine.sh("git add assets && git commit -qm Assets && git gc -q");
    let before = tree(&machine.shop);
    machine.during_a_call(|| _ = machine.sh("rm -rf assets data plan.md .git"));
    machine.undo(&[]);
    assert!(tree(&machine.shop) == before);
}

#[cfg(target_os = "linux")]
#[test]
fn an_unreadable_file_is_named_and_stops_no_call() {
    let machine = Machine::at_gated_work();
    machine.write("data/locked", "secret");
    machine.chmod("data/locked", 0);
    // Root reads any file, unless it gives up that right.
    let entry = machine.hook_entry("claude")["command"].as_str().unwrap().to_owned();
    let mut hook = std::process::Command::new("bwrap");
    hook.args(["--dev-bind", "/", "/", "--cap-drop", "ALL", "sh", "-c", &entry]).current_dir(&machine.shop);
    hook.env_clear().env("HOME", &machine.home).env("PATH", std::env::var_os("PATH").unwrap());
    let running = crate::calls::Running::start(&mut hook, &machine.bash("git clean -fdx").payload);
    let loss = machine.approve_next()["loss"].to_string();
    assert!(loss.contains("Undo does not cover data/locked"), "{loss}");
    let answer = running.output();
    assert!(answer["systemMessage"].as_str().unwrap().contains("data/locked cannot be read"), "{answer}");
    assert_eq!(crate::calls::Heard::from(&answer), crate::calls::Heard::Allow);
}

#[test]
fn uninstalling_everything_says_what_is_stored_and_offers_to_remove_it() {
    let machine = Machine::at_work();
    machine.bash("rm .env").run();
    let said = machine.ok(&["uninstall", "--everything"]);
    assert!(said.contains("credentials among them") && said.contains("sayso undo --clear"), "{said}");
    for (key, is_kept) in [("\n", true), ("y\n", false)] {
        let mut terminal = Terminal::run(machine.sayso(&["uninstall", "--everything"]));
        terminal.expect("Delete those copies?");
        terminal.press(key);
        assert!(terminal.child.wait().unwrap().success());
        assert_eq!(machine.journal().exists(), is_kept);
    }
}
