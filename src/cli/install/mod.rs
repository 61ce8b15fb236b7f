//! `sayso install`: gates every agent in every directory, or one agent in one project.

mod everywhere;
mod one_project;
mod terms;

use std::path::Path;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::ensure;
use sayso_machine::agents::{Agent, HookCommand, HookSettings};
use sayso_machine::client::{Api, ApiError, Config};
use sayso_model::{Pipe, Project};
use sayso_policy::Starter;

use super::access::{Access, Holder, NoServer};
use super::arguments::{RECOMMENDED, agent_named, starter_named};
use super::output::{say, warn};
use super::service::OldServer;

/// How long to wait for a server that another process is starting.
const TIME_TO_START: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub(super) struct Args {
    /// Gate only this agent, and only in this project [default: every agent on this machine, in every directory]
    #[arg(value_parser = agent_named())]
    agent: Option<&'static Agent>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// Begin with this policy, unless the project has one of its own. `sayso policy starter` lists them
    #[arg(long, value_name = "NAME", value_parser = starter_named)]
    starter: Option<Starter>,
    /// Log what would happen and save for undo, but block, confine and approve nothing. The baseline still holds
    #[arg(long)]
    watch: bool,
    /// Turn the gate on in a project that is only watched
    #[arg(long, conflicts_with = "watch")]
    enforce: bool,
    /// Add the allow rules that the last `sayso scan` suggested, which --yes alone does not
    #[arg(long)]
    with_rules: bool,
    /// Pipe mode, for an agent that nobody watches: send its asks to the dashboard, or deny them at once
    #[arg(long, value_name = "MODE")]
    pipe: Option<Pipe>,
    /// Ask nothing, and take yes for the answer
    #[arg(short, long)]
    yes: bool,
    /// With no agent named: only print the dashboard's link
    #[arg(long)]
    no_browser: bool,
    /// With no agent named: the address for the server, if one has to be started
    #[arg(long, env = "SAYSO_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    access: Access,
}

pub(super) fn run(Args { agent, options }: Args) -> anyhow::Result<ExitCode> {
    match agent {
        Some(agent) => one_project::install(agent, &options).map(|()| ExitCode::SUCCESS),
        None => everywhere::install(&options),
    }
}

/// Waits for a server that is starting. A person may paste `sayso serve &`, this command and the agent's command
/// together, and a failure here would then start the agent with no gate.
fn reach(access: &Access, patience: Duration) -> anyhow::Result<(Api, Holder)> {
    let started = Instant::now();
    loop {
        match access.person().and_then(|api| Ok(Holder::of(&api).map(|holder| (api, holder))?)) {
            Err(error) if is_absent(&error) && started.elapsed() < patience => {
                thread::sleep(Duration::from_millis(200))
            }
            reached => return reached,
        }
    }
}

fn is_absent(error: &anyhow::Error) -> bool {
    error.is::<NoServer>() || matches!(error.downcast_ref(), Some(ApiError::Unreachable { .. }))
}

/// Hooks for a server that refuses their calls would stop every agent.
fn refuse_or_warn(old: &OldServer) -> anyhow::Result<()> {
    ensure!(!old.refuses_hooks(), "{old}, and would deny every call. Nothing was changed. {}", old.fix());
    Ok(warn(format!("{old}. {}.", old.fix()))?)
}

/// A warning for a project whose policy stops nothing, with how to change that.
pub(super) fn allows_everything(api: &Api, project: &Project) -> anyhow::Result<Option<(String, String)>> {
    if !api.policy(&project.id)?.0.allows_everything() {
        return Ok(None);
    }
    let consequence = if api.baseline()?.allows_everything() {
        ": calls are logged, and none is stopped"
    } else {
        " that the baseline does not stop"
    };
    let fix = format!(
        "Choose a policy in the dashboard, or run `sayso policy starter {RECOMMENDED} | sayso policy push - --project {}`.",
        project.id
    );
    Ok(Some((format!("the project \"{}\" allows everything{consequence}", project.name), fix)))
}

pub(super) fn warn_if_it_allows_everything(api: &Api, project: &Project) -> anyhow::Result<()> {
    if let Some((fact, fix)) = allows_everything(api, project)? {
        warn(format!("{fact}. {fix}"))?;
    }
    Ok(())
}

/// An agent's settings with the hook added, but not yet saved.
fn with_hook(agent: &'static Agent, command: &HookCommand) -> anyhow::Result<HookSettings> {
    let mut settings = HookSettings::open(agent)?;
    settings.add(command)?;
    Ok(settings)
}

/// Writes the hook. The settings are read anew, since a person or their agent may have changed them meanwhile.
///
/// If an environment variable has moved the settings directory, this records where, so that every hook can protect it.
fn save_hook(agent: &'static Agent, command: &HookCommand) -> anyhow::Result<HookSettings> {
    if let Some(directory) = agent.moved_directory() {
        Config::update(|config| config.moved_settings.insert((agent.name.to_owned(), directory)))?;
    }
    let settings = with_hook(agent, command)?;
    settings.save()?;
    Ok(settings)
}

/// Says what is left for the person to do about an agent, and what its hook cannot do.
fn advise(settings: &HookSettings, root: &Path) -> anyhow::Result<()> {
    let agent = settings.agent;
    agent.to_activate.iter().chain(agent.limits).try_for_each(say)?;
    for switch in settings.switches(root).into_iter().filter(|switch| switch.is_certain) {
        warn(format!("{} is not gated yet: {}. {}", agent.title, switch.effect, switch.fix))?;
    }
    Ok(())
}
