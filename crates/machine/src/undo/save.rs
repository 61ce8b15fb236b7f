//! Saves the work tree. It writes objects and one reference, and leaves the index, the stash and the branches alone.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Context;
use sayso_policy::{Facts, Guard, PathGuards, PathLimits};

use super::git::{Repository, TooSlow};
use super::snapshot::{Record, Snapshot};
use super::work_tree::{Changes, WorkTree, git_mode};

/// How long a call waits for its snapshot.
const TIME_TO_SAVE: Duration = Duration::from_secs(2);

/// The same where a card has told a person that there will be one.
const TIME_TO_KEEP_A_PROMISE: Duration = Duration::from_secs(60);

/// About what git can store in [`TIME_TO_SAVE`]. Going by the size lets a card know before anything is written.
const MOST_BYTES: u64 = 64 << 20;

/// The most words of a command that a snapshot records.
const MOST_WORDS: usize = 7;

/// What a snapshot is taken for.
pub struct Occasion<'a> {
    /// The command that comes next.
    pub before: &'a str,
    /// The files that these hide from confined code stay out of the repository.
    pub limits: &'a PathLimits,
    pub facts: &'a Facts,
    /// A person has approved the command on the word that it can be undone.
    pub is_promised: bool,
}

/// What came of trying to save.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Saved {
    Yes,
    TooLarge,
}

impl Repository {
    /// Saves the work tree, unless the last snapshot holds it already.
    pub fn save(&self, occasion: &Occasion) -> anyhow::Result<Saved> {
        self.within(if occasion.is_promised { TIME_TO_KEEP_A_PROMISE } else { TIME_TO_SAVE }, |this| {
            let (now, newest) = (WorkTree::of(this, &[])?, this.snapshots()?.into_iter().next());
            if newest.is_some_and(|newest| newest.record.fingerprint == now.fingerprint()) {
                return Ok(Saved::Yes);
            }
            let changes = now.changes(this)?;
            if !occasion.is_promised && is_too_large(&now, &changes) {
                return Ok(Saved::TooLarge);
            }
            this.write(&now, changes, occasion).map(|_| Saved::Yes)
        })
    }

    /// What would come of saving now. It writes nothing.
    pub(super) fn could_save(&self) -> anyhow::Result<Saved> {
        self.within(TIME_TO_SAVE, |this| {
            let now = WorkTree::of(this, &[])?;
            Ok(if is_too_large(&now, &now.changes(this)?) { Saved::TooLarge } else { Saved::Yes })
        })
    }

    fn within(&self, time: Duration, job: impl FnOnce(&Self) -> anyhow::Result<Saved>) -> anyhow::Result<Saved> {
        let this = Self { deadline: Some(Instant::now() + time), ..self.clone() };
        job(&this).or_else(|error| if error.is::<TooSlow>() { Ok(Saved::TooLarge) } else { Err(error) })
    }

    /// Saves the work tree however long that takes. `also` are ignored files to save with it.
    pub(super) fn save_whole(&self, occasion: &Occasion, also: &[PathBuf]) -> anyhow::Result<Snapshot> {
        let now = WorkTree::of(self, also)?;
        let name = self.write(&now, now.changes(self)?, occasion)?;
        self.snapshots()?.into_iter().find(|snapshot| snapshot.name == name).context("the snapshot was not saved")
    }

    /// Gives the new snapshot's name.
    fn write(&self, now: &WorkTree, changes: Changes, occasion: &Occasion) -> anyhow::Result<u64> {
        let time = SystemTime::now().duration_since(UNIX_EPOCH)?;
        let name = time.as_micros() as u64;
        let fence = PathGuards::new(occasion.limits, occasion.facts);
        let is_private = |path: &PathBuf| {
            let whole = self.top.join(path);
            let hides = |path: &Path| fence.guard(&path.to_string_lossy(), path != whole) == Some(Guard::Hidden);
            path.to_str().is_some()
                && !whole.is_symlink()
                && whole.ancestors().take_while(|path| *path != self.top).any(hides)
        };
        let (private, public): (Vec<_>, Vec<_>) = changes.written.into_iter().partition(is_private);
        for path in &private {
            let copy = self.private_files(name).join(path);
            DirBuilder::new().recursive(true).mode(0o700).create(copy.parent().unwrap_or(&self.private))?;
            fs::copy(self.top.join(path), copy).with_context(|| format!("cannot save {}", path.display()))?;
        }
        let record = Record {
            before: outline(occasion.before),
            branch: now.branch.clone(),
            head: now.head.clone(),
            fingerprint: now.fingerprint(),
            modes: now.modes(),
            private: private.iter().cloned().collect(),
            hidden_by: if private.is_empty() { Vec::new() } else { occasion.limits.rules.clone() },
        };
        let message = format!("Saved by Sayso for `sayso undo`\n\n{}\n", serde_json::to_string(&record)?);
        self.git_with_input(["fast-import", "--quiet", "--done"], |input| {
            writeln!(input, "commit {}{name}\ncommitter Sayso <> {} +0000", self.refs, time.as_secs())?;
            write_data(input, message.as_bytes())?;
            now.head.iter().try_for_each(|head| writeln!(input, "from {head}"))?;
            changes.deleted.iter().chain(&private).try_for_each(|path| write_order(input, "D", path))?;
            for path in &public {
                let (file, found) = (self.top.join(path), &now.files[path.as_os_str()]);
                let read = if found.is_symlink() {
                    fs::read_link(file).map(|to| to.into_os_string().into_vec())
                } else {
                    fs::read(file)
                };
                match read {
                    Ok(content) => {
                        write_order(input, &format!("M {} inline", git_mode(found)), path)?;
                        write_data(input, &content)?;
                    }
                    Err(error) if error.kind() == io::ErrorKind::NotFound => write_order(input, "D", path)?,
                    Err(error) => return Err(io::Error::other(format!("cannot read {}: {error}", path.display()))),
                }
            }
            writeln!(input, "done")
        })?;
        Ok(name)
    }
}

/// The plain words that a command starts with. A later one could be a secret, and the record is in the repository.
fn outline(command: &str) -> String {
    let is_plain =
        |word: &&str| word.len() <= 24 && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_./~&*".contains(&b));
    let words: Vec<&str> = command.split_whitespace().take_while(is_plain).take(MOST_WORDS).collect();
    words.join(" ") + if words.len() < command.split_whitespace().count() { " …" } else { "" }
}

fn is_too_large(now: &WorkTree, changes: &Changes) -> bool {
    changes.written.iter().map(|path| now.files[path.as_os_str()].len()).sum::<u64>() > MOST_BYTES
}

/// One line for git-fast-import(1) that ends in a path.
fn write_order(input: &mut dyn Write, order: &str, path: &Path) -> io::Result<()> {
    write!(input, "{order} \"")?;
    for byte in path.as_os_str().as_bytes() {
        if b"\"\\\n".contains(byte) { write!(input, "\\{byte:03o}")? } else { input.write_all(&[*byte])? }
    }
    input.write_all(b"\"\n")
}

fn write_data(input: &mut dyn Write, data: &[u8]) -> io::Result<()> {
    writeln!(input, "data {}", data.len())?;
    input.write_all(data)?;
    writeln!(input)
}
