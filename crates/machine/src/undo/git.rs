//! Runs git's plumbing in one worktree.

use std::ffi::OsStr;
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;
use std::{env, thread};

use anyhow::{Context, ensure};

use crate::project;

/// Saving must start no hook and no monitor, and should be quick sooner than small.
const SETTINGS: [&str; 4] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.compression=1", "core.logAllRefUpdates=true"];

/// The time for a job has run out.
#[derive(Debug, thiserror::Error)]
#[error("git took too long")]
pub(super) struct TooSlow;

/// One worktree of a repository.
#[derive(Clone)]
pub struct Repository {
    pub(super) top: PathBuf,
    /// Where its snapshots are, ending in `/`. Each worktree has its own.
    pub(super) refs: String,
    /// Sayso's directory for the files that must not go into the repository.
    pub(super) private: PathBuf,
    /// When git is given up on.
    pub(super) deadline: Option<Instant>,
}

impl Repository {
    /// The worktree that holds a real path, if there is one. `config` is the file that holds Sayso's tokens.
    pub fn around(directory: &Path, config: &Path) -> Option<Self> {
        let (top, name) = project::worktree_of(directory)?;
        let refs = format!("refs/sayso/{}/", name.map_or_else(|| "main".into(), |name| format!("worktrees/{name}")));
        Some(Self {
            private: config.with_file_name("undo").join(project::digest(top.as_os_str().as_bytes())),
            top,
            refs,
            deadline: None,
        })
    }

    /// What a command of git's prints.
    pub(super) fn git<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> anyhow::Result<Vec<u8>> {
        self.git_with_input(arguments, |_| Ok(()))
    }

    /// The same as one line of text.
    pub(super) fn line(&self, arguments: &[&str]) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.git(arguments)?).trim_end().to_owned())
    }

    /// The same as paths, for a command that ends each with a NUL.
    pub(super) fn paths<S: AsRef<OsStr>>(
        &self,
        arguments: impl IntoIterator<Item = S>,
    ) -> anyhow::Result<Vec<PathBuf>> {
        Ok(records(&self.git(arguments)?).map(path).collect())
    }

    pub(super) fn git_with_input<S: AsRef<OsStr>>(
        &self,
        arguments: impl IntoIterator<Item = S>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
    ) -> anyhow::Result<Vec<u8>> {
        let mut command = Command::new("git");
        // These would point git at another repository, index or store of objects.
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"GIT_")) {
            if !name.as_bytes().starts_with(b"GIT_CONFIG") && name != "GIT_EXEC_PATH" {
                command.env_remove(name);
            }
        }
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments).current_dir(&self.top);
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        let pipes = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = pipes.spawn().context("cannot run git")?;
        let (input, output, errors) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        // These two are not waited for, since a child of git's could keep the pipes open.
        let (output, errors) = (read_aside(output), read_aside(errors));
        thread::scope(|scope| {
            let written = scope.spawn(|| {
                let mut input = BufWriter::new(input.ok_or(io::ErrorKind::BrokenPipe)?);
                write(&mut input).and_then(|()| input.flush())
            });
            let printed = match self.deadline {
                Some(deadline) => output.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok(),
                None => output.recv().ok(),
            };
            if printed.is_none() {
                _ = child.kill();
            }
            let (status, printed) = (child.wait()?, printed.ok_or(TooSlow)??);
            // A failure to write is the cause, unless git had stopped reading.
            let written = written.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
            ensure!(status.success(), "git failed: {}", String::from_utf8_lossy(&errors.recv()??).trim());
            Ok(printed)
        })
    }
}

fn read_aside(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(pipe.map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut bytes)).map(|_| bytes))
    });
    receiver
}

/// The pieces of an output in which a NUL ends each.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

pub(super) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
