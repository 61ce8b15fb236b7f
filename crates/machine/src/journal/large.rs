//! Files that are not copied, as they are too large or cannot be read.
//!
//! While a call runs, each has a clone in the journal's directory or, on a filesystem without reflinks, a hard link.
//! Both take no space. A hard link survives a deletion or a rename onto the file, but not a write in place. Afterwards
//! only the files that the call removed are kept.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::listing::Stat;
use super::{Journal, now};

/// A call that has been open for longer than this has probably been abandoned, in microseconds.
const LONGEST_CALL: i64 = 3600 * 1_000_000;

/// How well an uncopied file is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kept {
    Clone,
    HardLink,
    Not,
}

/// Names one version of a file. It leaves out the change time, which making a hard link moves.
pub(super) fn version(stat: &Stat) -> String {
    format!("{}-{}-{}", stat.inode, stat.size, stat.modified)
}

impl Journal {
    fn kept_files(&self) -> PathBuf {
        self.directory.join("kept")
    }

    pub(super) fn keep(&self, path: &Path, stat: &Stat) -> Kept {
        let kept = self.kept_files().join(version(stat));
        if !kept.exists() {
            _ = fs::create_dir(self.kept_files());
            let clone = || {
                reflink_copy::reflink(path, &kept)?;
                File::open(&kept)?.set_modified(fs::metadata(path)?.modified()?)
            };
            _ = clone().or_else(|_| fs::hard_link(path, &kept));
        }
        match Stat::of(&kept) {
            Ok(found) if found.inode == stat.inode => Kept::HardLink,
            Ok(_) => Kept::Clone,
            Err(_) => Kept::Not,
        }
    }

    /// The kept file of that version, unless a write through a hard link has changed it.
    pub(super) fn kept(&self, name: &str) -> Option<PathBuf> {
        let path = self.kept_files().join(name);
        let found = Stat::of(&path).ok()?;
        name.ends_with(&format!("-{}-{}", found.size, found.modified)).then_some(path)
    }

    /// Removes the kept files that no undo needs, once no call is running.
    ///
    /// They count towards the limit, but for those of the newest entry, which may be larger than the whole limit.
    pub(super) fn release_kept(&self) -> anyhow::Result<()> {
        let files: Vec<_> = fs::read_dir(self.kept_files()).into_iter().flatten().flatten().collect();
        let running = "SELECT 1 FROM entries WHERE state <> 'closed' AND state <> 'background' AND started_at > ?1";
        if files.is_empty() || self.db.prepare(running)?.exists([now() - LONGEST_CALL])? {
            return Ok(());
        }
        let mut select = self.db.prepare(
            "SELECT entry, before ->> '$.file.uncopied', before ->> '$.file.size' FROM changes \
             WHERE before LIKE '%\"uncopied\"%' ORDER BY entry DESC",
        )?;
        let (mut rows, mut needed, mut newest) = (select.query([])?, HashSet::new(), None);
        let mut room = self.limit.saturating_sub(self.size()?);
        while let Some(row) = rows.next()? {
            let (entry, name, size): (i64, String, i64) = (row.get(0)?, row.get(1)?, row.get(2)?);
            if self.kept(&name).is_some() && (*newest.get_or_insert(entry) == entry || size as u64 <= room) {
                room = room.saturating_sub(size as u64);
                needed.insert(name);
            }
        }
        let is_needed = |file: &fs::DirEntry| file.file_name().to_str().is_some_and(|name| needed.contains(name));
        Ok(files.iter().filter(|file| !is_needed(file)).try_for_each(|file| fs::remove_file(file.path()))?)
    }
}
