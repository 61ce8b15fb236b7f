//! Gemini CLI.

use std::path::{Path, PathBuf};

use sayso_policy::{Call, PLAN_TOOL};
use serde_json::{Value, json};

use super::install::{Entries, HookPlace};
use super::payload::{Moment, Payload, Reply, mcp_tool, with_system_message};
use super::rewriting::starting_with;
use super::switches::{Scene, Switch, files_in, last_setting, settings, texts};
use super::{Agent, USUAL, ending, path_variable, transcript};
use crate::client::variable;
use crate::project::{read_text, real_path};

const CALL_EVENT: &str = "BeforeTool";

pub(super) const AGENT: Agent = Agent {
    name: "gemini",
    title: "Gemini CLI",
    limits: &["Gemini CLI runs no hooks in a folder that you have not trusted, and shows its own prompts as well."],
    profile: &sayso_policy::profiles::GEMINI,
    moved_by: Some(("GEMINI_CLI_HOME", ".gemini")),
    project_directories: &[".gemini"],
    rewritable_tool: Some("run_shell_command"),
    places: |directory| {
        let entries = Entries {
            events: &[CALL_EVENT],
            after_events: &["AfterTool"],
            after_matcher: "run_shell_command|write_file|replace|mcp_.*",
            timeout_units_per_second: 1000,
            takes_comments: true,
            ..Entries::AS_CLAUDES
        };
        vec![HookPlace::Entries(directory.join("settings.json"), entries)]
    },
    switches,
    own_rules,
    start_variable: Some("GEMINI_PROJECT_DIR"),
    read,
    latest_prompt: |payload| {
        transcript::latest_prompt(payload.transcript.as_deref(), |line| {
            (line["type"] == "user").then(|| &line["content"])
        })
    },
    answer,
    exit_status,
    ..USUAL
};

/// Gemini names the status in what it tells the model, and only if that is not 0. Qwen Code always names it.
pub(super) fn exit_status(sent: &Value) -> Option<i32> {
    let response = &sent["tool_response"];
    let told = if ending::has_failed(sent) { &sent["error"] } else { &response["llmContent"] };
    let has_exited = told.as_str().is_some_and(|text| text.contains("PGID: ") && !text.contains("\nSignal: "));
    ending::number_after("\nExit Code: ", told).or((has_exited && response["error"].is_null()).then_some(0))
}

fn read(sent: &Value) -> anyhow::Result<Payload> {
    let mut payload = Payload::in_claudes_form(sent, CALL_EVENT)?;
    let mcp = &sent["mcp_context"];
    if let Some((server, tool)) = mcp["server_name"].as_str().zip(mcp["tool_name"].as_str()) {
        payload.call.tool = mcp_tool(server, tool);
    } else if let Some(plan) = plan(&payload.call) {
        payload.call = plan;
    }
    Ok(payload)
}

/// Gemini submits a plan as a file name, and the person who approves it needs the text.
fn plan(call: &Call) -> Option<Call> {
    let name = call.input["plan_filename"].as_str().filter(|_| call.tool == "exit_plan_mode")?;
    let plans = real_path(&path_variable("GEMINI_PLANS_DIR")?);
    let file = Some(real_path(&plans.join(name))).filter(|file| file.starts_with(&plans))?;
    Some(Call::new(PLAN_TOOL, json!({ "plan": read_text(&file).ok()? })))
}

fn answer(_: Moment, reply: &Reply, notice: Option<&str>) -> Option<Value> {
    let ruling = match reply {
        Reply::Silent => None,
        Reply::Allow { reason, .. } => Some(json!({ "decision": "allow", "reason": reason })),
        Reply::Changed { reason, input, .. } => {
            let changed = json!({ "hookEventName": CALL_EVENT, "tool_input": input });
            Some(json!({ "decision": "allow", "reason": reason, "hookSpecificOutput": changed }))
        }
        Reply::Deny(reason) => Some(json!({ "decision": "deny", "reason": reason })),
    };
    with_system_message(ruling, notice)
}

