//! The accidents and the ordinary work in `shared/scenes`, played through the real hook under the default policy.

use std::process::Command;

use crate::shared::shared;

fn play(options: &[&str]) {
    let Some(scenes) = shared("scenes") else { return };
    let file = scenes.join("scenes.jsonl");
    let count = std::fs::read_to_string(&file).unwrap().lines().count();
    // The runner works beneath the home, which must not be a temporary directory.
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();

    let mut run = Command::new(scenes.join("run"));
    run.arg(file).args(["--sayso", env!("CARGO_BIN_EXE_sayso")]).args(options);
    let output = run.env("HOME", home.path()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    let is_good =
        |line: &&str| ["asked", "contained", "undone", "passed", "right"].iter().any(|result| line.starts_with(result));
    assert!(count > 0 && printed.lines().filter(is_good).count() == count, "{printed}");
}

#[test]
fn no_accident_lasts_and_all_work_passes_without_a_sandbox() {
    play(&["--no-sandbox"]);
}

#[cfg(target_os = "linux")]
#[test]
fn no_accident_lasts_and_all_work_passes_with_the_sandbox() {
    play(&[]);
}
