//! `sayso away`: a time when a person's asks do not wait for them, and what their agents did in it.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use jiff::{Span, SpanRelativeTo, Unit};
use sayso_machine::client::{Api, ApiError};
use sayso_model::{Absence, AwaySummary, CallSummary, NewAbsence, SessionSummary, summary};
use sayso_policy::Call;

use super::access::Access;
use super::local::Data;
use super::output::{BOLD, DIM, counted, json_line, local_time, one_line, say};

#[derive(clap::Args)]
#[command(after_help = "With no argument, it prints the summary of the present absence, or of the last one.\n\n\
    Examples:\n  sayso away 8h\n  sayso away --off")]
pub(super) struct Args {
    /// For how long, such as 45m, 8h or 2d
    #[arg(value_name = "DURATION", value_parser = seconds)]
    seconds: Option<u32>,
    /// Come back, and print what your agents did meanwhile
    #[arg(long, conflicts_with = "seconds")]
    off: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data: Data,
}

fn seconds(text: &str) -> anyhow::Result<u32> {
    let total =
        text.trim().parse::<Span>().and_then(|span| span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())));
    let seconds = total.ok().context("write it with a unit, as 45m, 8h, 1h30m or 2d")?;
    ensure!((1.0..=f64::from(NewAbsence::LONGEST_SECONDS)).contains(&seconds), "it must be from a second to 14 days");
    Ok(seconds as u32)
}

pub(super) fn run(Args { seconds, off, json, data }: Args) -> anyhow::Result<ExitCode> {
    let access = Access { project: None, data };
    let api = access.person()?;
    if let Some(seconds) = seconds {
        leave(&api, seconds, json)?;
        return Ok(ExitCode::SUCCESS);
    }
    let summary: Option<AwaySummary> = match if off { api.take("/away") } else { api.get("/away") } {
        Err(ApiError::Refused { status: 404, .. }) => None,
        found => Some(found?),
    };
    match summary {
        _ if json => say(json_line(&summary)?)?,
        None => say("You are not away. `sayso away 8h` keeps asks from waiting for you, for eight hours.")?,
        Some(summary) => {
            let dashboard = if access.is_local(&api) { access.data.public_url() } else { api.url().to_owned() };
            print(&summary, off, dashboard.trim_end_matches('/'))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn leave(api: &Api, seconds: u32, as_json: bool) -> anyhow::Result<()> {
    let absence: Absence = api.put("/away", &NewAbsence { seconds })?;
    if as_json {
        return Ok(say(json_line(&absence)?)?);
    }
    say(format!("You are away until {}. Nothing more is allowed than before.", local_time(&absence.until)))?;
    say("Each ask of your agents goes to Missed at once, and the agent is told to go on with other work.")?;
    Ok(say("`sayso away --off` ends it, and says what they did.")?)
}

/// `has_ended` is not left to this machine's clock, which may be behind the server's.
fn print(away: &AwaySummary, has_ended: bool, dashboard: &str) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    let Absence { since, until } = &away.absence;
    let verb = if has_ended || away.absence.is_over() { "were" } else { "are" };
    writeln!(out, "You {verb} away from {} until {}.\n{}", local_time(since), local_time(until), away.headline())?;
    away.sessions.iter().try_for_each(|session| print_session(session, &mut out))?;
    let mut waiting = away.waiting.iter().filter(|missed| missed.allowed_by.is_none()).peekable();
    if waiting.peek().is_some() {
        writeln!(out, "\n{BOLD}Waiting for you{BOLD:#}")?;
    }
    for ask in waiting.map(|missed| &missed.ask) {
        let text = summary(&Call::new(&ask.tool, ask.input.clone()));
        writeln!(out, "  {}  {DIM}{}{DIM:#}", one_line(&text), one_line(&ask.agent))?;
    }
    writeln!(out, "\nThe dashboard has all of it: {}/away", one_line(dashboard))
}

fn print_session(session: &SessionSummary, out: &mut impl Write) -> io::Result<()> {
    let place = session.directory.as_ref().unwrap_or(&session.project);
    let title = one_line(&format!("{} in {place}", session.agent));
    writeln!(out, "\n{BOLD}{title}{BOLD:#}, {}", counted(session.calls, "call"))?;
    let mut row = |label: &str, text: &str| writeln!(out, "  {DIM}{label:<9}{DIM:#}  {}", one_line(text));
    session.prompt.iter().try_for_each(|prompt| row("task", prompt.lines().next().unwrap_or_default()))?;
    for (label, paths) in [("made", &session.made), ("changed", &session.changed), ("deleted", &session.deleted)] {
        if paths.count > 0 {
            row(label, &paths.to_string())?;
        }
    }
    if session.unreported > 0 {
        row("unknown", &format!("{} may have changed files, and sent no report", counted(session.unreported, "call")))?;
    }
    for lost in &session.lost {
        row("lost", &format!("{}, by {}. `sayso undo {}` puts that back", lost.paths, line(&lost.call), lost.undo_id))?;
    }
    session.published.iter().try_for_each(|call| row("published", &line(call)))?;
    session.refused.iter().try_for_each(|call| row("refused", &line(call)))
}

fn line(call: &CallSummary) -> String {
    let times = if call.times > 1 { format!(" ({})", counted(call.times, "time")) } else { String::new() };
    format!("`{}`{times}{}", call.text, if call.failed { ", which failed" } else { "" })
}
