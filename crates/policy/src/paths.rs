//! Paths: made absolute, normalised, and followed through the symlinks that the caller reported.

use std::borrow::Cow;
use std::cell::OnceCell;

use crate::call::{Call, Facts};
#[cfg(feature = "judge")]
use crate::catalogue::Catalogue;
use crate::families::Kind;
use crate::sources::Disk;
use crate::word::{Shape, Word};

// Placeholders for directories that the caller did not name. No real path is inside them.
const NO_ROOT: &str = "/\0root";
const NO_HOME: &str = "/\0home";
const UNKNOWN: &str = "/\0unknown";

/// The fields that give a command a directory of its own.
const DIRECTORY_FIELDS: [&str; 3] = ["cwd", "dir_path", "workdir"];

/// The directories around one call.
pub(crate) struct Site<'a> {
    pub facts: &'a Facts,
    /// The caller's disk, while the files that a command runs are being gathered.
    pub disk: Option<&'a dyn Disk>,
    #[cfg(feature = "judge")]
    pub catalogue: &'a Catalogue,
    directories: &'a [String],
    root: Cow<'a, str>,
    cwd: Cow<'a, str>,
    home: Cow<'a, str>,
    /// The project is on a Windows drive, so a backslash separates.
    windows: bool,
    roots: OnceCell<Vec<String>>,
    homes: OnceCell<Vec<String>>,
    others: OnceCell<Vec<String>>,
}

/// Where a path leads.
#[derive(Debug, Clone, Default)]
pub(crate) struct Location {
    /// Each absolute path that it may mean. A deny rule needs any of them, and an allow rule all.
    pub forms: Vec<String>,
    /// Part of it is only known at run time, so it may mean others too.
    pub uncertain: bool,
    /// The shell matches it against files.
    pub glob: bool,
}

