//! The half that stays outside the sandbox, as bubblewrap's parent.

use std::ffi::OsString;
use std::fs;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ExitStatus};
use std::sync::Arc;

use anyhow::Context;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

use super::bubblewrap::{bubblewrap, cannot_start};
use super::channel::{Channel, Order};
use super::ports::Ports;
use crate::sandbox::{Purpose, Terms};

pub(super) const DID_NOT_START: &str = "the sandbox did not start";

/// Dropping it ends the sandbox.
pub(super) struct Sandbox {
    /// Bubblewrap's first process, which leads a group. Once it has been waited for, its number may be another's.
    process: Option<Child>,
    channel: Arc<Channel>,
}

impl Sandbox {
    /// Starts bubblewrap, which then reads its mounts from the pipe. The command waits for [`Self::supervise`], so it
    /// never runs with only a part of them.
    pub(super) fn launch(terms: &Terms, command: &[OsString]) -> anyhow::Result<(Self, PipeWriter)> {
        let ((channel, other_end), (mounts, for_mounts)) = (Channel::pair()?, io::pipe()?);
        fcntl_setfd(&mounts, FdFlags::empty())?;
        let mut sandbox = bubblewrap(terms, vec!["--args".into(), mounts.as_raw_fd().to_string().into()])?;
        // In a group of its own it does not die of Ctrl-C, which is for the command to handle.
        sandbox.args(command).stdin(other_end).process_group(0);
        let process = sandbox.spawn().with_context(|| cannot_start(terms))?;
        Ok((Self { process: Some(process), channel: Arc::new(channel) }, for_mounts))
    }

    /// Starts the command, and passes on signals until it ends. `program` is the command's first word.
    ///
    /// No confined code runs after that, unless the status is of a signal. The kernel takes milliseconds more to take
    /// the sandbox down, and this does not wait for that.
    pub(super) async fn supervise(&mut self, terms: &Terms, program: &str) -> anyhow::Result<ExitStatus> {
        let listen = |number: Signal| signal(SignalKind::from_raw(number.as_raw()));
        let (mut interrupt, mut terminate) = (listen(Signal::INT)?, listen(Signal::TERM)?);
        let (mut hangup, mut quit) = (listen(Signal::HUP)?, listen(Signal::QUIT)?);
        let mut report = self.start(terms, program).context(DID_NOT_START)?;
        loop {
            let number = tokio::select! {
                code = report.read_u8() => return match code {
                    Ok(code) => Ok(ExitStatus::from_raw(i32::from(code) << 8)),
                    // The inner half has ended with no report, and bubblewrap ends with it.
                    Err(_) => Ok(self.process.take().context(DID_NOT_START)?.wait()?),
                },
                _ = interrupt.recv() => Signal::INT,
                _ = terminate.recv() => Signal::TERM,
                _ = hangup.recv() => Signal::HUP,
                _ = quit.recv() => Signal::QUIT,
            };
            // If the sandbox has just ended, the next turn finds that.
            _ = self.channel.send(&Order::Signal(number.as_raw()), None);
        }
    }

    /// Waits until the sandbox has been taken down.
    pub(super) fn take_down(&mut self) {
        if self.channel.close().is_ok() {
            _ = self.process.take().map(|mut process| process.wait());
        }
    }

    /// Ends bubblewrap, and leaves the kernel to take the sandbox down.
    ///
    /// As it starts, bubblewrap has a child that waits for a word from it. If only the parent were killed, that child
    /// would wait for ever, and hold the command's output open.
    pub(super) fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = kill_process_group(Pid::from_child(&process), Signal::KILL);
            _ = process.wait();
        }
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
    fn drop(&mut self) {
        self.kill();
    }
}
