//! Keeps the journal within its limits of age and size.

use std::path::Path;

use rusqlite::params;

use super::entries::{Entry, KEPT};
use super::node::Item;
use super::scope::Scope;
use super::{Journal, bytes, now};

/// The journal leaves this much of the disk free.
const SPARE: u64 = 64 << 20;

impl Journal {
    /// How many bytes the database holds.
    pub(super) fn size(&self) -> anyhow::Result<u64> {
        let pragma = |name| self.db.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        Ok(((pragma("page_count")? - pragma("freelist_count")?) * pragma("page_size")?) as u64)
    }

    /// How many more bytes fit, under the limit and on the disk.
    pub(super) fn room(&self) -> anyhow::Result<u64> {
        let disk = rustix::fs::statvfs(&self.directory)?;
        // New bytes are in the write-ahead log and in the database at once.
        let free = disk.f_bavail.saturating_mul(disk.f_frsize).saturating_sub(SPARE) / 2;
        Ok(self.limit.saturating_sub(self.size()?).min(free))
    }

    /// Removes the entries that are a week old, and the projects that have not been used for as long.
    pub(super) fn expire(&self) -> anyhow::Result<()> {
        let idle: Vec<_> = self.projects()?.into_iter().filter(|(_, seen_at)| *seen_at < now() - KEPT).collect();
        idle.iter().try_for_each(|(root, _)| self.forget_project(root))?;
        let has_removed = self.remove_entries(&self.entries_where("expires_at < ?1", [now()])?)?;
        if has_removed || !idle.is_empty() { self.sweep() } else { Ok(()) }
    }

    /// Also forgets the paths beyond the projects that only these entries were about. False if there are none.
    fn remove_entries(&self, entries: &[Entry]) -> anyhow::Result<bool> {
        if entries.is_empty() {
            return Ok(false);
        }
        for entry in entries {
            self.db.prepare_cached("DELETE FROM entries WHERE id = ?1")?.execute([entry.id])?;
        }
        let mut scopes: Vec<_> = self.entries_where("1", [])?.into_iter().map(|entry| entry.scope).collect();
        scopes.push(Scope::of_named(self.projects()?.into_iter().map(|(root, _)| root).collect()));
        let in_use = Scope::joined(scopes.iter());
        for path in Scope::joined(entries.iter().map(|entry| &entry.scope)).paths() {
            if !in_use.paths().any(|used| used.starts_with(path) || path.starts_with(used)) {
                self.forget(path)?;
            }
        }
        Ok(true)
    }

    /// Frees room for that many bytes and a quarter of the limit, if it can. The oldest entries go first, and then the
    /// saved files of other projects. The newest call that changed something stays, and so does any that is running.
    pub(super) fn make_room(&self, wanted: u64, scope: &Scope) -> anyhow::Result<()> {
        let is_enough = || anyhow::Ok(self.size()? + wanted + self.limit / 4 <= self.limit && self.room()? >= wanted);
        let removable = "state = 'closed' AND id < (SELECT max(entry) FROM changes JOIN entries ON entries.id = entry \
            WHERE matters AND kind = 'call')";
        while !is_enough()? {
            let entries = self.entries_where(removable, [])?;
            if !self.remove_entries(&entries[entries.len() * 3 / 4..])? {
                break;
            }
            self.sweep()?;
        }
        let running = self.open_calls()?;
        for (root, _) in self.projects()? {
            let project = Scope::of_named(vec![root.clone()]);
            let is_in_use = project.overlaps(scope) || running.iter().any(|call| project.overlaps(&call.scope));
            if !is_in_use && self.room()? < wanted + self.limit / 8 {
                self.forget_project(&root)?;
                self.sweep()?;
            }
        }
        Ok(())
    }

    /// Applies a limit that has been lowered.
    pub fn shrink(&self) -> anyhow::Result<()> {
        if self.size()? > self.limit {
            self.make_room(0, &Scope::default())?;
        }
        self.release_kept()?;
        self.commit()
    }

    /// Forgets a project's present state. Its entries stay, and its next call saves it again.
    fn forget_project(&self, root: &Path) -> anyhow::Result<()> {
        self.db.execute("DELETE FROM projects WHERE root = ?1", params![bytes(root)])?;
        let others = self.projects()?;
        let is_shared = others.iter().any(|(other, _)| other.starts_with(root) || root.starts_with(other));
        if is_shared { Ok(()) } else { self.forget(root) }
    }

    fn forget(&self, path: &Path) -> anyhow::Result<()> {
        self.forget_beneath(path)?;
        self.remember(&Item::plain(path.to_owned()), None, None)
    }

    fn sweep(&self) -> anyhow::Result<()> {
        self.sweep_contents()?;
        // This pragma frees one page for each row that is read from it.
        Ok(self.db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
    }
}
