//! Which files confined code may not change, and which it may not even read.

use serde::{Deserialize, Serialize};

use crate::call::{Call, Facts};
use crate::confinement::PathLimits;
use crate::effects::{credential_places, holds_credentials, is_credential};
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

/// The limits of one call, compiled.
pub struct PathGuards<'a> {
    site: Site<'a>,
    rules: Guards,
    guards_credentials: bool,
}

impl<'a> PathGuards<'a> {
    /// Guards the rules' paths, the protected files, git's own directory and credentials.
    pub fn new(limits: &'a PathLimits, facts: &'a Facts) -> Self {
        let site = Site::new(&Call::default(), facts, &limits.directories);
        Self { site, rules: Guards::new(&limits.rules, |_, _| {}), guards_credentials: true }
    }

    /// The same without credentials and git's directory, for commands that were each judged by what they do.
    pub fn of_rules(limits: &'a PathLimits, facts: &'a Facts) -> Self {
        Self { guards_credentials: false, ..Self::new(limits, facts) }
    }

    /// The directories that make up the project.
    pub fn project(&self) -> impl Iterator<Item = &String> {
        self.site.roots().iter().chain(self.site.others())
    }

    /// The guard of an absolute path, if it needs one.
    pub fn guard(&self, path: &str, is_directory: bool) -> Option<Guard> {
        let location = Location { forms: vec![path.to_owned()], ..Location::default() };
        let has_rule = |tool| {
            let access = Access { tool: Tool::named(tool), denies: true, is_path: true };
            self.rules.file(access, &location, &self.site) != Hit::No
        };
        let is_saysos = path.rsplit('/').next().is_some_and(|name| name == ".sayso" || name.starts_with("sayso.db"));
        if is_saysos || has_rule("read_file") || (self.guards_credentials && self.is_credential(path, is_directory)) {
            Some(Guard::Hidden)
        } else {
            let is_gits = self.guards_credentials && path.ends_with("/.git");
            (is_gits || has_rule("write_file") || is_protected(path, false, &[], &self.site)).then_some(Guard::ReadOnly)
        }
    }

    /// Whether an absolute path is named as a credential, or as a directory of them.
    pub fn is_credential(&self, path: &str, is_directory: bool) -> bool {
        // A directory called `.env` is a virtual environment.
        if is_directory { holds_credentials(path) } else { is_credential(path, &self.site) }
    }

    /// The paths beyond the project where credentials are kept.
    pub fn credentials(&self) -> Vec<String> {
        if self.guards_credentials { credential_places(&self.site) } else { Vec::new() }
    }

    /// The fixed start of each rule's pattern, and how many levels beneath that its wildcards reach.
    pub fn starts(&self) -> Vec<(String, usize)> {
        let patterns = self.rules.path_patterns();
        patterns
            .flat_map(|pattern| pattern.starts(&self.site).into_iter().map(|path| (path, pattern.depth())))
            .collect()
    }

    /// The directories that a rule names outright, as `Edit(/migrations/**)` does.
    pub fn named_directories(&self) -> Vec<String> {
        let named = self.rules.path_patterns().filter(|pattern| pattern.names_a_directory());
        named.flat_map(|pattern| pattern.starts(&self.site)).collect()
    }
}
