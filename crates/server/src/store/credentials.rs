//! Tokens, browser sessions and one-time links. Only their hashes are kept.

use sayso_model::{Credential, CredentialId, CredentialKind, Person, PersonId, Pipe, ProjectId, Role, Time};

use super::sql::{Param, name, sql};
use super::{Result, Scope, Store, Tx};
use crate::crypto::new_id;

/// For how long a revocation can be undone.
pub(super) const RESTORE_SECONDS: i64 = 600;

/// A credential to make.
pub(crate) struct NewCredential {
    pub kind: CredentialKind,
    pub name: String,
    pub person: PersonId,
    pub project: Option<ProjectId>,
    pub pipe: Pipe,
    pub expires_at: Option<Time>,
    pub machine: Option<String>,
}

/// A credential, and whose it is.
#[derive(Debug)]
pub(crate) struct Identity {
    pub credential: Credential,
    pub person: Person,
    /// More than one person has used the server.
    pub is_on_team: bool,
    /// The end of the person's present or latest absence.
    pub away_until: Option<Time>,
}

impl Store {
    pub(crate) async fn identity_of_secret(&self, hash: &str) -> Result<Option<Identity>> {
        self.with_person(self.credentials_where("AND hash = $2", &[&Time::now(), &hash]).await?.pop()).await
    }

    pub(crate) async fn identity(&self, id: &CredentialId) -> Result<Option<Identity>> {
        self.with_person(self.credentials_where("AND c.id = $2", &[&Time::now(), id]).await?.pop()).await
    }

    async fn with_person(&self, credential: Option<Credential>) -> Result<Option<Identity>> {
        let Some(credential) = credential else { return Ok(None) };
        let Some(person) = self.person(&credential.person_id).await? else { return Ok(None) };
        let select = "SELECT is_team, (SELECT until FROM absences WHERE person_id = $1) FROM head";
        let (is_team, away_until): (i64, _) = sql(select, &[&person.id]).one(&self.pool).await?;
        Ok(Some(Identity { credential, person, is_on_team: is_team == 1, away_until }))
    }

    /// Newest first.
    pub async fn credentials(&self) -> Result<Vec<Credential>> {
        self.credentials_where("ORDER BY c.created_at DESC", &[&Time::now()]).await
    }

    pub(crate) async fn add_credential(&self, new: &NewCredential, hash: &str) -> Result<CredentialId> {
        let id: CredentialId = new_id();
        let insert = "INSERT INTO credentials (id, hash, kind, name, person_id, project_id, pipe, created_at, expires_at, \
            machine) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        let (kind, pipe, now) = (name(&new.kind), name(&new.pipe), Time::now());
        let mut tx = self.write().await?;
        sql(
            insert,
            &[&id, &hash, &kind, &new.name, &new.person, &new.project, &pipe, &now, &new.expires_at, &new.machine],
        )
        .run(tx.conn())
        .await?;
        let reaches_catch_all =
            new.kind == CredentialKind::Agent && new.project.as_ref().is_none_or(ProjectId::is_catch_all);
        if reaches_catch_all && &*new.person != Role::Owner.as_str() && tx.become_team().await? {
            tx.commit_change(Scope::Everyone).await?;
        } else {
            tx.commit().await?;
        }
        Ok(id)
    }

    pub(crate) async fn note_use(&self, id: &CredentialId) -> Result<()> {
        let update = "UPDATE credentials SET last_used_at = $2 WHERE id = $1";
        self.write_one(sql(update, &[id, &Time::now()])).await.map(drop)
    }

    /// Ends every sign-in link of that person.
    pub(crate) async fn remove_links(&self, person: &PersonId) -> Result<()> {
        let delete = "DELETE FROM credentials WHERE person_id = $1 AND kind = 'link'";
        self.write_one(sql(delete, &[person])).await.map(drop)
    }

    pub(crate) async fn remove_links_named(&self, person: &PersonId, name: &str) -> Result<()> {
        let delete = "DELETE FROM credentials WHERE person_id = $1 AND kind = 'link' AND name = $2";
        self.write_one(sql(delete, &[person, &name])).await.map(drop)
    }

    /// Returns true for exactly one of any concurrent callers.
    pub(crate) async fn remove_credential(&self, id: &CredentialId) -> Result<bool> {
        self.change_credential("DELETE FROM credentials WHERE id = $1", &[id]).await
    }

    /// Ends a credential in a way that `by` can undo for a while. A browser's push notifications end for good.
    pub async fn revoke_credential(&self, id: &CredentialId, by: &PersonId) -> Result<bool> {
        self.write_one(sql("DELETE FROM push_devices WHERE credential_id = $1", &[id])).await?;
        let revoke = "UPDATE credentials SET revoked_at = $2, revoked_by = $3 WHERE id = $1 AND revoked_at IS NULL";
        self.change_credential(revoke, &[id, &Time::now(), by]).await
    }

    /// Returns false unless `by` has just revoked it.
    pub async fn restore_credential(&self, id: &CredentialId, by: &PersonId) -> Result<bool> {
        let restore = "UPDATE credentials SET revoked_at = NULL WHERE id = $1 AND revoked_at > $2 AND revoked_by = $3";
        self.change_credential(restore, &[id, &Time::in_seconds(-RESTORE_SECONDS), by]).await
    }

    async fn change_credential(&self, statement: &str, params: &[&dyn Param]) -> Result<bool> {
        let mut tx = self.write().await?;
        let changed = sql(format!("{statement} RETURNING project_id"), params).first(tx.conn()).await?;
        let Some((project,)) = changed else { return Ok(false) };
        tx.commit_change_of_credential(project).await?;
        Ok(true)
    }

    /// Leaves out revoked and expired credentials. `$1` is the present time.
    async fn credentials_where(&self, clauses: &str, params: &[&dyn Param]) -> Result<Vec<Credential>> {
        let select = format!(
            "SELECT c.id, kind, c.name, person_id, p.name AS person, project_id, pipe, c.created_at, expires_at, \
             last_used_at, machine FROM credentials c JOIN people p ON p.id = person_id \
             WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > $1) {clauses}"
        );
        sql(select, params).all(&self.pool).await
    }
}

impl Tx {
    /// A project's own token affects only that project.
    pub(super) async fn commit_change_of_credential(self, project: Option<ProjectId>) -> Result<()> {
        self.commit_change(project.as_ref().map_or(Scope::Everyone, Scope::Project)).await
    }
}
