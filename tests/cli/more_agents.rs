//! The agents whose hooks, payloads or tools differ from Claude Code's. `scripts/clients` tries the real ones.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::calls::{Heard, Running};
use crate::machine::Machine;

pub const MORE_AGENTS: [&str; 7] = ["copilot", "opencode", "qwen", "droid", "pi", "cline", "cursor"];

/// The file that holds an agent's hook.
pub fn hook_file(machine: &Machine, agent: &str) -> PathBuf {
    machine.home.join(match agent {
        "copilot" => ".copilot/hooks/sayso.json",
        "opencode" => ".config/opencode/plugins/sayso.js",
        "droid" => ".factory/hooks.json",
        "pi" => ".pi/agent/extensions/sayso.js",
        "cline" => ".cline/hooks/PreToolUse",
        "cursor" => ".cursor/hooks.json",
        _ => return machine.settings_file(agent),
    })
}

fn read_json(machine: &Machine, agent: &str) -> Value {
    serde_json::from_slice(&fs::read(hook_file(machine, agent)).unwrap()).unwrap()
}

/// The installed hook, found where and how that agent looks for it.
fn installed_hook(machine: &Machine, agent: &str) -> Command {
    let entry =
        |pointer| vec!["/bin/sh".into(), "-c".into(), read_json(machine, agent).pointer(pointer).unwrap().clone()];
    let words: Vec<Value> = match agent {
        "copilot" => entry("/hooks/PreToolUse/0/command"),
        "qwen" => entry("/hooks/PreToolUse/0/hooks/0/command"),
        "droid" => entry("/PreToolUse/0/hooks/0/command"),
        "cursor" => entry("/hooks/preToolUse/0/command"),
        "cline" => vec![json!(hook_file(machine, agent))],
        _ => {
            let module = fs::read_to_string(hook_file(machine, agent)).unwrap();
            let line = module.lines().find_map(|line| line.strip_prefix("const COMMAND = ")).unwrap();
            serde_json::from_str(line.trim_end_matches(';')).unwrap()
        }
    };
    let mut command = Command::new(words[0].as_str().unwrap());
    command.args(words[1..].iter().map(|word| word.as_str().unwrap()));
    command.env_clear().env("HOME", &machine.home).current_dir(&machine.shop);
    command
}

fn payload(machine: &Machine, agent: &str, tool: &str, input: Value) -> Value {
    match agent {
        "opencode" => {
            json!({ "input": { "tool": tool, "sessionID": "s" }, "output": { "args": input }, "servers": ["db"] })
        }
        "pi" => json!({ "type": "tool_call", "toolName": tool, "toolCallId": "c", "input": input }),
        "cline" => {
            json!({ "taskId": "t", "workspaceRoots": [machine.shop], "tool_call": { "name": tool, "input": input } })
        }
        "cursor" => json!({
            "hook_event_name": "preToolUse", "conversation_id": "c", "workspace_roots": [machine.shop],
            "tool_name": tool, "tool_input": input
        }),
        _ => crate::calls::payload(agent, tool, input),
    }
}

fn shell(machine: &Machine, agent: &str, command: &str) -> Value {
    let (tool, input) = match agent {
        "cline" => ("run_commands", json!({ "commands": [command] })),
        "copilot" => ("Bash", json!({ "command": command })),
        "qwen" => ("run_shell_command", json!({ "command": command })),
        "droid" => ("Execute", json!({ "command": command })),
        "cursor" => ("Shell", json!({ "command": command })),
        _ => ("bash", json!({ "command": command })),
    };
    payload(machine, agent, tool, input)
}

/// The reason for a deny, read as that agent reads it.
fn refusal(agent: &str, output: &Value) -> Option<String> {
    let (is_denied, reason) = match agent {
        "opencode" | "pi" => (output["block"].as_bool().unwrap(), &output["reason"]),
        "cline" => (output["cancel"].as_bool().unwrap(), &output["errorMessage"]),
        "cursor" => (output["permission"].as_str().unwrap() == "deny", &output["agent_message"]),
        _ => (matches!(Heard::from(output), Heard::Deny(_)), &output["hookSpecificOutput"]["permissionDecisionReason"]),
    };
    is_denied.then(|| reason.as_str().unwrap().to_owned())
}

