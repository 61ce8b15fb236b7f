//! `sayso away`.

use std::fs;

use serde_json::{Value, json};

use crate::calls::bash;
use crate::machine::Machine;

#[test]
fn asks_do_not_wait_while_a_person_is_away_and_the_summary_tells_what_happened() {
    let machine = Machine::new();
    machine.ok(&["install", "claude", "--yes"]);
    assert!(machine.ok(&["away", "--off"]).contains("You are not away"));
    assert!(machine.ok(&["away", "8h"]).contains("You are away until"));
    assert!(machine.ok(&["doctor"]).contains("sayso away --off"));

    machine.hook("claude", &bash("claude", "git push origin 'a\u{1b}[2Jb'")).assert_denied("away");
    machine.hook("claude", &bash("claude", "sudo reboot")).assert_denied("sudo");
    let (plan, mut removal) = (machine.write("plan.md", "the only copy"), bash("claude", "rm plan.md"));
    machine.hook("claude", &removal);
    fs::remove_file(plan).unwrap();
    removal["hook_event_name"] = json!("PostToolUse");
    machine.hook("claude", &removal);

    assert!(machine.ok(&["away"]).starts_with("You are away from"));
    let summary = machine.ok(&["away", "--off"]);
    for words in
        ["You were away", "plan.md, by `rm plan.md`", "`sayso undo ", "`sudo reboot`", "Waiting for you\n  git push"]
    {
        assert!(summary.contains(words), "no {words:?} in {summary}");
    }
    assert!(!summary.contains('\u{1b}'));
    let as_json: Value = serde_json::from_str(&machine.ok(&["away", "--json"])).unwrap();
    assert_eq!(as_json["waiting"].as_array().unwrap().len(), 1);
    assert!(machine.get("/status")["away_until"].is_null());
}

#[test]
fn a_duration_needs_a_unit_and_has_a_limit() {
    let machine = Machine::new();
    for (duration, cause) in [("8", "with a unit"), ("tonight", "with a unit"), ("0h", "14 days"), ("15d", "14 days")] {
        machine.fails(&["away", duration], cause);
    }
    for duration in ["45m", "1h30m", "2d", "8 hours"] {
        machine.ok(&["away", duration]);
    }
}
