//! pi: `sessions/DIRECTORY/*.jsonl`.

use serde_json::Value;

use super::{Conversation, Format, USUAL, each, take, text};

pub(super) const FORMAT: Format =
    Format { agent: "pi", knows: |kind| KINDS.contains(&kind), markers: &["\"toolCall\""], read, ..USUAL };

#[rustfmt::skip]
const KINDS: &[&str] = &[
    "session", "message", "model_change", "thinking_level_change", "compaction", "branch_summary", "custom",
    "custom_message", "label", "session_info",
];

fn read(mut line: Value, conversation: &mut Conversation) -> Option<()> {
    if line["type"] == "session" {
        conversation.session = text(&line["id"]);
        conversation.move_to(&line["cwd"]);
    }
    conversation.mark = text(&line["id"]);
    each(&mut line, "/message/content", |mut block| {
        if block["type"] != "toolCall" {
            return Some(());
        }
        let input = take(&mut block, "/arguments");
        conversation.add(&block["id"], block["name"].as_str()?, input)
    })
}
