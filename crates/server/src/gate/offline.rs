//! The terms that a hook keeps between calls, and the rows of the calls that it judged by them while offline.

use std::sync::Arc;

use sayso_model::{OfflineCall, OfflineTerms, Ruling, Terms, Time, clip_text};
use sayso_policy::{Code, Decision};

use super::Gate;
use super::call::CheckedCall;
use super::decide::{MOST_TRIES, NotLogged, too_busy};
use super::judge::Judgement;
use crate::accounts::Caller;
use crate::error::{Error, Fault, Result, checked_name};

const LONGEST_REASON: usize = 8 * 1024;

/// What a row has besides, if its call was judged offline.
pub(super) struct Offline {
    pub(super) id: String,
    pub(super) judged_at: Time,
    pub(super) policy_revision: i64,
    /// The call may be in the log already.
    pub(super) was_sent: bool,
}

/// The terms that a judgement was reached under, unless they have that tag.
pub(super) fn terms_unless(known: &str, caller: &Caller, judgement: &Judgement) -> Option<Terms> {
    let (project, engine, baseline) = (judgement.project(), &judgement.rules.judge.engine, &judgement.rules.baseline);
    let tag = format!("{} {} {}", project.id, project.revision, judgement.epoch);
    let offline = |seconds| OfflineTerms {
        seconds,
        expires_at: caller.credential().expires_at.clone(),
        policy: engine.policy().clone(),
        policy_revision: project.revision,
        baseline: (**baseline).clone(),
        watching: project.settings.watching,
    };
    let seconds = engine.policy().offline.map(|own| own.min(baseline.offline.unwrap_or(own)));
    (tag != known).then(|| Terms {
        tag,
        confines: engine.confined_effects(),
        keeps_prompts: !project.settings.omit_prompts,
        offline: seconds.filter(|seconds| *seconds > 0).map(offline),
    })
}

impl Gate {
    /// Logs a call that a hook has answered by itself, unless it is in the log already.
    pub async fn log_offline(&self, caller: &Caller, row: OfflineCall) -> Result<()> {
        let OfflineCall { id, judged_at, mut request, decision, code, mut reason, policy_revision, would, was_sent } =
            row;
        if matches!(code, Code::Approved | Code::Rejected | Code::StandingApproval | Code::Phase) {
            return Err(Error::invalid(format!("nobody answers offline, so the code cannot be {code}")));
        }
        clip_text(&mut reason, LONGEST_REASON);
        (request.phase, request.prompting) = (None, false);
        let offline = Offline { id: checked_name("id", &id)?.to_owned(), judged_at, policy_revision, was_sent };
        let call = Arc::new(CheckedCall { offline: Some(offline), ..CheckedCall::new(caller, request)? });
        for _ in 0..MOST_TRIES {
            let snapshot = self.snapshot_for(&call.target).await?;
            self.caller_in(&snapshot, &call.caller).await?.require_unexpired()?;
            // The hook says what happened. The parts and effects that explain it are the server's own.
            let mut judgement = self.judge(&snapshot, &call).await?;
            if judgement.verdict.code == Code::Forbidden {
                return Err(Error::new(Fault::Forbidden, judgement.verdict.reason));
            }
            if judgement.verdict.code != code && code != Code::Offline {
                (judgement.verdict.rule, judgement.verdict.layer) = (None, None);
            }
            judgement.overrule(if decision == Ruling::Allow { Decision::Allow } else { Decision::Deny }, code, &reason);
            (judgement.moves_to, judgement.answered_by, judgement.standing) = (None, None, None);
            judgement.would = would.filter(|_| decision == Ruling::Allow);
            match self.write_offline_row(&call, &judgement).await? {
                Some(NotLogged::Stale(epoch)) => self.snapshots.enter(&snapshot.project, epoch),
                Some(NotLogged::NoRoom(_)) | None => return Ok(()),
            }
        }
        Err(too_busy())
    }
}
