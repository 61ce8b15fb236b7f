//! Where a call's work is aimed, as far as the caller's machine tells: its databases, the branch of its push,
//! the processes that it signals and the page that it clicks on.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The host in each variable that names a database, by the variable's name.
pub type Hosts = BTreeMap<String, String>;

/// Where a command's work is aimed. Of a database's address, only the host is here.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Destinations {
    /// The hosts in the agent's environment.
    #[serde(skip_serializing_if = "Hosts::is_empty")]
    pub environment: Hosts,
    /// The hosts in each `.env` file that the command may load, by its absolute path.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Hosts>,
    /// The command's only push surely goes to branches other than its remote's default one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub spares_default_branch: bool,
    /// Those of the processes that the command signals which exist, and are all the project's confined code.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub own_processes: BTreeSet<Processes>,
    /// The call is a browser's, whose open page is on loopback.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_on_a_local_page: bool,
}

/// Processes, as a command picks them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Processes {
    /// The one with this id.
    Id(u32),
    /// Those whose ids are in the file at this absolute path.
    InFile(String),
    /// Those that have a socket on a port.
    OnPort {
        /// The port, of TCP or UDP.
        port: u16,
        /// Those that are connected to the port count too.
        with_clients: bool,
    },
    /// Those whose name matches a regular expression.
    Matching {
        /// The expression.
        pattern: String,
        /// Their arguments count too.
        in_arguments: bool,
    },
}

impl Destinations {
    /// Whether nothing is known.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
