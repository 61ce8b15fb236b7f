//! `sayso install AGENT`: gates one agent in this project, and in every git worktree of it.

use std::io::{self, IsTerminal};

use sayso_machine::agents::{Agent, HookSettings};
use sayso_machine::client::Config;

use super::{Options, TIME_TO_START, advise, reach, save_hook, warn_if_it_allows_everything};
use crate::cli::access::{Holder, here};
use crate::cli::arguments::{RECOMMENDED, starter_named};
use crate::cli::output::{confirm, say};
use crate::cli::program::hook_command;
use crate::cli::register::{Destination, Scope};

pub(super) fn install(agent: &'static Agent, options: &Options) -> anyhow::Result<()> {
    // The edit is prepared first and saved last, so that a broken file or a missing server leaves no partial install.
    let mut settings = HookSettings::open(agent)?;
    settings.add(&hook_command()?)?;

    let access = &options.access;
    let ((api, holder), checkout) = (reach(access, TIME_TO_START)?, here()?);
    let project = if holder == Holder::Agent {
        options.ensure_fit_for_agent_token()?;
        access.adopt(&api, &Scope::Directory(checkout.lasting_root(), None), agent.name)?;
        None
    } else {
        let destination = access.destination(&api, &checkout)?;
        let starter = first_policy(options, &destination)?;
        let project = access.register_as(&api, &checkout, destination, starter)?;
        options.apply_starter(&api, &project)?;
        access.install(&api, &Scope::of(&checkout, &project), agent.name, options.pipe)?;
        Some(project)
    };
    save_hook(&settings)?;

    let name = project.as_ref().map_or("of SAYSO_TOKEN".to_owned(), |project| format!("\"{}\"", project.name));
    say(format!("{} is gated in {} and its git worktrees,", agent.title, checkout.lasting_root().display()))?;
    say(format!("by the policy of the project {name} at {}", api.url()))?;
    say(format!("The hook is in {}. Restart {} if it is running.", settings.path().display(), agent.title))?;
    if !Config::load()?.everywhere.is_some_and(|machine| machine.agents.contains_key(agent.name)) {
        say("Other directories are not gated. `sayso install`, with no agent named, gates them all.")?;
    }
    advise(&settings, &checkout.root)?;
    project.map_or(Ok(()), |project| warn_if_it_allows_everything(&api, &project))
}

/// The starter for a project that is about to be made: the one given, else the recommended one if the person agrees.
fn first_policy(options: &Options, destination: &Destination) -> anyhow::Result<Option<&'static str>> {
    let Destination::New(name) = destination else { return Ok(None) };
    if let Some(starter) = &options.starter {
        return Ok(Some(starter.id));
    }
    // A directory that the catch-all gates is under the recommended policy already, and keeps it.
    let can_choose = io::stdin().is_terminal() && io::stdout().is_terminal() && Config::load()?.everywhere.is_none();
    if options.yes || !can_choose {
        return Ok(options.yes.then_some(RECOMMENDED));
    }
    say(format!("\"{name}\" is a new project, which allows everything unless it is given a policy."))?;
    say(format!("The starter `{RECOMMENDED}`: {}", starter_named(RECOMMENDED)?.summary))?;
    Ok(confirm("Start with it?")?.then_some(RECOMMENDED))
}
