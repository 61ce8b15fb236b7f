//! The name by which a checkout finds its project, whatever its folder is called and however its remote is spelled.

use std::path::Path;
use std::{fmt, fs};

use super::git::Worktree;
use super::git_config::GitConfig;
use super::{Checkout, home, real_path};

/// A clone of a clone is followed this many times, so that two repositories that name each other end the search.
const MOST_CLONES: u32 = 8;

/// Hosts that serve the same repositories as another.
const SAME_HOSTS: [(&str, &str); 5] = [
    ("www.github.com", "github.com"),
    ("ssh.github.com", "github.com"),
    ("altssh.gitlab.com", "gitlab.com"),
    ("altssh.bitbucket.org", "bitbucket.org"),
    ("ssh.dev.azure.com", "dev.azure.com"),
];

/// Where a checkout comes from.
#[derive(Debug, PartialEq, Eq)]
pub enum Origin {
    /// A repository on another machine, as `github.com/acme/shop`.
    Remote(String),
    /// A directory on this machine, as `HOST:/home/kim/shop`.
    Local(String),
}

impl Origin {
    /// What git's files say at this moment.
    pub fn of(checkout: &Checkout) -> Self {
        Self::of_directory(&checkout.lasting_root(), MOST_CLONES)
    }

    /// Whether an origin in writing is a remote's.
    pub fn names_a_remote(text: &str) -> bool {
        !text.contains(":/")
    }

    fn of_directory(directory: &Path, clones_left: u32) -> Self {
        // A directory inside a repository can be a project of its own, and then the remote is not its own.
        let address = Worktree::at(directory).and_then(|worktree| GitConfig::of(&worktree).main_remote());
        let Some(address) = address.filter(|_| clones_left > 0) else {
            return Self::Local(format!("{}:{}", host_name(), directory.display()));
        };
        canonical(&address).map(Self::Remote).unwrap_or_else(|| {
            let source = real_path(&directory.join(address.strip_prefix("file://").unwrap_or(&address)));
            let source = source.parent().filter(|_| source.ends_with(".git")).unwrap_or(&source);
            Self::of_directory(source, clones_left - 1)
        })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Remote(name) | Self::Local(name)) = self;
        formatter.write_str(name)
    }
}

pub fn host_name() -> String {
    whoami::hostname().unwrap_or_else(|_| "localhost".to_owned())
}

/// An address as `HOST/PATH` in lower case, with no scheme, user, password, port or `.git`. A local path has none.
pub(super) fn canonical(address: &str) -> Option<String> {
    let (scheme, authority, path) = match address.split_once("://") {
        Some(("file", _)) => return None,
        Some((scheme, rest)) => rest.split_once('/').map(|(authority, path)| (scheme, authority, path))?,
        None => {
            address.split_once(':').filter(|(host, _)| !host.contains('/')).map(|(host, path)| ("ssh", host, path))?
        }
    };
    let host = authority.rsplit('@').next()?;
    let host = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(host, _)| host);
    let host = scheme.contains("ssh").then(|| behind_ssh_alias(host)).flatten().unwrap_or_else(|| host.to_owned());
    let host = host.trim_end_matches('.').to_lowercase();
    let host = SAME_HOSTS.iter().find(|(other, _)| *other == host).map_or(host.as_str(), |(_, usual)| usual);

    let path = path.split(['?', '#']).next()?.to_lowercase();
    // Azure DevOps spells one repository `v3/ORG/PROJECT/NAME` over SSH, and `ORG/PROJECT/_git/NAME` over HTTPS.
    let is_noise = |name: &&str| name.is_empty() || (host == "dev.azure.com" && matches!(*name, "v3" | "_git"));
    let names: Vec<&str> = [host].into_iter().chain(path.split('/').filter(|name| !is_noise(name))).collect();
    let name = names.join("/");
    Some(name.strip_suffix(".git").unwrap_or(&name).trim_end_matches('/').to_owned())
}

/// The `HostName` that `~/.ssh/config` gives an alias, as people with two accounts on one host have.
fn behind_ssh_alias(alias: &str) -> Option<String> {
    let text = fs::read_to_string(home()?.join(".ssh/config")).ok()?;
    let mut applies = false;
    for line in text.lines() {
        let mut words = line.split([' ', '\t', '=']).filter(|word| !word.is_empty());
        match words.next().map(str::to_lowercase).as_deref() {
            Some("host") => applies = words.any(|name| name == alias),
            Some("match") => applies = false,
            Some("hostname") if applies => return words.next().map(|host| host.replace("%h", alias)),
            _ => {}
        }
    }
    None
}