impl<'a> Site<'a> {
    pub fn new(call: &Call, facts: &'a Facts, directories: &'a [String]) -> Self {
        let given = |path: &'a Option<String>| path.as_deref().filter(|path| !path.is_empty());
        let named_root = given(&facts.root).or(given(&facts.cwd));
        let windows = named_root.is_some_and(has_drive);
        let settle = |base: &str, path: &'a str| match is_normal(path) {
            true => Cow::Borrowed(path),
            false => Cow::Owned(normalise(&join(base, path, windows))),
        };
        let root = named_root.map_or(NO_ROOT.into(), |root| settle(NO_ROOT, root));
        let cwd = given(&facts.cwd).map_or_else(|| root.clone(), |cwd| settle(&root, cwd));
        let home = given(&facts.home).map_or(NO_HOME.into(), |home| settle(NO_HOME, home));
        let (roots, homes, others) = Default::default();
        let mut site = Self {
            facts,
            disk: None,
            #[cfg(feature = "judge")]
            catalogue: Catalogue::BUILT_IN,
            directories,
            root,
            cwd,
            home,
            windows,
            roots,
            homes,
            others,
        };
        if call.input.as_object().is_some_and(|fields| fields.len() > 1)
            && let Some(own) = DIRECTORY_FIELDS.iter().find_map(|field| call.text(field))
            && matches!(call.kind(), Kind::Command | Kind::Edit)
        {
            site.cwd = normalise(&site.joined(&site.cwd, own, true)).into();
        }
        site
    }

    /// The same site, where commands are read by these records.
    #[cfg(feature = "judge")]
    pub fn knowing(self, catalogue: &'a Catalogue) -> Self {
        Self { catalogue, ..self }
    }

    /// The same project, for a call that is made in its root.
    pub fn at_root(&self) -> Self {
        let Self { facts, directories, root, home, windows, .. } = self;
        let (roots, homes, others) = Default::default();
        Self {
            facts,
            disk: None,
            #[cfg(feature = "judge")]
            catalogue: self.catalogue,
            directories,
            root: root.clone(),
            cwd: root.clone(),
            home: home.clone(),
            windows: *windows,
            roots,
            homes,
            others,
        }
    }

    pub fn root(&self) -> &str {
        &self.root
    }

    pub fn cwd(&self) -> &str {
        &self.cwd
    }

    pub fn home(&self) -> Option<&str> {
        Some(&*self.home).filter(|home| *home != NO_HOME)
    }

    /// The root and the other worktrees, each under every name that it has.
    pub fn roots(&self) -> &[String] {
        self.roots.get_or_init(|| self.all(self.facts.worktrees.iter().map(String::as_str).chain([&*self.root])))
    }

    pub fn homes(&self) -> &[String] {
        self.homes.get_or_init(|| self.all([&*self.home]))
    }

    /// The policy's `directories`.
    pub fn others(&self) -> &[String] {
        self.others.get_or_init(|| {
            self.all(self.directories.iter().map(String::as_str).filter(|path| !path.trim().is_empty()))
        })
    }

    pub fn all<'p>(&self, paths: impl IntoIterator<Item = &'p str>) -> Vec<String> {
        let mut found = Location::default();
        paths.into_iter().for_each(|path| self.follow(self.joined(&self.root, path, true), &mut found));
        found.forms
    }

    pub fn in_project(&self, path: &str) -> bool {
        self.inside_project(path).is_some()
    }

    /// Whether a path is inside a directory next to the project, where a person keeps their other checkouts.
    pub fn is_beside_project(&self, path: &str) -> bool {
        let parent = self.root.rsplit_once('/').map_or("", |(parent, _)| parent);
        // The directories next to a project in the home, or higher up, are not checkouts.
        let holds_checkouts =
            segments(parent).count() > 2 && self.homes().iter().all(|home| beneath(parent, home).is_none());
        holds_checkouts && beneath(parent, path).is_some_and(|rest| !rest.is_empty() && !rest.starts_with("/."))
    }

    /// The rest of a path, beneath the nearest directory of the project that holds it.
    pub fn inside_project<'p>(&self, path: &'p str) -> Option<&'p str> {
        let directories = self.roots().iter().chain(self.others());
        directories.filter_map(|directory| beneath(directory, path)).min_by_key(|rest| rest.len())
    }

    /// Whether a write there surely stays in the project or in `/tmp`.
    pub fn may_write(&self, location: &Location) -> bool {
        let in_tmp = |path| self.all(["/tmp"]).iter().any(|tmp| beneath(tmp, path).is_some());
        !location.uncertain && location.forms.iter().all(|path| self.in_project(path) || in_tmp(path))
    }

    /// Where `cd` leads. It follows the path as written, whatever symlinks are on it.
    pub fn directory(&self, from: Option<&str>, word: &Word) -> Option<String> {
        let path = normalise(&self.joined(from.unwrap_or(UNKNOWN), &word.text, word.home));
        let rooted = word.home || word.text.starts_with('/') || has_drive(&word.text);
        (from.is_some() || rooted).then_some(path)
    }

    /// A path in a tool's input.
    pub fn locate(&self, path: &str) -> Location {
        let mut location = Location::default();
        self.follow(self.joined(&self.cwd, path, true), &mut location);
        location
    }

    /// A path in a command, which is `text`: all of `word`, or its end.
    pub fn locate_word<'d>(
        &self,
        word: &Word,
        text: &str,
        directories: impl Iterator<Item = Option<&'d str>>,
    ) -> Location {
        let mut location = Location { glob: word.shape == Shape::Glob, ..Location::default() };
        // The shell's process id, as in `/tmp/log.$$`, leads nowhere else.
        location.uncertain = word.shape != Shape::Literal && &word.text[word.unknown.clone()] != "$$";
        let by_name = text
            .strip_prefix('~')
            .and_then(|rest| beneath(self.home.rsplit('/').next()?, rest))
            .filter(|_| location.uncertain);
        let variable = |name: &str| {
            text.strip_prefix(name).filter(|rest| location.uncertain && (rest.is_empty() || rest.starts_with('/')))
        };
        let (text, home) =
            match (variable("$HOME").or(variable("${HOME}")).or(by_name), variable("$PWD").or(variable("${PWD}"))) {
                (Some(rest), _) => (Cow::Owned(format!("~{rest}")), true),
                (_, Some(rest)) => (Cow::Owned(format!(".{rest}")), false),
                _ => (Cow::Borrowed(text), word.home || text.len() < word.text.len()),
            };
        let rooted = text.starts_with('/') || has_drive(&text) || (home && text.starts_with('~'));
        for directory in directories.take(if rooted { 1 } else { usize::MAX }) {
            location.uncertain |= directory.is_none() && !rooted;
            self.follow(self.joined(directory.unwrap_or(UNKNOWN), &text, home), &mut location);
        }
        location
    }

    /// An absolute path that may still hold `..`.
    pub fn joined(&self, base: &str, path: &str, home: bool) -> String {
        match path.strip_prefix('~').filter(|rest| home && (rest.is_empty() || rest.starts_with('/'))) {
            Some(rest) => format!("{}{rest}", self.home),
            None => join(base, path, self.windows),
        }
    }

    fn follow(&self, path: String, location: &mut Location) {
        let written = if is_normal(&path) { path.clone() } else { normalise(&path) };
        if self.facts.real_paths.is_empty() {
            return location.forms.push(written);
        }
        // The kernel resolves a symlink before `..`, but some tools normalise the path first, so keep both results.
        let mut physical = String::new();
        for (index, segment) in segments(&path).enumerate() {
            if segment == ".." {
                physical = if index < MAX_SEGMENTS { self.real(&physical) } else { physical };
                physical.truncate(physical.rfind('/').unwrap_or(0));
            } else {
                physical.extend(["/", segment]);
            }
        }
        let reported = self.facts.real_paths.get(&path).map(|real| normalise(&join("/", real, false)));
        let first = location.forms.len();
        for form in
            [Some(self.real(&written)), Some(self.real(&physical)), reported, Some(written)].into_iter().flatten()
        {
            if !location.forms[first..].contains(&form) {
                location.forms.push(form);
            }
        }
    }

    /// Replaces the longest prefix of a path that is a known symlink.
    fn real(&self, path: &str) -> String {
        let starts = path.match_indices('/').map(|(at, _)| at).take(MAX_SEGMENTS).chain([path.len()]);
        let found = starts.filter_map(|end| Some((self.facts.real_paths.get(&path[..end])?, &path[end..]))).last();
        normalise(&found.map_or_else(|| path.to_owned(), |(real, rest)| join("/", real, false) + rest))
    }
}

