//! What came of allowed calls, as their callers reported it.

use sayso_model::column::Json;
use sayso_model::from_row;
use sayso_model::{CallResult, ProjectId, Time};

use super::sql::{json, sql};
use super::{Result, Store};

const MOST_LOSSES: usize = 20;

pub(crate) struct StoredResult {
    pub decision_id: i64,
    pub project_id: ProjectId,
    pub result_json: Json<CallResult>,
    pub reported_at: Time,
}

from_row!(StoredResult { decision_id, project_id, result_json, reported_at });

impl Store {
    /// The newest row that allowed the call with that id in that session.
    pub(crate) async fn allow_of(&self, session: &str, tool_use: &str) -> Result<Option<i64>> {
        let select = "SELECT id FROM tool_permission_log WHERE session_id = $1 AND tool_use_id = $2 AND decision = 'allow' \
            ORDER BY id DESC LIMIT 1";
        sql(select, &[&session, &tool_use]).value(&self.pool).await
    }

    /// A later result for the same call replaces the earlier one.
    pub(crate) async fn save_result(&self, decision: i64, project: &ProjectId, result: &CallResult) -> Result<()> {
        let is_loss = result.changes.as_ref().is_some_and(|changes| changes.lost.count > 0);
        let upsert = "INSERT INTO call_results VALUES ($1, $2, $3, $4, $5) \
            ON CONFLICT (decision_id) DO UPDATE SET result_json = $3, reported_at = $4, is_open_loss = $5";
        self.write_one(sql(upsert, &[&decision, project, &json(result), &Time::now(), &is_loss])).await.map(drop)
    }

    pub(crate) async fn results_of(&self, decisions: &[i64]) -> Result<Vec<StoredResult>> {
        let given = self.dialect.items_of("$1");
        let select = format!(
            "SELECT * FROM call_results WHERE decision_id IN (WITH given (id) AS ({given}) SELECT CAST(id AS BIGINT) FROM given)"
        );
        sql(select, &[&json(&decisions)]).all(&self.pool).await
    }

    /// The latest that nobody has dismissed, in those projects or in all; newest first.
    pub(crate) async fn open_losses(&self, projects: Option<&[ProjectId]>) -> Result<Vec<StoredResult>> {
        let among = self.dialect.items_of("$2");
        let select = format!(
            "SELECT * FROM call_results WHERE is_open_loss = 1 AND ($1 = 1 OR project_id IN ({among})) \
             ORDER BY decision_id DESC LIMIT {MOST_LOSSES}"
        );
        sql(select, &[&projects.is_none(), &json(&projects.unwrap_or_default())]).all(&self.pool).await
    }

    pub(crate) async fn dismiss_loss(&self, decision: i64) -> Result<()> {
        self.write_one(sql("UPDATE call_results SET is_open_loss = 0 WHERE decision_id = $1", &[&decision]))
            .await
            .map(drop)
    }
}
