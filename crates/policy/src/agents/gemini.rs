//! Gemini CLI.

use super::{Profile, renamed};
use crate::call::Call;
use crate::families::{
    BOOKKEEPING, EDIT, FETCH, LIST, OUTPUT, READ, SEARCH, SHELL, SKILL, SUBAGENT, ToolRole, WEB_SEARCH,
};

/// The profile of Gemini CLI.
pub const GEMINI: Profile = Profile {
    tools: &[
        SHELL.including(&["run_shell_command"]),
        READ.including(&["read_many_files"]),
        LIST.including(&["glob", "list_directory"]),
        SEARCH.including(&["grep_search", "search_file_content"]),
        OUTPUT.including(&["read_background_output"]),
        EDIT.including(&["replace"]),
        FETCH.including(&["web_fetch"]).with_roles(&[ToolRole::Fetches, ToolRole::FetchesFromPrompt]),
        WEB_SEARCH.including(&["google_web_search"]),
        SUBAGENT.including(&["invoke_agent"]),
        SKILL.including(&["activate_skill"]),
        BOOKKEEPING.including(&["enter_plan_mode"]).with_roles(&[ToolRole::StartsPlan]),
        BOOKKEEPING.including(&["write_todos", "update_topic", "ask_user", "complete_task", "get_internal_docs"]),
        BOOKKEEPING.including(&["list_background_processes", "tracker_create_task", "tracker_update_task"]),
        BOOKKEEPING.including(&[
            "tracker_get_task",
            "tracker_list_tasks",
            "tracker_add_dependency",
            "tracker_visualize",
        ]),
    ],
    translate,
    settings: &[
        (".gemini", &["settings.json", "trustedFolders.json"]),
        ("gemini-cli", &["settings.json", "system-defaults.json"]),
        ("GeminiCli", &["settings.json", "system-defaults.json"]),
    ],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        "invoke_agent" => renamed(call, &[("agent_name", "subagent_type")]),
        "activate_skill" => renamed(call, &[("name", "skill")]),
        _ => None,
    }
}
