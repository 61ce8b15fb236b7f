//! Pending asks, and the leases of the servers that hold them.

use std::collections::HashMap;

use sayso_model::column::Json;
use sayso_model::from_row;
use sayso_model::{Ask, AskId, CredentialId, PersonId, ProjectId, Readership, Time};
use sayso_policy::Verdict;
use serde_json::Value;

use super::sql::{Sql, json, sql};
use super::{Result, Store, Tx};

const LEASE_SECONDS: i64 = 8;
const FRESH_SECONDS: i64 = 30;
const RELAY_SECONDS: i64 = 60;

/// An ask that nobody has settled.
#[derive(Debug, Clone)]
pub(crate) struct PendingAsk {
    pub card: Ask,
    /// The server that holds the caller, or none if the ask was put in the agent's own conversation.
    pub(crate) instance_id: Option<String>,
    pub(crate) credential_id: CredentialId,
    /// A keyed hash of the exact call.
    pub(crate) fingerprint: String,
    /// The key of any retry of the call, if a person could allow that once the ask has timed out.
    pub(crate) retry_key: Option<String>,
    /// The ask is a client's own prompt.
    pub(crate) prompting: bool,
}

from_row!(PendingAsk { card, instance_id, credential_id, fingerprint, retry_key, prompting as i64 });

impl PendingAsk {
    pub(crate) const MOST_IN_A_PROJECT: i64 = 1000;
}

/// A row of the log that raises or settles an ask, without its input.
pub(crate) struct AskRow {
    pub id: i64,
    pub ask_id: AskId,
    project_id: ProjectId,
    person_id: Option<PersonId>,
    is_shared: bool,
    /// Set if the row settles the ask.
    pub answer: Option<Json<Verdict>>,
    pub answered_by: Option<String>,
}

from_row!(AskRow { id, ask_id, project_id, person_id, is_shared as i64, answer, answered_by });

impl AskRow {
    pub(crate) fn readership(&self) -> Readership {
        Readership::new(&self.project_id, self.person_id.as_ref(), self.is_shared)
    }
}

impl Store {
    /// The first `limit` with an id over `after` and up to `last`, oldest first.
    pub(crate) async fn ask_rows(&self, after: i64, last: i64, limit: usize) -> Result<Vec<AskRow>> {
        let [person_id, shared] = ["person_id", "shared"].map(|key| self.dialect.json_field("context_json", key));
        let select = format!(
            "SELECT id, ask_id, project_id, CASE WHEN decision <> 'ask' THEN reason_json END AS answer, answered_by, \
             {person_id} AS person_id, CASE WHEN {shared} IS NULL THEN 0 ELSE 1 END AS is_shared \
             FROM tool_permission_log WHERE ask_id IS NOT NULL AND id > $1 AND id <= $2 ORDER BY id LIMIT {limit}"
        );
        sql(select, &[&after, &last]).all(&self.pool).await
    }

    /// Records that those asks still need a person in that epoch of their project.
    pub(crate) async fn confirm_asks(&self, asks: &[AskId], epoch: i64) -> Result<()> {
        let update = format!("UPDATE asks SET judged_in = $1 WHERE id IN ({})", self.dialect.items_of("$2"));
        let mut tx = self.write().await?;
        sql(update, &[&epoch, &json(&asks)]).run(tx.conn()).await?;
        tx.commit().await
    }

    /// The unmasked reason of an ask's answer, if another replica left one. Reading it deletes it.
    pub(crate) async fn take_relayed_reason(&self, ask: &AskId) -> Result<Option<String>> {
        let mut tx = self.write().await?;
        let reason =
            sql("DELETE FROM relayed_reasons WHERE ask_id = $1 RETURNING reason", &[ask]).value(tx.conn()).await?;
        tx.commit().await?;
        Ok(reason)
    }

    /// The whole input of a pending or missed ask, if its row of the log lacks some of it.
    pub(crate) async fn held_input(&self, ask: &AskId) -> Result<Option<Value>> {
        let select = "SELECT input_json FROM held_inputs WHERE ask_id = $1";
        Ok(sql(select, &[ask]).value::<Json<Value>>(&self.pool).await?.map(|input| input.0))
    }

    /// Oldest first.
    pub(crate) async fn pending_asks(&self) -> Result<Vec<PendingAsk>> {
        let mut asks: Vec<PendingAsk> = sql(select(""), &[]).all(&self.pool).await?;
        asks.sort_by(|a, b| a.card.created_at.cmp(&b.card.created_at));
        Ok(asks)
    }

    pub(crate) async fn pending_ask(&self, id: &AskId) -> Result<Option<PendingAsk>> {
        sql(select("WHERE id = $1"), &[id]).first(&self.pool).await
    }

