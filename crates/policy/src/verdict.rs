//! What the engine answers.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::confinement::Confinement;
use crate::effect::Effects;
use crate::grant::Grant;
use crate::named::named_enum;

named_enum! {
    /// What happens to a call. The strictest of several is their `max`.
    Decision {
        /// The call runs.
        Allow = "allow",
        /// A person must answer first.
        Ask = "ask",
        /// The call does not run.
        Deny = "deny",
    }
}

named_enum! {
    /// The cause of a decision, as a stable identifier.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Code {
        /// Nothing in the policy objects.
        Allowed = "allowed",
        /// The call is malformed, or past a limit.
        InvalidCall = "invalid_call",
        /// `tools` does not name the tool.
        ToolNotListed = "tool_not_listed",
        /// The mode is `read_only`.
        ReadOnly = "read_only",
        /// The command holds shell syntax, and `shell` is `false`.
        ShellSyntax = "shell_syntax",
        /// A deny rule matches.
        DenyRule = "deny_rule",
        /// The mode is `allow_list`, and no allow rule matches.
        NotAllowed = "not_allowed",
        /// An ask rule matches.
        AskRule = "ask_rule",
        /// It cannot be told whether a deny or ask rule applies.
        OpaqueCommand = "opaque_command",
        /// The command writes outside the project, or to a place known only at run time.
        OutsideProject = "outside_project",
        /// The call could change the agent's own limits.
        ProtectedFile = "protected_file",
        /// `approve` is on.
        Approve = "approve",
        /// A `permissions.allow` rule matches.
        AllowRule = "allow_rule",
        /// No tool rule matches, so `permissions.defaultMode` decides.
        DefaultMode = "default_mode",
        /// The session is planning, and may only hand in its plan.
        PlanningPhase = "planning_phase",
        /// A person approved the session's plan.
        Phase = "phase",
        /// The ask was allowed because of `approve_in_pipe_mode`.
        PipeMode = "pipe_mode",
        /// The call hands in a plan, which only a person can approve.
        Plan = "plan",
        /// A person said yes.
        Approved = "approved",
        /// A person said no.
        Rejected = "rejected",
        /// Nobody answered in time.
        Timeout = "timeout",
        /// The caller hung up.
        Withdrawn = "withdrawn",
        /// A standing approval answered.
        StandingApproval = "standing_approval",
        /// The project or session is paused.
        Paused = "paused",
        /// The agent's client would have prompted for the call itself.
        ClientPrompt = "client_prompt",
        /// The gate could not reach an answer.
        Unavailable = "unavailable",
        /// The project has too many pending asks.
        TooMany = "too_many",
        /// The person whose agent calls may not run agents in the project.
        Forbidden = "forbidden",
        /// The policy's `effects` decides, by what the call does.
        Effect = "effect",
        /// The call runs in the sandbox, as the policy's `effects` says.
        Confined = "confined",
        /// Confined code wants to reach a host that no rule allows.
        NewHost = "new_host",
        /// The command asks that confined code may reach something more.
        Grant = "grant",
        /// The call needs a person, and the hook could not reach the server to ask one.
        Offline = "offline",
    }
}

named_enum! {
    /// Where a rule or setting comes from.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Layer {
        /// The project half of the account's policy: `mode`, the command rules, `tools` and `approve`.
        Project = "project",
        /// The permissions half of the account's policy.
        Permissions = "permissions",
        /// The checkout's `exeora.toml`.
        Exeora = "exeora.toml",
        /// The checkout's settings files, merged.
        Settings = "settings",
        /// The policy over every project.
        Baseline = "baseline",
    }
}

impl Layer {
    /// Its name for a person, to follow "in".
    #[doc(hidden)]
    pub const fn in_words(self) -> &'static str {
        match self {
            Self::Project | Self::Permissions => "the project’s policy",
            Self::Baseline => "the baseline",
            Self::Exeora => "exeora.toml",
            Self::Settings => "the checkout’s settings",
        }
    }

    /// Whether it comes from a file in the checkout.
    pub(crate) const fn is_local(self) -> bool {
        matches!(self, Self::Exeora | Self::Settings)
    }
}

/// The answer to one call, with its explanation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[must_use]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Verdict {
    /// What happens.
    pub decision: Decision,
    /// The cause of the decision.
    pub code: Code,
    /// Why in words, with what the agent may do instead and the rule's note.
    pub reason: String,
    /// The rule that decided, as it was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The layer that decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer: Option<Layer>,
    /// What the call does, over all of its parts.
    #[serde(default, skip_serializing_if = "Effects::is_empty")]
    pub effects: Effects,
    /// The most serious effect in a person's words, such as "`git reset --hard` discards uncommitted changes."
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stake: Option<String>,
    /// The effects that it asks for. A standing approval must show them in its own words.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Effects::is_empty")]
    pub asked_effects: Effects,
    /// Each simple command and redirection of a command that the policy had to read, or each file of a patch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    /// Problems in the local files.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// An allow that someone chose: the account's allow rules cover the whole call, or a plan was approved.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub explicit: bool,
    /// An ask whose every cause is `approve`, `default_mode`, `effect` or `new_host`. A standing approval may answer
    /// it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub routine: bool,
    /// What the command asks that its confined code may reach, beyond the policy's `grants`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<Grant>,
    /// Where the command must enter the sandbox, if it runs. It is not logged: the log has what the agent wrote.
    #[doc(hidden)]
    #[serde(skip)]
    pub confinement: Option<Confinement>,
    /// The records that the call was read by. Whatever reads it again to match its parts must use the same.
    #[cfg(feature = "judge")]
    #[doc(hidden)]
    #[serde(skip)]
    pub catalogue: crate::catalogue::Catalogue,
}

impl Verdict {
    /// A verdict with no rule, layer or parts.
    #[doc(hidden)]
    pub fn new(decision: Decision, code: Code, reason: impl Into<String>) -> Self {
        Self {
            decision,
            code,
            reason: reason.into(),
            rule: None,
            layer: None,
            effects: Effects::NONE,
            stake: None,
            asked_effects: Effects::NONE,
            parts: Vec::new(),
            warnings: Vec::new(),
            explicit: false,
            routine: false,
            grants: Vec::new(),
            confinement: None,
            #[cfg(feature = "judge")]
            catalogue: Default::default(),
        }
    }
}

/// One piece of a call, with the strictest finding of any layer about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Part {
    /// The simple command, redirection or path.
    pub text: String,
    /// Its bytes in the command. A piece of a quoted script has the span of the whole script, and a file has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<Range<usize>>,
    /// Where it is, if that is in a script or a recipe that the command runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<PartSource>,
    /// The decision for this piece alone.
    pub decision: Decision,
    /// The cause of the decision.
    pub code: Code,
    /// The rule that decided, as it was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The layer that decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer: Option<Layer>,
    /// The part's effects.
    #[serde(default, skip_serializing_if = "Effects::is_empty")]
    pub effects: Effects,
    /// Those of its effects that the policy asks for.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Effects::is_empty")]
    pub asked_effects: Effects,
}

/// The place of a [`Part`] in a file that the command runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartSource {
    /// The file, relative to the project's root if it is in the project. It is empty for inline code.
    pub file: String,
    /// The line in that file, from 1.
    pub line: u32,
    /// The part's index among all the steps of the call, of which a verdict lists only some.
    #[doc(hidden)]
    pub step: usize,
}
