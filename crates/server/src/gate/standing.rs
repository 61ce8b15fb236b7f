//! Standing approvals: a person's yes to every later ask that matches a rule.

use sayso_model::{
    Ask, ExactRule, NewStanding, Person, ProjectId, Reach, Readership, Role, Span, Standing, StandingId, Time,
};
use sayso_policy::{Call, Standings};

use super::Gate;
use crate::accounts::Caller;
use crate::crypto::new_id;
use crate::error::{Error, Fault, Result};
use crate::judge::Asker;

const MOST_AT_ONCE: usize = 100;
const LONGEST_RULE: usize = 8 * 1024;

/// Compiles the tool rules among `rules`. The error names the first that cannot be parsed.
fn tool_rules<'a>(rules: impl Iterator<Item = &'a str>) -> Result<Standings> {
    Ok(Standings::new(rules.filter(|rule| !rule.is_empty() && ExactRule::parse(rule).is_none()))?)
}

/// Checks a request for standing approvals, and returns them. `readership` is that of the calls that they are made for,
/// and `ask` is the ask that `person` is answering, if any.
pub(super) fn make(
    person: &Person,
    readership: &Readership,
    ask: Option<&Ask>,
    new: &NewStanding,
) -> Result<Vec<Standing>> {
    let rules: Vec<&str> = new.rules.iter().map(|rule| rule.trim()).filter(|rule| !rule.is_empty()).collect();
    if !(1..=MOST_AT_ONCE).contains(&rules.len()) || rules.iter().any(|rule| rule.len() > LONGEST_RULE) {
        let limits = format!("1 to {MOST_AT_ONCE} rules, each of at most {LONGEST_RULE} bytes");
        return Err(Error::invalid(format!("a standing approval needs {limits}")));
    }
    tool_rules(rules.iter().copied())?;
    let (reach, person_id) = match (new.reach, new.person_id.as_ref().or_else(|| ask?.person_id.as_ref())) {
        (Reach::Person, None) => return Err(Error::invalid("the reach `person` needs a person_id")),
        (Reach::Person, Some(id)) if *id == person.id => (Reach::Own, None),
        (Reach::Person, Some(id)) => (Reach::Person, Some(id.clone())),
        _ if new.person_id.is_some() => return Err(Error::invalid("a person_id goes with the reach `person`")),
        (reach, _) => (reach, None),
    };
    let session_id = match (new.span, ask.and_then(|ask| ask.session_id.as_deref())) {
        (Span::Session, None) => return Err(Error::invalid("there is no session to approve this for")),
        (Span::Session, Some(session)) => Some(session.to_owned()),
        (Span::Hour | Span::Always, _) => None,
    };
    let standing = |rule: &str| Standing {
        id: new_id(),
        project_id: readership.project.clone(),
        rule: rule.into(),
        session_id: session_id.clone(),
        expires_at: (new.span == Span::Hour).then(|| Time::in_seconds(3600)),
        reach,
        person_id: person_id.clone(),
        person: None,
        created_by: person.name.clone(),
        created_by_id: person.id.clone(),
        created_at: Time::now(),
        uses: 0,
        last_used_at: None,
        private: readership.is_private,
    };
    Ok(rules.into_iter().map(standing).collect())
}

impl Gate {
    /// The standing approvals in force, newest first.
    pub async fn standing(&self, caller: &Caller, project: &ProjectId) -> Result<Vec<Standing>> {
        self.projects.member(caller, project, Role::Viewer).await?;
        let mut all = self.store.standing(project).await?;
        all.retain(|approval| caller.reads(&approval.readership()));
        Ok(all)
    }

    pub async fn add_standing(&self, caller: &Caller, project: &ProjectId, new: &NewStanding) -> Result<Vec<Standing>> {
        let own = Readership::new(project, Some(&caller.person()?.id), true);
        let person = caller.over(&own, Role::Approver)?;
        let readership = Readership { is_private: self.projects.stored(project).await?.takes_private_calls(), ..own };
        let all = make(person, &readership, None, new)?;
        self.check_reach(caller, &readership, new).await?;
        self.store.add_standing(project, &all).await?;
        let mut stored = self.store.standing(project).await?;
        stored.retain(|approval| all.iter().any(|added| added.id == approval.id));
        stored.sort_by_key(|approval| all.iter().position(|added| added.id == approval.id));
        Ok(stored)
    }

    pub(super) async fn check_reach(&self, caller: &Caller, readership: &Readership, new: &NewStanding) -> Result<()> {
        if let Some(id) = &new.person_id {
            self.store.person(id).await?.ok_or_else(|| Error::no_such("person"))?;
        }
        let (me, is_hidden) = (&caller.person()?.id, readership.is_private && caller.is_on_team());
        let is_own = match new.reach {
            Reach::Own => true,
            Reach::Person => new.person_id.as_ref().or(readership.person.as_ref()) == Some(me),
            // The store narrows it to its maker's agents.
            Reach::Project => is_hidden,
        };
        if is_own || !is_hidden && self.projects.may_approve_for_all(caller, &readership.project).await? {
            return Ok(());
        } else if is_hidden {
            return Err(Error::new(
                Fault::Forbidden,
                "calls in the catch-all are private, so only their person approves them",
            ));
        }
        let message =
            "in this project only an owner can approve for everyone's agents; give the approval the reach `own`";
        Err(Error::new(Fault::Forbidden, message))
    }

    /// Whether those rules, with the standing approvals that already apply to a pending ask, would answer its call.
    pub async fn rules_cover(&self, caller: &Caller, ask: &Ask, rules: &[String]) -> Result<bool> {
        let entry = self.entry_of_pending(caller, &ask.id).await?;
        let in_force = self.store.standing(&entry.project_id).await?;
        let person = ask.person_id.as_ref().unwrap_or(&caller.person()?.id);
        let asker = Asker { session: entry.session_id.as_deref(), ..Asker::imagined(person) };
        let in_force = in_force.iter().filter(|approval| asker.is_covered_by(approval)).map(|approval| &approval.rule);
        let standings = tool_rules(rules.iter().chain(in_force).map(|rule| rule.trim()))?;
        let rest = self.store.call_facts(entry.context.facts_id.as_deref().as_slice()).await?.into_values().next();
        let facts = entry.context.with_rest(&rest.unwrap_or_default()).map_err(crate::store::Error::from)?;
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
        for approval in self.store.standing_by_id(ids).await? {
            caller.over(&approval.readership(), Role::Approver)?;
        }
        Ok(person)
    }
}
