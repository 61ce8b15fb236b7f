//! The calls that have been counted. A resumed or forked session starts with a copy of earlier ones.

use rusqlite::Connection;

/// A set of hashes in a temporary database, which SQLite keeps in memory up to a small limit and on disk beyond it. So
/// memory does not grow with the number of calls.
pub(super) struct Seen(Connection);

impl Seen {
    pub(super) fn new() -> rusqlite::Result<Self> {
        let db = Connection::open("")?;
        db.execute_batch("PRAGMA journal_mode = OFF; CREATE TABLE seen (hash INTEGER PRIMARY KEY); BEGIN")?;
        Ok(Self(db))
    }

    /// Adds a hash, and says whether it is new.
    pub(super) fn insert(&self, hash: u64) -> rusqlite::Result<bool> {
        let added = self.0.prepare_cached("INSERT OR IGNORE INTO seen VALUES (?)")?.execute([hash.cast_signed()])?;
        Ok(added == 1)
    }
}
