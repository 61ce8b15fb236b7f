//! What came of allowed calls, as their callers reported it.

use sayso_model::column::Json;
use sayso_model::from_row;
use sayso_model::{CallResult, Entry, PersonId, Time};

use super::reader::Columns;
use super::sql::{json, sql};
use super::{Reader, Result, Store};

const MOST_LOSSES: usize = 20;

pub(crate) struct StoredResult {
    pub decision_id: i64,
    pub result_json: Json<CallResult>,
    pub reported_at: Time,
}

from_row!(StoredResult { decision_id, result_json, reported_at });

impl Store {
    /// The newest row that allowed that person's call with that id in that session.
    pub(crate) async fn allow_of(&self, person: &PersonId, session: &str, tool_use: &str) -> Result<Option<i64>> {
        let select = format!(
            "SELECT id FROM tool_permission_log WHERE session_id = $1 AND tool_use_id = $2 AND decision = 'allow' \
             AND {} = $3 ORDER BY id DESC LIMIT 1",
            self.dialect.json_field("context_json", "person_id")
        );
        sql(select, &[&session, &tool_use, person]).value(&self.pool).await
    }

    /// A later result for the same call replaces the earlier one.
    pub(crate) async fn save_result(&self, call: &Entry, result: &CallResult) -> Result<()> {
        let is_loss = result.changes.as_ref().is_some_and(|changes| changes.lost.count > 0);
        let upsert = "INSERT INTO call_results VALUES ($1, $2, $3, $4, $5, $6, $7) \
            ON CONFLICT (decision_id) DO UPDATE SET result_json = $3, reported_at = $4, is_open_loss = $5";
        let (person, is_shared) = (&call.context.person_id, &call.context.shared);
        let save = sql(upsert, &[&call.id, &call.project_id, &json(result), &Time::now(), &is_loss, person, is_shared]);
        self.write_one(save).await.map(drop)
    }

    pub(crate) async fn results_of(&self, reader: &Reader, decisions: &[i64]) -> Result<Vec<StoredResult>> {
        let (given, readable) = (self.dialect.items_of("$1"), self.readable(reader, &Columns::of("r", "person_id"), 1));
        let select = format!(
            "SELECT * FROM call_results r \
             WHERE decision_id IN (WITH given (id) AS ({given}) SELECT CAST(id AS BIGINT) FROM given) AND {}",
            readable.text
        );
        sql(select, &readable.after(&[&json(&decisions)])).all(&self.pool).await
    }

    /// The latest that nobody has dismissed, newest first.
    pub(crate) async fn open_losses(&self, reader: &Reader) -> Result<Vec<StoredResult>> {
        let readable = self.readable(reader, &Columns::of("r", "person_id"), 0);
        let select = format!(
            "SELECT * FROM call_results r WHERE is_open_loss = 1 AND {} ORDER BY decision_id DESC LIMIT {MOST_LOSSES}",
            readable.text
        );
        sql(select, &readable.after(&[])).all(&self.pool).await
    }

    pub(crate) async fn dismiss_loss(&self, decision: i64) -> Result<()> {
        self.write_one(sql("UPDATE call_results SET is_open_loss = 0 WHERE decision_id = $1", &[&decision]))
            .await
            .map(drop)
    }
}
