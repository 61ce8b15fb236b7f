//! Writes Claude Code's transcripts for the real sessions of the corpus, again and again.
//!
//! Each round is in new projects, so a scan cannot answer it from what it remembers of the round before.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::report;

/// The sizes of what tools print, in bytes, in turn. Claude Code stores each result twice.
const RESULT_SIZES: [usize; 8] = [60, 200, 400, 800, 1200, 2500, 4000, 9000];

const OUTPUT_LINE: &str = "   42\tconst total = items.reduce((sum, item) => sum + item[\"price\"], 0);\n";

pub fn write(home: &Path, calls: usize) -> Vec<PathBuf> {
    let corpus: Vec<Value> =
        report::shared("corpus/sessions.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let results = RESULT_SIZES.map(|size| json!(OUTPUT_LINE.repeat(size.div_ceil(OUTPUT_LINE.len()))).to_string());
    let (mut files, mut written) = (Vec::new(), 0);
    for (number, session) in corpus.chunk_by(|one, other| one["session"] == other["session"]).cycle().enumerate() {
        if written == calls {
            break;
        }
        let project = make_project(&home.join(format!("work/project-{number}")));
        let mut text = String::new();
        for call in session.iter().take(calls - written) {
            let input = call["input"].to_string().replace(call["root"].as_str().unwrap(), &project);
            text += &lines(&project, number, written, &call["tool"], &input, &results[written % results.len()]);
            written += 1;
        }
        let directory = home.join(".claude/projects").join(project.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
        let file = directory.join(format!("{number}.jsonl"));
        fs::create_dir_all(directory).unwrap();
        fs::write(&file, text).unwrap();
        files.push(file);
    }
    files
}

/// A checkout with the files that a hook reads.
fn make_project(root: &Path) -> String {
    for (name, text) in [
        (".git/HEAD", "ref: refs/heads/main\n"),
        (".claude/settings.json", r#"{"permissions": {"allow": ["Bash(npm test)"], "deny": ["Read(secrets/**)"]}}"#),
        ("package.json", r#"{"scripts": {"build": "tsc -p .", "lint": "eslint .", "test": "vitest run"}}"#),
        ("Makefile", "build:\n\tgo build ./...\n\ntest: build\n\tgo test ./...\n"),
    ] {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
    root.to_str().unwrap().to_owned()
}

/// The model's words, its call and the result, with the fields that Claude Code gives each.
fn lines(project: &str, session: usize, call: usize, tool: &Value, input: &str, result: &str) -> String {
    let line = |kind: &str, place: usize, rest: String| {
        format!(
            r#"{{"parentUuid":"{call:030}-{:05}","isSidechain":false,{rest},"type":"{kind}","uuid":"{call:030}-{place:05}","timestamp":"2026-03-01T10:00:00.000Z","userType":"external","entrypoint":"cli","cwd":"{project}","sessionId":"{session:036}","version":"2.1.358","gitBranch":"cart"}}"#,
            place - 1
        ) + "\n"
    };
    let message = |block: String| {
        format!(
            r#""message":{{"id":"msg_{call:024}","type":"message","role":"assistant","model":"claude","content":[{block}],"usage":{{"input_tokens":3,"cache_creation_input_tokens":1210,"cache_read_input_tokens":48211,"output_tokens":164,"server_tool_use":{{"web_search_requests":0,"web_fetch_requests":0}},"service_tier":"standard","cache_creation":{{"ephemeral_1h_input_tokens":1210,"ephemeral_5m_input_tokens":0}}}},"stop_reason":"tool_use"}},"requestId":"req_{call:024}""#
        )
    };
    let words = r#"{"type":"text","text":"I will look at how the total is worked out, and then change it."}"#;
    let tool_use = format!(r#"{{"type":"tool_use","id":"toolu_{call:024}","name":{tool},"input":{input}}}"#);
    let tool_result = format!(
        r#""message":{{"role":"user","content":[{{"tool_use_id":"toolu_{call:024}","type":"tool_result","content":{result}}}]}},"toolUseResult":{{"stdout":{result},"stderr":"","interrupted":false}}"#
    );
    [
        line("assistant", 1, message(words.to_owned())),
        line("assistant", 2, message(tool_use)),
        line("user", 3, tool_result),
    ]
    .concat()
}
