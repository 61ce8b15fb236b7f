//! `sayso install` with no agent named: gates each agent on this machine in every directory.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use sayso_machine::agents::{AGENTS, Agent, HookCommand, HookSettings};
use sayso_machine::client::{Api, Config};
use sayso_machine::project::Checkout;
use sayso_model::Project;

use super::{
    Options, TIME_TO_START, advise, is_absent, reach, refuse_or_warn, save_hook, warn_if_it_allows_everything,
    with_hook,
};
use crate::cli::access::{Holder, here, projects};
use crate::cli::output::{confirm, say, warn};
use crate::cli::program::hook_command;
use crate::cli::register::{Scope, claim};
use crate::cli::service::OldServer;
use crate::cli::{open, service, status};

/// The server, as `install` finds it.
enum Server {
    Running(Api, Holder),
    /// This machine's service, which is still of the version before an upgrade.
    Old(OldServer),
    Absent,
}

pub(super) fn install(options: &Options) -> anyhow::Result<ExitCode> {
    let (access, command) = (&options.access, hook_command()?);
    ensure!(
        access.project.is_none(),
        "--project is for one project, so name an agent too, as in `sayso install claude`"
    );
    let Hooks { ready, mut refused } = prepare_hooks(&command)?;
    let server = find_server(options)?;

    show_plan(options, &ready, &server)?;
    if !options.yes && !confirm("Go ahead?")? {
        say("Nothing was changed.")?;
        return Ok(ExitCode::FAILURE);
    }

    let (api, holder) = match server {
        // The local owner's token may have expired while the question waited.
        Server::Running(..) => reach(access, TIME_TO_START)?,
        Server::Old(_) => service::restart(&access.data).and_then(|()| reach(access, TIME_TO_START))?,
        Server::Absent => start_server(options)?,
    };
    for agent in ready.iter().map(|settings| settings.agent) {
        match holder {
            Holder::Agent => access.adopt(&api, &Scope::Machine, agent.name)?,
            _ => access.install(&api, &Scope::Machine, agent.name, options.pipe).map(drop)?,
        }
    }
    // The first token makes the catch-all. It is settled before any hook is written, so that a watch blocks no call.
    let catch_all = if holder == Holder::Agent { None } else { settle_projects(options, &api)? };
    let mut saved = Vec::new();
    for agent in ready.iter().map(|settings| settings.agent) {
        match save_hook(agent, &command) {
            Ok(settings) => saved.push(settings),
            Err(error) => refused.push(refusal(agent, &error)),
        }
    }
    ensure!(!saved.is_empty(), "not gated: {}", refused.join("; "));

    let titles: Vec<_> = saved.iter().map(|settings| settings.agent.title).collect();
    let is_watched = catch_all.as_ref().is_some_and(|project| project.watching);
    let what = if is_watched { "Watched in every directory that has no project" } else { "Gated in every directory" };
    say(format!("\n{what}: {}. Restart any that is running.", titles.join(", ")))?;
    let root = here()?.root;
    saved.iter().try_for_each(|settings| advise(settings, &root))?;
    status::tell(&api)?;
    if holder != Holder::Agent {
        catch_all.iter().try_for_each(|project| options.offer_rules(&api, project))?;
        show_dashboard(options, &api, is_watched)?;
    }
    ensure!(refused.is_empty(), "not gated: {}", refused.join("; "));
    Ok(ExitCode::SUCCESS)
}

struct Hooks {
    /// The settings of the agents that can take the hook.
    ready: Vec<HookSettings>,
    /// Why each remaining agent cannot be gated. One broken settings file does not block the other agents.
    refused: Vec<String>,
}

fn refusal(agent: &Agent, error: &anyhow::Error) -> String {
    format!("{}, since {error:#}", agent.title)
}

fn prepare_hooks(command: &HookCommand) -> anyhow::Result<Hooks> {
    let machine = Config::load()?.everywhere;
    let is_gated = |agent: &Agent| machine.as_ref().is_some_and(|machine| machine.agents.contains_key(agent.name));
    let mut hooks = Hooks { ready: Vec::new(), refused: Vec::new() };
    for agent in AGENTS.iter().filter(|agent| agent.is_on_this_machine() || is_gated(agent)) {
        match with_hook(agent, command) {
            Ok(settings) => hooks.ready.push(settings),
            Err(error) => hooks.refused.push(refusal(agent, &error)),
        }
    }
    let names: Vec<_> = AGENTS.iter().map(|agent| agent.name).collect();
    ensure!(!hooks.ready.is_empty() || hooks.refused.is_empty(), "not gated: {}", hooks.refused.join("; "));
    ensure!(
        !hooks.ready.is_empty(),
        "no agent is on the PATH or has settings in your home. Sayso knows {}",
        names.join(", ")
    );
    for refusal in &hooks.refused {
        warn(format!("Sayso cannot gate {refusal}"))?;
    }
    Ok(hooks)
}

