//! The database, SQLite or PostgreSQL, and the only place with SQL. Queries are portable unless they ask [`Dialect`].

mod absences;
mod append;
mod asks;
mod backup;
mod chain;
mod connect;
mod credentials;
mod facts;
mod filter;
pub mod insight;
mod log;
mod machines;
mod missed;
mod notices;
pub mod oauth;
mod offline;
mod origins;
mod people;
mod projects;
mod reader;
mod results;
mod search;
mod sessions;
mod sql;
mod standing;
mod upkeep;
mod writer;

use std::sync::Arc;

use sayso_model::from_row;
use sqlx::{Any, AnyConnection, AnyPool, Transaction};
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};

pub(crate) use self::asks::{AskRow, PendingAsk};
pub(crate) use self::chain::Broken;
pub use self::chain::Checkpoint;
pub use self::connect::Location;
pub(crate) use self::credentials::{Identity, NewCredential};
pub(crate) use self::log::LongRows;
pub use self::log::Row;
pub(crate) use self::machines::MachineAgent;
pub(crate) use self::missed::Allowance;
pub(crate) use self::people::TheirTokens;
pub(crate) use self::projects::{NameRule, NewProject, StoredProject, Taken};
pub(crate) use self::reader::Reader;
pub(crate) use self::sessions::{Presence, SessionState};
use self::sql::sql;
pub(crate) use self::writer::{Condition, Consequence, Writer};
pub use self::writer::{Refusal, Write};
use crate::error::{self, Fault};
use sayso_model::ProjectId;

/// How long a call waits for the database before it is denied.
pub const PATIENCE: std::time::Duration = std::time::Duration::from_secs(6);

/// How long any one statement may take. Without a limit, a statement on a dead connection would block all writes.
const LONGEST_STATEMENT: std::time::Duration = std::time::Duration::from_secs(15);

pub type Result<T> = std::result::Result<T, Error>;

/// The database could not do what was asked. It is shared by every caller of a failed group of writes.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    /// The database took longer than [`PATIENCE`].
    pub(crate) fn silent() -> Self {
        Self("the database does not answer".into())
    }
}

impl From<Error> for error::Error {
    fn from(error: Error) -> Self {
        Self::new(Fault::Unavailable, format!("Sayso cannot use its database: {error}"))
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self(match error {
            sqlx::Error::PoolTimedOut => "the database is down or takes no connections".into(),
            other => other.to_string(),
        })
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self(format!("a stored value cannot be read: {error}"))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// An expression for the value of `key` in a JSON column: a text as it is, and anything else as JSON.
    fn json_field(self, column: &str, key: &str) -> String {
        match self {
            // Spelt as in the index `log_in_brief`, which one damaged row must not keep from being built.
            Self::Sqlite => format!("CASE WHEN json_valid({column}) THEN json_extract({column}, '$.{key}') END"),
            // PostgreSQL refuses JSON that holds a NUL anywhere.
            Self::Postgres => format!(r"(CAST(REPLACE({column}, '\u0000', '\u0020') AS json) ->> '{key}')"),
        }
    }

    /// A subquery for the items of the JSON list of texts that is in `parameter`.
    fn items_of(self, parameter: &str) -> String {
        match self {
            Self::Sqlite => format!("SELECT value FROM json_each({parameter})"),
            Self::Postgres => format!("SELECT json_array_elements_text(CAST({parameter} AS json))"),
        }
    }
}

/// The projects whose verdicts a change affects. A change to the baseline affects all of them.
#[derive(Clone, Copy)]
enum Scope<'a> {
    Project(&'a ProjectId),
    Everyone,
}

/// The end of the log, and the count of changes.
#[derive(Debug, Clone)]
pub(crate) struct Head {
    /// Counts the changes to all projects. Each project's own epoch is the count at its last change.
    pub(crate) epoch: i64,
    pub(crate) last_id: i64,
    last_hash: String,
    pruned_id: i64,
    pruned_hash: String,
}

from_row!(Head { epoch, last_id, last_hash, pruned_id, pruned_hash });

const HEAD: &str = "SELECT epoch, last_id, last_hash, pruned_id, pruned_hash FROM head";

/// A handle to the database. Clones share its connections.
#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    /// For SQLite, one connection of its own: a write on another connection would invalidate its page cache.
    writing: AnyPool,
    dialect: Dialect,
    location: Arc<Location>,
    /// The inode of the SQLite file that the connections have open.
    inode: Option<u64>,
    /// Queues this process's writers fairly; SQLite's own lock lets a busy one starve the rest.
    turn: Arc<Mutex<()>>,
    news: Arc<Notify>,
}

