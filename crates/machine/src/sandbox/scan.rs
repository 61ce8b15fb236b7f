//! Finds the files that the sandbox must guard, and those whose secrets are masked.
//!
//! A mount needs a path, and a rule such as `Read(.env)` applies at any depth. Walking a large checkout would take far
//! longer than the command, so the last scan is cached, and only the directories that have changed are read again.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sayso_policy::{Facts, Guard, PathGuards, PathLimits};
use serde::{Deserialize, Serialize};

use super::{SandboxSpec, store_of};
use crate::project::digest;

/// Directories that hold other people's packages, or build output. Any keys in them are test data, and a mount inside
/// would keep the directory from being deleted.
pub(super) const SKIPPED: [&str; 7] = [".git", "node_modules", ".venv", "venv", ".tox", "__pycache__", "target"];

/// How many levels are read where a rule's wildcard starts outside the project.
const DEPTH_OUTSIDE: usize = 3;

/// A directory that changed this recently could change again and keep its timestamp, on a coarse filesystem.
const TICK: Duration = Duration::from_secs(2);

/// Rereading up to this many directories is quicker than rewriting the cache.
const FEW: usize = 4;

/// A directory, its ctime, and how many levels were read from it.
type Visit = (String, i64, usize);

/// Gives the guard that a path needs. Its second argument says whether the path is a directory.
type GuardOf<'a> = &'a dyn Fn(&str, bool) -> Option<Guard>;

