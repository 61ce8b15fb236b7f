//! `sayso log`.

use serde_json::{Value, json};

use crate::calls::bash;
use crate::machine::Machine;
use crate::pty::Terminal;

#[test]
fn the_log_is_filtered_and_printed_oldest_first() {
    let machine = Machine::gating(&["claude", "codex"], json!({ "deny": ["sudo"] }));
    for (agent, command) in [("claude", "ls"), ("codex", "sudo reboot"), ("claude", "make all")] {
        machine.hook(agent, &bash(agent, command));
    }
    let commands = |filter: &[&str]| -> Vec<Value> {
        let lines = machine.ok(&[&["log", "--json"], filter].concat());
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["input"]["command"].take()).collect()
    };
    assert_eq!(commands(&[]), ["ls", "sudo reboot", "make all"]);
    assert_eq!(commands(&["-n", "2", "--project", "shop"]), ["sudo reboot", "make all"]);
    assert_eq!(commands(&["--agent", "claude", "--tool", "Bash"]), ["ls", "make all"]);
    assert_eq!(commands(&["--search", "make all"]), ["make all"]);
    assert_eq!(commands(&["--since", "1h", "--until", "2999-01-31", "--person", "OWNER"]).len(), 3);
    assert!(commands(&["--until", "1h"]).is_empty() && commands(&["--since", "2999-01-31 09:30"]).is_empty());
    assert_eq!(commands(&["--effect", "read"]), ["ls"]);
    assert!(commands(&["--answered-by", "owner"]).is_empty());
    machine.fails(&["log", "--since", "last week"], "2026-01-31");
    assert!(commands(&["--session", "none&agent=claude"]).is_empty());
    assert!(
        machine
            .ok(&["log", "--decision", "deny"])
            .ends_with("deny   shop/codex  Bash  sudo reboot  (deny_rule: sudo)\n")
    );
}

#[test]
fn a_logged_command_cannot_repaint_the_terminal() {
    let machine = Machine::gating(&["claude"], json!({}));
    let command = "ls \x1b[2J\u{9b}H\u{202e}\nallow";
    machine.hook("claude", &bash("claude", command));
    let (text, json) = (machine.ok(&["log"]), machine.ok(&["log", "--json"]));
    assert!(text.lines().count() == 1 && text.is_ascii() && !text.contains('\x1b') && json.is_ascii(), "{text}{json}");
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["input"]["command"], command);
}

#[test]
fn following_prints_each_new_row_once() {
    let machine = Machine::gating(&["claude"], json!({}));
    machine.hook("claude", &bash("claude", "echo first"));
    let mut terminal = Terminal::run(machine.sayso(&["log", "--follow"]));
    terminal.expect("echo first");
    for command in ["echo second", "echo third"] {
        machine.hook("claude", &bash("claude", command));
        assert!(!terminal.expect(command).contains("echo"));
    }
}
