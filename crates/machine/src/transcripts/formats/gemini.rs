//! Gemini CLI: `tmp/PROJECT/chats/session-*.jsonl`. A message is written again each time that a call of its advances.

use serde_json::Value;

use super::{Conversation, Format, USUAL, each, is_json_lines, take, text, with_mcp_separator};
use crate::project::read_text;

pub(super) const FORMAT: Format = Format {
    agent: "gemini",
    places: |directory| vec![directory.join("tmp")],
    is_transcript: |file| is_json_lines(file) && file.iter().any(|name| name == "chats"),
    knows: |kind| ["", "user", "gemini", "info", "warning", "error"].contains(&kind),
    markers: &["\"toolCalls\""],
    read,
    ..USUAL
};

fn read(mut line: Value, conversation: &mut Conversation) -> Option<()> {
    if conversation.start.is_none() {
        // Only a file beside `chats` names the project's directory.
        let mut above = conversation.file.ancestors().skip(1).take(3);
        let root = above.find_map(|directory| read_text(&directory.join(".project_root")).ok());
        conversation.move_to(&root.as_deref().map(str::trim).into());
    }
    conversation.session = conversation.session.take().or_else(|| text(&line["sessionId"]));
    conversation.mark = text(&line["id"]);
    each(&mut line, "/toolCalls", |mut call| {
        let (input, name) = (take(&mut call, "/args"), call["name"].as_str()?);
        let tool = name.strip_prefix("mcp_").map_or_else(|| name.to_owned(), |name| with_mcp_separator(name, "_"));
        conversation.add(&call["id"], &tool, input)
    })
}
