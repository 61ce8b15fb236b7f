//! Terminal output. Text from agents, files and servers is escaped here, so that it cannot control the terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use jiff::tz::TimeZone;
use sayso_model::Time;
use sayso_policy::{Call, Decision, ToolRole, visible};
use serde::Serialize;

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();

pub(super) fn style_of(decision: Decision) -> Style {
    let colour = match decision {
        Decision::Allow => AnsiColor::Green,
        Decision::Ask => AnsiColor::Yellow,
        Decision::Deny => AnsiColor::Red,
    };
    colour.on_default().bold()
}

/// Escapes text so that it stays on one line.
pub(super) fn one_line(text: &str) -> String {
    visible(text).replace('\n', "\\n")
}

pub(super) fn local_time(time: &Time) -> String {
    TimeZone::system().to_datetime(time.timestamp()).strftime("%F %T").to_string()
}

pub(super) fn say(text: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", visible(text.as_ref()))
}

pub(super) fn warn(text: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stderr(), "warning: {}", visible(text.as_ref()))
}

/// Asks a yes-or-no question whose default is yes. It fails at the end of input.
pub(super) fn confirm(question: &str) -> anyhow::Result<bool> {
    Ok(matches!(answer_to(&format!("{question} [Y/n]"))?.as_str(), "" | "y" | "yes"))
}

/// The same for what cannot be taken back or allows more, where Enter means no.
pub(super) fn confirm_explicitly(question: &str) -> anyhow::Result<bool> {
    Ok(matches!(answer_to(&format!("{question} [y/N]"))?.as_str(), "y" | "yes"))
}

fn answer_to(question: &str) -> anyhow::Result<String> {
    write!(io::stdout(), "{question} ")?;
    io::stdout().flush()?;
    let answer = io::stdin().lines().next().transpose()?;
    let answer =
        answer.ok_or_else(|| anyhow::anyhow!("nobody answered, so nothing was changed. --yes skips the question"))?;
    Ok(answer.trim().to_lowercase())
}

/// A number with its noun, as "1 call" or "1,200 calls".
pub(super) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

pub(super) fn mebibytes(bytes: u64) -> String {
    format!("{} MiB", bytes.div_ceil(1 << 20))
}

/// One line of JSON, with the characters that JSON lets through but a terminal would act on written as `\u` escapes.
pub(super) fn json_line(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(escape_json(&serde_json::to_string(value)?))
}

/// Like [`json_line`], for JSON that is already serialised.
pub(super) fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        let mut bytes = [0; 4];
        let text = &*c.encode_utf8(&mut bytes);
        if visible(text) == text {
            escaped.push(c);
        } else {
            escaped.extend(text.encode_utf16().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    escaped
}

/// What a call is about: its command, its plan or its files, else its whole input.
pub(super) fn subject(call: &Call) -> String {
    let plan = call.input["plan"].as_str().filter(|_| call.has_role(ToolRole::HandsInPlan));
    match (call.command().or(plan), call.paths()) {
        (Some(text), _) => text.to_owned(),
        (None, paths) if paths.is_empty() => call.input.to_string(),
        (None, paths) => paths.join(", "),
    }
}
