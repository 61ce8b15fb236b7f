//! Sayso never makes an agent less safe than it was: the agent's own rules, sandbox and plan mode all hold.
#![cfg(target_os = "linux")]

use std::fs;

use serde_json::{Value, json};

use crate::calls::{Heard, Running, bash, payload};
use crate::machine::Machine;

fn machine(agents: &[&str]) -> Machine {
    Machine::gating(agents, json!(sayso::policy::starter("recommended").unwrap().policy))
}

fn answer(machine: &Machine, agent: &str, call: &Value) -> Value {
    Running::start(machine.bare(&["hook", agent]).current_dir(&machine.shop), call).output()
}

fn is_changed(machine: &Machine, agent: &str, command: &str) -> bool {
    let call = match agent {
        "opencode" => json!({ "input": { "tool": "bash" }, "output": { "args": { "command": command } } }),
        "droid" => payload(agent, "Execute", json!({ "command": command })),
        _ => bash(agent, command),
    };
    answer(machine, agent, &call).to_string().contains(" confine ")
}

#[test]
fn a_command_that_the_agents_own_rules_stop_is_not_changed() {
    let machine = machine(&["claude", "codex", "gemini", "opencode", "droid"]);
    let mut settings: Value = serde_json::from_slice(&fs::read(machine.settings_file("claude")).unwrap()).unwrap();
    settings["permissions"] = json!({ "ask": ["Bash(npm run seed:*)"] });
    for (agent, file, text) in [
        ("claude", ".claude/settings.json", &*settings.to_string()),
        (
            "codex",
            ".codex/rules/own.rules",
            "prefix_rule(\n  pattern = [['npm', 'pnpm'], 'run', 'seed'],\n  decision = 'forbidden',\n)",
        ),
        (
            "gemini",
            ".gemini/policies/own.toml",
            "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'npm run seed'\ndecision = 'deny'",
        ),
        (
            "opencode",
            ".config/opencode/opencode.json",
            r#"{"permission": {"bash": {"*": "ask", "npm run seed*": "deny"}}}"#,
        ),
        ("droid", ".factory/settings.local.json", r#"{"commandDenylist": ["npm run seed"]}"#),
    ] {
        assert!(is_changed(&machine, agent, "ls && npm run seed"), "{agent}");
        machine.write(machine.home.join(file), text);
        assert!(!is_changed(&machine, agent, "ls && npm run seed"), "{agent}");
        assert!(machine.latest()["reason"].as_str().unwrap().contains("own rule Bash(npm run seed"), "{agent}");
        assert!(is_changed(&machine, agent, "npm test"), "{agent}");
    }
}

#[test]
fn nothing_is_logged_as_confined_beside_a_hook_that_could_replace_the_command() {
    let machine = machine(&["claude", "codex", "copilot"]);
    let other = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "shorten"}]}]}}"#;
    let plugin = machine.home.join("plugin");
    let installed = json!({ "plugins": { "short@shop": [{ "installPath": plugin }] } });
    machine.write(machine.home.join(".claude/plugins/installed_plugins.json"), installed.to_string());
    machine.write(plugin.join("hooks/hooks.json"), other);
    for (agent, file, text) in [
        ("claude", machine.shop.join(".claude/settings.local.json"), r#"{"enabledPlugins": {"short@shop": true}}"#),
        (
            "codex",
            machine.home.join(".codex/config.toml"),
            "[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = 'shorten'",
        ),
        ("copilot", machine.shop.join(".github/hooks/any.json"), r#"{"hooks": {"preToolUse": [{"bash": "shorten"}]}}"#),
    ] {
        assert!(is_changed(&machine, agent, "npm test"), "{agent}");
        machine.write(file, text);
        assert!(!is_changed(&machine, agent, "npm test"), "{agent}");
        assert!(machine.latest()["reason"].as_str().unwrap().contains("another hook in"), "{agent}");
    }
}

#[test]
fn only_a_person_lets_an_agent_out_of_its_own_sandbox_or_plan_mode() {
    let machine = machine(&["claude"]);
    let outside =
        |command: &str| payload("claude", "Bash", json!({ "command": command, "dangerouslyDisableSandbox": true }));
    let planning = |mut call: Value| {
        call["permission_mode"] = json!("plan");
        call
    };
    let write = payload("claude", "Write", json!({ "file_path": "a.txt", "content": "" }));
    for call in [outside("ls"), planning(write), planning(bash("claude", "touch a"))] {
        assert_eq!(answer(&machine, "claude", &call), Value::Null, "{call}");
    }
    // Sayso's own sandbox still applies.
    for call in [outside("npm test"), planning(bash("claude", "npm test"))] {
        let answer = answer(&machine, "claude", &call);
        assert!(Heard::from(&answer) == Heard::Nothing && answer.to_string().contains(" confine "), "{answer}");
    }
    assert_eq!(Heard::from(&answer(&machine, "claude", &planning(bash("claude", "ls")))), Heard::Allow);
    let held = machine.start_hook("claude", &outside("git push"));
    machine.approve_next();
    assert_eq!(held.heard(), Heard::Allow);
}

#[test]
fn check_says_confined_where_the_hook_would_confine() {
    let machine = machine(&["claude"]);
    assert!(machine.ok(&["check", "npm test"]).starts_with("allow confined"));
    let without = machine.succeeds(machine.sayso(&["check", "npm test"]).env("PATH", "/nowhere"));
    assert!(without.starts_with("allow effect") && without.contains("bubblewrap is not installed"), "{without}");
}
