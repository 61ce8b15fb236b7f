//! Judges waiting calls again when their project changes. Until that is done, no approval of them counts.
//!
//! Only the server that holds a caller has its call unmasked, so each server reviews its own.

use std::collections::BTreeMap;

use sayso_model::ProjectId;
use sayso_policy::{Code, Decision};

use super::Gate;
use super::call::Target;
use super::settle::Ending;
use super::snapshot::Snapshot;
use super::waiting::Held;
use crate::error::{Fault, Result};

const LOST_ACCESS: &str = "The agent's person may no longer run agents in this project.";

impl Gate {
    pub(super) async fn review_waiting(&self) -> Result<()> {
        let mut by_project = BTreeMap::<ProjectId, Vec<Held>>::new();
        for held in self.waiting.all() {
            by_project.entry(held.project.clone()).or_default().push(held);
        }
        for (project, waiting) in by_project {
            self.review_in(&self.snapshots.of(&project), waiting).await?;
        }
        Ok(())
    }

    async fn review_in(&self, snapshot: &Snapshot, waiting: Vec<Held>) -> Result<()> {
        let (mut ended, mut still_asked) = (Vec::new(), Vec::new());
        for held in waiting.into_iter().filter(|held| held.judged_in != snapshot.epoch) {
            match self.ending_in(snapshot, &held).await? {
                Some(ending) => ended.push((held.ask, ending)),
                None => still_asked.push(held.ask),
            }
            // A full inbox takes a while to judge, and other calls need this thread.
            tokio::task::consume_budget().await;
        }
        self.settle_all(ended).await?;
        if !still_asked.is_empty() {
            self.store.confirm_asks(&still_asked, snapshot.epoch).await?;
            self.waiting.note_judged(&still_asked, snapshot.epoch);
        }
        Ok(())
    }

    /// A pause, a revoked token or a new deny rule ends a pending ask, and so does a change that allows its call, or
    /// its person going away.
    async fn ending_in(&self, snapshot: &Snapshot, Held { call, .. }: &Held) -> Result<Option<Ending>> {
        if let Target::Origin(origin) = &call.target
            && self.owner_in(snapshot, origin).await? != snapshot.project
        {
            return Ok(Some(Ending::withdrawn("This checkout now belongs to another project. Make the call again.")));
        }
        match self.judge(snapshot, call).await {
            Ok(judgement) if judgement.verdict.code == Code::Forbidden => Ok(Some(Ending::withdrawn(LOST_ACCESS))),
            Ok(judgement) => {
                let verdict = &judgement.verdict;
                // A client's own prompt needs a person's yes, and a sandbox may not have been tried yet.
                let is_allowed =
                    verdict.decision == Decision::Allow && !call.prompting && verdict.confinement.is_none();
                let is_decided =
                    is_allowed || verdict.decision == Decision::Deny || verdict.code == Code::StandingApproval;
                let by_the_rules = is_decided.then(|| Ending::by_the_rules(call, &judgement));
                Ok(by_the_rules.or_else(|| judgement.caller.away_until().map(Ending::away)))
            }
            Err(error) => match error.fault {
                Fault::Unauthenticated => Ok(Some(Ending::withdrawn("The agent's token was revoked."))),
                Fault::Forbidden if self.rules_in(snapshot).await?.project.archived_at.is_some() => Ok(Some(
                    Ending::withdrawn("The project was archived, so it takes no calls until an owner restores it."),
                )),
                Fault::Forbidden => Ok(Some(Ending::withdrawn(LOST_ACCESS))),
                _ => Err(error),
            },
        }
    }
}
