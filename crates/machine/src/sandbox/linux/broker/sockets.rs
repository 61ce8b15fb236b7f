//! The broker's answers about sockets.
//!
//! The sandbox has an empty network namespace, but each TCP socket is made outside it, by the broker. So a server
//! listens on the machine's own loopback, and the broker makes every connection itself.

use std::ffi::OsStr;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process;

use rustix::fs::{FileType, OFlags, Stat, fcntl_getfl, fstat, stat};
use rustix::io::{Errno, Result};
use rustix::net::sockopt::{socket_domain, socket_type};
use rustix::net::{
    AddressFamily, SocketAddrUnix, SocketFlags, SocketType, bind, connect, getsockname, listen, socket_with,
};
use sayso_policy::Grant;

use super::caller::Caller;
use super::place::{Place, link_to};
use super::{Answer, Broker};
use crate::sandbox::linux::capabilities::with_own_rights;
use crate::sandbox::linux::kernel;
use crate::sandbox::linux::needs::Need;
use crate::sandbox::linux::network::Route;
use crate::sandbox::linux::paths::Kind;

/// The size of a `sockaddr_storage`.
const LONGEST_ADDRESS: usize = 128;

/// These only tell the names of users and groups, where a directory service keeps them.
const USER_LOOKUPS: [&str; 2] = ["/var/lib/sss/pipes/nss", "/run/systemd/userdb"];

pub(super) fn open_tcp(family: i32, kind: i32, protocol: i32) -> Result<Answer> {
    // A program that tries Multipath TCP, as Go does, then falls back.
    if protocol != 0 && protocol != libc::IPPROTO_TCP {
        return Err(Errno::PROTONOSUPPORT);
    }
    let flags = SocketFlags::from_bits_truncate(kind as u32) & SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
    let file = socket_with(AddressFamily::from_raw(family as u16), SocketType::STREAM, flags, None)?;
    Ok(Answer::File { file, closes_on_exec: kind & libc::SOCK_CLOEXEC != 0 })
}

