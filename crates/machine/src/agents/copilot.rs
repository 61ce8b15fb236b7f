//! GitHub Copilot CLI.

use serde_json::Value;

use super::install::{Entries, HookPlace};
use super::payload::Payload;
use super::switches::{Scene, Switch, files_in, settings};
use super::{Agent, USUAL, claude, ending, path_variable, transcript};

const START_VARIABLE: &str = "COPILOT_PROJECT_DIR";

pub(super) const AGENT: Agent = Agent {
    name: "copilot",
    title: "GitHub Copilot CLI",
    profile: &sayso_policy::profiles::COPILOT,
    moved_by: Some(("COPILOT_HOME", "")),
    project_directories: &[".github/copilot", ".github/hooks"],
    rewritable_tool: Some("Bash"),
    // The event must be spelled as Claude Code's is. Under Copilot's own spelling the hook gets another payload.
    places: |directory| {
        let entries = Entries { timeout_field: "timeoutSec", ..Entries::FLAT };
        vec![HookPlace::Entries(directory.join("hooks/sayso.json"), entries)]
    },
    switches,
    more_hook_files: |directory, root| {
        let claudes = ["settings.json", "settings.local.json"].map(|name| root.join(".claude").join(name));
        [files_in(&directory.join("hooks"), "json"), files_in(&root.join(".github/hooks"), "json"), claudes.into()]
            .concat()
    },
    start_variable: Some(START_VARIABLE),
    read,
    latest_prompt: |payload| {
        transcript::latest_prompt(payload.transcript.as_deref(), |line| {
            (line["type"] == "user.message").then(|| &line["data"]["content"])
        })
    },
    exit_status: |sent| ending::number_after("with exit code ", &sent["tool_result"]["text_result_for_llm"]),
    tell: |answer, _, text| answer["additionalContext"] = text.into(),
    ..USUAL
};

fn read(sent: &Value) -> anyhow::Result<Payload> {
    let mut payload = Payload::in_claudes_form(sent, claude::CALL_EVENT)?;
    let directory = AGENT.directory()?;
    payload.transcript =
        payload.session_id.as_ref().map(|id| directory.join(format!("session-state/{id}/events.jsonl")));
    // Only an MCP tool has a dash in its name, after the server's name. If no settings file lists the server, its name
    // is taken to end at the first dash.
    if payload.call.tool.contains('-') {
        let start = path_variable(START_VARIABLE).unwrap_or_default();
        let files = [directory.join("mcp-config.json"), start.join(".mcp.json"), start.join(".github/mcp.json")];
        let lists = files.iter().filter_map(|file| settings(file)?["mcpServers"].as_object().cloned());
        let mut servers: Vec<String> = lists.flatten().map(|(name, _)| name).collect();
        servers.push("github-mcp-server".to_owned());
        servers.extend(payload.call.tool.split('-').next().map(str::to_owned));
        payload = payload.with_mcp_servers(&servers, '-');
    }
    Ok(payload)
}

fn switches(scene: &Scene) -> Vec<Switch> {
    let own = ["config.json", "settings.json"].map(|name| scene.directory.join(name));
    let in_checkout = [".claude", ".github/copilot"]
        .map(|directory| ["settings.json", "settings.local.json"].map(|name| scene.root.join(directory).join(name)));
    let files = [&own[..], in_checkout.as_flattened()].concat();
    let in_hook_file = Switch::by_setting(&[scene.directory.join("hooks/sayso.json")], "/disableAllHooks", true);
    Switch::by_setting(&files, "/disableAllHooks", true).into_iter().chain(in_hook_file).collect()
}
