//! The agent of VS Code, which runs the hooks of Claude Code and Copilot CLI with tools of its own.

use serde_json::json;

use super::{Profile, items, renamed};
use crate::call::Call;
use crate::families::{BOOKKEEPING, EDIT, FETCH, LIST, OUTPUT, SEARCH, SHELL, SUBAGENT, WRITE};

pub(super) const VSCODE: Profile = Profile {
    tools: &[
        SHELL.including(&["run_in_terminal"]),
        LIST.including(&["list_dir", "file_search"]),
        SEARCH.including(&["semantic_search"]),
        OUTPUT.including(&["get_terminal_output"]),
        EDIT.including(&[
            "replace_string_in_file",
            "multi_replace_string_in_file",
            "insert_edit_into_file",
            "editFiles",
        ]),
        WRITE.including(&["create_file", "create_directory"]),
        FETCH.including(&["fetch_webpage"]),
        SUBAGENT.including(&["runSubagent"]),
        BOOKKEEPING.including(&["manage_todo_list", "get_errors"]),
    ],
    translate,
    settings: &[],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        "read_file" | "create_file" | "insert_edit_into_file" => renamed(call, &[("filePath", "file_path")]),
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
        "editFiles" => one_for_each(call, "files", "file_path"),
        "fetch_webpage" => one_for_each(call, "urls", "url"),
        _ => None,
    }
}

/// One call for each item of the input's `list`, with that item in `field`.
fn one_for_each(call: &Call, list: &str, field: &str) -> Option<Vec<Call>> {
    let calls = items(call.input.get(list)?).iter().map(|item| Call::new(&call.tool, json!({ field: item })));
    Some(calls.collect::<Vec<_>>()).filter(|calls| !calls.is_empty())
}
