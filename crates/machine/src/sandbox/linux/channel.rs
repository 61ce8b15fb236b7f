//! The socket pair between the supervisor and the init process. Only the supervisor makes requests.

use std::ffi::OsString;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::cmsg_space;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, Shutdown, SocketFlags, SocketType, netlink, recvmsg, sendmsg, shutdown, socket_with, socketpair,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Room for a path of the greatest length, written as JSON numbers.
const LONGEST_MESSAGE: usize = 20 * 1024;

/// The listen backlog. The standard library's is only 128.
const BACKLOG: i32 = 1024;

/// What the supervisor asks of the init process.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Send back a new socket in the sandbox's network namespace.
    Socket(SocketKind),
    /// Send back a socket that listens on this address.
    Listen(SocketAddr),
    /// Send back a socket that listens on a free port, and set the command's proxy variables to that port.
    ListenForProxy,
    /// Write the command's exit status to the attached pipe, once nothing else runs in the sandbox.
    Report,
    /// Start the command, with the attached file as its standard input.
    Start {
        input_path: OsString,
    },
    Signal(i32),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum SocketKind {
    Tcp4,
    Tcp6,
    /// A netlink socket that asks the kernel which ports are listening.
    Diagnostics,
}

impl SocketKind {
    /// A new socket in this process's network namespace.
    pub(super) fn open(self) -> io::Result<OwnedFd> {
        let (family, kind, protocol) = match self {
            Self::Tcp4 => (AddressFamily::INET, SocketType::STREAM, None),
            Self::Tcp6 => (AddressFamily::INET6, SocketType::STREAM, None),
            Self::Diagnostics => (AddressFamily::NETLINK, SocketType::DGRAM, Some(netlink::SOCK_DIAG)),
        };
        Ok(socket_with(family, kind, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, protocol)?)
    }
}

/// A listener in this process's network namespace.
pub(super) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(address)?;
    rustix::net::listen(&listener, BACKLOG)?;
    listener.set_nonblocking(true)?;
    Ok(listener)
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

    /// Tells the other end that no more requests will come.
    pub(super) fn close(&self) -> io::Result<()> {
        Ok(shutdown(&self.0, Shutdown::Write)?)
    }

    pub(super) fn wait_until_ready(&self) -> io::Result<()> {
        self.receive::<()>().map(drop)
    }

    pub(super) fn socket(&self, request: &Request) -> io::Result<OwnedFd> {
        self.send(request, None)?;
        self.next_socket()
    }

    /// Receives the socket for the oldest request that is still unanswered.
    pub(super) fn next_socket(&self) -> io::Result<OwnedFd> {
        self.receive::<()>()?.1.ok_or_else(|| ErrorKind::Unsupported.into())
    }

    pub(super) fn send(&self, message: &impl Serialize, file: Option<BorrowedFd>) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        if file.is_some() {
            attached.push(SendAncillaryMessage::ScmRights(file.as_slice()));
        }
        sendmsg(&self.0, &[IoSlice::new(&serde_json::to_vec(message)?)], &mut attached, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    pub(super) fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Option<OwnedFd>)> {
        let (mut bytes, mut space) = (vec![0; LONGEST_MESSAGE], [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))]);
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        let read = || recvmsg(&self.0, &mut [IoSliceMut::new(&mut bytes)], &mut attached, RecvFlags::CMSG_CLOEXEC);
        let length = rustix::io::retry_on_intr(read)?.bytes;
        if length == 0 {
            return Err(io::Error::new(ErrorKind::UnexpectedEof, "bubblewrap has ended"));
        }
        let file = attached.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut files) => files.next(),
            _ => None,
        });
        Ok((serde_json::from_slice(&bytes[..length])?, file))
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, TcpStream};
    use std::time::Duration;

    #[test]
    fn hundreds_of_connections_can_wait_at_a_listener() {
        let listener = super::listen((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let connect = |_| TcpStream::connect_timeout(&listener.local_addr().unwrap(), Duration::from_secs(5)).ok();
        assert_eq!((0..300).map_while(connect).collect::<Vec<_>>().len(), 300);
    }
}
