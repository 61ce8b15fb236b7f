//! Finds where a caller's path leads, as the kernel would for that caller.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, PROC_SUPER_MAGIC, ResolveFlags, fstatfs, openat, openat2, readlink, readlinkat,
    statat,
};
use rustix::io::{Errno, Result};

use super::caller::{Caller, PathArgument};
use crate::sandbox::linux::paths::Kind;

/// The kernel gives up on a path after this many symlinks.
const MOST_LINKS: u32 = 40;

const AS_DIRECTORY: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// A name in a directory. The directory is open in the sandbox's mounts, so what they forbid fails for the broker too.
pub(super) struct Place {
    pub(super) directory: OwnedFd,
    /// With its slash, if the path ended in one.
    pub(super) name: OsString,
    /// What is there, if anything.
    pub(super) found: Option<FileType>,
}

impl Place {
    /// `follows` says whether a link at the path's end is followed.
    pub(super) fn of(caller: &Caller, path: PathArgument, follows: bool) -> Result<Self> {
        Self::named(caller, path.directory, &caller.text(path.address)?, follows)
    }

    pub(super) fn named(caller: &Caller, directory: i32, path: &OsStr, follows: bool) -> Result<Self> {
        let start = if path.as_bytes().starts_with(b"/") { caller.root() } else { caller.directory(directory) };
        Walk { caller, links: 0 }.to(start?, path.as_bytes(), follows)
    }

    pub(super) fn kind(&self) -> Option<Kind> {
        self.found.map(|found| match found {
            FileType::Directory => Kind::Directory,
            FileType::Symlink => Kind::Link,
            _ => Kind::File,
        })
    }

    /// Its real path.
    pub(super) fn path(&self) -> Result<PathBuf> {
        let mut path = path_of(&self.directory)?;
        match trimmed(self.name.as_bytes()) {
            b"." => {}
            b".." => _ = path.pop(),
            name => path.push(OsStr::from_bytes(name)),
        }
        Ok(path)
    }

    pub(super) fn open(&self, flags: OFlags) -> Result<OwnedFd> {
        openat(&self.directory, &self.name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
    }
}

/// The path by which this process reaches one of its own descriptors.
pub(super) fn link_to(file: impl AsFd) -> String {
    format!("/proc/self/fd/{}", file.as_fd().as_raw_fd())
}

pub(super) fn path_of(file: impl AsFd) -> Result<PathBuf> {
    Ok(OsString::from_vec(readlink(link_to(&file), Vec::new())?.into_bytes()).into())
}

fn trimmed(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|byte| *byte != b'/').map_or(0, |last| last + 1)]
}

/// The kernel would follow an absolute link from the broker's own root, so links are followed here.
struct Walk<'a> {
    caller: &'a Caller<'a>,
    links: u32,
}

impl Walk<'_> {
    /// `start` is the caller's root if the path is absolute.
    fn to(&mut self, start: OwnedFd, path: &[u8], follows: bool) -> Result<Place> {
        if path.is_empty() {
            return Err(Errno::NOENT);
        }
        let path = path.iter().position(|byte| *byte != b'/').map_or(&b"."[..], |first| &path[first..]);
        let (parent, name) =
            path.split_at(trimmed(path).iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1));
        let directory = self.enter(start, parent)?;
        let found = match statat(&directory, trimmed(name), AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => None,
            found => Some(FileType::from_raw_mode(found?.st_mode)),
        };
        if follows && found == Some(FileType::Symlink) {
            return self.follow(directory, trimmed(name));
        }
        Ok(Place { directory, name: OsStr::from_bytes(name).into(), found })
    }

    fn enter(&mut self, mut directory: OwnedFd, path: &[u8]) -> Result<OwnedFd> {
        if path.is_empty() {
            return Ok(directory);
        }
        match openat2(&directory, path, AS_DIRECTORY, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Err(Errno::LOOP | Errno::NOSYS | Errno::PERM) => {}
            opened => return opened,
        }
        for name in path.split(|byte| *byte == b'/').filter(|name| !name.is_empty()) {
            directory = match openat(&directory, name, AS_DIRECTORY, Mode::empty()) {
                Err(Errno::NOTDIR) => {
                    let place = self.follow(directory, name)?;
                    openat(&place.directory, trimmed(place.name.as_bytes()), AS_DIRECTORY, Mode::empty())?
                }
                opened => opened?,
            };
        }
        Ok(directory)
    }

    fn follow(&mut self, directory: OwnedFd, name: &[u8]) -> Result<Place> {
        self.links += 1;
        if self.links > MOST_LINKS {
            return Err(Errno::LOOP);
        }
        let is_self = matches!(name, b"self" | b"thread-self") && fstatfs(&directory)?.f_type == PROC_SUPER_MAGIC;
        let target = match is_self {
            true => self.caller.thread.status("NSpid").ok_or(Errno::SRCH)?.into_bytes(),
            false => match readlinkat(&directory, name, Vec::new()) {
                Err(Errno::INVAL) => return Err(Errno::NOTDIR),
                target => target?.into_bytes(),
            },
        };
        let start = if target.starts_with(b"/") { self.caller.root()? } else { directory };
        self.to(start, &target, true)
    }
}
