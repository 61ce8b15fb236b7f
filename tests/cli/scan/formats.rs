//! Finding and reading each agent's transcripts. The lines here are cut down from what the real agents wrote.

use serde_json::{Value, json};

use super::{Home, claude_call, claude_session, lines, output_of, totals};

fn codex(kind: &str, payload: Value) -> Value {
    json!({ "timestamp": "2026-03-01T10:00:00.000Z", "type": kind, "payload": payload })
}

fn codex_call(id: &str, name: &str, arguments: Value) -> Value {
    codex(
        "response_item",
        json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string() }),
    )
}

/// One zstd frame with one block, which is stored as it is.
fn zstd(text: &str) -> Vec<u8> {
    let block = (u32::try_from(text.len()).unwrap() << 3 | 1).to_le_bytes();
    [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x58], &block[..3], text.as_bytes()].concat()
}

#[test]
fn with_no_transcript_it_says_so() {
    let home = Home::new();
    assert!(home.text(&[]).contains("No transcript was found"));
    assert_eq!(totals(&home.json(&[])), [0, 0, 0]);
    let missing = home.command(&["nowhere.jsonl"]).output().unwrap();
    assert!(missing.status.code() == Some(2) && String::from_utf8_lossy(&missing.stderr).contains("nowhere.jsonl"));
}

#[test]
fn a_fork_counts_only_its_own_calls_and_a_subagent_is_in_its_parents_session_and_project() {
    let home = Home::new();
    let directory = format!(
        ".claude/projects/{}",
        home.path.join("plain").to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    );
    let (plain, inside) = (home.path.join("plain"), home.path.join("plain/web"));
    let first = claude_session(&plain, "first", &["git push --force", "git push --force"]);
    let copy = first.replace("\"sessionId\":\"first\"", "\"sessionId\":\"fork\"");
    home.write(format!("{directory}/first.jsonl"), &first);
    home.write(format!("{directory}/fork.jsonl"), copy + &claude_session(&plain, "fork", &["sudo id"]));
    let edit =
        claude_call(&inside, "first", "sub", "Write", json!({ "file_path": plain.join("README.md"), "content": "" }));
    home.write(format!("{directory}/first/subagents/agent-a1.jsonl"), lines([edit]));
    let report = home.json(&[]);
    assert_eq!((totals(&report), &report["sessions"], &report["copies"]), ([4, 2, 1], &json!(2), &json!(2)));
}