/// How deep in a path a symlink is looked for, unless the caller reported on the whole of it.
const MAX_SEGMENTS: usize = 48;

/// Whether a path is on the caller's disk, and not inside one of the placeholders.
pub(crate) fn is_real(path: &str) -> bool {
    !path.contains('\0')
}

/// Whether a path is relative to a directory that is only known at run time.
pub(crate) fn is_adrift(path: &str) -> bool {
    path.starts_with(UNKNOWN)
}

pub(crate) fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// `C:\x` is written `/c/x`.
pub(crate) fn join(base: &str, path: &str, windows: bool) -> String {
    let path = if windows || has_drive(path) { Cow::Owned(path.replace('\\', "/")) } else { Cow::Borrowed(path) };
    if has_drive(&path) {
        format!("/{}{}", path[..1].to_ascii_lowercase(), &path[2..])
    } else if path.starts_with('/') {
        path.into_owned()
    } else {
        [base.trim_end_matches('/'), "/", &path].concat()
    }
}

pub(crate) fn segments(path: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    path.split('/').filter(|segment| !matches!(*segment, "" | "."))
}

fn is_normal(path: &str) -> bool {
    let is_odd = |pair: &[u8; 2]| pair[0] == b'/' && matches!(pair[1], b'/' | b'.');
    path.starts_with('/') && !path.ends_with('/') && !path.as_bytes().array_windows().any(is_odd)
}

pub(crate) fn normalise(path: &str) -> String {
    let mut normal = String::with_capacity(path.len());
    for segment in segments(path) {
        if segment == ".." { normal.truncate(normal.rfind('/').unwrap_or(0)) } else { normal.extend(["/", segment]) }
    }
    if normal.is_empty() { "/".into() } else { normal }
}

/// The rest of `path`, if it is `directory` or lies inside it.
pub(crate) fn beneath<'p>(directory: &str, path: &'p str) -> Option<&'p str> {
    path.strip_prefix(directory.trim_end_matches('/')).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}
