//! The files in a checkout: how they reach the gate, and the commands that write them.

use std::fs;

use serde_json::json;

use crate::calls::{AGENTS, Heard, Running, bash};
use crate::machine::Machine;
use crate::mock::Mock;
use crate::pty::Terminal;

#[test]
fn a_broken_file_is_shown_to_the_person_and_the_accounts_policy_holds() {
    let machine = Machine::gating(&AGENTS, json!({ "deny": ["sudo"] }));
    machine.write("exeora.toml", "approve = true\ndeny = [\"rm\"\n");
    machine.write(".ona/settings.json", "{\n\n\"permissions\": ,\n}");
    for agent in AGENTS {
        let output = machine.start_hook(agent, &bash(agent, "ls")).output();
        assert_eq!(Heard::from(&output), Heard::Nothing);
        let notice = output["systemMessage"].as_str().unwrap();
        assert!(
            ["exeora.toml", "line 2", ".ona/settings.json", "line 3"].iter().all(|word| notice.contains(word)),
            "{notice}"
        );
        machine.hook(agent, &bash(agent, "sudo ls")).assert_denied("sudo");
    }
}

#[test]
fn a_file_narrows_the_next_call_however_it_was_saved() {
    let machine = Machine::gating(&["codex"], json!({}));
    for (name, text) in [
        ("exeora.toml", "deny = [\"make\"]\n"),
        (".ona/settings.json", "{\"permissions\":\n{\"deny\": [\"Bash(make)\"]}}\n"),
        (".claude/settings.json", "{\"permissions\": { // Ours.\n\"deny\": [\"Bash(make)\", /* More? */ ],},}\n"),
    ] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.trim_end().as_bytes(), marked.as_bytes(), &wide] {
            let file = machine.write(name, bytes);
            machine.hook("codex", &bash("codex", "make")).assert_denied("make");
            fs::remove_file(file).unwrap();
            assert_eq!(machine.hook("codex", &bash("codex", "make")), Heard::Nothing);
        }
    }
}

#[test]
fn an_empty_directory_in_a_files_place_is_no_file() {
    let machine = Machine::gating(&["codex"], json!({}));
    machine.directory("exeora.toml");
    assert_eq!(machine.hook("codex", &bash("codex", "make")), Heard::Nothing);
    machine.write("exeora.toml/rules", "");
    machine.hook("codex", &bash("codex", "make")).assert_denied("exeora.toml");
}

#[test]
fn only_the_permissions_of_a_settings_file_leave_the_machine() {
    let machine = Machine::new();
    machine.write(".claude/settings.json", r#"{"env": {"KEY": "hush"}, "permissions": {"deny": ["WebSearch"]}}"#);
    machine.write(".claude/settings.local.json", r#"{"env": {"KEY": "hush"} hush}"#);
    machine.write(".ona/settings.json", r#"{"permissions": {/* hush */ "deny": ["Skill",]}}"#);
    let server = Mock::answering("HTTP/1.1 502 No\r\ncontent-length: 0\r\n\r\n");
    let mut hook = machine.bare(&["hook", "claude"]);
    Running::start(hook.env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", "t"), bash("claude", "ls")).heard();
    let sent = server.requests.recv().unwrap();
    assert!(sent.contains("WebSearch") && sent.contains("Skill") && !sent.contains("hush"), "{sent}");
}

#[test]
fn claude_codes_starting_mode_binds_the_other_clients_only() {
    let machine = Machine::gating(&AGENTS, json!({}));
    machine.write(".claude/settings.json", r#"{"permissions": {"defaultMode": "plan", "deny": ["Bash(rm *)"]}}"#);
    assert_eq!(machine.hook("claude", &bash("claude", "make")), Heard::Nothing);
    machine.hook("claude", &bash("claude", "rm x")).assert_denied("rm");
    machine.hook("codex", &bash("codex", "make")).assert_denied("default mode");
}

#[test]
fn config_set_narrows_the_next_call_and_keeps_the_rest_of_the_file() {
    let machine = Machine::gating(&["claude"], json!({}));
    let text = r#"{ "theme": "dark", /* Ours. */ "permissions": { "defaultMode": "plan" }, }"#;
    let file = machine.write(".ona/settings.json", text);
    let output = machine.ok(&["config", "set", "permissions.defaultMode", "dontAsk"]);
    assert!(!output.contains("warning"), "{output}");
    machine.fails(&["config", "set", "permissions.defaultMode", "yolo"], "acceptEdits");
    machine.fails(&["config", "set", "mode", "plan"], "permissions.defaultMode");
    assert_eq!(fs::read_to_string(file).unwrap(), text.replace("plan", "dontAsk"));
    machine.hook("claude", &bash("claude", "make")).assert_denied("default mode");
}

#[test]
fn config_set_warns_when_the_account_is_stricter() {
    let machine = Machine::registered(json!({ "permissions": { "defaultMode": "default" } }));
    let output = machine.ok(&["config", "set", "permissions.defaultMode", "acceptEdits"]);
    assert!(output.contains("stricter than acceptEdits") && output.contains("it still asks before edits."), "{output}");
}

#[test]
fn init_writes_a_file_that_holds_and_never_replaces_one_unasked() {
    let machine = Machine::gating(&["claude"], json!({}));
    machine.ok(&["init", "--allow", "ls", "--allow", "echo \"a\\b\"", "--deny", "sudo"]);
    assert_eq!(machine.start_hook("claude", &bash("claude", "ls | ls")).output(), json!(null));
    machine.hook("claude", &bash("claude", "ls; make")).assert_denied("make");

    machine.fails(&["init", "--approve"], "--force");
    machine.hook("claude", &bash("claude", "make")).assert_denied("make");
    machine.ok(&["init", "--force"]);
    assert_eq!(machine.start_hook("claude", &bash("claude", "make")).output(), json!(null));
}

#[test]
fn init_asks_on_a_terminal() {
    let machine = Machine::new();
    let file = machine.write("exeora.toml", "");
    let mut terminal = Terminal::run(machine.sayso(&["init"]));
    for (question, keys) in [
        ("Replace exeora.toml?", "y"),
        ("None, and no edits either", "\r"),
        ("never run", "sudo, rm -rf *\r"),
        ("to ask about", "\r"),
        ("every edit", "y"),
    ] {
        terminal.expect(question);
        terminal.press_when_listening(keys);
    }
    terminal.expect("Wrote");
    let written: toml::Table = fs::read_to_string(file).unwrap().parse().unwrap();
    assert_eq!(json!(written), json!({ "deny": ["sudo", "rm -rf *"], "shell": "parsed", "approve": true }));
}
