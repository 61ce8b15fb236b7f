//! Projects, their settings and their policies' revisions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ProjectId, Role, Time};
use crate::policy::Policy;

/// In bytes.
pub(crate) const LONGEST_ORIGIN: usize = 1024;

/// A project, as one person sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
pub(crate) struct Project {
    pub(crate) id: ProjectId,
    pub(crate) name: String,
    /// The number of the policy in force. A new project's is 1.
    pub(crate) revision: i64,
    /// The reader's role in it.
    pub(crate) role: Role,
    /// The checkouts that are its own: each a git remote, or `HOST:DIRECTORY`.
    #[serde(default)]
    pub(crate) origins: Vec<String>,
    /// It takes the calls of every checkout that no project owns.
    #[serde(default)]
    pub(crate) catch_all: bool,
    /// Since when it takes no calls.
    #[serde(default)]
    pub(crate) archived_at: Option<Time>,
    pub(crate) created_at: Time,
}

/// A project to add.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "ssr", schema(as = NewProject))]
pub(crate) struct ProjectSetup {
    pub(crate) name: String,
    /// The starter that is its first policy. With none, that is `{}`, which allows everything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) starter: Option<String>,
    /// A checkout for it to own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<String>,
}

/// A checkout for a project to own.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct NewOrigin {
    /// A git remote as `HOST/PATH`, or `HOST:DIRECTORY` for a checkout that has none.
    pub(crate) origin: String,
}

/// A checkout whose calls have gone to the catch-all project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema, sqlx::FromRow))]
pub(crate) struct UnclaimedOrigin {
    pub(crate) origin: String,
    /// Its directory, on the machine that called last.
    pub(crate) root: Option<String>,
    pub(crate) machine: Option<String>,
    pub(crate) last_seen_at: Time,
}

/// What a project sets beside its policy. Only its owners read these, as they hold secrets.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Never ask an MCP client in its own conversation.
    pub(crate) dashboard_answers_only: bool,
    /// Neither ask for nor keep what people tell their agents to do.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) omit_prompts: bool,
    /// Only an owner may make a standing approval for everyone's agents.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) only_owners_approve_for_all: bool,
    pub(crate) webhook: Option<Webhook>,
}

/// Where to announce pending asks.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Webhook {
    pub(crate) url: String,
    pub(crate) format: WebhookFormat,
    /// The key of the signature. The server makes one if this is empty.
    #[serde(default)]
    pub(crate) secret: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum WebhookFormat {
    Json,
    Slack,
    Ntfy,
}

/// One saved version of a project's policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema, sqlx::FromRow))]
pub(crate) struct Revision {
    pub(crate) number: i64,
    #[cfg_attr(feature = "ssr", schema(value_type = Object))]
    pub(crate) policy: Policy,
    pub(crate) author: String,
    pub(crate) created_at: Time,
}

/// The local files that came with a project's latest call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct LocalFiles {
    pub(crate) root: Option<String>,
    pub(crate) files: BTreeMap<String, String>,
    pub(crate) seen_at: Time,
}
