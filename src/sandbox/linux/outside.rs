//! The half that stays outside the sandbox, as bubblewrap's parent.

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitStatus};
use std::sync::Arc;
use std::{env, fs};

use anyhow::Context;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use super::channel::{Channel, Order, SocketKind};
use super::ports::Ports;
use crate::policy::{ASSIGNED_PREFIX, is_secret_variable};
use crate::sandbox::{INSIDE, Purpose, SUBCOMMAND, Terms};

pub(super) const DID_NOT_START: &str = "the sandbox did not start";

/// Dropping it ends the sandbox.
pub(super) struct Sandbox {
    /// Bubblewrap's first process, which leads a group.
    process: Child,
    channel: Arc<Channel>,
}

impl Sandbox {
    /// Starts bubblewrap, which then reads its mounts from the pipe. The command waits for [`Self::supervise`], so it
    /// never runs with only a part of them.
    pub(super) fn launch(terms: &Terms, command: &[OsString]) -> anyhow::Result<(Self, PipeWriter)> {
        let ((channel, other_end), (mounts, for_mounts)) = (Channel::pair()?, io::pipe()?);
        fcntl_setfd(&mounts, FdFlags::empty())?;
        let mut sandbox =
            Command::from(bubblewrap(terms, vec!["--args".into(), mounts.as_raw_fd().to_string().into()])?);
        // In a group of its own it does not die of Ctrl-C, which is for the command to handle.
        sandbox.args(command).stdin(other_end).process_group(0);
        let process = sandbox.spawn().with_context(|| cannot_start(terms))?;
        Ok((Self { process, channel: Arc::new(channel) }, for_mounts))
    }

    /// Starts the command, and passes on signals until it ends. `program` is the command's first word.
    ///
    /// No confined code runs after that, unless the status is of a signal. The kernel takes milliseconds more to take
    /// the sandbox down, and nothing waits for it.
    pub(super) async fn supervise(&mut self, terms: &Terms, program: &str) -> anyhow::Result<ExitStatus> {
        let listen = |number: Signal| signal(SignalKind::from_raw(number.as_raw()));
        let (mut interrupt, mut terminate) = (listen(Signal::INT)?, listen(Signal::TERM)?);
        let (mut hangup, mut quit) = (listen(Signal::HUP)?, listen(Signal::QUIT)?);
        let mut report = self.start(terms, program).context(DID_NOT_START)?;
        loop {
            let number = tokio::select! {
                Ok(code) = report.read_u8() => return Ok(ExitStatus::from_raw(i32::from(code) << 8)),
                status = self.process.wait() => return Ok(status?),
                _ = interrupt.recv() => Signal::INT,
                _ = terminate.recv() => Signal::TERM,
                _ = hangup.recv() => Signal::HUP,
                _ = quit.recv() => Signal::QUIT,
            };
            // If the sandbox has just ended, the next turn finds that.
            _ = self.channel.send(&Order::Signal(number.as_raw()), None);
        }
    }

    /// Leaves it to the sandbox's end to close a directory that has been removed. On a disk that is told of each free
    /// block at once, that takes a millisecond. It is a way out of the sandbox, so no confined code may be running.
    pub(super) fn hold(&self, removed: BorrowedFd) {
        _ = self.channel.send(&Order::Hold, Some(removed));
    }

    /// All the orders are sent while bubblewrap is still at work, so that the inner half waits for none.
    /// It gives the pipe on which the exit status comes.
    fn start(&self, terms: &Terms, program: &str) -> io::Result<pipe::Receiver> {
        let (for_report, report) = pipe::pipe()?;
        self.channel.send(&Order::Report, Some(for_report.as_fd()))?;
        let ports = (terms.purpose == Purpose::Confined).then(|| Ports::order(terms, &self.channel)).transpose()?;
        let input_path = fs::read_link("/proc/self/fd/0").unwrap_or_default().into_os_string();
        self.channel.send(&Order::Start { input_path }, Some(io::stdin().as_fd()))?;
        self.channel.wait_until_ready()?;
        if let Some(ports) = ports {
            ports.serve(terms, program);
        }
        Ok(report)
    }
}

impl Drop for Sandbox {
    /// As it starts, bubblewrap has a child that waits for a word from it. If only the parent were killed, that child
    /// would wait for ever, and hold the command's output open.
    fn drop(&mut self) {
        if let Some(group) = self.process.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// The command that starts the inner half. The command to confine goes after it; with none, it only tries the sandbox.
pub(super) fn bubblewrap(terms: &Terms, mounts: Vec<OsString>) -> anyhow::Result<process::Command> {
    let is_confined = terms.purpose == Purpose::Confined;
    // An agent's own sandbox may forbid sockets, as Codex's does. Bubblewrap then cannot set up a network.
    let is_offline = SocketKind::Tcp4.open().is_err();
    let mut command = process::Command::new(&terms.bubblewrap);
    command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]);
    // Without this, bubblewrap ends before the sandbox's last processes do, and one of its own stays in there unfiltered.
    command.arg("--as-pid-1");
    command.args(["--new-session", "--die-with-parent"]).args((is_confined && !is_offline).then_some("--unshare-net"));
    command.args(mounts).arg("--chdir").arg(env::current_dir().context("this directory is gone")?);
    command.arg(env::current_exe()?).args([SUBCOMMAND, INSIDE, &serde_json::to_string(&(terms.purpose, is_offline))?]);
    for (name, _) in env::vars_os().filter(|_| is_confined) {
        let text = name.to_string_lossy().to_uppercase();
        // What the command assigns is in its text, and so is no secret from it.
        if !text.starts_with(ASSIGNED_PREFIX) && (text.starts_with("SAYSO_") || is_secret_variable(&text)) {
            command.env_remove(name);
        }
    }
    Ok(command)
}

pub(super) fn cannot_start(terms: &Terms) -> String {
    format!("cannot start {}", terms.bubblewrap.display())
}
