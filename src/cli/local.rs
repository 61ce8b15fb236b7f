//! What a command on the server's machine can do without a stored token.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sayso_model::Role;
use sayso_server::admin::Admin;
use sayso_server::store::{Location, Store};

const OWNER_TOKEN_SECONDS: i64 = 300;

/// Where the server keeps its data.
#[derive(Clone, Default, clap::Args)]
pub(super) struct Data {
    /// The server's data directory [default: sayso in the user's data directory]
    #[arg(long = "data", env = "SAYSO_DATA", value_name = "DIR")]
    directory: Option<PathBuf>,
    /// A PostgreSQL database, as postgres://USER:PASSWORD@HOST/NAME [default: SQLite at DIR/sayso.db]
    #[arg(long, env = "SAYSO_DATABASE", value_name = "URL", hide_env_values = true)]
    pub(super) database: Option<String>,
}

impl Data {
    /// SQLite in that directory.
    pub(super) fn at(directory: &Path) -> Self {
        Self { directory: Some(directory.into()), database: None }
    }

    pub(super) fn dir(&self) -> PathBuf {
        let usual =
            || directories::BaseDirs::new().map_or_else(|| ".sayso".into(), |dirs| dirs.data_local_dir().join("sayso"));
        self.directory.clone().unwrap_or_else(usual)
    }

    /// Where the server that last ran with this directory listens.
    pub(super) fn server_url(&self) -> Option<String> {
        self.noted("url")
    }

    /// The public URL of that server.
    pub(super) fn public_url(&self) -> String {
        self.noted("public-url").unwrap_or_else(|| format!("http://{}", super::serve::USUAL_ADDRESS))
    }

    pub(super) fn note_urls(&self, url: &str, public_url: &str) -> Result<()> {
        let directory = self.create_dir()?;
        [("url", url), ("public-url", public_url)]
            .iter()
            .try_for_each(|(name, text)| fs::write(directory.join(name), format!("{text}\n")))
            .with_context(|| format!("cannot write in {}", directory.display()))
    }

    /// An owner's token for a few minutes. It is never written to disk, where an agent could read it.
    pub(super) fn owner_token(&self) -> Result<String> {
        self.require_database()?;
        self.administer(async |admin| Ok(admin.token(Role::Owner, "command line", Some(OWNER_TOKEN_SECONDS)).await?))
    }

    /// Opens the database, creating it if need be.
    pub(super) async fn open(&self) -> Result<Store> {
        if self.database.is_none() {
            self.create_dir()?;
        }
        Store::open(self.location()?).await.context("cannot open the database")
    }

    /// Fails rather than let a mistyped directory become a new, empty database.
    pub(super) fn require_database(&self) -> Result<()> {
        if let Location::Sqlite(file) = self.location()? {
            ensure!(
                file.exists(),
                "there is no database at {}; start `sayso serve`, or give --data or --database",
                file.display()
            );
        }
        Ok(())
    }

    /// Whether a server may have stored something here already.
    pub(super) fn may_have_database(&self) -> bool {
        self.require_database().is_ok()
    }

    /// Runs `work` directly on the database, whether or not a server is running.
    pub(super) fn administer<T>(&self, work: impl AsyncFnOnce(&Admin) -> Result<T>) -> Result<T> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let store = self.open().await?;
            let done = work(&Admin::new(store.clone())).await;
            store.close().await;
            done
        })
    }

    fn location(&self) -> Result<Location> {
        Ok(self.database.as_deref().map_or_else(|| Ok(Location::Sqlite(self.dir().join("sayso.db"))), str::parse)?)
    }

    fn create_dir(&self) -> Result<PathBuf> {
        let directory = self.dir();
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&directory);
        created.with_context(|| format!("cannot create {}", directory.display())).map(|()| directory)
    }

    fn noted(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.dir().join(name)).ok().map(|text| text.trim().into())
    }
}
