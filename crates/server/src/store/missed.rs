//! Asks that timed out, and the allowances that people give for them.

use sayso_model::from_row;
use sayso_model::{AskId, Missed, PersonId, ProjectId, Time};

use super::reader::Columns;
use super::sql::{json, sql};
use super::{PendingAsk, Reader, Result, Scope, Store, Tx};

/// For how long a missed ask is listed, and for how long its allowance then waits for the agent.
const KEPT_SECONDS: i64 = 24 * 3600;
const MOST_LISTED: usize = 100;

/// Leaves out what has expired, and what a revoked token or an archived project could not use. `$1` is the present time.
const LISTED: &str = "SELECT card_json AS ask, p.name AS allowed_by, m.expires_at FROM missed_asks m \
    JOIN credentials c ON c.id = credential_id LEFT JOIN people p ON p.id = allowed_by_id \
    WHERE m.expires_at > $1 AND c.revoked_at IS NULL \
    AND m.project_id IN (SELECT id FROM projects WHERE archived_at IS NULL)";

/// A person's yes to the next try at a call whose ask was missed.
#[derive(Debug, Clone)]
pub(crate) struct Allowance {
    pub ask: AskId,
    pub(crate) retry_key: String,
    pub person_id: PersonId,
    pub person: String,
    pub expires_at: Time,
}

from_row!(Allowance { ask, retry_key, person_id, person, expires_at });

impl Store {
    /// The latest, newest first.
    pub(crate) async fn missed_asks(&self, reader: &Reader) -> Result<Vec<Missed>> {
        let readable = self.readable(reader, &Columns::of("m", "c.person_id"), 1);
        let select = format!("{LISTED} AND {} ORDER BY m.expires_at DESC LIMIT {MOST_LISTED}", readable.text);
        let mut missed: Vec<Missed> = sql(select, &readable.after(&[&Time::now()])).all(&self.pool).await?;
        // What is missed during an absence expires later than what is missed after an early return.
        missed.sort_by(|a, b| b.ask.created_at.cmp(&a.ask.created_at));
        Ok(missed)
    }

    pub async fn missed_ask(&self, id: &AskId) -> Result<Option<Missed>> {
        sql(format!("{LISTED} AND m.id = $2"), &[&Time::now(), id]).first(&self.pool).await
    }

    pub(crate) async fn allowances(&self, project: &ProjectId) -> Result<Vec<Allowance>> {
        let select = "SELECT m.id AS ask, retry_key, p.id AS person_id, p.name AS person, expires_at \
            FROM missed_asks m JOIN people p ON p.id = allowed_by_id WHERE project_id = $1 AND expires_at > $2";
        sql(select, &[project, &Time::now()]).all(&self.pool).await
    }

    /// Returns false if it is gone, or allowed already.
    pub async fn allow_missed(&self, project: &ProjectId, id: &AskId, by: &PersonId) -> Result<bool> {
        let allow =
            "UPDATE missed_asks SET allowed_by_id = $2, expires_at = $3 WHERE id = $1 AND allowed_by_id IS NULL";
        self.change(Scope::Project(project), sql(allow, &[id, by, &Time::in_seconds(KEPT_SECONDS)])).await
    }

    /// Takes back an unused allowance, and leaves its ask listed.
    pub(crate) async fn withdraw_allowance(&self, project: &ProjectId, id: &AskId) -> Result<bool> {
        self.change(Scope::Project(project), sql("UPDATE missed_asks SET allowed_by_id = NULL WHERE id = $1", &[id]))
            .await
    }

    /// Returns false if it is gone.
    pub(crate) async fn remove_missed(&self, project: &ProjectId, id: &AskId) -> Result<bool> {
        let mut tx = self.write().await?;
        if sql("DELETE FROM missed_asks WHERE id = $1", &[id]).run(tx.conn()).await? == 0 {
            return Ok(false);
        }
        tx.release_inputs().await?;
        tx.commit_change(Scope::Project(project)).await.map(|()| true)
    }
}

impl Tx {
    /// Lists the ask, unless the same call is listed already.
    pub(super) async fn note_missed(
        &mut self,
        PendingAsk { card, credential_id, retry_key, .. }: &PendingAsk,
        kept_from: &Time,
    ) -> Result<()> {
        let insert = "INSERT INTO missed_asks (id, project_id, credential_id, retry_key, card_json, expires_at, is_shared) \
            SELECT $1, $2, $3, $4, $5, $6, $8 \
            WHERE NOT EXISTS (SELECT 1 FROM missed_asks WHERE project_id = $2 AND retry_key = $4 AND expires_at > $7)";
        let (now, expires_at) =
            (Time::now(), Time::from(kept_from.timestamp() + jiff::SignedDuration::from_secs(KEPT_SECONDS)));
        sql(
            insert,
            &[&card.id, &card.project_id, credential_id, retry_key, &json(card), &expires_at, &now, &card.shared],
        )
        .run(self.conn())
        .await
        .map(drop)
    }

    /// A new ask takes the place of a missed one for the same call, so that one answer settles both.
    pub(super) async fn supersede_missed(&mut self, ask: &PendingAsk) -> Result<()> {
        let delete = "DELETE FROM missed_asks WHERE project_id = $1 AND retry_key = $2 AND allowed_by_id IS NULL";
        sql(delete, &[&ask.card.project_id, &ask.retry_key]).run(self.conn()).await.map(drop)
    }

    pub(super) async fn spend_allowance(&mut self, ask: &AskId) -> Result<()> {
        sql("DELETE FROM missed_asks WHERE id = $1", &[ask]).run(self.conn()).await.map(drop)
    }
}
