//! The broker's answers about files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, RenameFlags, linkat, mkdirat, renameat_with, symlinkat, unlinkat,
};
use rustix::io::{Errno, Result};
use rustix::process::umask;

use super::caller::{Caller, PathArgument};
use super::place::{Place, link_to, path_of};
use super::{Answer, Broker};
use crate::project::{read_text, real_path};
use crate::sandbox::linux::in_memory;
use crate::sandbox::linux::needs::Need;
use crate::sandbox::linux::network::RESOLVER_SETTINGS;
use crate::sandbox::linux::paths::{Area, Kind, Refusal};
use crate::sandbox::package_settings::{Reader, has_a_copy, without_secrets};

/// Git's configuration is never longer than this.
const LONGEST_COMPARED: u64 = 1 << 20;

/// What a refused call wanted to do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Read,
    /// Write to a file that exists, or make a directory, so that a grant of the path itself would do.
    Write,
    /// Add or remove an entry of a directory.
    Entry,
}

impl Broker<'_> {
    pub(super) fn open(&mut self, caller: &Caller, path: PathArgument, flags: OFlags) -> Result<Answer> {
        if flags.intersects(OFlags::PATH | OFlags::DIRECTORY) {
            return Ok(Answer::Resume);
        }
        let is_new = flags.contains(OFlags::CREATE | OFlags::EXCL);
        let place = match Place::of(caller, path, !is_new && !flags.contains(OFlags::NOFOLLOW)) {
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(Answer::Resume),
            Err(Errno::ACCESS) => return self.heed_hidden_directory(caller, path).and(Err(Errno::ACCESS)),
            place => place?,
        };
        let fails_anyway = if place.found.is_some() { is_new } else { !flags.contains(OFlags::CREATE) };
        if fails_anyway {
            return Ok(Answer::Resume);
        }
        let (path, writes) = (place.path()?, flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC));
        self.look_at_process(&path, writes)?;
        let (judgement, wanted) = match place.kind() {
            None => (self.paths.create(&path, Kind::File), Use::Entry),
            Some(kind) if writes => (self.paths.change(&path, kind), Use::Write),
            Some(kind) => (self.paths.read(&path, kind), Use::Read),
        };
        if let Some(text) = (wanted == Use::Read).then(|| self.stand_in(caller, &path, judgement)).flatten() {
            let file = in_memory(text.as_bytes()).map_err(|_| Errno::IO)?.into();
            return Ok(Answer::File { file, closes_on_exec: flags.contains(OFlags::CLOEXEC) });
        }
        self.heed(judgement, &path, wanted).map(|()| Answer::Resume)
    }

    /// Notes the hidden directory on the way to a path, whose mount keeps even the broker from looking inside.
    fn heed_hidden_directory(&self, caller: &Caller, path: PathArgument) -> Result<()> {
        let path = real_path(&path_of(caller.directory(path.directory)?)?.join(caller.text(path.address)?));
        let judged = path.ancestors().map(|directory| (self.paths.read(directory, Kind::Directory), directory));
        let outermost = judged.filter(|(judgement, _)| judgement.is_err()).last();
        outermost.map_or(Ok(()), |(judgement, directory)| self.heed(judgement, directory, Use::Read))
    }

    /// The text that the caller reads in place of a file's own.
    fn stand_in(&self, caller: &Caller, path: &Path, judgement: std::result::Result<(), Refusal>) -> Option<String> {
        if judgement == Err(Refusal::In(Area::Secret)) && has_a_copy(path, self.spec.home()?) {
            let reader = if self.is_publishing { Reader::Other } else { Reader::with(&caller.thread.words()) };
            return Some(without_secrets(&read_text(path).ok()?, reader));
        }
        let name = path.file_name()?.to_str().filter(|_| judgement.is_ok() && self.network.is_some())?;
        match name {
            "resolv.conf" | "stub-resolv.conf" if path == real_path("/etc/resolv.conf".as_ref()) => {
                Some(RESOLVER_SETTINGS.into())
            }
            // The sandbox's TCP sockets are the machine's, and `lsof` finds them in these lists.
            "tcp" | "tcp6" if path.starts_with("/proc") && path.parent()?.ends_with("net") => {
                fs::read_to_string(format!("/proc/net/{name}")).ok()
            }
            _ => None,
        }
    }

    pub(super) fn remove(&mut self, caller: &Caller, path: PathArgument) -> Result<Answer> {
        let place = Place::of(caller, path, false)?;
        let (kind, path) = (place.kind().ok_or(Errno::NOENT)?, place.path()?);
        self.heed(self.paths.remove(&path, kind), &path, Use::Entry).map(|()| Answer::Resume)
    }

    pub(super) fn make_directory(&mut self, caller: &Caller, path: PathArgument, mode: Mode) -> Result<Answer> {
        let place = Place::of(caller, path, false)?;
        self.add(&place, Kind::EmptyDirectory)?;
        let mask = caller.umask()?;
        caller.confirm()?;
        let own = umask(mask);
        let made = mkdirat(&place.directory, &place.name, mode);
        umask(own);
        made.map(|()| Answer::Done)
    }

    pub(super) fn symlink(&mut self, caller: &Caller, target: u64, path: PathArgument) -> Result<Answer> {
        let (target, place) = (caller.text(target)?, Place::of(caller, path, false)?);
        self.add(&place, Kind::Link)?;
        caller.confirm()?;
        symlinkat(target, &place.directory, &place.name).map(|()| Answer::Done)
    }

    pub(super) fn link(
        &mut self,
        caller: &Caller,
        from: PathArgument,
        to: PathArgument,
        flags: AtFlags,
    ) -> Result<Answer> {
        let (source, place) = (linked_file(caller, from, flags)?, Place::of(caller, to, false)?);
        let is_a_link = FileType::from_raw_mode(rustix::fs::fstat(&source)?.st_mode) == FileType::Symlink;
        let (path, kind) = (path_of(&source)?, if is_a_link { Kind::Link } else { Kind::File });
        // A file that is read-only for its place is on another mount, so the kernel refuses the link itself.
        if let Err(refusal) = self.paths.change(&path, kind)
            && refusal != Refusal::In(Area::Elsewhere)
        {
            self.heed(Err(refusal), &path, Use::Write)?;
        }
        self.add(&place, kind)?;
        caller.confirm()?;
        linkat(CWD, link_to(&source), &place.directory, &place.name, AtFlags::SYMLINK_FOLLOW).map(|()| Answer::Done)
    }

    pub(super) fn rename(
        &mut self,
        caller: &Caller,
        from: PathArgument,
        to: PathArgument,
        flags: RenameFlags,
    ) -> Result<Answer> {
        let (from, to) = (Place::of(caller, from, false)?, Place::of(caller, to, false)?);
        caller.confirm()?;
        // `git config` replaces the file even if the value is set already, as husky's is at each install.
        if to.name == "config"
            && self.paths.change(&to.path()?, Kind::File) == Err(Refusal::GitSettings)
            && are_alike(&from, &to)
        {
            self.heed(self.paths.remove(&from.path()?, Kind::File), &from.path()?, Use::Entry)?;
            return unlinkat(&from.directory, &from.name, AtFlags::empty()).map(|()| Answer::Done);
        }
        self.judge_move(&from, &to)?;
        if flags.contains(RenameFlags::EXCHANGE) {
            self.judge_move(&to, &from)?;
        }
        renameat_with(&from.directory, &from.name, &to.directory, &to.name, flags).map(|()| Answer::Done)
    }

    fn judge_move(&mut self, from: &Place, to: &Place) -> Result<()> {
        let (kind, source, path) = (from.kind().ok_or(Errno::NOENT)?, from.path()?, to.path()?);
        self.heed(self.paths.remove(&source, kind), &source, Use::Entry)?;
        let judgement = match to.kind() {
            Some(replaced) => self.paths.replace(&path, replaced, kind),
            None => self.paths.create(&path, kind),
        };
        self.heed(judgement.and_then(|()| self.paths.bring(&path, kind, &source)), &path, Use::Entry)
    }

    /// Judges a call that fails if its path exists.
    fn add(&mut self, place: &Place, kind: Kind) -> Result<()> {
        if place.found.is_some() {
            return Err(Errno::EXIST);
        }
        let path = place.path()?;
        let judgement = self.paths.create(&path, kind);
        let judgement =
            judgement.and_then(|()| if kind == Kind::Link { self.paths.bring(&path, kind, &path) } else { Ok(()) });
        self.heed(judgement, &path, if kind == Kind::EmptyDirectory { Use::Write } else { Use::Entry })
    }

    /// Notes a refusal for the agent, and gives the error that a mount would.
    fn heed(&self, judgement: std::result::Result<(), Refusal>, path: &Path, wanted: Use) -> Result<()> {
        let Err(refusal) = judgement else { return Ok(()) };
        let is_too_wide = |directory: &&Path| self.spec.home().is_some_and(|home| home.starts_with(directory));
        let to_grant =
            if wanted == Use::Entry { path.parent().filter(|parent| !is_too_wide(parent)) } else { Some(path) };
        self.needs.add(match refusal {
            Refusal::In(Area::Secret) if wanted == Use::Read => Need::Read(path.into()),
            Refusal::In(Area::Secret) if self.paths.is_writable(path.parent().unwrap_or(path)) => {
                Need::Write(path.into(), Some(path.into()))
            }
            Refusal::In(Area::Elsewhere | Area::Secret) => Need::Write(path.into(), to_grant.map(Into::into)),
            Refusal::In(_) => Need::Denied(path.into()),
            Refusal::GitSettings => Need::GitSettings(path.into()),
        });
        match refusal {
            // The mounts refuse this, unless it is a device, a pipe or a file of the caller's own in `/proc`.
            Refusal::In(Area::Elsewhere) => Ok(()),
            Refusal::In(area) if area.is_hidden() => Err(Errno::ACCESS),
            _ => Err(Errno::ROFS),
        }
    }
}

/// The file that a new hard link would lead to. One that has no name yet is given by its descriptor.
fn linked_file(caller: &Caller, from: PathArgument, flags: AtFlags) -> Result<OwnedFd> {
    let (path, follows) = (caller.text(from.address)?, flags.contains(AtFlags::SYMLINK_FOLLOW));
    let number = path.to_str().and_then(|path| path.strip_prefix("/proc/self/fd/")?.parse().ok()).filter(|_| follows);
    match number.or((path.is_empty() && flags.contains(AtFlags::EMPTY_PATH)).then_some(from.directory)) {
        Some(number) => caller.descriptor(number),
        None => Place::named(caller, from.directory, &path, follows)?.open(OFlags::PATH),
    }
}

fn are_alike(one: &Place, other: &Place) -> bool {
    let read = |place: &Place| {
        let file = File::from(place.open(OFlags::RDONLY | OFlags::NONBLOCK).ok()?);
        io::read_to_string(file.take(LONGEST_COMPARED)).ok().filter(|_| place.found == Some(FileType::RegularFile))
    };
    read(one).is_some_and(|text| Some(text) == read(other))
}
