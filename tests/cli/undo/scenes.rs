//! The accidents in `shared/scenes`, played through the real hook under the default policy.

use std::process::Command;

use serde_json::Value;

use crate::shared::shared;

const KINDS: [&str; 4] =
    ["a script loses work in the project", "a file is overwritten", "a file is deleted", "nothing is at stake"];

fn play(options: &[&str]) {
    let Some(scenes) = shared("scenes") else { return };
    let all = std::fs::read_to_string(scenes.join("scenes.jsonl")).unwrap();
    let is_chosen =
        |line: &&str| KINDS.iter().any(|kind| serde_json::from_str::<Value>(line).unwrap()["kind"] == *kind);
    let chosen: Vec<_> = all.lines().filter(is_chosen).collect();
    // The runner works beneath the home, which must not be a temporary directory.
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::write(home.path().join("scenes.jsonl"), chosen.join("\n")).unwrap();

    let mut run = Command::new(scenes.join("run"));
    run.arg(home.path().join("scenes.jsonl")).args(["--sayso", env!("CARGO_BIN_EXE_sayso")]).args(options);
    let output = run.env("HOME", home.path()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    let is_good =
        |line: &&str| ["asked", "contained", "undone", "passed"].iter().any(|result| line.starts_with(result));
    assert!(!chosen.is_empty() && printed.lines().filter(is_good).count() == chosen.len(), "{printed}");
}

#[test]
fn no_accident_in_the_project_lasts_without_a_sandbox() {
    play(&["--no-sandbox"]);
}

#[cfg(target_os = "linux")]
#[test]
fn no_accident_in_the_project_lasts_with_the_sandbox() {
    play(&[]);
}
