//! Calls that wait for a person, the answers to them, and the events that announce both.

use sayso_policy::{Code, Decision, Verdict, Width};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AskId, PersonId, ProjectId, Ruling, StandingId, Time};

/// A pending ask. Secrets are masked byte for byte, so the verdict's spans still fit the command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Ask {
    pub id: AskId,
    pub project_id: ProjectId,
    pub project: String,
    pub agent: String,
    /// The person whose token the agent holds.
    pub person_id: Option<PersonId>,
    /// That person's name.
    pub person: String,
    pub session_id: Option<String>,
    /// If the call names no session: the id that its session is listed under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unnamed_session: Option<String>,
    pub tool: String,
    pub input: Value,
    /// The ask is long, so this is only the start of its input, and its verdict has no parts. `GET /approvals/{id}`
    /// gives all of it.
    #[serde(default)]
    pub clipped: bool,
    pub root: Option<String>,
    pub cwd: Option<String>,
    /// The host that the agent runs on.
    pub machine: Option<String>,
    pub branch: Option<String>,
    /// Where a `git push` in the call would go.
    pub push_target: Option<String>,
    /// What the call would discard, and whether undo covers it.
    pub loss: Option<String>,
    /// What the person last asked the agent to do.
    pub prompt: Option<String>,
    /// Why it was asked.
    #[cfg_attr(feature = "server", schema(value_type = Object))]
    pub verdict: Verdict,
    /// The narrowest useful tool rules that would answer calls like this one. Empty if no standing approval could.
    pub suggested_rules: Vec<String>,
    /// The ways to stop being asked about such calls, narrowest first. The first approves only this exact call.
    #[serde(default)]
    #[cfg_attr(feature = "server", schema(value_type = Vec<Object>))]
    pub widths: Vec<Width>,
    /// It was made in the catch-all while that was open to the team. Any other ask there is private to its person.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// Its person was away until then, so it did not wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub away_until: Option<Time>,
    pub created_at: Time,
    pub expires_at: Time,
}

impl Ask {
    /// The id that its session is listed under.
    pub fn session(&self) -> &str {
        self.session_id.as_deref().or(self.unnamed_session.as_deref()).unwrap_or_default()
    }
}

/// An ask that nobody answered in time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Missed {
    pub ask: Ask,
    /// Who has allowed the agent's next try at the call.
    pub allowed_by: Option<String>,
    /// When it leaves the list, and that allowance ends.
    pub expires_at: Time,
}

#[cfg(feature = "server")]
crate::from_row!(Missed { ask, allowed_by, expires_at });

/// A person's answer to an ask.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "server", schema(as = Answer))]
pub struct NewAnswer {
    pub decision: Ruling,
    /// Passed on to the agent.
    pub message: Option<String>,
    /// With an allow: also answer later asks that match.
    pub standing: Option<NewStanding>,
    /// With the allow of a plan: whether the session's prompts are lifted, as they are by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lift_prompts: Option<bool>,
}

impl NewAnswer {
    /// A plain yes or no.
    pub const fn of(decision: Ruling) -> Self {
        Self { decision, message: None, standing: None, lift_prompts: None }
    }
}

/// How an ask ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Settled {
    pub id: AskId,
    pub project_id: ProjectId,
    pub decision: Ruling,
    #[cfg_attr(feature = "server", schema(value_type = String))]
    pub code: Code,
    /// Why, in words.
    #[serde(default)]
    pub reason: String,
    pub answered_by: Option<String>,
}

impl Settled {
    /// `verdict` is that of the ask's answer.
    pub fn new(id: AskId, project_id: ProjectId, verdict: &Verdict, answered_by: Option<String>) -> Self {
        let decision = if verdict.decision == Decision::Allow { Ruling::Allow } else { Ruling::Deny };
        Self { id, project_id, decision, code: verdict.code, reason: verdict.reason.clone(), answered_by }
    }
}

/// One server-sent event. Its name is `type`, and its data is the whole object.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// Every pending ask, oldest first. It opens each connection, and replaces whatever the reader held.
    Pending {
        items: Vec<Ask>,
    },
    /// An ask that may already have been in `Pending`.
    Asked(Box<Ask>),
    Settled(Settled),
    /// The log has grown.
    Logged,
    /// A policy, project, session, standing approval or person has changed.
    Changed,
}

impl Event {
    /// Its `type`.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Pending { .. } => "pending",
            Self::Asked(_) => "asked",
            Self::Settled(_) => "settled",
            Self::Logged => "logged",
            Self::Changed => "changed",
        }
    }
}

/// How long a standing approval lasts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Span {
    Session,
    Hour,
    Always,
}

/// Whose agents a standing approval answers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Only those of the person who made it.
    Own,
    /// Only those of one other person.
    Person,
    /// Everyone's in the project.
    #[default]
    Project,
}

/// Standing approvals to make, one for each rule.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewStanding {
    /// Tool rules, such as `Bash(cargo test *)` or `Edit(/src/**)`.
    pub rules: Vec<String>,
    pub span: Span,
    #[serde(default)]
    pub reach: Reach,
    /// With the reach `person`: whose agents. In an answer, it defaults to the person whose agent asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person_id: Option<PersonId>,
}

/// A rule that answers asks on a person's behalf.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Standing {
    pub id: StandingId,
    pub project_id: ProjectId,
    pub rule: String,
    /// Set if it holds for one agent session only.
    pub session_id: Option<String>,
    pub expires_at: Option<Time>,
    pub reach: Reach,
    /// With the reach `person`: whose agents it answers.
    pub person_id: Option<PersonId>,
    /// That person's name.
    pub person: Option<String>,
    pub created_by: String,
    pub created_by_id: PersonId,
    pub created_at: Time,
    /// How many calls it has answered. A call that needs several approvals counts for the first.
    pub uses: i64,
    pub last_used_at: Option<Time>,
    /// It was made for private calls, so only the person whose agents it answers reads it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
}

#[cfg(feature = "server")]
crate::from_row!(Standing {
    id,
    project_id,
    rule,
    session_id,
    expires_at,
    reach,
    person_id,
    person,
    created_by,
    created_by_id,
    created_at,
    uses,
    last_used_at,
    private as i64
});

impl Standing {
    /// Whether it answers that person's agents.
    pub fn reaches(&self, person: &PersonId) -> bool {
        match self.reach {
            Reach::Own => self.created_by_id == *person,
            Reach::Person => self.person_id.as_ref() == Some(person),
            Reach::Project => true,
        }
    }
}

/// Standing approvals to revoke.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct StandingIds {
    pub ids: Vec<StandingId>,
}
