//! A directory's root and origin, as they were when an agent was first started in it.
//!
//! The root and the origin select the policy, and an agent can change both with `git init` or `git remote set-url`. So
//! they are read once and stored beside `config.json`, in one file for each directory, which an agent needs approval to
//! write.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::project::{Checkout, Origin, read_optional, write_private};

#[derive(Serialize, Deserialize)]
pub struct FirstSight {
    /// The root of the checkout that held the directory.
    pub root: PathBuf,
    /// That checkout's [`Origin`].
    pub origin: String,
    #[serde(skip)]
    unsaved: Vec<(PathBuf, PathBuf)>,
}

impl FirstSight {
    /// The directory of these records, for the configuration in that file.
    pub fn directory(config: &Path) -> PathBuf {
        config.with_file_name("directories")
    }

    /// Returns the record of a real path, or a new unsaved record if there is none.
    pub fn of(directory: &Path, config: &Path) -> anyhow::Result<Self> {
        let file = record_of(directory, config);
        if let Some(known) = Self::read(&file)? {
            return Ok(known);
        }
        // A new subdirectory or worktree of a known repository inherits the origin that was recorded for that
        // repository.
        let checkout = Checkout::around(directory);
        let repository = checkout.lasting_root();
        let repository_file = record_of(&repository, config);
        let mut unsaved = vec![(file, checkout.root.clone())];
        let origin = match Self::read(&repository_file)? {
            Some(known) => known.origin,
            None => {
                unsaved.push((repository_file, repository));
                Origin::of(&checkout).to_string()
            }
        };
        Ok(Self { root: checkout.root, origin, unsaved })
    }

    /// The root of each checkout that has a record.
    pub fn roots(config: &Path) -> Vec<PathBuf> {
        let files = std::fs::read_dir(Self::directory(config)).into_iter().flatten().flatten();
        files.filter_map(|file| Some(Self::read(&file.path()).ok()??.root)).collect()
    }

    /// Writes the records that [`Self::of`] did not find.
    pub fn save(&self) -> anyhow::Result<()> {
        for (file, root) in &self.unsaved {
            let record = Self { root: root.clone(), origin: self.origin.clone(), unsaved: Vec::new() };
            write_private(file, &serde_json::to_string(&record)?)?;
        }
        Ok(())
    }

    fn read(file: &Path) -> anyhow::Result<Option<Self>> {
        let parsed = read_optional(file)?.map(|text| serde_json::from_str(&text)).transpose();
        parsed.with_context(|| format!("cannot read {}", file.display()))
    }
}

fn record_of(directory: &Path, config: &Path) -> PathBuf {
    let name = hex::encode(&Sha256::digest(directory.as_os_str().as_bytes())[..16]);
    FirstSight::directory(config).join(name).with_extension("json")
}
