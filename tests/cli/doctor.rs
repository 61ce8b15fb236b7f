//! `sayso doctor`, and each way in which a hook can be off.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::machine::Machine;
use crate::more_agents::{MORE_AGENTS, hook_file};

#[track_caller]
fn assert_fails(mut doctor: Command, words: &str) {
    let output = doctor.output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.code() == Some(1) && report.contains(words), "no {words:?} in {report}");
}

fn gating_all() -> Machine {
    Machine::gating(&[&["claude", "codex", "gemini"][..], &MORE_AGENTS].concat(), json!({}))
}

#[test]
fn it_finds_each_setting_and_variable_that_turns_a_hook_off() {
    let machine = gating_all();
    let healthy = machine.ok(&["doctor"]);
    assert!(
        healthy.contains("allows everything") && healthy.contains("--bare") && healthy.contains("trust the folder")
    );

    let disabled = json!({ "hooksConfig": { "disabled": [machine.hook_entry("gemini")["command"]] } }).to_string();
    let distrusted =
        json!({ machine.home.to_str().unwrap(): "TRUST_FOLDER", machine.shop.to_str().unwrap(): "DO_NOT_TRUST" });
    let switched_off =
        format!("[hooks.state.\"{}:pre_tool_use:0:0\"]\nenabled = false", machine.settings_file("codex").display());
    for (file, text, words) in [
        ("../.codex/config.toml", "[features]\nhooks = false", "Take features.hooks out of"),
        (".codex/config.toml", "features.hooks = false", "Take features.hooks out of"),
        ("../.codex/config.toml", &switched_off, "enable it"),
        (".gemini/settings.json", &disabled, "hooksConfig.disabled"),
        ("../.gemini/trustedFolders.json", &distrusted.to_string(), "trust the folder"),
        (".claude/settings.json", r#"{"env": {"CLAUDE_CODE_SIMPLE": "1"}}"#, "env.CLAUDE_CODE_SIMPLE"),
        (".github/copilot/settings.json", r#"{"disableAllHooks": true}"#, "disableAllHooks"),
        (".qwen/settings.json", r#"{"disableAllHooks": true}"#, "disableAllHooks"),
        ("../.factory/settings.json", r#"{"hooksDisabled": true}"#, "hooksDisabled"),
        ("../.pi/agent/settings.json", r#"{"extensions": ["-extensions/sayso.js"]}"#, "under extensions"),
    ] {
        let file = machine.write(file, text);
        assert_fails(machine.sayso(&["doctor"]), words);
        fs::remove_file(file).unwrap();
    }
    for variable in ["CLAUDE_CODE_SIMPLE", "QWEN_CODE_SIMPLE", "OPENCODE_PURE"] {
        let mut doctor = machine.sayso(&["doctor"]);
        doctor.env(variable, "1");
        assert_fails(doctor, &format!("Unset {variable}"));
    }
}

#[test]
fn it_finds_an_entry_that_lets_calls_through_and_install_mends_it() {
    let machine = Machine::gating(&["claude", "pi"], json!({}));
    let file = machine.settings_file("claude");
    for (field, value, words) in [
        ("async", json!(true), "is async"),
        ("if", json!("Bash(git *)"), "misses some calls"),
        ("timeout", json!(60), "times out too soon"),
        ("command", json!("sayso hook claude || true"), "lets the call run"),
    ] {
        let mut settings: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        settings["hooks"]["PreToolUse"][0]["hooks"][0][field] = value;
        fs::write(&file, settings.to_string()).unwrap();
        assert_fails(machine.sayso(&["doctor"]), words);
        machine.ok(&["install", "claude"]);
        machine.ok(&["doctor"]);
    }
    let module = hook_file(&machine, "pi");
    fs::write(&module, fs::read_to_string(&module).unwrap().replace("tool_call", "nothing")).unwrap();
    assert_fails(machine.sayso(&["doctor"]), "was changed");
}

#[test]
fn it_warns_of_a_codex_that_is_older_than_the_one_that_was_tried() {
    let machine = Machine::gating(&["codex"], json!({}));
    for (version, is_old) in [("0.153.3", true), ("0.177.3", false), ("1.0.0", false)] {
        let stub = machine.write("../bin/codex", format!("#!/bin/sh\necho codex-cli {version}\n"));
        fs::set_permissions(&stub, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let report = machine.succeeds(machine.sayso(&["doctor"]).env("PATH", stub.parent().unwrap()));
        assert_eq!(report.contains("wrong directory"), is_old, "{report}");
    }
}
