//! What the lines of one transcript have said so far.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sayso_policy::{Call, Phase, ToolRole};
use serde_json::Value;

use super::PastCall;
use super::wrappers::as_written;
use crate::agents::Agent;

/// An id this long is random. A shorter one, such as a local model's `call_1`, comes back in other sessions.
const SHORTEST_UNIQUE_ID: usize = 20;

/// The project of a session that does not say where it was started.
const NOWHERE: &str = "/unknown-project";

pub(super) struct Conversation<'a> {
    agent: &'static Agent,
    pub(super) file: &'a Path,
    pub(super) session: Option<String>,
    pub(super) start: Option<Arc<Path>>,
    pub(super) cwd: Option<PathBuf>,
    pub(super) branch: Option<Arc<str>>,
    /// Names the present message or turn in a way that a copy of the transcript keeps.
    pub(super) mark: Option<String>,
    /// The time of the present line.
    pub(super) time: Option<String>,
    /// Codex records each command that it has run, apart from the model's request for it.
    pub(super) records_commands: bool,
    phase: Phase,
    /// The calls of the present line, each with a hash that only its copies share.
    pub(super) calls: Vec<(u64, PastCall)>,
}

impl<'a> Conversation<'a> {
    pub(super) const fn new(agent: &'static Agent, file: &'a Path) -> Self {
        Self {
            agent,
            file,
            session: None,
            start: None,
            cwd: None,
            branch: None,
            mark: None,
            time: None,
            records_commands: false,
            phase: Phase::Idle,
            calls: Vec::new(),
        }
    }

    /// Notes the directory that the agent is in, if the value is one. The first is where it was started.
    pub(super) fn move_to(&mut self, directory: &Value) {
        if let Some(directory) = directory.as_str().filter(|directory| !directory.is_empty()) {
            let directory = Path::new("/").join(directory);
            self.start.get_or_insert_with(|| directory.as_path().into());
            self.cwd = Some(directory);
        }
    }

    pub(super) fn check_out(&mut self, branch: &Value) {
        if branch.as_str() != self.branch.as_deref() {
            self.branch = branch.as_str().map(Arc::from);
        }
    }

    /// Adds a call that was made in the present directory. It fails if the values are not a call.
    pub(super) fn add(&mut self, id: &Value, tool: &str, input: Value) -> Option<()> {
        self.add_in(self.cwd.clone(), id.as_str(), tool, input)
    }

    pub(super) fn add_in(
        &mut self,
        cwd: Option<PathBuf>,
        id: Option<&str>,
        tool: &str,
        mut input: Value,
    ) -> Option<()> {
        if let Some(written) = input.get("command").and_then(Value::as_str).and_then(as_written) {
            input["command"] = written.into();
        }
        let call = Call::new(tool, input);
        if !call.in_common_form().iter().all(|part| part.input.is_object()) {
            return None;
        }
        let session = match &self.session {
            Some(session) => hash((self.agent.name, session)),
            None => hash(self.file),
        };
        let is_unique = id.is_some_and(|id| id.len() >= SHORTEST_UNIQUE_ID);
        // With no id and no mark, a call cannot be told from a copy, so each line counts.
        let mark = (!is_unique).then(|| self.mark.clone().ok_or((session, self.time.clone())));
        let identity = hash((self.agent.name, id, mark, &call.tool, &call.input));

        let phase = self.phase;
        if call.has_role(ToolRole::HandsInPlan) {
            self.phase = Phase::Implement;
        } else if call.starts_plan() {
            self.phase = Phase::Idle;
        }
        let start = self.start.clone().unwrap_or_else(|| Path::new(NOWHERE).into());
        let (agent, branch, time) = (self.agent, self.branch.clone(), self.time.clone());
        self.calls.push((identity, PastCall { agent, session, start, cwd, branch, phase, time, call }));
        Some(())
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
