//! Making, listing and revoking tokens, sessions and links.

use sayso_model::{
    Credential, CredentialId, CredentialKind, Issued, Machine, NewMachineToken, NewToken, PersonId, Pipe, ProjectId,
    Role, Time,
};

use super::{Accounts, Caller};
use crate::crypto::{hash_of, random_hex};
use crate::error::{Error, Fault, Result, checked_name};
use crate::store::{MachineAgent, NewCredential, Store};

/// A new secret. Its prefix lets the log's masking, and secret scanners, know it.
pub(super) fn new_secret() -> String {
    format!("sayso_{}", random_hex(24))
}

async fn issue(store: &Store, new: NewCredential) -> Result<Issued> {
    checked_name("the name", &new.name)?;
    let token = new_secret();
    Ok(Issued { id: store.add_credential(&new, &hash_of(&token)).await?, token })
}

/// A credential that acts as a person, for `seconds` or for ever.
pub(crate) async fn issue_to(
    store: &Store,
    person: &PersonId,
    kind: CredentialKind,
    name: &str,
    seconds: Option<i64>,
) -> Result<Issued> {
    let (name, person, expires_at) = (name.trim().into(), person.clone(), seconds.map(Time::in_seconds));
    issue(store, NewCredential { kind, name, person, project: None, pipe: Pipe::Off, expires_at, machine: None }).await
}

impl Accounts {
    /// A token for one of the caller's own agents.
    pub async fn add_agent_token(
        &self,
        caller: &Caller,
        project: &ProjectId,
        new: &NewToken,
        expires_at: Option<Time>,
    ) -> Result<Issued> {
        let person = caller.in_project(project, Role::Approver)?.id.clone();
        self.projects.stored(project).await?.require_active()?;
        let (name, project) = (new.name.trim().into(), Some(project.clone()));
        issue(
            &self.store,
            NewCredential {
                kind: CredentialKind::Agent,
                name,
                person,
                project,
                pipe: new.pipe,
                expires_at,
                machine: None,
            },
        )
        .await
    }

    /// A token for one of the caller's own agents in every directory of a machine.
    pub(crate) async fn add_machine_token(&self, caller: &Caller, new: &NewMachineToken) -> Result<Issued> {
        let person = caller.person()?;
        if person.roles.highest() < Some(Role::Approver) {
            return Err(Error::new(Fault::Forbidden, "this needs the role approver in some project"));
        }
        let machine = MachineAgent {
            person: person.id.clone(),
            host: checked_name("the host", &new.host)?.into(),
            agent: checked_name("the name", &new.name)?.into(),
            version: new
                .version
                .as_deref()
                .map(|version| checked_name("the version", version))
                .transpose()?
                .map(Into::into),
        };
        self.projects.add_catch_all(person).await?;
        self.store.note_machine(&machine).await?;
        let (name, person) = (machine.agent, machine.person);
        issue(
            &self.store,
            NewCredential {
                kind: CredentialKind::Agent,
                name,
                person,
                project: None,
                pipe: new.pipe,
                expires_at: None,
                machine: Some(machine.host),
            },
        )
        .await
    }

    /// Everyone's for a person with a role in every project, and otherwise their own.
    pub async fn machines(&self, caller: &Caller) -> Result<Vec<Machine>> {
        let person = caller.person()?;
        Ok(self.store.machines(person.roles.everywhere.is_none().then(|| person.id.clone())).await?)
    }

    /// A token that acts as the caller, for scripts and the command line.
    pub async fn add_personal_token(&self, caller: &Caller, name: &str) -> Result<Issued> {
        issue_to(&self.store, &caller.person()?.id, CredentialKind::Personal, name, None).await
    }

    /// The credentials that the caller may revoke, newest first.
    pub async fn credentials(&self, caller: &Caller) -> Result<Vec<Credential>> {
        caller.person()?;
        let mut all = self.store.credentials().await?;
        all.retain(|credential| manages(caller, credential));
        Ok(all)
    }

    /// Ends a credential at once, with its open streams and pending asks.
    pub async fn revoke(&self, caller: &Caller, id: &CredentialId) -> Result<()> {
        let person = caller.person()?;
        let identity = self.store.identity(id).await?.ok_or_else(|| Error::no_such("token"))?;
        if !manages(caller, &identity.credential) {
            return Err(Error::new(Fault::Forbidden, "only its holder or an owner can revoke a token"));
        }
        self.store.revoke_credential(id, &person.id).await?;
        // Whoever held the browser or token could have made a pairing link with it.
        if matches!(identity.credential.kind, CredentialKind::Browser | CredentialKind::Personal) {
            self.store.remove_links_named(&identity.person.id, super::people::PAIRING_LINK).await?;
        }
        tracing::info!(by = person.name, credential = %id, "revoked");
        Ok(())
    }

    /// Undoes a revocation that the caller has just made. The asks that it ended stay ended.
    pub async fn restore(&self, caller: &Caller, id: &CredentialId) -> Result<()> {
        let person = caller.person()?;
        if !self.store.restore_credential(id, &person.id).await? {
            return Err(Error::no_such("token that you revoked in the last ten minutes"));
        }
        tracing::info!(by = person.name, credential = %id, "restored");
        Ok(())
    }
}

/// People manage their own credentials, a project's owners its agents' tokens, and the owners of all everything.
fn manages(caller: &Caller, credential: &Credential) -> bool {
    caller.credential().person_id == credential.person_id
        || match &credential.project_id {
            Some(project) => caller.in_project(project, Role::Owner).is_ok(),
            None => caller.everywhere(Role::Owner).is_ok(),
        }
}
