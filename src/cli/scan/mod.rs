//! `sayso scan`: what Sayso would have done in the sessions that agents have had on this machine.
//!
//! It needs no server and opens no connection. One thread reads the transcripts, and the others judge their calls.

mod finding;
mod gravest;
mod report;
mod rules;
mod tally;

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{mem, thread};

use anyhow::{Context, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use sayso_machine::agents::Agent;
use sayso_machine::agents::confine::spec_for;
use sayso_machine::client::{Config, Stored};
use sayso_machine::project::{Checkout, read_text, real_directory};
use sayso_machine::sandbox::{self, Purpose};
use sayso_machine::transcripts::{Checkouts, PastCall, Reader, Skipped, Transcript, Transcripts, readable_agents};
use sayso_model::Time;
use sayso_policy::{Call, Engine, Policy, Starter};

use self::finding::Judge;
use self::report::Report;
pub(super) use self::rules::Suggestions;
use self::tally::Tally;
use super::arguments::{RECOMMENDED, moment, starter_named};
use super::output::{json_line, say, warn};

/// How many calls go to a judging thread at a time.
const BATCH: usize = 64;

/// One reader cannot keep more threads than this busy.
const MOST_JUDGES: usize = 4;

/// Parsing a command recurses, so a judging thread needs a stack as large as the hook's.
const STACK: usize = 8 << 20;

#[derive(clap::Args)]
#[command(after_help = "Nothing is sent anywhere, and no transcript is changed.\n\n\
    Examples:\n  sayso scan\n  sayso scan --since 7d --agent codex\n  sayso scan --policy policy.json --json")]
pub(super) struct Args {
    /// Transcripts, or directories of them [default: where each agent keeps its own]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this agent's transcripts
    #[arg(long, value_parser = readable_agent())]
    agent: Option<&'static Agent>,
    /// Only calls since then: 2026-01-31, 2026-01-31 09:30, or a duration such as 30d
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, 0))]
    since: Option<Time>,
    /// Judge by this starter. `sayso policy starter` lists them
    #[arg(long, value_name = "NAME", value_parser = starter_named, default_value = RECOMMENDED)]
    starter: Starter,
    /// Judge by the policy in this JSON file
    #[arg(long, value_name = "FILE", conflicts_with = "starter")]
    policy: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn readable_agent() -> impl TypedValueParser<Value = &'static Agent> {
    let names = readable_agents().map(|agent| agent.name);
    PossibleValuesParser::new(names).try_map(|name| Agent::named(&name).ok_or("no such agent"))
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (name, policy) = match &args.policy {
        Some(file) => {
            let name = file.display().to_string();
            (name.clone(), Policy::from_json(&read_text(file)?).context(name)?)
        }
        None => (args.starter.id.to_owned(), args.starter.policy),
    };
    let Transcripts { mut files, unreadable, .. } = if args.paths.is_empty() {
        Transcripts::on_this_machine(args.agent)
    } else {
        Transcripts::at(&args.paths, args.agent)?
    };
    let since = args.since.map(|time| time.timestamp());
    if let Some(since) = since.and_then(|since| since.try_into().ok()) {
        files.retain(|file| !file.ends_before(since));
    }

    let has_sandbox = has_sandbox();
    let (tally, mut skipped) = scan(&files, since, &Engine::new(&policy), has_sandbox)?;
    skipped.unreadable.extend(unreadable);
    let report = Report::new(name, has_sandbox, files.len(), tally, skipped);
    // The rules are saved first, since a reader such as `head` may end the output.
    if let Err(error) = report.suggestions.keep() {
        warn(format!("`sayso install` will not offer these rules: {error:#}"))?;
    }
    if args.json {
        say(json_line(&report)?)?;
    } else {
        report.print()?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Whether a sandbox starts on this machine. It is tried in an empty project, since past ones may be gone.
fn has_sandbox() -> bool {
    let trial = || {
        let (project, store) = (tempfile::tempdir()?, tempfile::tempdir()?);
        let facts = Checkout::at(real_directory(project.path())?).facts(&Call::default(), None)?;
        sandbox::check(&spec_for(Purpose::OwnCode, None, &facts, &store.path().join(Config::NAME))?)
    };
    trial().is_ok()
}

fn scan(
    files: &[Transcript],
    since: Option<Timestamp>,
    engine: &Engine,
    has_sandbox: bool,
) -> anyhow::Result<(Tally, Skipped)> {
    let (config, tally) = (Config::load()?, Mutex::new(Tally::default()));
    let judges = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_JUDGES);
    let skipped = thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(2 * judges);
        // The judges alone hold this end, so the reader stops if they all fail.
        for batches in std::iter::repeat_n(Arc::new(Mutex::new(batches)), judges) {
            let (config, tally) = (config.clone(), &tally);
            let work = move || judge_all(&batches, Judge::new(engine, Checkouts::new(config, has_sandbox)), tally);
            thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work)?;
        }
        read_all(files, since, &sender)
    })?;
    Ok((tally.into_inner().unwrap_or_else(PoisonError::into_inner), skipped))
}

fn read_all(
    files: &[Transcript],
    since: Option<Timestamp>,
    judges: &SyncSender<Vec<PastCall>>,
) -> anyhow::Result<Skipped> {
    // The bar is drawn only if standard error is a terminal.
    let style = ProgressStyle::with_template("Reading transcripts {wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let bar = ProgressBar::new(files.iter().map(|file| file.bytes).sum()).with_style(style);
    let is_wanted = |call: &PastCall| {
        since.is_none_or(|since| {
            call.time.as_ref().and_then(|time| time.parse::<Timestamp>().ok()).is_none_or(|time| time >= since)
        })
    };
    let send = |batch| judges.send(batch).map_err(|_| anyhow!("the scan has a bug: its judges have stopped"));
    let (mut reader, mut batch) = (Reader::new()?, Vec::new());
    for file in files {
        reader.read(
            file,
            |bytes| bar.inc(bytes),
            |call| {
                batch.extend(Some(call).filter(is_wanted));
                if batch.len() == BATCH { send(mem::take(&mut batch)) } else { Ok(()) }
            },
        )?;
    }
    send(batch)?;
    bar.finish_and_clear();
    Ok(reader.skipped)
}

fn judge_all(batches: &Mutex<Receiver<Vec<PastCall>>>, mut judge: Judge, tally: &Mutex<Tally>) {
    let next = || lock(batches).recv().ok();
    while let Some(batch) = next() {
        let findings: Vec<_> = batch.iter().map(|call| judge.judge(call)).collect();
        let mut tally = lock(tally);
        batch.iter().zip(findings).for_each(|(call, finding)| tally.add(call, finding.as_deref()));
    }
}

/// A thread that panics ends the scan anyway.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
