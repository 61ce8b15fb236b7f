//! A client runs the call when its hook fails, so every failure must be a deny in that client's form.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::calls::{AGENTS, Heard, Running, bash, payload};
use crate::machine::Machine;
use crate::mock::Mock;
use crate::support::eventually;

#[test]
fn with_the_server_down_every_client_is_denied_and_told_the_fix() {
    let mut machine = Machine::gating(&AGENTS, json!({}));
    machine.server.kill();
    for (agent, hook) in AGENTS.map(|agent| (agent, machine.start_hook(agent, &bash(agent, "ls")))) {
        let output = hook.output();
        Heard::from(&output).assert_denied("sayso serve");
        assert!(output["systemMessage"].as_str().unwrap().contains(&machine.server.url));
        assert_eq!(output.get("decision").is_some(), agent == "gemini");
    }
}

#[test]
fn a_server_that_dies_during_an_ask_and_stays_away_is_a_deny() {
    let mut machine = Machine::gating(&["claude"], json!({ "approve": true }));
    let held = machine.start_hook("claude", &bash("claude", "touch x"));
    machine.next_ask();
    machine.server.kill();
    held.heard().assert_denied("");
}

#[test]
fn a_restart_is_no_outage() {
    for is_orderly in [true, false] {
        let mut machine = Machine::gating(&["claude"], json!({ "ask": ["touch"] }));
        let held = machine.start_hook("claude", &bash("claude", "touch x"));
        let first = machine.next_ask();
        if is_orderly {
            assert!(machine.server.stop());
        }
        machine.server.kill();
        let meanwhile = machine.start_hook("claude", &bash("claude", "ls"));
        machine.server.restart();
        assert_eq!(meanwhile.heard(), Heard::Nothing);

        let pending =
            || machine.server.owner.get("/approvals").items().into_iter().find(|ask| ask["id"] != first["id"]);
        assert_eq!(
            machine.answer(&eventually("the ask to be put again", pending), json!({ "decision": "allow" })),
            200
        );
        assert_eq!(held.heard(), Heard::Allow);
    }
}

#[test]
fn a_server_that_hangs_or_talks_nonsense_is_a_deny() {
    let machine = Machine::new();
    let ok = |body: &str| format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    for (server, cause) in [
        (Mock::silent(), "has stopped answering"),
        (Mock::answering(&ok("<html>")), "did not answer as a Sayso server"),
        (Mock::answering(&ok(r#"{"decision":"ask"}"#)), "did not answer as a Sayso server"),
        (Mock::answering("HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n"), "HTTP 502"),
    ] {
        let mut hook = machine.bare(&["hook", "codex"]);
        hook.env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", "token");
        Running::start(&mut hook, bash("codex", "ls")).heard().assert_denied(cause);
    }
}

#[test]
fn a_bad_payload_is_a_deny_that_names_the_cause() {
    let machine = Machine::gating(&AGENTS, json!({}));
    let huge = payload("claude", "Write", json!({ "content": "x".repeat(9 << 20) })).to_string();
    for agent in AGENTS {
        for (input, cause) in [
            ("", "not a call"),
            ("{\"tool_name\":", "not a call"),
            ("{\"tool_input\":{}}", "tool_name"),
            ("{\"hook_event_name\":\"Stop\",\"tool_name\":\"a\",\"tool_input\":{}}", "not Stop"),
            (&"[".repeat(100_000), "not a call"),
            (&huge, "8 MiB"),
        ] {
            Running::start(&mut machine.hook_command(agent), input).heard().assert_denied(cause);
        }
    }
}

#[test]
fn bad_arguments_and_a_missing_set_up_are_a_deny() {
    let machine = Machine::new();
    let call = bash("gemini", "ls").to_string();
    Running::start(&mut machine.bare(&["hook", "gemini", "--fast"]), &call)
        .heard()
        .assert_denied("arguments are wrong");
    Running::start(&mut machine.bare(&["hook", "gemini"]), &call).heard().assert_denied("sayso install gemini");
    // With no client to name a form, exit code 2 and a message stop all three.
    machine.fails(&["hook", "emacs"], "claude, codex, gemini");
}

#[test]
fn a_panic_is_a_deny() {
    let machine = Machine::gating(&AGENTS, json!({}));
    for agent in AGENTS {
        // No thread can have such a stack, so the standard library panics.
        let mut hook = machine.hook_command(agent);
        let output = hook.env("RUST_MIN_STACK", (1_u64 << 60).to_string()).output().unwrap();
        Heard::from(&serde_json::from_slice(&output.stdout).unwrap()).assert_denied("panicked");
    }
}

#[test]
fn a_lost_or_broken_configuration_does_not_switch_the_gate_off() {
    let machine = Machine::gating(&["claude"], json!({}));
    fs::write(machine.config_file(), "{").unwrap();
    machine.hook("claude", &bash("claude", "ls")).assert_denied("config.json");
    fs::remove_file(machine.config_file()).unwrap();
    machine.hook("claude", &bash("claude", "ls")).assert_denied("sayso install claude");
}

#[test]
fn a_revoked_token_is_a_deny_until_the_next_install() {
    let machine = Machine::gating(&["claude"], json!({}));
    machine.revoke_agent_tokens();
    machine.hook("claude", &bash("claude", "ls")).assert_denied("sayso install claude");
    machine.ok(&["install", "claude"]);
    assert_eq!(machine.hook("claude", &bash("claude", "ls")), Heard::Nothing);
}

#[test]
fn a_local_file_that_never_finishes_loading_is_a_deny() {
    let machine = Machine::gating(&["claude"], json!({}));
    assert!(Command::new("mkfifo").arg(machine.shop.join("exeora.toml")).status().unwrap().success());
    machine.hook("claude", &bash("claude", "ls")).assert_denied("could not be read");
}

#[test]
fn a_missing_program_stops_the_call() {
    let machine = Machine::gating(&["claude"], json!({}));
    let settings = machine.settings_file("claude");
    let moved = fs::read_to_string(&settings).unwrap().replace(env!("CARGO_BIN_EXE_sayso"), "/gone/sayso");
    fs::write(settings, moved).unwrap();
    let output = machine.hook_command("claude").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("/gone/sayso"));
}

#[test]
fn a_client_that_gives_up_withdraws_its_ask() {
    let machine = Machine::gating(&["claude"], json!({ "approve": true }));
    let held = machine.start_hook("claude", &bash("claude", "touch x"));
    machine.next_ask();
    // This kills only the shell around the hook.
    drop(held);
    machine.wait_for_latest("withdrawn");
}
