//! A call that has been checked, and what the log may hold of it.

use std::time::Instant;

use sayso_model::{Context, DecideRequest, Entry, LONGEST_ORIGIN, Pipe, ProjectId, Time, UNNAMED_SESSION, clip_text};
use sayso_policy::{Call, Decision, Facts, PLAN_TOOL, Phase, visible};
use serde_json::Value;

use super::bodies::without_bodies;
use super::judge::Judgement;
use super::mask::Masker;
use super::offline::Offline;
use crate::accounts::Caller;
use crate::crypto::{hash_of, signature};
use crate::error::{Error, Result, checked_name, checked_text};

/// An input is read back inside other JSON, and readers stop at a depth of 128.
const DEEPEST_INPUT: usize = 64;
/// A call that takes more memory than this counts against the budget for waiting calls.
const LARGEST_SMALL_CALL: usize = 48 * 1024;
const LONGEST_DETAIL: usize = 256;
const LONGEST_PROMPT: usize = 4096;

pub(super) struct CheckedCall {
    /// The caller as of the call's arrival. Its rights are read again for each verdict.
    pub(super) caller: Caller,
    pub(super) target: Target,
    pub(super) call: Call,
    /// The phase comes from the session, and is left idle here.
    pub(super) facts: Facts,
    pub(super) agent: String,
    pub(super) session_id: Option<String>,
    /// Stands in for a missing `session_id`, so that each agent in each directory is listed and paused by itself.
    pub(super) unnamed_session: Option<String>,
    pub(super) tool_use_id: Option<String>,
    pub(super) wanted_phase: Option<Phase>,
    pub(super) prompting: bool,
    /// The facts say that the caller can confine, but it has yet to try its sandbox.
    pub(super) sandbox_is_untried: bool,
    /// Sayso's own executor will run the call. No agent's prompt stands behind the gate then, so it is never only watched.
    pub(super) is_for_executor: bool,
    pub(super) details: Details,
    /// The tag of the terms that the caller has, if it keeps any.
    pub(super) terms_tag: Option<String>,
    pub(super) arrived_at: Instant,
    pub(super) offline: Option<Offline>,
    /// Roughly how many bytes of memory the call takes.
    pub(super) size: usize,
}

/// How a call finds its project.
pub(super) enum Target {
    Project(ProjectId),
    /// The project that owns this origin, or else the catch-all.
    Origin(String),
}

/// Context for the approver. No verdict depends on it, so a long value is truncated and not refused.
pub(super) struct Details {
    pub(super) host: Option<String>,
    pub(super) version: Option<String>,
    pub(super) branch: Option<String>,
    pub(super) push_target: Option<String>,
    /// With its secrets masked.
    pub(super) prompt: Option<String>,
    /// The caller has a prompt that it has not sent.
    pub(super) offers_prompt: bool,
    pub(super) loss: Option<String>,
    /// The caller could say what would be lost, and has not.
    pub(super) offers_loss: bool,
}

impl CheckedCall {
    pub(super) fn new(caller: &Caller, mut request: DecideRequest) -> Result<Self> {
        let (target, details) = (Target::of(caller, &request)?, Details::take_from(&mut request));
        let facts = request.take_facts();
        let optional = |what, text: Option<String>| {
            text.filter(|text| !text.is_empty()).map(|text| checked_name(what, &text).map(String::from)).transpose()
        };
        let tool = checked_name("tool", &request.tool)?;
        if !request.input.is_object() || depth(&request.input) > DEEPEST_INPUT {
            return Err(Error::invalid(format!("input must be a JSON object, nested at most {DEEPEST_INPUT} deep")));
        }
        let session_id = optional("session_id", request.session_id)?;
        if session_id.is_none() && (tool == PLAN_TOOL || request.phase.is_some()) {
            return Err(Error::invalid("a plan or a phase needs a session_id"));
        }
        let mut facts = Facts { pipe: caller.credential().pipe != Pipe::Off, ..facts };
        facts.reached_by = optional("reached_by", facts.reached_by)?;
        facts.no_sandbox.iter_mut().for_each(|cause| clip_text(cause, LONGEST_DETAIL));
        let agent = optional("agent", request.agent)?.unwrap_or_else(|| caller.credential().name.clone());
        let unnamed_session = session_id.is_none().then(|| {
            let identity = serde_json::json!([caller.credential().person_id, agent, details.host, facts.root]);
            format!("{UNNAMED_SESSION}{}", &hash_of(&identity.to_string())[..12])
        });
        Ok(Self {
            caller: caller.clone(),
            target,
            size: size_of_input(&request.input) + size_of_facts(&facts),
            call: Call::new(tool, request.input),
            facts,
            agent,
            unnamed_session,
            session_id,
            tool_use_id: optional("tool_use_id", request.tool_use_id)?,
            wanted_phase: request.phase,
            prompting: request.prompting,
            sandbox_is_untried: request.may_confine && !request.can_confine,
            is_for_executor: false,
            details,
            terms_tag: request.terms_tag,
            arrived_at: Instant::now(),
            offline: None,
        })
    }

