//! Moves the snapshots of version 0.2.0 out of a repository, and into the journal.
//!
//! Such a snapshot is a commit at `refs/sayso/main/TIME` or `refs/sayso/worktrees/NAME/TIME`, whose parent was `HEAD`. Its
//! message holds a [`Record`]. It becomes an entry with the same id, whose changes lead from it to the present state.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Context;
use serde::Deserialize;

use super::entries::{Entry, Kind};
use super::git::{Git, records};
use super::listing::references;
use super::node::{Content, Item, Node, are_same};
use super::scan::Purpose;
use super::scope::Scope;
use super::{Journal, path_of};
use crate::project::{git_directory_of, real_path, worktree_of};

#[derive(Deserialize)]
struct Record {
    /// The command that it was taken before.
    before: String,
    branch: Option<String>,
    head: Option<String>,
    modes: Modes,
    /// The files that were kept in Sayso's directory, and not in the commit.
    private: BTreeSet<PathBuf>,
}

#[derive(Deserialize)]
struct Modes {
    /// Of a plain file, an executable one and a directory.
    usual: [u32; 3],
    others: BTreeMap<PathBuf, u32>,
}

impl Modes {
    fn of(&self, path: &Path, is_executable: bool) -> u32 {
        let usual = Some(self.usual[usize::from(is_executable)]).filter(|mode| *mode != 0);
        self.others.get(path).copied().or(usual).unwrap_or(if is_executable { 0o755 } else { 0o644 })
    }
}

/// Where version 0.2.0 kept the private files: in `PROJECT/TIME` beneath this.
pub(super) fn private_files(config: &Path) -> PathBuf {
    config.with_file_name("undo")
}

struct Snapshot {
    commit: String,
    /// In microseconds since 1970.
    time: i64,
    top: PathBuf,
    record: Record,
    private: Option<PathBuf>,
}

impl Journal {
    /// Moves the snapshots out of each of these projects' repositories that has any.
    pub fn migrate(roots: impl IntoIterator<Item = PathBuf>, config: &Path) -> anyhow::Result<()> {
        for root in roots {
            let all = git_directory_of(&root).and_then(|common| references(&common).ok()).unwrap_or_default();
            if all.keys().any(|name| Path::new(name).starts_with("sayso")) {
                Self::open(config)?.migrate_snapshots(&root, config, None)?;
            }
        }
        Ok(())
    }

    /// Moves the snapshots of the repository that holds `root`, oldest first, until the deadline.
    pub(super) fn migrate_snapshots(
        &self,
        root: &Path,
        config: &Path,
        deadline: Option<Instant>,
    ) -> anyhow::Result<()> {
        let (Some(common), Some(own_top)) = (git_directory_of(root), worktree_of(root)) else { return Ok(()) };
        let (mut scanned, mut copies) = (BTreeSet::new(), HashMap::new());
        for (name, commit) in references(&common)? {
            let Some((worktree, time)) = name.to_str().and_then(|name| name.strip_prefix("sayso/")?.rsplit_once('/'))
            else {
                continue;
            };
            if deadline.is_some_and(|deadline| deadline < Instant::now()) {
                break;
            }
            let body = Git::of(&common).args(["log", "-1", "--no-show-signature", "--format=%b", &commit]).text()?;
            let (Ok(record), Ok(micros)) = (serde_json::from_str(&body), time.parse()) else { continue };
            let top = top_of(&common, worktree).unwrap_or_else(|| own_top.clone());
            // The directory's name is a hash of the project's path, which may have changed.
            let projects = fs::read_dir(private_files(config)).into_iter().flatten().flatten();
            let private = projects.map(|project| project.path().join(time)).find(|directory| directory.is_dir());
            let scope = Scope {
                trees: if common.starts_with(&top) { vec![top.clone()] } else { vec![top.clone(), common.clone()] },
                ..Scope::default()
            };
            if scanned.insert(top.clone()) {
                self.enter(root)?;
                self.scan(&scope, root, Purpose::Before)?;
            }
            let snapshot = Snapshot { commit, time: micros, top, record, private };
            if self.entry_named(&snapshot.commit[..8])?.is_none() {
                self.add_snapshot(&snapshot, &common, scope, &mut copies)?;
            }
            // The journal's copy must be on disk before the only other one goes.
            self.db.execute_batch("COMMIT; PRAGMA wal_checkpoint; BEGIN")?;
            let reference = Path::new("refs").join(&name);
            Git::of(&common).args(["update-ref", "-d"]).args([&reference]).output()?;
            self.remember(&Item::in_git(&common, reference), None, None)?;
            if let Some(private) = snapshot.private {
                fs::remove_dir_all(&private)?;
                _ = private.ancestors().skip(1).take(2).try_for_each(fs::remove_dir);
            }
            self.commit()?;
        }
        Ok(())
    }

