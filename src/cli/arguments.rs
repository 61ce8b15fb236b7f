//! Values that several subcommands take.

use std::io::{self, Read};
use std::path::Path;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};
use sayso_machine::agents::{AGENTS, Agent};
use sayso_machine::project::{decode, read_text};
use sayso_model::Time;
use sayso_policy::{Starter, starter, starters};

/// The starter for a project whose policy nobody has chosen yet.
pub(super) const RECOMMENDED: &str = "recommended";

/// Reads an agent's name.
pub(super) fn agent_named() -> impl TypedValueParser<Value = &'static Agent> {
    let names = AGENTS.iter().map(|agent| agent.name);
    PossibleValuesParser::new(names).try_map(|name| Agent::named(&name).ok_or("no such agent"))
}

/// Reads a starter's name.
pub(super) fn starter_named(name: &str) -> anyhow::Result<Starter> {
    starter(name).ok_or_else(|| {
        let names: Vec<_> = starters().into_iter().map(|starter| starter.id).collect();
        anyhow::anyhow!("there is no starter \"{name}\". There are: {}", names.join(", "))
    })
}

/// Parses a time as a person writes it. A bare date means the start of that day, plus `days_on` days.
pub(super) fn moment(text: &str, days_on: i32) -> anyhow::Result<Time> {
    let text = text.trim();
    let local = || {
        let days = if text.contains(':') { 0 } else { days_on };
        TimeZone::system().to_zoned_datetime(text.parse::<DateTime>()?.checked_add(days.days())?)
    };
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>()?.abs());
    let instant = text.parse::<Timestamp>().or_else(|_| local().or_else(|_| ago()).map(|moment| moment.timestamp()));
    instant.map(Time::from).ok().context("write it as 2026-01-31, 2026-01-31 09:30, 2026-01-31T09:30:00Z or 2h")
}

/// The text of a file, or of standard input for `-`.
pub(super) fn read_input(file: &Path) -> io::Result<String> {
    if file != Path::new("-") {
        return read_text(file);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(decode(&bytes))
}
