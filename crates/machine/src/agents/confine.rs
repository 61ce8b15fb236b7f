//! `sayso confine`: the command that a hook puts in front of a confined program.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process;

use anyhow::bail;
use sayso_model::DecideRequest;
use sayso_policy::{Facts, LOCAL_FILES, PathLimits, RUN_OUTSIDE, visible};
use serde::Deserialize;

use super::{AGENTS, Agent};
use crate::client::{Config, Stored, variable};
use crate::project::{Checkout, home, real_directory};
use crate::sandbox::{self, HostGate, INSIDE, NOT_STARTED, Purpose, Terms};

/// Runs the command after `TERMS --` in the sandbox, and exits as it does. If it cannot, the command does not run.
pub fn run(arguments: &[OsString]) -> ! {
    let Err(error) = start(arguments);
    let cause = format!("{error:#}");
    _ = writeln!(
        io::stderr(),
        "Sayso did not run this, as it could not confine it: {}. To ask a person to run it outside the sandbox, put \
         {RUN_OUTSIDE}=1 in front of the command.",
        visible(&cause)
    );
    process::exit(NOT_STARTED.into())
}

fn start(arguments: &[OsString]) -> anyhow::Result<Infallible> {
    match arguments {
        [option, rest @ ..] if option == INSIDE => sandbox::enter(rest),
        [terms, end, command @ ..] if end == "--" => match terms.to_str().filter(|text| text.starts_with('{')) {
            Some(json) => sandbox::run(&from_an_answer(json)?, command),
            None => sandbox::run(&Terms::read(Path::new(terms))?, command),
        },
        _ => bail!("its arguments are not `TERMS -- COMMAND`"),
    }
}

/// Completes what a server put into an answer's `input`, for a caller that is not Sayso's own hook.
fn from_an_answer(json: &str) -> anyhow::Result<Terms> {
    #[derive(Deserialize)]
    struct Sent {
        facts: Facts,
        limits: PathLimits,
    }
    let Sent { mut facts, limits } = serde_json::from_str(json)?;
    let text = |path: PathBuf| path.to_string_lossy().into_owned();
    let root = match &facts.root {
        Some(root) => real_directory(Path::new(root))?,
        None => Checkout::around(&real_directory(Path::new("."))?).root,
    };
    (facts.root, facts.home) = (Some(text(root)), home().map(text));
    let mut terms = terms_for(None, &facts, &Config::path()?)?;
    let request = DecideRequest { root: facts.root, home: facts.home, ..DecideRequest::default() };
    terms.gate =
        variable("SAYSO_URL").zip(variable("SAYSO_TOKEN")).map(|(url, token)| HostGate { url, token, request });
    terms.limits = limits;
    Ok(terms)
}

/// The terms for confined code of that agent's, less the policy's limits and the way to the gate.
pub fn terms_for(agent: Option<&Agent>, facts: &Facts, config: &Path) -> anyhow::Result<Terms> {
    let mut terms = Terms::new(Purpose::Confined, facts, config)?;
    // The settings of an agent that is not on this machine have no reader, and each placeholder shows in the project.
    let is_here = |other: &&&Agent| agent.is_some_and(|agent| agent.name == other.name) || other.is_on_this_machine();
    let settings = AGENTS.iter().filter(is_here).flat_map(|agent| agent.project_directories);
    let local_files = LOCAL_FILES.iter().filter_map(|name| name.split('/').next());
    let root = Path::new(facts.root.as_deref().unwrap_or_default());
    terms.reserved = local_files.chain(settings.copied()).chain([".git"]).map(|name| root.join(name)).collect();
    terms.reserved.sort();
    terms.reserved.dedup();
    Ok(terms)
}
