//! Carries out a plan. The plan is on disk before the first file changes, so an undo that is killed can be finished.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::entries::{Entry, Kind, State};
use super::git::Git;
use super::listing::{UNFINISHED, is_gone, packed_references};
use super::node::{Content, GitPart, Node, are_same};
use super::plan::{Plan, Step};
use super::scan::Purpose;
use super::scope::Scope;
use super::{Journal, bytes};
use crate::project::{real_path, worktree_of};

/// What came of an undo.
#[derive(Default)]
pub struct Undone {
    /// The id that takes it back, if it changed anything.
    pub name: Option<String>,
    /// A line for each path that could not be put back. The next undo tries those again.
    pub failures: Vec<String>,
}

impl Journal {
    /// The journal may have been closed since the plan was made. A path that has changed meanwhile is left alone.
    pub fn carry_out(&self, plan: &Plan) -> anyhow::Result<Undone> {
        let scope = Scope::joined(plan.entries.iter().map(|entry| &entry.scope));
        if plan.does_nothing() && !plan.is_resumed {
            self.mark_undone(plan, 0)?;
            return self.commit().map(|()| Undone::default());
        }
        self.scan(&scope, &plan.root, Purpose::Before)?;
        let mut undo = if plan.is_resumed { plan.entries[0].clone() } else { self.write_down(plan, scope)? };
        self.commit()?;

        let (mut steps, mut failures) = (Vec::new(), Vec::new());
        for step in plan.steps.values() {
            match self.known(&step.item)? {
                now if is_due(step, now.as_ref(), plan.is_resumed) => steps.push(Step { from: now, ..step.clone() }),
                _ if plan.is_resumed => {}
                _ => failures.push((step.clone(), anyhow::anyhow!("it changed while the undo was shown"))),
            }
        }
        failures.extend(self.take_steps(&steps));
        let failed: BTreeSet<_> = failures.iter().map(|(step, _)| &step.item.path).collect();
        for step in steps.iter().filter(|step| !failed.contains(&step.item.path)) {
            self.remember(&step.item, step.to.as_ref(), None)?;
        }
        for path in failed {
            self.db.execute("DELETE FROM changes WHERE entry = ?1 AND path = ?2", (undo.id, bytes(path)))?;
            self.db.execute(
                "UPDATE changes SET undone_by = NULL WHERE undone_by = ?1 AND path = ?2",
                (undo.id, bytes(path)),
            )?;
        }
        undo.state = State::Closed;
        self.update_entry(&undo)?;
        self.commit()?;
        self.release_kept()?;
        let line = |(step, error): &(Step, anyhow::Error)| format!("{}: {error:#}", step.item.label(&plan.root));
        Ok(Undone { name: Some(undo.name), failures: failures.iter().map(line).collect() })
    }

    /// Makes the undo an entry like any other, whose changes are its steps.
    fn write_down(&self, plan: &Plan, scope: Scope) -> anyhow::Result<Entry> {
        let title = match &plan.entries[..] {
            [one] => format!("sayso undo {}", one.name),
            several => format!("sayso undo, of {} calls", several.len()),
        };
        let undo =
            self.add_entry(Entry { state: State::Open, ..Entry::new(Kind::Undo, &plan.root, &title, scope)? })?;
        for Step { item, from, to } in plan.steps.values() {
            self.add_change(undo.id, item, from.as_ref(), to.as_ref())?;
        }
        self.mark_undone(plan, undo.id)?;
        Ok(undo)
    }

    fn mark_undone(&self, plan: &Plan, undo: i64) -> anyhow::Result<()> {
        // To take an undo back makes its call the last one again.
        for entry in plan.entries.iter().filter(|entry| entry.kind == Kind::Undo) {
            self.db.execute("UPDATE changes SET undone_by = NULL WHERE undone_by = ?1", [entry.id])?;
        }
        let mut mark = self.db.prepare("UPDATE changes SET undone_by = ?2 WHERE id = ?1")?;
        plan.changes.iter().try_for_each(|change| mark.execute([change.id, undo]).map(drop))?;
        Ok(())
    }

