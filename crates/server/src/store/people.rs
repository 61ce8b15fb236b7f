//! People, their passwords, and their attempts to sign in.

use sayso_model::{CredentialId, Person, PersonId, ProjectId, Role, Roles, Time};

use super::sql::{Param, json, sql};
use super::{Result, Scope, Store};

/// What a new password does to a person's tokens, their agents' included.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TheirTokens {
    Keep,
    End,
}

impl Store {
    pub async fn people(&self) -> Result<Vec<Person>> {
        self.people_where("ORDER BY LOWER(name)", &[]).await
    }

    pub async fn person(&self, id: &PersonId) -> Result<Option<Person>> {
        Ok(self.people_where("WHERE id = $1", &[id]).await?.pop())
    }

    pub(crate) async fn person_with_email(&self, email: &str) -> Result<Option<Person>> {
        Ok(self.people_where("WHERE email = $1", &[&email]).await?.pop())
    }

    /// Returns false if the id, name or address is taken.
    pub(crate) async fn add_person(&self, person: &Person) -> Result<bool> {
        let insert = "INSERT INTO people (id, name, email, roles_json, created_at) VALUES ($1, $2, $3, $4, $5) \
            ON CONFLICT DO NOTHING";
        let mut tx = self.write().await?;
        let params: [&dyn Param; 5] = [&person.id, &person.name, &person.email, &json(&person.roles), &Time::now()];
        if sql(insert, &params).run(tx.conn()).await? == 0 {
            return Ok(false);
        }
        // Only the built-in accounts have no address, and whoever holds one of them could make the others.
        if person.email.is_some() {
            tx.become_team().await?;
        }
        tx.commit_change(Scope::Everyone).await.map(|()| true)
    }

    /// Returns false if there is no such person, or if their roles are not `based_on`. Where they may no longer
    /// approve, their standing approvals and allowances end.
    pub async fn set_roles(&self, id: &PersonId, roles: &Roles, based_on: Option<&Roles>) -> Result<bool> {
        let update = "UPDATE people SET roles_json = $2 WHERE id = $1 AND roles_json = COALESCE($3, roles_json)";
        let mut tx = self.write().await?;
        if sql(update, &[id, &json(roles), &based_on.map(json)]).run(tx.conn()).await? == 0 {
            return Ok(false);
        }
        if roles.everywhere < Some(Role::Approver) {
            let approves_in = roles.projects.iter().filter(|(_, role)| **role >= Role::Approver);
            let kept = json(&Vec::from_iter(approves_in.map(|(project, _)| project)));
            // What they have approved for their own agents in the catch-all rests on no role.
            let own_approval = "(reach = 'own' OR reach = 'project' AND is_private = 1)";
            let own_allowance = "credential_id IN (SELECT id FROM credentials WHERE person_id = $1)";
            for (table, person, is_own) in
                [("standing_approvals", "created_by_id", own_approval), ("missed_asks", "allowed_by_id", own_allowance)]
            {
                let (among, catch_all) = (self.dialect.items_of("$2"), ProjectId::catch_all());
                let end = format!(
                    "DELETE FROM {table} WHERE {person} = $1 AND project_id NOT IN ({among}) \
                     AND NOT (project_id = '{catch_all}' AND {is_own})"
                );
                sql(end, &[id, &kept]).run(tx.conn()).await?;
            }
        }
        tx.commit_change(Scope::Everyone).await.map(|()| true)
    }

    /// Returns false if another person has that name or address.
    pub(crate) async fn set_details(&self, id: &PersonId, name: &str, email: &str) -> Result<bool> {
        let update = "UPDATE people SET name = $2, email = $3 \
            WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM people WHERE id <> $1 AND (name = $2 OR email = $3))";
        let mut tx = self.write().await?;
        if sql(update, &[id, &name, &email]).run(tx.conn()).await? == 0 {
            return Ok(false);
        }
        sql("UPDATE standing_approvals SET created_by = $2 WHERE created_by_id = $1", &[id, &name])
            .run(tx.conn())
            .await?;
        tx.commit_change(Scope::Everyone).await.map(|()| true)
    }

    /// Their credentials, devices, standing approvals and allowances go with them.
    pub async fn remove_person(&self, id: &PersonId) -> Result<bool> {
        self.change(Scope::Everyone, sql("DELETE FROM people WHERE id = $1", &[id])).await
    }

