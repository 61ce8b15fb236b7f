//! Where a sandbox's TCP connections may go: to loopback directly, and to other machines through the proxy.

mod background;
mod hosts;
mod listeners;
mod names;
mod proxy;
mod upstream;

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustix::io::{Errno, Result};
use sayso_policy::Grant;
use url::Url;

use self::hosts::Hosts;
use self::listeners::Owner;
use self::names::Names;
pub(super) use self::names::RESOLVER_SETTINGS;
use super::needs::{Need, Needs};
use crate::sandbox::SandboxSpec;
use crate::sandbox::package_settings::{PackageSettings, Servers};

/// The proxy's listen backlog. The standard library's is only 128.
const BACKLOG: i32 = 1024;

/// A host's name or address, and a port.
type Target = (String, u16);

pub(super) enum Route {
    Direct,
    /// To the proxy, which forwards the connection to this target. With none, the client speaks to the proxy itself.
    Proxy(Option<Target>),
}

pub(super) struct Network {
    /// The address that the proxy listens on, in the machine's network.
    pub(super) proxy: SocketAddr,
    listener: TcpListener,
    /// The connections that the broker is making to the proxy, by their own ports. The proxy takes no others.
    expected: Mutex<HashMap<u16, Option<Target>>>,
    names: Names,
    hosts: Hosts,
    /// Whose the listening sockets are, by their inodes.
    owners: Mutex<HashMap<u64, Owner>>,
    granted: HashSet<Target>,
    /// Sayso's own servers.
    saysos: Vec<Url>,
    root: PathBuf,
    settings: PackageSettings,
    /// Read from the settings when the first connection needs them.
    servers: OnceLock<Servers>,
    needs: Arc<Needs>,
}

