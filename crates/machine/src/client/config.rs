//! This machine's configuration, in files that only their owner can read. None of it is in a checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::Context;
use sayso_model::{CredentialId, Pipe, ProjectId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::project::{Checkout, read_optional, write_private};

/// The gated directories and their agent tokens. These are the only tokens that a hook reads.
#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The registered projects, keyed by the real path of the root.
    pub projects: BTreeMap<PathBuf, Registration>,
    /// The agents that are gated in every other directory too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub everywhere: Option<Registration>,
    /// The agents' settings directories that an environment variable had moved at install time, each with its agent's
    /// name. Another agent's hook may run without that variable, and must still protect them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub moved_settings: BTreeSet<(String, PathBuf)>,
    /// The most that the journal stores, in MiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub journal_mib: Option<u64>,
}

/// The registration of one directory, or of the whole machine, with a server.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    pub url: String,
    /// The project. This is `None` for the whole machine, and when `sayso install` had only an agent token.
    pub id: Option<ProjectId>,
    /// The server's data directory, if it is on this machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<PathBuf>,
    /// The agents' tokens, keyed by the agent's name.
    #[serde(default)]
    pub agents: BTreeMap<String, Installation>,
}

/// One agent's token.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Installation {
    pub token: String,
    /// Set if Sayso made the token, and so may revoke it.
    pub id: Option<CredentialId>,
    #[serde(default)]
    pub pipe: Pipe,
}

/// The personal token that `sayso login` stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredLogin {
    pub url: String,
    pub token: String,
    /// Set if Sayso made the token, and so may revoke it.
    pub id: Option<CredentialId>,
}

/// A JSON file in Sayso's configuration directory.
pub trait Stored: Serialize + DeserializeOwned {
    const NAME: &str;

    fn path() -> anyhow::Result<PathBuf> {
        Ok(Config::directory().context("cannot find your home directory. Set HOME")?.join(Self::NAME))
    }

    fn read(path: &Path) -> anyhow::Result<Option<Self>> {
        let parse = |text: String| serde_json::from_str(&text);
        read_optional(path)?.map(parse).transpose().with_context(|| format!("cannot read {}", path.display()))
    }

    fn save(&self) -> anyhow::Result<()> {
        let path = Self::path()?;
        make_directory_for(&path)?;
        Ok(write_private(&path, &format!("{}\n", serde_json::to_string_pretty(self)?))?)
    }
}

impl Stored for Config {
    const NAME: &str = "config.json";
}

impl Stored for StoredLogin {
    const NAME: &str = "login.json";
}

impl Config {
    pub fn directory() -> Option<PathBuf> {
        directories::ProjectDirs::from("", "", "sayso").map(|directories| directories.config_dir().to_owned())
    }

    pub fn load() -> anyhow::Result<Self> {
        Ok(Self::read(&Self::path()?)?.unwrap_or_default())
    }

    /// Reads, changes and saves under a lock, so that concurrent commands do not overwrite each other.
    pub fn update<T>(change: impl FnOnce(&mut Self) -> T) -> anyhow::Result<T> {
        let path = Self::path()?.with_extension("lock");
        make_directory_for(&path)?;
        let lock = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        lock.lock()?;
        let mut config = Self::load()?;
        let result = change(&mut config);
        config.save()?;
        Ok(result)
    }

    pub fn registration(&self, checkout: &Checkout) -> Option<&Registration> {
        self.projects.get(checkout.registered.as_ref()?)
    }

    pub fn registrations(&self) -> impl Iterator<Item = &Registration> {
        self.projects.values().chain(&self.everywhere)
    }

    /// Whether that agent is gated anywhere on this machine.
    pub fn gates(&self, agent: &str) -> bool {
        self.registrations().any(|registration| registration.agents.contains_key(agent))
    }

    /// The registered projects that hold a real path, innermost first.
    pub fn checkouts_around(&self, directory: &Path) -> Vec<Checkout> {
        Checkout::registered_around(self.projects.keys(), directory)
    }

    /// Sayso's own directories: this file's usual one, and the data of each server on this machine.
    pub(crate) fn own_directories(&self) -> impl Iterator<Item = PathBuf> {
        Self::directory().into_iter().chain(self.registrations().filter_map(|registration| registration.data.clone()))
    }
}

/// The value of an environment variable, unless it is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn make_directory_for(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), |directory| DirBuilder::new().recursive(true).mode(0o700).create(directory))
}
