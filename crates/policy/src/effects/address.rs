//! Addresses in a command.

use std::net::IpAddr;

use crate::word::Word;

pub(super) const SHOWS_CREDENTIALS: &str = "asks the cloud for this machine's credentials";

/// The host of an address, in lower case, if the command spells all of it out.
pub(super) fn host(address: &Word) -> Option<String> {
    let head = address.head();
    let rest = head.split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '?'])).map_or(head, |(_, rest)| rest);
    let end = rest.find(['/', '?', '#']);
    let authority = &rest[..end.unwrap_or(rest.len())];
    let host = authority.rsplit('@').next().unwrap_or(authority);
    let (host, has_port) = match host.strip_prefix('[') {
        Some(bracketed) => (bracketed.split_once(']')?.0, true),
        None => host.split_once(':').map_or((host, false), |(host, _)| (host, true)),
    };
    let is_whole = end.is_some() || has_port || address.known().is_some();
    (is_whole && !authority.contains(['\\', '{'])).then(|| host.to_ascii_lowercase())
}

pub(crate) fn is_loopback(host: &str) -> bool {
    let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    // HTTPie takes `:3000` for a port of this machine.
    host.is_empty() || host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_own)
}

/// Whether it is a cloud's metadata service.
pub(super) fn serves_credentials(host: &str) -> bool {
    host.starts_with("169.254.") || host == "metadata.google.internal"
}

/// Whether a word of `scp` or `rsync` is `HOST:PATH` or a URL, and not a path of this machine.
pub(super) fn is_remote(word: &Word) -> bool {
    word.text.split_once(':').is_some_and(|(host, _)| !host.contains(['/', '{']))
}