impl Network {
    /// `program` is the command's first word.
    pub(super) fn new(spec: &SandboxSpec, program: &str, needs: Arc<Needs>) -> io::Result<Arc<Self>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        rustix::net::listen(&listener, BACKLOG)?;
        listener.set_nonblocking(true)?;
        let granted = spec.limits.grants.iter().filter_map(|grant| match grant {
            Grant::Host(name, port) => Some((plain(name), *port)),
            _ => None,
        });
        Ok(Arc::new(Self {
            proxy: listener.local_addr()?,
            listener,
            expected: Mutex::default(),
            names: Names::default(),
            hosts: Hosts::new(spec, program),
            owners: Mutex::default(),
            granted: granted.collect(),
            saysos: spec.servers.iter().filter_map(|server| server.parse().ok()).collect(),
            root: spec.root.clone(),
            settings: spec.package_settings.clone(),
            servers: OnceLock::new(),
            needs,
        }))
    }

    /// Starts the proxy, and the name server on a UDP socket of the sandbox's.
    pub(super) fn serve(self: &Arc<Self>, for_names: OwnedFd) -> io::Result<()> {
        let (socket, this) = (names::bind(for_names)?, self.clone());
        tokio::spawn(async move { this.names.serve(socket).await });
        tokio::spawn(proxy::serve(self.clone(), tokio::net::TcpListener::from_std(self.listener.try_clone()?)?));
        Ok(())
    }

    /// Where a connection to this address goes, or the error that it ends with.
    pub(super) fn route(&self, address: SocketAddr) -> Result<Route> {
        let (ip, port) = (address.ip().to_canonical(), address.port());
        let named = self.names.name_of(ip);
        let target = (named.clone().unwrap_or_else(|| plain(&ip.to_string())), port);
        // The person's own proxy would let the code reach any host, so Sayso's stands in for it.
        if target == (LOOPBACK.into(), self.proxy.port()) || self.is_a_proxy(&target) {
            return Ok(Route::Proxy(None));
        }
        if target.0 == LOOPBACK {
            return self
                .judge_loopback(ip, port, self.granted.contains(&target))
                .map(|()| Route::Direct)
                .map_err(|_| Errno::CONNREFUSED);
        }
        if ip.is_loopback() && self.owner_of(ip, port)? == Some(Owner::Sandbox) {
            return Ok(Route::Direct);
        }
        // Many clients ignore a proxy's variables. The gate is asked about these as it is for any other.
        if (named.is_some() && matches!(port, 80 | 443)) || self.granted.contains(&target) || self.is_a_mirror(&target)
        {
            return Ok(Route::Proxy(Some(target)));
        }
        // A granted name may be in `/etc/hosts`, where the code has found its real address.
        let has_it = |granted: &&Target| {
            granted.1 == port && granted.to_socket_addrs().is_ok_and(|mut all| all.any(|one| one.ip() == ip))
        };
        if let Some(granted) = self.granted.iter().filter(|_| named.is_none()).find(has_it) {
            return Ok(Route::Proxy(Some(granted.clone())));
        }
        self.needs.add(Need::Host(if ip.is_ipv6() { format!("[{ip}]") } else { target.0 }, port));
        Err(Errno::NETUNREACH)
    }

    /// Tells the proxy of a connection that is about to come from this port.
    pub(super) fn expect(&self, port: u16, target: Option<Target>) {
        self.expected.lock().insert(port, target);
    }

    /// Whether a grant lets other machines reach a server on this port.
    pub(super) fn is_open_to_all(&self, port: u16) -> bool {
        self.granted.contains(&(EVERY_ADDRESS.into(), port))
    }

    /// Records a socket that listens in the sandbox.
    pub(super) fn add_own(&self, inode: u64) {
        self.owners.lock().insert(inode, Owner::Sandbox);
    }

    pub(super) fn is_own(&self, inode: u64) -> bool {
        self.owners.lock().get(&inode) == Some(&Owner::Sandbox)
    }

    /// Fails if the port is Sayso's, or leads to another machine or to a program that runs what it is sent.
    fn judge_loopback(&self, ip: IpAddr, port: u16, is_granted: bool) -> anyhow::Result<()> {
        let owner = self.owner_of(ip, port)?;
        let is_saysos = self.saysos.iter().any(|server| server.port_or_known_default() == Some(port));
        anyhow::ensure!(!is_saysos || owner == Some(Owner::Sandbox), NOT_SAYSO);
        if owner == Some(Owner::WayOut) && !is_granted {
            self.needs.add(Need::Host(LOOPBACK.into(), port));
            anyhow::bail!("port {port} is a tunnel or a build daemon, which confined code may not reach");
        }
        Ok(())
    }

    /// Whose is the socket that would take a connection. If several could, this is the least trusted.
    fn owner_of(&self, ip: IpAddr, port: u16) -> Result<Option<Owner>> {
        let mut owners = self.owners.lock();
        let owner = |inode: u32| *owners.entry(inode.into()).or_insert_with(|| listeners::owner(inode, &self.root));
        Ok(listeners::at(ip, port)?.into_iter().map(owner).max())
    }

    fn servers(&self) -> &Servers {
        self.servers.get_or_init(|| self.settings.servers())
    }

    fn is_a_mirror(&self, target: &Target) -> bool {
        self.servers().mirrors.iter().any(|mirror| target_of(mirror).as_ref() == Some(target))
    }

    fn is_a_proxy(&self, target: &Target) -> bool {
        upstream::all(self.servers()).any(|proxy| target_of(&proxy).as_ref() == Some(target))
    }
}

const NOT_SAYSO: &str = "confined code may not reach Sayso's own server";

/// The one name for the usual addresses of loopback. Others, such as a resolver's `127.0.0.53`, count as hosts.
const LOOPBACK: &str = "localhost";

/// The host in a grant that opens a port to other machines.
const EVERY_ADDRESS: &str = "all-interfaces";

/// A host as a name or a bare address.
fn plain(host: &str) -> String {
    let host = host.trim_matches(['[', ']']);
    let is_usual = |ip: IpAddr| ip.is_unspecified() || ip == Ipv4Addr::LOCALHOST || ip == Ipv6Addr::LOCALHOST;
    if host.parse().is_ok_and(|ip: IpAddr| is_usual(ip.to_canonical())) { LOOPBACK.into() } else { host.into() }
}

fn target_of(url: &Url) -> Option<Target> {
    Some((plain(url.host_str()?), url.port_or_known_default()?))
}
