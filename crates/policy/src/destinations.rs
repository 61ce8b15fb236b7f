//! Where a command's work is aimed, as far as the caller's machine tells: its databases, and the branch of its push.

use std::collections::BTreeMap;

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
}

impl Destinations {
    /// Whether nothing is known.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
