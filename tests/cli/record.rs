//! `sayso record`.

use serde_json::json;

use crate::calls::{Heard, Running, bash};
use crate::machine::Machine;

const ACMECTL: &str = r#"names = ["acmectl"]
commands = [
  { names = ["status"], effects = ["read"] },
  { names = ["drop"], effects = ["discard"], says = "deletes the database" },
]

[examples]
read = ["acmectl status"]
discard = ["acmectl drop"]
"#;

#[test]
fn a_saved_record_holds_in_a_project_until_it_is_removed() {
    let machine = Machine::gating(&["claude"], json!({ "shell": "parsed", "effects": { "discard": "deny" } }));
    let drop = || machine.hook("claude", &bash("claude", "acmectl drop"));
    assert_eq!(drop(), Heard::Nothing);

    machine.write("acmectl.toml", format!("\u{feff}{}", ACMECTL.replace('\n', "\r\n")));
    assert!(machine.ok(&["record", "save", "acmectl.toml"]).contains("Saved the record for acmectl"));
    drop().assert_denied("deletes the database");
    assert_eq!(machine.ok(&["record", "list"]), "acmectl\n");
    assert_eq!(machine.ok(&["record", "show", "acmectl"]), ACMECTL);
    assert!(machine.ok(&["record", "save", "acmectl.toml"]).contains("already"));

    // A baseline that is kept in git need not hold the records.
    machine.write("baseline.json", r#"{"deny": ["sudo"]}"#);
    machine.ok(&["policy", "push", "baseline.json", "--baseline"]);
    machine.ok(&["policy", "diff", "baseline.json", "--baseline", "--exit-code"]);
    drop().assert_denied("deletes the database");

    machine.fails(&["record", "remove", "acme"], "It has: acmectl");
    machine.ok(&["record", "remove", "acmectl"]);
    assert_eq!(drop(), Heard::Nothing);
    assert_eq!(machine.get("/baseline")["deny"], json!(["sudo"]));
}

#[test]
fn a_draft_needs_no_server_and_can_be_saved_as_it_is() {
    let machine = Machine::new();
    for (call, name) in [("acmectl db drop --env prod", "acmectl"), ("mcp__acme__ship_order", "mcp__acme")] {
        let draft = machine.succeeds(&mut machine.bare(&["record", "draft", call]));
        assert_eq!(Running::start(&mut machine.bare(&["record", "check", "-"]), &draft).finish().0, Some(0));
        assert_eq!(Running::start(&mut machine.sayso(&["record", "save", "-"]), &draft).finish().0, Some(0));
        assert_eq!(machine.ok(&["record", "show", name]), draft);
    }
    machine.fails(&["record", "draft", "git status"], "new to Sayso");
}

#[test]
fn a_record_that_does_not_fit_its_examples_or_comes_from_an_approver_is_not_saved() {
    let machine = Machine::new();
    machine.write("wrong.toml", ACMECTL.replace("read = [\"acmectl status\"]", "read = [\"acmectl drop\"]"));
    machine.fails(&["record", "save", "wrong.toml"], "wrong.toml: line 8");

    machine.write("acmectl.toml", ACMECTL);
    let mut save = machine.sayso(&["record", "save", "acmectl.toml"]);
    let refused = save.env("SAYSO_TOKEN", machine.server.database.token("approver")).output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("owner"), "{refused:?}");
    assert!(machine.get("/baseline")["records"].is_null());
}
