//! What `/proc` says about processes, and how those of a sandbox are known. A system without it shows none.

use std::fs;
use std::path::Path;

/// The subcommand that runs a command in the sandbox. Both `sayso` and `sayso-hook` have it.
pub const CONFINE: &str = "confine";

/// The option with which that subcommand starts itself again, as the sandbox's init process.
pub(crate) const INSIDE: &str = "--inside";

/// The variable in which a sandbox gives its code the project's root.
pub(crate) const MARK: &str = "SAYSO_SANDBOX";

/// A chain of parents that is longer than this was read while it changed.
const DEEPEST: usize = 1000;

/// The id of a process, or of a thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Process(pub(crate) i32);

impl Process {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Self)
    }

    pub(crate) fn file(self, name: &str) -> String {
        format!("/proc/{}/{name}", self.0)
    }

    pub(crate) fn exists(self) -> bool {
        Path::new(&self.file("")).exists()
    }

    /// The program's name, as `ps` shows it.
    pub(crate) fn name(self) -> String {
        self.strings("comm").concat().trim_end_matches('\n').to_owned()
    }

    /// Its command line.
    pub(crate) fn words(self) -> Vec<String> {
        self.strings("cmdline")
    }

    /// Its environment as it started, as `NAME=value`.
    pub(crate) fn environment(self) -> Vec<String> {
        self.strings("environ")
    }

    fn strings(self, file: &str) -> Vec<String> {
        let bytes = fs::read(self.file(file)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
    }

    /// The last value of a line of its `status`.
    pub(crate) fn status(self, name: &str) -> Option<String> {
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

    pub(crate) fn group(self) -> Option<i32> {
        self.stat(2)
    }

    /// Its parent, that one's parent, and so on.
    pub(crate) fn ancestors(self) -> impl Iterator<Item = Self> {
        let parent = |child: &Self| child.stat(1).filter(|id| *id > 0).map(Self);
        std::iter::successors(parent(&self), parent).take(DEEPEST)
    }

    /// Whether it is the init process of one of this project's sandboxes.
    pub(crate) fn is_init_of(self, root: &Path) -> bool {
        matches!(&self.words()[..], [_, first, second, own, ..] if first == CONFINE && second == INSIDE && root == Path::new(own))
    }

    /// Whether it runs in one of this project's sandboxes. An orphan there becomes a child of the init process.
    pub(crate) fn is_confined_in(self, root: &Path) -> bool {
        self.ancestors().any(|ancestor| ancestor.is_init_of(root))
    }

    /// The inodes of the sockets that it has open.
    pub(crate) fn sockets(self) -> impl Iterator<Item = u32> {
        fs::read_dir(self.file("fd")).into_iter().flatten().flatten().filter_map(|link| {
            fs::read_link(link.path()).ok()?.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
        })
    }
}
