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
use crate::sandbox::{self, HostGate, INSIDE, NOT_STARTED, Purpose, SandboxSpec};

/// Runs the command after `SPEC --` in the sandbox, and exits with its status. If the sandbox cannot start, the
/// command does not run.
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
        [spec, end, command @ ..] if end == "--" => match spec.to_str().filter(|text| text.starts_with('{')) {
            Some(json) => sandbox::run(&from_an_answer(json)?, command),
            None => sandbox::run(&SandboxSpec::read(Path::new(spec))?, command),
        },
        _ => bail!("its arguments are not `SPEC -- COMMAND`"),
    }
}

/// Builds a spec from the JSON that the server puts in an answer's `input` for callers other than Sayso's hook.
fn from_an_answer(json: &str) -> anyhow::Result<SandboxSpec> {
    #[derive(Deserialize)]
    struct Sent {
        facts: Facts,
        limits: PathLimits,
        #[serde(default)]
        own_code: bool,
    }
    let Sent { mut facts, limits, own_code } = serde_json::from_str(json)?;
    let text = |path: PathBuf| path.to_string_lossy().into_owned();
    let root = match &facts.root {
        Some(root) => real_directory(Path::new(root))?,
        None => Checkout::around(&real_directory(Path::new("."))?).root,
    };
    (facts.root, facts.home) = (Some(text(root)), home().map(text));
    let purpose = if own_code { Purpose::OwnCode } else { Purpose::Confined };
    let mut spec = spec_for(purpose, None, &facts, &Config::path()?)?;
    let request = DecideRequest { root: facts.root, home: facts.home, ..DecideRequest::default() };
    spec.gate = variable("SAYSO_URL").zip(variable("SAYSO_TOKEN")).map(|(url, token)| HostGate { url, token, request });
    spec.limits = limits;
    Ok(spec)
}

/// The spec for an agent's confined code. The caller adds the policy's limits and the gate's address.
pub fn spec_for(purpose: Purpose, agent: Option<&Agent>, facts: &Facts, config: &Path) -> anyhow::Result<SandboxSpec> {
    let mut spec = SandboxSpec::new(purpose, facts, config)?;
    // Code may make the directory of an agent that is not installed, as a scaffold does, though not its settings.
    let is_here = |other: &&&Agent| agent.is_some_and(|agent| agent.name == other.name) || other.is_on_this_machine();
    let settings = AGENTS.iter().filter(is_here).flat_map(|agent| agent.project_directories);
    let local_files = LOCAL_FILES.iter().filter_map(|name| Some(name.split_once('/')?.0));
    let root = Path::new(facts.root.as_deref().unwrap_or_default());
    spec.reserved.extend(local_files.chain(settings.copied()).map(|name| root.join(name)));
    spec.reserved.sort();
    spec.reserved.dedup();
    Ok(spec)
}
