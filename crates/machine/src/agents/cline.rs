//! Cline.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sayso_policy::Call;
use serde::Deserialize;
use serde_json::{Value, json};

use super::install::{HookPlace, NOT_RUN, OwnFile};
use super::payload::{Moment, Payload, Reply};
use super::switches::settings;
use super::{Agent, USUAL, path_variable, transcript};

pub(super) const AGENT: Agent = Agent {
    name: "cline",
    title: "Cline",
    limits: &[
        "Cline runs a call whose hook takes two minutes, so Sayso denies an ask that nobody answers in 110 seconds.",
        "A deny ends Cline's whole task, and its model does not hear the reason.",
    ],
    profile: &sayso_policy::profiles::CLINE,
    moved_by: Some(("CLINE_DIR", "")),
    project_directories: &[".cline", ".clinerules/hooks"],
    rewritable_tool: Some("run_commands"),
    places,
    longest_wait: Duration::from_secs(110),
    read,
    latest_prompt,
    answer,
    has_after_hook: false,
    tell: |answer, _, text| answer["contextModification"] = text.into(),
    ..USUAL
};

/// Cline finds a hook by its file name, with or without an extension, so Sayso's hook can sit beside the person's own.
fn places(directory: &Path) -> Vec<HookPlace> {
    let mut files = ["hooks/PreToolUse", "hooks/PreToolUse.sh"].map(|name| directory.join(name));
    files.sort_by_key(|file| OwnFile::is_someone_elses(file));
    files.map(|file| HookPlace::OwnFile(file, script)).into()
}

/// Cline ignores a hook's exit status, so the script itself prints a denial if Sayso fails.
fn script(mark: &str, words: &[String]) -> anyhow::Result<String> {
    let command = shlex::try_join(words.iter().map(String::as_str))?;
    let refusal = json!({ "cancel": true, "errorMessage": NOT_RUN });
    Ok(format!("#!/bin/sh\n# {mark}\nanswer=$({command}) || answer='{refusal}'\nprintf '%s\\n' \"$answer\"\n"))
}

fn read(sent: &Value) -> anyhow::Result<Payload> {
    #[derive(Deserialize)]
    struct Sent {
        tool_call: ToolCall,
        #[serde(default, rename = "workspaceRoots")]
        workspace_roots: Vec<PathBuf>,
    }
    #[derive(Deserialize)]
    struct ToolCall {
        id: Option<String>,
        name: String,
        input: Value,
    }
    let Sent { tool_call: ToolCall { id, name, input }, workspace_roots } = Sent::deserialize(sent)?;
    let session = sent["sessionContext"]["rootSessionId"].as_str();
    let data = path_variable("CLINE_DATA_DIR").or_else(|| Some(AGENT.directory().ok()?.join("data")));
    let start = workspace_roots.into_iter().next();
    let payload = Payload {
        call: Call::new(name, input),
        session_id: session.or(sent["taskId"].as_str()).map(str::to_owned),
        tool_use_id: id,
        // Cline runs the hook where its commands run, which may be below the workspace's root.
        cwd: std::env::current_dir().ok().filter(|here| start.as_ref().is_none_or(|start| here.starts_with(start))),
        start,
        transcript: data.zip(session).map(|(data, id)| data.join(format!("sessions/{id}/{id}.messages.json"))),
        ..Payload::default()
    };
    Ok(payload.with_mcp_separator("__"))
}

/// The transcript is one JSON document, in which what the person typed is inside `<user_input>`.
fn latest_prompt(payload: &Payload) -> Option<String> {
    let document = settings(payload.transcript.as_deref()?)?;
    let messages = document["messages"].as_array()?.iter().filter(|message| message["role"] == "user");
    let mut texts = messages.filter_map(|message| message["content"].as_array()).flatten().rev();
    texts.find_map(|block| {
        let (_, inside) = block["text"].as_str()?.strip_prefix("<user_input")?.split_once('>')?;
        transcript::typed_text(&inside.trim_end().trim_end_matches("</user_input>").into())
    })
}

fn answer(_: Moment, reply: &Reply, _: Option<&str>) -> Option<Value> {
    Some(match reply {
        Reply::Deny(reason) => json!({ "cancel": true, "errorMessage": reason }),
        Reply::Changed { input, .. } => json!({ "cancel": false, "overrideInput": input }),
        Reply::Allow { .. } | Reply::Silent => json!({ "cancel": false }),
    })
}
