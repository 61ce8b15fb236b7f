//! Agents' sessions: listing them, moving their phase, pausing them.

use sayso_model::{ProjectId, Role, Session, SessionChange, Time};
use sayso_policy::Phase;

use super::Gate;
use crate::accounts::Caller;
use crate::error::{Error, Fault, Result};
use crate::store::SessionState;

const LIVE_SECONDS: i64 = 24 * 3600;

pub(super) const fn looseness(phase: Phase) -> u8 {
    match phase {
        Phase::Planning => 0,
        Phase::Idle | Phase::Explore => 1,
        Phase::Implement | Phase::Test => 2,
    }
}

/// An agent names its own session, so an approved plan counts only for the token that handed it in.
pub(super) fn phase_for(session: &SessionState, caller: &Caller) -> Phase {
    let borrowed = session.phase.is_approved() && session.phase_holder.as_ref() != Some(&caller.credential().id);
    if borrowed { Phase::Idle } else { session.phase }
}

impl Gate {
    /// The sessions heard from in the last day, and any that is paused or in a phase; the latest first.
    pub async fn sessions(&self, caller: &Caller) -> Result<Vec<Session>> {
        Ok(self.store.sessions(&caller.reader(None)?, &Time::in_seconds(-LIVE_SECONDS)).await?)
    }

    /// One session, however old.
    pub async fn session(&self, caller: &Caller, project: &ProjectId, id: &str) -> Result<Session> {
        self.store.session(&caller.reader(Some(project))?, project, id).await?.ok_or_else(|| Error::no_such("session"))
    }

    /// Ends or moves a session's phase, or pauses it. It holds from the next call, and for pending asks.
    pub async fn change_session(&self, caller: &Caller, project: &ProjectId, change: &SessionChange) -> Result<()> {
        let session = self.session(caller, project, &change.session_id).await?;
        let person = caller.over(&session.readership(), Role::Approver)?;
        if change.phase.is_some_and(Phase::is_approved) && !session.phase.is_approved() {
            return Err(Error::invalid("a session gets to that phase when its plan is approved"));
        }
        if !self.store.change_session(&session, change).await? {
            return Err(Error::new(Fault::Conflict, "the session's phase has just changed; look again"));
        }
        tracing::info!(by = person.name, %project, ?change, "session changed");
        Ok(())
    }
}
