//! Opens an entry before a call, and closes it afterwards.

use std::path::Path;

use rusqlite::params;

use super::entries::{Entry, State};
use super::pending::Session;
use super::report::Report;
use super::saving::Gap;
use super::scan::Purpose;
use super::{Journal, bytes, now};

impl Journal {
    /// Saves all that a call can change, and opens its entry. It gives what could not be saved.
    pub(super) fn begin(&self, call: Entry) -> anyhow::Result<Vec<Gap>> {
        // A session's next call shows that its last one has ended, unless a subagent made that in another worktree.
        self.close_calls(|open| {
            let is_overtaken = open.state == State::Open && open.session == call.session && open.root == call.root;
            is_overtaken || (open.deadline() < now() && open.scope.overlaps(&call.scope))
        })?;
        let gaps = self.scan(&call.scope, &call.root, Purpose::Before)?;
        self.add_entry(Entry { state: State::Open, started_at: now(), ..call })?;
        Ok(gaps)
    }

    /// Records what a call has changed, now that its agent says that it has ended.
    ///
    /// It gives a report on that call, and on each earlier call of the session that has had none.
    pub fn end(&self, session: &Session, call: &str) -> anyhow::Result<Vec<Report>> {
        let condition = "session = ?1 AND call = ?2 AND ended_at IS NULL";
        let Some(mut entry) = self.entries_where(condition, [&session.0, call])?.into_iter().next() else {
            return Ok(Vec::new());
        };
        if entry.state == State::Closed && !entry.scope.trees.is_empty() {
            // It was still running when a later call began, so what changed between calls since then was its work.
            let adopt = "UPDATE changes SET entry = ?1 \
                WHERE entry IN (SELECT id FROM entries WHERE kind = 'between' AND root = ?2 AND id > ?1)";
            self.db.execute(adopt, params![entry.id, bytes(&entry.root)])?;
        }
        // If this process is killed, the time tells a later scan which changes were made after the call.
        (entry.state, entry.ended_at) = (State::Open, Some(now()));
        self.update_entry(&entry)?;
        self.set_reported(entry.id, false)?;
        self.commit()?;

        self.scan(&entry.scope, &entry.root, Purpose::After(Some(entry.id)))?;
        entry.state = if entry.scope.has_background { State::Background } else { State::Closed };
        self.update_entry(&entry)?;
        self.finish(session)
    }

    /// Records what a session's calls have changed, for an agent that has no after-call hook.
    pub fn catch_up(&self, session: &Session) -> anyhow::Result<Vec<Report>> {
        self.close_calls(|open| open.session == session.0)?;
        self.finish(session)
    }

    fn finish(&self, session: &Session) -> anyhow::Result<Vec<Report>> {
        self.commit()?;
        self.release_kept()?;
        let reports = self.take_reports(session)?;
        self.commit()?;
        Ok(reports)
    }

    /// Records what those open calls have changed, and closes them.
    pub(super) fn close_calls(&self, which: impl Fn(&Entry) -> bool) -> anyhow::Result<()> {
        for mut call in self.open_calls()?.into_iter().filter(which) {
            if call.state == State::Open || now() <= call.deadline() {
                self.scan(&call.scope, &call.root, Purpose::After(None))?;
            }
            call.state = State::Closed;
            self.update_entry(&call)?;
        }
        Ok(())
    }

    /// The same for every call that could have changed something in a directory.
    pub(super) fn close_calls_in(&self, root: &Path) -> anyhow::Result<()> {
        self.close_calls(|call| {
            call.root == root || call.scope.covers(root) || call.scope.paths().any(|path| path.starts_with(root))
        })
    }
}