    /// Takes steps that are in the order of their paths, and gives those that failed.
    fn take_steps(&self, steps: &[Step]) -> Vec<(Step, anyhow::Error)> {
        let mut failures = Vec::new();
        let mut each = |steps: &mut dyn Iterator<Item = &Step>, take: &dyn Fn(&Step) -> anyhow::Result<()>| {
            failures.extend(steps.filter_map(|step| Some((step.clone(), take(step).err()?))));
        };
        let is_reference = |step: &&Step| matches!(step.from, Some(Node::Reference { .. })) && step.to.is_none();
        let is_from_git = |step: &&Step| matches!(step.to.as_ref().and_then(Node::content), Some(Content::InGit(_)));
        let is_object = |step: &&Step| step.item.git_part() == Some(GitPart::Object);
        let is_directory = |step: &&Step| matches!(step.to, Some(Node::Directory { .. }));
        let is_whole_repository = |step: &Step| {
            let found = steps.binary_search_by_key(&step.item.git_directory(), |other| Some(&other.item.path));
            found.is_ok_and(|at| steps[at].to.is_none())
        };

        each(&mut steps.iter(), &open_up);
        each(
            &mut steps.iter().filter(is_reference).filter(|step| !is_whole_repository(step)),
            &delete_packed_reference,
        );
        each(&mut steps.iter().rev(), &clear);
        each(&mut steps.iter().filter(is_directory), &|step| self.write(step));
        // A reference must never name an object that is not there yet, and git can give a file back only once it is whole.
        each(&mut steps.iter().filter(|step| !is_directory(step) && is_object(step)), &|step| self.write(step));
        each(&mut steps.iter().filter(|step| !is_directory(step) && !is_object(step) && !is_from_git(step)), &|step| {
            self.write(step)
        });
        each(&mut steps.iter().filter(is_from_git), &|step| self.write(step));
        each(&mut steps.iter().rev(), &|step| match step.to {
            Some(Node::Directory { mode }) => Ok(fs::set_permissions(&step.item.path, Permissions::from_mode(mode))?),
            _ => Ok(()),
        });
        failures
    }

    fn write(&self, Step { item, from, to }: &Step) -> anyhow::Result<()> {
        let (Some(node), Some(parent)) = (to, item.path.parent()) else { return Ok(()) };
        ensure!(real_path(parent) == parent, "a link has taken the place of its directory");
        fs::create_dir_all(parent)?;
        let temporary = parent.join(UNFINISHED);
        remove_if_there(&temporary)?;
        let written = match node {
            Node::Directory { .. } | Node::Build if item.path.is_dir() => return Ok(()),
            Node::Directory { .. } | Node::Build => {
                DirBuilder::new().mode(0o700).create(&item.path)?;
                return Ok(give_to_owner_of(parent, &item.path)?);
            }
            Node::File { mode, content, .. } if from.as_ref().and_then(Node::content) == Some(content) => {
                return Ok(fs::set_permissions(&item.path, Permissions::from_mode(*mode))?);
            }
            Node::File { mode, content, .. } => self.write_file(content, &item.path, &temporary).and_then(|()| {
                give_to_owner_of(parent, &temporary)?;
                Ok(fs::set_permissions(&temporary, Permissions::from_mode(*mode))?)
            }),
            Node::Link { target } => symlink(OsStr::from_bytes(target), &temporary).map_err(Into::into),
            Node::Reference { value } => {
                // Git leaves an empty directory behind where a branch such as `name/more` was.
                _ = fs::remove_dir(&item.path);
                fs::write(&temporary, format!("{value}\n")).map_err(Into::into)
            }
        };
        let placed = written.and_then(|()| Ok(fs::rename(&temporary, &item.path)?));
        placed.inspect_err(|_| _ = fs::remove_file(&temporary))
    }

