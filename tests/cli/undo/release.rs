//! What version 0.2.0 left on a machine still works. `tests/fixtures/0.2.0/machine` holds what that release wrote.
//!
//! Its snapshot was taken before `git reset --hard HEAD~ && git clean -fd`, which then ran.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::machine::Machine;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.2.0/machine");
const SNAPSHOT: &str = "a244ac6e";

fn with_the_snapshot() -> Machine {
    let machine = Machine::gating(&["claude"], json!({}));
    machine.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    machine.sh(&format!("rm -rf .git; git init -qb main; git fetch -qu '{FIXTURES}/repository.bundle' 'refs/*:refs/*'; git reset -q --hard"));
    machine.succeeds(
        std::process::Command::new("cp")
            .arg("-r")
            .arg(Path::new(FIXTURES).join("undo"))
            .arg(machine.config_file().parent().unwrap()),
    );
    machine
}

fn is_in_the_repository(machine: &Machine) -> bool {
    machine.sh("git for-each-ref").contains("sayso") || machine.config_file().with_file_name("undo").exists()
}

#[test]
fn a_snapshot_leaves_the_repository_and_can_still_be_put_back() {
    let migrations: [fn(&Machine); 3] = [
        |machine| assert!(machine.undo(&["--list"]).contains("before: git reset --hard HEAD~")),
        |machine| _ = machine.bash("make").run(),
        |machine| {
            _ = machine
                .succeeds(machine.sayso(&["uninstall", "--everything"]).env("PATH", std::env::var_os("PATH").unwrap()))
        },
    ];
    for migrate in migrations {
        let machine = with_the_snapshot();
        assert!(is_in_the_repository(&machine));
        migrate(&machine);
        assert!(!is_in_the_repository(&machine));

        machine.undo(&[SNAPSHOT]);
        let files = ["src/cart.js", "src/pay.js", "link", ".env"].map(|path| machine.read(path).unwrap());
        assert_eq!(files, ["a day's work\n", "second\n", "notes\n", "KEY=hunter2\n"]);
        let modes =
            ["plan.md", "run.sh", ".env"].map(|path| machine.shop.join(path).metadata().unwrap().mode() & 0o777);
        assert_eq!(modes, [0o640, 0o755, 0o600]);
        assert_eq!(machine.sh("git log -1 --format=%s; git status --short -uno"), "Second\n M src/cart.js\n");
    }
}

#[test]
fn putting_a_snapshot_back_drops_no_later_commit() {
    let machine = with_the_snapshot();
    machine.sh("echo mine > mine.md && git add mine.md && git commit -qm Mine && echo uncommitted > src/cart.js");
    machine.fails(&["undo"], "nothing to undo");
    machine.undo(&[SNAPSHOT]);
    assert_eq!(
        machine.sh("git log -1 --format=%s; cat mine.md src/cart.js plan.md"),
        "Mine\nmine\nuncommitted\nnotes\n"
    );
}

#[test]
fn its_configuration_and_hook_entries_work_and_install_adds_the_after_call_hook() {
    let machine = Machine::registered(json!({}));
    let programs = Path::new(env!("CARGO_BIN_EXE_sayso-hook")).parent().unwrap().to_str().unwrap();
    let read = |name| fs::read_to_string(Path::new(FIXTURES).join(name)).unwrap();
    let mut config: Value = serde_json::from_str(&read("config.json")).unwrap();
    config["everywhere"]["url"] = machine.server.url.clone().into();
    config["everywhere"]["agents"]["claude"]["token"] = machine.agent_token().into();
    machine.write(machine.config_file(), config.to_string());
    let quoted = format!("\\\"{}\\\"", machine.config_file().display());
    let settings = read("claude-settings.json")
        .replace("/usr/local/bin", programs)
        .replace("/home/dev/.config/sayso/config.json", &quoted);
    machine.write(machine.settings_file("claude"), settings);

    machine.write("plan.md", "notes");
    let call = machine.bash("rm plan.md");
    call.perform(&call.before());
    machine.undo(&[]);
    assert_eq!(machine.read("plan.md").unwrap(), "notes");

    let doctor = || String::from_utf8(machine.sayso(&["doctor"]).output().unwrap().stdout).unwrap();
    assert!(doctor().contains("does not run after a call"));
    machine.ok(&["install", "claude"]);
    assert!(!doctor().contains("does not run after a call"));
}
