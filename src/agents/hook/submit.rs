//! Putting a call to the server, and putting it again when the server restarts under it.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};

use super::{Gating, Hook};
use crate::agents::payload::{Moment, Payload};
use crate::client::{Api, ApiError};
use crate::model::{DecideRequest, Outcome, Ruling};
use crate::policy::Call;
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

/// The status with which the server asks for the person's prompt.
const PROMPT_WANTED: u16 = 428;

impl Hook {
    /// The answer to a payload. If it holds several commands or files, each is judged, and the first deny ends it.
    pub(super) fn submit(&self, gating: &Gating, payload: &Payload) -> anyhow::Result<Outcome> {
        let calls = payload.call.in_common_form();
        ensure!(calls.len() <= MOST_PARTS, "the call holds more than {MOST_PARTS} commands or files");
        let mut so_far: Option<Outcome> = None;
        for call in calls.iter() {
            let request = self.request(gating, payload, call)?;
            let outcome = self.put(self.server.get_or_init(|| gating.api.clone()), request, payload)?;
            if outcome.decision == Ruling::Deny {
                return Ok(outcome);
            }
            let explicit = outcome.explicit && so_far.is_none_or(|earlier| earlier.explicit);
            so_far = Some(Outcome { explicit, ..outcome });
        }
        so_far.context("the call is empty")
    }

    fn request(&self, gating: &Gating, payload: &Payload, call: &Call) -> anyhow::Result<DecideRequest> {
        let (author, cwd) = (self.author(), payload.cwd.as_deref());
        let mut facts = gating.checkout.facts(call, cwd)?;
        if author.reads_claude_settings {
            project::without_claude_modes(&mut facts.files);
        }
        let directory = gating.checkout.directory_of(call, cwd);
        Ok(DecideRequest {
            agent: Some(author.name.to_owned()),
            session_id: payload.session_id.clone(),
            tool_use_id: payload.tool_use_id.clone(),
            prompting: payload.moment == Moment::BeforePrompt,
            project: gating.project.clone(),
            origin: gating.first_sight.as_ref().map(|first_sight| first_sight.origin.clone()),
            host: Some(project::host_name()),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
            branch: project::branch(&directory),
            push_target: call.command().and_then(|command| project::push_target(command, &directory)),
            has_prompt: payload.transcript.is_some() || payload.prompt.is_some(),
            ..project::request(call.clone(), facts)
        })
    }

    fn put(&self, api: &Api, mut request: DecideRequest, payload: &Payload) -> anyhow::Result<Outcome> {
        let (mut away_since, mut outages) = (Instant::now(), 0);
        loop {
            let tried_at = Instant::now();
            // Each try has a connection of its own, since one that an earlier try left open may be dead.
            let answer = Api::new(api.url(), api.token()).decide(&request);
            let was_held = answer.as_ref().map_or_else(ApiError::is_cut_off, |outcome| outcome.retry);
            if was_held && tried_at.elapsed() > WAS_HELD && outages < MOST_OUTAGES {
                outages += 1;
                away_since = Instant::now();
            }
            let is_restarting = answer.as_ref().map_or_else(ApiError::may_be_restart, |outcome| outcome.retry);
            match answer {
                _ if is_restarting && away_since.elapsed() < TIME_TO_RESTART => thread::sleep(RETRY_AFTER),
                // The prompt is read and sent only on request, so a project can keep it off the server altogether.
                Err(error) if error.status() == Some(PROMPT_WANTED) && request.prompt.is_none() => {
                    let prompt = (self.author().latest_prompt)(payload).unwrap_or_default();
                    request.prompt = Some(prompt.chars().take(LONGEST_PROMPT).collect());
                }
                Err(error) if matches!(error.status(), Some(401 | 403)) => {
                    return Err(anyhow!("its token was refused ({error}). Run `{}`", self.install_command(&request)));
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
