//! Puts a command in the sandbox, when the gate says to confine it.

use std::env;
use std::path::Path;

use anyhow::Context;
use sayso_model::{DecideRequest, Outcome};
use sayso_policy::{Call, Confinement, Facts};
use serde_json::Value;

use super::Gating;
use crate::agents::Agent;
use crate::agents::confine::spec_for;
use crate::agents::payload::Payload;
use crate::sandbox::{self, HostGate, Purpose, SandboxSpec, store_of};

/// Confines one command.
pub(super) struct Confiner<'a> {
    agent: &'static Agent,
    gating: &'a Gating,
    call: &'a Call,
    facts: Facts,
}

impl<'a> Confiner<'a> {
    pub(super) fn new(agent: &'static Agent, gating: &'a Gating, call: &'a Call, facts: Facts) -> Self {
        Self { agent, gating, call, facts }
    }

    /// Whether a sandbox starts here and now, and the agent would run the command in it.
    pub(super) fn can_confine(&self, payload: &Payload) -> bool {
        (self.agent.can_confine)(payload)
            && self.agent.check_rewriting(&self.gating.checkout.root).is_ok()
            && self.spec().is_ok_and(|spec| sandbox::check(&spec).is_ok())
    }

    /// Changes the command in the agent's input, if the answer confines some of it.
    pub(super) fn confine(&self, input: &mut Value, outcome: &Outcome, request: DecideRequest) -> anyhow::Result<()> {
        let Some(confinement) = &outcome.confinement else { return Ok(()) };
        let (url, token) = (self.gating.api.url().to_owned(), self.gating.api.token().to_owned());
        let DecideRequest { agent, session_id, root, home, files, project, origin, host, version, branch, .. } =
            request;
        let request = DecideRequest {
            agent,
            session_id,
            root,
            home,
            files,
            project,
            origin,
            host,
            version,
            branch,
            ..Default::default()
        };
        let mut spec = self.spec()?;
        spec.limits = *outcome.limits.clone().context("the answer has no limits for the sandbox")?;
        spec.servers.push(url.clone());
        spec.gate = Some(HostGate { url, token, request });

        let command = self.call.command().context("the answer confines a call that has no command")?;
        let wrapped = with_sandbox_words(&spec.save()?, |words| confinement.wrap(command, words))?;
        let place = command_in(input, command).context("the agent's input does not hold the command as text")?;
        *place = wrapped.context("the answer's places are not in the command")?.into();
        Ok(())
    }

    fn spec(&self) -> anyhow::Result<SandboxSpec> {
        spec_for(Purpose::Confined, Some(self.agent), &self.facts, &self.gating.config)
    }
}

/// Where an agent's own input holds that command: alone, or in a list of them.
pub(super) fn command_in<'v>(input: &'v mut Value, command: &str) -> Option<&'v mut Value> {
    let fields = input.as_object_mut()?.iter_mut().filter(|(name, _)| matches!(name.as_str(), "command" | "commands"));
    let mut places = fields.flat_map(|(_, value)| match value {
        Value::Array(commands) => commands.as_mut_slice(),
        one => std::slice::from_mut(one),
    });
    places.find(|place| **place == command)
}

/// The command that the agent wrote, if this is one that a hook has confined. An agent's own prompt is about the latter.
pub(super) fn as_written(command: &str, gating: &Gating) -> Option<String> {
    let store = store_of(&gating.checkout.root, &gating.config);
    let files = command.split(&format!("/{}/", store.file_name()?.to_str()?)).nth(1)?;
    let name = files.split(|c: char| !c.is_ascii_hexdigit()).next()?;
    with_sandbox_words(&store.join(name), |words| Confinement::unwrap(command, words)).ok()?
}

fn with_sandbox_words<T>(spec: &Path, use_them: impl FnOnce(&[&str]) -> T) -> anyhow::Result<T> {
    let program = env::current_exe()?;
    let (program, spec) = program.to_str().zip(spec.to_str()).context("Sayso's own paths are not UTF-8")?;
    Ok(use_them(&[program, sandbox::SUBCOMMAND, spec, "--"]))
}
