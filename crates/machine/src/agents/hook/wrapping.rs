//! Changes a command: into the sandbox where the gate says so, and behind a mask where it could show a secret.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use sayso_model::{DecideRequest, Outcome};
use sayso_policy::{Call, Confined, Facts, Masking, without_wrapper};
use serde_json::Value;

use super::Gating;
use crate::agents::Agent;
use crate::agents::confine::spec_for;
use crate::agents::payload::{Moment, Payload};
use crate::masking::{self, Exposure, STREAMS};
use crate::sandbox::{self, HostGate, Purpose, store_of};

/// Wraps one part of a call.
pub(super) struct Wrapper<'a> {
    agent: &'static Agent,
    gating: &'a Gating,
    payload: &'a Payload,
    call: &'a Call,
    facts: &'a Facts,
    masking: Masking,
    exposure: Option<Exposure>,
    /// Why the command cannot be changed, once that has been looked into.
    obstacle: OnceCell<Option<String>>,
}

impl<'a> Wrapper<'a> {
    pub(super) fn new(
        agent: &'static Agent,
        gating: &'a Gating,
        payload: &'a Payload,
        call: &'a Call,
        facts: &'a Facts,
    ) -> Self {
        let masking = if payload.moment == Moment::BeforeCall { Masking::of(call, facts) } else { Masking::default() };
        let exposure = Exposure::of(&masking, facts, &gating.config);
        Self { agent, gating, payload, call, facts, masking, exposure, obstacle: OnceCell::new() }
    }

    pub(super) const fn subject(&self) -> (&'a Call, &'a Facts) {
        (self.call, self.facts)
    }

    /// The files of credentials whose secrets a search would show, since no mask can cover it.
    pub(super) fn exposed(&self) -> Vec<String> {
        let is_masked = || self.check_change().is_ok() && self.masking.is_complete(is_installed);
        let searched = self.exposure.as_ref().map(|exposure| &exposure.searched);
        searched.filter(|files| !files.is_empty() && !is_masked()).cloned().unwrap_or_default()
    }

    /// Fails unless a sandbox starts here and now, and the agent would run the command in it.
    pub(super) fn check_sandbox(&self) -> anyhow::Result<()> {
        self.check_change()?;
        ensure!((self.agent.can_confine)(self.payload), "no sandbox can start in this session of {}", self.agent.title);
        sandbox::check(&spec_for(Purpose::OwnCode, Some(self.agent), self.facts, &self.gating.config)?)
    }

    fn check_change(&self) -> anyhow::Result<()> {
        let check = || {
            self.agent.check_rewriting(&self.gating.checkout.root)?;
            let place = self
                .call
                .command()
                .and_then(|command| command_in(&mut self.payload.call.input.clone(), command).map(drop));
            place.context("the agent's input does not hold a command as text")?;
            ensure!(
                (self.agent.takes_changes_in)(self.payload),
                "this version of {} takes no changed command",
                self.agent.title
            );
            self.agent.check_own_rules(self.call, self.facts)
        };
        let obstacle = self.obstacle.get_or_init(|| check().err().map(|error| format!("{error:#}")));
        obstacle.as_ref().map_or(Ok(()), |obstacle| Err(anyhow!("{obstacle}")))
    }

    /// The command that must run instead, if the answer confines some of it or it needs a mask.
    pub(super) fn wrapped(&self, outcome: &Outcome, request: DecideRequest) -> anyhow::Result<Option<String>> {
        let confined = self.confined(outcome, request)?;
        // Most agents take a changed command as an approval, so only a call that has one can be masked.
        let is_approved = outcome.explicit || confined.is_some();
        let exposure = self.exposure.as_ref().filter(|_| outcome.mask && is_approved && self.check_change().is_ok());
        let Some((exposure, command)) = exposure.zip(confined.as_deref().or(self.call.command())) else {
            return Ok(confined);
        };
        let start =
            wrapper_start(masking::SUBCOMMAND, &exposure.save(&self.gating.checkout.root, &self.gating.config)?)?;
        let mask = |shown| {
            let streams = STREAMS.iter().filter(|(_, streams)| *streams == shown).map(|(name, _)| (*name).to_owned());
            start.iter().cloned().chain(streams).chain(["--".to_owned()]).collect()
        };
        // The places have moved if the sandbox's command has gone in.
        let moved = confined.is_some().then(|| Masking::of(&Call::bash(command), self.facts));
        Ok(moved.as_ref().unwrap_or(&self.masking).wrap(command, is_installed, mask).or(confined))
    }

    fn confined(&self, outcome: &Outcome, request: DecideRequest) -> anyhow::Result<Option<String>> {
        let Some(confinement) = &outcome.confinement else { return Ok(None) };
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
        let mut sandboxes = BTreeMap::new();
        for kind in confinement.kinds() {
            let purpose = if kind == Confined::OwnCode { Purpose::OwnCode } else { Purpose::Confined };
            let mut spec = spec_for(purpose, Some(self.agent), self.facts, &self.gating.config)?;
            spec.limits = *outcome.limits.clone().context("the answer has no limits for the sandbox")?;
            spec.servers.push(url.clone());
            spec.gate = Some(HostGate { url: url.clone(), token: token.clone(), request: request.clone() });
            sandboxes
                .insert(kind, [wrapper_start(sandbox::SUBCOMMAND, &spec.save()?)?, vec!["--".to_owned()]].concat());
        }
        let command = self.call.command().context("the answer confines a call that has no command")?;
        let wrapped = confinement.wrap(command, |kind| sandboxes[&kind].clone());
        wrapped.context("the answer's places are not in the command").map(Some)
    }
}

fn is_installed(program: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|directory| directory.join(program).is_file())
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

/// The command that the agent wrote, if this is one that a hook has changed. An agent's own prompt is about the latter.
pub(super) fn as_written(command: &str, gating: &Gating) -> Option<String> {
    let store = store_of(&gating.checkout.root, &gating.config);
    let in_store = format!("/{}/", store.file_name()?.to_str()?);
    let names = command.split(&in_store).skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
    // A mask is outside a sandbox, so it comes first in the text.
    let mut written = command.to_owned();
    for file in names.map(|name| store.join(name)) {
        let masks =
            STREAMS.iter().map(|(streams, _)| (masking::SUBCOMMAND, vec![(*streams).to_owned(), "--".to_owned()]));
        for (subcommand, end) in masks.chain([(sandbox::SUBCOMMAND, vec!["--".to_owned()])]) {
            let wrapper = [wrapper_start(subcommand, &file).ok()?, end].concat();
            written = without_wrapper(&written, &wrapper).unwrap_or(written);
        }
    }
    (written != command).then_some(written)
}

/// This program, a subcommand, and the file that tells it what to do.
fn wrapper_start(subcommand: &str, file: &Path) -> anyhow::Result<Vec<String>> {
    let program = env::current_exe()?;
    let (program, file) = program.to_str().zip(file.to_str()).context("Sayso's own paths are not UTF-8")?;
    Ok([program, subcommand, file].map(str::to_owned).into())
}
