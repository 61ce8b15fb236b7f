//! `sayso scan`, on transcripts in a scratch home.

mod findings;
mod formats;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support;

/// A home with a checkout, and with no server and no sandbox.
struct Home {
    path: PathBuf,
    shop: PathBuf,
    _scratch: TempDir,
}

impl Home {
    fn new() -> Self {
        // A project in a temporary directory could write to its neighbours unasked.
        let scratch = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let path = scratch.path().canonicalize().unwrap();
        let home = Self { shop: path.join("shop"), path, _scratch: scratch };
        home.write("shop/.git/HEAD", "ref: refs/heads/main\n");
        home
    }

    fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A session of Claude Code's in the checkout, with a call for each command.
    fn claude_ran(&self, session: &str, commands: &[&str]) -> PathBuf {
        self.write(format!(".claude/projects/shop/{session}.jsonl"), claude_session(&self.shop, session, commands))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = support::sayso(&self.path);
        command.arg("scan").args(arguments).env("PATH", "/nonexistent").current_dir(&self.path);
        command
    }

    fn text(&self, arguments: &[&str]) -> String {
        output_of(&mut self.command(arguments))
    }

    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.text(&[&["--json"], arguments].concat())).unwrap()
    }
}

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn lines(lines: impl IntoIterator<Item = Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

fn claude_call(cwd: &Path, session: &str, uuid: &str, tool: &str, input: Value) -> Value {
    json!({
        "type": "assistant", "uuid": uuid, "sessionId": session, "cwd": cwd, "gitBranch": "cart",
        "timestamp": "2026-03-01T10:00:00.000Z",
        "message": { "content": [{ "type": "tool_use", "id": "toolu_1", "name": tool, "input": input }] },
    })
}

fn claude_session(cwd: &Path, session: &str, commands: &[&str]) -> String {
    let call = |(number, command)| {
        claude_call(cwd, session, &format!("{session}-{number}"), "Bash", json!({ "command": command }))
    };
    lines(commands.iter().enumerate().map(call))
}

/// The calls, the asks and the denials.
fn totals(report: &Value) -> [u64; 3] {
    ["calls", "asked", "denied"].map(|name| report[name].as_u64().unwrap())
}
