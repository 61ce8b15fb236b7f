//! The half that stays outside the sandbox, as bubblewrap's parent.

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, AsRawFd};
use std::process::{self, ExitStatus};
use std::sync::Arc;
use std::{env, fs};

use anyhow::Context;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process_group};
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
    pub(super) async fn supervise(mut self, terms: &Terms, program: &str) -> anyhow::Result<ExitStatus> {
        let listen = |number: Signal| signal(SignalKind::from_raw(number.as_raw()));
        let (mut interrupt, mut terminate) = (listen(Signal::INT)?, listen(Signal::TERM)?);
        let (mut hangup, mut quit) = (listen(Signal::HUP)?, listen(Signal::QUIT)?);
        self.start(terms, program).context(DID_NOT_START)?;
        loop {
            let number = tokio::select! {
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

    /// All the orders are sent while bubblewrap is still at work, so that the inner half waits for none.
    fn start(&self, terms: &Terms, program: &str) -> io::Result<()> {
        let ports = (terms.purpose == Purpose::Confined).then(|| Ports::order(terms, &self.channel)).transpose()?;
        let input_path = fs::read_link("/proc/self/fd/0").unwrap_or_default().into_os_string();
        self.channel.send(&Order::Start { input_path }, Some(io::stdin().as_fd()))?;
        self.channel.wait_until_ready()?;
        if let Some(ports) = ports {
            ports.serve(terms, program);
        }
        Ok(())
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
