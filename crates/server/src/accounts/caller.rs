//! Who is asking, and what they may do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sayso_model::{Credential, CredentialId, CredentialKind, Person, ProjectId, Readership, Role, Time};

use super::Accounts;
use crate::crypto::hash_of;
use crate::error::{Error, Fault, Result};
use crate::store::{Identity, Reader};

const NOTE_USE_EVERY: Duration = Duration::from_secs(60);

/// Someone who has presented a valid credential.
#[derive(Debug, Clone)]
pub struct Caller(Arc<Identity>);

impl Caller {
    pub fn credential(&self) -> &Credential {
        &self.0.credential
    }

    /// The person, unless this is an agent's token: an agent has none of its person's rights.
    pub fn person(&self) -> Result<&Person> {
        match self.credential().kind {
            CredentialKind::Personal | CredentialKind::Browser => Ok(&self.0.person),
            CredentialKind::Agent | CredentialKind::Link => {
                Err(Error::new(Fault::Forbidden, "an agent token can only submit calls; this needs a person"))
            }
        }
    }

    /// Refuses a caller whose credential has expired since it was read.
    pub(crate) fn require_unexpired(&self) -> Result<()> {
        if self.credential().expires_at.as_ref().is_some_and(|end| *end <= Time::now()) {
            Err(unknown())
        } else {
            Ok(())
        }
    }

    /// The project of an agent's token, or none if the token is for a whole machine.
    pub(crate) fn agent_scope(&self) -> Result<Option<&ProjectId>> {
        match self.credential() {
            Credential { kind: CredentialKind::Agent, project_id, .. } => Ok(project_id.as_ref()),
            _ => Err(Error::new(Fault::Forbidden, "a call needs an agent token, which names its project")),
        }
    }

    /// The one project whose calls this agent may submit.
    pub(crate) fn agent_project(&self) -> Result<&ProjectId> {
        let of_a_machine = || Error::new(Fault::Forbidden, "this needs a project's own agent token, not a machine's");
        let project = self.agent_scope()?.ok_or_else(of_a_machine)?;
        self.require_agent_in(project, "its project").map(|()| project)
    }

    /// Refuses an agent whose person may not run agents in the project called `name`.
    pub(crate) fn require_agent_in(&self, project: &ProjectId, name: &str) -> Result<()> {
        let person = &self.0.person;
        if self.may_run_agents(project) {
            return Ok(());
        }
        let may_not = if self.agent_scope()?.is_some() { "may no longer" } else { "may not" };
        Err(Error::new(
            Fault::Forbidden,
            format!(
                "this token is {}'s, who {may_not} run agents in {name}; ask an owner for the role approver there",
                person.name
            ),
        ))
    }

    /// The person, if their role in the project is at least `least`. This is the right to a project's policy and
    /// settings; the right to a call is [`Caller::over`].
    pub fn in_project(&self, project: &ProjectId, least: Role) -> Result<&Person> {
        let person = self.person()?;
        // Anyone may have calls of their own in the catch-all, and must be able to read the policy that judged them.
        let role = person.roles.in_project(project).max(project.is_catch_all().then_some(Role::Viewer));
        require(role, least, "in this project").map(|()| person)
    }

    /// Their role over a call, or over anything that tells of one. `store::Reader` is the same rule for a list.
    pub fn role_over(&self, readership: &Readership) -> Option<Role> {
        self.person().ok().filter(|_| !self.is_kept_from(readership))?.role_over(readership)
    }

    /// The person, if their role over the call is at least `least`.
    pub fn over(&self, readership: &Readership, least: Role) -> Result<&Person> {
        let person = self.person()?;
        if self.is_kept_from(readership) {
            return Err(Error::new(Fault::Forbidden, "this is private to the person whose agent made the call"));
        }
        require(person.role_over(readership), least, "in this project").map(|()| person)
    }

    fn is_kept_from(&self, readership: &Readership) -> bool {
        readership.is_private && self.is_on_team() && !readership.belongs_to(&self.0.person.id)
    }

    /// Whether more than one person has used the server. Until then, nothing is kept from its built-in accounts.
    pub fn is_on_team(&self) -> bool {
        self.0.is_on_team
    }

    /// The end of their person's absence, if they are away now.
    pub(crate) fn away_until(&self) -> Option<&Time> {
        self.0.away_until.as_ref().filter(|until| **until > Time::now())
    }

    /// Whether their person may run agents in the project.
    pub(crate) fn may_run_agents(&self, project: &ProjectId) -> bool {
        self.0.person.roles.may_run_agents(Some(project))
    }

    /// The person, if their role in every project is at least `least`.
    pub fn everywhere(&self, least: Role) -> Result<&Person> {
        let person = self.person()?;
        require(person.roles.everywhere, least, "in every project").map(|()| person)
    }

    pub(crate) fn has_same_rights(&self, other: &Self) -> bool {
        self.0.person.roles == other.0.person.roles && self.is_on_team() == other.is_on_team()
    }

    /// Whether they may read the call.
    pub fn reads(&self, readership: &Readership) -> bool {
        self.role_over(readership).is_some()
    }

    /// What they may read of every project, or of `only` that one.
    pub(crate) fn reader(&self, only: Option<&ProjectId>) -> Result<Reader> {
        let person = match only {
            Some(project) => self.in_project(project, Role::Viewer)?,
            None => self.person()?,
        };
        Ok(Reader::new(person, self.is_on_team()).within(only))
    }
}

fn require(held: Option<Role>, least: Role, place: &str) -> Result<()> {
    if held >= Some(least) {
        return Ok(());
    }
    Err(Error::new(Fault::Forbidden, format!("this needs the role {} {place}", least.as_str())))
}

fn unknown() -> Error {
    Error::new(Fault::Unauthenticated, "this token or session is unknown, revoked or expired")
}

/// A link is spent on signing in, and is no credential itself.
fn caller_of(identity: Option<Identity>) -> Result<Caller> {
    let identity = identity.filter(|identity| identity.credential.kind != CredentialKind::Link);
    Ok(Caller(Arc::new(identity.ok_or_else(unknown)?)))
}

impl Accounts {
    /// The present holder of that secret.
    pub async fn authenticate(&self, secret: &str) -> Result<Caller> {
        let caller = caller_of(self.store.identity_of_secret(&hash_of(secret)).await?)?;
        // An agent's use is noted with its calls.
        if caller.person().is_ok() {
            self.note_use(&caller.credential().id);
        }
        Ok(caller)
    }

    /// The write runs in the background, so that requests still work while the database is read-only.
    fn note_use(&self, id: &CredentialId) {
        let mut noted = self.noted_uses.lock();
        if noted.get(id).is_some_and(|at| at.elapsed() < NOTE_USE_EVERY) {
            return;
        }
        noted.retain(|_, at| at.elapsed() < NOTE_USE_EVERY);
        noted.insert(id.clone(), Instant::now());
        let (store, id) = (self.store.clone(), id.clone());
        tokio::spawn(async move { store.note_use(&id).await });
    }

    /// The same caller, with their rights read again.
    pub(crate) async fn renew(&self, caller: &Caller) -> Result<Caller> {
        self.holder_of(&caller.credential().id).await
    }

    pub(super) async fn holder_of(&self, credential: &CredentialId) -> Result<Caller> {
        caller_of(self.store.identity(credential).await?)
    }
}
