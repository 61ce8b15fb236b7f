//! The calls that agents made in the past, read from the transcripts that they keep. Nothing here changes one.

mod conversation;
mod facts;
mod formats;
mod pushes;
mod reader;
mod seen;
mod wrappers;

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Context;
use sayso_policy::{Call, Phase};

pub use self::facts::Checkouts;
use self::formats::{FORMATS, Format};
pub use self::reader::{Reader, Skipped};
use crate::agents::Agent;
use crate::project::real_path;

/// One call, in the form in which its agent would have given it to the hook.
pub struct PastCall {
    pub agent: &'static Agent,
    /// Names the session among all agents' sessions. A subagent's calls are in its parent's session.
    pub session: u64,
    /// The directory where the person started the agent.
    pub start: Arc<Path>,
    /// The call's working directory.
    pub cwd: Option<PathBuf>,
    /// The git branch that was checked out, if the agent recorded it.
    pub branch: Option<Arc<str>>,
    /// The session's phase, if each plan was approved.
    pub phase: Phase,
    /// When the call was made, as the transcript spells it.
    pub time: Option<String>,
    pub call: Call,
}

/// One file of an agent's.
pub struct Transcript {
    pub path: PathBuf,
    pub bytes: u64,
    modified: SystemTime,
    created: SystemTime,
    /// This is unknown for a file that a person named, until the file is read.
    format: Option<&'static Format>,
}

impl Transcript {
    /// Whether it is certain to hold no call from that time on. A database's latest rows may be in another file.
    pub fn ends_before(&self, time: SystemTime) -> bool {
        formats::is_json_lines(&self.path) && self.modified < time
    }
}

/// The transcripts that were found, oldest first, so that a call counts in its own session and not in a later copy.
#[derive(Default)]
pub struct Transcripts {
    pub files: Vec<Transcript>,
    /// Why each of the other files or directories could not be listed.
    pub unreadable: Vec<String>,
    real_paths: HashSet<PathBuf>,
}

/// The agents whose transcripts can be read.
pub fn readable_agents() -> impl Iterator<Item = &'static Agent> {
    FORMATS.iter().map(|format| format.agent())
}

impl Transcripts {
    /// The transcripts where each agent keeps them, or only that agent's.
    pub fn on_this_machine(only: Option<&Agent>) -> Self {
        let mut found = Self::default();
        for &format in FORMATS.iter().filter(|format| only.is_none_or(|agent| agent.name == format.agent)) {
            // If a variable has moved the agent's directory, the usual one is not the agent's now.
            let Some(directory) = format.agent().directories().into_iter().next() else { continue };
            for place in (format.places)(&directory) {
                found.add_beneath(&place, Some(format), format.is_transcript);
            }
        }
        found.sorted()
    }

    /// These files, and the transcripts beneath these directories. Without `agent`, each file's lines tell whose it is.
    pub fn at(paths: &[PathBuf], agent: Option<&Agent>) -> anyhow::Result<Self> {
        let format = FORMATS.iter().copied().find(|format| agent.is_some_and(|agent| agent.name == format.agent));
        let mut found = Self::default();
        for path in paths {
            let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
            anyhow::ensure!(metadata.is_dir() || metadata.is_file(), "{} is not a file or a directory", path.display());
            found.add_beneath(path, format, |file| {
                file == path || FORMATS.iter().any(|format| (format.is_transcript)(file))
            });
        }
        Ok(found.sorted())
    }

    fn add_beneath(&mut self, path: &Path, format: Option<&'static Format>, is_wanted: impl Fn(&Path) -> bool + Copy) {
        let mut add = || -> io::Result<()> {
            let metadata = path.metadata()?;
            let is_wanted_file = metadata.is_file() && is_wanted(path);
            // Symlinks can lead to one file twice, or in a circle.
            if !(is_wanted_file || metadata.is_dir()) || !self.real_paths.insert(real_path(&std::path::absolute(path)?))
            {
                return Ok(());
            }
            if is_wanted_file {
                let modified = metadata.modified()?;
                // A copy of a file is created after it was last modified.
                let created = metadata.created().map_or(modified, |created| created.min(modified));
                self.files.push(Transcript { path: path.to_owned(), bytes: metadata.len(), modified, created, format });
                return Ok(());
            }
            fs::read_dir(path)?
                .try_for_each(|entry| entry.map(|entry| self.add_beneath(&entry.path(), format, is_wanted)))
        };
        if let Some(error) = add().err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
            self.unreadable.push(format!("cannot read {}: {error}", path.display()));
        }
    }

    fn sorted(mut self) -> Self {
        self.files.sort_by(|one, other| (one.created, &one.path).cmp(&(other.created, &other.path)));
        Self { real_paths: HashSet::new(), ..self }
    }
}
