//! The table of each path's last known state.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rusqlite::{OptionalExtension, params};

use super::node::{Item, Node};
use super::{Journal, bounds_beneath, bytes, path_of};

const BENEATH: &str = "directory = ?1 OR (directory >= ?2 AND directory < ?3)";

impl Journal {
    pub(super) fn known(&self, item: &Item) -> anyhow::Result<Option<Node>> {
        let mut select = self.db.prepare_cached("SELECT node FROM known WHERE directory = ?1 AND name = ?2")?;
        Ok(select.query_one(item.key(), |row| row.get(0)).optional()?)
    }

    pub(super) fn stamp(&self, item: &Item) -> anyhow::Result<Option<i64>> {
        let mut select = self.db.prepare_cached("SELECT stamp FROM known WHERE directory = ?1 AND name = ?2")?;
        Ok(select.query_one(item.key(), |row| row.get(0)).optional()?.flatten())
    }

    /// The stamp of each known entry of a directory, by its name.
    pub(super) fn stamps_in(&self, directory: &Path) -> anyhow::Result<HashMap<OsString, Option<i64>>> {
        let mut select = self.db.prepare_cached("SELECT name, stamp FROM known WHERE directory = ?1")?;
        let rows = select.query_map([bytes(directory)], |row| {
            Ok((OsStr::from_bytes(row.get_ref(0)?.as_blob()?).into(), row.get(1)?))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Calls `visit` with everything that is known beneath a directory, each directory before its entries.
    pub(super) fn each_beneath(
        &self,
        directory: &Path,
        mut visit: impl FnMut(Item, Node) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let select = format!("SELECT directory, name, git_directory, node FROM known WHERE {BENEATH} ORDER BY 1, 2");
        let ([from, to], mut select) = (bounds_beneath(directory), self.db.prepare_cached(&select)?);
        let mut rows = select.query(params![bytes(directory), from, to])?;
        while let Some(row) = rows.next()? {
            let path = path_of(&[row.get_ref(0)?.as_blob()?, b"/", row.get_ref(1)?.as_blob()?].concat());
            visit(Item { path, git_length: row.get(2)? }, row.get(3)?)?;
        }
        Ok(())
    }

    /// Sets a path's state. With no stamp, the next scan reads the path again.
    pub(super) fn remember(&self, item: &Item, node: Option<&Node>, stamp: Option<i64>) -> anyhow::Result<()> {
        let (directory, name) = item.key();
        match node {
            Some(node) => self
                .db
                .prepare_cached("INSERT OR REPLACE INTO known VALUES (?1, ?2, ?3, ?4, ?5)")?
                .execute(params![directory, name, stamp, item.git_length, node])?,
            None => self
                .db
                .prepare_cached("DELETE FROM known WHERE directory = ?1 AND name = ?2")?
                .execute((directory, name))?,
        };
        Ok(())
    }

    pub(super) fn forget_beneath(&self, directory: &Path) -> anyhow::Result<()> {
        let [from, to] = bounds_beneath(directory);
        let mut delete = self.db.prepare_cached(&format!("DELETE FROM known WHERE {BENEATH}"))?;
        delete.execute(params![bytes(directory), from, to])?;
        Ok(())
    }

    /// The size of the copied files beneath a directory, before compression.
    pub(super) fn copied_beneath(&self, directory: &Path) -> anyhow::Result<u64> {
        let select =
            format!("SELECT total(node ->> '$.file.size') FROM known WHERE ({BENEATH}) AND node LIKE '%\"copy\"%'");
        let [from, to] = bounds_beneath(directory);
        Ok(self.db.query_one(&select, params![bytes(directory), from, to], |row| row.get::<_, f64>(0))? as u64)
    }
}