/// A transaction that holds the lock on `head`.
struct Tx {
    inner: Transaction<'static, Any>,
    head: Head,
    store: Store,
    _turn: OwnedMutexGuard<()>,
}

impl Store {
    pub(crate) async fn head(&self) -> Result<Head> {
        sql(HEAD, &[]).one(&self.pool).await
    }

    /// Whether more than one person has used the server. Until then, no call is private.
    pub(crate) async fn is_team(&self) -> Result<bool> {
        Ok(sql("SELECT is_team FROM head", &[]).one::<(i64,)>(&self.pool).await?.0 == 1)
    }

    /// The key that every replica signs with.
    pub async fn signing_key(&self) -> Result<String> {
        sql("SELECT signing_key FROM head", &[]).one(&self.pool).await.map(|(key,)| key)
    }

    /// This is notified when there may be a new ask, answer or change. It is only a hint, and can be lost.
    pub fn news(&self) -> &Notify {
        &self.news
    }

    /// The database's file, if it is one.
    pub fn file(&self) -> Option<std::path::PathBuf> {
        let Location::Sqlite(path) = &*self.location else { return None };
        std::path::absolute(path).ok()
    }

    pub async fn close(&self) {
        self.pool.close().await;
        self.writing.close().await;
    }

    async fn turn_to_write(&self) -> Result<OwnedMutexGuard<()>> {
        let turn = tokio::time::timeout(PATIENCE, self.turn.clone().lock_owned()).await.map_err(|_| Error::silent())?;
        self.require_same_file().map(|()| turn)
    }

    async fn write(&self) -> Result<Tx> {
        let turn = self.turn_to_write().await?;
        let (begin, lock) = match self.dialect {
            Dialect::Sqlite => ("BEGIN IMMEDIATE", ""),
            Dialect::Postgres => ("BEGIN ISOLATION LEVEL READ COMMITTED", " FOR UPDATE"),
        };
        let mut inner = in_time(self.writing.begin_with(begin)).await?;
        let head = sql(format!("{HEAD}{lock}"), &[]).one(&mut *inner).await?;
        Ok(Tx { inner, head, store: self.clone(), _turn: turn })
    }

    /// Runs one statement that no verdict depends on, and returns whether it touched a row.
    async fn write_one(&self, statement: sql::Sql) -> Result<bool> {
        let mut tx = self.write().await?;
        let touched = statement.run(tx.conn()).await? > 0;
        tx.commit().await.map(|()| touched)
    }

    /// Runs one statement as a change to `scope`, and returns whether it touched a row.
    async fn change(&self, scope: Scope<'_>, statement: sql::Sql) -> Result<bool> {
        let mut tx = self.write().await?;
        let touched = statement.run(tx.conn()).await? > 0;
        if touched {
            tx.commit_change(scope).await?;
        }
        Ok(touched)
    }
}

impl Tx {
    fn conn(&mut self) -> &mut AnyConnection {
        &mut self.inner
    }

    async fn commit(self) -> Result<()> {
        in_time(self.inner.commit()).await
    }

    /// Commits, and wakes every server.
    async fn commit_news(mut self) -> Result<()> {
        if self.store.dialect == Dialect::Postgres {
            sql(format!("NOTIFY {}", connect::CHANNEL), &[]).run(self.conn()).await?;
        }
        in_time(self.inner.commit()).await?;
        self.store.news.notify_one();
        Ok(())
    }

    /// Commits something that a verdict or a caller's rights depend on, so that no server goes on with what it cached.
    async fn commit_change(mut self, scope: Scope<'_>) -> Result<()> {
        self.begin_epoch(scope).await?;
        sql("UPDATE head SET epoch = $1", &[&self.head.epoch]).run(self.conn()).await?;
        self.commit_news().await
    }

    /// Returns true if the server was one person's until now.
    async fn become_team(&mut self) -> Result<bool> {
        Ok(sql("UPDATE head SET is_team = 1 WHERE is_team = 0", &[]).run(self.conn()).await? > 0)
    }

    /// The caller writes the head afterwards.
    async fn begin_epoch(&mut self, scope: Scope<'_>) -> Result<()> {
        self.head.epoch += 1;
        let update = match scope {
            Scope::Project(id) if !id.is_baseline() => {
                sql("UPDATE projects SET epoch = $1 WHERE id = $2", &[&self.head.epoch, id])
            }
            Scope::Project(_) | Scope::Everyone => sql("UPDATE projects SET epoch = $1", &[&self.head.epoch]),
        };
        update.run(self.conn()).await?;
        Ok(())
    }
}

async fn in_time<T>(statement: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(LONGEST_STATEMENT, statement).await.map_err(|_| Error::silent())??)
}
