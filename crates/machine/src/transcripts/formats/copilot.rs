//! GitHub Copilot CLI: `session-state/SESSION/events.jsonl`.

use serde_json::Value;

use super::{Conversation, Format, USUAL, each, take, text, with_mcp_separator};

pub(super) const FORMAT: Format = Format {
    agent: "copilot",
    places: |directory| vec![directory.join("session-state")],
    // Each kind of event is named for its subject, as `session.start` is.
    knows: |kind| kind.contains('.') || kind == "abort",
    markers: &["\"toolRequests\""],
    read,
    ..USUAL
};

/// The tools that its hook knows by Claude Code's names.
const NAMES_FOR_HOOK: [(&str, &str); 8] = [
    ("bash", "Bash"),
    ("view", "Read"),
    ("create", "Write"),
    ("edit", "Edit"),
    ("grep", "Grep"),
    ("glob", "Glob"),
    ("web_fetch", "WebFetch"),
    ("task", "Agent"),
];

fn read(mut line: Value, conversation: &mut Conversation) -> Option<()> {
    if line["type"] == "session.start" {
        conversation.session = text(&line["data"]["sessionId"]);
        conversation.move_to(&line["data"]["context"]["cwd"]);
        conversation.check_out(&line["data"]["context"]["branch"]);
    }
    conversation.mark = text(&line["id"]);
    each(&mut line, "/data/toolRequests", |mut request| {
        let (input, name) = (take(&mut request, "/arguments"), request["name"].as_str()?);
        let tool = match NAMES_FOR_HOOK.iter().find(|(own, _)| *own == name) {
            Some((_, tool)) => (*tool).to_owned(),
            None => with_mcp_separator(&name.replacen("github-mcp-server-", "github-", 1), "-"),
        };
        conversation.add(&request["toolCallId"], &tool, input)
    })
}