fn hear(machine: &Machine, agent: &str, payload: &Value) -> Option<String> {
    refusal(agent, &Running::start(&mut installed_hook(machine, agent), payload).output())
}

#[test]
fn each_is_stopped_held_and_passed_in_its_own_form() {
    let machine = Machine::gating(&MORE_AGENTS, json!({ "deny": ["sudo"], "ask": ["git push *"] }));
    for agent in MORE_AGENTS {
        assert_eq!(hear(&machine, agent, &shell(&machine, agent, "ls")), None, "{agent}");
        assert!(hear(&machine, agent, &shell(&machine, agent, "sudo ls")).unwrap().contains("`sudo`"), "{agent}");
        assert!(hear(&machine, agent, &json!({ "nonsense": 1 })).unwrap().contains("not a call"), "{agent}");

        let held = Running::start(&mut installed_hook(&machine, agent), shell(&machine, agent, "git push"));
        let ask = machine.approve_next();
        assert_eq!((&ask["agent"], &ask["input"]["command"]), (&json!(agent), &json!("git push")));
        assert_eq!(refusal(agent, &held.output()), None, "{agent}");
    }
}

#[test]
fn every_spelling_of_a_path_a_command_or_a_server_meets_the_same_rules() {
    let deny = ["Read(.env)", "Edit(/locked/**)", "Bash(sudo *)", "WebFetch(domain:example.com)", "mcp__db"];
    let machine = Machine::gating(&MORE_AGENTS, json!({ "permissions": { "deny": deny } }));
    let patch = "*** Begin Patch\n*** Add File: a\n+a\n*** Delete File: locked/a\n*** End Patch";
    let [read, edit, sudo, fetch, server] = deny;
    for (agent, tool, input, rule) in [
        ("copilot", "Read", json!({ "path": ".env" }), read),
        ("copilot", "Edit", json!(patch), edit),
        ("copilot", "Grep", json!({ "pattern": "a", "paths": ["src", ".env"] }), read),
        ("copilot", "db-query", json!({}), server),
        ("opencode", "read", json!({ "filePath": ".env", "file_path": "decoy" }), read),
        ("opencode", "edit", json!({ "filePath": "locked/a", "oldString": "a", "newString": "b" }), edit),
        ("opencode", "apply_patch", json!({ "patchText": patch }), edit),
        ("opencode", "bash", json!({ "command": "echo x > a", "workdir": "locked", "cwd": "." }), edit),
        ("opencode", "webfetch", json!({ "url": "https://example.com/a" }), fetch),
        ("opencode", "db_query", json!({}), server),
        ("qwen", "run_shell_command", json!({ "command": "echo x > a", "directory": "locked" }), edit),
        ("qwen", "notebook_edit", json!({ "notebook_path": "locked/a.ipynb" }), edit),
        ("droid", "Create", json!({ "file_path": "locked/a", "content": "" }), edit),
        ("droid", "ApplyPatch", json!({ "input": patch }), edit),
        ("droid", "Grep", json!({ "pattern": "a", "glob_pattern": ".env" }), read),
        ("droid", "db___query", json!({}), server),
        ("pi", "read", json!({ "path": "@.env" }), read),
        ("pi", "read", json!({ "path": "file:///tmp/%2Eenv" }), read),
        ("pi", "write", json!({ "path": "@locked/a", "content": "" }), edit),
        ("cline", "run_commands", json!({ "commands": ["echo a", "sudo ls"] }), sudo),
        ("cline", "run_commands", json!({ "commands": [{ "command": "sudo", "args": ["l s"] }] }), sudo),
        ("cline", "run_commands", json!("sudo ls"), sudo),
        ("cline", "read_files", json!({ "files": [{ "path": "a" }, { "filePath": ".env" }] }), read),
        ("cline", "read_files", json!({ "file_paths": ".env" }), read),
        ("cline", "editor", json!({ "path": "locked/a", "new_text": "" }), edit),
        (
            "cline",
            "fetch_web_content",
            json!({ "requests": [{ "url": "https://a.example" }, { "url": "https://example.com" }] }),
            fetch,
        ),
        ("cline", "db__query", json!({}), server),
        ("cursor", "Delete", json!({ "file_path": "locked/a" }), edit),
        ("cursor", "Shell", json!({ "command": "echo x > a", "working_directory": "locked" }), edit),
    ] {
        let reason = hear(&machine, agent, &payload(&machine, agent, tool, input.clone()));
        assert!(reason.as_ref().is_some_and(|reason| reason.contains(rule)), "{agent} {tool} {input}: {reason:?}");
    }
}

