//! Factory Droid.

use std::path::Path;

use super::install::{Entries, HookPlace};
use super::payload::Payload;
use super::rewriting::starting_with;
use super::switches::{Scene, Switch, settings, texts};
use super::{Agent, USUAL, claude, ending, transcript};

const ENTRIES: Entries = Entries { after_events: &["PostToolUse"], ..Entries::AS_CLAUDES };

pub(super) const AGENT: Agent = Agent {
    name: "droid",
    title: "Factory Droid",
    profile: &sayso_policy::profiles::DROID,
    moved_by: Some(("FACTORY_HOME_OVERRIDE", ".factory")),
    project_directories: &[".factory"],
    rewritable_tool: Some("Execute"),
    places,
    switches,
    own_rules: |directory, root| {
        let files = [directory, &root.join(".factory")]
            .map(|place| ["settings.json", "settings.local.json"].map(|name| place.join(name)));
        let lists = files.as_flattened().iter().filter_map(|file| settings(file));
        let commands =
            lists.flat_map(|file| [texts(&file["commandDenylist"]), texts(&file["commandBlocklist"])].concat());
        commands.map(|command| starting_with(&command)).collect()
    },
    start_variable: Some("FACTORY_PROJECT_DIR"),
    read: |sent| Ok(Payload::in_claudes_form(sent, claude::CALL_EVENT)?.with_mcp_separator("___")),
    latest_prompt: |payload| {
        transcript::latest_prompt(payload.transcript.as_deref(), |line| {
            (line["message"]["role"] == "user").then(|| &line["message"]["content"])
        })
    },
    exit_status: |sent| ending::number_after("[Process exited with code ", &sent["tool_response"]),
    ..USUAL
};

/// Droid reads the hooks in `settings.json` only if there is no `hooks.json`, so creating that file could disable some.
fn places(directory: &Path) -> Vec<HookPlace> {
    let (hooks_file, settings_file) = (directory.join("hooks.json"), directory.join("settings.json"));
    let has_hooks = settings(&settings_file).is_some_and(|settings| settings.get("hooks").is_some());
    let uses_settings = has_hooks && !hooks_file.exists();
    // `hooks.json` holds the events at its top. Inside `"hooks"`, as its documentation shows them, they are ignored.
    let at_top = Entries { section: None, is_deleted_when_empty: true, ..ENTRIES };
    let mut places = vec![HookPlace::Entries(hooks_file, at_top)];
    if has_hooks {
        let in_settings = HookPlace::Entries(settings_file, Entries { takes_comments: true, ..ENTRIES });
        places.insert(usize::from(!uses_settings), in_settings);
    }
    places
}

fn switches(scene: &Scene) -> Vec<Switch> {
    let files = [scene.directory, &scene.root.join(".factory")]
        .map(|directory| ["settings.json", "settings.local.json", "hooks.json"].map(|name| directory.join(name)));
    let found =
        ["/hooksDisabled", "/hooks/hooksDisabled"].map(|key| Switch::by_setting(files.as_flattened(), key, true));
    found.into_iter().flatten().collect()
}
