//! opencode.

use super::{Profile, renamed};
use crate::call::Call;
use crate::families::{BOOKKEEPING, EDIT, FETCH, LIST, READ, SHELL, SKILL, SUBAGENT, WEB_SEARCH, WRITE};

/// Any plugin can change a call after Sayso's has seen it, and the settings can name more plugins.
const SETTINGS: &[&str] = &["plugins/", "plugin/", "opencode.json", "opencode.jsonc"];

/// The profile of opencode.
pub const OPENCODE: Profile = Profile {
    tools: &[
        SHELL.including(&["bash"]),
        READ.including(&["read", "lsp"]),
        LIST.including(&["list"]),
        EDIT.including(&["edit"]),
        WRITE.including(&["write"]),
        FETCH.including(&["webfetch"]),
        WEB_SEARCH.including(&["websearch"]),
        SUBAGENT.including(&["task"]),
        SKILL.including(&["skill"]),
        BOOKKEEPING.including(&["todowrite", "todoread", "question"]),
    ],
    translate,
    settings: &[(".config/opencode", SETTINGS), (".opencode", SETTINGS)],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        "bash" => renamed(call, &[("workdir", "cwd")]),
        "read" | "write" | "lsp" => renamed(call, &[("filePath", "file_path")]),
        "edit" => renamed(call, &[("filePath", "file_path"), ("oldString", "old_string"), ("newString", "new_string")]),
        "apply_patch" => renamed(call, &[("patchText", "command")]),
        "skill" => renamed(call, &[("name", "skill")]),
        _ => None,
    }
}
