//! The database's background work: listening for other replicas, indexing for search, and removing what is old.

use std::time::Duration;

use sayso_model::Time;

use super::credentials::RESTORE_SECONDS;
use super::sql::sql;
use super::{Result, Store};

const TIDY_EVERY: Duration = Duration::from_secs(3600);
const INDEX_EVERY: Duration = Duration::from_millis(500);
/// Fewer rows than this are left for the next search to index, which is quick.
const WORTH_INDEXING: i64 = 500;

/// The tables whose rows have an `expires_at`. Readers check it themselves, so deleting only saves space.
const EXPIRING: [&str; 8] = [
    "credentials",
    "fresh_approvals",
    "instances",
    "missed_asks",
    "offline_calls",
    "relayed_reasons",
    "sign_in_attempts",
    "standing_approvals",
];

impl Store {
    /// It never returns. With no `retain_days`, the log keeps every row.
    pub async fn upkeep(self, retain_days: Option<u32>) {
        let tidying = async {
            loop {
                if let Err(error) = self.tidy(retain_days).await {
                    tracing::warn!(%error, "cannot remove old rows");
                }
                tokio::time::sleep(TIDY_EVERY).await;
            }
        };
        let indexing = async {
            loop {
                tokio::time::sleep(INDEX_EVERY).await;
                // The next search tries again, and reports the cause.
                let _ = self.index_words(WORTH_INDEXING).await;
            }
        };
        tokio::join!(self.relay_news(), tidying, indexing);
    }

    async fn tidy(&self, retain_days: Option<u32>) -> Result<()> {
        let mut tx = self.write().await?;
        for table in EXPIRING {
            sql(format!("DELETE FROM {table} WHERE expires_at < $1"), &[&Time::now()]).run(tx.conn()).await?;
        }
        for table in ["credentials", "standing_approvals"] {
            let delete = format!("DELETE FROM {table} WHERE revoked_at < $1");
            sql(delete, &[&Time::in_seconds(-RESTORE_SECONDS)]).run(tx.conn()).await?;
        }
        tx.release_inputs().await?;
        let Some(days) = retain_days else { return tx.commit().await };

        let oldest = Time::in_seconds(-i64::from(days) * 86_400);
        for delete in [
            // A verdict on an idle session is the same as on one that has no row.
            "DELETE FROM agent_sessions WHERE last_seen_at < $1 AND paused = 0 AND phase = 'idle'",
            "DELETE FROM machine_agents WHERE last_seen_at < $1",
            "DELETE FROM unclaimed_origins WHERE last_seen_at < $1",
        ] {
            sql(delete, &[&oldest]).run(tx.conn()).await?;
        }
        // `used_at` is behind by an hour at most, and an answer's row comes within an hour of its ask's.
        let unused_since = Time::in_seconds(-(i64::from(days) + 1) * 86_400);
        sql("DELETE FROM call_facts WHERE used_at < $1", &[&unused_since]).run(tx.conn()).await?;
        tx.commit().await?;
        self.prune(&oldest).await
    }
}
