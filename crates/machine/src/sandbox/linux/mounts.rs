//! The sandbox's mounts: the whole filesystem read-only, then the writable directories, then the guarded paths.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, PipeWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use sayso_policy::{Guard, PathGuards};

use crate::sandbox::SandboxSpec;
use crate::sandbox::scan::Scan;

/// Ordered from the most permissive to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Writable,
    Guarded(Guard),
}

const READ_ONLY: Access = Access::Guarded(Guard::ReadOnly);
const HIDDEN: Access = Access::Guarded(Guard::Hidden);

/// Sorted by real path, so that a directory is mounted before its contents.
#[derive(Default)]
pub(super) struct Mounts(BTreeMap<PathBuf, Access>);

impl Mounts {
    pub(super) fn new(spec: &SandboxSpec, guards: &PathGuards, scan: &Scan) -> anyhow::Result<Self> {
        for reserved in spec.reserved.iter().flat_map(|path| path.ancestors().take_while(|path| *path != spec.root)) {
            ensure!(!reserved.is_symlink(), "the sandbox cannot guard {}, as it is a symlink", reserved.display());
        }
        let mut wanted = Self::default();
        spec.writable(guards).for_each(|path| wanted.add(path, Access::Writable));

        let ruled = guards.starts().into_iter().map(|(path, _)| path).chain(guards.project().cloned());
        let ruled = ruled.filter_map(|path| guards.guard(&path, Path::new(&path).is_dir()).map(|guard| (path, guard)));
        for (path, guard) in ruled.chain(scan.found.clone()) {
            wanted.add(Path::new(&path), Access::Guarded(guard));
        }
        let protected = spec.facts.protected.iter().chain(&spec.facts.home).map(Path::new);
        let protected = protected.chain(spec.reserved.iter().chain([&spec.bubblewrap]).map(PathBuf::as_path));
        protected.for_each(|path| wanted.add(path, READ_ONLY));
        let secrets = guards.credentials().into_iter().map(PathBuf::from).chain(spec.own.iter().cloned());
        secrets.for_each(|path| wanted.add(&path, HIDDEN));
        spec.limits.database.iter().for_each(|file| wanted.hide_database(file));
        Ok(wanted.needed())
    }

    /// Hides the directory of the server's database if it is on this machine. If that directory holds other mounts,
    /// only the database's files are hidden.
    fn hide_database(&mut self, file: &str) {
        let Some(directory) = Path::new(file).canonicalize().ok().and_then(|file| Some(file.parent()?.to_owned()))
        else {
            return;
        };
        if self.0.iter().any(|(path, access)| path.starts_with(&directory) && *access != HIDDEN) {
            ["", "-wal", "-shm"].iter().for_each(|end| self.add(Path::new(&format!("{file}{end}")), HIDDEN));
        } else {
            self.add(&directory, HIDDEN);
        }
    }

    /// Adds a mount at the path's real location. A path that does not exist needs no mount.
    fn add(&mut self, path: &Path, access: Access) {
        // Most credential paths do not exist, and `canonicalize` costs a system call for each component.
        if path.exists()
            && let Ok(real) = path.canonicalize()
        {
            self.0.entry(real).and_modify(|known| *known = access.max(*known)).or_insert(access);
        }
    }

    /// Drops the mounts that change nothing, and pins the parent directories of the rest.
    fn needed(self) -> Self {
        let mut needed = Self::default();
        for (path, access) in self.0 {
            let inherited = needed.inherited(&path);
            if inherited == access || inherited == HIDDEN {
                continue;
            }
            // Renaming a parent would move a guarded file off its path. A mount point cannot be renamed, so each
            // parent becomes one.
            if inherited == Access::Writable {
                let ancestors = path.ancestors().skip(1).take_while(|directory| !needed.0.contains_key(*directory));
                let held: Vec<_> = ancestors.map(|directory| (directory.to_owned(), Access::Writable)).collect();
                needed.0.extend(held);
            }
            needed.0.insert(path, access);
        }
        needed
    }

    /// The access that a path inherits from its nearest mounted ancestor.
    fn inherited(&self, path: &Path) -> Access {
        path.ancestors().skip(1).find_map(|directory| self.0.get(directory)).copied().unwrap_or(READ_ONLY)
    }

    /// Sends the mounts to a bubblewrap that reads its `--args` from this pipe.
    pub(super) fn write_to(&self, mut pipe: PipeWriter) -> io::Result<()> {
        let ended = |argument: &OsString| [argument.as_bytes(), b"\0"].concat();
        pipe.write_all(&self.arguments().iter().flat_map(ended).collect::<Vec<_>>())
    }

    /// Bubblewrap's options for these mounts.
    pub(super) fn arguments(&self) -> Vec<OsString> {
        let mut arguments = Vec::from(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"].map(OsString::from));
        for (path, access) in &self.0 {
            let mut add = |options: &[&str], times: usize| {
                arguments.extend(options.iter().map(OsString::from).chain(std::iter::repeat_n(path.into(), times)));
            };
            match access {
                Access::Writable => add(&["--bind"], 2),
                // For each bind, bubblewrap reads the whole mount table. An empty directory can be a tmpfs instead.
                Access::Guarded(Guard::ReadOnly)
                    if path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) =>
                {
                    add(&["--perms", "0555", "--tmpfs"], 1);
                }
                Access::Guarded(Guard::ReadOnly) => add(&["--ro-bind"], 2),
                Access::Guarded(Guard::Hidden) if path.is_dir() => add(&["--perms", "0000", "--tmpfs"], 1),
                // The mount is `nodev`, so opening the file fails, and a program does not mistake it for an empty one.
                Access::Guarded(Guard::Hidden) => add(&["--ro-bind", "/dev/null"], 1),
            }
        }
        arguments
    }
}
