//! opencode. It has no hooks, but loads plugins, so Sayso's is a module that runs the hook.

use std::path::Path;

use sayso_policy::Call;
use serde::Deserialize;
use serde_json::Value;

use super::install::{HookPlace, module, module_answer, module_tell};
use super::payload::Payload;
use super::switches::{Switch, settings};
use super::{Agent, USUAL, ending};

pub(super) const AGENT: Agent = Agent {
    name: "opencode",
    title: "opencode",
    skipped_by: &["--pure"],
    profile: &sayso_policy::profiles::OPENCODE,
    moved_by: Some(("XDG_CONFIG_HOME", "opencode")),
    project_directories: &[".opencode"],
    rewritable_tool: Some("bash"),
    places: |directory| {
        let text = |mark: &str, words: &[String]| module(mark, words, include_str!("modules/opencode.js"));
        vec![HookPlace::OwnFile(directory.join("plugins/sayso.js"), text)]
    },
    switches: |_| Switch::by_variable("OPENCODE_PURE").into_iter().collect(),
    own_rules,
    read,
    answer: module_answer,
    exit_status: |sent| ending::number(&sent["exit_status"]),
    tell: module_tell,
    ..USUAL
};

/// The patterns under `permission.bash` that deny or ask. A bare `*` matches a changed command too.
fn own_rules(directory: &Path, root: &Path) -> Vec<String> {
    let places = [directory, root, &root.join(".opencode"), Path::new("/etc/opencode")];
    let files = places.map(|place| ["opencode.json", "opencode.jsonc"].map(|name| place.join(name)));
    let patterns =
        files.as_flattened().iter().filter_map(|file| settings(file)?["permission"]["bash"].as_object().cloned());
    let strict = patterns.flatten().filter(|(pattern, action)| action != "allow" && pattern != "*");
    strict.map(|(pattern, _)| format!("Bash({pattern})")).collect()
}

/// The two arguments of `tool.execute.before`, and what the module adds to them.
#[derive(Deserialize)]
struct Sent {
    input: Input,
    output: Output,
    #[serde(default)]
    servers: Vec<String>,
    prompt: Option<String>,
}

#[derive(Deserialize)]
struct Input {
    tool: String,
    #[serde(rename = "sessionID")]
    session_id: Option<String>,
    #[serde(rename = "callID")]
    call_id: Option<String>,
}

#[derive(Deserialize)]
struct Output {
    args: Value,
}

fn read(sent: &Value) -> anyhow::Result<Payload> {
    let Sent { input, output, servers, prompt } = Sent::deserialize(sent)?;
    let payload = Payload {
        call: Call::new(input.tool, output.args),
        session_id: input.session_id,
        tool_use_id: input.call_id,
        cwd: std::env::current_dir().ok(),
        prompt,
        ..Payload::default()
    };
    Ok(payload.with_mcp_servers(&servers, '_'))
}
