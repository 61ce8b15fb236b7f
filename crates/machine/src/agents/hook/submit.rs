//! Makes the request for each part of a call, with all that the server will want, and acts on the answer.

use anyhow::{Context, anyhow, ensure};
use sayso_model::{DecideRequest, Outcome, Ruling};
use sayso_policy::{Call, Code, Effect, Effects, Facts, Stake, effects_of};

use super::wrapping::{Wrapper, command_in};
use super::{Gating, Hook};
use crate::agents::payload::{Moment, Payload};
use crate::client::ApiError;
use crate::gateway::{Known, Offer};
use crate::journal::Pending;
use crate::project;

/// The most commands or files in one call of an agent's. Each is a request of its own.
const MOST_PARTS: usize = 200;

/// The most characters of a person's prompt that are sent.
const LONGEST_PROMPT: usize = 2000;

impl Hook {
    /// The answer to a payload. If it holds several commands or files, each is judged, and the first deny ends it.
    pub(super) fn submit(&self, gating: &Gating, payload: &Payload, pending: &mut Pending) -> anyhow::Result<Outcome> {
        let calls = payload.call.in_common_form();
        ensure!(calls.len() <= MOST_PARTS, "the call holds more than {MOST_PARTS} commands or files");
        let mut so_far: Option<Outcome> = None;
        for call in calls.iter() {
            let mut facts = gating.checkout.facts(call, payload.cwd.as_deref())?;
            self.is_prepared.get_or_init(|| ());
            let page = project::OpenPage::of(call, &gating.config, payload.session_id.as_deref());
            facts.destinations.is_on_a_local_page = page.is_some_and(|page| page.before_call());
            facts.stakes = pending.stakes(call, &facts);
            // An earlier part may yet put work where this one would find none.
            facts.stakes.retain(|_, stake| pending.only_reads() || *stake >= Stake::Work);
            let wrapper = Wrapper::new(self.author(), gating, payload, call, &facts);
            let mut request =
                self.request(gating, payload, call, Facts { exposed: wrapper.exposed(), ..facts.clone() });
            let mut outcome = self.decide_part(gating, payload, &mut request, &wrapper, pending)?;
            if outcome.decision == Ruling::Deny {
                return Ok(outcome);
            }
            ensure!(
                outcome.code != Code::Confined || outcome.confinement.is_some() || outcome.watching,
                "the answer does not say what to confine"
            );
            pending.add(call, &facts);
            // The input is made here, so that no server can choose a command for this machine to run.
            outcome.input = so_far.as_mut().and_then(|earlier| earlier.input.take());
            if let Some((wrapped, command)) = wrapper.wrapped(&outcome, request)?.zip(call.command()) {
                let input = outcome.input.get_or_insert_with(|| payload.call.input.clone());
                *command_in(input, command).context("the agent's input does not hold the command as text")? =
                    wrapped.into();
            }
            if let Some(earlier) = so_far {
                (outcome.explicit, outcome.effects) =
                    (outcome.explicit && earlier.explicit, outcome.effects | earlier.effects);
            }
            so_far = Some(outcome);
        }
        so_far.context("the call is empty")
    }

    fn request(&self, gating: &Gating, payload: &Payload, call: &Call, mut facts: Facts) -> DecideRequest {
        let (author, cwd) = (self.author(), payload.cwd.as_deref());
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
            may_confine: payload.moment == Moment::BeforeCall && call.command().is_some(),
            can_tell_loss: true,
            ..project::request(call.clone(), facts)
        }
    }

    fn decide_part(
        &self,
        gating: &Gating,
        payload: &Payload,
        request: &mut DecideRequest,
        wrapper: &Wrapper,
        pending: &mut Pending,
    ) -> anyhow::Result<Outcome> {
        let (gateway, mut is_covered) = (gating.gateway(), false);
        let (call, facts) = wrapper.subject();
        let mut supply = |offer, request: &mut DecideRequest| {
            match offer {
                Offer::Prompt if request.has_prompt && request.prompt.is_none() => {
                    let prompt = (self.author().latest_prompt)(payload).unwrap_or_default();
                    request.prompt = Some(prompt.chars().take(LONGEST_PROMPT).collect());
                }
                Offer::Sandbox if request.may_confine => {
                    request.no_sandbox = wrapper.check_sandbox().err().map(|error| format!("{error:#}"));
                    (request.may_confine, request.can_confine) = (false, request.no_sandbox.is_none());
                }
                Offer::Loss if request.loss.is_none() => {
                    let (words, covers) = pending.loss(call, facts);
                    (request.loss, is_covered) = (Some(words), covers);
                }
                Offer::Prompt | Offer::Sandbox | Offer::Loss => return false,
            }
            true
        };
        for offer in foreseen(gateway.known(), effects_of(call, facts)) {
            supply(offer, request);
        }
        let outcome = gateway.decide(request, supply).map_err(|error| match error.downcast_ref::<ApiError>() {
            // A new token would not help with a 403, whose own message says what would.
            Some(cause) if cause.status() == Some(401) => {
                anyhow!("its token was refused ({cause}). Run `{}`", self.install_command(request))
            }
            _ => error,
        })?;
        if is_covered && outcome.code == Code::Approved {
            pending.promise();
        }
        Ok(outcome)
    }

    /// The command that makes a new token of the kind that this request was sent with.
    fn install_command(&self, request: &DecideRequest) -> String {
        let is_machine_wide = request.origin.is_some() || request.project.is_some();
        if is_machine_wide { "sayso install".to_owned() } else { format!("sayso install {}", self.installed_for.name) }
    }
}

/// What the server is likely to want for a call with these effects. It sends the call back for anything else.
fn foreseen(known: Option<&Known>, effects: Effects) -> impl Iterator<Item = Offer> {
    let may_ask = effects.iter().any(|effect| !effect.is_ordinary());
    // The prompt goes only to a project that is known to keep it. A near server wants it rarely, and asks cheaply.
    let sends_prompt = known.is_some_and(|known| known.keeps_prompts && (known.is_far || may_ask));
    let may_be_confined = !(effects & known.map_or(Effects::CODE, |known| known.confines)).is_empty();
    let offers = [
        (Offer::Prompt, sends_prompt),
        (Offer::Sandbox, may_be_confined),
        (Offer::Loss, effects.contains(Effect::Discard)),
    ];
    offers.into_iter().filter_map(|(offer, is_foreseen)| is_foreseen.then_some(offer))
}
