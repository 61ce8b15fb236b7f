//! Which files a session made itself, so that deleting them loses nobody else's work.

use std::collections::hash_map::Entry as Slot;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Journal;
use super::changes::Change;
use super::node::{Content, Node};

/// How many moves of one file are followed.
const MOST_MOVES: usize = 8;

pub(super) struct Authorship<'a> {
    journal: &'a Journal,
    /// The session's entries.
    entries: HashSet<i64>,
    sources: HashMap<i64, Sources>,
}

/// Where the files that one entry wrote may have come from.
struct Sources {
    /// The files that it deleted, by their content. One that it wrote with the same content was only moved.
    deleted: HashMap<Content, Change>,
    has_changed_the_stash: bool,
}

impl<'a> Authorship<'a> {
    pub(super) fn of(journal: &'a Journal, session: &str) -> anyhow::Result<Self> {
        // An agent that names no session could have made the file on any day.
        let mut select =
            journal.db.prepare_cached("SELECT id FROM entries WHERE session = ?1 AND session NOT LIKE '% '")?;
        let entries = select.query_map([session], |row| row.get(0))?.collect::<Result<_, _>>()?;
        Ok(Self { journal, entries, sources: HashMap::new() })
    }

    /// Whether the session made the file, and nobody else had changed it before the change with that id.
    pub(super) fn has_made(&mut self, path: &Path, before: i64) -> anyhow::Result<bool> {
        self.follow(path, before, MOST_MOVES)
    }

    /// Whether the session wrote the version that the change with that id replaced.
    pub(super) fn has_written(&self, path: &Path, before: i64) -> anyhow::Result<bool> {
        let last = "id = (SELECT max(id) FROM changes WHERE path = ?1 AND id < ?2)";
        let last = self.journal.changes_where(last, (super::bytes(path), before))?;
        Ok(last.iter().any(|change| self.entries.contains(&change.entry)))
    }

    fn follow(&mut self, path: &Path, before: i64, moves: usize) -> anyhow::Result<bool> {
        let history = if self.entries.is_empty() { Vec::new() } else { self.journal.history_of(path)? };
        for change in history.iter().rev().filter(|change| change.id < before) {
            if !self.entries.contains(&change.entry) {
                return Ok(false);
            }
            let sources = self.sources_of(change.entry)?;
            let source = change.after.as_ref().and_then(Node::content).and_then(|content| sources.deleted.get(content));
            match source.cloned() {
                _ if sources.has_changed_the_stash => return Ok(false),
                Some(source) if moves == 0 || !self.follow(&source.item.path, source.id, moves - 1)? => {
                    return Ok(false);
                }
                _ if change.before.is_none() => return Ok(true),
                _ => {}
            }
        }
        Ok(false)
    }

    fn sources_of(&mut self, entry: i64) -> anyhow::Result<&Sources> {
        Ok(match self.sources.entry(entry) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(slot) => {
                let changes =
                    self.journal.changes_where("entry = ?1 AND (after IS NULL OR git_directory > 0)", [entry])?;
                let has_changed_the_stash = changes.iter().any(|change| change.item.is_git("refs/stash"));
                let deleted = changes.into_iter().filter(|change| change.after.is_none());
                let deleted = deleted.filter_map(|change| Some((change.before.as_ref()?.content()?.clone(), change)));
                slot.insert(Sources { deleted: deleted.collect(), has_changed_the_stash })
            }
        })
    }
}
