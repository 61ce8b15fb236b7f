//! What each client hears from its hook.

use std::fs;

use serde_json::{Value, json};

use crate::calls::{AGENTS, Heard, Running, bash, payload};
use crate::machine::Machine;
use crate::mock::Mock;

#[test]
fn one_policy_stops_holds_and_passes_the_calls_of_every_client() {
    let machine =
        Machine::gating(&AGENTS, json!({ "deny": ["sudo"], "ask": ["git push *"], "notes": { "sudo": "Ask Kim." } }));
    for agent in AGENTS {
        assert_eq!(machine.hook(agent, &bash(agent, "ls")), Heard::Nothing, "{agent}");
        machine.hook(agent, &bash(agent, "sudo ls")).assert_denied("Ask Kim.");

        let held = machine.start_hook(agent, &bash(agent, "git push origin"));
        let ask = machine.next_ask();
        assert_eq!((&ask["agent"], &ask["input"]["command"]), (&json!(agent), &json!("git push origin")));
        machine.answer(&ask, json!({ "decision": "deny", "message": "Not on a Friday." }));
        held.heard().assert_denied("Not on a Friday.");

        let held = machine.start_hook(agent, &bash(agent, "git push origin"));
        machine.approve_next();
        assert_eq!(held.heard(), if agent == "codex" { Heard::Nothing } else { Heard::Allow });
    }
}

#[test]
fn only_a_chosen_allow_skips_the_clients_own_prompt() {
    let machine = Machine::gating(&["claude"], json!({ "permissions": { "allow": ["Bash(cargo test *)"] } }));
    machine.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(make *)"]}}"#);
    assert_eq!(machine.hook("claude", &bash("claude", "cargo test")), Heard::Allow);
    assert_eq!(machine.hook("claude", &bash("claude", "cargo publish")), Heard::Nothing);
    assert_eq!(machine.hook("claude", &bash("claude", "make")), Heard::Nothing);
}

#[test]
fn every_recorded_payload_gets_the_right_answer() {
    let Some(directory) = crate::shared::shared("clients/payloads") else { return };
    let files = fs::read_dir(&directory).unwrap();
    let deny_each = [
        ("claude-agent", "Agent(Explore)"),
        ("claude-bash", "Bash(tail *)"),
        ("claude-monitor", "Bash(touch *)"),
        ("claude-read", "Read(/a.txt)"),
        ("claude-webfetch", "WebFetch(domain:example.com)"),
        ("claude-write", "Edit(/b.txt)"),
        ("codex-bash", "Edit(//tmp/list.txt)"),
        ("codex-patch", "Edit(/.env)"),
        ("codex-shell", "Bash"),
        ("gemini-fetch", "WebFetch(domain:example.com)"),
        ("gemini-list", "Glob"),
        ("gemini-read", "Read(/a.txt)"),
        ("gemini-replace", "Edit(/a.txt)"),
        ("gemini-shell", "Bash(npm test)"),
    ];
    assert_eq!(files.count(), deny_each.len());
    let machine = Machine::gating(&AGENTS, json!({}));
    for (name, rule) in deny_each {
        let text = fs::read_to_string(directory.join(format!("{name}.json"))).unwrap();
        let recorded: Value =
            serde_json::from_str(&text.replace("/home/dev/shop", machine.shop.to_str().unwrap())).unwrap();
        let agent = name.split('-').next().unwrap();
        machine.set_policy(json!({ "permissions": { "deny": ["Read(/other.txt)", "WebFetch(domain:example.org)"] } }));
        // `print(1)` is not bash, so a rule about paths cannot be checked against it.
        if name == "codex-shell" {
            machine.set_policy(json!({}));
        }
        assert_eq!(machine.hook(agent, &recorded), Heard::Nothing, "{name}");
        machine.set_policy(json!({ "permissions": { "deny": [rule] } }));
        machine.hook(agent, &recorded).assert_denied(rule);
    }
}

#[test]
fn a_patch_with_one_denied_path_among_several_is_denied() {
    let machine = Machine::gating(&["codex"], json!({ "permissions": { "deny": ["Edit(/secrets/**)"] } }));
    let patch = |last: &str| {
        let text = format!(
            "*** Begin Patch\n*** Add File: a\n+a\n*** Add File: b\n+b\n*** Delete File: {last}\n*** End Patch\n"
        );
        payload("codex", "apply_patch", json!({ "command": text }))
    };
    assert_eq!(machine.hook("codex", &patch("c")), Heard::Nothing);
    machine.hook("codex", &patch("secrets/key")).assert_denied("secrets/key");
}

#[test]
fn one_rule_covers_an_mcp_tool_however_the_client_spells_it() {
    let machine = Machine::gating(&AGENTS, json!({ "permissions": { "deny": ["mcp__my_db"] } }));
    machine.hook("claude", &payload("claude", "mcp__my_db__query", json!({}))).assert_denied("mcp__my_db");
    let mut gemini = payload("gemini", "mcp_my_db_query", json!({}));
    gemini["mcp_context"] = json!({ "server_name": "my_db", "tool_name": "query" });
    machine.hook("gemini", &gemini).assert_denied("mcp__my_db");
}

fn prompt_for(mut call: Value) -> Value {
    call["hook_event_name"] = "PermissionRequest".into();
    call.as_object_mut().unwrap().remove("tool_use_id");
    call
}

