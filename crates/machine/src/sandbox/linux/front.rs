//! The process that the shell waits for, when what the command starts may outlive it.
//!
//! The supervisor must stay for as long as anything runs in the sandbox, and the shell must not wait for that. So the
//! supervisor is a child of this process, which passes signals on to it and exits with the command's status.

use std::io;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, WaitOptions, waitpid};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::kernel;
use super::signals::{Signals, exit_with};
use crate::sandbox::NOT_STARTED;

/// Returns only in the supervisor. On the socket it reads the numbers of signals, and may write the exit status.
pub(super) fn split_off() -> io::Result<UnixStream> {
    let (front, supervisor) = UnixStream::pair()?;
    front.set_nonblocking(true).and(supervisor.set_nonblocking(true))?;
    let Some(child) = kernel::fork()? else { return Ok(supervisor) };
    drop(supervisor);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    exit_with(runtime.block_on(wait_for(child, front))?)
}

async fn wait_for(supervisor: Pid, socket: UnixStream) -> io::Result<i32> {
    let (mut socket, mut signals) = (tokio::net::UnixStream::from_std(socket)?, Signals::listen()?);
    loop {
        tokio::select! {
            code = socket.read_u8() => match code {
                Ok(code) => return Ok(code.into()),
                Err(_) => break,
            },
            // If the supervisor has just exited, the next iteration notices.
            number = signals.next() => drop(socket.write_u8(number).await),
        }
    }
    let status = rustix::io::retry_on_intr(|| waitpid(Some(supervisor), WaitOptions::empty()))?;
    let code = status.and_then(|(_, status)| status.exit_status().or_else(|| Some(128 + status.terminating_signal()?)));
    Ok(code.unwrap_or(NOT_STARTED.into()))
}
