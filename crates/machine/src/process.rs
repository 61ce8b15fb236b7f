//! What `/proc` says about processes.

use std::fs;
use std::path::Path;

use rustix::thread::{CapabilitySets, capabilities, set_capabilities};

use crate::sandbox::{INSIDE, SUBCOMMAND};

/// A chain of parents that is longer than this was read while it changed.
const DEEPEST: usize = 1000;

/// The id of a process, or of a thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Process(pub(super) i32);

impl Process {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Self)
    }

    pub(super) fn file(self, name: &str) -> String {
        format!("/proc/{}/{name}", self.0)
    }

    pub(super) fn exists(self) -> bool {
        Path::new(&self.file("")).exists()
    }

    /// Its command line.
    pub(super) fn words(self) -> Vec<String> {
        let bytes = fs::read(self.file("cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
    }

    /// The last value of a line of its `status`.
    pub(super) fn status(self, name: &str) -> Option<String> {
        let bytes = fs::read(self.file("status")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let line = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        line.split_whitespace().next_back().map(str::to_owned)
    }

    /// A number of its `stat`, counted from the state, which follows the program's name.
    fn stat(self, index: usize) -> Option<i32> {
        let bytes = fs::read(self.file("stat")).ok()?;
        String::from_utf8_lossy(&bytes).rsplit_once(") ")?.1.split(' ').nth(index)?.parse().ok()
    }

    pub(super) fn group(self) -> Option<i32> {
        self.stat(2)
    }

    /// Its parent, that one's parent, and so on.
    pub(super) fn ancestors(self) -> impl Iterator<Item = Self> {
        let parent = |child: &Self| child.stat(1).filter(|id| *id > 0).map(Self);
        std::iter::successors(parent(&self), parent).take(DEEPEST)
    }

    /// Whether it is the init process of one of this project's sandboxes.
    pub(super) fn is_init_of(self, root: &Path) -> bool {
        matches!(&self.words()[..], [_, first, second, own, ..] if first == SUBCOMMAND && second == INSIDE && root == Path::new(own))
    }

    /// Whether it runs in one of this project's sandboxes. An orphan there becomes a child of the init process.
    pub(super) fn is_confined_in(self, root: &Path) -> bool {
        self.ancestors().any(|ancestor| ancestor.is_init_of(root))
    }

    pub(super) fn has_socket(self, inode: u32) -> bool {
        let (name, mut links) =
            (format!("socket:[{inode}]"), fs::read_dir(self.file("fd")).into_iter().flatten().flatten());
        links.any(|link| fs::read_link(link.path()).is_ok_and(|target| target.as_os_str() == name.as_str()))
    }
}

/// Does something with the capabilities that the broker has set aside. Root needs them to see the descriptors of its
/// other processes.
pub(super) fn with_own_rights<T>(look: impl FnOnce() -> T) -> T {
    let Ok(usual) = capabilities(None) else { return look() };
    _ = set_capabilities(None, CapabilitySets { effective: usual.permitted, ..usual });
    let seen = look();
    set_capabilities(None, usual).expect("a thread can always drop its capabilities");
    seen
}
