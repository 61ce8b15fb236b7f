//! Empty directories that stand where a protected path does not exist yet.
//!
//! Only what exists can be mounted read-only. Without a placeholder, confined code could create `.claude/settings.json`
//! and turn the hook off. Git does not show an empty directory, and the last sandbox to exit removes them.

use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use sayso_policy::PathGuards;

use crate::sandbox::SandboxSpec;

/// The sticky bit tells a placeholder from a directory of the person's, even after a sandbox was killed.
const MARK: u32 = 0o1000;

pub(super) struct Placeholders {
    /// Each path that must exist, and the directories between it and the root, outermost first.
    paths: Vec<PathBuf>,
    /// Every running sandbox of the project shares this lock. Removing a directory would unmount it in them all.
    lock: File,
}

impl Placeholders {
    pub(super) fn create(spec: &SandboxSpec, guards: &PathGuards) -> anyhow::Result<Self> {
        let lock = File::open(&spec.store).with_context(|| format!("cannot open {}", spec.store.display()))?;
        lock.lock_shared()?;
        let named = guards.named_directories().into_iter().map(PathBuf::from);
        let wanted: Vec<_> = named.chain(spec.reserved.iter().cloned()).collect();
        let is_in_root = |path: &&Path| path.starts_with(&spec.root) && *path != spec.root;
        let mut paths: Vec<_> =
            wanted.iter().flat_map(|path| path.ancestors().filter(is_in_root)).map(Path::to_owned).collect();
        paths.sort();
        paths.dedup();
        let this = Self { paths, lock };
        for path in &this.paths {
            let Err(error) = DirBuilder::new().mode(MARK | 0o755).create(path) else { continue };
            // After these errors, confined code cannot create the path either. It can run `chmod`, so a permission
            // error must fail.
            let is_harmless = [ErrorKind::AlreadyExists, ErrorKind::NotADirectory, ErrorKind::ReadOnlyFilesystem];
            ensure!(is_harmless.contains(&error.kind()), "cannot guard {}: {error}", path.display());
        }
        Ok(this)
    }

    /// Leaves the placeholders for the next sandbox to remove, since code that is still running could take their place.
    pub(super) fn leave(mut self) {
        self.paths.clear();
    }
}

impl Drop for Placeholders {
    /// Removes the placeholders, unless another sandbox of the project is running.
    fn drop(&mut self) {
        if self.lock.unlock().is_err() || self.lock.try_lock().is_err() {
            return;
        }
        for path in self.paths.iter().rev() {
            if path.symlink_metadata().is_ok_and(|found| found.mode() & MARK != 0) {
                // This fails if somebody has put a file in the directory, which must then stay.
                _ = fs::remove_dir(path);
            }
        }
    }
}
