//! The log's hash chain: extending it, checking it, and cutting off its old end.

use sayso_model::from_row;
use std::fmt;
use std::str::FromStr;

use sayso_model::Time;
use sha2::{Digest, Sha256};

use super::sql::{Cell, sql};
use super::{Dialect, Result, Row, Store};

/// The hash before the first row.
pub(super) const START: &str = "0000000000000000000000000000000000000000000000000000000000000000";

const ROWS_AT_ONCE: i64 = 1000;

/// A row's id and hash, written `ID:HASH`. It vouches for that row and all before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub id: i64,
    hash: String,
}

from_row!(Checkpoint { id, hash });

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.id, self.hash)
    }
}

impl FromStr for Checkpoint {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parts = text.trim().split_once(':').filter(|(_, hash)| hash.len() == START.len());
        parts
            .and_then(|(id, hash)| Some(Self { id: id.parse().ok()?, hash: hash.to_ascii_lowercase() }))
            .ok_or("a head is ID:HASH, as `sayso log verify` prints it")
    }
}

/// Why the log cannot be trusted.
#[derive(Debug, thiserror::Error)]
pub enum Broken {
    #[error("row {0} is missing")]
    Missing(i64),
    #[error("row {0} was changed")]
    Changed(i64),
    #[error("row {0} was not written by Sayso")]
    Stray(i64),
    #[error("the log up to row {0} is not the one that your head vouches for")]
    Rewritten(i64),
    #[error("row {0} is gone with the rows that retention removed, so your head cannot be checked; use a newer one")]
    TooOld(i64),
}

pub(super) fn hash(previous: &str, row: &Row) -> String {
    let mut hasher = Sha256::new_with_prefix(previous);
    for cell in row.cells() {
        match cell.cell() {
            Cell::Text(None) | Cell::Integer(None) => hasher.update(b"n"),
            Cell::Integer(Some(number)) => {
                hasher.update(b"i");
                hasher.update(number.to_be_bytes());
            }
            Cell::Text(Some(text)) => {
                hasher.update(b"t");
                hasher.update((text.len() as u64).to_be_bytes());
                hasher.update(text.as_bytes());
            }
        }
    }
    hex::encode(hasher.finalize())
}

impl Store {
    /// Checks every row, and `kept` if given. A sound chain gives the checkpoints before its first row and of its last.
    pub async fn verify(
        &self,
        kept: Option<&Checkpoint>,
    ) -> Result<std::result::Result<(Checkpoint, Checkpoint), Broken>> {
        loop {
            let head = self.head().await?;
            let start = Checkpoint { id: head.pruned_id, hash: head.pruned_hash };
            let end = Checkpoint { id: head.last_id, hash: head.last_hash };
            let broken = self.first_break(&start, &end, kept).await?;
            // Retention may have removed rows under the reader.
            if broken.is_none() || self.head().await?.pruned_id == start.id {
                return Ok(broken.map_or(Ok((start, end)), Err));
            }
        }
    }

    async fn first_break(
        &self,
        start: &Checkpoint,
        end: &Checkpoint,
        kept: Option<&Checkpoint>,
    ) -> Result<Option<Broken>> {
        let stray = "SELECT id FROM tool_permission_log \
            WHERE id <= (SELECT pruned_id FROM head) OR id > (SELECT last_id FROM head) LIMIT 1";
        if let Some(id) = sql(stray, &[]).value(&self.pool).await? {
            return Ok(Some(Broken::Stray(id)));
        }
        let contradicts = |found: &Checkpoint| kept.is_some_and(|kept| kept.id == found.id && kept != found);
        let mut at = start.clone();
        while at.id < end.id && !contradicts(&at) {
            let last = end.id.min(at.id + ROWS_AT_ONCE);
            let mut rows =
                self.rows_where("WHERE id > $1 AND id <= $2 ORDER BY id", &[&at.id, &last]).await?.into_iter();
            while at.id < last && !contradicts(&at) {
                let Some(row) = rows.next().filter(|row| row.id == at.id + 1) else {
                    return Ok(Some(Broken::Missing(at.id + 1)));
                };
                if row.hash != hash(&at.hash, &row) {
                    return Ok(Some(Broken::Changed(row.id)));
                }
                at = Checkpoint { id: row.id, hash: row.hash };
            }
        }
        Ok(match kept {
            _ if contradicts(&at) => Some(Broken::Rewritten(at.id)),
            _ if at != *end => Some(Broken::Changed(at.id)),
            Some(kept) if kept.id > end.id => Some(Broken::Missing(end.id + 1)),
            Some(kept) if kept.id < start.id => Some(Broken::TooOld(kept.id)),
            _ => None,
        })
    }

    /// Removes the oldest rows, up to the first that is as new as `before`, a few at a time so that calls go on.
    pub(super) async fn prune(&self, before: &Time) -> Result<()> {
        loop {
            let mut tx = self.write().await?;
            let limit = tx.head.pruned_id + ROWS_AT_ONCE;
            let last = "SELECT id, hash FROM tool_permission_log WHERE id <= $2 AND id < COALESCE(\
                (SELECT MIN(id) FROM tool_permission_log WHERE id <= $2 AND created_at >= $1), $2 + 1) \
                ORDER BY id DESC LIMIT 1";
            let Some::<Checkpoint>(last) = sql(last, &[before, &limit]).first(tx.conn()).await? else { return Ok(()) };
            if self.dialect == Dialect::Sqlite {
                let unindex = "INSERT INTO log_words (log_words, rowid, words) \
                    SELECT 'delete', id, words FROM tool_permission_log \
                    WHERE id <= $1 AND id <= (SELECT last_id FROM log_words_head)";
                sql(unindex, &[&last.id]).run(tx.conn()).await?;
            }
            sql("DELETE FROM tool_permission_log WHERE id <= $1", &[&last.id]).run(tx.conn()).await?;
            sql("DELETE FROM call_results WHERE decision_id <= $1", &[&last.id]).run(tx.conn()).await?;
            sql("UPDATE head SET pruned_id = $1, pruned_hash = $2", &[&last.id, &last.hash]).run(tx.conn()).await?;
            tx.commit().await?;
        }
    }
}
