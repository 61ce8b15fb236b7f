//! Codex.

use super::{Profile, renamed};
use crate::call::Call;
use crate::families::{BOOKKEEPING, INPUT, READ, SHELL, SUBAGENT, ToolRole, WEB_SEARCH};

/// The profile of Codex.
pub const CODEX: Profile = Profile {
    tools: &[
        SHELL.including(&["exec_command"]),
        READ.including(&["view_image"]),
        INPUT.including(&["write_stdin"]).with_roles(&[ToolRole::Types, ToolRole::Polls]),
        WEB_SEARCH.including(&["web_search"]),
        SUBAGENT.including(&["spawn_agent"]),
        BOOKKEEPING.including(&["update_plan", "request_user_input", "list_agent_models", "tool_search"]),
    ],
    translate,
    settings: &[
        (".codex", &["hooks.json", "config.toml"]),
        ("etc/codex", &["config.toml", "managed_config.toml", "requirements.toml"]),
    ],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        "spawn_agent" => renamed(call, &[("agent_type", "subagent_type")]),
        _ => None,
    }
}
