//! Opens a database, brings its schema up to date, and listens for other replicas.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::postgres::PgListener;
use sqlx::{AnyConnection, ConnectOptions, Connection, Executor, SqlSafeStr};

use super::sql::sql;
use super::{Dialect, Error, PATIENCE, Result, Store, chain, projects};
use crate::crypto::random_hex;

pub(super) const CHANNEL: &str = "sayso";

/// On macOS a plain fsync leaves the data in the drive's cache, which `fullfsync` empties.
const SQLITE: &str = "PRAGMA busy_timeout = 3000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; \
    PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY";

/// The timeout on an idle transaction lets the others go on when a replica freezes while it holds the lock.
const POSTGRES: &str = "SET lock_timeout = '3s'; SET idle_in_transaction_session_timeout = '10s'";

/// Each migration's name, with its text for SQLite and for PostgreSQL. Its version is its place in the list.
macro_rules! migrations {
    ($($name:literal),*) => {[$((
        $name,
        include_str!(concat!("../../../../migrations/sqlite/", $name, ".sql")),
        include_str!(concat!("../../../../migrations/postgres/", $name, ".sql")),
    )),*]};
}

const MIGRATIONS: &[(&str, &str, &str)] = &migrations!(
    "0001_schema",
    "0002_oauth",
    "0003_machines",
    "0004_teams",
    "0005_approvals",
    "0006_results",
    "0007_privacy",
    "0008_offline"
);

/// Which database to use.
#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

impl FromStr for Location {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(url.into())),
            Some(("sqlite", path)) => Ok(Self::Sqlite(path.strip_prefix("//").unwrap_or(path).into())),
            _ => Err(Error("a database's URL starts with postgres:// or sqlite:".into())),
        }
    }
}

impl Location {
    fn inode(&self) -> Option<u64> {
        let Self::Sqlite(path) = self else { return None };
        Some(path.metadata().ok()?.ino())
    }
}

impl Store {
    /// Opens the database, creating and migrating it as needed.
    pub async fn open(location: Location) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let (dialect, url) = match &location {
            Location::Sqlite(path) => {
                if !path.exists() {
                    private_file(path)?;
                }
                (Dialect::Sqlite, format!("sqlite:{}", utf8_percent_encode(&path.to_string_lossy(), NON_ALPHANUMERIC)))
            }
            Location::Postgres(url) => (Dialect::Postgres, url.clone()),
        };
        let options = AnyConnectOptions::from_str(&url)?.disable_statement_logging();
        // A pool would retry until it timed out, and hide the cause.
        migrate(options.connect().await?, dialect).await?;
        let pool = |connections, settings: &'static str| {
            AnyPoolOptions::new()
                .max_connections(connections)
                .acquire_timeout(Duration::from_secs(4))
                .test_before_acquire(dialect == Dialect::Postgres)
                .after_connect(move |conn, _| Box::pin(set_up(conn, settings)))
                .after_release(move |conn, _| Box::pin(still_answers(conn, dialect)))
                .connect_with(options.clone())
        };
        let (writing, pool) = match dialect {
            Dialect::Sqlite => (pool(1, SQLITE).await?, pool(3, SQLITE).await?),
            Dialect::Postgres => pool(8, POSTGRES).await.map(|pool| (pool.clone(), pool))?,
        };
        let (inode, location) = (location.inode(), Arc::new(location));
        Ok(Self { pool, writing, dialect, location, inode, turn: Arc::default(), news: Arc::default() })
    }

    /// SQLite would go on writing to a file that was deleted, and all of that would be lost.
    pub(super) fn require_same_file(&self) -> Result<()> {
        if self.location.inode() == self.inode {
            return Ok(());
        }
        Err(Error("its file was moved, deleted or replaced; put it back, or restart Sayso".into()))
    }

    /// Marks this process as a server for as long as the file is kept, and returns whether it is provably the only one.
    pub(crate) fn join_servers(&self) -> Result<(Option<File>, bool)> {
        let Location::Sqlite(path) = &*self.location else { return Ok((None, false)) };
        let file = private_file(&path.with_extension("lock"))?;
        let alone = file.try_lock().is_ok();
        file.lock_shared()?;
        Ok((Some(file), alone))
    }

    /// Notifies [`Store::news`] for what other replicas commit. It never returns.
    pub(super) async fn relay_news(&self) {
        let Location::Postgres(url) = &*self.location else { return std::future::pending().await };
        loop {
            let Err(error) = self.listen(url).await;
            tracing::warn!(%error, "lost the LISTEN connection; polling until it is back");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    async fn listen(&self, url: &str) -> Result<std::convert::Infallible> {
        let mut listener = PgListener::connect(url).await?;
        listener.listen(CHANNEL).await?;
        loop {
            self.news.notify_one();
            listener.try_recv().await?;
        }
    }
}

async fn set_up(conn: &mut AnyConnection, settings: &'static str) -> sqlx::Result<()> {
    conn.execute(settings).await?;
    Ok(())
}

/// The pool's own check has no time limit, so a connection that died silently would keep its place for ever.
async fn still_answers(conn: &mut AnyConnection, dialect: Dialect) -> sqlx::Result<bool> {
    if dialect == Dialect::Postgres {
        tokio::time::timeout(PATIENCE, conn.ping()).await.map_err(std::io::Error::from)??;
    }
    Ok(true)
}

async fn migrate(mut conn: AnyConnection, dialect: Dialect) -> Result<()> {
    let migrations = MIGRATIONS.iter().zip(1..).map(|(&(name, sqlite, postgres), version)| {
        let text = if dialect == Dialect::Sqlite { sqlite } else { postgres };
        Migration::new(version, name.into(), MigrationType::Simple, text.into_sql_str(), false)
    });
    let migrator = Migrator::with_migrations(migrations.collect());
    // sqlx locks PostgreSQL while it migrates, but not SQLite, which two commands may open at once.
    let begin = if dialect == Dialect::Sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" };
    let mut tx = conn.begin_with(begin).await?;
    if dialect == Dialect::Postgres {
        // sqlx lets go of its own lock before this transaction commits.
        sql("SELECT pg_advisory_xact_lock(7878)", &[]).run(&mut *tx).await?;
    }
    migrator.run_direct(None, &mut *tx, false).await.map_err(|error| {
        Error(format!("the schema cannot be brought up to date (did a newer Sayso write it?): {error}"))
    })?;
    let head = "INSERT INTO head (id, epoch, last_id, last_hash, pruned_id, pruned_hash, signing_key) \
        VALUES (1, 0, 0, $1, 0, $1, $2) ON CONFLICT DO NOTHING";
    sql(head, &[&chain::START, &random_hex(32)]).run(&mut *tx).await?;
    projects::add_baseline(&mut tx).await?;
    tx.commit().await?;
    Ok(conn.close().await?)
}

/// Opens a file that only its owner can read, creating it if need be.
pub(super) fn private_file(path: &Path) -> Result<File> {
    let file = OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    file.map_err(|error| Error(format!("cannot open {}: {error}", path.display())))
}
