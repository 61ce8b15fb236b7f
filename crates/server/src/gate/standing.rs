//! Standing approvals: a person's yes to every later ask that matches a rule.

use sayso_model::{AskId, NewStanding, Person, ProjectId, Reach, Role, Span, Standing, StandingId, Time};
use sayso_policy::{Call, Standings};

use super::Gate;
use crate::accounts::Caller;
use crate::crypto::new_id;
use crate::error::{Error, Fault, Result};
use crate::judge::Asker;

const MOST_AT_ONCE: usize = 100;
const LONGEST_RULE: usize = 8 * 1024;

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
    /// The standing approvals in force, newest first.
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
        let asker = Asker { person: &caller.person()?.id, session: entry.session_id.as_deref() };
        let in_force = in_force.iter().filter(|standing| asker.is_covered_by(standing));
        let given = rules.iter().map(|rule| rule.trim()).filter(|rule| !rule.is_empty());
        let standings = Standings::new(given.chain(in_force.map(|standing| standing.rule.as_str())))?;
        let files = self.store.local_files(&entry.project_id).await?.map(|seen| seen.files).unwrap_or_default();
        let facts = entry.context.into_facts(files);
        Ok(standings.answer(&Call::new(entry.tool, entry.input), &facts, &entry.verdict).is_some())
    }

    /// Revokes all of them or none, and returns how many were still in force. It is an error if none was.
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
