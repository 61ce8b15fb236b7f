//! Puts a snapshot back, after saving the present state.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, BufRead, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};

use super::git::{Repository, path, records};
use super::save::Occasion;
use super::snapshot::Snapshot;
use super::work_tree::WorkTree;

/// What [`Repository::restore`] did.
pub struct Restored {
    pub snapshot: Snapshot,
    /// The state from just before.
    pub replaced: Snapshot,
    pub written: usize,
    pub deleted: usize,
    pub moved_head: bool,
}

/// What a path must become.
enum Content {
    /// A blob, and its mode in the tree.
    Object {
        id: String,
        mode: String,
    },
    /// A file in Sayso's own directory.
    Private(PathBuf),
    Nothing,
}

impl Repository {
    /// Puts back the newest of these snapshots that differs from the present state, if any does.
    pub fn restore(&self, candidates: Vec<Snapshot>, occasion: &Occasion) -> anyhow::Result<Option<Restored>> {
        let mut replaced = self.save_whole(occasion, &[])?;
        let Some(snapshot) = candidates.into_iter().find(|candidate| !self.are_alike(candidate, &replaced)) else {
            return self.forget(&replaced).map(|()| None);
        };
        // A file that is ignored by now is not in that snapshot, and must be saved before it is overwritten.
        let (now, changes) = (WorkTree::of(self, &[])?, self.differences(&replaced, &snapshot)?);
        let is_unsaved = |path: &&PathBuf| !now.files.contains_key(path.as_os_str()) && self.top.join(path).is_file();
        let unsaved: Vec<_> = changes.keys().filter(is_unsaved).cloned().collect();
        if !unsaved.is_empty() {
            self.forget(&replaced)?;
            replaced = self.save_whole(occasion, &unsaved)?;
        }
        let undone = || format!("the state from before this is saved as {}", replaced.id());
        let moved_head = self.move_head(&replaced, &snapshot).with_context(undone)?;
        let (written, deleted) = self.put_back(&snapshot, changes).with_context(undone)?;
        Ok(Some(Restored { snapshot, replaced, written, deleted, moved_head }))
    }

    fn forget(&self, snapshot: &Snapshot) -> anyhow::Result<()> {
        _ = fs::remove_dir_all(self.private_files(snapshot.name));
        self.git(["update-ref", "-d", &format!("{}{}", self.refs, snapshot.name)]).map(drop)
    }

    fn differences(&self, from: &Snapshot, to: &Snapshot) -> anyhow::Result<BTreeMap<PathBuf, Content>> {
        let mut changes: BTreeMap<_, _> =
            from.record.private.iter().map(|path| (path.clone(), Content::Nothing)).collect();
        let listed =
            self.git(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules", &from.tree, &to.tree])?;
        // `:MODE MODE OBJECT OBJECT STATUS`, and then the path.
        for [about, name] in records(&listed).collect::<Vec<_>>().as_chunks().0 {
            let about = String::from_utf8_lossy(about);
            let content = match about.split(' ').collect::<Vec<_>>()[..] {
                [_, mode, _, id, status] if status != "D" => Content::Object { id: id.into(), mode: mode.into() },
                _ => Content::Nothing,
            };
            changes.insert(path(name), content);
        }
        for path in &to.record.private {
            let copy = self.private_files(to.name).join(path);
            let content = fs::read(&copy).with_context(|| format!("the saved copy of {} is gone", path.display()))?;
            match fs::read(self.top.join(path)) {
                Ok(present) if present == content => changes.remove(path),
                _ => changes.insert(path.clone(), Content::Private(copy)),
            };
        }
        // A reference can be fetched from anywhere.
        let is_plain = |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        ensure!(
            changes.keys().all(|path| path.components().all(is_plain)),
            "the snapshot names a path beyond the work tree"
        );
        Ok(changes)
    }

    /// Puts the branch where it stood, and says whether it had moved. Only then is the index touched, to match it.
    fn move_head(&self, from: &Snapshot, to: &Snapshot) -> anyhow::Result<bool> {
        let (branch, head) = (to.record.branch.as_deref(), to.record.head.as_deref());
        let has_moved = (from.record.branch.as_deref(), from.record.head.as_deref()) != (branch, head);
        let (true, Some(head)) = (has_moved, head) else { return Ok(false) };
        self.git(["read-tree", "--reset", "--", head])?;
        self.git(["update-ref", "-m", "sayso undo", "--no-deref", "--", branch.unwrap_or("HEAD"), head])?;
        if let Some(branch) = branch {
            self.git(["symbolic-ref", "-m", "sayso undo", "--", "HEAD", branch])?;
        }
        Ok(true)
    }

    /// Gives how many files it wrote, and how many it deleted.
    fn put_back(&self, snapshot: &Snapshot, changes: BTreeMap<PathBuf, Content>) -> anyhow::Result<(usize, usize)> {
        let (gone, kept): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|(_, content)| matches!(content, Content::Nothing));
        // What was ignored then is not in the snapshot, and is no new file. So the rules of that time come first.
        let (rules, files): (Vec<_>, Vec<_>) = kept.into_iter().partition(|(path, _)| path.ends_with(".gitignore"));
        self.write_all(&rules)?;
        let now = WorkTree::of(self, &[])?;
        let gone: Vec<_> = gone.into_iter().filter(|(path, _)| now.files.contains_key(path.as_os_str())).collect();
        for (path, _) in &gone {
            fs::remove_file(self.top.join(path)).with_context(|| format!("cannot delete {}", path.display()))?;
            let mut directories = path.ancestors().skip(1).filter(|directory| directory.parent().is_some());
            _ = directories.try_for_each(|directory| fs::remove_dir(self.top.join(directory)));
        }
        self.write_all(&files)?;

        let written: Vec<_> = rules.into_iter().chain(files).map(|(path, _)| path).collect();
        let now = WorkTree::of(self, &written)?;
        for (path, found) in now.files.iter().chain(now.directories.iter().rev()) {
            if let Some(mode) = snapshot.record.modes.wanted(Path::new(path), found) {
                fs::set_permissions(self.top.join(path), Permissions::from_mode(mode))?;
            }
        }
        Ok((written.len(), gone.len()))
    }

