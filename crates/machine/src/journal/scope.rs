//! The paths that a call can change, and so the paths that are scanned around it.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use sayso_policy::{Facts, Footprint, Target, Touch, Worth};
use serde::{Deserialize, Serialize};

use super::builds;
use crate::project::{git_directory_of, real_path};

/// What SQLite adds to a database's name, for the files that hold its unfinished work.
pub(super) const DATABASE_LOGS: [&str; 2] = ["-wal", "-journal"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Scope {
    /// The project's worktrees and its repository, for a call that can change any file.
    pub trees: Vec<PathBuf>,
    /// The files and directories that the call names. They need not exist.
    pub named: Vec<PathBuf>,
    /// The files that it writes anew.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<PathBuf>,
    /// It may leave a process running, which goes on changing files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_background: bool,
}

impl Scope {
    pub(super) fn of(footprint: &Footprint, facts: &Facts) -> Self {
        let project = Project::of(facts);
        let (mut named, mut replaced) = (Vec::new(), Vec::new());
        for target in &footprint.targets {
            // The shell may read a pattern otherwise than Sayso does, so in the project its whole directory is scanned.
            let paths = match fixed_directory(target).filter(|directory| project.holds(directory)) {
                Some(directory) => vec![directory],
                None => paths_of(target).unwrap_or_default(),
            };
            // A directory beyond the project that is only written in may be anything, such as all of `/tmp`.
            let takes_the_tree = matches!(target.touch, Touch::Delete | Touch::Move) || !target.sources.is_empty();
            for path in paths.into_iter().filter(|path| takes_the_tree || project.holds(path) || !path.is_dir()) {
                if target.worth == Worth::Data {
                    named.extend(DATABASE_LOGS.map(|ending| with_ending(&path, ending)));
                }
                named.extend(project.path_to_scan(&path, target.touch));
                replaced.extend((target.touch == Touch::Replace).then_some(path));
            }
        }
        let trees = if footprint.is_open { project.trees() } else { Vec::new() };
        named.retain(|path| !trees.contains(path));
        Self { trees, named: outermost(named), replaced, has_background: footprint.has_background }
    }

    pub(super) fn of_named(paths: Vec<PathBuf>) -> Self {
        Self { named: outermost(paths), ..Self::default() }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.trees.iter().chain(&self.named)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.paths().next().is_none()
    }

    pub(super) fn covers(&self, path: &Path) -> bool {
        self.paths().any(|own| path.starts_with(own))
    }

    pub(super) fn names(&self, path: &Path) -> bool {
        self.named.iter().any(|own| path.starts_with(own))
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.paths().any(|path| other.covers(path)) || other.paths().any(|path| self.covers(path))
    }

    pub(super) fn joined<'a>(scopes: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let trees = outermost(scopes.clone().flat_map(|scope| scope.trees.clone()).collect());
        Self { trees, ..Self::of_named(scopes.flat_map(|scope| scope.named.clone()).collect()) }
    }
}

/// A project's directories.
pub(super) struct Project {
    /// Its root, and the counterpart of that in each other worktree.
    pub roots: Vec<PathBuf>,
    home: Option<PathBuf>,
}

impl Project {
    pub(super) fn of(facts: &Facts) -> Self {
        let roots = facts.root.iter().chain(&facts.worktrees).map(PathBuf::from).collect();
        Self { roots, home: facts.home.as_ref().map(PathBuf::from) }
    }

    /// The innermost root that holds a path.
    pub(super) fn root_of(&self, path: &Path) -> Option<&PathBuf> {
        self.roots.iter().filter(|root| path.starts_with(root)).max()
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        self.root_of(path).is_some()
    }

    /// Whether a directory is too much to scan around every call, as it is or holds the home.
    pub(super) fn is_too_wide(&self, directory: &Path) -> bool {
        directory.parent().is_none() || self.home.as_ref().is_some_and(|home| home.starts_with(directory))
    }

    pub(super) fn trees(&self) -> Vec<PathBuf> {
        let repository = self.roots.first().and_then(|root| git_directory_of(root));
        outermost(self.roots.iter().cloned().chain(repository).filter(|tree| !self.is_too_wide(tree)).collect())
    }

