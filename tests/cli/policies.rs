//! `policy pull`, `policy push` and `import`.

use std::fs;

use serde_json::json;

use crate::machine::Machine;

#[test]
fn a_policy_goes_to_a_file_and_back() {
    let machine = Machine::registered(json!({ "deny": ["sudo"], "shell": "parsed" }));
    machine.ok(&["policy", "pull", "policy.json"]);
    assert!(machine.ok(&["policy", "push", "policy.json"]).contains("already"));

    let edited = fs::read_to_string(machine.shop.join("policy.json")).unwrap().replace("sudo", "doas");
    machine.write("policy.json", format!("\u{feff}{}", edited.replace('\n', "\r\n")));
    assert!(machine.ok(&["policy", "push", "policy.json", "--dry-run"]).contains("+    \"doas\""));
    assert_eq!(machine.policy()["deny"], json!(["sudo"]));
    machine.ok(&["policy", "push", "policy.json"]);
    assert_eq!(machine.ok(&["policy", "pull"]), edited);
}

#[test]
fn a_bad_policy_is_refused_by_name_and_changes_nothing() {
    let machine = Machine::registered(json!({ "deny": ["sudo"] }));
    for (text, cause) in [
        (r#"{"denny": []}"#, "denny"),
        (r#"{"permissions": {"deny": ["Bash(rm *"]}}"#, "`Bash(rm *`"),
        ("{\n\"deny\": [", "line 2"),
        ("", "not valid JSON"),
    ] {
        machine.write("policy.json", text);
        machine.fails(&["policy", "push", "policy.json"], cause);
    }
    machine.fails(&["policy", "push", "missing.json"], "missing.json");
    machine.fails(&["policy", "pull", "--project", "shoq"], "It has: shop");
    assert_eq!(machine.policy(), json!({ "deny": ["sudo"] }));
}

#[test]
fn a_directory_that_is_no_project_is_told_the_fix() {
    Machine::new().fails(&["policy", "pull"], "sayso project add");
}

#[test]
fn import_adds_rules_once_and_lists_what_it_left() {
    let machine = Machine::registered(json!({ "deny": ["sudo"] }));
    machine.write(
        ".claude/settings.json",
        r#"{"permissions": {"allow": ["Bash(npm test:*)", "Bash(\u001b[2J"], "deny": ["Read(.env)"]}}"#,
    );
    machine.ok(&["import", ".claude/settings.json", "--dry-run"]);
    assert_eq!(machine.policy(), json!({ "deny": ["sudo"] }));

    let report = machine.ok(&["import", ".claude/settings.json"]);
    assert!(report.contains("Not carried over") && report.contains("[2J") && !report.contains('\x1b'), "{report}");
    let permissions = json!({ "allow": ["Bash(npm test:*)"], "deny": ["Read(.env)"] });
    assert_eq!(machine.policy(), json!({ "deny": ["sudo"], "permissions": permissions }));
    assert!(machine.ok(&["import", ".claude/settings.json"]).contains("adds nothing"));
}

#[test]
fn an_import_says_what_it_leaves_allowed_and_does_not_start_to_deny_quotes() {
    let machine = Machine::registered(json!({}));
    let check = |command| machine.sayso(&["check", command]).output().unwrap().status.code();
    machine.write("../exeora.toml", "deny = [\"make\"]");
    let report = machine.ok(&["import", "../exeora.toml"]);
    assert!(
        report.contains("\"parsed\"") && report.contains("allows every call that its rules do not name"),
        "{report}"
    );
    assert_eq!([check("git commit -m \"x\""), check("git reset --hard")], [Some(0), Some(0)]);

    assert!(!machine.ok(&["import", "../exeora.toml", "--recommended"]).contains("allows every call"));
    assert_eq!([check("git commit -m \"x\""), check("git reset --hard"), check("make")], [Some(0), Some(3), Some(1)]);
}

#[test]
fn starters_are_listed_and_printed_with_no_server() {
    let machine = Machine::new();
    let run = |arguments: &[&str]| machine.succeeds(&mut machine.bare(arguments));
    assert!(run(&["policy", "starter"]).starts_with("recommended "));
    machine.write("../policy.json", run(&["policy", "starter", "recommended"]));
    let output =
        machine.bare(&["check", "--policy", "../policy.json", "git status && git reset --hard"]).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    let has_line = |words: [&str; 2]| report.lines().any(|line| words.iter().all(|word| line.contains(word)));
    assert!(has_line(["git status  ", " read "]) && has_line(["git reset --hard  ", " discard "]), "{report}");
    assert!(report.contains("uncommitted") && report.contains("ignores standing approvals"), "{report}");
}

#[test]
fn check_counts_the_baseline() {
    let machine = Machine::registered(json!({}));
    machine.write("../baseline.json", r#"{"deny": ["make"]}"#);
    machine.ok(&["policy", "push", "../baseline.json", "--baseline"]);
    let output = machine.sayso(&["check", "make"]).output().unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8(output.stdout).unwrap().contains("(baseline)"));
}
