//! Asks git what one of its own discarding commands would lose.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use sayso_policy::GitDiscard;

use super::git::{Git, records, words_and_path};
use super::path_of;

#[derive(Default)]
pub(super) struct GitStake {
    /// Files whose uncommitted contents would go.
    pub overwritten: Vec<PathBuf>,
    /// Files and directories that would be deleted, whatever they hold.
    pub deleted: Vec<PathBuf>,
    /// Anything else, in words.
    pub more: Vec<String>,
}

/// `directory` is where the command runs, and `top` is the top of its worktree.
pub(super) fn weigh(top: &Path, directory: &Path, form: &GitDiscard) -> anyhow::Result<GitStake> {
    let (repository, mut stake) = (Repository { top, directory }, GitStake::default());
    match form {
        GitDiscard::Checkout { source, paths } => {
            repository.add_changes(source.as_deref(), paths, false, &mut stake)?
        }
        GitDiscard::Remove { paths } => repository.add_changes(None, paths, true, &mut stake)?,
        GitDiscard::Reset { target } => {
            repository.add_changes(Some(target), &[], false, &mut stake)?;
            let branch = repository.git(["symbolic-ref", "--quiet", "--short", "HEAD"]).may_find_none().text()?;
            stake.more.extend(repository.only_commits(&["HEAD".to_owned()], &[branch], Some(target))?);
            for (head, what) in
                [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")]
            {
                let found = repository.git(["rev-parse", "--quiet", "--verify", head]).may_find_none().text()?;
                stake.more.extend((!found.is_empty()).then(|| format!("the {what} in progress")));
            }
        }
        GitDiscard::Clean { options, paths } => {
            let listed = repository.git(["clean"]).args(options).args(["--dry-run", "--"]).args(paths).output()?;
            for name in listed.split(|byte| *byte == b'\n').filter_map(|line| line.strip_prefix(b"Would remove ")) {
                stake.deleted.push(crate::project::real_path(directory).join(unquoted(name)).components().collect());
            }
        }
        GitDiscard::Branches(names) => {
            let tips: Vec<_> = names.iter().map(|name| format!("refs/heads/{name}")).collect();
            stake.more.extend(repository.only_commits(&tips, names, None)?);
        }
        GitDiscard::Stash { is_all } => {
            let count = repository.git(["stash", "list", "--format=%h"]).text()?.lines().count();
            stake.more.extend(counted(if *is_all { count } else { count.min(1) }, "stash entry", "stash entries"));
        }
    }
    Ok(stake)
}

struct Repository<'a> {
    top: &'a Path,
    directory: &'a Path,
}

impl Repository<'_> {
    fn git<const N: usize>(&self, arguments: [&str; N]) -> Git {
        Git::at(self.directory).args(arguments)
    }

    /// Adds the uncommitted work that writing these paths anew, or all paths, would lose.
    fn add_changes(
        &self,
        source: Option<&str>,
        paths: &[String],
        removes: bool,
        stake: &mut GitStake,
    ) -> anyhow::Result<()> {
        let paths = if paths.is_empty() { &[":/".to_owned()][..] } else { paths };
        let status = self.git(["status", "--porcelain", "-z", "--no-renames", "-uno", "--ignore-submodules=all", "--"]);
        // Each record is two letters, a space and a path. To undo a deletion loses nothing.
        for record in records(&status.args(paths).output()?).filter(|record| !matches!(&record[..2], b" D" | b"D ")) {
            stake.overwritten.push(self.top.join(path_of(&record[3..])));
        }
        let recurses = removes || self.git(["config", "--bool", "submodule.recurse"]).may_find_none().text()? == "true";
        let tracked = self.git(["ls-files", "-z", "-v", "--stage", "--full-name", "--"]).args(paths).output()?;
        for (words, path) in records(&tracked).filter_map(words_and_path) {
            match words[..] {
                // Git has been told to assume that the file is unchanged.
                ["h", ..] => stake.overwritten.push(self.top.join(path)),
                [_, "160000", ..] if recurses => {
                    stake.more.push(format!("anything uncommitted in the submodule {}", path.display()));
                }
                _ => {}
            }
        }
        if let Some(source) = source {
            // A file that the source has and the index does not is written over any untracked or ignored one.
            let added = self.git(["diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", source, "--"]);
            let added = added.args(paths).paths()?.into_iter().map(|path| self.top.join(path));
            stake.overwritten.extend(added.filter(|path| path.symlink_metadata().is_ok()));
        }
        Ok(())
    }

    /// Counts the commits that only these tips lead to, once those branches are gone and with `kept` still there.
    fn only_commits(&self, tips: &[String], gone: &[String], kept: Option<&str>) -> anyhow::Result<Option<String>> {
        ensure!(!tips.is_empty(), "no branch is named");
        let excluded = gone.iter().map(|branch| format!("--exclude={branch}"));
        let list = self.git(["rev-list", "--count"]).args(tips).args(["--not"]).args(kept).args(excluded);
        let count = list.args(["--branches", "--remotes", "--tags", "--"]).text()?.parse()?;
        Ok(counted(count, "commit on no other branch", "commits on no other branch"))
    }
}

fn counted(count: usize, one: &str, many: &str) -> Option<String> {
    (count > 0).then(|| format!("{count} {}", if count == 1 { one } else { many }))
}

/// A path as git prints it where it has no `-z`: in quotes, with C's escapes, if it holds an unusual character.
fn unquoted(name: &[u8]) -> PathBuf {
    let Some(mut rest) = name.strip_prefix(b"\"").and_then(|inside| inside.strip_suffix(b"\"")) else {
        return path_of(name);
    };
    let mut plain = Vec::new();
    loop {
        let (byte, length) = match rest {
            [b'\\', digits @ (b'0'..=b'3'), second, third, ..] => {
                ([digits, second, third].iter().fold(0, |number, digit| number << 3 | (**digit & 7)), 4)
            }
            [b'\\', letter, ..] => {
                (b"abtnvfr".iter().position(|own| own == letter).map_or(*letter, |at| 7 + at as u8), 2)
            }
            [byte, ..] => (*byte, 1),
            [] => return path_of(&plain),
        };
        plain.push(byte);
        rest = &rest[length..];
    }
}
