//! Putting a call to the server, and putting it again when the server restarts under it.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use sayso_model::{DecideRequest, Outcome, Ruling};
use sayso_policy::{Call, Code, Facts, Stake};

use super::confining::{Confiner, command_in};
use super::{Gating, Hook};
use crate::agents::payload::{Moment, Payload};
use crate::client::{Api, ApiError};
use crate::journal::Pending;
use crate::project;

/// How long a server may be away before the call is denied. A restart takes less.
const TIME_TO_RESTART: Duration = Duration::from_secs(5);

const RETRY_AFTER: Duration = Duration::from_millis(200);

/// A try that lasted this long was held by a running server, so its end is a new outage.
const WAS_HELD: Duration = Duration::from_secs(1);

/// An ask is put again after this many outages. A server that fails more often may be failing because of this call.
const MOST_OUTAGES: u32 = 5;

/// The most commands or files in one call of an agent's. Each is a request of its own.
const MOST_PARTS: usize = 200;

/// The most characters of a person's prompt that are sent.
const LONGEST_PROMPT: usize = 2000;

/// The codes with which the server sends a call back for something that it only offered.
const PROMPT_WANTED: &str = "prompt_wanted";
const SANDBOX_WANTED: &str = "sandbox_wanted";
const LOSS_WANTED: &str = "loss_wanted";

impl Hook {
    /// The answer to a payload. If it holds several commands or files, each is judged, and the first deny ends it.
    pub(super) fn submit(&self, gating: &Gating, payload: &Payload, pending: &mut Pending) -> anyhow::Result<Outcome> {
        let calls = payload.call.in_common_form();
        ensure!(calls.len() <= MOST_PARTS, "the call holds more than {MOST_PARTS} commands or files");
        let mut so_far: Option<Outcome> = None;
        for call in calls.iter() {
            let mut facts = gating.checkout.facts(call, payload.cwd.as_deref())?;
            let api = self.server.get_or_init(|| gating.api.clone());
            let page = project::OpenPage::of(call, &gating.config, payload.session_id.as_deref());
            facts.destinations.is_on_a_local_page = page.is_some_and(|page| page.before_call());
            facts.stakes = pending.stakes(call, &facts);
            // An earlier part may yet put work where this one would find none.
            facts.stakes.retain(|_, stake| pending.only_reads() || *stake >= Stake::Work);
            let confiner = Confiner::new(self.author(), gating, call, facts.clone());
            let mut request = self.request(gating, payload, call, facts.clone());
            let mut outcome = self.put(api, &mut request, payload, &confiner, || pending.loss(call, &facts))?;
            if outcome.decision == Ruling::Deny {
                return Ok(outcome);
            }
            // The input is made here, so that no server can choose a command for this machine to run.
            outcome.input = so_far.as_mut().and_then(|earlier| earlier.input.take());
            pending.add(call, &facts);
            if outcome.confinement.is_some() {
                let mut input = outcome.input.take().unwrap_or_else(|| payload.call.input.clone());
                confiner.confine(&mut input, &outcome, request)?;
                outcome.input = Some(input);
            }
            ensure!(
                outcome.code != Code::Confined || outcome.confinement.is_some(),
                "the answer does not say what to confine"
            );
            let explicit = outcome.explicit && so_far.is_none_or(|earlier| earlier.explicit);
            so_far = Some(Outcome { explicit, ..outcome });
        }
        so_far.context("the call is empty")
    }

    fn request(&self, gating: &Gating, payload: &Payload, call: &Call, mut facts: Facts) -> DecideRequest {
        let (author, cwd) = (self.author(), payload.cwd.as_deref());
        let can_change = |command| {
            author.rewritable_tool.is_some() && command_in(&mut payload.call.input.clone(), command).is_some()
        };
        if author.reads_claude_settings {
            project::without_claude_modes(&mut facts.files);
        }
        let directory = gating.checkout.directory_of(call, cwd);
        DecideRequest {
            agent: Some(author.name.to_owned()),
            session_id: payload.session_id.clone(),
            tool_use_id: payload.tool_use_id.clone(),
            prompting: payload.moment == Moment::BeforePrompt,
            project: gating.project.clone(),
            origin: gating.first_sight.as_ref().map(|first_sight| first_sight.origin.clone()),
            host: Some(project::host_name()),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
            branch: project::branch(&directory),
            push_target: project::push_target(call, &directory),
            has_prompt: payload.transcript.is_some() || payload.prompt.is_some(),
            may_confine: payload.moment == Moment::BeforeCall && call.command().is_some_and(can_change),
            can_tell_loss: true,
            ..project::request(call.clone(), facts)
        }
    }

    fn put(
        &self,
        api: &Api,
        request: &mut DecideRequest,
        payload: &Payload,
        confiner: &Confiner,
        mut loss: impl FnMut() -> String,
    ) -> anyhow::Result<Outcome> {
        let (mut away_since, mut outages) = (Instant::now(), 0);
        loop {
            let tried_at = Instant::now();
            // Each try has a connection of its own, since one that an earlier try left open may be dead.
            let answer = Api::new(api.url(), api.token()).decide(request);
            let was_held = answer.as_ref().map_or_else(ApiError::is_cut_off, |outcome| outcome.retry);
            if was_held && tried_at.elapsed() > WAS_HELD && outages < MOST_OUTAGES {
                outages += 1;
                away_since = Instant::now();
            }
            let is_restarting = answer.as_ref().map_or_else(ApiError::may_be_restart, |outcome| outcome.retry);
            match answer {
                _ if is_restarting && away_since.elapsed() < TIME_TO_RESTART => thread::sleep(RETRY_AFTER),
                // The prompt is read and sent only on request, so a project can keep it off the server altogether.
                Err(error) if error.is(PROMPT_WANTED) && request.prompt.is_none() => {
                    let prompt = (self.author().latest_prompt)(payload).unwrap_or_default();
                    request.prompt = Some(prompt.chars().take(LONGEST_PROMPT).collect());
                }
                Err(error) if error.is(SANDBOX_WANTED) && request.may_confine => {
                    (request.may_confine, request.can_confine) = (false, confiner.can_confine(payload));
                }
                Err(error) if error.is(LOSS_WANTED) && request.loss.is_none() => request.loss = Some(loss()),
                // A new token would not help with a 403, whose own message says what would.
                Err(error) if error.status() == Some(401) => {
                    return Err(anyhow!("its token was refused ({error}). Run `{}`", self.install_command(request)));
                }
                answer => return Ok(answer?),
            }
        }
    }

    /// The command that makes a new token of the kind that this request was sent with.
    fn install_command(&self, request: &DecideRequest) -> String {
        let is_machine_wide = request.origin.is_some() || request.project.is_some();
        if is_machine_wide { "sayso install".to_owned() } else { format!("sayso install {}", self.installed_for.name) }
    }
}
