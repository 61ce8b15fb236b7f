//! Codex.

use std::path::Path;

use serde_json::Value;

use super::install::{Entries, HookPlace};
use super::payload::{Moment, Payload, Reply};
use super::rewriting::starting_with;
use super::switches::{Scene, Switch, files_in, settings, texts};
use super::{Agent, USUAL, claude, transcript};
use crate::project::read_text;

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
    takes_changes_in,
    can_confine,
    own_rules,
    more_hook_files: |directory, root| {
        let managed = ["config.toml", "requirements.toml", "hooks.json"].map(|name| Path::new("/etc/codex").join(name));
        [&[directory.join("config.toml"), root.join(".codex/config.toml")][..], &managed].concat()
    },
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

/// Before version 0.131, Codex ignores a changed command.
fn takes_changes_in(payload: &Payload) -> bool {
    let start = payload.transcript.as_deref().and_then(transcript::first_line).unwrap_or_default();
    let version = start["payload"]["cli_version"].as_str().and_then(|version| version.strip_prefix("0."));
    version.and_then(|rest| rest.split('.').next()?.parse::<u32>().ok()).is_none_or(|minor| minor >= 131)
}

/// When Codex runs as root, no sandbox can start inside its own.
fn can_confine(payload: &Payload) -> bool {
    let is_sandboxed = |line: &Value| Some(line["payload"]["permission_profile"]["type"].as_str()? == "managed");
    !rustix::process::geteuid().is_root()
        || transcript::latest(payload.transcript.as_deref(), is_sandboxed) != Some(true)
}

/// Each `prefix_rule` that forbids or prompts, as far as its pattern is plain words, and the administrator's.
fn own_rules(directory: &Path, root: &Path) -> Vec<String> {
    let files =
        [directory, &root.join(".codex"), Path::new("/etc/codex")].map(|place| files_in(&place.join("rules"), "rules"));
    let text = files.concat().iter().filter_map(|file| read_text(file).ok()).collect::<String>().replace('\'', "\"");
    let strict =
        text.split("prefix_rule(").skip(1).filter(|rule| rule.contains("\"forbidden\"") || rule.contains("\"prompt\""));
    let pattern = |rule: &str| {
        let list = &rule[rule.find("pattern")?..];
        serde_json::Deserializer::from_str(&list[list.find('[')?..]).into_iter::<Vec<Value>>().next()?.ok()
    };
    let managed = settings(Path::new("/etc/codex/requirements.toml")).unwrap_or_default();
    let managed = managed["rules"]["prefix_rules"].as_array().into_iter().flatten().map(|rule| {
        let tokens = rule["pattern"].as_array().into_iter().flatten();
        Some(tokens.map(|token| token.get("token").unwrap_or(&token["any_of"]).clone()).collect())
    });
    let starts = |pattern: Option<Vec<Value>>| match pattern.as_deref() {
        Some([programs, rest @ ..]) => {
            let words: String = rest.iter().map_while(Value::as_str).map(|word| format!(" {word}")).collect();
            texts(programs).iter().map(|program| starting_with(&format!("{program}{words}"))).collect()
        }
        // A rule that cannot be read could be about any command.
        _ => vec![starting_with("")],
    };
    strict.map(pattern).chain(managed).flat_map(starts).collect()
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