    /// The directories between the root and a path, which is among them.
    pub(super) fn way_to<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Path> + use<'p> {
        let depth = self.root_of(path).map_or(usize::MAX, |root| root.components().count());
        path.ancestors().take(path.components().count().saturating_sub(depth))
    }

    /// Where the scan for a named path starts, unless there is nothing to save.
    pub(super) fn path_to_scan(&self, path: &Path, touch: Touch) -> Option<PathBuf> {
        // Git's files only make sense together.
        if let Some(git_directory) = path.ancestors().filter(|above| above.ends_with(".git")).last() {
            return Some(git_directory.to_owned());
        }
        let is_a_build_product = || {
            let above = self.way_to(path).skip(1).filter(|directory| builds::may_be_a_build(directory));
            !builds::ignored(above).is_empty()
        };
        if self.is_too_wide(path) || ((touch == Touch::Delete || path.is_dir()) && is_a_build_product()) {
            return None;
        }
        // The call may make the directories on the way too.
        let missing = path.ancestors().take_while(|above| above.symlink_metadata().is_err()).last();
        Some(missing.unwrap_or(path).to_owned())
    }
}

/// The paths that a target stands for now, unless it is a pattern that cannot be read.
pub(super) fn paths_of(target: &Target) -> Option<Vec<PathBuf>> {
    let mut paths = matches(&target.path, target.is_glob)?;
    if let [directory] = &paths[..]
        && directory.is_dir()
        && !target.sources.is_empty()
    {
        let sources: Vec<_> = target.sources.iter().map(|source| matches(source, true)).collect::<Option<_>>()?;
        let names = sources.iter().flatten().filter_map(|source| source.file_name());
        paths = names.map(|name| real_path(directory).join(name)).collect();
    }
    // A link among them is itself what changes. The engine names its destination too, where that is written to.
    let real = |path: &PathBuf| Some(real_path(path.parent()?).join(path.file_name()?));
    Some(paths.iter().filter_map(real).collect())
}

/// What a word matches, as in bash. A word that matches nothing stands for itself.
fn matches(path: &str, is_glob: bool) -> Option<Vec<PathBuf>> {
    let literal = PathBuf::from(path);
    if !is_glob || !path.contains(['*', '?', '[', '{']) {
        return Some(vec![literal]);
    }
    let fixed = literal.ancestors().find(|above| above.exists())?;
    let rest = literal
        .strip_prefix(fixed)
        .ok()?
        .to_str()
        .filter(|rest| !rest.contains(['{', '(', '^', '\\']) && !rest.contains("[:"))?;
    let pattern = Path::new(&Pattern::escape(fixed.to_str()?)).join(rest);
    // The library's own option for hidden files would also hide them from `.*`.
    let is_hidden = |path: &PathBuf| {
        let names = path.strip_prefix(fixed).into_iter().flatten().zip(rest.split('/'));
        !rest.contains("**") && { names }
            .any(|(name, word)| name.as_encoded_bytes().starts_with(b".") && !word.starts_with('.'))
    };
    let found = glob::glob_with(pattern.to_str()?.trim_end_matches('/'), MatchOptions::new()).ok()?.flatten();
    let is_dots = |path: &PathBuf| path.as_os_str().as_encoded_bytes().ends_with(b"/.") || path.ends_with("..");
    let found: Vec<_> = found.filter(|path| !is_hidden(path) && !is_dots(path)).collect();
    Some(if found.is_empty() { vec![literal] } else { found })
}

/// The directory that holds all that a pattern can match.
fn fixed_directory(target: &Target) -> Option<PathBuf> {
    let start = target.path.find(['*', '?', '[', '{']).filter(|_| target.is_glob)?;
    Some(real_path(Path::new(&target.path[..target.path[..start].rfind('/')?.max(1)])))
}

pub(super) fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut text = path.as_os_str().to_owned();
    text.push(ending);
    text.into()
}

/// Leaves out each path that is beneath another.
fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}
