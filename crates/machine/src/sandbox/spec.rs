//! Everything that is needed to start one sandbox.
//!
//! The hook writes the spec to a file, so the agent's command cannot alter it by changing its environment or its
//! working directory.

use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, ensure};
use sayso_model::DecideRequest;
use sayso_policy::{Facts, PathGuards, PathLimits};
use serde::{Deserialize, Serialize};

use super::package_settings::PackageSettings;
use super::scratch;
use crate::client::{Config, Stored, variable};
use crate::gateway;
use crate::project::{digest, read_text, real_path, write_private};

/// How long a saved spec is kept.
const KEPT: Duration = Duration::from_hours(7 * 24);

/// Why a command is in the sandbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// Sayso cannot tell what the command does, so every limit applies.
    Confined,
    /// The project's own code, such as its tests. It has the project's secrets and its environment, and may commit.
    OwnCode,
    /// A command of `sayso connect --sandbox`, which the gate has judged. It keeps the network, its environment,
    /// credentials and git, since `git push` must work.
    Executor,
}

impl Purpose {
    /// Whether the network, credentials and git are guarded.
    pub(super) fn is_confined(self) -> bool {
        self != Self::Executor
    }

    /// Whether what the command starts may outlive it. Such code has no PID namespace, so that the ids that it writes
    /// down, as in a server's PID file, mean the same to a later command.
    pub(super) fn may_linger(self) -> bool {
        self == Self::OwnCode
    }
}

/// What one sandbox allows. Every path has its symlinks resolved.
#[derive(Clone, Serialize, Deserialize)]
pub struct SandboxSpec {
    pub(super) purpose: Purpose,
    pub bubblewrap: PathBuf,
    pub(super) root: PathBuf,
    /// The project's directories, the home and the protected files.
    pub(super) facts: Facts,
    pub limits: PathLimits,
    /// The file that holds Sayso's tokens.
    pub(super) config: PathBuf,
    /// The directory of this project's saved specs and cached scans.
    pub(super) store: PathBuf,
    /// Sayso's data and tokens.
    pub own: Vec<PathBuf>,
    /// The temporary directories and caches.
    pub scratch: Vec<PathBuf>,
    /// The paths that may be neither changed nor created.
    pub reserved: Vec<PathBuf>,
    pub(super) package_settings: PackageSettings,
    /// The addresses of Sayso's servers.
    pub servers: Vec<String>,
    /// Without a gate to ask, the proxy refuses every host but this machine.
    pub gate: Option<HostGate>,
}

/// Where the proxy asks about a host.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostGate {
    pub url: String,
    pub token: String,
    /// The request of the confined call, without its tool and input.
    pub request: DecideRequest,
}

impl SandboxSpec {
    /// The spec for the project that `facts` are about. `config` is the file that holds Sayso's tokens.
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
            .chain([
                config.to_owned(),
                config.with_file_name("sandbox"),
                config.with_file_name("undo"),
                config.with_file_name("journal"),
                gateway::directory(config),
            ])
            .map(|path| real_path(&root.join(path)));
        let Facts { home: home_text, worktrees, protected, .. } = facts.clone();
        Ok(Self {
            purpose,
            bubblewrap: bubblewrap(&root)?,
            facts: Facts { root: facts.root.clone(), home: home_text, worktrees, protected, ..Facts::default() },
            limits: PathLimits::default(),
            own: own.collect(),
            scratch: if purpose.is_confined() { scratch::directories(purpose, &root, home) } else { Vec::new() },
            reserved: home.filter(|_| purpose == Purpose::OwnCode).map(scratch::run_from_the_cache).unwrap_or_default(),
            package_settings: home.map(|home| PackageSettings::find(&root, home)).unwrap_or_default(),
            servers: servers.collect(),
            gate: None,
            config: config.to_owned(),
            store,
            root,
        })
    }

    pub fn read(file: &Path) -> anyhow::Result<Self> {
        serde_json::from_str(&read_text(file)?).with_context(|| format!("cannot read {}", file.display()))
    }

    /// Writes the spec where no confined code can read them, and returns the file's path.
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

    pub(super) fn home(&self) -> Option<&Path> {
        self.facts.home.as_deref().map(Path::new)
    }

    pub(super) fn guards(&self) -> PathGuards<'_> {
        PathGuards::new(&self.limits, &self.facts)
    }
}

/// The directory that holds a project's saved specs. It lies beside `config`.
pub(crate) fn store_of(root: &Path, config: &Path) -> PathBuf {
    real_path(&config.with_file_name("sandbox").join(digest(root.as_os_str().as_bytes())))
}

/// Finds `bwrap` on the `PATH`. A copy inside the project is skipped, since confined code could have written it.
fn bubblewrap(root: &Path) -> anyhow::Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin".into());
    let programs = env::split_paths(&path).filter(|directory| directory.is_absolute());
    let mut programs = programs.map(|directory| real_path(&directory.join("bwrap")));
    programs.find(|program| !program.starts_with(root) && program.is_file()).context("bubblewrap is not installed")
}
