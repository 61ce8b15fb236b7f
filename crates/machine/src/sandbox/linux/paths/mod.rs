//! What a sandbox lets code do with each path.
//!
//! The paths that are known at the start are listed here, and become mounts. Any other is judged by its name when the
//! code uses it (`rules.rs`).

mod git;
mod rules;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use sayso_policy::{Grant, Guard, PathGuards};

use self::git::Repositories;
pub(super) use self::rules::{Kind, Refusal};
use crate::project::real_path;
use crate::sandbox::scan::Scan;
use crate::sandbox::{Purpose, SandboxSpec};

/// Each mount makes the next slower. Any further files that the scan has found are left to the broker.
const MOST_MOUNTS: usize = 200;

/// The terms of a path and of all beneath it, from the most permissive to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Area {
    /// Writable, whatever a file in it is called. Tests make settings and keys of their own there.
    Scratch,
    Project,
    /// Writable by a grant.
    Granted,
    /// Read-only, unless it is granted.
    Elsewhere,
    /// Read-only, whatever is granted.
    Fixed,
    /// Hidden, unless it is granted.
    Secret,
    /// Hidden, whatever is granted.
    Hidden,
}

impl Area {
    pub(super) fn is_writable(self) -> bool {
        self < Self::Elsewhere
    }

    pub(super) fn is_hidden(self) -> bool {
        self >= Self::Secret
    }
}

impl From<Guard> for Area {
    fn from(guard: Guard) -> Self {
        match guard {
            Guard::ReadOnly => Self::Fixed,
            Guard::Hidden => Self::Hidden,
        }
    }
}

pub(super) struct Paths<'a> {
    spec: &'a SandboxSpec,
    guards: PathGuards<'a>,
    /// A path here need not exist.
    known: HashMap<OsString, Area>,
    /// The known paths that get no mount.
    unmounted: HashSet<PathBuf>,
    /// The paths beneath which a grant shows credentials.
    shown: Vec<PathBuf>,
    repositories: Repositories,
    /// The files that the code has made under a name that would guard them, such as a key for its tests.
    made: HashSet<PathBuf>,
}

impl<'a> Paths<'a> {
    pub(super) fn new(spec: &'a SandboxSpec) -> Self {
        let guards = spec.guards();
        let scan = Scan::for_sandbox(spec, &guards);
        let (known, unmounted, shown, repositories, made) = Default::default();
        let mut paths = Self { spec, guards, known, unmounted, shown, repositories, made };
        paths.shown = spec.limits.grants.iter().filter_map(|grant| paths.shown_by(grant)).collect();
        paths.add_writable();
        paths.add_guarded(&scan);
        if spec.purpose.is_confined() {
            paths.add_repositories(&scan);
        }
        paths.add_grants();
        paths
    }

    /// The known paths that can be mounted, each with its terms.
    pub(super) fn mountable(&self) -> impl Iterator<Item = (&Path, Area)> {
        let known = self.known.keys().map(Path::new).filter(|path| !self.unmounted.contains(*path) && path.exists());
        known.map(|path| (path, self.known_area(path).0))
    }

    /// The real path that a grant names.
    pub(super) fn granted(&self, path: &str) -> Option<PathBuf> {
        Some(real_path(&match path.strip_prefix("~/") {
            Some(rest) => self.spec.home()?.join(rest),
            None => path.into(),
        }))
    }

