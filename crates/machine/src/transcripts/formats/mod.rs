//! How each agent keeps its transcripts. Most write a line of JSON for each event, and the others are read as if they did.

mod claude;
mod cline;
mod codex;
mod copilot;
mod droid;
mod gemini;
mod opencode;
mod pi;
mod qwen;

use std::path::{Path, PathBuf};

use sayso_policy::families;
use serde_json::Value;

use super::conversation::Conversation;
use crate::agents::{Agent, mcp_tool};

pub(super) const FORMATS: &[&Format] = &[
    &claude::FORMAT,
    &codex::FORMAT,
    &gemini::FORMAT,
    &copilot::FORMAT,
    &opencode::FORMAT,
    &qwen::FORMAT,
    &droid::FORMAT,
    &pi::FORMAT,
    &cline::FORMAT,
];

/// Takes one line of a transcript.
pub(super) type TakeLine<'a> = &'a mut dyn FnMut(&str) -> anyhow::Result<()>;

pub(super) struct Format {
    pub(super) agent: &'static str,
    /// The files or directories that hold its transcripts, given the directory of its settings.
    pub(super) places: fn(&Path) -> Vec<PathBuf>,
    pub(super) is_transcript: fn(&Path) -> bool,
    /// For a file that is not made of lines: gives a line for each of its events.
    pub(super) as_lines: Option<fn(&Path, TakeLine) -> anyhow::Result<()>>,
    /// Whether lines are known to have that `type`. The empty one stands for a line with none.
    pub(super) knows: fn(&str) -> bool,
    /// Once the session's directory is known, only a line that holds one of these texts is given to `read`.
    pub(super) markers: &'static [&'static str],
    /// Adds what a line says to the conversation. It fails if the line is damaged.
    pub(super) read: fn(Value, &mut Conversation) -> Option<()>,
}

/// What most formats have in common.
const USUAL: Format = Format {
    agent: "",
    places: |directory| vec![directory.join("sessions")],
    is_transcript: is_json_lines,
    as_lines: None,
    knows: |_| true,
    markers: &[""],
    read: |_, _| Some(()),
};

impl Format {
    pub(super) fn agent(&self) -> &'static Agent {
        Agent::named(self.agent).expect("each format is of an agent that has a hook")
    }
}

pub(super) fn is_json_lines(file: &Path) -> bool {
    file.to_str().is_some_and(|file| file.ends_with(".jsonl") || file.ends_with(".jsonl.zst"))
}

/// A tool's name for the hook, where an agent calls an MCP tool by its server's name, a separator and its own name.
fn with_mcp_separator(name: &str, separator: &str) -> String {
    let is_own = || families().any(|family| family.names.contains(&name) || family.aliases.contains(&name));
    let split = name.split_once(separator).filter(|(server, _)| *server != "mcp" && !is_own());
    split.map_or_else(|| name.to_owned(), |(server, tool)| mcp_tool(server, tool))
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// Takes a value out of a line. Indexing would panic if something on the way is not an object.
fn take(line: &mut Value, pointer: &str) -> Value {
    line.pointer_mut(pointer).map(Value::take).unwrap_or_default()
}

/// Reads each item of the list at a pointer, if there is a list. It fails if any item does, and still reads the rest.
fn each(line: &mut Value, pointer: &str, read: impl FnMut(Value) -> Option<()>) -> Option<()> {
    let Value::Array(items) = take(line, pointer) else { return Some(()) };
    (items.into_iter().map(read).filter(Option::is_none).count() == 0).then_some(())
}