    /// Those whose rows of the log have an id over `after` and up to `last`.
    pub(crate) async fn pending_asks_among(&self, after: i64, last: i64) -> Result<HashMap<AskId, PendingAsk>> {
        let among =
            "WHERE id IN (SELECT ask_id FROM tool_permission_log WHERE ask_id IS NOT NULL AND id > $1 AND id <= $2)";
        let asks: Vec<PendingAsk> = sql(select(among), &[&after, &last]).all(&self.pool).await?;
        Ok(asks.into_iter().map(|ask| (ask.card.id.clone(), ask)).collect())
    }

    pub(crate) async fn renew_lease(&self, instance: &str) -> Result<()> {
        let mut tx = self.write().await?;
        lease(instance).run(tx.conn()).await?;
        tx.commit().await
    }

    pub(crate) async fn live_instances(&self) -> Result<Vec<String>> {
        sql("SELECT id FROM instances WHERE expires_at > $1", &[&Time::now()]).values(&self.pool).await
    }

    /// Who has just approved that very call, if anyone. Reading the approval deletes it.
    pub(crate) async fn take_fresh_approval(&self, fingerprint: &str) -> Result<Option<String>> {
        let mut tx = self.write().await?;
        let take = "DELETE FROM fresh_approvals WHERE fingerprint = $1 AND expires_at > $2 RETURNING answered_by";
        let answered_by = sql(take, &[&fingerprint, &Time::now()]).value(tx.conn()).await?;
        tx.commit().await?;
        Ok(answered_by)
    }
}

impl Tx {
    /// Returns false if the project has too many already.
    pub(super) async fn raise_ask(&mut self, ask: &PendingAsk, judged_in: i64) -> Result<bool> {
        let PendingAsk { card, instance_id, credential_id, fingerprint, retry_key, prompting } = ask;
        if let Some(instance) = instance_id {
            lease(instance).run(self.conn()).await?;
        }
        let insert = sql(
            "INSERT INTO asks (id, project_id, instance_id, credential_id, fingerprint, prompting, card_json, expires_at, \
             judged_in, retry_key) SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10 \
             WHERE (SELECT COUNT(*) FROM asks WHERE project_id = $2) < $11",
            &[
                &card.id,
                &card.project_id,
                instance_id,
                credential_id,
                fingerprint,
                prompting,
                &json(card),
                &card.expires_at,
                &judged_in,
                retry_key,
                &PendingAsk::MOST_IN_A_PROJECT,
            ],
        );
        let is_raised = insert.run(self.conn()).await? > 0;
        if is_raised {
            self.supersede_missed(ask).await?;
        }
        Ok(is_raised)
    }

    pub(super) async fn hold_input(&mut self, ask: &AskId, input: &Value) -> Result<()> {
        sql("INSERT INTO held_inputs VALUES ($1, $2)", &[ask, &json(input)]).run(self.conn()).await.map(drop)
    }

    /// Deletes the held inputs of the asks that are neither pending nor missed.
    pub(super) async fn release_inputs(&mut self) -> Result<()> {
        let delete = "DELETE FROM held_inputs \
            WHERE ask_id NOT IN (SELECT id FROM asks) AND ask_id NOT IN (SELECT id FROM missed_asks)";
        sql(delete, &[]).run(self.conn()).await.map(drop)
    }

    /// The epoch that a pending ask was last judged in.
    pub(super) async fn ask_judged_in(&mut self, id: &AskId) -> Result<Option<i64>> {
        sql("SELECT judged_in FROM asks WHERE id = $1", &[id]).value(self.conn()).await
    }

    pub(super) async fn relay_reason(&mut self, ask: &AskId, reason: &str) -> Result<()> {
        let expires_at = Time::in_seconds(RELAY_SECONDS);
        sql("INSERT INTO relayed_reasons VALUES ($1, $2, $3)", &[ask, &reason, &expires_at]).run(self.conn()).await?;
        Ok(())
    }

    /// Returns true for exactly one of any concurrent callers.
    pub(super) async fn settle_ask(&mut self, id: &AskId) -> Result<bool> {
        Ok(sql("DELETE FROM asks WHERE id = $1", &[id]).run(self.conn()).await? > 0)
    }

    pub(super) async fn note_approval(&mut self, fingerprint: &str, answered_by: &str) -> Result<()> {
        let upsert = "INSERT INTO fresh_approvals VALUES ($1, $2, $3) \
            ON CONFLICT (fingerprint) DO UPDATE SET answered_by = $2, expires_at = $3";
        sql(upsert, &[&fingerprint, &answered_by, &Time::in_seconds(FRESH_SECONDS)]).run(self.conn()).await.map(drop)
    }
}

fn select(clauses: &str) -> String {
    format!(
        "SELECT card_json AS card, instance_id, credential_id, fingerprint, retry_key, prompting FROM asks {clauses}"
    )
}

fn lease(instance: &str) -> Sql {
    let upsert = "INSERT INTO instances VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET expires_at = $2";
    sql(upsert, &[&instance, &Time::in_seconds(LEASE_SECONDS)])
}
