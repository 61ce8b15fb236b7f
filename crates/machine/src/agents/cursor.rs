//! Cursor, from its documentation at cursor.com/docs/hooks.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::install::{Entries, HookPlace};
use super::payload::{Moment, Payload, Reply};
use super::{Agent, USUAL, ending};

const CALL_EVENT: &str = "preToolUse";

pub(super) const AGENT: Agent = Agent {
    name: "cursor",
    title: "Cursor",
    limits: &["Cursor's hook follows its documentation, and has not been tried with the real client."],
    profile: &sayso_policy::profiles::CURSOR,
    project_directories: &[".cursor"],
    places: |directory| {
        let entries = Entries {
            events: &[CALL_EVENT],
            after_events: &["postToolUse", "postToolUseFailure"],
            required_flag: Some("failClosed"),
            ..Entries::FLAT
        };
        vec![HookPlace::Entries(directory.join("hooks.json"), entries)]
    },
    start_variable: Some("CURSOR_PROJECT_DIR"),
    borrows_hook_of: Some(("claude", |sent| {
        sent["hook_event_name"] == CALL_EVENT || sent["cursor_version"].is_string()
    })),
    read,
    answer,
    // The tool's output is JSON inside a string.
    exit_status: |sent| ending::number(&serde_json::from_str::<Value>(sent["tool_output"].as_str()?).ok()?["exitCode"]),
    tell: |answer, event, text| {
        if event.is_some() {
            *answer = json!({ "additional_context": text });
        }
    },
    ..USUAL
};

fn read(sent: &Value) -> anyhow::Result<Payload> {
    // A hook that Cursor took from Claude Code's settings may get Claude Code's spelling of the event.
    let event = sent["hook_event_name"].as_str().filter(|event| event.eq_ignore_ascii_case(CALL_EVENT));
    let payload = Payload::in_claudes_form(sent, event.unwrap_or(CALL_EVENT))?;
    Ok(Payload {
        session_id: sent["conversation_id"].as_str().map(str::to_owned).or(payload.session_id.clone()),
        start: sent["workspace_roots"][0].as_str().map(PathBuf::from),
        transcript: None,
        ..payload
    })
}

fn answer(_: Moment, reply: &Reply, _: Option<&str>) -> Option<Value> {
    Some(match reply {
        // Cursor's CLI reportedly shows the model the message meant for the person, so both messages hold the reason.
        // Cursor is not known to accept a changed command, and the original must not run.
        Reply::Deny(reason) | Reply::Changed { reason, .. } => {
            json!({ "permission": "deny", "user_message": reason, "agent_message": reason })
        }
        // Under `failClosed`, silence counts as a failure.
        Reply::Allow { .. } | Reply::Silent => json!({ "permission": "allow" }),
    })
}
