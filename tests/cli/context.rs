//! What the hook tells the server beside the call: for the card, and for the engine.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::calls::{Running, bash, payload};
use crate::machine::Machine;
use crate::mock::Mock;

/// The body of the request that a hook makes for that call.
fn sent(machine: &Machine, call: &Value) -> Value {
    let server = Mock::answering("HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n");
    let mut hook = machine.bare(&["hook", "claude"]);
    // With no PATH, no `git` can be run.
    Running::start(hook.env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", "token").env("PATH", ""), call).output();
    serde_json::from_str(&server.requests.recv().unwrap()).unwrap()
}

#[test]
fn it_names_the_branch_and_where_a_push_goes_unless_that_is_in_doubt() {
    let machine = Machine::new();
    machine.git(&["switch", "-q", "-c", "cart"]);
    machine.git(&["remote", "add", "origin", "https://kim:hunter2@github.com/acme/shop.git"]);
    machine.git(&["remote", "add", "fork", "git@github.com:kim/shop.git"]);
    assert_eq!(sent(&machine, &bash("claude", "ls"))["branch"], "cart");
    for (command, target) in [
        ("git push", json!("origin/cart (github.com/acme/shop)")),
        ("git commit -m 'a; b' && git push -u fork HEAD 2>&1 | tail", json!("fork/cart (github.com/kim/shop)")),
        ("git push --force origin +cart:main", json!("origin/main (github.com/acme/shop)")),
        ("git switch main && git push", Value::Null),
        ("git status; cd ../other; git push", Value::Null),
        ("git push --all", Value::Null),
        ("for n in 1 2; do git push; git switch main; done", Value::Null),
        ("git push origin $BRANCH", Value::Null),
        ("ls", Value::Null),
    ] {
        assert_eq!(sent(&machine, &bash("claude", command))["push_target"], target, "{command}");
    }
}

#[test]
fn it_says_when_a_push_surely_spares_the_default_branch() {
    let machine = Machine::new();
    machine.git(&["switch", "-q", "-c", "cart"]);
    machine.git(&["remote", "add", "origin", "git@github.com:acme/shop.git"]);
    machine.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/live"]);
    machine.write(".git/packed-refs", format!("{} refs/tags/v1\n", "1".repeat(40)));
    let spares = |command| sent(&machine, &bash("claude", command))["destinations"]["spares_default_branch"] == true;
    assert!(spares("git push") && spares("git add . && git push -u origin cart:fix"));
    for command in ["git push origin cart:live", "git push origin cart main", "git push origin v1", "git push origin :"]
    {
        assert!(!spares(command), "{command}");
    }
}

#[test]
fn it_sends_what_a_command_runs_but_no_code_and_no_secret() {
    let machine = Machine::new();
    machine.write(".env", "DATABASE_URL=postgres://app:hunter2@db.example.com/shop\n");
    machine.write("Makefile", "include mk/*.mk\nlive:\n\techo hunter2\n");
    machine.write("mk/test.mk", "test:\n\t./prepare.sh\n");
    let script = "\u{feff}#!/bin/sh\r\npython3 tidy.py\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    machine.write("prepare.sh", script.collect::<Vec<u8>>());
    machine.write("tidy.py", "import os\nkey = 'hunter2'\nos.system('git stash clear')\n");
    let request = sent(&machine, &bash("claude", "make test"));
    assert!(request["sources"].to_string().contains("git stash clear"), "{request}");
    assert!(request["destinations"].to_string().contains("db.example.com"), "{request}");
    assert!(!request.to_string().contains("hunter2"), "{request}");
}

#[test]
fn it_sends_the_scripts_of_the_nearest_package_and_nothing_else_of_it() {
    let machine = Machine::new();
    machine.write("package.json", r#"{"scripts": {"test": "jest", /* as Bun allows */}}"#);
    machine
        .write("web/package.json", "\u{feff}{\"config\": {\"key\": \"hunter2\"}, \"scripts\": {\"test\": \"vitest\"}}");
    machine.write("broken/package.json", "{");
    let scripts = |directory: &str| {
        let mut call = bash("claude", "npm test");
        call["cwd"] = json!(machine.directory(directory));
        sent(&machine, &call)["files"]["package.json"].take()
    };
    assert_eq!(scripts("docs"), r#"{"scripts":{"test":"jest"}}"#);
    assert_eq!(scripts("web/src"), r#"{"scripts":{"test":"vitest"}}"#);
    assert_eq!(scripts("broken"), Value::Null);
}

#[test]
fn a_card_shows_the_persons_latest_prompt_which_is_sent_only_on_request() {
    let machine = Machine::gating(&["claude"], json!({ "approve": true }));
    let said =
        |content: Value| json!({ "type": "user", "message": { "role": "user", "content": content } }).to_string();
    let lines = [
        said(json!("Tidy up")),
        said(
            json!([{ "type": "text", "text": "<system-reminder>x</system-reminder>" }, { "type": "text", "text": "Fix the cart" }]),
        ),
        said(json!([{ "type": "tool_result", "content": "x".repeat(700_000) }])),
    ];
    let mut call = bash("claude", "touch x");
    call["transcript_path"] = json!(machine.write("../transcript.jsonl", lines.join("\n")));
    assert!(!sent(&machine, &call).to_string().contains("Fix the cart"));
    let held = machine.start_hook("claude", &call);
    assert_eq!(machine.approve_next()["prompt"], "Fix the cart");
    held.output();
}

#[test]
fn settings_that_were_moved_or_linked_are_protected() {
    let machine = Machine::new();
    let (work, dotfiles) = (machine.home.join(".claude-work"), machine.directory("../dotfiles"));
    machine.succeeds(machine.sayso(&["install", "claude"]).env("CLAUDE_CONFIG_DIR", &work));
    fs::create_dir_all(dotfiles.join("codex")).unwrap();
    symlink(dotfiles.join("codex"), machine.home.join(".codex")).unwrap();
    machine.directory("../.gemini");
    symlink(dotfiles.join("gemini.json"), machine.settings_file("gemini")).unwrap();
    machine.ok(&["install", "gemini"]);
    machine.set_policy(json!({ "deny": ["sudo"], "approval_timeout": 1 }));

    // Gemini's hook has neither the variable that moved Claude Code's settings, nor any part in Codex's.
    let write = |file| payload("gemini", "write_file", json!({ "file_path": machine.home.join(file) }));
    for (call, is_protected) in [
        (write(".claude-work/settings.json"), true),
        (write("dotfiles/codex/config.toml"), true),
        (write("dotfiles/gemini.json"), true),
        (write("elsewhere/hooks.json"), true),
        (bash("gemini", "rm -r ../.claude-work"), true),
        (write(".claude-work/CLAUDE.md"), false),
        (write("dotfiles/vimrc"), false),
    ] {
        let mut hook = machine.hook_command("gemini");
        let held = Running::start(hook.env("CODEX_HOME", machine.home.join("elsewhere")), &call);
        held.output();
        let rows = machine.get("/decisions?limit=2")["items"].take();
        let was_asked = rows[0]["code"] == "timeout" && rows[1]["code"] == "protected_file";
        assert_eq!(was_asked, is_protected, "{call}");
    }
}
