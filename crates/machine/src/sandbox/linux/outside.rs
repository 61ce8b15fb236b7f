//! The supervisor, which stays outside the sandbox and is bubblewrap's parent.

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
use super::channel::{Channel, Request};
use super::ports::Ports;
use crate::sandbox::{Purpose, SandboxSpec};

pub(super) const DID_NOT_START: &str = "the sandbox did not start";

/// A running sandbox. Dropping this value kills the sandbox.
pub(super) struct Sandbox {
    /// Bubblewrap's first process, which leads a process group. It is `None` once reaped, as its PID may be reused.
    process: Option<Child>,
    channel: Arc<Channel>,
}

impl Sandbox {
    /// Starts bubblewrap, which then reads its mounts from the pipe. The command waits for [`Self::supervise`], so it
    /// never runs with only some of the mounts.
    pub(super) fn launch(spec: &SandboxSpec, command: &[OsString]) -> anyhow::Result<(Self, PipeWriter)> {
        let ((channel, other_end), (mounts, for_mounts)) = (Channel::pair()?, io::pipe()?);
        fcntl_setfd(&mounts, FdFlags::empty())?;
        let mut sandbox = bubblewrap(spec, vec!["--args".into(), mounts.as_raw_fd().to_string().into()])?;
        // In its own process group, bubblewrap does not get Ctrl-C, which the command should handle.
        sandbox.args(command).stdin(other_end).process_group(0);
        let process = sandbox.spawn().with_context(|| cannot_start(spec))?;
        Ok((Self { process: Some(process), channel: Arc::new(channel) }, for_mounts))
    }

    /// Starts the command, and forwards signals until it exits. `program` is the command's first word.
    ///
    /// When this returns, no confined code is running, unless the status says that a signal killed bubblewrap. This
    /// does not wait for the kernel to tear down the namespaces.
    pub(super) async fn supervise(&mut self, spec: &SandboxSpec, program: &str) -> anyhow::Result<ExitStatus> {
        let listen = |number: Signal| signal(SignalKind::from_raw(number.as_raw()));
        let (mut interrupt, mut terminate) = (listen(Signal::INT)?, listen(Signal::TERM)?);
        let (mut hangup, mut quit) = (listen(Signal::HUP)?, listen(Signal::QUIT)?);
        let mut report = self.start(spec, program).context(DID_NOT_START)?;
        loop {
            let number = tokio::select! {
                code = report.read_u8() => return match code {
                    Ok(code) => Ok(ExitStatus::from_raw(i32::from(code) << 8)),
                    // The init process exited with no report, so bubblewrap exits too.
                    Err(_) => Ok(self.process.take().context(DID_NOT_START)?.wait()?),
                },
                _ = interrupt.recv() => Signal::INT,
                _ = terminate.recv() => Signal::TERM,
                _ = hangup.recv() => Signal::HUP,
                _ = quit.recv() => Signal::QUIT,
            };
            // If the sandbox has just exited, the next iteration notices.
            _ = self.channel.send(&Request::Signal(number.as_raw()), None);
        }
    }

    /// Tells the init process to exit, and waits until it has.
    pub(super) fn shut_down(&mut self) {
        if self.channel.close().is_ok() {
            _ = self.process.take().map(|mut process| process.wait());
        }
    }

    /// Kills bubblewrap's process group, and leaves the teardown to the kernel.
    ///
    /// During startup, bubblewrap has a child that waits for its parent. If only the parent were killed, that child
    /// would wait for ever, and hold the command's output open.
    pub(super) fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = kill_process_group(Pid::from_child(&process), Signal::KILL);
            _ = process.wait();
        }
    }

    /// Queues every request while bubblewrap is still starting, so that the init process never waits for one.
    /// Returns the pipe that will carry the exit status.
    fn start(&self, spec: &SandboxSpec, program: &str) -> io::Result<pipe::Receiver> {
        let (for_report, report) = pipe::pipe()?;
        self.channel.send(&Request::Report, Some(for_report.as_fd()))?;
        let ports = (spec.purpose != Purpose::Executor).then(|| Ports::request(spec, &self.channel)).transpose()?;
        let input_path = fs::read_link("/proc/self/fd/0").unwrap_or_default().into_os_string();
        self.channel.send(&Request::Start { input_path }, Some(io::stdin().as_fd()))?;
        self.channel.wait_until_ready()?;
        if let Some(ports) = ports {
            ports.serve(spec, program);
        }
        Ok(report)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill();
    }
}