    fn write_all(&self, files: &[(PathBuf, Content)]) -> anyhow::Result<()> {
        // So many at a time, since their contents are held in memory.
        for some in files.chunks(256) {
            let objects = self.git_with_input(["cat-file", "--batch=%(objectsize)"], |input| {
                let mut ids = some
                    .iter()
                    .filter_map(|(_, content)| if let Content::Object { id, .. } = content { Some(id) } else { None });
                ids.try_for_each(|id| writeln!(input, "{id}"))
            })?;
            let mut objects = &objects[..];
            for (path, content) in some {
                self.write_one(path, content, &mut objects)
                    .with_context(|| format!("cannot restore {}", path.display()))?;
            }
        }
        Ok(())
    }

    /// `objects` is what is left of git's answer: a line with a size, the bytes, and a newline, for each.
    fn write_one(&self, path: &Path, content: &Content, objects: &mut &[u8]) -> anyhow::Result<()> {
        let file = self.make_room(path)?;
        match content {
            Content::Object { mode, .. } => {
                let mut size = String::new();
                objects.read_line(&mut size)?;
                let bytes = size.trim().parse().ok().and_then(|size| objects.split_off(..size));
                let bytes = bytes.context("git no longer has it")?;
                objects.split_off_first();
                if mode == "120000" {
                    return Ok(symlink(super::git::path(bytes), file)?);
                }
                fs::write(&file, bytes)?;
                Ok(fs::set_permissions(file, Permissions::from_mode(if mode == "100755" { 0o700 } else { 0o600 }))?)
            }
            Content::Private(copy) => Ok(fs::copy(copy, file).map(drop)?),
            Content::Nothing => Ok(()),
        }
    }

    /// Makes the directories on the way to a path, and clears the path itself. It writes through no symlink.
    fn make_room(&self, path: &Path) -> io::Result<PathBuf> {
        let mut file = self.top.clone();
        for name in path.parent().into_iter().flatten() {
            file.push(name);
            match fs::symlink_metadata(&file) {
                Ok(found) if found.is_dir() => {}
                Ok(_) => fs::remove_file(&file).and_then(|()| fs::create_dir(&file))?,
                Err(_) => fs::create_dir(&file)?,
            }
        }
        let file = self.top.join(path);
        match fs::symlink_metadata(&file) {
            Ok(found) if found.is_dir() => fs::remove_dir(&file)?,
            Ok(_) => fs::remove_file(&file)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        Ok(file)
    }
}
