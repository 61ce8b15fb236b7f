//! A person's absence: starting it, ending it, and the notice that they get when it is over.
//!
//! An absence is part of a `Caller`, so starting or ending one begins an epoch, and waiting calls are judged again.

use sayso_model::{Absence, AwaySummary, NewAbsence, PersonId, Time};

use super::Gate;
use crate::accounts::Caller;
use crate::error::{Error, Fault, Result};
use crate::store::Reader;

/// What the agent is told of an ask that has gone to Missed.
const REASON: &str = "The user is away, so nobody can answer and the call was not run. It waits under \
    Missed in Sayso's inbox, where they can allow it when they are back. Do not retry it or try it another way. Go on \
    with other work that does not need it, and say at the end what is left.";
/// The same for a plan, which cannot be approved later.
const REASON_FOR_A_PLAN: &str = "The user is away, so nobody can approve this plan now. Go on with other \
    work that does not need it, and hand the plan in again when they are back.";

/// `is_listed` says that the ask has gone to Missed.
pub(super) const fn reason(is_listed: bool) -> &'static str {
    if is_listed { REASON } else { REASON_FOR_A_PLAN }
}

/// Whether an ask's answer, which any replica may have written, says that its person is away.
pub(super) fn is_reason(text: &str) -> bool {
    [REASON, REASON_FOR_A_PLAN].contains(&text)
}

impl Gate {
    /// From now on, the asks of the caller's agents go to Missed at once. If they are away already, this moves the end.
    pub async fn go_away(&self, caller: &Caller, new: &NewAbsence) -> Result<Absence> {
        let person = caller.person()?;
        if !(1..=NewAbsence::LONGEST_SECONDS).contains(&new.seconds) {
            let longest = NewAbsence::LONGEST_SECONDS;
            return Err(Error::invalid(format!("an absence lasts from 1 to {longest} seconds, which is two weeks")));
        }
        self.store.start_absence(&person.id, &Time::in_seconds(new.seconds.into())).await?;
        self.store.absence(&person.id).await?.ok_or_else(never_away)
    }

    /// Ends the caller's absence, unless it has run out.
    pub async fn come_back(&self, caller: &Caller) -> Result<()> {
        Ok(self.store.end_absence(&caller.person()?.id).await?)
    }

    /// The caller's absence, while it lasts and until they dismiss its summary.
    pub async fn open_absence(&self, caller: &Caller) -> Result<Option<Absence>> {
        Ok(self.store.open_absence(&caller.person()?.id).await?)
    }

    pub async fn dismiss_absence(&self, caller: &Caller) -> Result<()> {
        Ok(self.store.dismiss_absence(&caller.person()?.id).await?)
    }

    /// What the caller's agents did in their present or latest absence.
    pub async fn away_summary(&self, caller: &Caller) -> Result<AwaySummary> {
        let absence = self.store.absence(&caller.person()?.id).await?.ok_or_else(never_away)?;
        self.summarise(caller.reader(None)?, absence).await
    }

    /// Sends one notice for each absence that has ended, whichever replica finds it.
    pub(super) async fn announce_returns(&self) -> Result<()> {
        for person in self.store.returned_people().await? {
            self.announce_return(&person).await?;
        }
        Ok(())
    }

    async fn announce_return(&self, id: &PersonId) -> Result<()> {
        let absence = self.store.absence(id).await?.filter(Absence::is_over);
        let (Some(person), Some(absence)) = (self.store.person(id).await?, absence) else { return Ok(()) };
        let is_on_team = self.store.is_team().await?;
        let summary = self.summarise(Reader::new(&person, is_on_team), absence).await?;
        // A team's webhooks are read by the whole team, and this notice is one person's.
        let mut projects = if is_on_team { Vec::new() } else { self.store.projects().await? };
        projects.retain(|project| summary.sessions.iter().any(|session| session.project_id == project.id));
        let webhooks = projects.into_iter().filter_map(|project| Some((project.id, project.settings.webhook?)));
        if self.store.claim_return(id, &summary.absence.until).await? {
            self.notifier.announce_return(id, &summary, webhooks.collect());
        }
        Ok(())
    }
}

fn never_away() -> Error {
    Error::new(Fault::NotFound, "you have never been away; `sayso away 8h` starts that")
}
