//! Which directories a build makes again. A name is not enough, since `build` may hold source: git must ignore it too.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sayso_policy::Remade;

use super::bytes;
use super::git::{Git, records};
use crate::project::worktree_of;

/// Git is asked about a file in the directory, since a virtual environment ignores its contents and not itself.
const ANY_FILE: &str = "sayso-probe";

pub(super) fn named_as(directory: &Path) -> Option<Remade> {
    Remade::named(directory.file_name()?.to_str()?)
}

/// Whether the journal leaves out a directory of this name, if git ignores it.
pub(super) fn may_be_a_build(directory: &Path) -> bool {
    matches!(named_as(directory), Some(Remade::Cache | Remade::Output))
}

/// Those of these directories that git ignores and tracks nothing in. Where git cannot say, only a cache's name counts.
pub(super) fn ignored<'a>(directories: impl IntoIterator<Item = &'a Path>) -> HashSet<PathBuf> {
    let mut by_worktree: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for directory in directories {
        by_worktree.entry(directory.parent().and_then(worktree_of)).or_default().push(directory);
    }
    let ignored_in = |(top, directories): (Option<PathBuf>, Vec<&Path>)| {
        top.and_then(|top| ignored_by_git(&top, &directories).ok()).unwrap_or_else(|| {
            let caches = directories.into_iter().filter(|directory| named_as(directory) == Some(Remade::Cache));
            caches.map(Path::to_owned).collect()
        })
    };
    by_worktree.into_iter().flat_map(ignored_in).collect()
}

fn ignored_by_git(top: &Path, directories: &[&Path]) -> anyhow::Result<Vec<PathBuf>> {
    let inside = directories.iter().filter_map(|directory| directory.strip_prefix(top).ok());
    let probes = inside.flat_map(|directory| [b"./", bytes(directory), b"/", ANY_FILE.as_bytes(), b"\0"]).flatten();
    // With the index, `check-ignore` would go through all of it once for each path.
    let check = Git::at(top).args(["check-ignore", "--no-index", "-z", "--stdin"]).may_find_none();
    let answer = check.input(probes.copied().collect()).output()?;
    let mut ignored: HashSet<Vec<u8>> = records(&answer)
        .filter_map(|probe| Some(probe.get("./".len()..probe.len() - ANY_FILE.len() - 1)?.into()))
        .collect();
    if !ignored.is_empty() {
        let tracked = Git::at(top).args(["ls-files", "-z"]).output()?;
        let parents = records(&tracked).filter_map(|file| Some(&file[..=file.iter().rposition(|byte| *byte == b'/')?]));
        let mut last = None;
        for parent in parents.filter(|parent| last.replace(*parent) != Some(*parent)) {
            let slashes = (0..parent.len()).filter(|at| parent[*at] == b'/');
            slashes.for_each(|slash| _ = ignored.remove(&parent[..slash]));
        }
    }
    Ok(ignored.into_iter().map(|directory| top.join(OsStr::from_bytes(&directory))).collect())
}
