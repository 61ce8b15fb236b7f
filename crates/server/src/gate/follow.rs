//! Follows the log, which is the authority on asks, and passes what it finds to waiting callers and open streams.

use std::collections::HashMap;

use sayso_model::column::Json;
use sayso_model::{Event, Outcome, ProjectId, Readership, Settled};

use super::Gate;
use crate::error::Result;
use crate::store::{self, AskRow, Head, PATIENCE};

const READ_AT_ONCE: usize = 128;

/// The last change and the last row that have been passed on.
pub(super) struct Position {
    epoch: i64,
    row: i64,
}

impl Position {
    pub(super) const fn at(head: &Head) -> Self {
        Self { epoch: head.epoch, row: head.last_id }
    }
}

impl Gate {
    /// Passes on all that any replica has committed so far.
    pub(super) async fn catch_up(&self) -> Result<()> {
        tokio::time::timeout(PATIENCE, self.read_log()).await.map_err(|_| store::Error::silent())?
    }

    /// This future is safe to cancel, because reading a row twice does no harm.
    async fn read_log(&self) -> Result<()> {
        let mut position = self.followed.lock().await;
        let head = self.store.head().await?;
        let has_grown = head.last_id > position.row;
        // Progress is kept, so that a backlog too long for one try still shrinks.
        while position.row < head.last_id {
            position.row = self.pass_on_asks(position.row, head.last_id).await?;
        }
        if has_grown {
            self.inbox.publish(None, Event::Logged);
        }
        if head.epoch != position.epoch {
            self.pass_on_changes(position.epoch).await?;
        }
        *position = Position::at(&head);
        Ok(())
    }

    /// A change to one project is sent only to the streams that follow that project.
    async fn pass_on_changes(&self, after: i64) -> Result<()> {
        let mut changed = self.refresh_snapshots().await?;
        changed.retain(|(_, epoch)| *epoch > after);
        // People follow their own calls in the catch-all without a role there.
        let is_for_all = |project: &ProjectId| project.is_baseline() || project.is_catch_all();
        let only = changed.pop().filter(|(project, _)| changed.is_empty() && !is_for_all(project));
        self.inbox.publish(only.map(|(project, _)| Readership::of_project(&project)), Event::Changed);
        Ok(())
    }

    /// Passes on the first asks and answers between those rows, and returns the id of the last row read.
    async fn pass_on_asks(&self, after: i64, last: i64) -> Result<i64> {
        let rows = self.store.ask_rows(after, last, READ_AT_ONCE).await?;
        let last = rows.get(READ_AT_ONCE - 1).map_or(last, |row| row.id);
        let any_ask = rows.iter().any(|row| row.answer.is_none());
        let mut raised = if any_ask { self.store.pending_asks_among(after, last).await? } else { HashMap::new() };
        for row in rows {
            let (readership, AskRow { id, ask_id, answer, answered_by, .. }) = (row.readership(), row);
            if let Some(Json(verdict)) = answer {
                let settled = Settled::new(ask_id.clone(), readership.project.clone(), &verdict, answered_by);
                self.inbox.remove(readership, settled);
                self.waiting.release(&ask_id, Outcome::of(id, verdict));
            } else if let Some(ask) = raised.remove(&ask_id) {
                self.inbox.add(ask);
            }
        }
        Ok(last)
    }
}
