//! Finds the files that the sandbox must guard.
//!
//! A mount needs a path, and a rule such as `Read(.env)` is about any depth. Walking a large checkout would take far
//! longer than the command, so the last walk is kept, and only the directories that have changed are read again.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sayso_policy::{Fence, Guard};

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

/// A survey of this many bytes, which is some hundreds of directories, takes longer to check than bubblewrap to load.
const LARGE: u64 = 32 * 1024;

/// So a hook checks it, and for this long after that the sandbox does not.
const FRESH: Duration = Duration::from_secs(5);

/// A directory, when it last changed, and how many levels were read from it.
type Visit = (String, i64, usize);

#[derive(Default)]
pub(super) struct Survey {
    pub(super) found: BTreeMap<String, Guard>,
    /// The rest of the saved survey, which is the directories that it read.
    visits: Option<BufReader<File>>,
}

impl Survey {
    /// What needs a guard now.
    pub(super) fn present(terms: &Terms, fence: &Fence) -> Self {
        let mut survey = Self::recall(terms);
        if !survey.is_fresh(terms) {
            survey.refresh(terms, fence);
        }
        survey
    }

    /// What was found last time on the same terms.
    fn recall(terms: &Terms) -> Self {
        let read = || {
            let (mut file, mut line) = (BufReader::new(File::open(file_of(terms)).ok()?), String::new());
            file.read_line(&mut line).ok()?;
            Some(Self { found: serde_json::from_str(&line).ok()?, visits: Some(file) })
        };
        read().unwrap_or_default()
    }

    /// Whether it is a large one that the hook has just checked.
    fn is_fresh(&self, terms: &Terms) -> bool {
        let file = self.visits.as_ref().and_then(|file| file.get_ref().metadata().ok());
        let checked = file.filter(|file| terms.is_surveyed && file.len() > LARGE).and_then(|file| file.modified().ok());
        checked.is_some_and(|time| time.elapsed().is_ok_and(|age| age < FRESH))
    }

    /// Brings it up to date.
    fn refresh(&mut self, terms: &Terms, fence: &Fence) {
        let text = self.visits.take().and_then(|file| io::read_to_string(file).ok());
        let mut visits: Vec<Visit> = text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let (before, count) = (self.found.clone(), visits.len());
        let stale: Vec<_> = visits.extract_if(.., |(path, time, _)| changed_at(path) != Some(*time)).collect();
        let unchanged: HashSet<&str> = visits.iter().map(|(path, ..)| path.as_str()).collect();
        self.found.retain(|path, _| path.rsplit_once('/').is_some_and(|(parent, _)| unchanged.contains(parent)));
        let fresh = self.walk([starts(terms, fence), stale].concat(), &unchanged, fence);

        if self.found != before || fresh.len() > FEW || visits.len() + fresh.len() != count {
            visits.extend(fresh);
            // An agent's own sandbox may keep this from being written, which only costs time.
            _ = self.save(terms, &visits);
        }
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

    fn save(&self, terms: &Terms, visits: &[Visit]) -> anyhow::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&terms.store)?;
        file.write_all(
            format!("{}\n{}", serde_json::to_string(&self.found)?, serde_json::to_string(visits)?).as_bytes(),
        )?;
        file.persist(file_of(terms))?;
        Ok(())
    }
}

/// Brings the saved survey up to date for a sandbox that is about to start, and notes that in its terms.
pub(crate) fn survey_ahead(terms: &mut Terms) {
    let mut survey = Survey::recall(terms);
    survey.refresh(terms, &terms.fence());
    // If saving has failed, the file is not this survey.
    terms.is_surveyed = Survey::recall(terms).found == survey.found
        && File::open(file_of(terms)).and_then(|file| file.set_modified(SystemTime::now())).is_ok();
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
