//! `sayso uninstall`: stops gating an agent, or undoes all that `sayso install` did. It needs no server.

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use sayso_machine::agents::{AGENTS, Agent, HookSettings};
use sayso_machine::client::{Config, FirstSight, Installation, Stored};
use sayso_machine::journal::Journal;

use super::access::{Access, here};
use super::arguments::agent_named;
use super::output::{confirm_explicitly, say, warn};
use super::service;
use super::undo::{describe_store, is_on_a_terminal};

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(value_parser = agent_named(), required_unless_present = "everything")]
    agent: Option<&'static Agent>,
    /// Stop gating it in every directory on this machine
    #[arg(long)]
    all: bool,
    /// Take the hook out of every agent, revoke their tokens, and stop the server's service. The data stays
    #[arg(long, conflicts_with_all = ["agent", "all"])]
    everything: bool,
    #[command(flatten)]
    access: Access,
}

pub(super) fn run(Args { agent, all, access, .. }: Args) -> anyhow::Result<ExitCode> {
    match agent {
        Some(agent) if all => from_every_directory(agent, &access)?,
        Some(agent) => from_project(agent, &here()?.lasting_root(), &access)?,
        None => everything(&access)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn from_project(agent: &'static Agent, root: &Path, access: &Access) -> anyhow::Result<()> {
    // A file that cannot be edited is found before anything is changed.
    HookSettings::open(agent)?;
    let (removed, config) = Config::update(|config| {
        let project = config.projects.get_mut(root);
        (project.and_then(|project| Some((project.url.clone(), project.agents.remove(agent.name)?))), config.clone())
    })?;
    let (title, place) = (agent.title, root.display());
    if config.everywhere.as_ref().is_some_and(|machine| machine.agents.contains_key(agent.name)) {
        say(format!("{title} is still gated in {place}, as it is in every directory; --all ends that."))?;
    } else {
        say(format!("{title} {} gated in {place}.", if removed.is_some() { "is no longer" } else { "was not" }))?;
        if config.gates(agent.name) {
            say("The hook stays, as other projects use it; --all removes it from those too.")?;
        } else if !remove_hooks(agent)? {
            say(format!("{title} has no hook of Sayso's."))?;
        }
    }
    revoke(access, removed)
}

fn from_every_directory(agent: &'static Agent, access: &Access) -> anyhow::Result<()> {
    // The hook goes first, so that a broken configuration cannot leave the agent locked.
    if !remove_hooks(agent)? {
        say(format!("{} has no hook of Sayso's.", agent.title))?;
    }
    let removed: Vec<_> = Config::update(|config| {
        let registrations = config.projects.values_mut().chain(&mut config.everywhere);
        let removed = registrations.filter_map(|known| Some((known.url.clone(), known.agents.remove(agent.name)?)));
        let removed = removed.collect();
        config.everywhere.take_if(|machine| machine.agents.is_empty());
        removed
    })?;
    say(format!("{} is no longer gated anywhere.", agent.title))?;
    revoke(access, removed)
}

fn everything(access: &Access) -> anyhow::Result<()> {
    let failures: Vec<_> =
        AGENTS.iter().filter_map(|agent| remove_hooks(agent).err()).map(|error| format!("{error:#}")).collect();

    // An empty file stays, because an agent that is still running has the hook, and would be denied without one.
    let path = Config::path()?;
    let config = Config::load().unwrap_or_default();
    if path.exists() {
        Config::default().save()?;
    }
    let roots =
        config.projects.keys().cloned().chain(FirstSight::roots(&path)).chain(here().ok().map(|here| here.root));
    if let Err(error) = Journal::migrate(roots, &path) {
        warn(format!("a repository still has snapshots under refs/sayso/: {error:#}"))?;
    }
    let records = FirstSight::directory(&path);
    if records.exists() {
        fs::remove_dir_all(&records).with_context(|| format!("cannot remove {}", records.display()))?;
    }
    let tokens =
        config.registrations().flat_map(|known| known.agents.values().map(|token| (known.url.clone(), token.clone())));
    revoke(access, tokens)?;

    service::remove(&access.data)?;
    ensure!(failures.is_empty(), "a hook may be left, though it gates nothing now: {}", failures.join("; "));
    say("No agent is gated on this machine now.")?;
    let mut data: Vec<_> = config.registrations().filter_map(|known| known.data.clone()).collect();
    data.extend(access.data.dir().canonicalize().ok());
    data.sort();
    data.dedup();
    for directory in data {
        say(format!("The server's data, with its policies and history, is still in {}.", directory.display()))?;
    }
    if describe_store(&path)? {
        if is_on_a_terminal() && confirm_explicitly("Delete those copies? Nothing can be undone after that.")? {
            Journal::remove(&path)?;
        } else {
            say("They stay, and `sayso undo` still works. `sayso undo --clear` deletes them.")?;
        }
    }
    Ok(())
}

/// Takes an agent's hook out of its settings, wherever they have been moved. Says whether there was one.
fn remove_hooks(agent: &'static Agent) -> anyhow::Result<bool> {
    let moved = Config::load().unwrap_or_default().moved_settings.into_iter().filter(|(name, _)| name == agent.name);
    let mut had_one = false;
    for directory in agent.directories().into_iter().chain(moved.map(|(_, directory)| directory)) {
        let mut settings = HookSettings::open_in(agent, directory)?;
        settings.remove();
        if settings.save()? {
            say(format!("The hook is now gone from {}.", settings.path().display()))?;
            had_one = true;
        }
    }
    Ok(had_one)
}

/// Revokes those of the tokens that Sayso made. Each comes with its server's address.
fn revoke(access: &Access, tokens: impl IntoIterator<Item = (String, Installation)>) -> anyhow::Result<()> {
    let tokens: Vec<_> = tokens.into_iter().filter_map(|(url, token)| Some((url, token.id?))).collect();
    let reachable = || access.person().ok().filter(|api| api.responds(Duration::from_secs(2)));
    let api = if tokens.is_empty() { None } else { reachable() };
    let mut left = Vec::new();
    for (url, id) in tokens {
        let is_revoked =
            api.as_ref().is_some_and(|api| api.url() == url && api.delete(&format!("/tokens/{id}")).is_ok());
        if !is_revoked && !left.contains(&url) {
            warn(format!("a token is deleted here, but could not be revoked. You can do that at {url}"))?;
            left.push(url);
        }
    }
    Ok(())
}
