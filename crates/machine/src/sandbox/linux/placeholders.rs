//! Empty directories that stand where a protected path does not exist yet.
//!
//! Only what exists can be mounted read-only. Without one, confined code could make `.claude/settings.json`, and turn
//! the hook off. Git does not show an empty directory, and the last sandbox to end takes them away.

use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use sayso_policy::Fence;

use crate::sandbox::Terms;

/// The sticky bit tells a placeholder from a directory of the person's, even after a sandbox was killed.
const MARK: u32 = 0o1000;

pub(super) struct Placeholders {
    /// Each path that must exist, and the directories between it and the root, outermost first.
    paths: Vec<PathBuf>,
    /// Every running sandbox of the project shares this lock. Removing a directory would end its mount in them all.
    lock: File,
}

impl Placeholders {
    pub(super) fn put(terms: &Terms, fence: &Fence) -> anyhow::Result<Self> {
        let lock = File::open(&terms.store).with_context(|| format!("cannot open {}", terms.store.display()))?;
        lock.lock_shared()?;
        let named = fence.named_directories().into_iter().map(PathBuf::from);
        let wanted: Vec<_> = named.chain(terms.reserved.iter().cloned()).collect();
        let is_in_root = |path: &&Path| path.starts_with(&terms.root) && *path != terms.root;
        let mut paths: Vec<_> =
            wanted.iter().flat_map(|path| path.ancestors().filter(is_in_root)).map(Path::to_owned).collect();
        paths.sort();
        paths.dedup();
        let this = Self { paths, lock };
        for path in &this.paths {
            let Err(error) = DirBuilder::new().mode(MARK | 0o755).create(path) else { continue };
            // Confined code could not make it either. It could change a directory's mode, so that is no such cause.
            let is_harmless = [ErrorKind::AlreadyExists, ErrorKind::NotADirectory, ErrorKind::ReadOnlyFilesystem];
            ensure!(is_harmless.contains(&error.kind()), "cannot guard {}: {error}", path.display());
        }
        Ok(this)
    }

    /// Leaves them for the next sandbox to take away. Code that still runs could make a path as soon as it is free.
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
