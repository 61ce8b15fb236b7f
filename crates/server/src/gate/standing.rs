//! Standing approvals: a person's yes to every later ask that matches a rule.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_model::{AskId, NewStanding, Person, PersonId, ProjectId, Reach, Role, Span, Standing, StandingId, Time};
use sayso_policy::{Call, Facts, Standings, Verdict};

use super::Gate;
use super::call::CheckedCall;
use crate::accounts::Caller;
use crate::crypto::new_id;
use crate::error::{Error, Fault, Result};

const MOST_AT_ONCE: usize = 100;
const LONGEST_RULE: usize = 8 * 1024;

/// A project's standing approvals.
pub(super) struct Approvals {
    all: Vec<Standing>,
    /// Each set that has been in force for some call, by its members' places in `all`.
    compiled: Mutex<HashMap<Vec<usize>, Arc<Standings>>>,
}

impl Approvals {
    pub(super) fn new(all: Vec<Standing>) -> Self {
        Self { all, compiled: Mutex::default() }
    }

    /// The approval that answers this verdict's ask, if those in force for the session cover the whole call.
    pub(super) fn answer(&self, call: &CheckedCall, facts: &Facts, verdict: &Verdict) -> Option<&Standing> {
        if !verdict.routine || self.all.is_empty() {
            return None;
        }
        let (person, session) = (&call.caller.credential().person_id, call.session_id.as_ref());
        let in_force: Vec<usize> =
            (0..self.all.len()).filter(|&place| holds(&self.all[place], person, session)).collect();
        let members = || in_force.iter().map(|&place| &self.all[place]);
        let known = self.compiled.lock().get(&in_force).cloned();
        let compiled = known.or_else(|| {
            let compiled = Arc::new(Standings::new(members().map(|standing| &standing.rule)).ok()?);
            self.compiled.lock().insert(in_force.clone(), compiled.clone());
            Some(compiled)
        })?;
        let rule = compiled.answer(&call.call, facts, verdict)?;
        members().find(|standing| standing.rule == rule)
    }
}

fn holds(standing: &Standing, person: &PersonId, session: Option<&String>) -> bool {
    standing.reaches(person)
        && standing.expires_at.as_ref().is_none_or(|end| *end > Time::now())
        && standing.session_id.as_ref().is_none_or(|only| Some(only) == session)
}

/// Checks what a person asked for. `session` is that of the ask which they are answering.
pub(super) fn make(
    person: &Person,
    project: &ProjectId,
    session: Option<&str>,
    new: &NewStanding,
) -> Result<Vec<Standing>> {
    let rules: Vec<&str> = new.rules.iter().map(|rule| rule.trim()).filter(|rule| !rule.is_empty()).collect();
    if !(1..=MOST_AT_ONCE).contains(&rules.len()) || rules.iter().any(|rule| rule.len() > LONGEST_RULE) {
        let limits = format!("1 to {MOST_AT_ONCE} rules, each of at most {LONGEST_RULE} bytes");
        return Err(Error::invalid(format!("a standing approval needs {limits}")));
    }
    Standings::new(&rules)?;
    let session_id = match (new.span, session) {
        (Span::Session, None) => return Err(Error::invalid("there is no session to approve this for")),
        (Span::Session, Some(session)) => Some(session.to_owned()),
        (Span::Hour | Span::Always, _) => None,
    };
    let standing = |rule: &str| Standing {
        id: new_id(),
        project_id: project.clone(),
        rule: rule.into(),
        session_id: session_id.clone(),
        expires_at: (new.span == Span::Hour).then(|| Time::in_seconds(3600)),
        reach: new.reach,
        created_by: person.name.clone(),
        created_by_id: person.id.clone(),
        created_at: Time::now(),
        uses: 0,
        last_used_at: None,
    };
    Ok(rules.into_iter().map(standing).collect())
}

impl Gate {
    /// Those in force, newest first.
    pub async fn standing(&self, caller: &Caller, project: &ProjectId) -> Result<Vec<Standing>> {
        self.projects.member(caller, project, Role::Viewer).await?;
        Ok(self.store.standing(project).await?)
    }

    pub async fn add_standing(&self, caller: &Caller, project: &ProjectId, new: &NewStanding) -> Result<Vec<Standing>> {
        let all = make(self.projects.member(caller, project, Role::Approver).await?, project, None, new)?;
        self.check_reach(caller, project, new.reach).await?;
        self.store.add_standing(project, &all).await?;
        Ok(all)
    }

    pub(super) async fn check_reach(&self, caller: &Caller, project: &ProjectId, reach: Reach) -> Result<()> {
        if reach == Reach::Own || self.projects.may_approve_for_all(caller, project).await? {
            return Ok(());
        }
        let message =
            "in this project only an owner can approve for everyone's agents; give the approval the reach `own`";
        Err(Error::new(Fault::Forbidden, message))
    }

    /// Whether those rules, with the standing approvals in force for the caller's agents, would answer a pending ask's call.
    pub async fn rules_cover(&self, caller: &Caller, ask: &AskId, rules: &[String]) -> Result<bool> {
        let entry = self.entry_of_pending(caller, ask).await?;
        let in_force = self.store.standing(&entry.project_id).await?;
        let person = &caller.person()?.id;
        let in_force = in_force.iter().filter(|standing| holds(standing, person, entry.session_id.as_ref()));
        let given = rules.iter().map(|rule| rule.trim()).filter(|rule| !rule.is_empty());
        let standings = Standings::new(given.chain(in_force.map(|standing| standing.rule.as_str())))?;
        let files = self.store.local_files(&entry.project_id).await?.map(|seen| seen.files).unwrap_or_default();
        let facts = entry.context.into_facts(files);
        Ok(standings.answer(&Call::new(entry.tool, entry.input), &facts, &entry.verdict).is_some())
    }

    /// Revokes all of them or none, and says how many were still in force. It is an error if none was.
    pub async fn revoke_standing(&self, caller: &Caller, ids: &[StandingId]) -> Result<usize> {
        let person = self.approver_of(caller, ids).await?;
        let revoked = self.store.revoke_standing(ids, &person.id).await?;
        if revoked == 0 { Err(Error::no_such("standing approval")) } else { Ok(revoked) }
    }

    /// Undoes a revocation that the caller has just made. Doing so twice changes nothing more.
    pub async fn restore_standing(&self, caller: &Caller, ids: &[StandingId]) -> Result<usize> {
        let person = self.approver_of(caller, ids).await?;
        Ok(self.store.restore_standing(ids, &person.id).await?)
    }

    /// The caller's person, if they are an approver wherever those approvals are.
    async fn approver_of<'a>(&self, caller: &'a Caller, ids: &[StandingId]) -> Result<&'a Person> {
        let person = caller.person()?;
        for project in self.store.projects_of_standing(ids).await? {
            caller.in_project(&project, Role::Approver)?;
        }
        Ok(person)
    }
}