/// The project's files and directories of credentials. `config` is the file that holds Sayso's tokens.
pub fn credential_files(facts: &Facts, config: &Path) -> Vec<String> {
    let (Some(root), limits) = (&facts.root, PathLimits::default()) else { return Vec::new() };
    let guards = PathGuards::new(&limits, facts);
    let starts = guards.project().map(|directory| (directory.clone(), 0, usize::MAX)).collect();
    let basis = serde_json::json!([env!("CARGO_PKG_VERSION"), facts.home, facts.worktrees]);
    let cache = store_of(Path::new(root), config).join(format!("credentials-{}", digest(basis.to_string().as_bytes())));
    let hide = |path: &str, is_directory: bool| guards.is_credential(path, is_directory).then_some(Guard::Hidden);
    Scan::run(&cache, starts, &hide).found.into_keys().filter(|path| !path.ends_with('/')).collect()
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Scan {
    pub(super) found: BTreeMap<String, Guard>,
    visits: Vec<Visit>,
}

impl Scan {
    /// Finds the paths that a sandbox may have to guard: those of the rules, protected files, credentials and `.git`.
    pub(super) fn for_sandbox(spec: &SandboxSpec, guards: &PathGuards) -> Self {
        let basis =
            serde_json::json!([env!("CARGO_PKG_VERSION"), spec.facts, spec.limits.rules, spec.limits.directories]);
        let cache = spec.store.join(format!("scan-{}", digest(basis.to_string().as_bytes())));
        Self::run(&cache, starts(spec, guards), &|path, is_directory| {
            let as_credential = guards.is_credential(path, is_directory).then_some(Guard::Hidden);
            guards.guard(path).max(as_credential).or(path.ends_with("/.git").then_some(Guard::ReadOnly))
        })
    }

    /// Finds the paths that have a guard now, starting from the cached result of the last run.
    fn run(cache: &Path, starts: Vec<Visit>, guard_of: GuardOf) -> Self {
        let cached = fs::read(cache).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let Self { found: before, mut visits } = cached.unwrap_or_default();
        let count = visits.len();
        let stale: Vec<_> = visits.extract_if(.., |(path, time, _)| changed_at(path) != Some(*time)).collect();
        let unchanged: HashSet<&str> = visits.iter().map(|(path, ..)| path.as_str()).collect();
        let mut scan = Self { found: before.clone(), visits: Vec::new() };
        scan.found.retain(|path, _| path.rsplit_once('/').is_some_and(|(parent, _)| unchanged.contains(parent)));
        let fresh = scan.walk([starts, stale].concat(), &unchanged, guard_of);

        let is_worth_saving = scan.found != before || fresh.len() > FEW || visits.len() + fresh.len() != count;
        visits.extend(fresh);
        scan.visits = visits;
        if is_worth_saving {
            // An agent's own sandbox may keep the cache from being written, which only costs time.
            _ = scan.save(cache);
        }
        scan
    }

    /// Reads these directories and their subdirectories, apart from the unchanged ones.
    fn walk(&mut self, mut pending: Vec<Visit>, unchanged: &HashSet<&str>, guard_of: GuardOf) -> Vec<Visit> {
        let mut visited = BTreeMap::<String, (i64, usize)>::new();
        while let Some((directory, _, depth)) = pending.pop() {
            if unchanged.contains(&*directory) || visited.get(&directory).is_some_and(|(_, done)| *done >= depth) {
                continue;
            }
            let time = changed_at(&directory).filter(|time| is_settled(*time)).unwrap_or_default();
            match self.read(&directory, guard_of) {
                Ok(inner) => pending.extend(inner.into_iter().filter(|_| depth > 1).map(|path| (path, 0, depth - 1))),
                // A file can be opened by its name in a directory that cannot be listed. With the trailing slash, the
                // entry is dropped from the cache when this directory changes, and not when its parent does.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.found.insert(format!("{directory}/"), Guard::Hidden);
                }
                Err(_) => continue,
            }
            visited.insert(directory, (time, depth));
        }
        visited.into_iter().map(|(path, (time, depth))| (path, time, depth)).collect()
    }

    /// Records a directory's entries that need a guard, and returns the subdirectories to read next.
    fn read(&mut self, directory: &str, guard_of: GuardOf) -> io::Result<Vec<String>> {
        let (inherited, mut inner) = (guard_of(directory, true), Vec::new());
        for entry in fs::read_dir(directory)?.flatten() {
            let Ok(path) = entry.path().into_os_string().into_string() else { continue };
            let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let guard = guard_of(&path, is_directory);
            self.found.extend(guard.filter(|_| guard > inherited).map(|guard| (path.clone(), guard)));
            let is_skipped = guard == Some(Guard::Hidden) || SKIPPED.iter().any(|name| entry.file_name() == *name);
            if is_directory && !is_skipped {
                inner.push(path);
            }
        }
        Ok(inner)
    }

    fn save(&self, cache: &Path) -> anyhow::Result<()> {
        let store = cache.with_file_name("");
        DirBuilder::new().recursive(true).mode(0o700).create(&store)?;
        let mut file = tempfile::NamedTempFile::new_in(&store)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        file.persist(cache)?;
        Ok(())
    }
}

/// Where the scan starts: the whole project, the top level of `$HOME`, and the other directories that rules name.
fn starts(spec: &SandboxSpec, guards: &PathGuards) -> Vec<Visit> {
    let project = guards.project().map(|directory| (directory.clone(), usize::MAX));
    let home = spec.facts.home.iter().map(|home| (home.clone(), 1));
    let is_in_project = |path: &String| guards.project().any(|directory| Path::new(path).starts_with(directory));
    let ruled =
        guards.starts().into_iter().filter(|(path, depth)| *depth > 0 && !path.is_empty() && !is_in_project(path));
    let ruled = ruled.map(|(path, depth)| (path, depth.min(DEPTH_OUTSIDE)));
    ruled.chain(home).chain(project).map(|(path, depth)| (path, 0, depth)).collect()
}

/// A directory's ctime in nanoseconds, which changes with its entries or its mode. No program can set it.
fn changed_at(directory: &str) -> Option<i64> {
    let found = fs::metadata(directory).ok()?;
    Some(found.ctime() * 1_000_000_000 + found.ctime_nsec())
}

fn is_settled(time: i64) -> bool {
    UNIX_EPOCH + Duration::from_nanos(time.unsigned_abs()) + TICK < SystemTime::now()
}
