//! Weighs a call before it is judged: what its deletions and overwrites would really lose.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Context;
use sayso_model::Paths;
use sayso_policy::{Appraiser, Discard, Facts, Footprint, Remade, Stake, Target, Touch, Worth};

use super::authorship::Authorship;
use super::git::CleanFiles;
use super::git_stakes::{self, GitStake};
use super::node::{Content, Item, Node};
use super::pending::Session;
use super::saving::{Cause, Gap, largest_copy};
use super::scan::Purpose;
use super::scope::{Project, Scope, paths_of};
use super::{Journal, builds, limit};
use crate::project::worktree_of;

pub(super) struct Scales<'a> {
    config: &'a Path,
    session: &'a Session,
    project: Project,
    appraiser: Appraiser<'a>,
    journal: OnceCell<Journal>,
}

/// What would be lost.
#[derive(Default)]
struct Lost {
    /// Files that git does not have, and that the session did not make.
    files: BTreeSet<String>,
    /// Anything else, in words.
    more: Vec<String>,
    /// What undo could not bring back.
    unsaved: BTreeSet<String>,
}

impl Lost {
    fn stake(&self) -> Stake {
        match (self.files.is_empty() && self.more.is_empty(), self.unsaved.is_empty()) {
            (true, true) => Stake::Nothing,
            (_, true) => Stake::Work,
            (_, false) => Stake::Unsaved,
        }
    }
}

impl<'a> Scales<'a> {
    pub(super) fn new(config: &'a Path, session: &'a Session, facts: &'a Facts) -> Self {
        Self {
            config,
            session,
            project: Project::of(facts),
            appraiser: Appraiser::new(facts),
            journal: OnceCell::new(),
        }
    }

    /// Whatever cannot be weighed gets no stake, and is then judged by its words alone.
    pub(super) fn stakes(&self, footprint: &Footprint) -> BTreeMap<String, Stake> {
        let targets = footprint
            .targets
            .iter()
            .filter(|target| target.is_in_project && matches!(target.touch, Touch::Replace | Touch::Delete));
        let of_files =
            targets.filter_map(|target| Some((&target.path, self.weigh_target(target)?, target.may_be_harmless)));
        let of_git = footprint.discards.iter().filter_map(|discard| match discard {
            Discard::Git { key, may_be_harmless: true, form: Some(_), .. } => {
                let mut lost = Lost::default();
                self.add_git(discard, &mut lost).ok()?.then(|| (key, lost.stake(), true))
            }
            Discard::Git { .. } | Discard::Elsewhere => None,
        });
        let (mut stakes, mut doubtful) = (BTreeMap::new(), Vec::new());
        for (key, stake, may_be_harmless) in of_files.chain(of_git) {
            stakes.entry(key.clone()).and_modify(|known| *known = stake.max(*known)).or_insert(stake);
            doubtful.extend((!may_be_harmless).then_some(key));
        }
        stakes.retain(|key, stake| *stake >= Stake::Work || !doubtful.contains(&key));
        stakes
    }

    fn weigh_target(&self, target: &Target) -> Option<Stake> {
        let mut paths = paths_of(target)?;
        paths.retain(|path| path.symlink_metadata().is_ok());
        let is_tree = |path: &PathBuf| !path.is_symlink() && path.is_dir();
        if target.touch == Touch::Replace {
            paths.retain(|path| !is_tree(path) && self.is_grave(path));
            if paths.is_empty() {
                return (target.worth == Worth::Data).then_some(Stake::Nothing);
            }
        } else if let ([file], false) = (&paths[..], target.is_glob)
            && !is_tree(file)
            && !self.is_grave(file)
        {
            return Some(Stake::OneFile);
        }
        let mut lost = Lost::default();
        // If the journal cannot be written, undo would not cover the call.
        Some(self.add_files(&paths, target.touch, &mut lost).map_or(Stake::Unsaved, |()| lost.stake()))
    }

    /// Whether a file holds credentials or a database, or is too large to copy.
    fn is_grave(&self, file: &Path) -> bool {
        let is_too_large = |size| size > limit(self.config).map_or(0, largest_copy);
        self.appraiser.worth(&file.to_string_lossy()) == Worth::Data
            || file.symlink_metadata().is_ok_and(|found| is_too_large(found.len()))
    }

