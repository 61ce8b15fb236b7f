//! What a scan found, as JSON or for a person.

use std::cmp::Reverse;
use std::io::{self, Write};

use indicatif::HumanCount;
use jiff::Timestamp;
use sayso_machine::agents::Agent;
use sayso_machine::transcripts::{Skipped, readable_agents};
use serde::Serialize;

use super::gravest::GraveCall;
use super::rules::Suggestions;
use super::tally::{Counts, Tally};
use crate::cli::output::{BOLD, DIM, counted, local_time, one_line, say, style_of, warn};

#[derive(Serialize)]
pub(super) struct Report {
    /// The starter's name, or the file.
    policy: String,
    /// Whether a sandbox starts on this machine.
    sandbox: bool,
    transcripts: usize,
    /// Those that have a call.
    sessions: usize,
    #[serde(flatten)]
    counts: Counts,
    asks_per_session: Spread,
    gravest: Vec<GraveCall>,
    #[serde(flatten)]
    pub(super) suggestions: Suggestions,
    /// The damaged and the unknown lines together.
    skipped: u64,
    damaged: u64,
    unknown: u64,
    /// The calls that were counted once, and that another transcript has too.
    copies: u64,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Spread {
    mean: f64,
    median: u64,
    /// Nine sessions in ten have at most this many.
    p90: u64,
    most: u64,
    sessions_with_none: usize,
}

impl Spread {
    fn of(mut asks: Vec<u64>) -> Self {
        asks.sort_unstable();
        let percentile =
            |percent: usize| asks.get((asks.len() * percent).div_ceil(100).saturating_sub(1)).map_or(0, |asks| *asks);
        Self {
            mean: asks.iter().sum::<u64>() as f64 / asks.len().max(1) as f64,
            median: percentile(50),
            p90: percentile(90),
            most: percentile(100),
            sessions_with_none: asks.partition_point(|asks| *asks == 0),
        }
    }
}

impl Report {
    pub(super) fn new(policy: String, sandbox: bool, transcripts: usize, tally: Tally, skipped: Skipped) -> Self {
        let Skipped { damaged, unknown, copies, unreadable: mut warnings } = skipped;
        warnings.extend(
            tally.unjudged.iter().map(|(cause, calls)| format!("left out {}: {cause}", counted(*calls, "call"))),
        );
        Self {
            policy,
            sandbox,
            transcripts,
            sessions: tally.asks_by_session.len(),
            counts: tally.counts,
            asks_per_session: Spread::of(tally.asks_by_session.into_values().collect()),
            gravest: tally.gravest.finish(),
            suggestions: tally.candidates.finish(),
            skipped: damaged + unknown,
            damaged,
            unknown,
            copies,
            warnings,
        }
    }

    pub(super) fn print(&self) -> io::Result<()> {
        self.warnings.iter().try_for_each(|warning| warn(one_line(warning)))?;
        if self.transcripts == 0 {
            let titles: Vec<_> = readable_agents().map(|agent| agent.title).collect();
            say(format!("No transcript was found. Sayso reads those of {}.", titles.join(", ")))?;
            return say("To try it on your next sessions, with nothing blocked, run `sayso install --watch`.");
        }
        self.print_sources()?;
        if self.counts.calls > 0 {
            self.print_decisions()?;
            self.print_gravest()?;
            self.print_rules()?;
        }
        say("\nNothing was sent anywhere. `sayso install` turns the gate on, and `sayso install --watch` only logs.")
    }

    fn print_sources(&self) -> io::Result<()> {
        let title = |name| Agent::named(name).map_or(name, |agent| agent.title);
        let agents: Vec<_> = self.counts.agents.keys().map(|name| title(name)).collect();
        let (calls, sessions) = (counted(self.counts.calls, "call"), counted(self.sessions, "session"));
        let of = if agents.is_empty() { String::new() } else { format!(" of {}", agents.join(", ")) };
        say(format!("Read {}: {calls} in {sessions}{of}.", counted(self.transcripts, "transcript")))?;
        if self.skipped > 0 {
            let (damaged, unknown) = (HumanCount(self.damaged), HumanCount(self.unknown));
            say(format!(
                "Skipped {}: {damaged} damaged, and {unknown} of an unknown kind.",
                counted(self.skipped, "line")
            ))?;
        }
        Ok(())
    }

