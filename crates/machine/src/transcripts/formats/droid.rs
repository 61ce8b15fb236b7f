//! Factory Droid: `sessions/DIRECTORY/SESSION.jsonl`.

use serde_json::Value;

use super::{Conversation, Format, USUAL, claude, text, with_mcp_separator};

pub(super) const FORMAT: Format = Format {
    agent: "droid",
    knows: |kind| ["session_start", "message", "agent_turn_outcome", "todo_state", "compaction_state"].contains(&kind),
    markers: &["\"tool_use\""],
    read,
    ..USUAL
};

fn read(mut line: Value, conversation: &mut Conversation) -> Option<()> {
    if line["type"] == "session_start" {
        conversation.session = text(&line["id"]);
        conversation.move_to(&line["cwd"]);
    }
    conversation.mark = text(&line["id"]);
    claude::tool_uses(&mut line, conversation, |name| with_mcp_separator(name, "___"))
}