    /// What a call that discards would lose, in words for its card, and whether they promise that undo covers any of it.
    pub(super) fn loss(&self, footprint: &Footprint) -> (String, bool) {
        let mut lost = Lost::default();
        let (is_here, is_elsewhere) = match self.add_all(footprint, &mut lost) {
            Ok(places) => places,
            Err(error) => return (format!("Undo does not cover this, as it cannot be saved: {error:#}."), false),
        };
        let files: Paths = lost.files.into_iter().collect();
        let all: Vec<_> = (files.count > 0).then(|| files.to_string()).into_iter().chain(lost.more).collect();
        let unsaved: Paths = lost.unsaved.into_iter().collect();
        let cover = match (is_here, is_elsewhere) {
            (false, _) => "Undo does not cover this.".to_owned(),
            _ if unsaved.count > 0 => format!("Undo does not cover {unsaved}: it cannot be copied."),
            (true, true) => "Undo covers only the project's files and repository.".to_owned(),
            (true, false) => "Undo covers this.".to_owned(),
        };
        (if all.is_empty() { cover } else { format!("{}. {cover}", all.join("; ")) }, is_here)
    }

    /// It says whether some of what is discarded is where the journal reaches, and whether some is not.
    fn add_all(&self, footprint: &Footprint, lost: &mut Lost) -> anyhow::Result<(bool, bool)> {
        let (mut is_here, mut is_elsewhere) = (false, false);
        for target in footprint.targets.iter().filter(|target| target.is_discarded) {
            match paths_of(target).filter(|paths| !paths.iter().any(|path| self.project.is_too_wide(path))) {
                Some(paths) if paths.iter().all(|path| path.is_file() || path.is_dir() || !path.exists()) => {
                    self.add_files(&paths, target.touch, lost)?;
                    is_here = true;
                }
                _ => is_elsewhere = true,
            }
        }
        for discard in &footprint.discards {
            match discard {
                Discard::Git { directory, .. } if self.own_worktree(Path::new(directory)).is_some() => {
                    // Where it is not known which files would go, undo covers the command only if it covers them all.
                    let gaps = self.scan(&Scope { trees: self.project.trees(), ..Scope::default() })?;
                    if !self.add_git(discard, lost).unwrap_or(false) {
                        lost.unsaved.extend(gaps.into_iter().map(|gap| self.label(&Item::plain(gap.path.into()))));
                    }
                    is_here = true;
                }
                Discard::Git { .. } | Discard::Elsewhere => is_elsewhere = true,
            }
        }
        Ok((is_here, is_elsewhere))
    }

    /// False if what the command loses cannot be told.
    fn add_git(&self, discard: &Discard, lost: &mut Lost) -> anyhow::Result<bool> {
        let Discard::Git { directory, form: Some(form), .. } = discard else { return Ok(false) };
        let Some(top) = self.own_worktree(Path::new(directory)) else { return Ok(false) };
        let GitStake { overwritten, deleted, more } = git_stakes::weigh(&top, Path::new(directory), form)?;
        self.add_files(&deleted, Touch::Delete, lost)?;
        let largest = largest_copy(limit(self.config)?);
        for file in overwritten {
            let is_saved =
                self.project.holds(&file) && file.symlink_metadata().map_or(0, |found| found.len()) <= largest;
            let label = self.label(&Item::plain(file));
            lost.unsaved.extend((!is_saved).then(|| label.clone()));
            lost.files.insert(label);
        }
        // A project that is one directory of a repository does not hold the rest.
        let beyond = deleted.into_iter().filter(|path| !self.project.holds(path));
        lost.unsaved.extend(beyond.map(|path| self.label(&Item::plain(path))));
        lost.more.extend(more);
        Ok(true)
    }

