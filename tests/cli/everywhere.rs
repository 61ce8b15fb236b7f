//! `sayso install` with no agent named, and how a directory that it has never seen finds its project.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::calls::{Heard, Running, bash};
use crate::machine::Machine;
use crate::more_agents::{MORE_AGENTS, hook_file};
use crate::pty::Terminal;

/// Gives a command a PATH that holds stand-ins for these programs, and nothing else.
pub fn with_programs(machine: &Machine, mut command: Command, programs: &[&str]) -> Command {
    for program in programs {
        let stub = machine.write(format!("../bin/{program}"), "#!/bin/sh\n");
        fs::set_permissions(stub, fs::Permissions::from_mode(0o755)).unwrap();
    }
    command.env("PATH", machine.home.join("bin"));
    command
}

/// Runs a command when the test ends, however it ends.
pub struct OnDrop(pub Command);

impl Drop for OnDrop {
    fn drop(&mut self) {
        let _ = self.0.output();
    }
}

pub fn install(machine: &Machine, agents: &[&str], more: &[&str]) -> String {
    machine.succeeds(&mut with_programs(machine, machine.sayso(&[&["install", "--yes"], more].concat()), agents))
}

pub fn codex_in(machine: &Machine, directory: &Path, command: &str) -> Heard {
    Running::start(machine.hook_command("codex").current_dir(directory), bash("codex", command)).heard()
}

/// The name of the project that judges a call from that directory.
fn project_of(machine: &Machine, directory: &Path) -> String {
    assert_eq!(codex_in(machine, directory, "ls"), Heard::Nothing);
    let id = machine.latest()["project_id"].take();
    let project =
        machine.server.owner.get("/projects").items().into_iter().find(|project| project["id"] == id).unwrap();
    if project["catch_all"] == true { "the catch-all".to_owned() } else { project["name"].as_str().unwrap().to_owned() }
}

fn repository(machine: &Machine, name: &str, remote: &str) -> PathBuf {
    let path = format!("../{name}");
    machine.git(&["init", "-q", &path]);
    machine.git(&["-C", &path, "remote", "add", "origin", remote]);
    machine.directory(&path)
}

/// A machine whose checkout is the project "shop", from GitHub, and where Codex is gated everywhere.
fn with_shop() -> Machine {
    let machine = Machine::new();
    machine.git(&["remote", "add", "origin", "git@github.com:Acme/shop.git"]);
    machine.ok(&["project", "add"]);
    install(&machine, &["codex"], &[]);
    machine
}

#[test]
fn one_command_gates_the_agents_that_it_finds_under_the_recommended_policy() {
    let machine = Machine::new();
    machine.directory("../.gemini");
    let report = install(&machine, &["codex"], &[]);
    assert!(report.contains("Gated in every directory: Codex, Gemini CLI.") && report.contains("/signin"), "{report}");
    assert!(!machine.settings_file("claude").exists());

    let unseen = machine.directory("../never/seen");
    codex_in(&machine, &unseen, "sudo reboot").assert_denied("sudo");
    assert_eq!(project_of(&machine, &unseen), "the catch-all");
    assert_eq!(machine.get("/machines")["items"][0]["agents"], json!(["codex", "gemini"]));

    let config = fs::read(machine.config_file()).unwrap();
    install(&machine, &["codex"], &[]);
    assert_eq!(fs::read(machine.config_file()).unwrap(), config);
    let token = serde_json::from_slice::<Value>(&config).unwrap()["everywhere"]["agents"]["codex"]["token"].take();
    let refused = machine.sayso(&["log"]).env("SAYSO_TOKEN", token.as_str().unwrap()).output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
}

#[test]
fn it_shows_its_plan_and_changes_nothing_without_a_yes() {
    let machine = Machine::new();
    let command = || with_programs(&machine, machine.sayso(&["install", "--no-browser"]), &["claude"]);
    let unanswered = command().output().unwrap();
    assert!(String::from_utf8_lossy(&unanswered.stderr).contains("--yes") && !unanswered.status.success());

    for (answer, ending) in [("n\n", "Nothing was changed"), ("\n", "Gated in every directory")] {
        assert!(!machine.settings_file("claude").exists() && !machine.config_file().exists());
        let mut terminal = Terminal::run(command());
        assert!(terminal.expect("Go ahead?").contains(".claude/settings.json"));
        terminal.press(answer);
        terminal.expect(ending);
    }
}

