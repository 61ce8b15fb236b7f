//! Keeps a call that was judged offline from being logged twice.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sayso_model::Time;

use super::sql::sql;
use super::{Consequence, Result, Row, Tx, Write};

/// For how long a hook may send a call again, if it never heard that the call was logged.
const REMEMBERED_SECONDS: i64 = 90 * 86_400;

/// A hook has one request under way when its server hangs, so this covers that many agents.
const MOST_OVERTAKEN: usize = 256;

/// The latest offline rows whose first requests may still be on their way through this server, each with its id.
#[derive(Default)]
pub(super) struct Overtaken(VecDeque<(u64, i64)>);

impl Overtaken {
    /// Notes a write that has got this id, if it is such a row.
    pub(super) fn note(&mut self, write: &Write, id: i64) {
        self.0.extend(write.resent_call().map(|call| (call, id)));
        self.0.drain(..self.0.len().saturating_sub(MOST_OVERTAKEN));
    }

    /// The id of the offline row that has overtaken this write, if there is one.
    pub(super) fn take(&mut self, write: &Write) -> Option<i64> {
        let may_be_late = !self.0.is_empty() && write.raises.is_none() && write.settles.is_none();
        let call = may_be_late.then(|| identity(&write.row))??;
        let place = self.0.iter().position(|(other, _)| *other == call)?;
        self.0.remove(place).map(|(_, id)| id)
    }
}

impl Write {
    /// The id of its offline call, if it is of one, and whether the hook had sent that call before.
    fn offline_call(&self) -> Option<(&String, bool)> {
        self.consequences.iter().find_map(|consequence| match consequence {
            Consequence::OfflineCall { id, was_sent } => Some((id, *was_sent)),
            _ => None,
        })
    }

    /// The identity of its call, if it is an offline row of one that was sent before.
    fn resent_call(&self) -> Option<u64> {
        let (_, was_sent) = self.offline_call()?;
        was_sent.then(|| identity(&self.row))?
    }

    /// Whether it is an offline row whose first request is among rows that are about to be written.
    pub(super) fn repeats(&self, rows: &[&mut Row]) -> bool {
        self.resent_call().is_some_and(|call| rows.iter().any(|row| identity(row) == Some(call)))
    }
}

/// What two rows share if they tell the same of one call.
fn identity(row: &Row) -> Option<u64> {
    let call = (&row.project_id, &row.session_id, row.tool_use_id.as_ref()?, &row.input_json, row.decision == "allow");
    Some(BuildHasherDefault::<DefaultHasher>::default().hash_one(call))
}

impl Tx {
    /// Whether the write is of an offline call that the log has already. If it is new, it is noted.
    pub(super) async fn has_offline_call(&mut self, write: &Write) -> Result<bool> {
        let Some((id, was_sent)) = write.offline_call() else { return Ok(false) };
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