#[test]
fn claude_codes_own_prompt_reaches_the_inbox() {
    let machine = Machine::gating(&["claude"], json!({}));
    let held = machine.start_hook("claude", &prompt_for(bash("claude", "touch x")));
    machine.answer(&machine.next_ask(), json!({ "decision": "deny", "message": "Not that file." }));
    let output = held.output();
    assert_eq!(output["hookSpecificOutput"]["hookEventName"], "PermissionRequest");
    Heard::from(&output).assert_denied("Not that file.");

    let question = prompt_for(payload("claude", "AskUserQuestion", json!({ "questions": [] })));
    assert_eq!(machine.hook("claude", &question), Heard::Nothing);
}

#[test]
fn nobody_is_asked_twice_for_one_call() {
    let machine = Machine::gating(&["claude"], json!({ "approve": true, "approval_timeout": 20 }));
    let held = machine.start_hook("claude", &bash("claude", "touch x"));
    machine.approve_next();
    assert_eq!(held.heard(), Heard::Allow);
    assert_eq!(machine.hook("claude", &prompt_for(bash("claude", "touch x"))), Heard::Allow);
    assert_eq!(machine.get("/decisions?decision=ask")["items"].as_array().unwrap().len(), 1);
}

#[test]
fn a_prompt_that_the_inbox_ignores_stays_on_claude_codes_screen() {
    let machine = Machine::gating(&["claude"], json!({ "approval_timeout": 1 }));
    assert_eq!(machine.hook("claude", &prompt_for(bash("claude", "touch x"))), Heard::Nothing);
    assert_eq!(machine.latest()["code"], "timeout");
}

#[test]
fn a_prompt_answered_in_claude_code_leaves_the_inbox() {
    let machine = Machine::gating(&["claude"], json!({}));
    let line = |block: Value| format!("{}\n", json!({ "message": { "content": [block] } }));
    let call = line(json!({ "type": "tool_use", "id": "t1", "name": "Bash", "input": { "command": "touch x" } }));
    let mut prompt = prompt_for(bash("claude", "touch x"));
    prompt["transcript_path"] = json!(machine.write("../transcript.jsonl", &call));
    let held = machine.start_hook("claude", &prompt);
    machine.next_ask();
    machine.write("../transcript.jsonl", call + &line(json!({ "type": "tool_result", "tool_use_id": "t1" })));
    assert_eq!(held.heard(), Heard::Nothing);
    machine.wait_for_latest("withdrawn");
}

#[test]
fn an_approved_plan_frees_its_own_session_and_no_deny_rule() {
    let machine =
        Machine::gating(&["claude"], json!({ "permissions": { "defaultMode": "default", "deny": ["Bash(sudo *)"] } }));
    let plan = json!({ "plan": "# Steps", "planFilePath": "/plans/a.md" });
    let held = machine.start_hook("claude", &payload("claude", "ExitPlanMode", plan.clone()));
    machine.approve_next();
    assert_eq!(held.output()["hookSpecificOutput"]["updatedInput"], plan);

    assert_eq!(machine.hook("claude", &bash("claude", "make")), Heard::Allow);
    machine.hook("claude", &bash("claude", "sudo make")).assert_denied("sudo");
    let mut other = bash("claude", "make");
    other["session_id"] = "another".into();
    let held = machine.start_hook("claude", &other);
    machine.approve_next();
    assert_eq!(held.heard(), Heard::Allow);
}

#[test]
fn geminis_plan_arrives_as_its_text() {
    let machine = Machine::gating(&["gemini"], json!({}));
    let plans = machine.write("../plans/first.md", "# Steps").parent().unwrap().to_owned();
    let call = payload("gemini", "exit_plan_mode", json!({ "plan_filename": "first.md" }));
    let held = Running::start(machine.hook_command("gemini").env("GEMINI_PLANS_DIR", plans), call);
    assert_eq!(machine.approve_next()["input"], json!({ "plan": "# Steps" }));
    assert_eq!(held.heard(), Heard::Allow);
}

#[test]
fn a_hook_needs_only_an_address_and_an_agent_token() {
    let machine = Machine::registered(json!({ "deny": ["sudo"] }));
    let mut hook = machine.bare(&["hook", "claude"]);
    hook.env("SAYSO_URL", &machine.server.url).env("SAYSO_TOKEN", machine.agent_token()).env_remove("HOME");
    // A proxy is no way to reach this machine's own server.
    hook.env("HTTP_PROXY", Mock::answering("HTTP/1.1 502 No\r\n\r\n").url);
    Running::start(&mut hook, bash("claude", "sudo ls")).heard().assert_denied("the rule `sudo`");
    assert_eq!(Running::start(&mut hook, bash("claude", "ls")).heard(), Heard::Nothing);
}

#[test]
fn a_pipe_mode_install_denies_asks_at_once() {
    let machine = Machine::gating(&["claude"], json!({ "approve": true }));
    machine.ok(&["install", "claude", "--pipe", "deny"]);
    machine.hook("claude", &bash("claude", "touch x")).assert_denied("");
    assert_eq!(machine.get("/approvals")["items"], json!([]));
}

#[test]
fn the_example_loop_runs_only_what_is_allowed() {
    let mut machine = Machine::registered(json!({ "deny": ["touch"] }));
    let (url, token, shop) = (machine.server.url.clone(), machine.agent_token(), machine.shop.clone());
    let run = |command| crate::agent_loop::run_tool(&url, &token, &shop, command);
    assert_eq!(run("echo hello"), "hello\n");
    assert!(run("touch x").starts_with("Denied: "));
    machine.server.kill();
    assert!(run("mkdir x").starts_with("Denied, as Sayso could not be asked"));
    assert!(!shop.join("x").exists());
}
