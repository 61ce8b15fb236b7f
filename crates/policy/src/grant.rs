//! What a person can let confined code reach, beyond what every sandbox allows.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The variable with which an agent asks for grants, separated by commas, as in `SAYSO_GRANT=write:/opt/data make`.
pub const ASK_FOR_GRANT: &str = "SAYSO_GRANT";

/// One thing that confined code may reach. A path is absolute, or starts with `~/`, and covers all beneath it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Grant {
    /// `read:PATH`: a path that the sandbox hides as a credential.
    Read(String),
    /// `write:PATH`: a path beyond the project.
    Write(String),
    /// `socket:PATH`: another process's Unix socket.
    Socket(String),
    /// `host:NAME:PORT`: a TCP port of another machine, or one on loopback that is a tunnel.
    Host(String, u16),
}

impl Grant {
    /// What it lets confined code do, in words that follow "may".
    #[doc(hidden)]
    pub fn in_words(&self) -> String {
        match self {
            Self::Read(path) => format!("read `{path}`"),
            Self::Write(path) => format!("write to `{path}`"),
            Self::Socket(path) => format!("use the socket `{path}`"),
            Self::Host(name, port) => format!("connect to `{name}:{port}`"),
        }
    }

    pub(crate) fn reaches_containers(&self) -> bool {
        matches!(self, Self::Socket(path) if path.contains("docker") || path.contains("podman"))
    }
}

impl FromStr for Grant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let path = |path: &str| {
            let is_plain = !path.split('/').any(|part| part == "..") && !path.contains(char::is_control);
            let is_anchored = path.starts_with('/') || path.starts_with("~/");
            (is_plain && is_anchored).then(|| path.to_owned())
        };
        let host = |address: &str| {
            let (name, port) = address.rsplit_once(':')?;
            let is_a_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
            is_a_name.then_some(Self::Host(name.to_ascii_lowercase(), port.parse().ok()?))
        };
        let grant = match text.split_once(':') {
            Some(("read", rest)) => path(rest).map(Self::Read),
            Some(("write", rest)) => path(rest).map(Self::Write),
            Some(("socket", rest)) => path(rest).map(Self::Socket),
            Some(("host", rest)) => host(rest),
            _ => None,
        };
        grant.ok_or_else(|| {
            format!(
                "{text:?} is not a grant. Write read:PATH, write:PATH, socket:PATH or host:NAME:PORT, \
                 with a path that starts with / or ~/ and has no .. in it"
            )
        })
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Read(path) => write!(f, "read:{path}"),
            Self::Write(path) => write!(f, "write:{path}"),
            Self::Socket(path) => write!(f, "socket:{path}"),
            Self::Host(name, port) => write!(f, "host:{name}:{port}"),
        }
    }
}

impl TryFrom<String> for Grant {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Grant> for String {
    fn from(grant: Grant) -> Self {
        grant.to_string()
    }
}
