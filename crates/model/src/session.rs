//! An agent's sessions.

use sayso_policy::Phase;
use serde::{Deserialize, Serialize};

use super::{PersonId, ProjectId, Time};

/// How the id starts that Sayso gives to the calls of one agent in one directory, when they name no session.
pub const UNNAMED_SESSION: &str = "~";

/// One conversation of one agent. If its calls name no session, Sayso gives it an id that starts with `~`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Session {
    pub project_id: ProjectId,
    pub session_id: String,
    pub agent: String,
    /// The person whose token the agent holds.
    pub person: Option<String>,
    /// In the catch-all, where each person's sessions are their own: that person's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person_id: Option<PersonId>,
    /// It last called in the catch-all while that was open to the team.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// The host that the agent runs on.
    pub machine: Option<String>,
    pub directory: Option<String>,
    pub branch: Option<String>,
    /// What the person last asked the agent to do.
    pub prompt: Option<String>,
    #[cfg_attr(feature = "server", schema(value_type = String))]
    pub phase: Phase,
    pub paused: bool,
    pub started_at: Time,
    pub last_seen_at: Time,
}

#[cfg(feature = "server")]
crate::from_row!(Session {
    project_id, session_id, agent, person, machine, directory, branch, prompt, phase as crate::column::Named<Phase>,
    paused as i64, person_id, shared as i64, started_at, last_seen_at
});

/// What a person does to a session. A field left out stays as it is.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct SessionChange {
    pub session_id: String,
    #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
    pub phase: Option<Phase>,
    /// Denies every call of the session, its pending asks too.
    pub paused: Option<bool>,
}
