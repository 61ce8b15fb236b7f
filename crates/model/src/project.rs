//! Projects, their settings and their policies' revisions.

use std::collections::BTreeMap;

use sayso_policy::Policy;
use serde::{Deserialize, Serialize};

use super::{ProjectId, Role, Time};

/// In bytes.
pub const LONGEST_ORIGIN: usize = 1024;

/// A project, as one person sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Project {
    pub id: ProjectId,
    pub name: String,
    /// The number of the policy in force. A new project's is 1.
    pub revision: i64,
    /// The reader's role in it.
    pub role: Role,
    /// The checkouts that are its own: each a git remote, or `HOST:DIRECTORY`.
    #[serde(default)]
    pub origins: Vec<String>,
    /// It takes the calls of every checkout that no project owns.
    #[serde(default)]
    pub catch_all: bool,
    /// Its calls are judged and logged, but only the baseline stops any.
    #[serde(default)]
    pub watching: bool,
    /// Since when it takes no calls.
    #[serde(default)]
    pub archived_at: Option<Time>,
    pub created_at: Time,
}

/// A project to add.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "server", schema(as = NewProject))]
pub struct ProjectSetup {
    pub name: String,
    /// The starter that is its first policy. With none, that is `{}`, which allows everything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starter: Option<String>,
    /// A checkout for it to own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
}

/// A checkout for a project to own.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewOrigin {
    /// A git remote as `HOST/PATH`, or `HOST:DIRECTORY` for a checkout that has none.
    pub origin: String,
}

/// A checkout whose calls have gone to the catch-all project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct UnclaimedOrigin {
    pub origin: String,
    /// Its directory, on the machine that called last. Both are left out if that call was private to another person.
    pub root: Option<String>,
    pub machine: Option<String>,
    pub last_seen_at: Time,
}

#[cfg(feature = "server")]
crate::from_row!(UnclaimedOrigin { origin, root, machine, last_seen_at });

/// What a project sets beside its policy. Only its owners read these, as they hold secrets.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Never ask an MCP client in its own conversation.
    pub dashboard_answers_only: bool,
    /// Neither ask for nor keep what people tell their agents to do.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub omit_prompts: bool,
    /// Only an owner may make a standing approval for everyone's agents.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_owners_approve_for_all: bool,
    /// Judge and log the calls of hooks and of the API, but block, confine and approve none. The baseline still holds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub watching: bool,
    /// Only for the catch-all: from now on, everyone with a role there reads its calls. Earlier ones stay private.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub open_to_team: bool,
    pub webhook: Option<Webhook>,
}

/// Where to announce pending asks.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: String,
    pub format: WebhookFormat,
    /// The key of the signature. The server makes one if this is empty.
    #[serde(default)]
    pub secret: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum WebhookFormat {
    Json,
    Slack,
    Ntfy,
}

/// One saved version of a project's policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Revision {
    pub number: i64,
    #[cfg_attr(feature = "server", schema(value_type = Object))]
    pub policy: Policy,
    pub author: String,
    pub created_at: Time,
}

#[cfg(feature = "server")]
crate::from_row!(Revision { number, policy as crate::column::Json<Policy>, author, created_at });

/// The local files that came with a project's latest call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LocalFiles {
    pub root: Option<String>,
    pub files: BTreeMap<String, String>,
    pub seen_at: Time,
}
