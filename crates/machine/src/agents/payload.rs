//! The messages between an agent and its hook, in a form that all agents share.

use std::path::PathBuf;

use anyhow::ensure;
use sayso_model::CallResult;
use sayso_policy::{Call, Kind};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::ending;

/// Why the agent ran the hook.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Moment {
    #[default]
    BeforeCall,
    /// The agent is about to show its own prompt for the call.
    BeforePrompt,
}

/// What an agent tells its hook.
#[derive(Default)]
pub(super) struct Payload {
    pub(super) call: Call,
    pub(super) moment: Moment,
    /// The call is not Sayso's to judge.
    pub(super) is_exempt: bool,
    /// The agent is in its own plan mode, in which it changes nothing unasked.
    pub(super) is_planning: bool,
    /// The call asks to run outside the agent's own sandbox.
    pub(super) leaves_own_sandbox: bool,
    /// How the call ended, if it has run already.
    pub(super) ending: Option<CallResult>,
    /// What the tool answered, if it has run and the agent shows that.
    pub(super) response: Value,
    pub(super) session_id: Option<String>,
    pub(super) tool_use_id: Option<String>,
    /// The call's working directory. The model chooses it, so it must never select the project.
    pub(super) cwd: Option<PathBuf>,
    /// The directory where the person started the agent, if the payload is what says so.
    pub(super) start: Option<PathBuf>,
    /// The file in which the agent records the conversation.
    pub(super) transcript: Option<PathBuf>,
    /// The person's latest prompt, if the payload itself holds it.
    pub(super) prompt: Option<String>,
}

impl Payload {
    /// Parses Claude Code's payload format, which most agents share. `event` is the agent's name for the hook event.
    pub(super) fn in_claudes_form(sent: &Value, event: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Sent {
            hook_event_name: Option<String>,
            tool_name: String,
            tool_input: Value,
            session_id: Option<String>,
            tool_use_id: Option<String>,
            cwd: Option<PathBuf>,
            transcript_path: Option<PathBuf>,
        }
        let Sent { hook_event_name, tool_name, tool_input, session_id, tool_use_id, cwd, transcript_path } =
            Sent::deserialize(sent)?;
        let given = hook_event_name.as_deref().unwrap_or(event);
        ensure!(given == event || ending::event_of(sent).is_some(), "this hook answers {event}, not {given}");
        Ok(Self {
            is_planning: matches!(sent["permission_mode"].as_str(), Some("plan" | "spec")),
            leaves_own_sandbox: tool_input["dangerouslyDisableSandbox"] == true
                || tool_input["sandbox_permissions"] == "require_escalated",
            call: Call::new(tool_name, tool_input),
            response: sent["tool_response"].clone(),
            session_id,
            tool_use_id,
            cwd,
            transcript: transcript_path,
            ..Self::default()
        })
    }

    /// Renames a tool called `SERVER`, the separator and `TOOL` to Claude Code's form, so that one rule covers every
    /// agent.
    pub(super) fn with_mcp_separator(mut self, separator: &str) -> Self {
        if let Some((server, tool)) = self.call.tool.split_once(separator).filter(|(server, _)| *server != "mcp") {
            self.call.tool = mcp_tool(server, tool);
        }
        self
    }

    /// Like [`Self::with_mcp_separator`], for a separator that other names contain too. The list of servers says where
    /// to split.
    pub(super) fn with_mcp_servers(mut self, servers: &[String], separator: char) -> Self {
        let split =
            |server: &String| Some((server.clone(), self.call.tool.strip_prefix(server)?.strip_prefix(separator)?));
        let longest = servers.iter().filter_map(split).max_by_key(|(server, _)| server.len());
        // A server called `apply` or `read` must not turn one of the agent's own tools into an unknown one.
        if let Some((server, tool)) = longest.filter(|_| self.call.kind() == Kind::Unknown) {
            self.call.tool = mcp_tool(&server, tool);
        }
        self
    }
}

pub(crate) fn mcp_tool(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

/// What a hook tells its agent.
pub(super) enum Reply {
    /// No objection. The agent goes on as it would without Sayso, its own prompts included.
    Silent,
    /// A person or a rule explicitly allowed the call, so the agent need not prompt.
    Allow {
        reason: String,
        call: Call,
    },
    /// This input must run in place of the agent's own.
    Changed {
        reason: String,
        input: Value,
        /// Without this, the agent still decides by itself whether to prompt.
        approves: bool,
    },
    Deny(String),
}

/// Adds a notice for the person to an answer, in the format of Claude Code and the agents that follow it.
pub(super) fn with_system_message(mut answer: Option<Value>, notice: Option<&str>) -> Option<Value> {
    if let Some(notice) = notice {
        answer.get_or_insert_with(|| Map::new().into())["systemMessage"] = notice.into();
    }
    answer
}
