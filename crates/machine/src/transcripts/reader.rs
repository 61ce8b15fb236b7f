//! Reads transcripts a line at a time, and gives each call once.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use ruzstd::decoding::StreamingDecoder;
use serde::Deserialize;
use serde_json::Value;

use super::conversation::Conversation;
use super::formats::{FORMATS, Format, TakeLine};
use super::seen::Seen;
use super::{PastCall, Transcript};

/// A longer line is skipped. Such lines hold images, and the hook takes no call of that size.
const LONGEST_LINE: u64 = 32 << 20;

/// How many of a file's lines are tried, to tell whose it is.
const LINES_TO_RECOGNISE: usize = 200;

const BUFFER: usize = 128 << 10;

/// What was left out.
#[derive(Default)]
pub struct Skipped {
    /// Lines that are not JSON, or whose call lacks a part.
    pub damaged: u64,
    /// Lines of a kind that this version does not know.
    pub unknown: u64,
    /// Calls that another transcript has too.
    pub copies: u64,
    /// Why each of some files could not be read to its end.
    pub unreadable: Vec<String>,
}

pub struct Reader {
    seen: Seen,
    pub skipped: Skipped,
}

enum Line {
    Read,
    Damaged,
    Unknown,
}

impl Reader {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self { seen: Seen::new().context("cannot make a temporary database")?, skipped: Skipped::default() })
    }

    /// Gives `take` each call of a transcript that no earlier one had. `advance` hears of each piece of the file that
    /// is read, in bytes. A fault in the file is noted as skipped, and is no error.
    pub fn read(
        &mut self,
        transcript: &Transcript,
        advance: impl FnMut(u64),
        mut take: impl FnMut(PastCall) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let format = transcript.format.unwrap_or_else(|| recognise(transcript));
        let (mut conversation, mut failure) = (Conversation::new(format.agent(), &transcript.path), None);
        let read = each_line(format, transcript, advance, &mut |text| {
            match read_line(format, text, &mut conversation) {
                Line::Read => {}
                Line::Damaged => self.skipped.damaged += 1,
                Line::Unknown => self.skipped.unknown += 1,
            }
            failure = conversation
                .calls
                .drain(..)
                .try_for_each(|(identity, call)| self.give(identity, call, &mut take))
                .err();
            ensure!(failure.is_none());
            Ok(())
        });
        if let Err(error) = read {
            self.skipped.unreadable.push(format!("cannot read {}: {error:#}", transcript.path.display()));
        }
        failure.map_or(Ok(()), Err)
    }

    fn give(
        &mut self,
        identity: u64,
        call: PastCall,
        take: impl FnOnce(PastCall) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let is_new = self.seen.insert(identity).context("cannot write a temporary database")?;
        self.skipped.copies += u64::from(!is_new);
        if is_new { take(call) } else { Ok(()) }
    }
}

fn each_line(
    format: &Format,
    transcript: &Transcript,
    mut advance: impl FnMut(u64),
    take: TakeLine,
) -> anyhow::Result<()> {
    if let Some(as_lines) = format.as_lines {
        return as_lines(&transcript.path, take).map(|()| advance(transcript.bytes));
    }
    let mut lines = Lines::open(transcript, advance)?;
    while let Some(text) = lines.next()? {
        take(&text)?;
    }
    Ok(())
}

/// Most of a transcript's bytes are what tools printed. Such a line is checked, and no value is built from it.
fn read_line(format: &Format, text: &str, conversation: &mut Conversation) -> Line {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(borrow, rename = "type")]
        kind: Option<Cow<'a, str>>,
    }
    let is_known = |kind: Option<&str>| (format.knows)(kind.unwrap_or_default());
    if !text.starts_with('{') {
        return Line::Damaged;
    }
    if conversation.start.is_some() && !format.markers.iter().any(|marker| text.contains(marker)) {
        return match serde_json::from_str::<Head>(text) {
            Ok(Head { kind }) if is_known(kind.as_deref()) => Line::Read,
            Ok(_) => Line::Unknown,
            Err(_) => Line::Damaged,
        };
    }
    match serde_json::from_str::<Value>(text) {
        Ok(line) if is_known(line["type"].as_str()) => {
            conversation.time = line["timestamp"].as_str().map(str::to_owned);
            (format.read)(line, conversation).map_or(Line::Damaged, |()| Line::Read)
        }
        Ok(_) => Line::Unknown,
        Err(_) => Line::Damaged,
    }
}

/// The format that the file is named for, else the one that finds a call near its start, else the one that knows most
/// of those lines.
fn recognise(transcript: &Transcript) -> &'static Format {
    let (of_lines, others): (Vec<&Format>, Vec<_>) = FORMATS.iter().partition(|format| format.as_lines.is_none());
    if let Some(format) = others.into_iter().find(|format| (format.is_transcript)(&transcript.path)) {
        return format;
    }
    let trial = |format: &'static Format| (format, Conversation::new(format.agent(), &transcript.path), 0);
    let (mut trials, mut lines): (Vec<_>, _) = (of_lines.into_iter().map(trial).collect(), 0);
    // An error only ends the trial. A file that cannot be read says so when it is read.
    _ = each_line(FORMATS[0], transcript, |_| {}, &mut |text| {
        for (format, conversation, known) in &mut trials {
            *known += usize::from(matches!(read_line(format, text, conversation), Line::Read));
        }
        lines += 1;
        ensure!(lines < LINES_TO_RECOGNISE && trials.iter().all(|(_, conversation, _)| conversation.calls.is_empty()));
        Ok(())
    });
    let best = trials.iter().rev().max_by_key(|(_, conversation, known)| (conversation.calls.len(), *known));
    best.map_or(FORMATS[0], |(format, ..)| format)
}

/// The lines of a file that are not blank.
struct Lines<'a> {
    source: BufReader<Box<dyn Read + 'a>>,
    line: Vec<u8>,
}

impl<'a> Lines<'a> {
    fn open(transcript: &Transcript, advance: impl FnMut(u64) + 'a) -> io::Result<Self> {
        let file = Metered { file: File::open(&transcript.path)?, advance };
        let source: Box<dyn Read + 'a> = if transcript.path.extension().is_some_and(|extension| extension == "zst") {
            Box::new(StreamingDecoder::new(BufReader::new(file)).map_err(io::Error::other)?)
        } else {
            Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
        };
        Ok(Self { source: BufReader::with_capacity(BUFFER, source), line: Vec::new() })
    }

    /// A line that is too long is cut short, and so is not JSON.
    fn next(&mut self) -> io::Result<Option<Cow<'_, str>>> {
        self.line.clear();
        while self.line.trim_ascii_start().is_empty() {
            self.line.clear();
            match self.source.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut self.line)? as u64 {
                0 => return Ok(None),
                LONGEST_LINE if !self.line.ends_with(b"\n") => _ = self.source.skip_until(b'\n')?,
                _ => {}
            }
        }
        let line = self.line.trim_ascii();
        Ok(Some(str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed)))
    }
}

struct Metered<F> {
    file: File,
    advance: F,
}

impl<F: FnMut(u64)> Read for Metered<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|length| (self.advance)(*length as u64))
    }
}