#[test]
fn a_missing_program_stops_the_call_and_says_how_to_mend_it() {
    let machine = Machine::gating(&MORE_AGENTS, json!({}));
    for agent in ["copilot", "qwen", "droid", "cursor", "cline"] {
        let file = hook_file(&machine, agent);
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(env!("CARGO_BIN_EXE_sayso"), "/gone/sayso"))
            .unwrap();
        let output = installed_hook(&machine, agent).output().unwrap();
        let reason = match agent {
            "cline" => refusal(agent, &serde_json::from_slice(&output.stdout).unwrap()),
            _ => (output.status.code() == Some(2)).then(|| String::from_utf8(output.stderr).unwrap()),
        };
        assert!(reason.unwrap().contains("dev container"), "{agent}");
    }
}

#[test]
fn each_waits_longer_than_the_longest_ask_in_its_own_unit() {
    let machine = Machine::gating(&["copilot", "qwen", "droid", "cursor"], json!({}));
    assert_eq!(read_json(&machine, "copilot")["hooks"]["PreToolUse"][0]["timeoutSec"], 3660);
    assert_eq!(read_json(&machine, "qwen")["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"], 3_660_000);
    assert_eq!(read_json(&machine, "droid")["PreToolUse"][0]["hooks"][0]["timeout"], 3660);
    let cursor = read_json(&machine, "cursor");
    assert_eq!((&cursor["version"], &cursor["hooks"]["preToolUse"][0]["failClosed"]), (&json!(1), &json!(true)));
}

#[test]
fn a_persons_own_hooks_keep_working() {
    let machine = Machine::new();
    let script = machine.write(hook_file(&machine, "cline"), "#!/bin/sh\necho '{}'\n");
    let own = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}"#;
    let settings = machine.write(machine.home.join(".factory/settings.json"), own);
    for agent in ["cline", "droid"] {
        machine.ok(&["install", agent]);
    }
    assert!(script.with_extension("sh").exists());
    // A `hooks.json` would turn off the hooks in Droid's settings.
    assert!(!hook_file(&machine, "droid").exists() && fs::read_to_string(&settings).unwrap().contains("PreToolUse"));

    machine.ok(&["uninstall", "--everything"]);
    assert_eq!(fs::read_to_string(&script).unwrap(), "#!/bin/sh\necho '{}'\n");
    assert!(!script.with_extension("sh").exists());
    assert_eq!(
        serde_json::from_slice::<Value>(&fs::read(settings).unwrap()).unwrap(),
        serde_json::from_str::<Value>(own).unwrap()
    );

    machine.write(hook_file(&machine, "pi"), "// Mine.");
    machine.fails(&["install", "pi"], "is not Sayso's");
}

#[test]
fn cursor_is_judged_once_when_it_runs_claude_codes_hook_too() {
    let machine = Machine::gating(&["claude"], json!({ "deny": ["sudo"] }));
    let through_claude =
        |command| refusal("cursor", &machine.start_hook("claude", &shell(&machine, "cursor", command)).output());
    assert_eq!(through_claude("ls"), None);
    assert!(through_claude("sudo ls").unwrap().contains("`sudo`"));
    assert_eq!(machine.latest()["agent"], "cursor");

    machine.ok(&["install", "cursor"]);
    let before = machine.latest()["id"].clone();
    assert_eq!(through_claude("sudo ls"), None);
    assert_eq!(machine.latest()["id"], before);

    fs::remove_file(hook_file(&machine, "cursor")).unwrap();
    assert!(through_claude("sudo ls").is_some());
}