#[test]
fn one_broken_settings_file_is_named_and_the_other_agents_are_gated() {
    let machine = Machine::new();
    machine.write(machine.settings_file("claude"), "{");
    let output = with_programs(&machine, machine.sayso(&["install", "--yes"]), &["codex"]).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("not gated: Claude Code"));
    codex_in(&machine, &machine.shop, "sudo reboot").assert_denied("sudo");
}

#[test]
fn an_edit_that_is_made_while_the_question_waits_is_kept() {
    let machine = Machine::new();
    let file = machine.write(machine.settings_file("claude"), "{}");
    let mut terminal = Terminal::run(with_programs(&machine, machine.sayso(&["install", "--no-browser"]), &[]));
    terminal.expect("Go ahead?");
    machine.write(&file, r#"{"permissions": {"deny": ["Bash(rm *)"]}}"#);
    terminal.press("y\n");
    terminal.expect("Gated in every directory");
    assert!(fs::read_to_string(file).unwrap().contains("Bash(rm *)"));
    machine.hook("claude", &bash("claude", "sudo reboot")).assert_denied("sudo");
}

#[test]
fn a_settings_file_that_cannot_take_the_hook_is_left_alone_and_is_not_in_the_plan() {
    let cases: [(&[u8], u32, &str); 4] = [
        (b"{}", 0o444, "is read-only"),
        (br#"{"hooks": {}, "hooks": {}}"#, 0o644, "has the key \"hooks\" twice"),
        (br#"{"hooks": {"PreToolUse": [], "PreToolUse": []}}"#, 0o644, "has the key \"PreToolUse\" twice"),
        (b"{\"name\": \"Ren\xe9\"}", 0o644, "is not UTF-8"),
    ];
    let machine = Machine::new();
    let stored = machine.home.join("store/settings.json");
    std::os::unix::fs::symlink(&stored, machine.directory("../.claude").join("settings.json")).unwrap();
    for (text, mode, cause) in cases {
        fs::set_permissions(machine.write(&stored, text), fs::Permissions::from_mode(mode)).unwrap();
        let output = with_programs(&machine, machine.sayso(&["install", "--yes"]), &["codex"]).output().unwrap();
        let (said, errors) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
        assert!(!output.status.success() && errors.contains(cause), "{errors}");
        assert!(said.contains("Gated in every directory: Codex.") && !said.contains("Claude Code"), "{said}");
        assert_eq!(fs::read(&stored).unwrap(), text);
        fs::remove_file(&stored).unwrap();
    }
}

#[test]
fn the_plan_names_a_starter_only_if_the_catch_all_will_have_it() {
    let machine = Machine::new();
    assert!(install(&machine, &["codex"], &[]).contains("which starts as `recommended`"));
    assert!(install(&machine, &["codex"], &[]).contains("which keeps its policy, `recommended`"));
    assert!(install(&machine, &["codex"], &["--starter", "review"]).contains("whose policy becomes `review`"));
    machine.server.owner.put("/projects/catch-all/policy", json!({ "deny": ["make"] })).expect(200);
    for more in [&[][..], &["--starter", "unattended"]] {
        let report = install(&machine, &["codex"], more);
        let plan = report.split("undoes it").next().unwrap();
        assert!(plan.contains("keeps the policy that it has") && !plan.contains("`recommended`"), "{plan}");
        assert!(!plan.contains("unattended"), "{plan}");
    }
}

#[test]
fn it_starts_a_server_if_none_answers_and_uninstall_undoes_everything() {
    let machine = Machine::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let all = [&["claude", "codex", "gemini"][..], &MORE_AGENTS].concat();
    let run = |arguments: &[&str]| machine.succeeds(&mut with_programs(&machine, machine.bare(arguments), &all));

    let _stops_the_server = OnDrop(with_programs(&machine, machine.bare(&["uninstall", "--everything"]), &all));
    let report = run(&["install", "--yes", "--listen", &address]);
    let heard = codex_in(&machine, &machine.shop, "sudo reboot");
    let undone = run(&["uninstall", "--everything"]);
    assert!(report.contains("cannot run `") && report.contains("in the background"), "{report}");
    heard.assert_denied("the rule");
    assert!(undone.contains("Stopped the server") && undone.contains("is still in"), "{undone}");
    assert!(TcpListener::bind(&address).is_ok());
    for agent in all {
        assert!(!fs::read_to_string(hook_file(&machine, agent)).unwrap_or_default().contains("sayso"), "{agent}");
    }
    assert!(!fs::read_to_string(machine.config_file()).unwrap().contains("token"));
}

#[test]
fn a_clone_finds_its_project_by_its_remote_in_any_spelling() {
    let machine = with_shop();
    machine.write("../.gitconfig", "[url \"https://github.com/\"]\n\tinsteadOf = gh:\n");
    machine.write("../.ssh/config", "Host work\n  HostName github.com\n");
    let spellings = [
        "https://github.com/acme/shop",
        "https://kim:hunter2@GitHub.com:443/Acme/Shop.git/",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git://github.com/acme/shop",
        "github.com:/acme/shop",
        "work:acme/shop",
        "gh:acme/shop",
        machine.shop.to_str().unwrap(),
    ];
    for (number, remote) in spellings.into_iter().enumerate() {
        assert_eq!(project_of(&machine, &repository(&machine, &format!("clone-{number}"), remote)), "shop", "{remote}");
    }
    let namesake = repository(&machine, "other/shop", "https://github.com/rival/shop");
    assert_eq!(project_of(&machine, &namesake), "the catch-all");
    assert!(machine.succeeds(machine.sayso(&["project", "add"]).current_dir(&namesake)).contains("\"shop-2\""));
    codex_in(&machine, &namesake, "sudo reboot").assert_denied("sudo");
}

#[test]
fn git_cannot_move_a_directory_under_a_looser_policy() {
    let machine = with_shop();
    let other = repository(&machine, "other", "https://github.com/acme/other");
    let inside = machine.directory("../other/src");
    assert_eq!(project_of(&machine, &inside), "the catch-all");

    machine.git(&["-C", "../other", "remote", "set-url", "origin", "https://github.com/acme/shop"]);
    repository(&machine, "other/src", "https://github.com/acme/shop");
    for start in [&other, &inside, &machine.directory("../other/docs")] {
        assert_eq!(project_of(&machine, start), "the catch-all");
        assert_eq!(machine.latest()["context"]["root"], json!(other));
    }
    let report = machine.succeeds(machine.sayso(&["doctor"]).current_dir(&other));
    assert!(report.contains("now comes from github.com/acme/shop"), "{report}");
}

#[test]
fn a_registered_directory_keeps_its_project_for_every_agent() {
    let machine = Machine::gating(&["claude"], json!({ "deny": ["make"] }));
    install(&machine, &["codex"], &[]);
    codex_in(&machine, &machine.shop, "make").assert_denied("make");
    assert!(machine.ok(&["uninstall", "codex"]).contains("still gated"));
    machine.ok(&["uninstall", "codex", "--all"]);
    machine.hook("claude", &bash("claude", "make")).assert_denied("make");
}

#[test]
fn commands_find_the_catch_all_but_change_it_only_by_name() {
    let machine = Machine::new();
    install(&machine, &["codex"], &["--starter", "review"]);
    assert_eq!(machine.ok(&["policy", "pull"]), machine.ok(&["policy", "starter", "review"]));
    machine.write("policy.json", r#"{"deny": ["make"]}"#);
    machine.fails(&["policy", "push", "policy.json"], "has no project of its own");
    machine.ok(&["policy", "push", "policy.json", "--project", "catch-all"]);
    assert_eq!(machine.sayso(&["check", "make"]).output().unwrap().status.code(), Some(1));
}
