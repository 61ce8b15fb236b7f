//! What a hook keeps of its project between calls, and the calls that it judged while the server was out of reach.

use sayso_policy::{Code, Decision, Effects, Policy};
use serde::{Deserialize, Serialize};

use super::{DecideRequest, Ruling, Time};

/// What a hook must know of a project to send everything with its first request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// It changes whenever the rest does.
    pub tag: String,
    /// The effects that the policy or the baseline confines.
    pub confines: Effects,
    pub keeps_prompts: bool,
    /// Absent unless the policy has the key `offline`.
    pub offline: Option<OfflineTerms>,
}

/// What a hook judges by while it cannot reach the server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OfflineTerms {
    /// For how long after its last contact with the server.
    pub seconds: u32,
    /// When the hook's token expires.
    pub expires_at: Option<Time>,
    pub policy: Policy,
    pub policy_revision: i64,
    pub baseline: Policy,
    /// The project is only watched, so only the baseline can stop a call.
    pub watching: bool,
}

/// A call that a hook has answered by itself, for the log.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct OfflineCall {
    /// A random name. A call that is sent again under it is not logged again.
    pub id: String,
    pub judged_at: Time,
    pub request: DecideRequest,
    pub decision: Ruling,
    #[cfg_attr(feature = "server", schema(value_type = String))]
    pub code: Code,
    pub reason: String,
    pub policy_revision: i64,
    /// In a watched project: what the policy would have done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
    pub would: Option<Decision>,
    /// The request was sent before the hook gave up, so the server may have logged it.
    #[serde(default)]
    pub was_sent: bool,
}
