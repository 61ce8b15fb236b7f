//! The supervisor's hold on the sandbox: it starts bubblewrap, passes signals on, and waits for the command.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use anyhow::{Context, anyhow};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

use super::bubblewrap::{bubblewrap, cannot_start};
use super::channel::{Channel, Start};
use super::signals::Signals;
use super::{in_memory, kernel};
use crate::sandbox::{NOT_STARTED, SandboxSpec};

/// A running sandbox. Dropping this value ends the sandbox.
pub(super) struct Sandbox {
    /// Bubblewrap's first process, which leads a process group. It is `None` once reaped, as its PID may be reused.
    process: Option<Child>,
    channel: Channel,
}

/// What the init process hands over when the sandbox stands.
pub(super) struct Started {
    pub(super) listener: OwnedFd,
    /// A UDP socket in the sandbox's network namespace, if it has one.
    pub(super) for_names: Option<OwnedFd>,
    /// Carries the exit status, and closes when nothing runs any more.
    pub(super) report: PipeReader,
}

impl Sandbox {
    /// Starts bubblewrap, which then reads its mounts from the pipe. The command waits for [`Self::start`], so it
    /// never runs with only some of the mounts.
    pub(super) fn launch(spec: &SandboxSpec) -> anyhow::Result<(Self, PipeWriter)> {
        let mut inherited = kernel::inherited_descriptors();
        inherited.retain(is_harmless);
        let ((channel, other_end), (mounts, for_mounts)) = (Channel::pair()?, io::pipe()?);
        fcntl_setfd(&mounts, FdFlags::empty())?;
        let mut sandbox = bubblewrap(spec, &["--args", &mounts.as_raw_fd().to_string()], false)?;
        // Bubblewrap may outlive the command, so it gets none of the command's streams. And in its own process group
        // it does not get Ctrl-C, which the command should handle.
        sandbox.stdin(other_end).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
        let process = sandbox.spawn().with_context(|| cannot_start(spec))?;
        Ok((Self { process: Some(process), channel }, for_mounts))
    }

    /// Has the init process start the command, whose first system calls then wait for the broker.
    pub(super) fn start(&self, command: &[OsString], variables: Vec<(String, String)>) -> io::Result<Started> {
        let input_path = fs::read_link("/proc/self/fd/0").unwrap_or_default().into_os_string();
        let start = in_memory(&serde_json::to_vec(&Start { command: command.into(), variables, input_path })?)?;
        let ((report, for_report), streams) = (io::pipe()?, (io::stdin(), io::stdout(), io::stderr()));
        self.channel
            .send(0, &[start.as_fd(), for_report.as_fd(), streams.0.as_fd(), streams.1.as_fd(), streams.2.as_fd()])?;
        let mut files = self.channel.receive()?.1.into_iter();
        Ok(Started { listener: files.next().ok_or(io::ErrorKind::NotFound)?, for_names: files.next(), report })
    }

    /// Ends a sandbox that did not start, and gives the cause in bubblewrap's or the init process's own words.
    pub(super) fn cause(&mut self, error: io::Error) -> anyhow::Error {
        let errors = self.process.as_mut().and_then(|process| process.stderr.take());
        self.end();
        let said = errors.and_then(|errors| io::read_to_string(errors).ok()).filter(|said| !said.is_empty());
        said.map_or_else(|| error.into(), |said| anyhow!("{}", said.trim())).context("the sandbox did not start")
    }

    /// Passes signals on until nothing runs in the sandbox, and returns the command's exit status. `note` gives what
    /// the agent is told after a command with that status.
    pub(super) async fn supervise(
        &mut self,
        report: PipeReader,
        front: Option<UnixStream>,
        note: impl FnOnce(i32) -> Option<String>,
    ) -> io::Result<i32> {
        let (mut report, mut signals) = (pipe::Receiver::from_owned_fd(report.into())?, Signals::listen()?);
        let mut front = front.map(tokio::net::UnixStream::from_std).transpose()?;
        let Some([code, lingers]) = self.next_report(&mut report, &mut signals, front.as_mut()).await else {
            let signal = self.wait().and_then(|status| status.signal());
            return Ok(signal.map_or(NOT_STARTED.into(), |signal| 128 + signal));
        };
        if let Some(note) = note(code.into()) {
            _ = writeln!(io::stderr(), "{note}");
        }
        if let Some(mut front) = front.filter(|_| lingers != 0) {
            // Whoever reads the command's output must not wait for this process.
            let nowhere = File::options().read(true).write(true).open("/dev/null")?;
            dup2_stdin(&nowhere).and(dup2_stdout(&nowhere)).and(dup2_stderr(&nowhere))?;
            front.write_u8(code).await?;
            self.next_report(&mut report, &mut signals, None).await;
        }
        Ok(code.into())
    }

    /// There is none if the init process has exited. While there is a front, it alone passes signals on, since a
    /// signal to the shell's process group reaches both.
    async fn next_report(
        &self,
        report: &mut pipe::Receiver,
        signals: &mut Signals,
        mut front: Option<&mut tokio::net::UnixStream>,
    ) -> Option<[u8; 2]> {
        loop {
            let has_front = front.is_some();
            let from_front = async { Some(front.as_mut()?.read_u8().await) };
            let number = tokio::select! {
                both = report.read_u16() => return both.ok().map(u16::to_be_bytes),
                Some(number) = from_front => number.ok(),
                number = signals.next() => if has_front { continue } else { Some(number) },
            };
            // If the sandbox has just exited, the next iteration notices.
            _ = match number {
                Some(number) => self.channel.send(number, &[]),
                // The front was killed, and the command goes with it.
                None => front.take().map_or(Ok(()), |_| self.channel.close()),
            };
        }
    }

    fn wait(&mut self) -> Option<std::process::ExitStatus> {
        self.process.take()?.wait().ok()
    }

    /// Has the init process kill all that runs, kills bubblewrap's process group, and leaves the teardown to the kernel.
    ///
    /// During startup, bubblewrap has a child that waits for its parent. If only the parent were killed, that child
    /// would wait for ever.
    pub(super) fn end(&mut self) {
        _ = self.channel.close();
        if let Some(process) = &self.process {
            _ = kill_process_group(Pid::from_child(process), Signal::KILL);
        }
        self.wait();
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.end();
    }
}

/// Through `/proc/self/fd`, a file or directory that was opened outside can be opened again with none of the sandbox's
/// limits. So only pipes are passed on, as for `<(..)`, and files that are open for writing already.
fn is_harmless(descriptor: &OwnedFd) -> bool {
    let link = format!("/proc/self/fd/{}", descriptor.as_raw_fd());
    // The link's own mode tells how the file was opened.
    let is_written = || fs::symlink_metadata(&link).is_ok_and(|link| link.permissions().mode() & 0o200 != 0);
    fs::metadata(&link).is_ok_and(|file| file.file_type().is_fifo() || (file.is_file() && is_written()))
}
