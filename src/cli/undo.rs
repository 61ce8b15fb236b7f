//! `sayso undo`: puts back the work tree as it was before an agent's last discard or confined command.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use sayso_machine::client::{Config, Stored};
use sayso_machine::project::real_directory;
use sayso_machine::undo::{Occasion, Repository, Restored, Snapshot};
use sayso_policy::{Call, Engine, Policy};

use super::access::here;
use super::output::{local_time, one_line, say};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The snapshot to put back. By default it is the newest that differs from the present state
    id: Option<String>,
    /// List the snapshots of the last week, newest first
    #[arg(long, conflicts_with = "id")]
    list: bool,
}

pub(super) fn run(Args { id, list }: Args) -> anyhow::Result<ExitCode> {
    let repository = Repository::around(&real_directory(".".as_ref())?, &Config::path()?);
    let repository = repository.context("this directory is not in a git repository, so nothing was saved")?;
    let mut snapshots = repository.snapshots()?;
    if list {
        snapshots.iter().try_for_each(|snapshot| anyhow::Ok(say(describe(snapshot)?)?))?;
        if snapshots.is_empty() {
            say("There are no snapshots of this work tree.")?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(id) = id.as_deref().map(str::trim) {
        snapshots.retain(|snapshot| snapshot.commit.starts_with(&id.to_lowercase()));
        ensure!(snapshots.len() == 1, "\"{id}\" is not the id of one snapshot. `sayso undo --list` shows them");
    }
    ensure!(!snapshots.is_empty(), "there is nothing to undo: this work tree has no snapshot from the last week");

    // No server is needed, so the rules that the snapshots were taken under stand in for the policy's.
    let facts = here()?.facts(&Call::default(), None)?;
    let mut limits = Engine::new(&Policy::default()).path_limits(&facts);
    limits.rules.extend(snapshots.iter().flat_map(|snapshot| snapshot.record.hidden_by.iter().cloned()));
    limits.rules.sort();
    limits.rules.dedup();
    let occasion = Occasion { before: "sayso undo", limits: &limits, facts: &facts, is_promised: true };
    match repository.restore(snapshots, &occasion)? {
        Some(restored) => report(&restored)?,
        None => say("Nothing has changed since then.")?,
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(snapshot: &Snapshot) -> anyhow::Result<String> {
    let time = local_time(&jiff::Timestamp::try_from(snapshot.taken_at())?.into());
    let branch = snapshot.record.branch.as_deref().map_or("no branch", |name| name.trim_start_matches("refs/heads/"));
    Ok(one_line(&format!("{}  {time}  {branch}  before: {}", snapshot.id(), snapshot.record.before)))
}

fn report(Restored { snapshot, replaced, written, deleted, moved_head }: &Restored) -> anyhow::Result<()> {
    say(format!("Put back {}", describe(snapshot)?))?;
    let head = if *moved_head { ", and the branch is where it stood" } else { "" };
    say(format!(
        "Files: {written} restored, {deleted} deleted{head}. `sayso undo {}` takes this back.",
        replaced.id()
    ))?;
    Ok(())
}