fn find_server(options: &Options) -> anyhow::Result<Server> {
    let access = &options.access;
    match OldServer::find(access) {
        Some(old) if old.can_restart => return Ok(Server::Old(old)),
        Some(old) => refuse_or_warn(&old)?,
        None => {}
    }
    match reach(access, TIME_TO_START) {
        Err(error) if is_absent(&error) && access.is_for_local_server()? => Ok(Server::Absent),
        reached => reached.map(|(api, holder)| Server::Running(api, holder)),
    }
}

/// Says what a yes will do. It fails first if the options ask for what this person may not do.
fn show_plan(options: &Options, hooks: &[HookSettings], server: &Server) -> anyhow::Result<()> {
    let data = &options.access.data;
    let (first, terms) = match server {
        Server::Running(api, holder) => (format!("use the server at {}", api.url()), options.terms_at(api, holder)?),
        Server::Old(old) => (format!("run `sayso service restart`, since {old}"), options.terms_unseen()),
        Server::Absent => (
            format!("start its server, now and at each login, with its data in {}", data.dir().display()),
            if data.may_have_database() { options.terms_unseen() } else { options.terms_anew() },
        ),
    };
    say(format!("Sayso will\n- {first}"))?;
    say("- hook into these agents in every directory, in each one's own settings:")?;
    let width = hooks.iter().map(|settings| settings.agent.title.len()).max().unwrap_or(0);
    for settings in hooks {
        say(format!("    {:width$}  {}", settings.agent.title, settings.path().display()))?;
    }
    terms.iter().try_for_each(|term| say(format!("- {term}")))?;
    // On a team, a person should know who will read their calls before they agree.
    if let Server::Running(api, _) = server {
        status::tell_of_team(api)?;
    }
    Ok(say("`sayso uninstall --everything` undoes it.")?)
}

fn start_server(options: &Options) -> anyhow::Result<(Api, Holder)> {
    let access = &options.access;
    let answers = || reach(access, service::TIME_TO_START);
    let as_service = service::start(&access.data, options.listen.clone(), || answers().map(drop));
    if let Err(error) = as_service {
        warn(format!("the server could not be made a service ({error:#})"))?;
        let log = service::start_in_background(&access.data, options.listen.clone())?;
        let reached = answers().with_context(|| format!("the server did not start; {} says why", log.display()))?;
        say("It runs in the background instead. If it dies, or the machine restarts, the next hook starts it again.")?;
        return Ok(reached);
    }
    answers()
}

/// Settles the catch-all, and returns it. It also claims each registered directory's remote, so that other clones join
/// that directory's project.
fn settle_projects(options: &Options, api: &Api) -> anyhow::Result<Option<Project>> {
    let (config, mut catch_all) = (Config::load()?, None);
    for project in projects(api)? {
        let mut directories = config.projects.iter().filter(|(_, known)| known.id.as_ref() == Some(&project.id));
        let directory = directories.find(|(root, _)| root.is_dir()).map(|(root, _)| root.clone());
        if project.catch_all {
            warn_if_it_allows_everything(api, catch_all.insert(options.settle(api, project)?))?;
        } else if let Some(root) = directory {
            if project.origins.is_empty() {
                claim(api, &project, &Checkout::at(root));
            }
            warn_if_it_allows_everything(api, &project)?;
        }
    }
    Ok(catch_all)
}

fn show_dashboard(options: &Options, api: &Api, is_watched: bool) -> anyhow::Result<()> {
    let purpose = if is_watched {
        "The dashboard shows what would have been asked"
    } else {
        "Asks wait for you in the dashboard"
    };
    if !options.access.is_local(api) {
        return Ok(say(format!("\n{purpose}: {}", api.url()))?);
    }
    say(format!("\n{purpose}. This link signs you in once, and `sayso open` makes another:"))?;
    open::dashboard(&options.access.data, !options.no_browser)
}
