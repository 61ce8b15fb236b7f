//! The log, as people read it.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{AskId, ProjectId, Time};
use crate::policy::{Decision, Effect, Facts, Phase, Verdict};

/// Follows the name of a person who answered in the agent's own conversation.
pub(crate) const IN_CONVERSATION: &str = " (in the conversation)";

/// One row of the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
pub(crate) struct Entry {
    pub(crate) id: i64,
    pub(crate) created_at: Time,
    pub(crate) project_id: ProjectId,
    pub(crate) agent: String,
    /// The person whose token the agent held.
    pub(crate) person: Option<String>,
    /// The host that the agent ran on.
    pub(crate) machine: Option<String>,
    pub(crate) session_id: Option<String>,
    pub(crate) tool_use_id: Option<String>,
    pub(crate) tool: String,
    /// With secrets masked.
    pub(crate) input: Value,
    pub(crate) context: Context,
    /// `decision`, `code`, `reason` and the rest of the explanation. An ask's answer keeps the ask's parts.
    #[serde(flatten)]
    #[cfg_attr(feature = "ssr", schema(value_type = Object))]
    pub(crate) verdict: Verdict,
    pub(crate) policy_revision: i64,
    /// Set on an ask and on its answer.
    pub(crate) ask_id: Option<AskId>,
    pub(crate) answered_by: Option<String>,
    /// On an answer: how long the ask waited.
    pub(crate) waited_ms: Option<i64>,
}

/// The facts that a call was judged with, less its local files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(default)]
pub(crate) struct Context {
    pub(crate) root: Option<String>,
    pub(crate) cwd: Option<String>,
    pub(crate) home: Option<String>,
    pub(crate) real_paths: BTreeMap<String, String>,
    pub(crate) worktrees: Vec<String>,
    pub(crate) protected: Vec<String>,
    #[cfg_attr(feature = "ssr", schema(value_type = String))]
    pub(crate) phase: Phase,
    pub(crate) pipe: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) can_confine: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reached_by: Option<String>,
}

impl Context {
    /// The facts again, with those local files.
    pub(crate) fn into_facts(self, files: BTreeMap<String, String>) -> Facts {
        let Self { root, cwd, home, real_paths, worktrees, protected, phase, pipe, can_confine, reached_by } = self;
        Facts { root, cwd, home, files, real_paths, worktrees, protected, phase, pipe, can_confine, reached_by }
    }
}

/// Which rows to read. Every field narrows, and names match in any letter case.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::IntoParams))]
#[cfg_attr(feature = "ssr", into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub(crate) struct Filter {
    /// A project's id.
    pub(crate) project: Option<ProjectId>,
    #[cfg_attr(feature = "ssr", param(value_type = Option<String>))]
    pub(crate) decision: Option<Decision>,
    /// One of the things that the call does.
    #[cfg_attr(feature = "ssr", param(value_type = Option<String>))]
    pub(crate) effect: Option<Effect>,
    pub(crate) tool: Option<String>,
    pub(crate) agent: Option<String>,
    pub(crate) session_id: Option<String>,
    pub(crate) ask_id: Option<AskId>,
    /// The person whose token the agent held.
    pub(crate) person: Option<String>,
    pub(crate) answered_by: Option<String>,
    /// Only rows from this instant on, or from the start of this date in UTC.
    #[serde(default, deserialize_with = "since")]
    pub(crate) since: Option<Time>,
    /// Only rows before this instant, or up to the end of this date in UTC.
    #[serde(default, deserialize_with = "until")]
    pub(crate) until: Option<Time>,
    /// Words that the call's input holds. Each matches the start of a word, and words in double quotes are a phrase.
    pub(crate) q: Option<String>,
    /// Only rows with a higher id.
    pub(crate) after: Option<i64>,
    /// The `next_cursor` of the page before.
    pub(crate) cursor: Option<String>,
    /// 1 to 1,000; 50 by default.
    pub(crate) limit: Option<u32>,
}

fn since<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Time>, D::Error> {
    Option::<String>::deserialize(from)?.as_deref().map(Time::start_of).transpose().map_err(D::Error::custom)
}

fn until<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Time>, D::Error> {
    Option::<String>::deserialize(from)?.as_deref().map(Time::end_of).transpose().map_err(D::Error::custom)
}

/// Rows, newest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
pub(crate) struct Page {
    pub(crate) items: Vec<Entry>,
    pub(crate) next_cursor: Option<String>,
}

/// What a draft of a policy would have done to past calls.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
pub(crate) struct Replayed {
    /// How many calls were judged again.
    pub(crate) calls: usize,
    /// Each distinct call whose decision changes, with those that the draft loosens first.
    pub(crate) changes: Vec<ReplayedCall>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
pub(crate) struct ReplayedCall {
    /// The latest row of the log with this call.
    pub(crate) id: i64,
    pub(crate) tool: String,
    /// Only the start of each text.
    pub(crate) input: Value,
    #[cfg_attr(feature = "ssr", schema(value_type = String))]
    pub(crate) from: Decision,
    #[cfg_attr(feature = "ssr", schema(value_type = String))]
    pub(crate) to: Decision,
    pub(crate) reason: String,
    pub(crate) times: usize,
}
