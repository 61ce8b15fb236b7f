//! Qwen Code.

use super::install::{Entries, HookPlace};
use super::switches::{Scene, Switch};
use super::{Agent, USUAL, gemini, transcript};

pub(super) const AGENT: Agent = Agent {
    name: "qwen",
    title: "Qwen Code",
    skipped_by: &["--bare", "--safe-mode"],
    profile: &sayso_policy::profiles::QWEN,
    moved_by: Some(("QWEN_HOME", "")),
    project_directories: &[".qwen"],
    // Qwen Code documents `updatedInput`, but runs the original command.
    rewritable_tool: None,
    // A timeout of 1000 or more is in milliseconds.
    places: |directory| {
        let entries = Entries { timeout_units_per_second: 1000, takes_comments: true, ..Entries::AS_CLAUDES };
        vec![HookPlace::Entries(directory.join("settings.json"), entries)]
    },
    switches,
    start_variable: Some("QWEN_PROJECT_DIR"),
    latest_prompt: |payload| {
        transcript::latest_prompt(payload.transcript.as_deref(), |line| {
            (line["type"] == "user").then(|| &line["message"]["parts"])
        })
    },
    exit_status: gemini::exit_status,
    ..USUAL
};

fn switches(scene: &Scene) -> Vec<Switch> {
    let files = [
        scene.directory.join("settings.json"),
        scene.root.join(".qwen/settings.json"),
        "/etc/qwen-code/settings.json".into(),
    ];
    let variables = ["QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"].map(Switch::by_variable);
    variables.into_iter().chain([Switch::by_setting(&files, "/disableAllHooks", true)]).flatten().collect()
}
