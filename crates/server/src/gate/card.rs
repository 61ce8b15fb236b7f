//! An ask as people are shown it: clipped in lists and events, and whole when they open it.

use sayso_model::{Ask, AskId, Entry, ProjectId, Role, Time};
use sayso_policy::{Decision, suggest_rules, suggest_widths};
use serde_json::Value;

use super::Gate;
use super::call::CheckedCall;
use super::judge::Judgement;
use super::mask::Masker;
use crate::accounts::Caller;
use crate::crypto::new_id;
use crate::error::{Error, Fault, Result};

/// `entry` is the ask's row, and `held_input` its whole input if the row lacks some. `masker` knows its secrets, and `key`
/// is the signing key.
pub(super) fn card(
    call: &CheckedCall,
    judgement: &Judgement,
    entry: &Entry,
    held_input: Option<&Value>,
    masker: &Masker,
    key: &[u8],
) -> Ask {
    let (facts, verdict) = (call.facts_in(judgement.phase), &judgement.verdict);
    // A masked rule would be a wildcard, and an unmasked one would show the secret.
    let can_offer = |rules: &Vec<String>| verdict.routine && !masker.holds_secret(&rules.join("\n"));
    let credential = call.caller.credential();
    let by_rules = suggest_widths(&call.call, &facts, verdict).into_iter().filter(|width| can_offer(&width.rules));
    let away_until = judgement.caller.away_until().cloned();
    let patience = if away_until.is_some() { 0 } else { judgement.rules.judge.engine.policy().approval_timeout };
    let mut ask = Ask {
        id: new_id(),
        project_id: entry.project_id.clone(),
        project: judgement.project().name.clone(),
        agent: entry.agent.clone(),
        person_id: Some(credential.person_id.clone()),
        person: credential.person.clone(),
        session_id: entry.session_id.clone(),
        unnamed_session: call.unnamed_session.clone(),
        tool: entry.tool.clone(),
        input: held_input.unwrap_or(&entry.input).clone(),
        clipped: false,
        root: facts.root.clone(),
        cwd: facts.cwd.clone(),
        machine: entry.machine.clone(),
        branch: call.details.branch.clone(),
        push_target: call.details.push_target.clone(),
        loss: call.details.loss.clone().filter(|loss| !loss.is_empty()),
        prompt: call.prompt(judgement),
        verdict: entry.verdict.clone(),
        suggested_rules: Some(suggest_rules(&call.call, &facts, verdict)).filter(can_offer).unwrap_or_default(),
        widths: verdict.routine.then(|| call.exact_width(entry, key)).into_iter().chain(by_rules).collect(),
        shared: entry.context.shared,
        away_until,
        created_at: entry.created_at.clone(),
        expires_at: Time::in_seconds(patience.into()),
    };
    // Writing to a buffer fails once it is full.
    if serde_json::to_writer(vec![0; Ask::LONGEST_WHOLE].as_mut_slice(), &ask).is_err() {
        ask.clip();
    }
    ask
}

impl Gate {
    /// The asks that wait for the dashboard, oldest first.
    pub async fn pending(&self, caller: &Caller, project: Option<&ProjectId>) -> Result<Vec<Ask>> {
        caller.reader(project)?;
        self.catch_up().await?;
        let cards = self.inbox.cards();
        Ok(cards.iter().filter(|card| card.is_for(caller, project)).map(|card| card.ask.clone()).collect())
    }

    /// A pending ask, if it is among the oldest `most` of those that `counts` accepts.
    pub fn among_oldest(&self, caller: &Caller, id: &AskId, most: usize, counts: impl Fn(&Ask) -> bool) -> Option<Ask> {
        let cards = self.inbox.cards();
        let counted = cards.iter().filter(|card| card.is_for(caller, None) && counts(&card.ask));
        counted.take(most).find(|card| card.ask.id == *id).map(|card| card.ask.clone())
    }

    /// An ask, if it is still pending and the caller may see it.
    pub async fn pending_ask(&self, caller: &Caller, id: &AskId) -> Result<Option<Ask>> {
        caller.person()?;
        let pending = self.store.pending_ask(id).await?;
        Ok(pending.filter(|ask| ask.instance_id.is_some() && caller.reads(&ask.card.readership())).map(|ask| ask.card))
    }

    /// A pending ask with nothing clipped.
    pub async fn whole_ask(&self, caller: &Caller, id: &AskId) -> Result<Ask> {
        let Entry { input, verdict, context, .. } = self.entry_of_pending(caller, id).await?;
        let ask = self.pending_ask(caller, id).await?.ok_or_else(no_longer_pending)?;
        Ok(Ask { input, verdict, root: context.root, cwd: context.cwd, clipped: false, ..ask })
    }

    /// A pending ask's row of the log, with all of its input.
    pub(super) async fn entry_of_pending(&self, caller: &Caller, id: &AskId) -> Result<Entry> {
        caller.person()?;
        let entry = self.store.latest_of_ask(id).await?.ok_or_else(|| Error::no_such("ask"))?;
        caller.over(&entry.readership(), Role::Viewer)?;
        if entry.verdict.decision != Decision::Ask {
            return Err(no_longer_pending());
        }
        Ok(Entry { input: self.store.held_input(id).await?.unwrap_or(entry.input), ..entry })
    }
}

fn no_longer_pending() -> Error {
    Error::new(Fault::Conflict, "this ask is already settled")
}