    pub(super) fn for_executor(caller: &Caller, request: DecideRequest) -> Result<Self> {
        Ok(Self { is_for_executor: true, ..Self::new(caller, request)? })
    }

    pub(super) fn session(&self) -> &str {
        self.session_id.as_deref().or(self.unnamed_session.as_deref()).unwrap_or_default()
    }

    pub(super) const fn is_large(&self) -> bool {
        self.size > LARGEST_SMALL_CALL
    }

    /// The prompt, if there is one and the project keeps them.
    pub(super) fn prompt(&self, judgement: &Judgement) -> Option<String> {
        self.details.prompt.clone().filter(|prompt| !prompt.is_empty() && !judgement.project().settings.omit_prompts)
    }

    /// A keyed hash of one exact call of one token. It reveals none of the call's secrets.
    pub(super) fn fingerprint(&self, key: &[u8]) -> String {
        let (token, Facts { root, cwd, .. }) = (&self.caller.credential().id, &self.facts);
        let mut call = serde_json::json!([token, self.session_id, self.call.tool, self.call.input, root, cwd]);
        call.sort_all_objects();
        signature(key, call.to_string().as_bytes())
    }

    /// The input that an approver must see, if `entry` is an ask's row that lacks some of it.
    pub(super) fn input_to_hold(&self, judgement: &Judgement, entry: &Entry) -> Option<Value> {
        if !judgement.is_hidden() || entry.verdict.decision != Decision::Ask {
            return None;
        }
        let mut input = self.call.input.clone();
        Masker::for_call(&self.call).input(&mut input);
        (input != entry.input).then_some(input)
    }

    /// The call and its verdict as the log may hold them, and the masker that knows their secrets.
    pub(super) fn entry(&self, judgement: &Judgement) -> (Entry, Masker) {
        let Facts {
            root,
            cwd,
            home,
            real_paths,
            worktrees,
            protected,
            pipe,
            can_confine,
            reached_by,
            phase: _,
            files: _,
            stakes,
            sources: _,
            destinations: _,
            no_sandbox: _,
            exposed: _,
            is_mirror: _,
        } = &self.facts;
        let mut masker = Masker::for_call(&self.call);
        // An approver must see all of what they approve.
        let is_asked = judgement.verdict.decision == Decision::Ask;
        let mut input = if is_asked { self.call.input.clone() } else { for_the_log(&self.call.input) };
        masker.input(&mut input);
        if judgement.is_hidden() {
            input = without_bodies(&self.call.tool, input);
        }
        let mut real_paths = real_paths.clone();
        real_paths.retain(|path, _| !masker.holds_secret(path));
        let mut stakes = stakes.clone();
        stakes.retain(|key, _| !masker.holds_secret(key));
        let entry = Entry {
            id: 0,
            created_at: Time::now(),
            project_id: judgement.project().id.clone(),
            agent: self.agent.clone(),
            person: Some(self.caller.credential().person.clone()),
            machine: self.details.host.clone(),
            session_id: self.session_id.clone(),
            tool_use_id: self.tool_use_id.clone(),
            tool: self.call.tool.clone(),
            input,
            context: Context {
                root: root.clone(),
                cwd: cwd.clone(),
                home: home.clone(),
                real_paths,
                worktrees: worktrees.clone(),
                protected: protected.clone(),
                stakes,
                phase: judgement.phase,
                pipe: *pipe,
                can_confine: *can_confine,
                reached_by: reached_by.clone(),
                unnamed_session: self.unnamed_session.clone(),
                person_id: Some(self.caller.credential().person_id.clone()),
                shared: judgement.is_shared(),
                prompting: self.prompting,
                // A prompt's call has a row of its own, so the prompt must not count as a second ask.
                would: judgement.would.map(|would| if self.prompting { Decision::Allow } else { would }),
                offline: self.offline.as_ref().map(|offline| offline.judged_at.clone()),
                facts_id: None,
                digest: None,
            },
            verdict: masker.verdict(judgement.verdict.clone()),
            policy_revision: self
                .offline
                .as_ref()
                .map_or(judgement.project().revision, |offline| offline.policy_revision),
            ask_id: None,
            answered_by: judgement.answered_by.clone(),
            waited_ms: None,
        };
        (entry, masker)
    }
}

