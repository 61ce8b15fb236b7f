//! Factory Droid.

use super::{Profile, renamed};
use crate::call::Call;
use crate::families::{BOOKKEEPING, FETCH, SHELL, WRITE};

/// The profile of Factory Droid.
pub const DROID: Profile = Profile {
    tools: &[
        SHELL.including(&["Execute"]),
        WRITE.including(&["Create"]),
        FETCH.including(&["FetchUrl"]),
        BOOKKEEPING.including(&["AskUser"]),
    ],
    translate,
    settings: &[(".factory", &["hooks.json", "settings.json", "settings.local.json"])],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        "ApplyPatch" => Some(vec![Call::new("apply_patch", call.input.clone())]),
        "Edit" => renamed(call, &[("old_str", "old_string"), ("new_str", "new_string")]),
        "LS" => renamed(call, &[("directory_path", "path")]),
        "Glob" => renamed(call, &[("folder", "path"), ("patterns", "pattern")]),
        "Grep" => renamed(call, &[("glob_pattern", "glob")]),
        _ => None,
    }
}
