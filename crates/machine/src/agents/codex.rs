//! Codex.

use std::path::Path;

use serde_json::Value;

use super::install::{Entries, HookPlace};
use super::payload::{Moment, Payload, Reply};
use super::switches::{Scene, Switch, settings};
use super::{Agent, USUAL, claude, transcript};

const TO_TRUST: &str =
    "Codex skips a new or changed hook, silently, until you trust it: start Codex, type /hooks and trust Sayso's.";

pub(super) const AGENT: Agent = Agent {
    name: "codex",
    title: "Codex",
    to_activate: Some(TO_TRUST),
    limits: &["Codex does not show the hook what it types into a shell or interpreter that is already running."],
    profile: &sayso_policy::profiles::CODEX,
    moved_by: Some(("CODEX_HOME", "")),
    project_directories: &[".codex"],
    rewritable_tool: Some("Bash"),
    places: |directory| {
        let entries = Entries { after_events: &["PostToolUse"], is_trusted_by_text: true, ..Entries::AS_CLAUDES };
        vec![HookPlace::Entries(directory.join("hooks.json"), entries)]
    },
    switches,
    latest_prompt: |payload| transcript::latest_prompt(payload.transcript.as_deref(), persons_message),
    can_confine,
    answer,
    ..USUAL
};

fn persons_message(line: &Value) -> Option<&Value> {
    let event = &line["payload"];
    match (event["type"].as_str()?, event["item"]["type"].as_str()) {
        ("user_message", _) => Some(&event["message"]),
        ("item_completed", Some("UserMessage")) => Some(&event["item"]["content"]),
        _ => None,
    }
}

fn answer(moment: Moment, reply: &Reply, notice: Option<&str>) -> Option<Value> {
    // Codex treats "allow" from a hook as a failure, unless the hook also changes the input, when "allow" is required.
    claude::answer(moment, if matches!(reply, Reply::Allow { .. }) { &Reply::Silent } else { reply }, notice)
}

/// Before version 0.131, Codex ignores a changed command. When Codex runs as root, no sandbox can start inside its own.
fn can_confine(payload: &Payload) -> bool {
    let transcript = payload.transcript.as_deref();
    let start = transcript.and_then(transcript::first_line).unwrap_or_default();
    let version = start["payload"]["cli_version"].as_str().and_then(|version| version.strip_prefix("0."));
    let is_old = version.and_then(|rest| rest.split('.').next()?.parse::<u32>().ok()).is_some_and(|minor| minor < 131);
    let is_sandboxed = |line: &Value| Some(line["payload"]["permission_profile"]["type"].as_str()? == "managed");
    !(is_old || (rustix::process::geteuid().is_root() && transcript::latest(transcript, is_sandboxed) == Some(true)))
}

fn switches(scene: &Scene) -> Vec<Switch> {
    let own = scene.directory.join("config.toml");
    let files = ["/etc/codex/config.toml".into(), own.clone(), scene.root.join(".codex/config.toml")];
    let found = [
        Switch::by_setting(&files, "/features/hooks", false),
        Switch::by_setting(&["/etc/codex/requirements.toml".into()], "/allow_managed_hooks_only", true),
        distrust(scene, &own),
    ];
    found.into_iter().flatten().collect()
}

/// Codex records whether the person trusts each hook, keyed by the hook's position in its file.
fn distrust(scene: &Scene, config: &Path) -> Option<Switch> {
    let hooks = settings(&scene.directory.join("hooks.json"))?;
    let is_ours = |hook: &Value| scene.commands.iter().any(|command| hook["command"] == **command);
    let mut groups = hooks["hooks"][claude::CALL_EVENT].as_array()?.iter().enumerate();
    let (group, place) =
        groups.find_map(|(at, group)| Some((at, group["hooks"].as_array()?.iter().position(is_ours)?)))?;

    let config_file = settings(config).unwrap_or_default();
    let mut states = config_file["hooks"]["state"].as_object().into_iter().flatten();
    let directory = scene.directory.file_name()?.to_string_lossy();
    let key = format!("/{directory}/hooks.json:pre_tool_use:{group}:{place}");
    let switch = |effect: &str, fix: &str, is_certain| Switch { effect: effect.into(), fix: fix.into(), is_certain };
    match states.find(|(name, _)| name.ends_with(&key)).map(|(_, state)| state) {
        Some(state) if state["enabled"] == false => {
            Some(switch("Sayso's hook is disabled", "Start Codex, type /hooks and enable it.", true))
        }
        Some(state) if state["trusted_hash"].is_string() => None,
        _ => Some(switch("it has not been told to trust the hook", TO_TRUST, false)),
    }
}
