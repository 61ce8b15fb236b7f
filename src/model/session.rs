//! An agent's sessions.

use serde::{Deserialize, Serialize};

use super::{ProjectId, Time};
use crate::policy::Phase;

/// One conversation of one agent. Calls that name no session share the one whose id is empty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema, sqlx::FromRow))]
pub(crate) struct Session {
    pub(crate) project_id: ProjectId,
    pub(crate) session_id: String,
    pub(crate) agent: String,
    /// The person whose token the agent holds.
    pub(crate) person: Option<String>,
    /// The host that the agent runs on.
    pub(crate) machine: Option<String>,
    pub(crate) directory: Option<String>,
    pub(crate) branch: Option<String>,
    /// What the person last asked the agent to do.
    pub(crate) prompt: Option<String>,
    #[cfg_attr(feature = "ssr", schema(value_type = String))]
    pub(crate) phase: Phase,
    #[cfg_attr(feature = "ssr", sqlx(try_from = "i64"))]
    pub(crate) paused: bool,
    pub(crate) started_at: Time,
    pub(crate) last_seen_at: Time,
}

/// What a person does to a session. A field left out stays as it is.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct SessionChange {
    pub(crate) session_id: String,
    #[cfg_attr(feature = "ssr", schema(value_type = Option<String>))]
    pub(crate) phase: Option<Phase>,
    /// Denies every call of the session, its pending asks too.
    pub(crate) paused: Option<bool>,
}
