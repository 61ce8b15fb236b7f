//! Judges one use of a path, when the code makes it. Every path here is a real one.

use std::fs;
use std::path::Path;

use super::{Area, Paths, git};
use crate::sandbox::Purpose;
use crate::sandbox::scan::SKIPPED;

/// Where the system keeps its software.
const SYSTEM: &[&str] = &["/usr", "/etc", "/opt", "/nix", "/snap", "/lib", "/var/lib", "/home/linuxbrew"];

/// These hold no files of a person's.
const VIRTUAL: [&str; 3] = ["/proc", "/sys", "/dev"];

/// What a path is, or is about to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::sandbox::linux) enum Kind {
    File,
    /// A directory that `mkdir` makes.
    EmptyDirectory,
    Directory,
    Link,
}

/// Why a path may not be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::sandbox::linux) enum Refusal {
    /// It has these terms.
    In(Area),
    /// It is one of git's hooks, or its configuration.
    GitSettings,
}

type Judgement = Result<(), Refusal>;

impl Paths<'_> {
    pub(in crate::sandbox::linux) fn is_writable(&self, path: &Path) -> bool {
        self.known_area(path).0.is_writable()
    }

    /// Whether a rule, or Sayso, hides a path.
    pub(in crate::sandbox::linux) fn is_denied(&self, path: &Path) -> bool {
        self.known_area(path).0 == Area::Hidden || self.guards.hides(&path.to_string_lossy())
    }

    pub(in crate::sandbox::linux) fn read(&self, path: &Path, kind: Kind) -> Judgement {
        let (area, rest) = self.known_area(path);
        if area.is_hidden() {
            return Err(Refusal::In(area));
        }
        if area == Area::Scratch || self.made.contains(path) || self.is_installed(path, area, rest) {
            return Ok(());
        }
        if self.guards.hides(&path.to_string_lossy()) {
            return Err(Refusal::In(Area::Hidden));
        }
        if self.is_secret(path, area, kind == Kind::Directory) { Err(Refusal::In(Area::Secret)) } else { Ok(()) }
    }

    /// Judges writing to a path that exists, or giving it another name.
    pub(in crate::sandbox::linux) fn change(&self, path: &Path, kind: Kind) -> Judgement {
        self.read(path, kind)?;
        let is_guarded = self.write(path)? && !self.made.contains(path);
        if is_guarded && self.guards.is_protected(&path.to_string_lossy()) {
            Err(Refusal::In(Area::Fixed))
        } else {
            Ok(())
        }
    }

    /// Judges taking a path away, which would take a guarded file beneath it off its own path.
    pub(in crate::sandbox::linux) fn remove(&self, path: &Path, kind: Kind) -> Judgement {
        self.change(path, kind)?;
        let holds_one = kind != Kind::File && self.guarded_beneath(path).any(|rest| path.join(rest).exists());
        if holds_one { Err(Refusal::In(Area::Fixed)) } else { Ok(()) }
    }

    /// Judges renaming something of that `kind` over a path that exists.
    pub(in crate::sandbox::linux) fn replace(&mut self, path: &Path, replaced: Kind, kind: Kind) -> Judgement {
        self.remove(path, replaced)?;
        // An empty `.claude` that the code may make must not give way to one that holds settings.
        if self.made.contains(path) { self.create(path, kind) } else { Ok(()) }
    }

    /// Judges putting a link or a whole directory at a path, which must not bring a guarded path into being.
    pub(in crate::sandbox::linux) fn bring(&self, path: &Path, kind: Kind, source: &Path) -> Judgement {
        let brings_one = |rest: &Path| kind == Kind::Link || source.join(rest).symlink_metadata().is_ok();
        let is_refused = kind != Kind::File && self.guarded_beneath(path).any(brings_one);
        if is_refused { Err(Refusal::In(Area::Fixed)) } else { Ok(()) }
    }

    /// Judges making a path that does not exist.
    pub(in crate::sandbox::linux) fn create(&mut self, path: &Path, kind: Kind) -> Judgement {
        if self.repositories.is_unborn(path) && kind != Kind::EmptyDirectory {
            return Err(Refusal::GitSettings);
        }
        if !self.write(path)? {
            return Ok(());
        }
        let text = path.to_string_lossy();
        if self.guards.hides(&text) {
            return Err(Refusal::In(Area::Hidden));
        }
        let is_protected = self.guards.is_protected(&text);
        let harmless = if self.guards.only_narrows(&text) { Kind::File } else { Kind::EmptyDirectory };
        if is_protected && kind != harmless {
            return Err(Refusal::In(Area::Fixed));
        }
        if is_protected || self.guards.is_credential(&text, kind == Kind::EmptyDirectory) {
            self.made.insert(path.to_owned());
        }
        Ok(())
    }

    /// What every kind of write has in common. Returns whether a path there can be guarded by its name.
    fn write(&self, path: &Path) -> Result<bool, Refusal> {
        let (area, rest) = self.known_area(path);
        if self.spec.purpose == Purpose::OwnCode && self.repositories.is_a_setting(path) {
            return Err(Refusal::GitSettings);
        }
        if area > Area::Elsewhere {
            return Err(Refusal::In(area));
        }
        let goes_by_name = area != Area::Scratch && !is_in_packages(rest);
        if goes_by_name && self.guards.denies_writing(&path.to_string_lossy()) {
            return Err(Refusal::In(Area::Fixed));
        }
        if area == Area::Elsewhere { Err(Refusal::In(area)) } else { Ok(goes_by_name) }
    }

    /// The guarded paths beneath a directory, each relative to it.
    fn guarded_beneath<'p>(&'p self, directory: &'p Path) -> impl Iterator<Item = &'p Path> {
        let guarded = self.known.iter().filter(|(_, area)| **area >= Area::Fixed);
        guarded.filter_map(move |(path, _)| Path::new(path).strip_prefix(directory).ok())
    }

    /// Whether a file is a part of some software, where a name such as `secrets.py` or `test.key` means nothing.
    /// `rest` is its part beneath the nearest known path.
    fn is_installed(&self, path: &Path, area: Area, rest: &Path) -> bool {
        if is_in_packages(rest) || area == Area::Project {
            return is_in_packages(rest);
        }
        let starts = |name: Option<&std::ffi::OsStr>, start: &str| {
            name.is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
        };
        let in_home = self.spec.home().and_then(|home| path.parent()?.strip_prefix(home).ok());
        let is_software = match in_home {
            Some(directory) => starts(directory.iter().next(), "."),
            None => SYSTEM.iter().chain(&VIRTUAL).any(|directory| path.starts_with(directory)),
        };
        path.ends_with("go.env") || (is_software && !starts(path.file_name(), ".env"))
    }

    /// Whether a path in that area is a credential that this sandbox hides.
    pub(super) fn is_secret(&self, path: &Path, area: Area, is_directory: bool) -> bool {
        if !self.spec.purpose.is_confined() || !self.guards.is_credential(&path.to_string_lossy(), is_directory) {
            return false;
        }
        let is_the_projects =
            area == Area::Project || (area != Area::Secret && self.repositories.is_beside(path, &self.spec.root));
        // Git has a copy of a file that it tracks, so hiding that would only break `git diff`.
        let is_needed = is_the_projects && (self.spec.purpose == Purpose::OwnCode || git::tracks(path));
        !is_needed && !self.is_shown(path) && !is_a_certificate(path)
    }
}

fn is_in_packages(path: &Path) -> bool {
    let mut directories = path.parent().into_iter().flatten();
    directories.any(|name| name == "site-packages" || SKIPPED.iter().any(|skipped| name == *skipped))
}

/// An authority's certificate is named like a key, and every connection may need it.
fn is_a_certificate(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "pem")
        && path.is_file()
        && fs::read_to_string(path)
            .is_ok_and(|text| text.contains("BEGIN CERTIFICATE") && !text.contains("PRIVATE KEY"))
}
