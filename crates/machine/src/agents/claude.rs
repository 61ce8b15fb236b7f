//! Claude Code.

use std::path::{Path, PathBuf};

use sayso_policy::ToolRole;
use serde_json::{Value, json};

use super::install::{Entries, HookPlace};
use super::payload::{Moment, Payload, Reply, with_system_message};
use super::switches::{Scene, Switch, files_in, last_setting, settings, texts};
use super::{Agent, USUAL, ending, transcript};

pub(super) const CALL_EVENT: &str = "PreToolUse";
const PROMPT_EVENT: &str = "PermissionRequest";

/// The tools after which the hook runs. A read is spared the second process.
const CHANGING_TOOLS: &str = "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|NotebookEdit|mcp__.*";

pub(super) const AGENT: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    skipped_by: &["--bare", "--safe-mode", "--setting-sources without user"],
    profile: &sayso_policy::profiles::CLAUDE,
    moved_by: Some(("CLAUDE_CONFIG_DIR", "")),
    project_directories: &[".claude"],
    rewritable_tool: Some("Bash"),
    takes_a_change_without_an_allow: true,
    own_rules,
    more_hook_files,
    places: |directory| {
        let entries =
            Entries { events: &[CALL_EVENT, PROMPT_EVENT], after_matcher: CHANGING_TOOLS, ..Entries::AS_CLAUDES };
        vec![HookPlace::Entries(directory.join("settings.json"), entries)]
    },
    switches,
    start_variable: Some("CLAUDE_PROJECT_DIR"),
    reads_claude_settings: true,
    read,
    latest_prompt: |payload| transcript::latest_prompt(payload.transcript.as_deref(), persons_message),
    exit_status,
    tell,
    ..USUAL
};

fn read(sent: &Value) -> anyhow::Result<Payload> {
    if sent["hook_event_name"] != PROMPT_EVENT {
        return Payload::in_claudes_form(sent, CALL_EVENT);
    }
    // This tool's prompt is the question itself, which a yes or no cannot answer.
    let is_exempt = sent["tool_name"] == "AskUserQuestion";
    Ok(Payload { moment: Moment::BeforePrompt, is_exempt, ..Payload::in_claudes_form(sent, PROMPT_EVENT)? })
}

/// A command that fails has an event of its own, whose error starts with the status.
fn exit_status(sent: &Value) -> Option<i32> {
    if ending::has_failed(sent) {
        return ending::leading_number(sent["error"].as_str()?.strip_prefix("Exit code ")?);
    }
    // The first is a command that still runs. The second explains a status that is no failure, such as grep's 1.
    let is_unknown =
        ["backgroundTaskId", "returnCodeInterpretation"].iter().any(|field| !sent["tool_response"][field].is_null());
    (!is_unknown).then_some(0)
}

fn tell(answer: &mut Value, event: Option<&str>, text: &str) {
    let output = &mut answer["hookSpecificOutput"];
    (output["hookEventName"], output["additionalContext"]) = (event.unwrap_or(CALL_EVENT).into(), text.into());
}

fn persons_message(line: &Value) -> Option<&Value> {
    let is_added = ["isMeta", "isSidechain", "isCompactSummary"].iter().any(|flag| line[flag] == true);
    (line["type"] == "user" && !is_added).then(|| &line["message"]["content"])
}

pub(super) fn answer(moment: Moment, reply: &Reply, notice: Option<&str>) -> Option<Value> {
    let before_call = |decision, reason| json!({ "hookEventName": CALL_EVENT, "permissionDecision": decision, "permissionDecisionReason": reason });
    let before_prompt = |decision| json!({ "hookEventName": PROMPT_EVENT, "decision": decision });
    let output = match (moment, reply) {
        (_, Reply::Silent) => return with_system_message(None, notice),
        (Moment::BeforeCall, Reply::Allow { reason, call }) => {
            let mut output = before_call("allow", reason);
            // Unless the answer repeats the plan, Claude Code asks the person a second time.
            if call.has_role(ToolRole::HandsInPlan) {
                output["updatedInput"] = call.input.clone();
            }
            output
        }
        (Moment::BeforeCall, Reply::Changed { reason, input, approves }) => {
            let mut output =
                if *approves { before_call("allow", reason) } else { json!({ "hookEventName": CALL_EVENT }) };
            output["updatedInput"] = input.clone();
            output
        }
        (Moment::BeforeCall, Reply::Deny(reason)) => before_call("deny", reason),
        (Moment::BeforePrompt, Reply::Allow { .. }) => before_prompt(json!({ "behavior": "allow" })),
        // This event cannot change the input, and the original command must not run.
        (Moment::BeforePrompt, Reply::Deny(reason) | Reply::Changed { reason, .. }) => {
            before_prompt(json!({ "behavior": "deny", "message": reason }))
        }
    };
    with_system_message(Some(json!({ "hookSpecificOutput": output })), notice)
}

fn switches(scene: &Scene) -> Vec<Switch> {
    let managed = managed_settings();
    let in_checkout = ["settings.json", "settings.local.json"].map(|name| scene.root.join(".claude").join(name));
    let all = [&[scene.directory.join("settings.json")][..], &in_checkout, &managed].concat();
    let variables = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];
    // A settings file can set variables too.
    let in_settings = variables.iter().filter_map(|name| {
        let (value, file) = last_setting(&all, &format!("/env/{name}"))?;
        (value == "1" || value == "true").then(|| Switch::in_file(format_args!("env.{name}"), file))
    });
    let settings = [
        Switch::by_setting(&all, "/disableAllHooks", true),
        Switch::by_setting(&managed, "/allowManagedHooksOnly", true),
    ];
    settings.into_iter().chain(variables.map(Switch::by_variable)).flatten().chain(in_settings).collect()
}

/// The checkout's own settings are left out, since the gate enforces those.
fn own_rules(directory: &Path, _: &Path) -> Vec<String> {
    let files = managed_settings().into_iter().chain([directory.join("settings.json")]);
    let rules_in = |file: Value| [texts(&file["permissions"]["deny"]), texts(&file["permissions"]["ask"])].concat();
    files.filter_map(|file| settings(&file)).flat_map(rules_in).collect()
}

/// The administrator's hooks, and those of the plugins that are switched on.
fn more_hook_files(directory: &Path, root: &Path) -> Vec<PathBuf> {
    let choices =
        [directory.join("settings.json"), root.join(".claude/settings.json"), root.join(".claude/settings.local.json")];
    let is_on =
        |name: &str| last_setting(&choices, &format!("/enabledPlugins/{name}")).is_some_and(|(on, _)| on == true);
    let installed = settings(&directory.join("plugins/installed_plugins.json")).unwrap_or_default();
    let plugins = installed["plugins"].as_object().into_iter().flatten().filter(|(name, _)| is_on(name));
    let copies = plugins.flat_map(|(_, copies)| copies.as_array().map_or(std::slice::from_ref(copies), Vec::as_slice));
    let in_plugins = copies
        .filter_map(|copy| copy["installPath"].as_str())
        .flat_map(|plugin| ["hooks/hooks.json", ".claude-plugin/plugin.json"].map(|name| Path::new(plugin).join(name)));
    in_plugins.chain(managed_settings()).collect()
}

/// The files that an administrator sets for the whole machine, in the order in which they apply.
fn managed_settings() -> Vec<PathBuf> {
    let directory = Path::new(if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode"
    } else {
        "/etc/claude-code"
    });
    let mut files = files_in(&directory.join("managed-settings.d"), "json");
    files.insert(0, directory.join("managed-settings.json"));
    files
}
