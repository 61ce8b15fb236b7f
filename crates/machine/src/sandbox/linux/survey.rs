//! Finds the files that the sandbox must guard.
//!
//! A mount needs a path, and a rule such as `Read(.env)` is about any depth. Walking a large checkout would take far
//! longer than the command, so the last walk is kept, and only the directories that have changed are read again.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sayso_policy::{Fence, Guard};
use serde::{Deserialize, Serialize};

use crate::project::digest;
use crate::sandbox::Terms;

/// Directories that hold other people's packages, or what a build made. Their keys are samples, and a mount in one
/// would keep it from being deleted.
const NOT_ENTERED: [&str; 7] = [".git", "node_modules", ".venv", "venv", ".tox", "__pycache__", "target"];

/// How many levels are read where a rule's wildcard starts beyond the project.
const DEPTH_BEYOND: usize = 3;

/// A directory that changed this lately could change again within one tick of its disk's clock.
const TICK: Duration = Duration::from_secs(2);

/// Reading so few directories again is quicker than saving the survey.
const FEW: usize = 4;

/// A directory, when it last changed, and how many levels were read from it.
type Visit = (String, i64, usize);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Survey {
    pub(super) found: BTreeMap<String, Guard>,
    visits: Vec<Visit>,
}

impl Survey {
    /// Finds the paths that need a guard now, starting from the cached result of the last run.
    pub(super) fn present(terms: &Terms, fence: &Fence) -> Self {
        let cached = fs::read(file_of(terms)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let Self { found: before, mut visits } = cached.unwrap_or_default();
        let count = visits.len();
        let stale: Vec<_> = visits.extract_if(.., |(path, time, _)| changed_at(path) != Some(*time)).collect();
        let unchanged: HashSet<&str> = visits.iter().map(|(path, ..)| path.as_str()).collect();
        let mut survey = Self { found: before.clone(), visits: Vec::new() };
        survey.found.retain(|path, _| path.rsplit_once('/').is_some_and(|(parent, _)| unchanged.contains(parent)));
        let fresh = survey.walk([starts(terms, fence), stale].concat(), &unchanged, fence);

        let is_worth_saving = survey.found != before || fresh.len() > FEW || visits.len() + fresh.len() != count;
        visits.extend(fresh);
        survey.visits = visits;
        if is_worth_saving {
            // An agent's own sandbox may keep the cache from being written, which only costs time.
            _ = survey.save(terms);
        }
        survey
    }

    /// Reads these directories and those in them, apart from the unchanged ones.
    fn walk(&mut self, mut pending: Vec<Visit>, unchanged: &HashSet<&str>, fence: &Fence) -> Vec<Visit> {
        let mut visited = BTreeMap::<String, (i64, usize)>::new();
        while let Some((directory, _, depth)) = pending.pop() {
            if unchanged.contains(&*directory) || visited.get(&directory).is_some_and(|(_, done)| *done >= depth) {
                continue;
            }
            let time = changed_at(&directory).filter(|time| is_settled(*time)).unwrap_or_default();
            match self.read(&directory, fence) {
                Ok(inner) => pending.extend(inner.into_iter().filter(|_| depth > 1).map(|path| (path, 0, depth - 1))),
                // A file can be opened by its name in a directory that cannot be listed. `DIRECTORY/` is not an entry
                // of its parent's, so it is looked at again when the directory itself changes.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.found.insert(format!("{directory}/"), Guard::Hidden);
                }
                Err(_) => continue,
            }
            visited.insert(directory, (time, depth));
        }
        visited.into_iter().map(|(path, (time, depth))| (path, time, depth)).collect()
    }

    /// Notes what a directory holds that needs a guard, and gives the directories in it that must be read too.
    fn read(&mut self, directory: &str, fence: &Fence) -> io::Result<Vec<String>> {
        let (inherited, mut inner) = (fence.guard(directory, true), Vec::new());
        for entry in fs::read_dir(directory)?.flatten() {
            let Ok(path) = entry.path().into_os_string().into_string() else { continue };
            let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let guard = fence.guard(&path, is_directory);
            self.found.extend(guard.filter(|_| guard > inherited).map(|guard| (path.clone(), guard)));
            let is_skipped = guard == Some(Guard::Hidden) || NOT_ENTERED.iter().any(|name| entry.file_name() == *name);
            if is_directory && !is_skipped {
                inner.push(path);
            }
        }
        Ok(inner)
    }

    fn save(&self, terms: &Terms) -> anyhow::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&terms.store)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        file.persist(file_of(terms))?;
        Ok(())
    }
}

/// All of the project, the top of the home, and where the rules point beyond them.
fn starts(terms: &Terms, fence: &Fence) -> Vec<Visit> {
    let project = fence.project().map(|directory| (directory.clone(), usize::MAX));
    let home = terms.facts.home.iter().map(|home| (home.clone(), 1));
    let is_in_project = |path: &String| fence.project().any(|directory| Path::new(path).starts_with(directory));
    let ruled =
        fence.starts().into_iter().filter(|(path, depth)| *depth > 0 && !path.is_empty() && !is_in_project(path));
    let ruled = ruled.map(|(path, depth)| (path, depth.min(DEPTH_BEYOND)));
    ruled.chain(home).chain(project).map(|(path, depth)| (path, 0, depth)).collect()
}

fn file_of(terms: &Terms) -> PathBuf {
    let basis = serde_json::json!([env!("CARGO_PKG_VERSION"), terms.purpose, terms.facts, terms.limits]);
    terms.store.join(format!("survey-{}", digest(basis.to_string().as_bytes())))
}

/// When a directory's entries or mode last changed, in nanoseconds. No program can set this time.
fn changed_at(directory: &str) -> Option<i64> {
    let found = fs::metadata(directory).ok()?;
    Some(found.ctime() * 1_000_000_000 + found.ctime_nsec())
}

fn is_settled(time: i64) -> bool {
    UNIX_EPOCH + Duration::from_nanos(time.unsigned_abs()) + TICK < SystemTime::now()
}
