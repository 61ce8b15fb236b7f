//! The socket pair between the supervisor and the init process.
//!
//! The supervisor sends a [`Start`], and the init process answers with the broker's listener and the name server's
//! socket. Every later message is the number of a signal to pass on.

use std::ffi::OsString;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::cmsg_space;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, Shutdown, SocketFlags, SocketType, recvmsg, sendmsg, shutdown, socketpair,
};
use serde::{Deserialize, Serialize};

/// A file that holds the [`Start`], the pipe for the exit status, and the three standard streams.
const MOST_FILES: usize = 5;

/// What to run. It is not on bubblewrap's command line, where `pkill -f` would find it and end the sandbox abruptly.
#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub(super) command: Vec<OsString>,
    /// The variables to set for the command alone.
    pub(super) variables: Vec<(String, String)>,
    pub(super) input_path: OsString,
}

pub(super) struct Channel(OwnedFd);

impl Channel {
    /// Returns the supervisor's end, and the end that becomes the init process's standard input.
    pub(super) fn pair() -> io::Result<(Self, OwnedFd)> {
        let (own, other) = socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        Ok((Self(own), other))
    }

    pub(super) fn on_standard_input() -> io::Result<Self> {
        io::stdin().as_fd().try_clone_to_owned().map(Self)
    }

    /// Tells the other end that no more messages will come.
    pub(super) fn close(&self) -> io::Result<()> {
        Ok(shutdown(&self.0, Shutdown::Write)?)
    }

    pub(super) fn send(&self, number: u8, files: &[BorrowedFd]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(MOST_FILES))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        if !files.is_empty() {
            attached.push(SendAncillaryMessage::ScmRights(files));
        }
        sendmsg(&self.0, &[IoSlice::new(&[number])], &mut attached, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    pub(super) fn receive(&self) -> io::Result<(u8, Vec<OwnedFd>)> {
        let (mut number, mut space) = ([0], [MaybeUninit::uninit(); cmsg_space!(ScmRights(MOST_FILES))]);
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        let read = || recvmsg(&self.0, &mut [IoSliceMut::new(&mut number)], &mut attached, RecvFlags::CMSG_CLOEXEC);
        if rustix::io::retry_on_intr(read)?.bytes == 0 {
            return Err(io::Error::new(ErrorKind::UnexpectedEof, "bubblewrap has ended"));
        }
        let files = attached.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(files) => Some(files.collect()),
            _ => None,
        });
        Ok((number[0], files.unwrap_or_default()))
    }
}
