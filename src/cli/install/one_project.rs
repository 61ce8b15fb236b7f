//! `sayso install AGENT`: gates one agent in this project, and in every git worktree of it.

use std::io::{self, IsTerminal};

use sayso_machine::agents::Agent;
use sayso_machine::client::Config;

use super::{
    Options, TIME_TO_START, advise, reach, refuse_or_warn, save_hook, warn_if_it_allows_everything, with_hook,
};
use crate::cli::access::{Holder, here};
use crate::cli::arguments::{RECOMMENDED, starter_named};
use crate::cli::output::{confirm, say};
use crate::cli::program::hook_command;
use crate::cli::register::{Destination, Scope};
use crate::cli::service::OldServer;
use crate::cli::status;

pub(super) fn install(agent: &'static Agent, options: &Options) -> anyhow::Result<()> {
    // The edit is tried first and saved last, so that a broken file or a missing server leaves no partial install.
    let (command, access) = (hook_command()?, &options.access);
    with_hook(agent, &command)?;
    OldServer::find(access).as_ref().map(refuse_or_warn).transpose()?;

    let ((api, holder), checkout) = (reach(access, TIME_TO_START)?, here()?);
    let project = if holder == Holder::Agent {
        options.ensure_fit_for_agent_token()?;
        access.adopt(&api, &Scope::Directory(checkout.lasting_root(), None), agent.name)?;
        None
    } else {
        let destination = access.destination(&api, &checkout)?;
        if let Destination::Existing(project) = &destination {
            options.ensure_may_settle(&api, project)?;
        }
        let starter = first_policy(options, &destination)?;
        let project = access.register_as(&api, &checkout, destination, starter)?;
        let project = options.settle(&api, project)?;
        access.install(&api, &Scope::of(&checkout, &project), agent.name, options.pipe)?;
        Some(project)
    };
    let settings = save_hook(agent, &command)?;

    let name = project.as_ref().map_or("of SAYSO_TOKEN".to_owned(), |project| format!("\"{}\"", project.name));
    let verb = if project.as_ref().is_some_and(|project| project.watching) { "watched" } else { "gated" };
    say(format!("{} is {verb} in {} and its git worktrees,", agent.title, checkout.lasting_root().display()))?;
    say(format!("by the policy of the project {name} at {}", api.url()))?;
    say(format!("The hook is in {}. Restart {} if it is running.", settings.path().display(), agent.title))?;
    if !Config::load()?.everywhere.is_some_and(|machine| machine.agents.contains_key(agent.name)) {
        say("Other directories are not gated. `sayso install`, with no agent named, gates them all.")?;
    }
    advise(&settings, &checkout.root)?;
    status::tell(&api)?;
    let Some(project) = project else { return Ok(()) };
    warn_if_it_allows_everything(&api, &project)?;
    options.offer_rules(&api, &project)
}

/// The starter for a project that is about to be made: the one given, else the recommended one if the person agrees.
fn first_policy(options: &Options, destination: &Destination) -> anyhow::Result<Option<&'static str>> {
    let Destination::New(name) = destination else { return Ok(None) };
    if let Some(starter) = &options.starter {
        return Ok(Some(starter.id));
    }
    // A directory that the catch-all gates is under the recommended policy already, and keeps it.
    let can_choose = io::stdin().is_terminal() && io::stdout().is_terminal() && Config::load()?.everywhere.is_none();
    // Watching a policy that allows everything would show nothing.
    let is_agreed = options.yes || options.watch;
    if is_agreed || !can_choose {
        return Ok(is_agreed.then_some(RECOMMENDED));
    }
    say(format!("\"{name}\" is a new project, which allows everything unless it is given a policy."))?;
    say(format!("The starter `{RECOMMENDED}`: {}", starter_named(RECOMMENDED)?.summary))?;
    Ok(confirm("Start with it?")?.then_some(RECOMMENDED))
}
