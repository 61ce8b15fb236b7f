//! Keeps a call that was judged offline from being logged twice.

use sayso_model::Time;

use super::sql::sql;
use super::{Consequence, Result, Tx, Write};

/// For how long a hook may send a call again, if it never heard that the call was logged.
const REMEMBERED_SECONDS: i64 = 90 * 86_400;

impl Tx {
    /// Whether the write is of an offline call that the log has already. If it is new, it is noted.
    pub(super) async fn has_offline_call(&mut self, write: &Write) -> Result<bool> {
        let offline = write.consequences.iter().find_map(|consequence| match consequence {
            Consequence::OfflineCall { id, was_sent } => Some((id, *was_sent)),
            _ => None,
        });
        let Some((id, was_sent)) = offline else { return Ok(false) };
        let note = "INSERT INTO offline_calls VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id";
        if sql(note, &[id, &Time::in_seconds(REMEMBERED_SECONDS)]).value::<String>(self.conn()).await?.is_none() {
            return Ok(true);
        } else if !was_sent {
            return Ok(false);
        }
        // The server may have logged the request and then failed to answer. Its row stands, unless it tells another story.
        let row = &write.row;
        let latest = "SELECT decision FROM tool_permission_log WHERE session_id = $1 AND tool_use_id = $2 AND input_json = $3 \
            ORDER BY id DESC LIMIT 1";
        let logged: Option<String> =
            sql(latest, &[&row.session_id, &row.tool_use_id, &row.input_json]).value(self.conn()).await?;
        Ok(logged.is_some_and(|decision| (decision == "allow") == (row.decision == "allow")))
    }
}
