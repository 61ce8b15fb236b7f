//! Qwen Code. It began as Gemini CLI, and has most of those tools.

use super::{Profile, renamed};
use crate::call::Call;
use crate::families::{BACKGROUND_SHELL, BOOKKEEPING, EDIT, KILL, SUBAGENT, ToolRole};

/// The profile of Qwen Code.
pub const QWEN: Profile = Profile {
    tools: &[
        BACKGROUND_SHELL.including(&["monitor"]),
        EDIT.including(&["notebook_edit"]).with_roles(&[ToolRole::EditsNotebook]),
        KILL.including(&["task_stop"]),
        SUBAGENT.including(&["agent"]),
        BOOKKEEPING.including(&["todo_write", "ask_user_question", "get_goal", "update_goal"]),
    ],
    translate,
    settings: &[
        (".qwen", &["settings.json", "trustedFolders.json"]),
        ("qwen-code", &["settings.json", "system-defaults.json"]),
    ],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        "run_shell_command" | "monitor" => renamed(call, &[("directory", "cwd")]),
        _ => None,
    }
}
