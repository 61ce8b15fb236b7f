//! `sayso hook`: answers one call of an agent. The work is in `agents::hook`, which `sayso-hook` runs too.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use sayso_machine::agents::{Agent, hook, run_helper};

use super::arguments::agent_named;

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(value_parser = agent_named())]
    agent: &'static Agent,
    /// Gate the directories in this file of Sayso's, and ignore SAYSO_URL and SAYSO_TOKEN
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub(super) fn run(Args { agent, config }: Args) -> anyhow::Result<ExitCode> {
    let options: Vec<OsString> = config.into_iter().flat_map(|file| ["--config".into(), file.into()]).collect();
    hook::run(agent, &options)
}

/// Answers and exits, if these are a hook's arguments, or those of a process that a hook starts.
///
/// This spares each call the set-up of every other subcommand, and turns bad arguments into a deny.
pub(super) fn shortcut(arguments: &[OsString]) {
    run_helper(arguments.get(1..).unwrap_or_default());
    if let [_, subcommand, name, options @ ..] = arguments
        && subcommand == "hook"
        && let Some(agent) = name.to_str().and_then(Agent::named)
        && !options.iter().any(|option| option == "--help" || option == "-h")
    {
        hook::run(agent, options)
    }
}
