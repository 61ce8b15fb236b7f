//! Which files confined code may not change, and which it may not even read.

use serde::{Deserialize, Serialize};

use crate::call::{Call, Facts};
use crate::confinement::PathLimits;
use crate::effects::{credential_places, holds_credentials, is_credential};
use crate::local::LOCAL_FILES;
use crate::matching::{Access, Guards, Hit};
use crate::paths::{Location, Site};
use crate::protected::is_protected;
use crate::tools::Tool;

/// How the sandbox guards a file, or a directory with all that it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Guard {
    /// It cannot be changed.
    ReadOnly,
    /// It cannot be read either.
    Hidden,
}

/// The limits of one call, compiled. Every path that they are asked about is absolute.
pub struct PathGuards<'a> {
    site: Site<'a>,
    rules: Guards,
}

impl<'a> PathGuards<'a> {
    /// Compiles the limits for the project that `facts` are about.
    pub fn new(limits: &'a PathLimits, facts: &'a Facts) -> Self {
        let site = Site::new(&Call::default(), facts, &limits.directories);
        Self { site, rules: Guards::new(&limits.rules, |_, _| {}) }
    }

    /// The directories that make up the project.
    pub fn project(&self) -> impl Iterator<Item = &String> {
        self.site.roots().iter().chain(self.site.others())
    }

    /// The guard that a path has in every sandbox, and that no grant lifts.
    pub fn guard(&self, path: &str) -> Option<Guard> {
        if self.hides(path) {
            return Some(Guard::Hidden);
        }
        (self.denies_writing(path) || self.is_protected(path)).then_some(Guard::ReadOnly)
    }

    /// Whether a path is Sayso's data, or a rule denies reading it.
    pub fn hides(&self, path: &str) -> bool {
        path.rsplit('/').next().is_some_and(|name| name == ".sayso" || name.starts_with("sayso.db"))
            || self.has_rule("read_file", path)
    }

    /// Whether a rule denies changing a path.
    pub fn denies_writing(&self, path: &str) -> bool {
        self.has_rule("write_file", path)
    }

    /// Whether a path holds an agent's limits.
    pub fn is_protected(&self, path: &str) -> bool {
        is_protected(path, false, &[], &self.site)
    }

    /// Whether a protected file can only narrow the policy, so that a new one loosens nothing.
    pub fn only_narrows(&self, path: &str) -> bool {
        path.rsplit('/').next() == Some(LOCAL_FILES[0])
    }

    /// Whether a path is named as a credential, or as a directory of them.
    pub fn is_credential(&self, path: &str, is_directory: bool) -> bool {
        // A directory called `.env` is a virtual environment.
        if is_directory { holds_credentials(path) } else { is_credential(path, &self.site) }
    }

    /// The paths beyond the project where credentials are kept.
    pub fn credentials(&self) -> Vec<String> {
        credential_places(&self.site)
    }

    /// The fixed start of each rule's pattern, and how many levels beneath that its wildcards reach.
    pub fn starts(&self) -> Vec<(String, usize)> {
        let patterns = self.rules.path_patterns();
        patterns
            .flat_map(|pattern| pattern.starts(&self.site).into_iter().map(|path| (path, pattern.depth())))
            .collect()
    }

    fn has_rule(&self, tool: &str, path: &str) -> bool {
        let location = Location { forms: vec![path.to_owned()], ..Location::default() };
        let access = Access { tool: Tool::named(tool), denies: true, is_path: true };
        self.rules.file(access, &location, &self.site) != Hit::No
    }
}