    /// Saves these paths, and adds what deleting or overwriting them would lose.
    fn add_files(&self, paths: &[PathBuf], touch: Touch, lost: &mut Lost) -> anyhow::Result<()> {
        let existing = paths.iter().filter(|path| path.symlink_metadata().is_ok());
        let scope =
            Scope::of_named(existing.filter_map(|path| self.project.path_to_scan(path, Touch::Delete)).collect());
        if scope.is_empty() {
            return Ok(());
        }
        let unreadable = self.scan(&scope)?.into_iter().filter(|gap| gap.cause == Cause::Unreadable);
        lost.unsaved.extend(unreadable.map(|gap| self.label(&Item::plain(gap.path.into()))));

        let (journal, clean) = (self.journal()?, self.clean_files(&scope));
        let (mut authorship, mut suspects) = (Authorship::of(journal, &self.session.0)?, Vec::new());
        let mut consider = |item: Item, node: Node| {
            let worth = self.appraiser.worth(&item.path.to_string_lossy());
            let is_nothing =
                node.is_directory() || matches!(node, Node::File { size: 0, .. }) || worth == Worth::Leftover;
            if !is_nothing && clean.object(&item.path).is_none() && !authorship.has_made(&item.path, i64::MAX)? {
                suspects.push((item, node, worth));
            }
            Ok(())
        };
        for path in &scope.named {
            let item = Item::plain(path.clone());
            journal.known(&item)?.map_or(Ok(()), |node| consider(item, node))?;
            journal.each_beneath(path, &mut consider)?;
        }

        let ways = suspects.iter().flat_map(|(item, ..)| self.project.way_to(&item.path).skip(1));
        let scratch: BTreeSet<_> =
            ways.filter(|directory| builds::named_as(directory) == Some(Remade::Scratch)).collect();
        let scratch = builds::ignored(scratch);
        for (item, node, worth) in &suspects {
            if *worth == Worth::Data || !item.path.ancestors().any(|directory| scratch.contains(directory)) {
                // A hard link outlives a deletion, and not a write.
                let is_kept = |version| touch == Touch::Delete && journal.kept(version).is_some();
                let is_saved = !matches!(node.content(), Some(Content::Uncopied(version)) if !is_kept(version));
                lost.unsaved.extend((!is_saved).then(|| self.label(item)));
                lost.files.insert(self.label(item));
            }
        }
        Ok(())
    }

    /// If git cannot say, no file counts as one that git has.
    fn clean_files(&self, scope: &Scope) -> CleanFiles {
        /// With more paths than this, git is asked about the whole worktree.
        const MOST_PATHS: usize = 100;
        let mut clean = CleanFiles::default();
        for top in self.project.roots.iter().filter_map(|root| worktree_of(root)) {
            let paths: Vec<_> =
                scope.named.iter().map(PathBuf::as_path).filter(|path| path.starts_with(&top)).collect();
            if !paths.is_empty() {
                _ = clean.add(&top, if paths.len() > MOST_PATHS { &[] } else { &paths });
            }
        }
        clean
    }

    /// The top of the worktree that holds a directory, unless that is a nested repository or not the project's.
    fn own_worktree(&self, directory: &Path) -> Option<PathBuf> {
        let root = self.project.root_of(directory).filter(|root| !self.project.is_too_wide(root))?;
        worktree_of(directory).filter(|top| worktree_of(root).as_ref() == Some(top))
    }

    fn scan(&self, scope: &Scope) -> anyhow::Result<Vec<Gap>> {
        let (journal, root) = (self.journal()?, self.project.roots.first().context("the project's root is not known")?);
        journal.enter(root)?;
        let gaps = journal.scan(scope, root, Purpose::Before)?;
        journal.commit()?;
        Ok(gaps)
    }

    fn journal(&self) -> anyhow::Result<&Journal> {
        if self.journal.get().is_none() {
            _ = self.journal.set(Journal::open(self.config)?);
        }
        self.journal.get().context("the journal is not open")
    }

    fn label(&self, item: &Item) -> String {
        item.label(self.project.roots.first().map_or(Path::new("/"), PathBuf::as_path))
    }
}

impl Drop for Scales<'_> {
    /// The call may yet be denied, and then nothing else would let go of its large files.
    fn drop(&mut self) {
        _ = self.journal.get().map(Journal::release_kept);
    }
}
