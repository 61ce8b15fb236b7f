//! Joins the sandbox's loopback to the machine's.
//!
//! The sandbox has a network of its own, with nothing in it. Each port that listens on one side gets a copy on the
//! other, which relays to it. Sayso's own ports get none, either way.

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

use super::channel::{Channel, SocketKind};
use super::proxy::Proxy;
use crate::sandbox::Terms;

/// How often the ports are looked at. No event tells of a new one.
const POLL: Duration = Duration::from_millis(50);

/// Starts the copies and the proxy, and gives the proxy's port inside. `program` is the confined one.
pub(super) fn connect(terms: &Terms, channel: &Arc<Channel>, program: &str) -> io::Result<u16> {
    let servers: Vec<Url> = terms.servers.iter().filter_map(|server| server.parse().ok()).collect();
    let (machine, sandbox) = (Network::Machine, Network::Sandbox(channel.clone()));
    let mut closed: BTreeSet<u16> = servers.iter().filter_map(Url::port_or_known_default).collect();
    let proxy = sandbox.listen((Ipv4Addr::LOCALHOST, 0).into())?;
    let port = proxy.local_addr()?.port();
    tokio::spawn(Proxy::new(terms.gate.clone(), servers, program).serve(proxy));
    closed.insert(port);

    if let (Ok(mut machine), Ok(mut sandbox)) = (Side::new(machine), Side::new(sandbox)) {
        // The command may connect at once, so the first copies are made before it starts.
        sandbox.copy_from(&machine, &closed);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(POLL).await;
                sandbox.copy_from(&machine, &closed);
                machine.copy_from(&sandbox, &closed);
            }
        });
    }
    Ok(port)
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
            Self::Sandbox(channel) => channel.socket(kind),
        }
    }

    fn socket_for(&self, address: SocketAddr) -> io::Result<TcpSocket> {
        let kind = if address.is_ipv4() { SocketKind::Tcp4 } else { SocketKind::Tcp6 };
        Ok(TcpSocket::from_std_stream(self.open(kind)?.into()))
    }

    fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.socket_for(address)?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(1024)
    }

    /// Passes each connection on to that address in this network.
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

/// One network, and the copies that listen in it.
struct Side {
    network: Network,
    diagnostics: OwnedFd,
    copies: BTreeMap<SocketAddr, AbortOnDropHandle<()>>,
    /// Copies that have just been ended, and may still be listening.
    ended: BTreeSet<SocketAddr>,
}

impl Side {
    fn new(network: Network) -> io::Result<Self> {
        let diagnostics = network.open(SocketKind::Diagnostics)?;
        Ok(Self { network, diagnostics, copies: BTreeMap::new(), ended: BTreeSet::new() })
    }

    /// Makes and ends copies here, to match the ports that really listen on the other side.
    fn copy_from(&mut self, other: &Self, closed: &BTreeSet<u16>) {
        let mut wanted = listening(&other.diagnostics).unwrap_or_default();
        let is_a_copy = |address: &SocketAddr| other.copies.contains_key(address) || other.ended.contains(address);
        wanted.retain(|address| !closed.contains(&address.port()) && !is_a_copy(address));
        let unwanted = self.copies.extract_if(.., |address, relay| !wanted.contains(address) || relay.is_finished());
        self.ended = unwanted.map(|(address, _)| address).collect();
        for address in wanted {
            // The port may be taken here.
            if !self.copies.contains_key(&address)
                && let Ok(listener) = self.network.listen(address)
            {
                let relay = tokio::spawn(other.network.clone().relay(listener, address));
                self.copies.insert(address, AbortOnDropHandle::new(relay));
            }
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
        // The kernel has each part of the answer ready at once, so running out of them is its end.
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
