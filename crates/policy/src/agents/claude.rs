//! Claude Code. Its tools are the ones that policies are written in.

use super::{Profile, renamed};
use crate::call::Call;
use crate::families::MONITOR_SOCKET;

/// The profile of Claude Code.
pub const CLAUDE: Profile = Profile {
    tools: &[],
    translate,
    settings: &[
        (".claude", &["settings.json", "settings.local.json"]),
        ("claude-code", &["managed-settings.json", "managed-settings.d/"]),
        ("ClaudeCode", &["managed-settings.json", "managed-settings.d/"]),
    ],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        "LSP" => renamed(call, &[("filePath", "file_path")]),
        "Monitor" => monitor(call),
        _ => None,
    }
}

/// `Monitor` takes a WebSocket's address in place of a command, and that is a fetch.
fn monitor(call: &Call) -> Option<Vec<Call>> {
    let (rest, socket) = call.without_field("ws")?;
    let fetch = Call::new(MONITOR_SOCKET, rest.with_field("url", socket["url"].as_str()?).input);
    Some([fetch].into_iter().chain(rest.text("command").is_some().then_some(rest)).collect())
}
