//! A server that is older than these programs, which is what an upgrade leaves running.

use std::fmt;

use sayso_machine::client::Api;

use crate::cli::access::Access;
use crate::cli::version::{THIS_VERSION, is_older, older_version};

/// A server of an earlier release.
pub(in crate::cli) struct OldServer {
    url: String,
    pub(in crate::cli) version: String,
    /// It is this machine's service, so `sayso service restart` replaces it.
    pub(in crate::cli) can_restart: bool,
    is_local: bool,
}

impl OldServer {
    /// The server that this command would talk to, if it answers and is older.
    ///
    /// This uses no token. To make the local owner's token is to migrate the database under the old server.
    pub(in crate::cli) fn find(access: &Access) -> Option<Self> {
        let api = Api::new(access.url().ok()?, "");
        let version = older_version(&api)?;
        let is_local = access.is_local(&api);
        let can_restart = is_local && super::runs_the_server(&access.data);
        Some(Self { url: api.url().to_owned(), version, can_restart, is_local })
    }

    /// Whether it is of an earlier feature release, whose API lacks what these hooks send.
    pub(in crate::cli) fn refuses_hooks(&self) -> bool {
        is_older(&self.version, concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR")))
    }

    pub(in crate::cli) const fn fix(&self) -> &'static str {
        match (self.can_restart, self.is_local) {
            (true, _) => "Run `sayso service restart`",
            (false, true) => "Stop that `sayso serve`, and start it again with this program",
            (false, false) => "Ask whoever runs it to upgrade it",
        }
    }
}

impl fmt::Display for OldServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { url, version, .. } = self;
        write!(
            formatter,
            "the server at {url} is version {version}, which is older than these programs ({THIS_VERSION})"
        )
    }
}
