//! The projects that the journal has seen. It follows one whose directory is renamed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use rusqlite::{OptionalExtension, params};

use super::saving::Gap;
use super::{Journal, bounds_beneath, bytes, now, path_of};

/// A project's row is written at most this often, in microseconds.
const REFRESH_AFTER: i64 = 3600 * 1_000_000;

impl Journal {
    /// Notes that a project is in use. Once an hour, that also removes the entries which have expired.
    pub(super) fn enter(&self, root: &Path) -> anyhow::Result<()> {
        let select = "SELECT seen_at FROM projects WHERE root = ?1";
        let seen_at: Option<i64> = self.db.query_one(select, [bytes(root)], |row| row.get(0)).optional()?;
        if seen_at.is_some_and(|seen_at| now() - seen_at < REFRESH_AFTER) {
            return Ok(());
        }
        self.follow_rename(root)?;
        let upsert = "INSERT INTO projects (root, identity, seen_at) VALUES (?1, ?2, ?3) \
            ON CONFLICT DO UPDATE SET identity = ?2, seen_at = ?3";
        self.db.execute(upsert, params![bytes(root), identity(root), now()])?;
        self.expire()
    }

    /// If this directory is a known project under a new name, moves all that is saved of it to that name.
    pub(super) fn follow_rename(&self, root: &Path) -> anyhow::Result<()> {
        let select = "SELECT root FROM projects WHERE identity = ?1 AND identity <> '' AND root <> ?2 \
            AND NOT EXISTS (SELECT 1 FROM projects WHERE root = ?2)";
        let old: Option<Vec<u8>> =
            self.db.query_row(select, params![identity(root), bytes(root)], |row| row.get(0)).optional()?;
        // A bind mount shows one directory under two names.
        let Some(old) = old.map(|old| path_of(&old)).filter(|old| identity(old) != identity(root)) else {
            return Ok(());
        };

        let moved = |path: &PathBuf| {
            path.strip_prefix(&old).map_or_else(|_| path.clone(), |rest| root.join(rest).components().collect())
        };
        for mut entry in self.entries_where("1", [])? {
            entry.scope.trees.iter_mut().chain(&mut entry.scope.named).for_each(|path| *path = moved(path));
            self.update_entry(&entry)?;
        }
        let [from, to] = bounds_beneath(&old);
        let git = ", git_directory = git_directory + length(?4) - length(?1)";
        for (table, column, more) in
            [("known", "directory", git), ("changes", "path", git), ("entries", "root", ""), ("projects", "root", "")]
        {
            let update = format!(
                "UPDATE OR REPLACE {table} SET {column} = unhex(hex(?4) || hex(substr({column}, length(?1) + 1))){more} \
                 WHERE {column} = ?1 OR ({column} >= ?2 AND {column} < ?3)"
            );
            self.db.execute(&update, params![bytes(&old), from, to, bytes(root)])?;
        }
        Ok(())
    }

    /// The known projects, the one that was used longest ago first, each with the time of that use.
    pub(super) fn projects(&self) -> anyhow::Result<Vec<(PathBuf, i64)>> {
        let mut select = self.db.prepare("SELECT root, seen_at FROM projects ORDER BY seen_at")?;
        let rows = select.query_map([], |row| Ok((path_of(row.get_ref(0)?.as_blob()?), row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// What undo does not cover in a project, as its last scan found.
    pub fn gaps(&self, root: &Path) -> anyhow::Result<Vec<Gap>> {
        let mut select = self.db.prepare_cached("SELECT gaps FROM projects WHERE root = ?1")?;
        let json: Option<String> = select.query_one([bytes(root)], |row| row.get(0)).optional()?;
        Ok(json.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default())
    }

    /// Replaces a project's gaps, and gives those that are new.
    pub(super) fn set_gaps(&self, root: &Path, mut gaps: Vec<Gap>) -> anyhow::Result<Vec<Gap>> {
        let known = self.gaps(root)?;
        if gaps != known {
            self.db.execute(
                "UPDATE projects SET gaps = ?2 WHERE root = ?1",
                params![bytes(root), serde_json::to_string(&gaps)?],
            )?;
        }
        gaps.retain(|gap| !known.contains(gap));
        Ok(gaps)
    }
}

/// Empty if the filesystem records no birth time, since an inode's number alone is soon used again.
fn identity(directory: &Path) -> String {
    let found = || {
        let found = fs::metadata(directory).ok()?;
        Some(format!("{}-{}", found.ino(), found.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos()))
    };
    found().unwrap_or_default()
}