    pub(crate) async fn password_hash(&self, id: &PersonId) -> Result<Option<String>> {
        sql("SELECT password_hash FROM people WHERE id = $1", &[id]).value(&self.pool).await
    }

    /// Also spends their links, and signs out their browsers but for `keep`.
    pub(crate) async fn set_password(
        &self,
        id: &PersonId,
        hash: Option<&str>,
        keep: Option<CredentialId>,
        tokens: TheirTokens,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        sql("UPDATE people SET password_hash = $2 WHERE id = $1", &[id, &hash]).run(tx.conn()).await?;
        let sign_out = "DELETE FROM credentials \
            WHERE person_id = $1 AND (kind IN ('browser', 'link') OR $3 = 1) AND id <> COALESCE($2, '')";
        sql(sign_out, &[id, &keep, &(tokens == TheirTokens::End)]).run(tx.conn()).await?;
        let silence = "DELETE FROM push_devices WHERE person_id = $1 AND credential_id <> COALESCE($2, '')";
        sql(silence, &[id, &keep]).run(tx.conn()).await?;
        let forgive = "DELETE FROM sign_in_attempts WHERE email = (SELECT email FROM people WHERE id = $1)";
        sql(forgive, &[id]).run(tx.conn()).await?;
        tx.commit_change(Scope::Everyone).await
    }

    /// The person whom `issuer` calls `subject`. At their first sign-in through it they are found by `email` or
    /// as `signed_in`, and their invitation is spent.
    pub(crate) async fn person_with_subject(
        &self,
        issuer: &str,
        subject: &str,
        email: Option<&str>,
        signed_in: Option<PersonId>,
    ) -> Result<Option<Person>> {
        let (prefix, subject) = (format!("{issuer} "), format!("{issuer} {subject}"));
        let mut tx = self.write().await?;
        let bind = "UPDATE people SET oidc_subject = $1 \
            WHERE id = COALESCE($4, (SELECT id FROM people WHERE email = $2)) \
            AND (oidc_subject IS NULL OR SUBSTR(oidc_subject, 1, LENGTH($3)) <> $3) \
            AND NOT EXISTS (SELECT 1 FROM people WHERE oidc_subject = $1) RETURNING id";
        let bound: Option<PersonId> = sql(bind, &[&subject, &email, &prefix, &signed_in]).value(tx.conn()).await?;
        sql("DELETE FROM credentials WHERE person_id = $1 AND kind = 'link'", &[&bound]).run(tx.conn()).await?;
        tx.commit().await?;
        Ok(self.people_where("WHERE oidc_subject = $1", &[&subject]).await?.pop())
    }

    /// Their next sign-in through an identity provider goes by their address again.
    pub(crate) async fn forget_subject(&self, id: &PersonId) -> Result<()> {
        self.change(Scope::Everyone, sql("UPDATE people SET oidc_subject = NULL WHERE id = $1", &[id])).await.map(drop)
    }

    /// Counts an attempt until `expires_at`, unless `most` are counted already.
    pub(crate) async fn admit_attempt(&self, email: &str, most: i64, expires_at: &Time) -> Result<bool> {
        let mut tx = self.write().await?;
        let insert = "INSERT INTO sign_in_attempts SELECT $1, $2 \
            WHERE (SELECT COUNT(*) FROM sign_in_attempts WHERE email = $1 AND expires_at > $3) < $4";
        let admitted = sql(insert, &[&email, expires_at, &Time::now(), &most]).run(tx.conn()).await? > 0;
        tx.commit().await?;
        Ok(admitted)
    }

    pub(crate) async fn forget_attempts(&self, email: &str) -> Result<()> {
        let mut tx = self.write().await?;
        sql("DELETE FROM sign_in_attempts WHERE email = $1", &[&email]).run(tx.conn()).await?;
        tx.commit().await
    }

    async fn people_where(&self, clauses: &str, params: &[&dyn Param]) -> Result<Vec<Person>> {
        let columns = "id, name, email, roles_json AS roles, CASE WHEN password_hash IS NULL THEN 0 ELSE 1 END AS has_password, \
            CASE WHEN oidc_subject IS NULL THEN 0 ELSE 1 END AS has_single_sign_on, \
            CASE WHEN email IS NULL OR password_hash IS NOT NULL OR oidc_subject IS NOT NULL \
            OR id IN (SELECT person_id FROM credentials WHERE kind <> 'link') THEN 1 ELSE 0 END AS has_joined";
        sql(format!("SELECT {columns} FROM people {clauses}"), params).all(&self.pool).await
    }
}
