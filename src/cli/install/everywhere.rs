//! `sayso install` with no agent named: gates each agent on this machine in every directory.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use sayso_machine::agents::{AGENTS, Agent, HookSettings};
use sayso_machine::client::{Api, Config};
use sayso_machine::project::Checkout;

use super::{Options, TIME_TO_START, advise, is_absent, reach, save_hook, warn_if_it_allows_everything};
use crate::cli::access::{Holder, here, projects};
use crate::cli::arguments::RECOMMENDED;
use crate::cli::output::{confirm, say, warn};
use crate::cli::program::hook_command;
use crate::cli::register::{Scope, claim};
use crate::cli::{open, service};

pub(super) fn install(options: &Options) -> anyhow::Result<ExitCode> {
    let access = &options.access;
    ensure!(
        access.project.is_none(),
        "--project is for one project, so name an agent too, as in `sayso install claude`"
    );
    let Hooks { ready, refused } = prepare_hooks()?;
    let running = match reach(access, TIME_TO_START) {
        Err(error) if is_absent(&error) && access.is_for_local_server()? => None,
        reached => Some(reached?),
    };

    show_plan(options, &ready, running.as_ref().map(|(api, _)| api))?;
    if !options.yes && !confirm("Go ahead?")? {
        say("Nothing was changed.")?;
        return Ok(ExitCode::FAILURE);
    }

    let (api, holder) = running.map_or_else(|| start_server(options), Ok)?;
    if holder == Holder::Agent {
        options.ensure_fit_for_agent_token()?;
    }
    for settings in &ready {
        match holder {
            Holder::Agent => access.adopt(&api, &Scope::Machine, settings.agent.name)?,
            _ => access.install(&api, &Scope::Machine, settings.agent.name, options.pipe).map(drop)?,
        }
        save_hook(settings)?;
    }

    let titles: Vec<_> = ready.iter().map(|settings| settings.agent.title).collect();
    say(format!("\nGated in every directory: {}. Restart any that is running.", titles.join(", ")))?;
    let root = here()?.root;
    ready.iter().try_for_each(|settings| advise(settings, &root))?;
    if holder != Holder::Agent {
        settle_projects(options, &api)?;
        show_dashboard(options, &api)?;
    }
    ensure!(refused.is_empty(), "not gated: {}", refused.join("; "));
    Ok(ExitCode::SUCCESS)
}

struct Hooks {
    /// The agents' settings, with the hook added but not yet saved.
    ready: Vec<HookSettings>,
    /// Why each remaining agent cannot be gated. One broken settings file does not block the other agents.
    refused: Vec<String>,
}

fn prepare_hooks() -> anyhow::Result<Hooks> {
    let (command, machine) = (hook_command()?, Config::load()?.everywhere);
    let is_gated = |agent: &Agent| machine.as_ref().is_some_and(|machine| machine.agents.contains_key(agent.name));
    let mut hooks = Hooks { ready: Vec::new(), refused: Vec::new() };
    for agent in AGENTS.iter().filter(|agent| agent.is_on_this_machine() || is_gated(agent)) {
        match HookSettings::open(agent).and_then(|mut settings| settings.add(&command).map(|()| settings)) {
            Ok(settings) => hooks.ready.push(settings),
            Err(error) => hooks.refused.push(format!("{}, since {error:#}", agent.title)),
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

fn show_plan(options: &Options, hooks: &[HookSettings], server: Option<&Api>) -> anyhow::Result<()> {
    say("Sayso will")?;
    say(match server {
        Some(api) => format!("- use the server at {}", api.url()),
        None => format!(
            "- start its server, now and at each login, with its data in {}",
            options.access.data.dir().display()
        ),
    })?;
    say("- gate these agents in every directory, by a hook in each one's own settings:")?;
    let width = hooks.iter().map(|settings| settings.agent.title.len()).max().unwrap_or(0);
    for settings in hooks {
        say(format!("    {:width$}  {}", settings.agent.title, settings.path().display()))?;
    }
    let starter = options.starter.as_ref().map_or(RECOMMENDED, |starter| starter.id);
    say(format!("- judge a directory that has no project by the catch-all project, which starts as `{starter}`"))?;
    Ok(say("`sayso uninstall --everything` undoes it.")?)
}

fn start_server(options: &Options) -> anyhow::Result<(Api, Holder)> {
    /// How long to wait for a new server. Its first start creates the database, and the machine may be busy.
    const PATIENCE: Duration = Duration::from_secs(20);

    let access = &options.access;
    let answers = || reach(access, PATIENCE);
    let as_service = service::start(&access.data, options.listen.clone(), || answers().map(drop));
    if let Err(error) = as_service {
        warn(format!("the server could not be made a service ({error:#})"))?;
        let log = service::start_in_background(&access.data, options.listen.clone())?;
        let reached = answers().with_context(|| format!("the server did not start; {} says why", log.display()))?;
        say("It runs in the background instead, until the machine restarts. Run `sayso install` again after that.")?;
        return Ok(reached);
    }
    answers()
}

/// Sets the catch-all's policy, and claims each registered directory's remote, so that other clones join its project.
fn settle_projects(options: &Options, api: &Api) -> anyhow::Result<()> {
    let config = Config::load()?;
    for project in projects(api)? {
        let mut directories = config.projects.iter().filter(|(_, known)| known.id.as_ref() == Some(&project.id));
        let directory = directories.find(|(root, _)| root.is_dir()).map(|(root, _)| root.clone());
        if project.catch_all {
            options.apply_starter(api, &project)?;
        } else if let Some(root) = directory.clone().filter(|_| project.origins.is_empty()) {
            claim(api, &project, &Checkout::at(root));
        }
        if project.catch_all || directory.is_some() {
            warn_if_it_allows_everything(api, &project)?;
        }
    }
    Ok(())
}

fn show_dashboard(options: &Options, api: &Api) -> anyhow::Result<()> {
    if !options.access.is_local(api) {
        return Ok(say(format!("\nAsks wait for you in the dashboard: {}", api.url()))?);
    }
    say("\nAsks wait for you in the dashboard. This link signs you in once, and `sayso open` makes another:")?;
    open::dashboard(&options.access.data, !options.no_browser)
}