    fn print_decisions(&self) -> io::Result<()> {
        let Counts { calls, allowed, asked, denied, confined, asked_if_work_is_at_stake, asked_for, .. } = &self.counts;
        let mut causes: Vec<_> = asked_for.iter().collect();
        causes.sort_by_key(|(_, asks)| Reverse(**asks));
        let causes: Vec<_> = causes.iter().map(|(cause, asks)| format!("{cause} {}", HumanCount(**asks))).collect();
        let in_sandbox = (*confined > 0).then(|| format!("{} of them in the sandbox", HumanCount(*confined)));

        say(format!("\nUnder the policy `{}`, Sayso would have", one_line(&self.policy)))?;
        let width = HumanCount(*calls).to_string().len();
        let rows = [
            ("allowed", allowed, in_sandbox.unwrap_or_default()),
            ("asked about", asked, causes.join(", ")),
            ("denied", denied, String::new()),
        ];
        for (verb, count, note) in rows {
            let (number, percent) = (HumanCount(*count).to_string(), 100.0 * *count as f64 / *calls as f64);
            say(format!("  {verb:<11}  {number:>width$}  {percent:>5.1}%  {note}").trim_end())?;
        }

        let Spread { mean, median, most, sessions_with_none, .. } = self.asks_per_session;
        say(format!(
            "Asks in a session: {mean:.1} on average, {median} at the median, {most} at most, and none in {} of {}.",
            HumanCount(sessions_with_none as u64),
            HumanCount(self.sessions as u64),
        ))?;
        if *asked_if_work_is_at_stake > 0 {
            let discards = counted(*asked_if_work_is_at_stake, "discard");
            say(format!(
                "That counts {discards} that the gate lets through if it finds no work at stake. A scan cannot tell."
            ))?;
        }
        if !self.sandbox && asked_for.contains_key("unknown") {
            say(
                "No sandbox starts here. On Linux with bubblewrap, most `unknown` commands run confined, with no ask.",
            )?;
        }
        Ok(())
    }

    fn print_gravest(&self) -> io::Result<()> {
        if self.gravest.is_empty() {
            return say("\nIt found nothing grave to stop.");
        }
        let mut out = anstream::stdout().lock();
        writeln!(out, "\nThe gravest things that it would have stopped:")?;
        for GraveCall { decision, call, reason, times, agent, directory, time, .. } in &self.gravest {
            let style = style_of(*decision);
            let time =
                time.as_ref().and_then(|time| time.parse::<Timestamp>().ok()).map(|time| local_time(&time.into()));
            let more = (*times > 1).then(|| format!("the latest of {} like it", HumanCount(*times)));
            let about: Vec<_> =
                time.into_iter().chain([format!("{agent} in {}", one_line(directory))]).chain(more).collect();
            writeln!(out, "  {style}{decision:<4}{style:#}  {BOLD}{}{BOLD:#}", one_line(call))?;
            writeln!(out, "        {}\n        {DIM}{}{DIM:#}", one_line(reason), about.join(", "))?;
        }
        Ok(())
    }

    fn print_rules(&self) -> io::Result<()> {
        if self.suggestions.rules.is_empty() {
            return if self.counts.asked > 0 {
                say("\nNo safe rule would remove more than a few of the asks.")
            } else {
                Ok(())
            };
        }
        let (removed, asked) = (HumanCount(self.suggestions.removed_by_rules), counted(self.counts.asked, "ask"));
        say(format!(
            "\nThese allow rules would remove {removed} of the {asked}, and allow nothing grave. `sayso install` offers them."
        ))?;
        self.suggestions.print()
    }
}
