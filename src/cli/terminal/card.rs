//! An ask, and how it ended, as a terminal shows them.

use sayso_model::{Ask, Ruling, Settled};
use sayso_policy::{Audience, Call, Code, Decision, Kind, visible};
use serde_json::Value;

use crate::cli::output::{BOLD, DIM, one_line, style_of, subject};

/// An edit shows this many lines of each text in it. A command or a plan is always shown whole.
const PREVIEW_LINES: usize = 12;

pub(super) fn card(ask: &Ask) -> String {
    let call = Call::new(&ask.tool, ask.input.clone());
    let (heading, colour) = (
        one_line(&format!("{}'s {} in {}: {}", ask.person, ask.agent, ask.project, ask.tool)),
        style_of(Decision::Ask),
    );
    let mut lines = vec![String::new(), format!("{colour}?{colour:#} {BOLD}{heading}{BOLD:#}")];
    // The bar keeps a line of the call from passing for one of Sayso's own.
    lines.extend(visible(&subject(&call)).lines().map(|line| format!("  │ {line}")));
    if call.command().is_some() || !call.paths().is_empty() {
        lines.extend(details(&call).into_iter().map(|line| format!("  │ {DIM}{line}{DIM:#}")));
    }
    if let Some(directory) = ask.cwd.as_ref().or(ask.root.as_ref()) {
        let branch = ask.branch.as_ref().map(|branch| format!(", on the branch {branch}")).unwrap_or_default();
        lines.push(format!("  {DIM}in {}{DIM:#}", one_line(&format!("{directory}{branch}"))));
    }
    for (label, text) in [("would lose:", &ask.loss), ("pushes to", &ask.push_target), ("was asked:", &ask.prompt)] {
        lines.extend(text.iter().map(|text| format!("  {DIM}{label} {}{DIM:#}", one_line(text))));
    }
    let reason = ask.verdict.reason_for(Audience::Person);
    let sentences = [ask.verdict.stake.as_deref().unwrap_or_default(), &reason];
    lines.extend(sentences.iter().filter(|text| !text.is_empty()).map(|text| format!("  {}", one_line(text))));
    lines.extend(ask.verdict.warnings.iter().map(|warning| format!("  warning: {}", one_line(warning))));
    lines.join("\n")
}

/// The fields of the input that the first lines did not show, such as what an edit writes.
fn details(call: &Call) -> Vec<String> {
    let paths = call.paths();
    let is_shown = |value: &Value| match (call.kind(), value.as_str()) {
        (Kind::Command, text) => text.is_some() && text == call.command(),
        (_, text) => text.is_some_and(|text| paths.contains(&text)),
    };
    let mut lines = Vec::new();
    for (name, value) in call.input.as_object().into_iter().flatten().filter(|(_, value)| !is_shown(value)) {
        let (name, text) = (one_line(name), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        let text = visible(&text);
        lines.extend(text.lines().take(PREVIEW_LINES).map(|line| format!("{name}: {line}")));
        if let more @ 1.. = text.lines().count().saturating_sub(PREVIEW_LINES) {
            lines.push(format!("… and {more} more lines of {name}, which the dashboard shows"));
        }
    }
    lines
}

pub(super) fn question(ask: &Ask, waiting: usize) -> String {
    let seconds = ask.expires_at.timestamp().duration_since(jiff::Timestamp::now()).as_secs().max(0);
    let others = if waiting == 0 { String::new() } else { format!(", {waiting} more waiting") };
    format!("  {BOLD}Allow? [y/n]{BOLD:#} {DIM}{seconds}s{others}{DIM:#} ")
}

pub(super) fn ending(settled: &Settled) -> String {
    let (word, colour) = match settled.decision {
        Ruling::Allow => ("Approved", style_of(Decision::Allow)),
        Ruling::Deny => ("Denied", style_of(Decision::Deny)),
    };
    let how = match (&settled.answered_by, settled.code) {
        (Some(name), _) => format!(" by {}", one_line(name)),
        (None, Code::Timeout) => ": nobody answered in time".to_owned(),
        (None, Code::Withdrawn) => ": the agent stopped waiting".to_owned(),
        (None, code) => format!(" ({code})"),
    };
    format!("  {colour}{word}{colour:#}{how}")
}
