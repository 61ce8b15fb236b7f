//! The directory that an agent works in, and the facts about the disk that its calls are judged with.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use sayso_model::DecideRequest;
use sayso_policy::{Call, Disk, Facts, gather, paths_to_resolve};

use super::disk::LocalDisk;
use super::git::Worktree;
use super::{branch, home, local_files, package, real_path};

/// A project's directory, or its counterpart in one of the repository's worktrees.
#[derive(Debug, Clone)]
pub struct Checkout {
    /// A real path.
    pub root: PathBuf,
    /// The directory under which this checkout is registered as a project, if it is.
    pub registered: Option<PathBuf>,
    /// Sayso's own files and directories, and those agents' settings that the engine could not know by name.
    protected: BTreeSet<PathBuf>,
}

impl Checkout {
    /// The checkout whose root is that real path, which no registered project holds.
    pub fn at(root: PathBuf) -> Self {
        Self { root, registered: None, protected: BTreeSet::new() }
    }

    /// The git worktree that holds a real path, else that directory itself.
    pub fn around(directory: &Path) -> Self {
        Self::at(Worktree::of_project(directory).map_or_else(|| directory.to_owned(), |worktree| worktree.top))
    }

    /// Those of the `registered` directories that hold a real path, in any of their worktrees. The innermost is first.
    pub(crate) fn registered_around<'a>(registered: impl Iterator<Item = &'a PathBuf>, directory: &Path) -> Vec<Self> {
        let here: Vec<_> = Worktree::around(directory).collect();
        let mut found: Vec<_> = registered
            .filter_map(|registered| {
                let root = roots(registered, &here).into_iter().filter(|root| directory.starts_with(root)).max()?;
                Some(Self { registered: Some(registered.clone()), ..Self::at(root) })
            })
            .collect();
        found.sort_by_key(|checkout| {
            Reverse((checkout.root.clone(), checkout.registered.as_ref() == Some(&checkout.root)))
        });
        found
    }

    /// Adds a file or directory that no agent may change unasked.
    pub fn protect(&mut self, path: impl Into<PathBuf>) {
        self.protected.insert(path.into());
    }

    /// The directory to register: the one in the main worktree, which outlives the linked ones.
    pub fn lasting_root(&self) -> PathBuf {
        let main = Worktree::around(&self.root).next().and_then(|worktree| {
            let top = worktree.common.parent().filter(|_| worktree.common.ends_with(".git"))?;
            Some(counterpart(&self.root, &worktree.top, top))
        });
        self.registered.clone().or(main.filter(|root| root.is_dir())).unwrap_or_else(|| self.root.clone())
    }

    /// The text of each local file that exists, by its path from the root.
    pub fn local_files(&self) -> io::Result<BTreeMap<String, String>> {
        local_files::read(&self.root)
    }

    /// The files that a command in the root is judged with.
    pub fn files(&self) -> io::Result<BTreeMap<String, String>> {
        Ok(self.local_files()?.into_iter().chain(package::scripts(&self.root)).collect())
    }

    /// The real path of the directory where a call runs, given the `cwd` that came with it.
    pub(crate) fn directory_of(&self, call: &Call, cwd: Option<&Path>) -> PathBuf {
        real_path(&self.named_directory(call, cwd))
    }

    fn named_directory(&self, call: &Call, cwd: Option<&Path>) -> PathBuf {
        let own = ["cwd", "dir_path", "workdir"].iter().find_map(|field| call.input[field].as_str());
        self.root.join(cwd.unwrap_or(&self.root)).join(own.unwrap_or("."))
    }

    /// All that the engine needs to know of this disk to judge a call made in `cwd`.
    pub fn facts(&self, call: &Call, cwd: Option<&Path>) -> io::Result<Facts> {
        Ok(self.facts_on(&LocalDisk, package::scripts, self.own_facts()?, call, cwd))
    }

    /// The facts that are the same for every call in this checkout.
    pub(crate) fn own_facts(&self) -> io::Result<Facts> {
        let mut others = roots(self.registered.as_ref().unwrap_or(&self.root), &[]);
        others.retain(|root| *root != self.root);
        Ok(Facts {
            root: Some(text(&self.root)),
            home: home().as_deref().map(text),
            files: self.local_files()?,
            worktrees: others.iter().map(|root| text(root)).collect(),
            protected: self.protected.iter().map(|path| text(&real_path(path))).collect(),
            ..Facts::default()
        })
    }

    /// Adds a call's facts to the checkout's own. The caller gives the disk, so one that judges many calls can cache it.
    pub(crate) fn facts_on(
        &self,
        disk: &dyn Disk,
        scripts: impl FnOnce(&Path) -> Option<(String, String)>,
        mut facts: Facts,
        call: &Call,
        cwd: Option<&Path>,
    ) -> Facts {
        facts.cwd = Some(cwd.map_or_else(|| text(&self.root), |cwd| disk.real_path(&text(&self.root.join(cwd)))));
        if call.command().is_some() {
            let directory = PathBuf::from(disk.real_path(&text(&self.named_directory(call, cwd))));
            facts.files.extend(scripts(&directory));
            facts.destinations.spares_default_branch = branch::spares_default_branch(call, &directory);
            gather(call, &mut facts, disk);
        }
        facts.real_paths = paths_to_resolve(call, &facts)
            .into_iter()
            .map(|path| (disk.real_path(&path), path))
            .filter(|(real, path)| real != path)
            .map(|(real, path)| (path, real))
            .collect();
        facts
    }
}

/// The body of `POST /decide`, less who is calling.
pub fn request(call: Call, facts: Facts) -> DecideRequest {
    let Facts {
        root, cwd, home, files, sources, destinations, real_paths, worktrees, protected, stakes, exposed, ..
    } = facts;
    let Call { tool, input } = call;
    DecideRequest {
        tool,
        input,
        root,
        cwd,
        home,
        files,
        sources,
        destinations,
        real_paths,
        worktrees,
        protected,
        stakes,
        exposed,
        ..DecideRequest::default()
    }
}

/// A project's root, and its counterpart in each worktree of its repository.
///
/// A worktree counts if the repository lists it, or if it is one of `here` and names the repository. So neither moving
/// a worktree nor deleting its `.git` file takes it out of the project.
fn roots(root: &Path, here: &[Worktree]) -> Vec<PathBuf> {
    let mut roots = vec![root.to_owned()];
    if let Some(own) = Worktree::around(root).next() {
        let claimed = here.iter().filter(|other| other.common == own.common).map(|other| other.top.clone());
        roots.extend(own.family().into_iter().chain(claimed).map(|top| counterpart(root, &own.top, &top)));
    }
    roots.sort();
    roots.dedup();
    roots
}

/// Where `directory`, which is in the worktree `from`, lies in the worktree `to`.
fn counterpart(directory: &Path, from: &Path, to: &Path) -> PathBuf {
    to.components().chain(directory.components().skip(from.components().count())).collect()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
