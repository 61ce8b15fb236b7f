//! The journal: what each call changed, with the bytes to take it back.
//!
//! It keeps the last known state of every path that a call could change. A *scan* compares the disk with that state,
//! and records each difference as a *change* of some *entry*: a call, an undo, or the time between calls. A call scans
//! its *scope* once before it runs and once after. `docs/undo.md` has the rules as users see them.

mod authorship;
mod blobs;
mod builds;
mod calls;
mod changes;
mod entries;
mod git;
mod git_stakes;
mod in_git;
mod known;
mod large;
mod listing;
mod losses;
mod node;
mod pending;
mod plan;
mod projects;
mod prune;
mod report;
mod repositories;
mod restore;
mod saving;
mod scan;
mod scope;
mod snapshots;
mod stakes;
mod undo;

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, ensure};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

pub use self::entries::{Entry, Kind};
pub use self::pending::{Begun, Pending, Session};
pub use self::plan::Plan;
pub use self::report::Report;
pub use self::restore::Undone;
pub use self::saving::Gap;
pub use self::undo::{Listed, Selection};
use crate::client::{Config, Stored};
use crate::project::real_path;

/// The most that the journal stores, unless `config.json` says otherwise.
const USUAL_LIMIT_MIB: u64 = 2048;

/// Every process that opens the database reads its write-ahead log, and a checkpoint costs several fsyncs. This size
/// keeps both costs small.
const LARGEST_LOG: u64 = 512 << 10;

const DATABASE: &str = "journal.db";

/// The open journal. Only one process has it open at a time.
pub struct Journal {
    db: Connection,
    directory: PathBuf,
    /// In bytes.
    limit: u64,
    _lock: File,
}

impl Journal {
    /// Where the journal is, given Sayso's `config.json`.
    pub fn directory(config: &Path) -> PathBuf {
        real_path(&config.with_file_name("journal"))
    }

    /// Opens the journal, if anything has been saved.
    pub fn existing(config: &Path) -> anyhow::Result<Option<Self>> {
        Self::directory(config).join(DATABASE).exists().then(|| Self::open(config)).transpose()
    }

    /// Opens the journal or makes it, and waits for any other process that has it open.
    pub fn open(config: &Path) -> anyhow::Result<Self> {
        let directory = Self::directory(config);
        Self::open_in(directory.clone(), limit(config)?)
            .with_context(|| format!("cannot open the journal in {}", directory.display()))
    }

    fn open_in(directory: PathBuf, limit: u64) -> anyhow::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
        let lock = File::open(&directory)?;
        lock.lock()?;
        let path = directory.join(DATABASE);
        if !path.exists() {
            // SQLite gives its log the mode of the database.
            crate::project::write_private(&path, "")?;
        }
        let db = Connection::open(path)?;
        db.set_prepared_statement_cache_capacity(32);
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")?;
        let version: i64 = db.query_one("PRAGMA user_version", [], |row| row.get(0))?;
        ensure!(version <= 1, "a newer Sayso wrote it");
        if version == 0 {
            db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
            db.execute_batch(concat!("BEGIN;", include_str!("schema.sql"), "COMMIT"))?;
        }
        db.execute_batch("BEGIN")?;
        Ok(Self { db, directory, limit, _lock: lock })
    }

    /// Makes all work so far survive a kill. Work that is not committed is lost when the journal is dropped.
    fn commit(&self) -> anyhow::Result<()> {
        Ok(self.db.execute_batch("COMMIT; BEGIN")?)
    }

    /// The most bytes that it stores.
    pub const fn limit(&self) -> u64 {
        self.limit
    }

    /// Deletes the journal, and the files that version 0.2.0 kept for undo.
    pub fn remove(config: &Path) -> anyhow::Result<()> {
        for directory in [Self::directory(config), snapshots::private_files(config)] {
            if directory.exists() {
                fs::remove_dir_all(&directory).with_context(|| format!("cannot remove {}", directory.display()))?;
            }
        }
        Ok(())
    }

    /// Each directory of Sayso's that holds saved files, with its size in bytes.
    pub fn stored(config: &Path) -> Vec<(PathBuf, u64)> {
        let size = |directory: &Path| {
            let files = ignore::WalkBuilder::new(directory).standard_filters(false).build().flatten();
            files.filter_map(|file| file.metadata().ok()).filter(fs::Metadata::is_file).map(|file| file.len()).sum()
        };
        let directories = [Self::directory(config), snapshots::private_files(config)];
        directories
            .into_iter()
            .map(|directory| (directory.clone(), size(&directory)))
            .filter(|(_, size)| *size > 0)
            .collect()
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        let log = fs::metadata(self.directory.join(format!("{DATABASE}-wal")));
        let is_short = log.is_ok_and(|log| log.len() < LARGEST_LOG);
        _ = self.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_short);
    }
}

fn limit(config: &Path) -> anyhow::Result<u64> {
    let mib = Config::read(config)?.and_then(|config| config.journal_mib).unwrap_or(USUAL_LIMIT_MIB);
    Ok(mib.saturating_mul(1 << 20))
}

/// In microseconds since 1970.
fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_micros() as i64)
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The bounds between which the paths beneath a directory sort. `0` is the byte after `/`.
fn bounds_beneath(directory: &Path) -> [Vec<u8>; 2] {
    let start = bytes(directory).strip_suffix(b"/").unwrap_or(bytes(directory));
    [b"/", b"0"].map(|end| [start, end].concat())
}
