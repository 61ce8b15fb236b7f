//! Joins the sandbox's loopback to the machine's.
//!
//! The sandbox has an empty network namespace. For each port that listens on one side, a relay listens on the other
//! side and forwards to it. Sayso's own ports are never relayed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use rustix::net::{RecvFlags, SendFlags, recv, send};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::channel::{Channel, Request, SocketKind, listen};
use super::proxy::Proxy;
use crate::sandbox::SandboxSpec;

/// How often the listening ports are polled. The kernel has no event for a new listener.
const POLL: Duration = Duration::from_millis(50);

/// This many requests and their answers fit in the channel's buffer. Further relays start at the first poll.
const FIRST_RELAYS: usize = 200;

/// The proxy and the first relays, whose sockets have been requested. The command may connect at once, so they
/// listen before it starts.
pub(super) struct Ports {
    channel: Arc<Channel>,
    machine: Side,
    servers: Vec<Url>,
    /// The ports that are never relayed.
    closed: BTreeSet<u16>,
    requested: Vec<SocketAddr>,
}

impl Ports {
    pub(super) fn request(spec: &SandboxSpec, channel: &Arc<Channel>) -> io::Result<Self> {
        let servers: Vec<Url> = spec.servers.iter().filter_map(|server| server.parse().ok()).collect();
        let closed = servers.iter().filter_map(Url::port_or_known_default).collect();
        let mut machine = Side::new(Network::Machine);
        let requested: Vec<_> = machine.own_ports(&closed).into_iter().take(FIRST_RELAYS).collect();
        for request in requested.iter().copied().map(Request::Listen).chain([Request::ListenForProxy]) {
            channel.send(&request, None)?;
        }
        Ok(Self { channel: channel.clone(), machine, servers, closed, requested })
    }

    /// Takes over the listeners. A missing listener only leaves its port unreachable. `program` names the command.
    pub(super) fn serve(self, spec: &SandboxSpec, program: &str) {
        let Self { channel, mut machine, servers, mut closed, requested } = self;
        let mut sandbox = Side::new(Network::Sandbox(channel.clone()));
        for address in requested {
            sandbox.add_relay(address, channel.next_socket(), &machine);
        }
        let Ok(proxy) = channel.next_socket().and_then(adopt) else { return };
        let Ok(address) = proxy.local_addr() else { return };
        closed.insert(address.port());
        tokio::spawn(Proxy::new(spec.gate.clone(), servers, program).serve(proxy));
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(POLL).await;
                sandbox.mirror(&mut machine, &closed);
                machine.mirror(&mut sandbox, &closed);
            }
        });
    }
}

fn adopt(listener: OwnedFd) -> io::Result<TcpListener> {
    TcpListener::from_std(listener.into())
}

#[derive(Clone)]
enum Network {
    Machine,
    Sandbox(Arc<Channel>),
}

impl Network {
    fn open(&self, kind: SocketKind) -> io::Result<OwnedFd> {
        match self {
            Self::Machine => kind.open(),
            Self::Sandbox(channel) => channel.socket(&Request::Socket(kind)),
        }
    }

    fn socket_for(&self, address: SocketAddr) -> io::Result<TcpSocket> {
        let kind = if address.is_ipv4() { SocketKind::Tcp4 } else { SocketKind::Tcp6 };
        Ok(TcpSocket::from_std_stream(self.open(kind)?.into()))
    }

    fn listen(&self, address: SocketAddr) -> io::Result<OwnedFd> {
        match self {
            Self::Machine => listen(address).map(OwnedFd::from),
            Self::Sandbox(channel) => channel.socket(&Request::Listen(address)),
        }
    }

    /// Forwards each connection to that address in this network.
    async fn relay(self, listener: TcpListener, address: SocketAddr) {
        let pass_on = |network: Self, mut near: TcpStream| async move {
            let mut far = network.socket_for(address)?.connect(address).await?;
            near.set_nodelay(true).and(far.set_nodelay(true))?;
            copy_bidirectional(&mut near, &mut far).await
        };
        while let Ok((near, _)) = listener.accept().await {
            tokio::spawn(pass_on(self.clone(), near));
        }
    }
}

/// One network namespace, and the relays that listen in it.
struct Side {
    network: Network,
    /// The netlink socket is opened at the first poll, which a short command never reaches.
    diagnostics: Option<OwnedFd>,
    relays: BTreeMap<SocketAddr, AbortOnDropHandle<()>>,
    /// Relays that have just been stopped, and may still be listening.
    ended: BTreeSet<SocketAddr>,
}