impl Broker<'_> {
    pub(super) fn connect(&mut self, caller: &Caller, socket: i32, address: u64, length: u32) -> Result<Answer> {
        let mut bytes = vec![0; Some(length as usize).filter(|length| *length <= LONGEST_ADDRESS).ok_or(Errno::INVAL)?];
        let socket = caller.descriptor(socket)?;
        caller.read(address, &mut bytes)?;
        let family = i32::from(u16::from_ne_bytes(*bytes.first_chunk().ok_or(Errno::INVAL)?));
        let waits = !fcntl_getfl(&socket)?.contains(OFlags::NONBLOCK);
        let work: Box<dyn FnOnce() -> Result<()> + Send> = match (family, bytes.get(2)) {
            (libc::AF_UNIX, Some(1..)) => {
                let file =
                    self.socket_file(caller, &socket, bytes[2..].split(|byte| *byte == 0).next().unwrap_or_default())?;
                Box::new(move || connect(socket, &SocketAddrUnix::new(link_to(&file))?))
            }
            // Abstract addresses belong to a network namespace, which this sandbox then shares with the machine.
            (libc::AF_UNIX, _) if self.network.is_none() => return Err(Errno::ACCESS),
            _ if family != libc::AF_UNSPEC && is_tcp(&socket)? => {
                let address = self.tcp_destination(&socket, internet_address(family, &bytes).ok_or(Errno::INVAL)?)?;
                Box::new(move || connect(socket, &address))
            }
            // Any other socket is in the sandbox's own namespace.
            _ => Box::new(move || kernel::connect(socket.as_fd(), &bytes)),
        };
        caller.confirm()?;
        if waits { Ok(Answer::Later(work)) } else { work().map(|()| Answer::Done) }
    }

    /// The address to connect to, in place of the one that was asked for.
    fn tcp_destination(&self, socket: &OwnedFd, asked: SocketAddr) -> Result<SocketAddr> {
        let network = self.network.as_ref().ok_or(Errno::NETUNREACH)?;
        let Route::Proxy(target) = network.route(asked)? else { return Ok(asked) };
        let loopback = |port| match asked {
            SocketAddr::V4(_) => SocketAddr::from((Ipv4Addr::LOCALHOST, port)),
            SocketAddr::V6(_) => SocketAddr::from((Ipv4Addr::LOCALHOST.to_ipv6_mapped(), port)),
        };
        // The proxy knows the sandbox's connections by their ports.
        if local_address(socket)?.port() == 0 {
            bind(socket, &loopback(0))?;
        }
        network.expect(local_address(socket)?.port(), target);
        Ok(loopback(network.proxy.port()))
    }

    /// Opens the file of a Unix socket, if the code may connect to it.
    fn socket_file(&self, caller: &Caller, socket: &OwnedFd, path: &[u8]) -> Result<OwnedFd> {
        let place = Place::named(caller, libc::AT_FDCWD, OsStr::from_bytes(path), true)?;
        let (file, path) = (place.open(OFlags::PATH)?, place.path()?);
        let found = fstat(&file)?;
        if FileType::from_raw_mode(found.st_mode) != FileType::Socket && self.paths.read(&path, Kind::File).is_ok() {
            return Err(Errno::CONNREFUSED);
        }
        // A datagram socket never listens, so its owner is not known. The system keeps its own where nothing is writable.
        let is_own = self.is_the_projects(&found)
            || (socket_type(socket)? == SocketType::DGRAM && self.paths.is_writable(&path));
        if is_own || USER_LOOKUPS.iter().any(|known| path.starts_with(known)) || self.is_granted(&path) {
            return Ok(file);
        }
        // A server clears away the file of an earlier run if a connection to it is refused. A socket of the wrong type
        // finds that out, and disturbs no listener.
        let probe = socket_with(AddressFamily::UNIX, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
        if connect(probe, &SocketAddrUnix::new(link_to(&file))?) == Err(Errno::CONNREFUSED)
            && self.paths.is_writable(&path)
        {
            return Err(Errno::CONNREFUSED);
        }
        self.needs.add(if self.paths.is_denied(&path) { Need::Denied(path) } else { Need::Socket(path) });
        Err(Errno::ACCESS)
    }

    fn is_granted(&self, path: &Path) -> bool {
        let covers = |grant: &Grant| matches!(grant, Grant::Socket(text) if self.paths.granted(text).is_some_and(|granted| path.starts_with(granted)));
        self.spec.limits.grants.iter().any(covers) && !self.paths.is_denied(path)
    }

    pub(super) fn listen(&mut self, caller: &Caller, socket: i32, backlog: i32) -> Result<Answer> {
        let socket = caller.descriptor(socket)?;
        caller.confirm()?;
        if is_tcp(&socket)? {
            let network = self.network.as_ref().ok_or(Errno::ACCESS)?;
            let address = local_address(&socket)?;
            if !address.ip().to_canonical().is_loopback() && !network.is_open_to_all(address.port()) {
                // This fails for a socket that is bound to a device already, which may be the same call made again.
                kernel::bind_to_loopback(socket.as_fd())
                    .or_else(|error| network.is_own(fstat(&socket)?.st_ino).then_some(()).ok_or(error))?;
            }
            network.add_own(fstat(&socket)?.st_ino);
        } else if let Ok(file) = kernel::file_of_socket(socket.as_fd()) {
            self.add_socket(file)?;
        }
        listen(socket, backlog).map(|()| Answer::Done)
    }

    /// Records a Unix socket as the project's. Its other sandboxes find a link to the descriptor that this one holds,
    /// which leads nowhere once this one has ended.
    fn add_socket(&mut self, file: OwnedFd) -> Result<()> {
        let is_deleted = |file: &mut OwnedFd| fstat(&*file).is_ok_and(|found| found.st_nlink == 0);
        for deleted in self.sockets.extract_if(.., is_deleted).collect::<Vec<_>>() {
            _ = fs::remove_file(self.record_of(&fstat(deleted)?));
        }
        let record = self.record_of(&fstat(&file)?);
        _ = fs::remove_file(&record);
        // An agent's own sandbox may keep this from being written. Then only this sandbox can connect.
        _ = symlink(format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd()), record);
        self.sockets.push(file);
        Ok(())
    }

    fn is_the_projects(&self, socket: &Stat) -> bool {
        let is_it = |found: Result<Stat>| {
            found.is_ok_and(|found| (found.st_dev, found.st_ino) == (socket.st_dev, socket.st_ino))
        };
        self.sockets.iter().any(|own| is_it(fstat(own))) || is_it(with_own_rights(|| stat(self.record_of(socket))))
    }

    fn record_of(&self, socket: &Stat) -> PathBuf {
        self.spec.store.join(format!("socket-{}-{}", socket.st_dev, socket.st_ino))
    }
}

fn is_tcp(socket: &OwnedFd) -> Result<bool> {
    let is_internet = matches!(socket_domain(socket)?, AddressFamily::INET | AddressFamily::INET6);
    Ok(is_internet && socket_type(socket)? == SocketType::STREAM)
}

fn local_address(socket: &OwnedFd) -> Result<SocketAddr> {
    getsockname(socket)?.try_into()
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
fn internet_address(family: i32, bytes: &[u8]) -> Option<SocketAddr> {
    let ip = match family {
        libc::AF_INET => IpAddr::from(*bytes.get(4..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes.get(8..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some((ip, u16::from_be_bytes(*bytes.get(2..)?.first_chunk()?)).into())
}