    /// Writes the content that belongs at `path` to a new file, `to`.
    fn write_file(&self, content: &Content, path: &Path, to: &Path) -> anyhow::Result<()> {
        let create = || File::options().write(true).create_new(true).mode(0o600).open(to);
        match content {
            Content::Copy(hash) => self.write_content(hash, &mut create()?),
            Content::InGit(object) => {
                let top = path.parent().and_then(worktree_of).context("only git had it, and the repository is gone")?;
                let mut option = OsStr::new("--path=").to_owned();
                option.push(path.strip_prefix(&top)?);
                let data = Git::at(&top).args(["cat-file", "--filters"]).args([&option]).args([object]).output()?;
                Ok(create()?.write_all(&data)?)
            }
            Content::Uncopied(version) => {
                let kept: PathBuf = self.kept(version).context("it was not saved")?;
                Ok(fs::hard_link(&kept, to).or_else(|_| fs::copy(&kept, to).map(drop))?)
            }
        }
    }
}

/// Whether a step still has to be taken, given what is at its path now.
///
/// An undo that was killed may have cleared a path and not yet written it, or made a directory and not yet set its mode.
fn is_due(step: &Step, now: Option<&Node>, is_resumed: bool) -> bool {
    let is_directory = |node: Option<&Node>| node.is_some_and(Node::is_directory);
    let was_cleared = now.is_none() && is_directory(step.from.as_ref()) != is_directory(step.to.as_ref());
    let is_half_made = is_directory(now) && (is_directory(step.from.as_ref()) || is_directory(step.to.as_ref()));
    are_same(now, step.from.as_ref()) || (is_resumed && (was_cleared || is_half_made))
}

/// Lets the undo write in a directory that it will remove, or whose mode it will set.
fn open_up(step: &Step) -> anyhow::Result<()> {
    match step.from {
        Some(Node::Directory { mode }) if mode & 0o700 != 0o700 => {
            Ok(fs::set_permissions(&step.item.path, Permissions::from_mode(mode | 0o700))?)
        }
        _ => Ok(()),
    }
}

fn delete_packed_reference(Step { item, .. }: &Step) -> anyhow::Result<()> {
    let (Some(directory), Some(name)) = (item.git_directory(), item.git_name()) else { return Ok(()) };
    if packed_references(directory)?.iter().any(|(packed, _)| Path::new("refs").join(packed) == name) {
        Git::of(directory).args(["update-ref", "--no-deref", "-d"]).args([name]).output()?;
    }
    Ok(())
}

/// Removes what must go, or cannot be replaced by a rename.
fn clear(Step { item, from, to }: &Step) -> anyhow::Result<()> {
    let (path, stays_a_directory) = (&item.path, to.as_ref().is_some_and(Node::is_directory));
    match from {
        None => Ok(()),
        Some(node) if node.is_directory() && stays_a_directory => Ok(()),
        Some(_) if item.is_git("refs") => Ok(fs::remove_dir_all(path)?),
        Some(node) if node.is_directory() => {
            remove_if_there(&path.join(UNFINISHED))?;
            match fs::remove_dir(path) {
                // It holds something that the journal does not follow, such as a socket.
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && to.is_none() => Ok(()),
                removed => Ok(removed?),
            }
        }
        Some(_) if to.is_none() || stays_a_directory => Ok(remove_if_there(path)?),
        Some(_) => Ok(()),
    }
}

fn remove_if_there(file: &Path) -> io::Result<()> {
    fs::remove_file(file).or_else(|error| if is_gone(&error) { Ok(()) } else { Err(error) })
}

/// Root may run an agent in a checkout of someone else's, as in a container, and that person must keep their files.
fn give_to_owner_of(directory: &Path, path: &Path) -> io::Result<()> {
    let owner = fs::metadata(directory)?;
    if rustix::process::geteuid().is_root() && owner.uid() != 0 {
        lchown(path, Some(owner.uid()), Some(owner.gid()))
    } else {
        Ok(())
    }
}