impl Side {
    fn new(network: Network) -> Self {
        Self { network, diagnostics: None, relays: BTreeMap::new(), ended: BTreeSet::new() }
    }

    /// The addresses that listen here and may be relayed, without this side's own relays.
    fn own_ports(&mut self, closed: &BTreeSet<u16>) -> BTreeSet<SocketAddr> {
        self.diagnostics = self.diagnostics.take().or_else(|| self.network.open(SocketKind::Diagnostics).ok());
        let mut found = self.diagnostics.as_ref().and_then(|socket| listening(socket).ok()).unwrap_or_default();
        let is_a_relay = |address: &SocketAddr| self.relays.contains_key(address) || self.ended.contains(address);
        found.retain(|address| !closed.contains(&address.port()) && !is_a_relay(address));
        found
    }

    /// Starts and stops relays here, to match the other side's own ports.
    fn mirror(&mut self, other: &mut Self, closed: &BTreeSet<u16>) {
        let wanted = other.own_ports(closed);
        let unwanted = self.relays.extract_if(.., |address, relay| !wanted.contains(address) || relay.is_finished());
        self.ended = unwanted.map(|(address, _)| address).collect();
        for address in wanted {
            if !self.relays.contains_key(&address) {
                self.add_relay(address, self.network.listen(address), other);
            }
        }
    }

    /// There is no listener if the port is taken here.
    fn add_relay(&mut self, address: SocketAddr, listener: io::Result<OwnedFd>, other: &Self) {
        if let Ok(listener) = listener.and_then(adopt) {
            let relay = tokio::spawn(other.network.clone().relay(listener, address));
            self.relays.insert(address, AbortOnDropHandle::new(relay));
        }
    }
}

/// The loopback addresses that take TCP connections, from sock_diag(7). `/proc/net/tcp` has the same, but reading it
/// takes as long as starting a sandbox.
fn listening(diagnostics: &OwnedFd) -> io::Result<BTreeSet<SocketAddr>> {
    const BY_FAMILY: u16 = 20;
    const LISTEN_STATE: u32 = 1 << 10;
    let (mut found, mut buffer) = (BTreeSet::new(), vec![0; 32 * 1024]);
    for family in [libc::AF_INET, libc::AF_INET6] {
        // A `nlmsghdr` of 16 bytes, and an `inet_diag_req_v2` of 56.
        let mut request = [0; 72];
        request[..4].copy_from_slice(&72_u32.to_ne_bytes());
        request[4..6].copy_from_slice(&BY_FAMILY.to_ne_bytes());
        request[6..8].copy_from_slice(&((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
        request[16..18].copy_from_slice(&[family as u8, libc::IPPROTO_TCP as u8]);
        request[20..24].copy_from_slice(&LISTEN_STATE.to_ne_bytes());
        send(diagnostics, &request, SendFlags::empty())?;
        // The kernel has each part of the dump ready at once, so the first `EAGAIN` is its end.
        while let Ok((length, _)) = recv(diagnostics, &mut buffer[..], RecvFlags::empty()) {
            let mut rest = &buffer[..length];
            while let Some(size) = rest.first_chunk().map(|size| u32::from_ne_bytes(*size) as usize)
                && let Some((message, later)) = rest.split_at_checked(size.max(16).next_multiple_of(4))
            {
                if message[4..6] == BY_FAMILY.to_ne_bytes() {
                    found.extend(address_in(&message[16..]).into_iter().flat_map(on_loopback));
                }
                rest = later;
            }
        }
    }
    Ok(found)
}

/// The local address in an `inet_diag_msg`.
fn address_in(message: &[u8]) -> Option<SocketAddr> {
    let (port, address) = (message.get(4..)?.first_chunk()?, message.get(8..)?);
    let is_ipv4 = i32::from(message[0]) == libc::AF_INET;
    let ip = if is_ipv4 { IpAddr::from(*address.first_chunk::<4>()?) } else { (*address.first_chunk::<16>()?).into() };
    Some((ip.to_canonical(), u16::from_be_bytes(*port)).into())
}

/// The usual loopback addresses that lead to a listener. Others, such as a resolver's `127.0.0.53`, stay out of reach.
fn on_loopback(listener: SocketAddr) -> impl Iterator<Item = SocketAddr> {
    let own = listener.ip();
    let leads_there = move |ip: &IpAddr| *ip == own || (own.is_unspecified() && (own.is_ipv6() || ip.is_ipv4()));
    let usual = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
    usual.into_iter().filter(leads_there).map(move |ip| (ip, listener.port()).into())
}