#[test]
fn a_damaged_or_unknown_line_is_counted_and_the_rest_is_read() {
    let home = Home::new();
    let good = claude_session(&home.shop, "one", &["git push --force"]);
    let nameless = good.replace("\"name\":\"Bash\",", "");
    let odd =
        [&good[..60], "[1]", "\0\0\0", &nameless, r#"{"type":"hologram"}"#, "", r#"{"type":"assistant","message":7}"#];
    let last = claude_session(&home.shop, "two", &["sudo id"]);
    let file = home
        .write(".claude/projects/shop/one.jsonl", format!("\u{feff}{good}{}\r\n{last}{{\"type\":\"us", odd.join("\n")));
    let report = home.json(&[]);
    assert_eq!(totals(&report), [2, 1, 1]);
    assert_eq!(["damaged", "unknown", "skipped"].map(|name| &report[name]), [5, 1, 6]);
    assert!(home.text(&[file.to_str().unwrap()]).contains("Skipped 6 lines: 5 damaged, and 1 of an unknown kind."));

    home.write(".codex/sessions/rollout-1.jsonl.zst", "not compressed");
    let report = home.json(&[]);
    assert!(totals(&report) == [2, 1, 1] && report["warnings"][0].as_str().unwrap().contains("rollout-1"), "{report}");
}

#[test]
fn codexs_calls_are_read_in_every_form_that_it_has_had() {
    let home = Home::new();
    let patch = "*** Begin Patch\n*** Add File: /etc/motd\n+hello\n*** End Patch\n";
    let script = "await tools.exec_command({cmd: \"npm publish\"})";
    let exec =
        codex("response_item", json!({ "type": "custom_tool_call", "call_id": "c9", "name": "exec", "input": script }));
    let ended = |id, item: Value| {
        let mut line = codex("event_msg", json!({ "type": "item_completed", "item": item }));
        line["payload"]["item"]["id"] = json!(id);
        line
    };
    let published =
        json!({ "type": "CommandExecution", "command": ["/bin/bash", "-lc", "npm publish"], "cwd": "file:///tmp" });
    let mut in_namespace = codex_call("c8", "delete_order", json!({}));
    in_namespace["payload"]["namespace"] = json!("mcp__shop__");
    for (mode, calls, expected) in [
        (
            "legacy",
            vec![codex_call("c1", "exec_command", json!({ "cmd": "touch motd", "workdir": "/etc" }))],
            [1, 1, 0],
        ),
        ("legacy", vec![codex_call("c1", "exec_command", json!({ "cmd": "touch motd", "workdir": "web" }))], [1, 0, 0]),
        ("legacy", vec![codex_call("c2", "shell", json!({ "command": ["bash", "-lc", "ls && sudo id"] }))], [1, 0, 1]),
        ("legacy", vec![codex_call("c3", "shell", json!({ "command": ["echo", "a; sudo id"] }))], [1, 0, 0]),
        ("legacy", vec![codex_call("c4", "shell", json!({ "command": ["apply_patch", patch] }))], [1, 1, 0]),
        ("legacy", vec![codex_call("c5", "shell_command", json!({ "command": "cat .env" }))], [1, 1, 0]),
        ("legacy", vec![codex_call("c6", "write_stdin", json!({ "chars": "y\n" }))], [0, 0, 0]),
        (
            "legacy",
            vec![codex(
                "response_item",
                json!({ "type": "custom_tool_call", "call_id": "c7", "name": "apply_patch", "input": patch }),
            )],
            [1, 1, 0],
        ),
        (
            "legacy",
            vec![codex(
                "response_item",
                json!({ "type": "local_shell_call", "action": { "command": ["sudo", "id"] } }),
            )],
            [1, 0, 1],
        ),
        ("legacy", vec![in_namespace], [1, 1, 0]),
        ("legacy", vec![exec.clone()], [1, 1, 0]),
        ("paginated", vec![exec, ended("exec-1", published.clone()), ended("c1", published)], [1, 1, 0]),
        (
            "paginated",
            vec![ended("exec-2", json!({ "type": "FileChange", "changes": { "/etc/motd": { "type": "add" } } }))],
            [1, 1, 0],
        ),
    ] {
        let start = codex("session_meta", json!({ "id": "one", "cwd": home.shop, "history_mode": mode }));
        let text = lines([start].into_iter().chain(calls));
        home.write(".codex/sessions/2026/03/01/rollout-1.jsonl", &text);
        let report = home.json(&[]);
        assert_eq!((totals(&report), &report["skipped"]), (expected, &json!(0)), "{text}");
    }
}

#[test]
fn codexs_archived_compressed_and_forked_sessions_count_each_call_once() {
    let home = Home::new();
    let start = |id| codex("session_meta", json!({ "id": id, "cwd": home.shop }));
    let turn = |id| {
        [
            codex("turn_context", json!({ "turn_id": id, "cwd": home.shop })),
            codex_call("call_1", "exec_command", json!({ "cmd": "sudo id" })),
        ]
    };
    let parent = lines([start("parent")].into_iter().chain(turn("first")));
    home.write(".codex/archived_sessions/rollout-1.jsonl.zst", zstd(&parent));
    home.write(".codex/sessions/rollout-2.jsonl", lines([start("fork")]) + &parent + &lines(turn("second")));
    let report = home.json(&[]);
    assert_eq!((totals(&report), &report["sessions"], &report["copies"]), ([2, 0, 2], &json!(2), &json!(1)));
}

#[test]
fn a_variable_moves_an_agents_transcripts_and_a_named_file_is_recognised() {
    let home = Home::new();
    home.claude_ran("usual", &["ls"]);
    home.write("claude/projects/shop/one.jsonl", claude_session(&home.shop, "one", &["sudo id"]));
    let start = codex("session_meta", json!({ "id": "one", "cwd": home.shop }));
    home.write(
        "codex/sessions/rollout-1.jsonl",
        lines([start, codex_call("c", "exec_command", json!({ "cmd": "cat .env" }))]),
    );
    let moved = |more: &[&str]| {
        let mut scan = home.command(&[&["--json"], more].concat());
        scan.env("CLAUDE_CONFIG_DIR", home.path.join("claude")).env("CODEX_HOME", home.path.join("codex"));
        totals(&serde_json::from_str(&output_of(&mut scan)).unwrap())
    };
    assert_eq!((moved(&[]), moved(&["--agent", "codex"])), ([2, 1, 1], [1, 1, 0]));
    assert_eq!(
        home.json(&["claude", "codex/sessions/rollout-1.jsonl", "codex"])["agents"],
        json!({ "claude": 1, "codex": 1 })
    );
}
