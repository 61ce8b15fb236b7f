//! Reads a directory as the journal sees it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::panic::resume_unwind;
use std::path::Path;
use std::thread;

use super::bytes;
use super::node::Item;

/// The name under which undo writes a file, before it renames the file into place.
pub(super) const UNFINISHED: &str = ".sayso-undo.tmp";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum FileKind {
    Directory,
    File,
    Link,
    /// A socket, a pipe or a device.
    Special,
}

/// The metadata that tells whether a file has changed. Times are in nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stat {
    pub kind: FileKind,
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    pub modified: i64,
    pub changed: i64,
}

impl Stat {
    /// It does not follow a symlink.
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        fs::symlink_metadata(path).map(|found| Self::from(&found))
    }

    /// Whether the file changed so lately that another change could get the same timestamp. `now` is in microseconds.
    pub(super) const fn is_racy(&self, now: i64) -> bool {
        let has_whole_seconds = self.changed % 1_000_000_000 == 0;
        self.changed / 1000 > now - if has_whole_seconds { 2_100_000 } else { 20_000 }
    }
}

impl From<&Metadata> for Stat {
    fn from(found: &Metadata) -> Self {
        let kind = match found.file_type() {
            kind if kind.is_file() => FileKind::File,
            kind if kind.is_dir() => FileKind::Directory,
            kind if kind.is_symlink() => FileKind::Link,
            _ => FileKind::Special,
        };
        let time = |seconds: i64, nanoseconds: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds);
        Self {
            kind,
            mode: found.mode() & 0o7777,
            size: found.size(),
            inode: found.ino(),
            modified: time(found.mtime(), found.mtime_nsec()),
            changed: time(found.ctime(), found.ctime_nsec()),
        }
    }
}

/// What is at a path now.
#[derive(Debug, Clone, Hash)]
pub(super) enum Seen {
    Disk(Stat),
    Reference(String),
}

impl Seen {
    /// What is at a path outside any git directory.
    pub(super) fn at(path: &Path) -> io::Result<Option<Self>> {
        match Stat::of(path) {
            Ok(stat) => {
                let name = path.file_name().unwrap_or_default();
                Ok(is_tracked(name, &stat).then_some(Self::Disk(stat)))
            }
            Err(error) if is_gone(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// A hash to compare with the one that a later scan finds. A build of Sayso that hashes otherwise only reads each file
/// once more.
pub(super) fn stamp(of: impl Hash) -> i64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish() as i64
}

pub(super) fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// The entries of one directory.
pub(super) struct Listing {
    pub entries: Vec<(OsString, Seen)>,
    /// The `git_length` of each entry.
    pub git_length: Option<u32>,
}

/// Lists directories on several threads, since most of a scan's time goes to asking for each file's metadata.
pub(super) fn list_all(directories: &[&Item]) -> Vec<io::Result<Listing>> {
    /// Fewer directories than this are not worth a thread.
    const SMALLEST_PART: usize = 16;
    let list_part = |part: &[&Item]| Vec::from_iter(part.iter().copied().map(list));
    if directories.len() <= SMALLEST_PART {
        return list_part(directories);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let parts = directories.chunks(directories.len().div_ceil(cores).max(SMALLEST_PART));
    thread::scope(|scope| {
        let threads: Vec<_> = parts.map(|part| scope.spawn(move || list_part(part))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

pub(super) fn list(directory: &Item) -> io::Result<Listing> {
    if let Some(git_directory) = directory.git_directory().filter(|_| directory.is_git("refs")) {
        let entries = references(git_directory)?.into_iter().map(|(name, value)| (name, Seen::Reference(value)));
        return Ok(Listing { entries: entries.collect(), git_length: directory.git_length });
    }
    let mut entries = Vec::new();
    for entry in fs::read_dir(&directory.path)? {
        let entry = entry?;
        let (name, stat) = match entry.metadata() {
            Err(error) if is_gone(&error) => continue,
            found => (entry.file_name(), Stat::from(&found?)),
        };
        if is_tracked(&name, &stat) {
            entries.push((name, Seen::Disk(stat)));
        }
    }
    let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
    let is_git_directory = directory.path.ends_with(".git") || (has("HEAD") && (has("objects") || has("commondir")));
    let git_length = if is_git_directory { Some(bytes(&directory.path).len() as u32) } else { directory.git_length };
    if git_length.is_some() {
        // A lock that was put back would stop git.
        entries.retain(|(name, _)| !name.as_bytes().ends_with(b".lock") && !name.as_bytes().starts_with(b"tmp_"));
    }
    if let Some((_, seen)) = entries.iter_mut().find(|(name, _)| is_git_directory && name == "HEAD")
        && let Some(value) = loose_reference(&directory.path.join("HEAD"))
    {
        *seen = Seen::Reference(value);
    }
    Ok(Listing { entries, git_length })
}

/// Whether the journal takes notice of an entry at all.
fn is_tracked(name: &OsStr, stat: &Stat) -> bool {
    let name = name.as_bytes();
    match stat.kind {
        FileKind::Special => false,
        FileKind::Link => name != UNFINISHED.as_bytes(),
        FileKind::Directory => true,
        // SQLite makes these whenever a database is opened, even to read it.
        FileKind::File if name.ends_with(b"-shm") => !stat.size.is_multiple_of(32 << 10),
        FileKind::File if name.ends_with(b"-wal") => stat.size > 0,
        FileKind::File => name != UNFINISHED.as_bytes(),
    }
}

/// Each reference's value, by its name after `refs/`. Git moves references between loose files and `packed-refs`
/// whenever it likes, so neither says alone whether a branch has moved.
pub(super) fn references(git_directory: &Path) -> io::Result<BTreeMap<OsString, String>> {
    let mut found = BTreeMap::new();
    // Loose ones come first: git writes a reference into the packed file before it deletes the loose one.
    let top = git_directory.join("refs");
    for entry in ignore::WalkBuilder::new(&top).standard_filters(false).build().flatten() {
        if entry.file_type().is_some_and(|kind| kind.is_file())
            && entry.path().extension().is_none_or(|extension| extension != "lock")
            && entry.file_name() != UNFINISHED
            && let (Ok(name), Some(value)) = (entry.path().strip_prefix(&top), loose_reference(entry.path()))
        {
            found.insert(name.into(), value);
        }
    }
    for (name, value) in packed_references(git_directory)? {
        found.entry(name).or_insert(value);
    }
    Ok(found)
}

pub(super) fn packed_references(git_directory: &Path) -> io::Result<Vec<(OsString, String)>> {
    let text = match fs::read(git_directory.join("packed-refs")) {
        Err(error) if is_gone(&error) => Vec::new(),
        read => read?,
    };
    let reference = |line: &[u8]| {
        let (value, name) = line.split_at(line.iter().position(|byte| *byte == b' ')?);
        Some((OsStr::from_bytes(name.strip_prefix(b" refs/")?).into(), String::from_utf8_lossy(value).into_owned()))
    };
    Ok(text.split(|byte| *byte == b'\n').filter_map(reference).collect())
}

fn loose_reference(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim_end().to_owned())
}
