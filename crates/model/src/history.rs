//! The log, as people read it.

use std::collections::BTreeMap;

use sayso_policy::{Decision, Effect, Facts, Phase, Stake, Verdict};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::{AskId, PersonId, ProjectId, Time};

/// Follows the name of a person who answered in the agent's own conversation.
pub const IN_CONVERSATION: &str = " (in the conversation)";

/// One row of the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Entry {
    pub id: i64,
    pub created_at: Time,
    pub project_id: ProjectId,
    pub agent: String,
    /// The person whose token the agent held.
    pub person: Option<String>,
    /// The host that the agent ran on.
    pub machine: Option<String>,
    pub session_id: Option<String>,
    pub tool_use_id: Option<String>,
    pub tool: String,
    /// With secrets masked.
    pub input: Value,
    pub context: Context,
    /// `decision`, `code`, `reason` and the rest of the explanation. An ask's answer keeps the ask's parts.
    #[serde(flatten)]
    #[cfg_attr(feature = "server", schema(value_type = Object))]
    pub verdict: Verdict,
    pub policy_revision: i64,
    /// Set on an ask and on its answer.
    pub ask_id: Option<AskId>,
    pub answered_by: Option<String>,
    /// On an answer: how long the ask waited.
    pub waited_ms: Option<i64>,
}

/// The facts that a call was judged with, except the long ones that many calls share, such as local files and scripts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Context {
    pub root: Option<String>,
    pub cwd: Option<String>,
    pub home: Option<String>,
    pub real_paths: BTreeMap<String, String>,
    pub worktrees: Vec<String>,
    pub protected: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "server", schema(value_type = BTreeMap<String, String>))]
    pub stakes: BTreeMap<String, Stake>,
    #[cfg_attr(feature = "server", schema(value_type = String))]
    pub phase: Phase,
    pub pipe: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub can_confine: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reached_by: Option<String>,
    /// If the call named no session: the id that its session is listed under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unnamed_session: Option<String>,
    /// The person whose token the agent held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person_id: Option<PersonId>,
    /// The call was made in the catch-all while that was open to the team. Any other there is private to its person.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// The row is of the agent's own prompt, which follows the row of the call itself.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prompting: bool,
    /// If the project was only watched: what the gate would have decided. The row's `code` is the cause of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
    pub would: Option<Decision>,
    /// If a hook judged the call while the server was out of reach: when it did. The row was written later.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offline: Option<Time>,
    /// The id of the other facts, in the table `call_facts`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts_id: Option<String>,
    /// What an approval of this exact call matches. A call that is large or holds a secret has none here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

impl Context {
    /// The facts that a context has no field for, as a JSON object. A new field of [`Facts`] is among them by default.
    pub fn rest_of(facts: &Facts) -> Value {
        // These fields are left out of the JSON while they are empty.
        let (stakes, reached_by) = ([(String::new(), Stake::Nothing)].into(), Some(String::new()));
        let own = json!(Self { stakes, can_confine: true, reached_by, ..Self::default() });
        let mut rest = json!(facts);
        rest.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| own.get(name).is_none()));
        rest
    }

    /// Puts the facts together again. `rest` is what [`Context::rest_of`] gave, or null.
    pub fn with_rest(&self, rest: &Value) -> serde_json::Result<Facts> {
        let own = json!(self);
        let fields = [rest, &own].into_iter().filter_map(Value::as_object).flatten();
        serde_json::from_value(fields.map(|(name, value)| (name.clone(), value.clone())).collect())
    }
}

/// Which rows to read. Every field narrows, and names match in any letter case.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::IntoParams))]
#[cfg_attr(feature = "server", into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// A project's id.
    pub project: Option<ProjectId>,
    #[cfg_attr(feature = "server", param(value_type = Option<String>))]
    pub decision: Option<Decision>,
    /// Only watched calls of which the gate would have decided this.
    #[cfg_attr(feature = "server", param(value_type = Option<String>))]
    pub would: Option<Decision>,
    /// One of the things that the call does.
    #[cfg_attr(feature = "server", param(value_type = Option<String>))]
    pub effect: Option<Effect>,
    pub tool: Option<String>,
    pub agent: Option<String>,
    pub session_id: Option<String>,
    pub ask_id: Option<AskId>,
    /// The person whose token the agent held.
    pub person: Option<String>,
    pub answered_by: Option<String>,
    /// Only rows from this instant on, or from the start of this date in UTC.
    #[serde(default, deserialize_with = "since")]
    pub since: Option<Time>,
    /// Only rows before this instant, or up to the end of this date in UTC.
    #[serde(default, deserialize_with = "until")]
    pub until: Option<Time>,
    /// Words that the call's input holds. Each matches the start of a word, and words in double quotes are a phrase.
    pub q: Option<String>,
    /// Only rows with a higher id.
    pub after: Option<i64>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    /// 1 to 1,000; 50 by default.
    pub limit: Option<u32>,
}

fn since<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Time>, D::Error> {
    Option::<String>::deserialize(from)?.as_deref().map(Time::start_of).transpose().map_err(D::Error::custom)
}

fn until<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Time>, D::Error> {
    Option::<String>::deserialize(from)?.as_deref().map(Time::end_of).transpose().map_err(D::Error::custom)
}

/// Rows, newest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Page {
    pub items: Vec<Entry>,
    pub next_cursor: Option<String>,
}

/// What a draft of a policy would have done to past calls.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Replayed {
    /// How many calls were judged again.
    pub calls: usize,
    /// Each distinct call whose decision or confinement changes, with those that the draft loosens first.
    pub changes: Vec<ReplayedCall>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct ReplayedCall {
    /// The latest row of the log with this call.
    pub id: i64,
    pub tool: String,
    /// Only the start of each text.
    pub input: Value,
    #[cfg_attr(feature = "server", schema(value_type = String))]
    pub from: Decision,
    #[cfg_attr(feature = "server", schema(value_type = String))]
    pub to: Decision,
    /// Under the policy in force, the call is allowed only in the sandbox.
    #[serde(default)]
    pub from_confined: bool,
    /// The same under the draft.
    #[serde(default)]
    pub to_confined: bool,
    pub reason: String,
    pub times: usize,
}