    /// `copies` has the content of each of git's objects that has been copied already.
    fn add_snapshot(
        &self,
        snapshot: &Snapshot,
        common: &Path,
        scope: Scope,
        copies: &mut HashMap<String, (String, u64)>,
    ) -> anyhow::Result<()> {
        let Snapshot { commit, top, record, .. } = snapshot;
        let untracked = Git::at(top).args(["ls-files", "-z", "--others", "--exclude-standard"]).paths()?;
        let mut wanted: BTreeMap<Item, Option<Node>> =
            untracked.iter().map(|path| (Item::plain(top.join(path).components().collect()), None)).collect();
        // The snapshot holds its changed files as they were on the disk, and all others as git stores them.
        let changed = ["diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", "--no-renames", commit];
        let changed: BTreeSet<_> = Git::at(top).args(changed).paths()?.into_iter().collect();
        let differences =
            Git::at(top).args(["diff-index", "-z", "--no-renames", "--ignore-submodules", commit, "--"]).output()?;
        // Each is `:MODE MODE OBJECT OBJECT STATUS`, and then the path.
        for [about, path] in records(&differences).collect::<Vec<_>>().as_chunks().0 {
            let (about, path) = (String::from_utf8_lossy(about), path_of(path));
            let [mode, _, object, ..] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
            let file = |size, content| Node::File {
                mode: record.modes.of(&path, mode == ":100755"),
                size,
                content,
                staged: None,
            };
            let read = || Git::at(top).args(["cat-file", "blob", object]).output();
            let node = match mode {
                ":000000" => None,
                ":120000" => Some(Node::Link { target: read()? }),
                _ if !changed.contains(&path) => Some(file(0, Content::InGit(object.to_owned()))),
                _ => {
                    if !copies.contains_key(object) {
                        let stored = self.store(&read()?[..])?;
                        copies.insert(object.to_owned(), (stored.hash, stored.size));
                    }
                    copies.get(object).map(|(hash, size)| file(*size, Content::Copy(hash.clone())))
                }
            };
            wanted.insert(Item::plain(top.join(&path)), node);
        }
        for path in &record.private {
            let item = Item::plain(top.join(path));
            wanted.remove(&item);
            if let Some(file) = snapshot.private.as_ref().and_then(|private| File::open(private.join(path)).ok()) {
                let (stored, mode) = (self.store(file)?, record.modes.of(path, false));
                wanted.insert(
                    item,
                    Some(Node::File { mode, size: stored.size, content: Content::Copy(stored.hash), staged: None }),
                );
            }
        }
        wanted.extend(self.checkout_of(snapshot, common)?);

        let entry = Entry::new(Kind::Snapshot, top, &format!("before: {}", record.before), scope)?;
        let entry = self.add_entry(Entry { name: commit[..8].to_owned(), started_at: snapshot.time, ..entry })?;
        // A reference can be fetched from anywhere, so its paths are not trusted.
        let is_inside = |item: &Item| {
            item.git_length.is_some()
                || (real_path(item.path.parent().unwrap_or(top)).starts_with(top)
                    && !item.path.iter().any(|name| name == ".git" || name == ".."))
        };
        for (item, then) in wanted.into_iter().filter(|(item, _)| is_inside(item)) {
            let now = self.known(&item)?;
            if !are_same(then.as_ref(), now.as_ref())
                && (then.is_some() || !now.as_ref().is_some_and(Node::is_directory))
            {
                self.add_change(entry.id, &item, then.as_ref(), now.as_ref())?;
            }
        }
        Ok(())
    }

    /// The branch, `HEAD` and index of the snapshot's time, if its worktree is elsewhere by now.
    fn checkout_of(
        &self,
        Snapshot { top, record, .. }: &Snapshot,
        common: &Path,
    ) -> anyhow::Result<Vec<(Item, Option<Node>)>> {
        let now = Git::at(top).args(["rev-parse", "--quiet", "--verify", "HEAD"]).may_find_none().text()?;
        let Some(head) =
            record.head.as_ref().filter(|head| **head != now && head.bytes().all(|byte| byte.is_ascii_hexdigit()))
        else {
            return Ok(Vec::new());
        };
        let own = real_path(Path::new(&Git::at(top).args(["rev-parse", "--absolute-git-dir"]).text()?));
        let index = own.join("tmp_sayso_index");
        let mut option = std::ffi::OsString::from("--index-output=");
        option.push(&index);
        Git::at(top).args(["read-tree"]).args([&option]).args([head]).output()?;
        let stored = self.store(File::open(&index).context("git wrote no index")?)?;
        fs::remove_file(&index)?;

        let reference = |value: String| Some(Node::Reference { value });
        let branch =
            record.branch.as_ref().filter(|branch| branch.starts_with("refs/heads/") && !branch.contains(".."));
        let index = Node::File { mode: 0o644, size: stored.size, content: Content::Copy(stored.hash), staged: None };
        let mut items = vec![
            (
                Item::in_git(&own, "HEAD"),
                reference(branch.map_or_else(|| head.clone(), |branch| format!("ref: {branch}"))),
            ),
            (Item::in_git(&own, "index"), Some(index)),
        ];
        items.extend(branch.map(|branch| (Item::in_git(common, branch), reference(head.clone()))));
        Ok(items)
    }
}

/// The top of the worktree that a snapshot's reference names, as `main` or `worktrees/NAME`, if that is still there.
fn top_of(common: &Path, worktree: &str) -> Option<PathBuf> {
    let dot_git = match worktree {
        "main" => Some(common.to_owned()).filter(|common| common.ends_with(".git"))?,
        _ => common.join(worktree).join(fs::read_to_string(common.join(worktree).join("gitdir")).ok()?.trim_end()),
    };
    Some(real_path(dot_git.parent()?)).filter(|top| top.is_dir())
}
