//! Qwen Code: `projects/DIRECTORY/chats/SESSION.jsonl`.

use serde_json::Value;

use super::{Conversation, Format, USUAL, each, take, text};

pub(super) const FORMAT: Format = Format {
    agent: "qwen",
    places: |directory| vec![directory.join("projects")],
    knows: |kind| ["user", "assistant", "system", "tool_result"].contains(&kind),
    markers: &["\"functionCall\""],
    read,
    ..USUAL
};

fn read(mut line: Value, conversation: &mut Conversation) -> Option<()> {
    conversation.move_to(&line["cwd"]);
    conversation.check_out(&line["gitBranch"]);
    (conversation.session, conversation.mark) = (text(&line["sessionId"]), text(&line["uuid"]));
    each(&mut line, "/message/parts", |mut part| {
        let (input, call) = (take(&mut part, "/functionCall/args"), &part["functionCall"]);
        if call.is_null() { Some(()) } else { conversation.add(&call["id"], call["name"].as_str()?, input) }
    })
}
