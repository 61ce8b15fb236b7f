//! Claude Code: `projects/DIRECTORY/SESSION.jsonl`, with its subagents' transcripts in `SESSION/subagents`.

use std::path::Path;

use serde_json::Value;

use super::{Conversation, Format, USUAL, each, take, text};

pub(super) const FORMAT: Format = Format {
    agent: "claude",
    places: |directory| vec![directory.join("projects")],
    knows: |kind| KINDS.contains(&kind),
    markers: &["\"tool_use\""],
    read,
    ..USUAL
};

#[rustfmt::skip]
const KINDS: &[&str] = &[
    "user", "assistant", "system", "attachment", "progress", "summary", "queue-operation", "last-prompt", "mode",
    "permission-mode", "file-history-snapshot", "file-history-delta", "attribution-snapshot", "custom-title", "ai-title",
    "tag", "agent-name", "agent-color", "agent-setting", "pr-link", "frame-link", "worktree-state", "bridge-session",
    "content-replacement", "task-summary", "cost-state", "atis-latch", "fork-context-ref", "relocated", "tools-used",
    "api-request", "api-request-blob", "api-request-route", "api-request-shape",
];

fn read(mut line: Value, conversation: &mut Conversation) -> Option<()> {
    if conversation.start.is_none() {
        conversation.start =
            line["cwd"].as_str().and_then(|cwd| start_of(Path::new(cwd), conversation.file)).map(Into::into);
    }
    conversation.move_to(&line["cwd"]);
    if line["type"] != "assistant" {
        return Some(());
    }
    conversation.check_out(&line["gitBranch"]);
    (conversation.session, conversation.mark) = (text(&line["sessionId"]), text(&line["uuid"]));
    tool_uses(&mut line, conversation, str::to_owned)
}

/// Adds the calls of a message in the form of Anthropic's API. `name_for_hook` gives a tool's name in the hook.
pub(super) fn tool_uses(
    line: &mut Value,
    conversation: &mut Conversation,
    name_for_hook: fn(&str) -> String,
) -> Option<()> {
    each(line, "/message/content", |mut block| {
        if block["type"] != "tool_use" {
            return Some(());
        }
        let input = take(&mut block, "/input");
        conversation.add(&block["id"], &name_for_hook(block["name"].as_str()?), input)
    })
}

/// A subagent may begin in any directory. Its transcript is in a directory that is named for the one where the session
/// was started, with a dash for each character but a letter or digit.
fn start_of<'a>(cwd: &'a Path, transcript: &Path) -> Option<&'a Path> {
    cwd.ancestors().find(|directory| {
        let name = directory.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        cwd.is_absolute() && transcript.iter().any(|part| *part == *name)
    })
}
