//! One call on its way through the gate, and the verdict on it in one view.

use std::sync::Arc;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use super::mask::Masker;
use super::view::{Rules, View};
use super::{Caller, Error, Gate, Result, label, sessions};
use crate::model::{Context, DecideRequest, Entry, Pipe, ProjectId, Time};
use crate::policy::{Call, Code, Decision, Facts, PLAN_TOOL, Phase, Verdict};

/// A command this long is judged without holding up other calls.
const LONG_COMMAND: usize = 8 * 1024;

/// An input is read back inside other JSON, and readers stop at a depth of 128.
const DEEPEST_INPUT: usize = 64;

/// A checked request.
pub(super) struct Case {
    pub(super) project: ProjectId,
    pub(super) call: Call,
    pub(super) facts: Facts,
    pub(super) agent: String,
    pub(super) session_id: Option<String>,
    tool_use_id: Option<String>,
    wanted_phase: Option<Phase>,
    pub(super) prompting: bool,
}

/// A verdict, and what it rests on.
pub(super) struct Judged {
    pub(super) verdict: Verdict,
    pub(super) epoch: i64,
    pub(super) rules: Arc<Rules>,
    /// The phase that the call moves its session to.
    pub(super) moves_to: Option<Phase>,
    /// The person on whose behalf an ask was answered at once.
    pub(super) answered_by: Option<String>,
}

impl Case {
    pub(super) fn new(caller: &Caller, request: DecideRequest) -> Result<Self> {
        let project = caller.agent_project()?.clone();
        let optional = |what, text: Option<String>| {
            text.filter(|text| !text.is_empty()).map(|text| label(what, &text).map(String::from)).transpose()
        };
        let tool = label("tool", &request.tool)?;
        if !request.input.is_object() || depth(&request.input) > DEEPEST_INPUT {
            return Err(Error::invalid(format!("input must be a JSON object, nested at most {DEEPEST_INPUT} deep")));
        }
        let session_id = optional("session_id", request.session_id)?;
        if session_id.is_none() && (tool == PLAN_TOOL || request.phase.is_some()) {
            return Err(Error::invalid("a plan or a phase needs a session_id"));
        }
        Ok(Self {
            project,
            call: Call::new(tool, request.input),
            facts: Facts {
                root: request.root,
                cwd: request.cwd,
                home: request.home,
                files: request.files,
                real_paths: request.real_paths,
                worktrees: request.worktrees,
                protected: request.protected,
                phase: Phase::Idle,
                pipe: caller.credential().pipe != Pipe::Off,
            },
            agent: optional("agent", request.agent)?.unwrap_or_else(|| caller.credential().name.clone()),
            session_id,
            tool_use_id: optional("tool_use_id", request.tool_use_id)?,
            wanted_phase: request.phase,
            prompting: request.prompting,
        })
    }

    pub(super) fn session(&self) -> &str {
        self.session_id.as_deref().unwrap_or_default()
    }

