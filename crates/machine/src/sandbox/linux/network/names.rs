//! The sandbox's name server. It looks up no public name, since a query could carry a secret to any domain.
//!
//! It gives each name an address of its own, from a range that no network uses. So when code connects to one, the
//! broker knows which host it wants.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddrV4};
use std::os::fd::OwnedFd;

use parking_lot::Mutex;
use tokio::net::{UdpSocket, lookup_host};

/// What confined code reads in place of `/etc/resolv.conf`.
pub(in crate::sandbox::linux) const RESOLVER_SETTINGS: &str = "nameserver 127.0.0.1\n";

/// 198.18.0.0/15 is reserved for benchmarks (RFC 2544).
const FIRST_ADDRESS: u32 = Ipv4Addr::new(198, 18, 0, 1).to_bits();
const MOST_NAMES: usize = 0xffff;

const HEADER: usize = 12;
const TYPE_A: [u8; 2] = [0, 1];
const NO_SUCH_NAME: u8 = 3;

/// The names that were asked for, in the order of their addresses.
#[derive(Default)]
pub(super) struct Names(Mutex<Vec<String>>);

/// The supervisor owns the sandbox's user namespace, and so may bind a privileged port there.
pub(super) fn bind(socket: OwnedFd) -> io::Result<UdpSocket> {
    rustix::net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, 53))?;
    UdpSocket::from_std(socket.into())
}

/// Whether a name is one that never exists (RFC 2606). Tests use these to provoke an error.
pub(super) fn cannot_exist(name: &str) -> bool {
    matches!(name.rsplit('.').next(), Some("invalid" | "example"))
}

impl Names {
    pub(super) async fn serve(&self, socket: UdpSocket) {
        let mut query = [0; 1500];
        while let Ok((length, client)) = socket.recv_from(&mut query).await {
            if let Some(answer) = self.answer(&query[..length]).await {
                _ = socket.send_to(&answer, client).await;
            }
        }
    }

    pub(super) fn name_of(&self, ip: IpAddr) -> Option<String> {
        let IpAddr::V4(ip) = ip else { return None };
        self.0.lock().get(ip.to_bits().checked_sub(FIRST_ADDRESS)? as usize).cloned()
    }

    fn address_of(&self, name: &str) -> Option<Ipv4Addr> {
        if name.rsplit('.').next() == Some("localhost") {
            return Some(Ipv4Addr::LOCALHOST);
        }
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        let mut names = self.0.lock();
        let index = names.iter().position(|known| known == name).unwrap_or(names.len());
        if !is_plain || cannot_exist(name) || name.ends_with(".arpa") || index == MOST_NAMES {
            return None;
        }
        if index == names.len() {
            names.push(name.into());
        }
        Some(Ipv4Addr::from_bits(FIRST_ADDRESS + index as u32))
    }

    /// The response to a query of RFC 1035. A name has no records but its address.
    async fn answer(&self, query: &[u8]) -> Option<Vec<u8>> {
        let (mut labels, mut at) = (Vec::new(), HEADER);
        while let length @ 1.. = usize::from(*query.get(at)?) {
            labels.push(String::from_utf8_lossy(query.get(at + 1..=at + length)?).to_lowercase());
            at += length + 1;
        }
        // The name's last byte is followed by the record's type and class.
        let (question, name) = (query.get(HEADER..at + 5)?, labels.join("."));
        // No public server answers for such a name (RFC 6761 and 6762), and tests use one to provoke an error.
        let is_private = matches!(labels.last().map(String::as_str), Some("test" | "local"));
        let is_missing = is_private && lookup_host((&*name, 0)).await.is_err();
        let address = if is_missing { None } else { self.address_of(&name) };
        let record = address.filter(|_| query[at + 1..at + 3] == TYPE_A);
        let code = if address.is_some() { 0 } else { NO_SUCH_NAME };
        let header = [query[0], query[1], 0x81, 0x80 | code, 0, 1, 0, record.is_some().into(), 0, 0, 0, 0];
        // The record points back at the question's name, and lasts a minute.
        let record = record.map(|ip| [&[0xc0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4][..], &ip.octets()].concat());
        Some([&header, question, &record.unwrap_or_default()].concat())
    }
}
