//! `sayso undo`: takes back what an agent's call changed. It needs no server.

use std::io::{IsTerminal, stdin, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use sayso_machine::client::{Config, Stored};
use sayso_machine::journal::{Entry, Journal, Kind, Listed, Plan, Selection};
use sayso_machine::project::{real_directory, real_path};

use super::output::{confirm, confirm_explicitly, local_time, mebibytes, one_line, say, warn};

/// The most lines of each kind that a plan shows, unless it is a dry run.
const MOST_LINES: usize = 30;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").args(["target", "session", "list", "limit", "clear"]))]
pub(super) struct Args {
    /// An id from --list, or a file or directory. By default it is the last call that changed something
    #[arg(value_name = "ID|PATH")]
    target: Option<PathBuf>,
    /// Take back every call of that session, or of the last call's session
    #[arg(long, value_name = "ID")]
    session: Option<Option<String>>,
    /// Only show what would be done
    #[arg(long, short = 'n', conflicts_with_all = ["limit", "clear"])]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Put a file back even if it has changed since. Its present contents are saved first
    #[arg(long)]
    force: bool,
    /// List this project's calls that changed something, newest first
    #[arg(long)]
    list: bool,
    /// List the changes that were made between calls too
    #[arg(long, requires = "list")]
    all: bool,
    /// Set the most that is stored for undo, over all projects. The default is 2048
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Delete all that is stored for undo, of every project
    #[arg(long)]
    clear: bool,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (config, may_ask) = (Config::path()?, !args.yes && is_on_a_terminal());
    if let Some(limit) = args.limit {
        Config::update(|config| config.journal_mib = Some(limit))?;
        Journal::existing(&config)?.iter().try_for_each(Journal::shrink)?;
        say(format!("Undo now stores at most {limit} MiB."))?;
    } else if args.clear {
        if !describe_store(&config)? {
            say("Nothing is stored for undo.")?;
        } else if !may_ask || confirm_explicitly("Delete that?")? {
            Journal::remove(&config)?;
            say("It is deleted.")?;
        }
    } else {
        let journal = Journal::open(&config)?;
        let root = journal.prepare(&real_directory(Path::new("."))?, &config)?;
        if !args.list {
            return undo(journal, &root, &args, &config, may_ask);
        }
        list(&journal, &root, args.all)?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn is_on_a_terminal() -> bool {
    stdin().is_terminal() && stdout().is_terminal()
}

/// Says what is stored for undo, and whether anything is.
pub(super) fn describe_store(config: &Path) -> anyhow::Result<bool> {
    let stored = Journal::stored(config);
    for (directory, size) in &stored {
        let (size, directory) = (mebibytes(*size), directory.display());
        say(format!("Undo's copies of your projects' files, credentials among them, take {size} in {directory}."))?;
    }
    Ok(!stored.is_empty())
}

fn list(journal: &Journal, root: &Path, all: bool) -> anyhow::Result<()> {
    let mut listed = journal.list(root)?;
    listed.retain(|listed| all || listed.entry.kind != Kind::Between);
    if listed.is_empty() {
        say("No call has changed anything in this project in the last week.")?;
    }
    for Listed { entry, changes, is_undone } in listed {
        let counts = changes.lists().map(|(verb, paths)| format!("{} {verb}", paths.count));
        let notes: Vec<_> = counts.chain(is_undone.then(|| "undone".to_owned())).collect();
        say(format!("{}  {}  ({})  {}", entry.name, time_of(&entry)?, notes.join(", "), one_line(&entry.title)))?;
    }
    Ok(())
}

fn undo(journal: Journal, root: &Path, args: &Args, config: &Path, may_ask: bool) -> anyhow::Result<ExitCode> {
    let selection = selection(&journal, args)?;
    let plan = journal.plan(root, &selection, args.force)?;
    if let (Selection::Last | Selection::Path(_), Some(Listed { entry, changes, .. })) =
        (&selection, journal.deletions_between_calls(root)?)
    {
        say(one_line(&format!(
            "Deleted while no call ran: {}. `sayso undo {}` puts that back.",
            changes.deleted, entry.name
        )))?;
    }
    let Some(plan) = plan else {
        ensure!(matches!(selection, Selection::Entry(_)), "{}", nothing_to_undo(args));
        say("Everything is already as it was before that.")?;
        return Ok(ExitCode::SUCCESS);
    };
    // Agents' hooks wait while the journal is open, and a person may take their time.
    drop(journal);
    show(&plan, if args.dry_run { usize::MAX } else { MOST_LINES })?;
    if args.dry_run || (may_ask && !plan.does_nothing() && !confirm("Go ahead?")?) {
        say("Nothing was changed.")?;
        return Ok(ExitCode::SUCCESS);
    }
    let undone = Journal::open(config)?.carry_out(&plan)?;
    undone.failures.iter().try_for_each(|failure| warn(format!("cannot restore {}", one_line(failure))))?;
    ensure!(undone.failures.is_empty(), "not everything was put back. Mend the cause, and run this again");
    match undone.name {
        Some(name) => say(format!("Done. `sayso undo {name}` takes this back."))?,
        None => say("Nothing was changed. Another `sayso undo` goes one call further back.")?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A word is an id if an entry has it and no file does.
fn selection(journal: &Journal, args: &Args) -> anyhow::Result<Selection> {
    let Some(target) = &args.target else {
        return Ok(args.session.clone().map_or(Selection::Last, Selection::Session));
    };
    let id = target.to_str().map(str::trim).filter(|id| !id.is_empty() && !target.exists());
    if let Some(entry) = id.map(|id| journal.entry_named(id)).transpose()?.flatten() {
        return Ok(Selection::Entry(entry.name));
    }
    // A link is itself what a call changed.
    let path = std::path::absolute(target).context("the path is empty")?;
    let real = path.parent().zip(path.file_name()).map(|(parent, name)| real_path(parent).join(name));
    Ok(Selection::Path(real.unwrap_or_else(|| real_path(&path))))
}

fn nothing_to_undo(args: &Args) -> String {
    let cause = match &args.target {
        Some(target) => {
            format!("\"{}\" is no entry's id, and no call has changed a file of that name", target.display())
        }
        None => "no call that changed something in this project is left to take back".to_owned(),
    };
    format!("there is nothing to undo: {cause}. `sayso undo --list` shows the last week")
}

fn show(plan: &Plan, most: usize) -> anyhow::Result<()> {
    for entry in plan.entries.iter().take(most) {
        let verb = if plan.is_resumed { "Finishing the interrupted" } else { "Taking back" };
        say(format!("{verb} {} of {}: {}", entry.name, time_of(entry)?, one_line(&entry.title)))?;
    }
    let exceptions = plan.exceptions().iter().map(|line| format!("leave    {line}")).collect();
    for lines in [plan.actions(), exceptions] {
        lines.iter().take(most).try_for_each(|line| say(format!("  {}", one_line(line))))?;
        if lines.len() > most {
            say(format!("  and {} more, which --dry-run lists", lines.len() - most))?;
        }
    }
    if plan.entries.iter().any(|entry| entry.kind == Kind::Call && entry.is_unconfirmed()) {
        say("The agent did not report the call's end, so this may include changes that others made just after it.")?;
    }
    Ok(())
}

fn time_of(entry: &Entry) -> anyhow::Result<String> {
    Ok(local_time(&jiff::Timestamp::try_from(entry.started_at())?.into()))
}
