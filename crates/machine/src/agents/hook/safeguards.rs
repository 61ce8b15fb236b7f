//! What the hook does on this machine to make a command harmless: the sandbox, and a snapshot for undo.

use std::env;
use std::path::Path;

use anyhow::Context;
use sayso_model::{DecideRequest, Outcome};
use sayso_policy::{Call, Confinement, Facts, discards};
use serde_json::Value;

use super::Gating;
use crate::agents::Agent;
use crate::agents::confine::spec_for;
use crate::agents::payload::Payload;
use crate::sandbox::{self, HostGate, SandboxSpec, store_of};
use crate::undo::{Occasion, Repository, Saved, describe_loss};

/// The safeguards of one command.
pub(super) struct Safeguards<'a> {
    agent: &'static Agent,
    gating: &'a Gating,
    call: &'a Call,
    facts: Facts,
    /// A card has said that undo covers the command.
    is_undo_promised: bool,
}

impl<'a> Safeguards<'a> {
    pub(super) fn new(agent: &'static Agent, gating: &'a Gating, call: &'a Call, facts: Facts) -> Self {
        Self { agent, gating, call, facts, is_undo_promised: false }
    }

    /// Whether a sandbox starts here and now, and the agent would run the command in it.
    pub(super) fn can_confine(&self, payload: &Payload) -> bool {
        (self.agent.can_confine)(payload)
            && self.agent.check_rewriting(&self.gating.checkout.root).is_ok()
            && self.spec().is_ok_and(|spec| sandbox::check(&spec).is_ok())
    }

    /// What the command would lose, for its card.
    pub(super) fn loss(&mut self) -> String {
        let (words, is_promised) = describe_loss(self.repository().as_ref(), &discards(self.call, &self.facts));
        self.is_undo_promised = is_promised;
        words
    }

    /// Saves the work tree if the allowed command discards or is confined. It gives a notice if that could not be done.
    pub(super) fn save(&self, outcome: &Outcome) -> anyhow::Result<Option<String>> {
        let (Some(limits), Some(before)) = (&outcome.limits, self.call.command()) else { return Ok(None) };
        let Some(repository) = self.repository() else { return Ok(None) };
        let occasion = Occasion { before, limits, facts: &self.facts, is_promised: self.is_undo_promised };
        let cause = match repository.save(&occasion) {
            Ok(Saved::Yes) => return Ok(None),
            Ok(Saved::TooLarge) => "it is too large".to_owned(),
            Err(error) => format!("{error:#}"),
        };
        let notice = format!("the work tree was not saved for undo, as {cause}");
        anyhow::ensure!(!self.is_undo_promised, "{notice}");
        Ok(Some(notice))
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
        spec_for(Some(self.agent), &self.facts, &self.gating.config)
    }

    fn repository(&self) -> Option<Repository> {
        Repository::around(&self.gating.checkout.root, &self.gating.config)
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