impl Target {
    pub(super) const fn origin(&self) -> Option<&String> {
        match self {
            Self::Origin(origin) => Some(origin),
            Self::Project(_) => None,
        }
    }
    /// A project's own token cannot choose another.
    fn of(caller: &Caller, request: &DecideRequest) -> Result<Self> {
        Ok(match (caller.agent_scope()?.or(request.project.as_ref()), &request.origin) {
            (Some(project), _) => Self::Project(checked_name("project", project)?.to_owned().into()),
            (None, Some(origin)) => Self::Origin(checked_text("origin", origin, LONGEST_ORIGIN)?.into()),
            (None, None) => Self::Project(ProjectId::catch_all()),
        })
    }
}

impl Details {
    fn take_from(request: &mut DecideRequest) -> Self {
        let tidy = |text: &mut Option<String>, longest| {
            let mut text = text.take()?;
            Masker::default().text(&mut text);
            clip_text(&mut text, longest);
            Some(text)
        };
        let line = |text| {
            tidy(text, LONGEST_DETAIL).map(|text| visible(text.trim()).into_owned()).filter(|text| !text.is_empty())
        };
        Self {
            offers_prompt: request.has_prompt && request.prompt.is_none(),
            offers_loss: request.can_tell_loss && request.loss.is_none(),
            loss: tidy(&mut request.loss, LONGEST_PROMPT).map(|text| visible(&text).into_owned()),
            host: line(&mut request.host),
            version: line(&mut request.version),
            branch: line(&mut request.branch),
            push_target: line(&mut request.push_target),
            prompt: tidy(&mut request.prompt, LONGEST_PROMPT),
        }
    }
}

fn size_of_input(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(size_of_input).sum(),
            Value::Object(fields) => fields.iter().map(|(name, value)| name.len() + size_of_input(value)).sum(),
            Value::Null | Value::Bool(_) | Value::Number(_) => 0,
        }
}

fn size_of_facts(facts: &Facts) -> usize {
    let pairs = facts.files.iter().chain(&facts.real_paths).flat_map(|(key, value)| [key, value]);
    let paths = facts.root.iter().chain(&facts.cwd).chain(&facts.home).chain(&facts.worktrees).chain(&facts.protected);
    let hosts = facts.destinations.files.values().chain([&facts.destinations.environment]).flatten();
    let hosts = hosts.flat_map(|(name, host)| [name, host]).chain(facts.destinations.files.keys());
    let scripts =
        facts.sources.values().flat_map(|source| &source.passages).flat_map(|passage| [&passage.text, &passage.file]);
    pairs
        .chain(paths)
        .chain(facts.stakes.keys())
        .chain(&facts.exposed)
        .chain(facts.sources.keys())
        .chain(scripts)
        .chain(hosts)
        .map(|text| size_of::<String>() + text.len())
        .sum()
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The input with each text cut to the length of the longest command.
pub(super) fn for_the_log(input: &Value) -> Value {
    const LONGEST: usize = 256 * 1024;
    match input {
        Value::String(text) if text.len() > LONGEST => {
            let kept = &text[..text.floor_char_boundary(LONGEST)];
            format!("{kept}… ({} more bytes were not logged)", text.len() - kept.len()).into()
        }
        Value::Array(items) => items.iter().map(for_the_log).collect(),
        Value::Object(fields) => {
            Value::Object(fields.iter().map(|(key, value)| (key.clone(), for_the_log(value))).collect())
        }
        other => other.clone(),
    }
}
