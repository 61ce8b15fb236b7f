//! GitHub Copilot CLI. Its hook hears Claude Code's names for most tools, with fields of its own.

use serde_json::json;

use super::{Profile, items, renamed};
use crate::call::Call;
use crate::families::{BOOKKEEPING, INPUT, KILL, OUTPUT, READ, SEARCH, WRITE};

/// The profile of GitHub Copilot CLI.
pub const COPILOT: Profile = Profile {
    tools: &[
        READ.including(&["view"]),
        SEARCH.including(&["rg"]),
        WRITE.including(&["create"]),
        OUTPUT.including(&["read_bash", "read_agent"]),
        INPUT.including(&["write_bash"]),
        KILL.including(&["stop_bash"]),
        BOOKKEEPING.including(&["list_bash", "list_agents", "report_intent", "fetch_copilot_cli_documentation"]),
    ],
    translate,
    settings: &[
        (".copilot", &["hooks/", "settings.json", "config.json"]),
        (".github/copilot", &["settings.json", "settings.local.json"]),
        (".github/hooks", &["/"]),
    ],
};

/// A search of more directories than this is judged as one call, with `paths` left as a list.
const MOST_SEARCHES: usize = 16;

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        // With some models, the whole input is the text of a patch.
        "Edit" | "apply_patch" if call.input.is_string() => {
            Some(vec![Call::new("apply_patch", json!({ "command": call.input }))])
        }
        "Edit" => renamed(call, &[("old_str", "old_string"), ("new_str", "new_string")]),
        "Write" | "create" => renamed(call, &[("file_text", "content")]),
        "Agent" | "task" => renamed(call, &[("agent_type", "subagent_type")]),
        "Grep" | "Glob" | "rg" => searches(call),
        _ => None,
    }
}

/// One search for each of `paths`, so that the pattern is read from there.
fn searches(call: &Call) -> Option<Vec<Call>> {
    let paths = items(call.input.get("paths")?);
    let search = |path: &serde_json::Value| renamed(&call.with_field("paths", path.clone()), &[("paths", "path")]);
    (1..=MOST_SEARCHES).contains(&paths.len()).then(|| paths.iter().filter_map(search).flatten().collect())
}
