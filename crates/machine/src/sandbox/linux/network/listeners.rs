//! Which program listens on a port of loopback.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;

use rustix::io::Result;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with};

use crate::process::Process;
use crate::sandbox::linux::capabilities::with_own_rights;

/// The programs whose ports lead to another machine.
#[rustfmt::skip]
const TUNNELS: &[&str] = &[
    "ssh", "sshd", "sshd-session", "autossh", "sshuttle", "kubectl", "oc", "k9s", "kubefwd", "telepresence", "socat", "stunnel",
    "stunnel4", "chisel", "cloud-sql-proxy", "cloud_sql_proxy", "alloydb-auth-proxy", "session-manager-plugin", "cloudflared",
    "fly", "flyctl", "tsh", "boundary", "pscale", "sdm", "gcloud", "az",
];

/// The programs that run whatever their clients ask for.
const DAEMONS: [&str; 3] = ["sccache", "bloop", "distccd"];

/// The words by which other tunnels and daemons are known, anywhere in a command line.
#[rustfmt::skip]
const MARKS: &[&str] = &[
    "port-forward", "start-iap-tunnel", "GradleDaemon", "KotlinCompileDaemon", "mvnd.home", "NGServer", "BloopServer",
    "A-server.jar", "--remote-debugging-port",
];

/// From the most trusted to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Sandbox,
    /// Any other program, such as a database.
    Other,
    /// A tunnel or a build daemon that runs outside the project's sandboxes.
    WayOut,
}

pub(super) fn owner(inode: u32, root: &Path) -> Owner {
    let mut suspects = Process::all().filter(|process| is_a_way_out(&process.words()));
    if with_own_rights(|| {
        suspects.any(|process| process.sockets().any(|own| own == inode) && !process.is_confined_in(root))
    }) {
        Owner::WayOut
    } else {
        Owner::Other
    }
}

fn is_a_way_out(words: &[String]) -> bool {
    // A script's interpreter comes first. Some programs rewrite their first word, as in `ssh: host [mux]`.
    let name =
        |word: &String| word.split(": ").next().and_then(|program| program.rsplit('/').next()).map(str::to_owned);
    let mut programs = words.iter().take(2).filter_map(name);
    programs.any(|program| TUNNELS.contains(&&*program) || DAEMONS.contains(&&*program))
        || words.iter().any(|word| MARKS.iter().any(|mark| word.contains(mark)))
}

/// The inodes of the sockets that could take a connection to this address, from sock_diag(7). `/proc/net/tcp` has the
/// same, but reading it takes as long as starting a sandbox.
pub(super) fn at(ip: IpAddr, port: u16) -> Result<Vec<u32>> {
    const BY_FAMILY: u16 = 20;
    const LISTEN_STATE: u32 = 1 << 10;
    // A connection to the unspecified address goes to loopback.
    let usual = if ip.is_ipv4() { IpAddr::from(Ipv4Addr::LOCALHOST) } else { Ipv6Addr::LOCALHOST.into() };
    let ip = if ip.is_unspecified() { usual } else { ip };
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let diagnostics = socket_with(AddressFamily::NETLINK, SocketType::DGRAM, flags, Some(netlink::SOCK_DIAG))?;
    let (mut found, mut buffer) = (Vec::new(), vec![0; 32 * 1024]);
    for family in [libc::AF_INET, libc::AF_INET6] {
        // A `nlmsghdr` of 16 bytes, and an `inet_diag_req_v2` of 56.
        let mut request = [0; 72];
        request[..4].copy_from_slice(&72_u32.to_ne_bytes());
        request[4..6].copy_from_slice(&BY_FAMILY.to_ne_bytes());
        request[6..8].copy_from_slice(&((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
        request[16..18].copy_from_slice(&[family as u8, libc::IPPROTO_TCP as u8]);
        request[20..24].copy_from_slice(&LISTEN_STATE.to_ne_bytes());
        request[24..26].copy_from_slice(&port.to_be_bytes());
        send(&diagnostics, &request, SendFlags::empty())?;
        // The kernel has each part of the dump ready at once, so the first `EAGAIN` is its end.
        while let Ok((length, _)) = recv(&diagnostics, &mut buffer[..], RecvFlags::empty()) {
            let mut rest = &buffer[..length];
            while let Some(size) = rest.first_chunk().map(|size| u32::from_ne_bytes(*size) as usize)
                && let Some((message, later)) = rest.split_at_checked(size.max(16).next_multiple_of(4))
            {
                let listener = listener_in(&message[16..]).filter(|_| message[4..6] == BY_FAMILY.to_ne_bytes());
                found.extend(listener.filter(|(own, _)| *own == ip || own.is_unspecified()).map(|(_, inode)| inode));
                rest = later;
            }
        }
    }
    Ok(found)
}

/// The local address and the inode in an `inet_diag_msg`.
fn listener_in(message: &[u8]) -> Option<(IpAddr, u32)> {
    let (address, inode) = (message.get(8..)?, message.get(68..)?.first_chunk()?);
    let is_ipv4 = i32::from(message[0]) == libc::AF_INET;
    let ip = if is_ipv4 { IpAddr::from(*address.first_chunk::<4>()?) } else { (*address.first_chunk::<16>()?).into() };
    Some((ip.to_canonical(), u32::from_ne_bytes(*inode)))
}