    /// The terms that a path has from the known ones, and its part beneath the nearest of those.
    fn known_area<'p>(&self, path: &'p Path) -> (Area, &'p Path) {
        let mut around = path.ancestors().filter_map(|known| Some((*self.known.get(known.as_os_str())?, known)));
        let (nearest, start) = around.next().unwrap_or((Area::Elsewhere, Path::new("/")));
        let hides = |area: &Area| *area == Area::Hidden || (*area == Area::Secret && !self.is_shown(path));
        (around.map(|(area, _)| area).filter(hides).fold(nearest, Area::max), path.strip_prefix(start).unwrap_or(path))
    }

    fn is_shown(&self, path: &Path) -> bool {
        self.shown.iter().any(|shown| path.starts_with(shown))
    }

    /// A grant to write shows credentials only if it names them, and not a directory that merely holds some.
    fn shown_by(&self, grant: &Grant) -> Option<PathBuf> {
        let names_credentials = |path: &PathBuf| {
            self.guards.credentials().iter().any(|place| path.starts_with(place))
                || path.ancestors().any(|part| self.guards.is_credential(&part.to_string_lossy(), !part.is_file()))
        };
        match grant {
            Grant::Read(path) => self.granted(path),
            Grant::Write(path) => self.granted(path).filter(names_credentials),
            Grant::Socket(_) | Grant::Host(..) => None,
        }
    }

    fn add_writable(&mut self) {
        let spec = self.spec;
        // An ancestor of `$HOME` is never writable as a part of the project: that would expose the person's settings.
        let project = self.guards.project().filter(|path| spec.home().is_none_or(|home| !home.starts_with(path)));
        let project: Vec<_> = project.map(PathBuf::from).collect();
        project.iter().for_each(|path| self.add(path, Area::Project));
        let scratch = spec.scratch.iter().filter(|path| !project.iter().any(|own| path.starts_with(own)));
        scratch.for_each(|path| self.add(path, Area::Scratch));
        spec.home().iter().for_each(|home| self.add(home, Area::Elsewhere));
    }

    fn add_guarded(&mut self, scan: &Scan) {
        let spec = self.spec;
        let starts = self.guards.starts().into_iter().map(|(path, _)| path).chain(self.guards.project().cloned());
        for path in starts.collect::<Vec<_>>().iter().chain(scan.found.keys()) {
            let Some(area) = self.area_when_found(path) else { continue };
            let path = Path::new(path.trim_end_matches('/'));
            // Git takes a file that is mounted over for a changed one, and has a copy of it anyway.
            if self.known.len() > MOST_MOUNTS || (area == Area::Hidden && git::tracks(path)) {
                self.unmounted.insert(path.into());
            }
            self.add(path, area);
        }
        let protected = spec.facts.protected.iter().map(Path::new).chain([&*spec.bubblewrap]);
        protected.chain(spec.reserved.iter().map(PathBuf::as_path)).for_each(|path| self.add(path, Area::Fixed));
        for place in self.guards.credentials().iter().map(Path::new).filter(|_| spec.purpose.is_confined()) {
            if !self.is_shown(&self.real(place)) {
                self.add(place, Area::Secret);
            }
        }
        spec.own.iter().for_each(|path| self.add(path, Area::Hidden));
        spec.limits.database.iter().for_each(|file| self.hide_database(file));
    }

    /// The terms of a path that the scan found or a rule names, if this sandbox guards it.
    fn area_when_found(&self, path: &str) -> Option<Area> {
        // The scan marks a directory that it could not list with a slash.
        if path.ends_with('/') {
            return Some(Area::Hidden);
        }
        let found = Path::new(path);
        let is_secret = self.is_secret(found, self.known_area(found).0, found.is_dir());
        self.guards.guard(path).map(Area::from).max(is_secret.then_some(Area::Secret))
    }

    /// Hides the directory of the server's database if it is on this machine, or only its files if more is there.
    fn hide_database(&mut self, file: &str) {
        let Some(directory) = Path::new(file).canonicalize().ok().and_then(|file| Some(file.parent()?.to_owned()))
        else {
            return;
        };
        if self.known.iter().any(|(path, area)| Path::new(path).starts_with(&directory) && !area.is_hidden()) {
            ["", "-wal", "-shm"].iter().for_each(|end| self.add(Path::new(&format!("{file}{end}")), Area::Hidden));
        } else {
            self.add(&directory, Area::Hidden);
        }
    }

    fn add_repositories(&mut self, scan: &Scan) {
        let found = scan.found.keys().map(Path::new).filter(|path| path.ends_with(".git"));
        let found = found.map(|path| (path, self.known_area(path))).filter(|(_, (area, _))| area.is_writable());
        let lasting = found.filter(|(_, (_, rest))| !git::is_throwaway(rest)).map(|(path, _)| path.to_owned());
        let repositories = Repositories::new(&self.spec.root, lasting.collect());
        let may_commit = self.spec.purpose == Purpose::OwnCode;
        // The project may be a part of its repository, or a submodule of another.
        if let Some(own) = repositories.own().filter(|own| may_commit && self.known_area(own).0 == Area::Elsewhere) {
            self.add(own, Area::Scratch);
        }
        for path in if may_commit { repositories.settings() } else { repositories.whole() } {
            self.add(&path, Area::Fixed);
        }
        for path in repositories.named_by_the_configuration() {
            // This guard would make a hidden file readable.
            if !self.known_area(&path).0.is_hidden() {
                self.add(&path, Area::Fixed);
            }
        }
        self.repositories = repositories;
    }

    fn add_grants(&mut self) {
        for path in self.shown.clone() {
            if self.known_area(path.parent().unwrap_or(&path)).0 == Area::Secret {
                self.add(&path, Area::Elsewhere);
            }
        }
        for grant in &self.spec.limits.grants {
            let Grant::Write(path) = grant else { continue };
            let Some(path) = self.granted(path) else { continue };
            let is_the_kernels = path == Path::new("/") || path.starts_with("/proc") || path.starts_with("/sys");
            let is_free =
                self.known_area(&path).0 == Area::Elsewhere && self.guards.guard(&path.to_string_lossy()).is_none();
            // Only what exists can be mounted.
            if is_free && !is_the_kernels && (path.exists() || fs::create_dir_all(&path).is_ok()) {
                self.known.insert(path.into(), Area::Granted);
            }
        }
    }

    /// Most places of credentials do not exist, and following links costs a system call for each component.
    fn real(&self, path: &Path) -> PathBuf {
        if path.symlink_metadata().is_ok() { real_path(path) } else { path.components().collect() }
    }

    /// Adds a path at its real location. The link that leads to a guarded path is guarded too.
    fn add(&mut self, path: &Path, area: Area) {
        let real = self.real(path);
        let link = (real != path && area >= Area::Fixed).then(|| path.to_owned());
        self.unmounted.extend(link.clone());
        for path in link.into_iter().chain([real]) {
            self.known.entry(path.into()).and_modify(|known| *known = area.max(*known)).or_insert(area);
        }
    }
}
