//! What a call that discards would lose, and whether undo covers it, in words for its card.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sayso_policy::Discard;

use super::git::Repository;
use super::save::Saved;

/// How long counting may hold up a card.
const TIME_TO_COUNT: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Loss {
    changed: BTreeSet<PathBuf>,
    untracked: BTreeSet<PathBuf>,
    /// A directory counts as one.
    ignored: BTreeSet<PathBuf>,
    commits: usize,
    /// Some of it is in the work tree, or is where its branch stands.
    is_inside: bool,
    /// Some of it is not, as a stash, another branch or a database is.
    is_beyond: bool,
}

/// The words, and whether they promise a snapshot.
pub(crate) fn describe_loss(repository: Option<&Repository>, discards: &[Discard]) -> (String, bool) {
    let Some(repository) = repository else {
        return ("Undo does not cover this, as the project is not in git.".into(), false);
    };
    let counting = Repository { deadline: Some(Instant::now() + TIME_TO_COUNT), ..repository.clone() };
    let mut loss = Loss::default();
    for discard in discards {
        // What could not be counted may be anywhere.
        if loss.add(&counting, discard).is_err() {
            loss.is_beyond = true;
        }
    }
    let saved = loss.is_inside.then(|| repository.could_save());
    let cover = match &saved {
        None => "Undo does not cover this.",
        Some(Err(error)) => &format!("Undo does not cover this, as the work tree cannot be saved: {error:#}."),
        Some(Ok(Saved::TooLarge)) => "Undo does not cover this: the work tree is too large to save in two seconds.",
        Some(Ok(Saved::Yes)) if loss.is_beyond => "Undo covers only this branch, and files that git does not ignore.",
        Some(Ok(Saved::Yes)) if !loss.ignored.is_empty() => "Undo covers all but what is ignored.",
        Some(Ok(Saved::Yes)) => "Undo covers this.",
    };
    (loss.in_words() + cover, matches!(saved, Some(Ok(Saved::Yes))))
}

impl Loss {
    /// A sentence and a space, if anything is known.
    fn in_words(&self) -> String {
        let kinds = [
            (self.changed.len(), "file", " with uncommitted changes"),
            (self.untracked.len(), "untracked file", ""),
            (self.ignored.len(), "ignored path", ""),
            (self.commits, "commit", " on no other branch"),
        ];
        let counted = |(count, noun, rest)| format!("{count} {noun}{}{rest}", if count == 1 { "" } else { "s" });
        let counts: Vec<_> = kinds.into_iter().filter(|(count, ..)| *count > 0).map(counted).collect();
        match counts.join(", ") {
            counts if !counts.is_empty() => counts + ". ",
            _ if self.is_inside && !self.is_beyond => "Nothing that is not committed. ".into(),
            _ => String::new(),
        }
    }

    fn add(&mut self, repository: &Repository, discard: &Discard) -> anyhow::Result<()> {
        let directory = discard.directory.as_deref().map(Path::new);
        match (directory, GitCommand::of(&discard.words)) {
            (Some(directory), Some(git)) if git.is_in(repository, directory) => {
                self.add_git(repository, &git, &git.directory(directory))
            }
            (Some(_), None) if !discard.paths.is_empty() => self.add_files(repository, &discard.paths),
            _ => {
                self.is_beyond = true;
                Ok(())
            }
        }
    }

    fn add_files(&mut self, repository: &Repository, paths: &[String]) -> anyhow::Result<()> {
        let is_inside = |path: &&String| Path::new(path).starts_with(&repository.top);
        let (inside, beyond): (Vec<_>, Vec<_>) = paths.iter().partition(is_inside);
        // A snapshot is kept in the repository, and holds no other.
        let holds_git =
            |path: &&String| Path::new(path).join(".git").exists() || Path::new(path).iter().any(|name| name == ".git");
        let takes_the_snapshots = inside
            .iter()
            .any(|path| Path::new(path) == repository.top || Path::new(path).starts_with(repository.top.join(".git")));
        self.is_beyond |= !beyond.is_empty() || inside.iter().any(holds_git);
        self.is_inside |= !inside.is_empty() && !takes_the_snapshots;
        let inside: Vec<_> = inside.into_iter().map(OsString::from).collect();
        if !inside.is_empty() {
            self.count_changed(repository, &inside)?;
            self.count_untracked(repository, &inside, true)?;
        }
        Ok(())
    }

