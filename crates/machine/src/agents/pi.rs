//! pi. It has no hooks, but loads extensions, so Sayso's is a module that runs the hook.

use sayso_policy::Call;
use serde::Deserialize;
use serde_json::Value;

use super::install::{HookPlace, module, module_answer, module_tell};
use super::payload::Payload;
use super::switches::{Scene, Switch, settings};
use super::{Agent, USUAL, ending};

const MODULE: &str = "extensions/sayso.js";

pub(super) const AGENT: Agent = Agent {
    name: "pi",
    title: "pi",
    skipped_by: &["--no-extensions"],
    profile: &sayso_policy::profiles::PI,
    moved_by: Some(("PI_CODING_AGENT_DIR", "")),
    project_directories: &[".pi"],
    rewritable_tool: Some("bash"),
    places: |directory| {
        let text = |mark: &str, words: &[String]| module(mark, words, include_str!("modules/pi.js"));
        vec![HookPlace::OwnFile(directory.join(MODULE), text)]
    },
    switches,
    read,
    answer: module_answer,
    exit_status: |sent| {
        if ending::has_failed(sent) {
            ending::number_after("Command exited with code ", &sent["last_line"])
        } else {
            Some(0)
        }
    },
    tell: module_tell,
    ..USUAL
};

/// The event `tool_call`, and what the module adds to it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sent {
    tool_name: String,
    tool_call_id: Option<String>,
    input: Value,
    session_id: Option<String>,
    prompt: Option<String>,
}

fn read(sent: &Value) -> anyhow::Result<Payload> {
    let Sent { tool_name, tool_call_id, input, session_id, prompt } = Sent::deserialize(sent)?;
    let (call, cwd) = (Call::new(tool_name, input), std::env::current_dir().ok());
    Ok(Payload { call, session_id, tool_use_id: tool_call_id, cwd, prompt, ..Payload::default() })
}

/// `pi config` turns an extension off by listing it after a `-`, and a pattern after a `!` does the same.
fn switches(scene: &Scene) -> Vec<Switch> {
    let excludes_ours = |entry: &&str| {
        let pattern = entry.strip_prefix(['-', '!']).and_then(|pattern| pattern.rsplit('/').next());
        pattern.is_some_and(|name| matches!(name, "sayso.js" | "*" | "**" | "*.js"))
    };
    let files = [scene.directory.join("settings.json"), scene.root.join(".pi/settings.json")];
    let found = files.iter().filter_map(|file| {
        let settings = settings(file)?;
        let entry = settings["extensions"].as_array()?.iter().filter_map(Value::as_str).find(excludes_ours)?;
        Some(Switch::in_file(format_args!("\"{entry}\", under extensions,"), file))
    });
    found.collect()
}
