//! A look at the work tree as it is now, and how it differs from `HEAD`.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;

use sha2::{Digest, Sha256};

use super::git::{Repository, path, records};
use super::snapshot::Modes;

pub(super) struct WorkTree {
    /// The commit of `HEAD`, unless the branch has none yet.
    pub(super) head: Option<String>,
    /// The branch's full name, unless `HEAD` is detached.
    pub(super) branch: Option<String>,
    /// Each file or symlink that git tracks or does not ignore, from the top.
    pub(super) files: BTreeMap<OsString, Metadata>,
    /// The directories that hold those.
    pub(super) directories: BTreeMap<OsString, Metadata>,
    /// The files that git has been told not to look at.
    unwatched: Vec<OsString>,
}

/// What must be done to `HEAD`'s tree to make it the work tree.
#[derive(Default)]
pub(super) struct Changes {
    pub(super) written: Vec<PathBuf>,
    pub(super) deleted: Vec<PathBuf>,
}

impl WorkTree {
    /// `also` are files to take in even if git ignores them.
    pub(super) fn of(repository: &Repository, also: &[PathBuf]) -> anyhow::Result<Self> {
        let (listed, head, branch) = thread::scope(|scope| {
            let listed =
                scope.spawn(|| repository.git(["ls-files", "-z", "-v", "--cached", "--others", "--exclude-standard"]));
            let head = repository.line(&["rev-parse", "--verify", "--quiet", "HEAD"]).ok();
            let branch = repository.line(&["symbolic-ref", "--quiet", "HEAD"]).ok();
            (listed.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), head, branch)
        });
        let listed = listed?;
        anyhow::ensure!(head.is_some() || branch.is_some(), "git cannot tell where HEAD is");
        // Each path comes after a letter and a space.
        let tagged = || records(&listed).filter_map(|record| Some((*record.first()?, path(record.get(2..)?))));
        let unwatched = tagged().filter(|(tag, _)| *tag == b'S' || tag.is_ascii_lowercase());
        let mut this = Self {
            head,
            branch,
            files: BTreeMap::new(),
            directories: BTreeMap::new(),
            unwatched: unwatched.map(|(_, path)| path.into()).collect(),
        };
        tagged().map(|(_, path)| path).chain(also.iter().cloned()).for_each(|path| this.add(&repository.top, path));
        Ok(this)
    }

    /// Another repository inside this one is listed as a directory, and is left out.
    fn add(&mut self, top: &Path, path: PathBuf) {
        if path.parent().is_some_and(|parent| self.enter(top, parent))
            && let Ok(found) = fs::symlink_metadata(top.join(&path))
            && (found.is_file() || found.is_symlink())
        {
            self.files.insert(path.into(), found);
        }
    }

    /// Notes a directory, and says whether it is one with no symlink on the way to it.
    fn enter(&mut self, top: &Path, directory: &Path) -> bool {
        let Some(parent) = directory.parent() else { return true };
        if self.directories.contains_key(directory.as_os_str()) {
            return true;
        }
        let found =
            fs::symlink_metadata(top.join(directory)).ok().filter(|found| found.is_dir() && self.enter(top, parent));
        found.map(|found| self.directories.insert(directory.into(), found)).is_some()
    }

    /// The same for two looks only if nothing has changed between them.
    pub(super) fn fingerprint(&self) -> String {
        let mut hash = Sha256::new_with_prefix(format!("{:?} {:?}", self.head, self.branch));
        for (path, file) in &self.files {
            hash.update(path.as_bytes());
            let facts = [file.ino() as i64, file.size() as i64, file.ctime(), file.ctime_nsec()];
            hash.update(facts.map(i64::to_le_bytes).as_flattened());
        }
        self.directories.values().for_each(|directory| hash.update(directory.mode().to_le_bytes()));
        hex::encode(&hash.finalize()[..16])
    }

    pub(super) fn modes(&self) -> Modes {
        Modes::of(self.files.iter().chain(&self.directories).filter(|(_, found)| !found.is_symlink()))
    }

    pub(super) fn changes(&self, repository: &Repository) -> anyhow::Result<Changes> {
        let (mut unchanged, mut deleted) = (HashSet::new(), Vec::new());
        let listing = self.head.as_ref().map(|head| repository.git(["ls-tree", "-r", "-l", "-z", head])).transpose()?;
        for record in records(listing.as_deref().unwrap_or_default()) {
            // `MODE TYPE OBJECT SIZE`, a tab and the path.
            let Some(tab) = record.iter().position(|byte| *byte == b'\t') else { continue };
            let (about, path) = (String::from_utf8_lossy(&record[..tab]), path(&record[tab + 1..]));
            let [mode, "blob", _, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { continue };
            match self.files.get(path.as_os_str()) {
                // Git calls a file unchanged that differs only by a conversion, such as that of its line ends.
                Some(file) if git_mode(file) == mode && size.parse() == Ok(file.size()) => _ = unchanged.insert(path),
                Some(_) => {}
                None => deleted.push(path),
            }
        }
        if let Some(head) = &self.head {
            let changed = repository.paths(["diff-index", "--name-only", "-z", "--ignore-submodules", head, "--"])?;
            for path in changed.iter().map(PathBuf::as_path).chain(self.unwatched.iter().map(Path::new)) {
                unchanged.remove(path);
            }
        }
        let written = self.files.keys().map(PathBuf::from).filter(|path| !unchanged.contains(path));
        Ok(Changes { written: written.collect(), deleted })
    }
}

/// A file's mode as a tree holds it.
pub(super) fn git_mode(file: &Metadata) -> &'static str {
    match (file.is_symlink(), file.mode() & 0o100 != 0) {
        (true, _) => "120000",
        (false, true) => "100755",
        (false, false) => "100644",
    }
}