    fn add_git(&mut self, repository: &Repository, git: &GitCommand, directory: &Path) -> anyhow::Result<()> {
        let operands: Vec<_> = git.arguments.iter().filter(|word| !word.starts_with('-')).collect();
        let paths = operands.iter().map(|word| directory.join(word));
        let paths: Vec<OsString> =
            paths.filter(|path| path.exists() || path.to_string_lossy().contains('*')).map(Into::into).collect();
        let has_letter = |letters: &[char]| {
            git.arguments.iter().any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letters))
        };
        let is_inside = matches!(git.subcommand, "reset" | "checkout" | "restore" | "switch" | "rm" | "clean");
        // These two options move a branch that need not be this one.
        self.is_beyond |= !is_inside || (matches!(git.subcommand, "checkout" | "switch") && has_letter(&['B', 'C']));
        self.is_inside |= is_inside;
        match git.subcommand {
            "reset" => {
                self.count_changed(repository, &[])?;
                let branch = repository.line(&["symbolic-ref", "--quiet", "--short", "HEAD"]).unwrap_or_default();
                self.count_commits(repository, "HEAD", &branch, operands.first().map_or("HEAD", |target| target))
            }
            "clean" => {
                let paths = if operands.is_empty() || paths.is_empty() { vec![directory.into()] } else { paths };
                self.count_untracked(repository, &paths, has_letter(&['x', 'X']))
            }
            "branch" => operands
                .iter()
                .try_for_each(|branch| self.count_commits(repository, &format!("refs/heads/{branch}"), branch, "HEAD")),
            _ if is_inside => self.count_changed(repository, &paths),
            _ => Ok(()),
        }
    }

    fn count_changed(&mut self, repository: &Repository, paths: &[OsString]) -> anyhow::Result<()> {
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--"];
        self.changed.extend(repository.paths(with(&status, paths))?);
        Ok(())
    }

    fn count_untracked(
        &mut self,
        repository: &Repository,
        paths: &[OsString],
        ignored_too: bool,
    ) -> anyhow::Result<()> {
        self.untracked
            .extend(repository.paths(with(&["ls-files", "-z", "--others", "--exclude-standard", "--"], paths))?);
        // Another repository is listed as a directory.
        self.is_beyond |= self.untracked.iter().any(|path| repository.top.join(path).join(".git").exists());
        if ignored_too {
            let ignored = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--"];
            self.ignored.extend(repository.paths(with(&ignored, paths))?);
        }
        Ok(())
    }

    /// Counts the commits that only `tip` leads to, once `branch` is gone and with `kept` still there.
    fn count_commits(&mut self, repository: &Repository, tip: &str, branch: &str, kept: &str) -> anyhow::Result<()> {
        let others = [&format!("--exclude={branch}"), "--branches", "--remotes", "--tags"];
        let count = repository.line(&[&["rev-list", "--count", tip, "--not", kept][..], &others, &["--"]].concat())?;
        self.commits += count.parse::<usize>()?;
        Ok(())
    }
}

fn with<'a>(words: &'a [&str], paths: &'a [OsString]) -> impl Iterator<Item = OsString> + 'a {
    words.iter().map(OsString::from).chain(paths.iter().cloned())
}

/// A command of git's whose options before the subcommand are understood.
struct GitCommand<'a> {
    /// The values of its `-C`.
    moves: Vec<&'a str>,
    subcommand: &'a str,
    arguments: &'a [String],
}

impl<'a> GitCommand<'a> {
    fn of(words: &'a [String]) -> Option<Self> {
        let mut rest = words.split_first().filter(|(program, _)| Path::new(program).ends_with("git"))?.1;
        let mut moves = Vec::new();
        loop {
            rest = match rest {
                [option, directory, rest @ ..] if option == "-C" => {
                    moves.push(directory.as_str());
                    rest
                }
                [option, rest @ ..] if option == "--no-pager" => rest,
                // Any other option is then taken for a subcommand of which nothing is known.
                [subcommand, arguments @ ..] => return Some(Self { moves, subcommand, arguments }),
                [] => return None,
            };
        }
    }

    fn directory(&self, start: &Path) -> PathBuf {
        crate::project::real_path(&self.moves.iter().fold(start.to_owned(), |from, to| from.join(to)))
    }

    fn is_in(&self, repository: &Repository, start: &Path) -> bool {
        crate::project::worktree_of(&self.directory(start)).is_some_and(|(top, _)| top == repository.top)
    }
}
