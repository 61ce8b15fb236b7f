//! The person's own proxy, through which Sayso's reaches other machines.

use std::io;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Url;

use super::{plain, target_of};
use crate::client::variable;
use crate::sandbox::package_settings::Servers;

/// A proxy's answer to `CONNECT` is no longer than this.
const LONGEST_ANSWER: usize = 16 * 1024;

/// The proxies that the environment names, each with the scheme that it is for.
static NAMED: LazyLock<Vec<(&str, Url)>> = LazyLock::new(|| {
    let named = |scheme| {
        let address = setting(&format!("{scheme}_proxy"))?;
        Some((scheme, if address.contains("://") { address } else { format!("http://{address}") }.parse().ok()?))
    };
    ["https", "http", "all"].into_iter().filter_map(named).collect()
});

fn setting(name: &str) -> Option<String> {
    variable(name).or_else(|| variable(&name.to_uppercase()))
}

/// Every proxy that the person's environment and settings name.
pub(super) fn all(servers: &Servers) -> impl Iterator<Item = Url> {
    NAMED.iter().map(|(_, proxy)| proxy).chain(&servers.proxies).cloned()
}

pub(super) struct Upstream(Url);

impl Upstream {
    /// The proxy that the person uses for this address, if any.
    pub(super) fn of(url: &Url, servers: &Servers) -> Option<Self> {
        let (host, port) = target_of(url)?;
        let is_exempt = |entry: &str| {
            let domain = plain(entry.trim_end_matches(&format!(":{port}")).trim_start_matches(['*', '.']));
            entry == "*" || host == domain || host.ends_with(&format!(".{domain}"))
        };
        if setting("no_proxy").is_some_and(|list| list.to_lowercase().split([',', ' ']).any(is_exempt)) {
            return None;
        }
        let named =
            NAMED.iter().filter(|(scheme, _)| *scheme == url.scheme() || *scheme == "all").map(|(_, proxy)| proxy);
        named.chain(&servers.proxies).next().cloned().map(Self)
    }

    pub(super) async fn connect(&self) -> io::Result<TcpStream> {
        let unsupported =
            || io::Error::other(format!("Sayso cannot pass through a proxy that speaks {}", self.0.scheme()));
        TcpStream::connect(target_of(&self.0).filter(|_| self.0.scheme() == "http").ok_or_else(unsupported)?).await
    }

    /// The value of the header `Proxy-Authorization`.
    pub(super) fn authorization(&self) -> Option<String> {
        let pair = format!("{}:{}", self.0.username(), self.0.password().unwrap_or_default());
        (pair != ":")
            .then(|| format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>())))
    }

    /// Opens a tunnel to an address's host.
    pub(super) async fn tunnel(&self, url: &Url) -> io::Result<TcpStream> {
        let authority =
            format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let signed = self.authorization().map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
        let (mut stream, mut answer) = (self.connect().await?, Vec::new());
        stream
            .write_all(format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{signed}\r\n").as_bytes())
            .await?;
        // The host's own first bytes may follow at once, and must stay in the stream.
        while !answer.ends_with(b"\r\n\r\n") && answer.len() < LONGEST_ANSWER {
            answer.push(stream.read_u8().await?);
        }
        let answer = String::from_utf8_lossy(&answer);
        match answer.lines().next().unwrap_or_default() {
            status if status.split(' ').nth(1).is_some_and(|code| code.starts_with('2')) => Ok(stream),
            status => Err(io::Error::other(format!("your proxy answered {status}"))),
        }
    }
}
