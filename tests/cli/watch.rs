//! `sayso install --watch`.

use serde_json::json;

use crate::calls::{Heard, bash};
use crate::everywhere::{codex_in, install};
use crate::machine::Machine;

#[test]
fn a_watch_blocks_nothing_until_it_is_ended_on_purpose() {
    let machine = Machine::new();
    let report = install(&machine, &["codex"], &["--watch"]);
    assert!(report.contains("- only watch there") && report.contains("Watched in every directory"), "{report}");
    assert_eq!(codex_in(&machine, &machine.shop, "sudo reboot"), Heard::Nothing);
    assert_eq!(machine.latest()["context"]["would"], "deny");
    assert!(machine.ok(&["doctor"]).contains("is only watched"));
    assert!(machine.ok(&["log"]).contains("would deny"));

    assert!(install(&machine, &["codex"], &[]).contains("go on only watching"));
    assert_eq!(codex_in(&machine, &machine.shop, "sudo reboot"), Heard::Nothing);
    assert!(install(&machine, &["codex"], &["--enforce"]).contains("Gated in every directory"));
    codex_in(&machine, &machine.shop, "sudo reboot").assert_denied("sudo");
}

#[test]
fn one_project_is_watched_under_the_recommended_policy_and_keeps_its_other_settings() {
    let machine = Machine::new();
    assert!(machine.ok(&["install", "claude", "--watch"]).contains("is watched in"));
    assert_eq!(machine.hook("claude", &bash("claude", "git push")), Heard::Nothing);
    assert_eq!(machine.latest()["context"]["would"], "ask");

    let settings = machine.path_of("shop", "/settings");
    machine.server.owner.put(&settings, json!({ "watching": true, "omit_prompts": true })).expect(200);
    machine.ok(&["install", "claude", "--enforce"]);
    let now = machine.get(&settings);
    assert!(now["omit_prompts"] == true && now["watching"] != true, "{now}");
}
