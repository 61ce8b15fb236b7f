//! All that a sandbox is made from.
//!
//! A hook settles the terms and writes them to a file, so nothing that the agent's command does to its environment or
//! its directory can change them.

use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, ensure};
use sayso_model::DecideRequest;
use sayso_policy::{Facts, Fence, PathLimits};
use serde::{Deserialize, Serialize};

use super::scratch;
use crate::client::{Config, Stored, variable};
use crate::project::{digest, read_text, real_path, write_private};

/// How long a file of terms is kept.
const KEPT: Duration = Duration::from_hours(7 * 24);

/// Why a command is in the sandbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// Nobody has judged what it does, so every limit holds.
    Confined,
    /// It is any command of `sayso connect --sandbox`, and has been judged. It keeps the network, its environment,
    /// credentials and git, since `git push` must work.
    Executor,
}

/// All paths are real ones.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub(super) purpose: Purpose,
    pub(super) bubblewrap: PathBuf,
    pub(super) root: PathBuf,
    /// The project's directories, the home and the protected files.
    pub(super) facts: Facts,
    pub limits: PathLimits,
    /// Where Sayso keeps what it knows of this project's sandboxes.
    pub(super) store: PathBuf,
    /// Sayso's data and tokens.
    pub own: Vec<PathBuf>,
    /// The temporary directories and package caches.
    pub scratch: Vec<PathBuf>,
    /// The paths in the project that may not be changed, and so may not be made either.
    pub reserved: Vec<PathBuf>,
    /// The addresses of Sayso's servers.
    pub servers: Vec<String>,
    /// Without one, no host beyond the machine can be reached.
    pub gate: Option<HostGate>,
}

/// Where the proxy asks about a host.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostGate {
    pub url: String,
    pub token: String,
    /// The call that was confined, less its tool and input.
    pub request: DecideRequest,
}

impl Terms {
    /// The terms for the project that `facts` are about. `config` is the file that holds Sayso's tokens.
    pub fn new(purpose: Purpose, facts: &Facts, config: &Path) -> anyhow::Result<Self> {
        let root = PathBuf::from(facts.root.as_ref().context("the project's root is not known")?);
        let home = facts.home.as_deref().map(Path::new);
        ensure!(
            home.is_none_or(|home| !home.starts_with(&root)),
            "the sandbox cannot hide the settings in your home, as it is inside the project"
        );
        let store = store_of(&root, config);
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&store);
        made.with_context(|| format!("cannot make {}", store.display()))?;

        let known = Config::read(config)?.unwrap_or_default();
        let servers = known.registrations().map(|registration| registration.url.clone()).chain(variable("SAYSO_URL"));
        let usual_data = directories::BaseDirs::new().map(|directories| directories.data_local_dir().join("sayso"));
        let own = known.own_directories().chain(usual_data).chain(variable("SAYSO_DATA").map(PathBuf::from));
        let own = own
            .chain([config.to_owned(), config.with_file_name("sandbox"), config.with_file_name("undo")])
            .map(|path| real_path(&root.join(path)));
        let Facts { home: home_text, worktrees, protected, .. } = facts.clone();
        Ok(Self {
            purpose,
            bubblewrap: bubblewrap(&root)?,
            facts: Facts { root: facts.root.clone(), home: home_text, worktrees, protected, ..Facts::default() },
            limits: PathLimits::default(),
            own: own.collect(),
            scratch: if purpose == Purpose::Confined { scratch::directories(&root, home) } else { Vec::new() },
            reserved: Vec::new(),
            servers: servers.collect(),
            gate: None,
            store,
            root,
        })
    }

    pub fn read(file: &Path) -> anyhow::Result<Self> {
        serde_json::from_str(&read_text(file)?).with_context(|| format!("cannot read {}", file.display()))
    }

    /// Writes the terms where no confined code can read them, and gives the file's path.
    pub fn save(&self) -> anyhow::Result<PathBuf> {
        let text = serde_json::to_string(self)?;
        let file = self.store.join(digest(text.as_bytes()));
        if !file.exists() {
            self.remove_old_files()?;
            write_private(&file, &text)?;
        }
        Ok(file)
    }

    fn remove_old_files(&self) -> io::Result<()> {
        for file in fs::read_dir(&self.store)?.flatten() {
            let age = file.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > KEPT) {
                // Another hook may have removed it first.
                _ = fs::remove_file(file.path());
            }
        }
        Ok(())
    }

    /// The directories that code in the sandbox may write in, but for what is guarded there.
    pub(super) fn writable<'a>(&'a self, fence: &'a Fence) -> impl Iterator<Item = &'a Path> {
        let home = self.facts.home.as_deref().map(Path::new);
        // Whatever holds the home would open the person's settings.
        let project =
            fence.project().map(Path::new).filter(move |path| home.is_none_or(|home| !home.starts_with(path)));
        project.chain(self.scratch.iter().map(PathBuf::as_path))
    }

    pub(super) fn fence(&self) -> Fence<'_> {
        match self.purpose {
            Purpose::Confined => Fence::new(&self.limits, &self.facts),
            Purpose::Executor => Fence::of_rules(&self.limits, &self.facts),
        }
    }
}

/// The directory that holds the terms of a project's sandboxes, beside that file of tokens.
pub(crate) fn store_of(root: &Path, config: &Path) -> PathBuf {
    real_path(&config.with_file_name("sandbox").join(digest(root.as_os_str().as_bytes())))
}

/// One in the project could be the work of the code that it is to confine.
fn bubblewrap(root: &Path) -> anyhow::Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin".into());
    let programs = env::split_paths(&path).filter(|directory| directory.is_absolute());
    let mut programs = programs.map(|directory| real_path(&directory.join("bwrap")));
    programs.find(|program| !program.starts_with(root) && program.is_file()).context("bubblewrap is not installed")
}