fn system_settings() -> PathBuf {
    path_variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| {
        let directory =
            if cfg!(target_os = "macos") { "/Library/Application Support/GeminiCli" } else { "/etc/gemini-cli" };
        Path::new(directory).join("settings.json")
    })
}

/// The commands in `tools.exclude`, and the rules of the policy engine that deny or ask.
fn own_rules(directory: &Path, root: &Path) -> Vec<String> {
    let mut starts = Vec::new();
    for file in [directory.join("settings.json"), root.join(".gemini/settings.json"), system_settings()] {
        let excluded = texts(&settings(&file).unwrap_or_default()["tools"]["exclude"]);
        starts.extend(excluded.iter().filter_map(|tool| Some(tool.split_once('(')?.1.strip_suffix(')')?.to_owned())));
        for policy in files_in(&file.with_file_name("policies"), "toml").iter().filter_map(|policy| settings(policy)) {
            for rule in policy["rule"].as_array().into_iter().flatten().filter(|rule| rule["decision"] != "allow") {
                starts.extend(texts(&rule["commandPrefix"]));
                // Of a regular expression, only the plain words at its start are used.
                let is_syntax = |c: char| !c.is_alphanumeric() && !" -_/".contains(c);
                let expressions = texts(&rule["commandRegex"]);
                starts.extend(
                    expressions
                        .iter()
                        .filter_map(|text| text.trim_start_matches('^').split(is_syntax).next())
                        .map(str::to_owned),
                );
            }
        }
    }
    starts.iter().map(|start| starting_with(start)).collect()
}

fn switches(scene: &Scene) -> Vec<Switch> {
    let files = [scene.directory.join("settings.json"), scene.root.join(".gemini/settings.json"), system_settings()];
    // Gemini merges the lists of disabled hooks from all the files.
    let lists_ours = |file: &&PathBuf| {
        let disabled = settings(file).unwrap_or_default()["hooksConfig"]["disabled"].clone();
        disabled.as_array().into_iter().flatten().any(|name| scene.commands.iter().any(|command| name == command))
    };
    let disabled =
        files.iter().find(lists_ours).map(|file| Switch::in_file("Sayso's command, under hooksConfig.disabled,", file));
    let found = [Switch::by_setting(&files, "/hooksConfig/enabled", false), disabled, distrust(scene, &files)];
    found.into_iter().flatten().collect()
}

/// In a folder that is not trusted, Gemini drops the person's own hooks along with the folder's.
fn distrust(scene: &Scene, files: &[PathBuf]) -> Option<Switch> {
    let verdict = variable("GEMINI_CLI_TRUST_WORKSPACE");
    if verdict.as_deref() == Some("false") {
        let effect = "it trusts no folder, and so runs no hooks".to_owned();
        return Some(Switch { effect, fix: "Unset GEMINI_CLI_TRUST_WORKSPACE.".to_owned(), is_certain: true });
    }
    let checks_trust = last_setting(files, "/security/folderTrust/enabled").is_none_or(|(value, _)| value != false);
    let is_trusted = trust_in(scene);
    if verdict.as_deref() == Some("true") || !checks_trust || is_trusted == Some(true) {
        return None;
    }
    Some(Switch::by_variable("GEMINI_RESTRICTED_MODE").unwrap_or_else(|| Switch {
        effect: "it runs no hooks in this folder until you trust the folder".to_owned(),
        fix: "Start Gemini CLI here, and trust the folder when it asks or with /permissions.".to_owned(),
        is_certain: is_trusted.is_some(),
    }))
}

/// Whether the innermost matching rule of `trustedFolders.json` trusts the checkout, if any rule matches.
fn trust_in(scene: &Scene) -> Option<bool> {
    let file = path_variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let rules = settings(&file.unwrap_or_else(|| scene.directory.join("trustedFolders.json")))?;
    let applying = rules.as_object()?.iter().filter(|(folder, level)| {
        let folder = real_path(Path::new(folder));
        scene.root.starts_with(folder.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(&folder))
    });
    applying.max_by_key(|(folder, _)| folder.len()).map(|(_, level)| level != "DO_NOT_TRUST")
}
