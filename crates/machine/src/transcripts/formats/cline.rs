//! Cline: `data/sessions/SESSION/SESSION.messages.json`, which is one JSON document.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Conversation, Format, TakeLine, USUAL, claude, text, with_mcp_separator};
use crate::client::variable;
use crate::project::read_text;

const ENDING: &str = ".messages.json";

pub(super) const FORMAT: Format = Format {
    agent: "cline",
    places: |directory| vec![variable("CLINE_DATA_DIR").map_or(directory.join("data"), PathBuf::from).join("sessions")],
    is_transcript: |file| file.to_string_lossy().ends_with(ENDING),
    as_lines: Some(as_lines),
    markers: &["\"tool_use\""],
    read,
    ..USUAL
};

/// The first line is the session's own file, which is named for its directory, and the others are the messages.
fn as_lines(file: &Path, take_line: TakeLine) -> anyhow::Result<()> {
    let session = file.parent().and_then(Path::file_name).map(|name| file.with_file_name(name).with_extension("json"));
    session.and_then(|session| read_text(&session).ok()).iter().try_for_each(|session| take_line(session.trim()))?;
    let document: Value = serde_json::from_str(&read_text(file)?)?;
    let mut messages = document["messages"].as_array().into_iter().flatten();
    messages.try_for_each(|message| take_line(&json!({ "message": message }).to_string()))
}

fn read(mut line: Value, conversation: &mut Conversation) -> Option<()> {
    conversation.move_to(&line["workspace_root"]);
    conversation.move_to(&line["cwd"]);
    conversation.session = conversation.session.take().or_else(|| text(&line["session_id"]));
    conversation.mark = text(&line["message"]["id"]);
    let time = line["message"]["ts"].as_i64().and_then(|milliseconds| Timestamp::from_millisecond(milliseconds).ok());
    conversation.time = time.map(|time| time.to_string());
    claude::tool_uses(&mut line, conversation, |name| with_mcp_separator(name, "__"))
}
