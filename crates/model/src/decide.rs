//! A call submitted to the gate, and its final answer.

use std::collections::BTreeMap;
use std::mem::take;

use sayso_policy::{
    Code, Confinement, Decision, Destinations, Effects, Facts, PathLimits, Phase, Sources, Stake, Verdict,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ProjectId, Terms};

/// One tool call, with what the caller knows of its own disk. The server never reads that disk.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct DecideRequest {
    pub tool: String,
    pub input: Value,
    pub agent: Option<String>,
    pub session_id: Option<String>,
    pub tool_use_id: Option<String>,
    pub root: Option<String>,
    pub cwd: Option<String>,
    pub home: Option<String>,
    /// The text of each local file, by its path from the root.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// What the scripts and recipes that the command runs contain, as Sayso's own hook reads them.
    #[serde(default, skip_serializing_if = "Sources::is_empty")]
    #[cfg_attr(feature = "server", schema(value_type = Object))]
    pub sources: Sources,
    /// Where each absolute path in the call really leads, if a symlink is on the way.
    #[serde(default)]
    pub real_paths: BTreeMap<String, String>,
    /// The hosts of the databases that the command may use, and whether its push spares the default branch.
    #[serde(default, skip_serializing_if = "Destinations::is_empty")]
    #[cfg_attr(feature = "server", schema(value_type = Object))]
    pub destinations: Destinations,
    /// The project's other git worktrees.
    #[serde(default)]
    pub worktrees: Vec<String>,
    /// Sayso's own files and directories on the caller's machine.
    #[serde(default)]
    pub protected: Vec<String>,
    /// What deleting or overwriting each absolute path would really lose: `nothing`, `one_file`, `work` or `unsaved`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "server", schema(value_type = BTreeMap<String, String>))]
    pub stakes: BTreeMap<String, Stake>,
    /// Moves the session to this phase first. It must be no looser than the present one.
    #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
    pub phase: Option<Phase>,
    /// The client is about to prompt for this call itself, so ask a person unless one has just approved it.
    #[serde(default)]
    pub prompting: bool,
    /// With a machine's token, this names the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<ProjectId>,
    /// Failing that, this picks it: the checkout's git remote, or `HOST:DIRECTORY` if it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// The name of the caller's machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The version of Sayso on that machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Where a `git push` in the call would go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push_target: Option<String>,
    /// What the person last asked the agent to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// The caller could send `prompt`. If the server wants it, it answers 428, and the caller resends the request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_prompt: bool,
    /// The caller's sandbox works, and it will run the answer's `input` in place of this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub can_confine: bool,
    /// The caller could test its sandbox. If that matters, the server answers 428, and the caller resends the request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_confine: bool,
    /// Why the caller cannot confine, in words that follow "because".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_sandbox: Option<String>,
    /// The files of credentials whose secrets a search in the call would show, since the caller cannot mask them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exposed: Vec<String>,
    /// The call is a confined program's request for a host, and this is the program's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reached_by: Option<String>,
    /// That host is a package mirror, by the person's own settings.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_mirror: bool,
    /// What the call would discard, and whether undo covers it, in words for its card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<String>,
    /// The caller could send `loss`. If the server wants it, it answers 428, and the caller resends the request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub can_tell_loss: bool,
    /// The `tag` of the terms that the caller has, or empty. If the project's have another, the answer holds them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terms_tag: Option<String>,
}

impl DecideRequest {
    /// Takes out the facts that the engine judges with. The phase and pipe mode are not the caller's to say.
    pub fn take_facts(&mut self) -> Facts {
        Facts {
            root: self.root.take(),
            cwd: self.cwd.take(),
            home: self.home.take(),
            files: take(&mut self.files),
            sources: take(&mut self.sources),
            destinations: take(&mut self.destinations),
            real_paths: take(&mut self.real_paths),
            worktrees: take(&mut self.worktrees),
            protected: take(&mut self.protected),
            stakes: take(&mut self.stakes),
            phase: Phase::Idle,
            pipe: false,
            can_confine: self.can_confine || self.may_confine,
            no_sandbox: self.no_sandbox.take(),
            exposed: take(&mut self.exposed),
            reached_by: self.reached_by.take(),
            is_mirror: self.is_mirror,
        }
    }
}

/// A final answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Allow,
    Deny,
}

/// The answer to a call, which is sent once it is in the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Outcome {
    pub decision: Ruling,
    #[cfg_attr(feature = "server", schema(value_type = String))]
    pub code: Code,
    pub reason: String,
    /// A person, a standing approval, an approved plan or an allow rule said yes, so the client need not prompt.
    pub explicit: bool,
    /// Problems in the local files.
    pub warnings: Vec<String>,
    /// The row of the log that holds this answer.
    pub id: i64,
    /// The server stopped before anyone answered, so the caller should retry.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retry: bool,
    /// The project is only watched: the call is neither blocked nor approved, so leave it to the agent's own prompts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub watching: bool,
    /// With the code `timeout`: the person is away, so nobody would answer the agent's own prompt either.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub away: bool,
    /// What the call does.
    #[serde(default, skip_serializing_if = "Effects::is_empty")]
    #[cfg_attr(feature = "server", schema(value_type = Vec<String>))]
    pub effects: Effects,
    /// If some of the call is confined: the input that must run instead of the one that was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    /// The same as places in the command, for Sayso's own hook, which takes no command from a server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<Object>))]
    pub confinement: Option<Box<Confinement>>,
    /// If the call is confined: what the policy says about paths, for the sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<Object>))]
    pub limits: Option<Box<PathLimits>>,
    /// The policy keeps secrets from the agent, so the caller should mask them in the call's output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mask: bool,
    /// The project's terms, if the request had a `terms_tag` that is not theirs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<Object>))]
    pub terms: Option<Box<Terms>>,
    /// With a `terms_tag`: how long the server held the request. The rest of the caller's wait was the network's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_ms: Option<u64>,
}

impl Outcome {
    /// The answer that the row `id` gives its caller. Anything but an allow is a deny.
    pub fn of(id: i64, verdict: Verdict) -> Self {
        let Verdict { decision, code, reason, explicit, warnings, effects, .. } = verdict;
        let decision = if decision == Decision::Allow { Ruling::Allow } else { Ruling::Deny };
        Self {
            decision,
            code,
            reason,
            explicit: explicit && decision == Ruling::Allow,
            warnings,
            id,
            retry: false,
            watching: false,
            away: false,
            effects,
            input: None,
            confinement: None,
            limits: None,
            mask: false,
            terms: None,
            held_ms: None,
        }
    }
}

/// The body of every HTTP error.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Problem {
    /// The cause, in words.
    pub error: String,
    /// `unauthenticated`, `forbidden`, `not_found`, `invalid`, `conflict`, `stale`, `too_large`, `too_slow`,
    /// `prompt_wanted`, `sandbox_wanted`, `loss_wanted`, `too_many` or `unavailable`.
    pub code: String,
}

/// A list.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Items<T> {
    pub items: Vec<T>,
}
