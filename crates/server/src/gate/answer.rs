//! A person's answer to an ask.

use std::time::{Duration, Instant};

use sayso_model::{AskId, Entry, NewAnswer, NewStanding, Person, Reach, Role, Ruling, Settled, Span, Time};
use sayso_policy::{Code, Phase, WidthKind};

use super::settle::{Ending, Settling};
use super::{Gate, standing};
use crate::accounts::Caller;
use crate::error::{Error, Fault, Result};
use crate::store::{Consequence, PATIENCE, PendingAsk};

const LONGEST_MESSAGE: usize = 8 * 1024;
/// How often an approval checks whether its ask has been judged again.
const REVIEW_POLL: Duration = Duration::from_millis(10);

impl Gate {
    /// If the answer does not count, because the ask was settled first or a newer change denies it, the error says why.
    pub async fn answer(&self, caller: &Caller, id: &AskId, answer: NewAnswer) -> Result<Settled> {
        caller.person()?;
        let Some(ask) = self.store.pending_ask(id).await? else { return self.explain_settled(caller, id).await };
        let person = caller.over(&ask.card.readership(), Role::Approver)?;
        if ask.instance_id.is_none() {
            return Err(Error::new(Fault::Conflict, "this ask was put in the agent's own conversation"));
        }
        if let Some(new) = &answer.standing {
            self.check_reach(caller, &ask.card.readership(), new).await?;
        }
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            let ending =
                if ask.card.expires_at > Time::now() { ending_of(person, &ask, &answer)? } else { Ending::timeout() };
            match self.settle(id, ending).await? {
                Settling::Done(entry) if entry.answered_by.is_some() => {
                    return Ok(Settled::new(id.clone(), entry.project_id, &entry.verdict, entry.answered_by));
                }
                Settling::Done(_) | Settling::TooLate => return self.explain_settled(caller, id).await,
                Settling::Stale => tokio::time::sleep(REVIEW_POLL).await,
            }
        }
        let message = "your approval did not count: the project has changed, and the server that holds this call has \
            not judged it again; try again";
        Err(Error::new(Fault::Unavailable, message))
    }

    /// Always an error, which says how the ask ended.
    async fn explain_settled(&self, caller: &Caller, id: &AskId) -> Result<Settled> {
        let entry = self.store.latest_of_ask(id).await?.ok_or_else(|| Error::no_such("ask"))?;
        caller.over(&entry.readership(), Role::Approver)?;
        let Entry { verdict, answered_by, .. } = entry;
        let how = answered_by.map_or_else(|| format!(". {}", verdict.reason), |name| format!(" by {name}"));
        Err(Error::new(Fault::Conflict, format!("this ask is already settled: {}{how}", verdict.code)))
    }
}

fn ending_of(person: &Person, ask: &PendingAsk, answer: &NewAnswer) -> Result<Ending> {
    if answer.message.as_ref().is_some_and(|message| message.len() > LONGEST_MESSAGE) {
        return Err(Error::invalid(format!("the message is longer than {LONGEST_MESSAGE} bytes")));
    }
    let mut ending = Ending::by_a_person(&person.name, &person.id, answer.decision, answer.message.as_deref());
    match answer.decision {
        Ruling::Allow => ending.consequences = consequences_of_approval(person, ask, answer)?,
        Ruling::Deny if answer.standing.is_some() => {
            return Err(Error::invalid("a standing approval goes with an allow"));
        }
        Ruling::Deny => {}
    }
    Ok(ending)
}

fn consequences_of_approval(person: &Person, ask: &PendingAsk, answer: &NewAnswer) -> Result<Vec<Consequence>> {
    let (card, mut consequences) = (&ask.card, Vec::new());
    if let Some(new) = &answer.standing {
        let all = standing::make(person, &card.readership(), Some(card), new)?;
        consequences.extend(all.into_iter().map(Box::new).map(Consequence::Standing));
    }
    // A host is asked for once a session by each program. The exact call is that program's request for that host.
    if card.verdict.code == Code::NewHost
        && answer.standing.is_none()
        && card.session_id.is_some()
        && let Some(exact) = card.widths.iter().find(|width| width.kind == WidthKind::Exact)
    {
        let reach = if card.person_id.is_some() { Reach::Person } else { Reach::Project };
        let new = NewStanding { rules: exact.rules.clone(), span: Span::Session, reach, person_id: None };
        let all = standing::make(person, &card.readership(), Some(card), &new)?;
        consequences.extend(all.into_iter().map(Box::new).map(Consequence::Standing));
    }
    if let (Code::Plan, Some(session)) = (card.verdict.code, card.session_id.clone()) {
        let phase = if answer.lift_prompts.unwrap_or(true) { Phase::Implement } else { Phase::Idle };
        consequences.push(Consequence::Phase { session, phase, holder: ask.credential_id.clone() });
    }
    if !ask.prompting {
        let (fingerprint, answered_by) = (ask.fingerprint.clone(), person.name.clone());
        consequences.push(Consequence::FreshApproval { fingerprint, answered_by });
    }
    Ok(consequences)
}