    /// The call and its verdict as the log may hold them.
    pub(super) fn entry(&self, judged: &Judged) -> Entry {
        let Facts { root, cwd, home, real_paths, worktrees, protected, phase, pipe, files: _ } = &self.facts;
        let mut masker = Masker::default();
        // An approver must see all of what they approve.
        let mut input =
            if judged.verdict.decision == Decision::Ask { self.call.input.clone() } else { clipped(&self.call.input) };
        masker.input(&mut input);
        Entry {
            id: 0,
            created_at: Time::now(),
            project_id: self.project.clone(),
            agent: self.agent.clone(),
            person: None,
            machine: None,
            session_id: self.session_id.clone(),
            tool_use_id: self.tool_use_id.clone(),
            tool: self.call.tool.clone(),
            input,
            context: Context {
                root: root.clone(),
                cwd: cwd.clone(),
                home: home.clone(),
                real_paths: real_paths
                    .iter()
                    .filter(|(path, _)| !masker.holds_secret(path))
                    .map(|(a, b)| (a.clone(), b.clone()))
                    .collect(),
                worktrees: worktrees.clone(),
                protected: protected.clone(),
                phase: *phase,
                pipe: *pipe,
            },
            verdict: masker.verdict(judged.verdict.clone()),
            policy_revision: judged.rules.book.revision,
            ask_id: None,
            answered_by: judged.answered_by.clone(),
            waited_ms: None,
        }
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The input with each text cut to the length of the longest command.
fn clipped(input: &Value) -> Value {
    const LONGEST: usize = 256 * 1024;
    match input {
        Value::String(text) if text.len() > LONGEST => {
            let kept = &text[..text.floor_char_boundary(LONGEST)];
            format!("{kept}… ({} more bytes were not logged)", text.len() - kept.len()).into()
        }
        Value::Array(items) => items.iter().map(clipped).collect(),
        Value::Object(fields) => {
            Value::Object(fields.iter().map(|(key, value)| (key.clone(), clipped(value))).collect())
        }
        other => other.clone(),
    }
}

impl Judged {
    /// Gives another answer, and keeps the explanation of how it came to that.
    pub(super) fn overrule(&mut self, decision: Decision, code: Code, reason: impl Into<String>) {
        overrule(&mut self.verdict, decision, code, reason);
    }
}

pub(super) fn overrule(verdict: &mut Verdict, decision: Decision, code: Code, reason: impl Into<String>) {
    (verdict.decision, verdict.code, verdict.reason) = (decision, code, reason.into());
    verdict.explicit = decision == Decision::Allow;
    verdict.routine = false;
}

impl Gate {
    /// The session's state, then the policy, then the standing approvals.
    pub(super) async fn judge(&self, view: &View, caller: &Caller, case: &mut Case) -> Result<Judged> {
        let rules = self.rules(view, caller.agent_project()?).await?;
        let session = self.session_in(view, &case.project, case.session()).await?;
        let judged =
            |verdict| Judged { verdict, epoch: view.epoch, rules: rules.clone(), moves_to: None, answered_by: None };
        let refused = |code, reason: &str| Ok(judged(Verdict::new(Decision::Deny, code, reason)));

        case.facts.phase = sessions::phase_for(&session, caller);
        if session.paused {
            return refused(Code::Paused, "A person has paused this session. Stop, and wait for them.");
        }
        let planning_anew = case.call.tool == "EnterPlanMode";
        // A new plan ends what the last one allowed.
        let wanted = case.wanted_phase.or((planning_anew && case.facts.phase.is_approved()).then_some(Phase::Explore));
        let moves_to = wanted.filter(|phase| *phase != case.facts.phase);
        if let Some(phase) = moves_to {
            if sessions::looseness(phase) > sessions::looseness(case.facts.phase) {
                let reason =
                    format!("Only a person can move a session from {} to {phase}. Hand in a plan.", case.facts.phase);
                return refused(Code::InvalidCall, &reason);
            }
            if !planning_anew {
                case.facts.phase = phase;
            }
        }

        let judge = || {
            let mut judged = Judged { moves_to, ..judged(rules.engine.judge(&case.call, &case.facts)) };
            if let Some(standing) = rules.standing.answer(case, &judged.verdict) {
                let reason = format!("{} has approved calls that match {}.", standing.created_by, standing.rule);
                judged.overrule(Decision::Allow, Code::StandingApproval, reason);
                judged.verdict.rule = Some(standing.rule.clone());
                judged.answered_by = Some(standing.created_by.clone());
            }
            judged
        };
        let long = case.call.command().is_some_and(|command| command.len() > LONG_COMMAND);
        Ok(if long { tokio::task::block_in_place(judge) } else { judge() })
    }

    /// Stands for one exact call of one token, and tells nothing of the secrets in it.
    pub(super) fn fingerprint(&self, caller: &Caller, case: &Case) -> String {
        let mut input = case.call.input.clone();
        input.sort_all_objects();
        let call = serde_json::json!([
            caller.credential().id,
            case.session_id,
            case.call.tool,
            input,
            case.facts.root,
            case.facts.cwd
        ]);
        signature(self.signing_key(), call.to_string().as_bytes())
    }
}

/// HMAC-SHA256, in hex.
pub(super) fn signature(key: &[u8], message: &[u8]) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    hex::encode(mac.chain_update(message).finalize().into_bytes())
}
