//! Reading the transcript that an agent keeps, which is a line of JSON for each event.
//!
//! The transcript never causes an allow. It is used only to show a person what the agent was asked to do, to withdraw a
//! stale ask, and to find that a command cannot be confined.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use sayso_policy::Call;
use serde_json::Value;

/// How many bytes at the end of the transcript are searched for the call.
const LOOK_BACK: u64 = 1 << 20;

/// How many bytes at the end are searched for the person's prompt. The prompt is usually recent, so small windows go
/// first.
const PROMPT_DISTANCES: [u64; 3] = [64 << 10, 512 << 10, 8 << 20];

/// The last prompt in a transcript. `content` gives the content of a line that is a person's message.
pub(super) fn latest_prompt(transcript: Option<&Path>, content: fn(&Value) -> Option<&Value>) -> Option<String> {
    latest(transcript, |line| typed_text(content(line)?))
}

/// The result of `pick` for the last line for which it returns something.
pub(super) fn latest<T>(transcript: Option<&Path>, pick: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let transcript = transcript?;
    let length = transcript.metadata().ok().filter(|file| file.is_file())?.len();
    PROMPT_DISTANCES.into_iter().find_map(|distance| {
        let lines: Vec<_> = lines_from(transcript, length.saturating_sub(distance)).collect();
        lines.iter().rev().find_map(|line| pick(&serde_json::from_slice(line).ok()?))
    })
}

pub(super) fn first_line(transcript: &Path) -> Option<Value> {
    serde_json::from_slice(&lines_from(Some(transcript).filter(|file| file.is_file())?, 0).next()?).ok()
}

/// Extracts what a person typed from a message's content, which is a string or a list of blocks.
pub(super) fn typed_text(content: &Value) -> Option<String> {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    let texts: Vec<&str> = content.as_str().into_iter().chain(blocks).filter(|text| !is_agents_own(text)).collect();
    Some(texts.join("\n").trim().to_owned()).filter(|text| !text.is_empty())
}

/// Agents add text of their own in the person's name, inside a tag such as `<system-reminder>`.
fn is_agents_own(text: &str) -> bool {
    let tag = text.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    tag.is_some_and(|tag| tag.contains(['-', '_'])) || text.starts_with("[Request interrupted")
}

fn lines_from(transcript: &Path, start: u64) -> impl Iterator<Item = Vec<u8>> + use<> {
    let file = File::open(transcript).and_then(|mut file| file.seek(SeekFrom::Start(start)).map(|_| file));
    file.into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok))
}

/// A prompt that Claude Code is showing.
///
/// Claude Code shows its prompt while the hook waits, and does not stop the hook when the prompt is answered. Only the
/// transcript shows that it was.
pub(super) struct OwnPrompt {
    transcript: PathBuf,
    /// The transcript's length when the prompt appeared.
    shown_at: u64,
    call: Call,
}

impl OwnPrompt {
    pub(super) fn new(transcript: PathBuf, call: Call) -> Self {
        Self { shown_at: transcript.metadata().map_or(0, |file| file.len()), transcript, call }
    }

    /// Whether the call has had a result since the prompt appeared.
    pub(super) fn is_over(&self) -> bool {
        let mut results = self.blocks_from(self.shown_at).filter(|block| block["type"] == "tool_result").peekable();
        if results.peek().is_none() {
            return false;
        }
        let is_ours = |block: &Value| block["name"] == *self.call.tool && block["input"] == self.call.input;
        let ours = self.blocks_from(self.shown_at.saturating_sub(LOOK_BACK)).filter(is_ours).last();
        ours.is_some_and(|call| results.any(|result| result["tool_use_id"] == call["id"]))
    }

    /// The content blocks of the messages from that byte on.
    fn blocks_from(&self, start: u64) -> impl Iterator<Item = Value> {
        let contents = lines_from(&self.transcript, start).filter_map(|line| {
            let mut entry: Value = serde_json::from_slice(&line).ok()?;
            entry.pointer_mut("/message/content")?.as_array_mut().map(std::mem::take)
        });
        contents.flatten()
    }
}
