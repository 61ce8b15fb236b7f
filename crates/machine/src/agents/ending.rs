//! How a call ended, as agents tell their after-call hooks, and how a hook adds to what the model is told.

use sayso_model::CallResult;
use serde_json::{Value, json};

/// The names of the after-call events. One that ends in `Failure` is only sent for a call that failed.
const EVENTS: [&str; 5] = ["PostToolUse", "PostToolUseFailure", "postToolUse", "postToolUseFailure", "AfterTool"];

/// The after-call events of Claude Code, which most agents share.
pub(super) const CLAUDES_EVENTS: &[&str] = EVENTS.split_at(2).0;

/// The name of the payload's event, if that comes after a call.
pub(super) fn event_of(sent: &Value) -> Option<&'static str> {
    EVENTS.into_iter().find(|event| sent["hook_event_name"] == *event)
}

pub(super) fn has_failed(sent: &Value) -> bool {
    event_of(sent).is_some_and(|event| event.ends_with("Failure")) || sent["is_error"] == true
}

pub(super) fn result(sent: &Value, exit_status: Option<i32>) -> CallResult {
    CallResult {
        exit_status,
        failed: has_failed(sent) || exit_status.is_some_and(|status| status != 0),
        ..CallResult::default()
    }
}

/// The number after the last of these labels in a text. A command's own output comes before the agent's line.
pub(super) fn number_after(label: &str, text: &Value) -> Option<i32> {
    leading_number(text.as_str()?.rsplit_once(label)?.1)
}

pub(super) fn leading_number(text: &str) -> Option<i32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

pub(super) fn number(value: &Value) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

/// Adds text for the model to an answer, as Claude Code and its kin take it. `event` is the after-call event.
pub(super) fn tell(answer: &mut Value, event: Option<&str>, text: &str) {
    if let Some(event) = event {
        answer["hookSpecificOutput"] = json!({ "hookEventName": event, "additionalContext": text });
    }
}
