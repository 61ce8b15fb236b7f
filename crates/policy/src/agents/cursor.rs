//! Cursor, from its documentation.

use super::{Profile, renamed};
use crate::call::Call;
use crate::families::{EDIT, READ, SHELL};

/// The profile of Cursor.
pub const CURSOR: Profile = Profile {
    tools: &[SHELL.including(&["Shell"]), READ.including(&["ReadLints"]), EDIT.including(&["StrReplace", "Delete"])],
    translate,
    settings: &[(".cursor", &["hooks.json"]), ("etc/cursor", &["hooks.json"])],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        "Shell" => renamed(call, &[("working_directory", "cwd")]),
        // Cursor does not say which server the tool belongs to.
        name => Some(vec![Call::new(format!("mcp__cursor__{}", name.strip_prefix("MCP:")?), call.input.clone())]),
    }
}
