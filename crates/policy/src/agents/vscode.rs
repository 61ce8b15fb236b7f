//! The agent of VS Code, which runs the hooks of Claude Code and Copilot CLI with tools of its own.

use serde_json::json;

use super::{Profile, items, renamed};
use crate::call::Call;
use crate::families::{
    BOOKKEEPING, EDIT, FETCH, INPUT, KILL, LIST, OUTPUT, SEARCH, SHELL, SUBAGENT, ToolRole, WEB_SEARCH, WRITE,
};

pub(super) const VSCODE: Profile = Profile {
    tools: &[
        SHELL.including(&["run_in_terminal", "create_and_run_task"]),
        LIST.including(&["list_dir", "file_search", "test_search", "read_project_structure"]),
        SEARCH.including(&["semantic_search", "search_workspace_symbols", "list_code_usages", "get_changed_files"]),
        OUTPUT.including(&["get_terminal_output", "get_task_output", "terminal_last_command", "terminal_selection"]),
        INPUT.including(&["send_to_terminal"]),
        KILL.including(&["kill_terminal"]),
        EDIT.including(&[
            "replace_string_in_file",
            "multi_replace_string_in_file",
            "insert_edit_into_file",
            "editFiles",
        ]),
        EDIT.including(&["edit_notebook_file"]).with_roles(&[ToolRole::EditsNotebook]),
        WRITE.including(&["create_file", "create_directory"]),
        FETCH.including(&["fetch_webpage"]),
        WEB_SEARCH.including(&["github_repo", "github_text_search"]),
        SUBAGENT.including(&["runSubagent", "search_subagent", "explore_subagent"]),
        BOOKKEEPING.including(&["manage_todo_list", "get_errors", "test_failure", "testFailure"]),
        BOOKKEEPING.including(&["get_vscode_api", "vscode_askQuestions"]),
    ],
    translate,
    settings: &[],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        "read_file" | "create_file" | "insert_edit_into_file" | "edit_notebook_file" => {
            renamed(call, &[("filePath", "file_path")])
        }
        "replace_string_in_file" => {
            renamed(call, &[("filePath", "file_path"), ("oldString", "old_string"), ("newString", "new_string")])
        }
        "create_directory" => renamed(call, &[("dirPath", "path")]),
        "grep_search" => renamed(call, &[("includePattern", "glob")]),
        "multi_replace_string_in_file" => {
            let edits = call.input.get("replacements")?.as_array().filter(|edits| !edits.is_empty())?;
            let edits = edits.iter().map(|edit| Call::new("replace_string_in_file", edit.clone()));
            Some(edits.flat_map(|edit| translate(&edit).unwrap_or_else(|| vec![edit])).collect())
        }
        "create_and_run_task" => task(call),
        "editFiles" => one_for_each(call, "files", "file_path"),
        "fetch_webpage" => one_for_each(call, "urls", "url"),
        _ => None,
    }
}

/// A task's command line. VS Code quotes an argument only if it holds a space.
fn task(call: &Call) -> Option<Vec<Call>> {
    let task = call.input.get("task")?;
    let mut command = task["command"].as_str()?.to_owned();
    for argument in task["args"].as_array().into_iter().flatten() {
        let argument = argument.as_str()?;
        let quote = if argument.contains(' ') { "'" } else { "" };
        command.extend([" ", quote, argument, quote]);
    }
    Some(vec![Call::new(&call.tool, json!({ "command": command, "cwd": call.input["workspaceFolder"] }))])
}

/// One call for each item of the input's `list`, with that item in `field`.
fn one_for_each(call: &Call, list: &str, field: &str) -> Option<Vec<Call>> {
    let calls = items(call.input.get(list)?).iter().map(|item| Call::new(&call.tool, json!({ field: item })));
    Some(calls.collect::<Vec<_>>()).filter(|calls| !calls.is_empty())
}
