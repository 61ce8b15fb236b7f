//! `policy` and `import`.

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
fn a_push_from_a_stale_copy_is_refused_unless_it_is_forced() {
    let machine = Machine::registered(json!({ "deny": ["sudo"] }));
    for (file, program) in [("mine.json", "doas"), ("theirs.json", "su")] {
        machine.ok(&["policy", "pull", file]);
        machine.write(file, json!({ "deny": [program] }).to_string());
    }
    machine.ok(&["policy", "push", "theirs.json"]);
    machine.fails(&["policy", "push", "mine.json"], "has changed on the server");
    machine.fails(&["policy", "push", "mine.json", "--dry-run"], "has changed on the server");
    assert_eq!(machine.policy(), json!({ "deny": ["su"] }));
    machine.ok(&["policy", "push", "mine.json", "--force"]);
    machine.write("mine.json", "{}");
    machine.ok(&["policy", "push", "mine.json"]);
}

#[test]
fn the_manuals_recipe_for_ci_shows_a_change_pushes_it_and_never_undoes_an_edit_in_the_dashboard() {
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cli.md")).unwrap();
    let recipe = manual.split_once("### In CI").unwrap().1.split("```").nth(1).unwrap().trim_start_matches("sh\n");
    let [on_pull_request, on_merge, nightly] = recipe.split("\n\n").collect::<Vec<_>>()[..] else { panic!("{recipe}") };
    let machine = Machine::registered(json!({ "deny": ["sudo"] }));
    let agent = machine.server.client(&machine.agent_token());
    for command in ["sudo ls", "make", "make", "make\n@everyone"] {
        agent.post("/decide", crate::support::bash(command)).expect(200);
    }
    let commit = |policy: serde_json::Value| {
        machine.write("policy.json", policy.to_string());
        machine.git(&["add", "policy.json"]);
        machine.git(&["commit", "-qm", "Change the policy"]);
    };
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_sayso")).parent().unwrap();
    let run = |script: &str| {
        let (mut shell, fresh_home) = (std::process::Command::new("sh"), tempfile::tempdir().unwrap());
        shell.args(["-ec", script]).current_dir(&machine.shop).env_clear().env("HOME", fresh_home.path());
        shell.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap())).env("BEFORE", "HEAD^");
        shell.env("SAYSO_URL", &machine.server.url).env("SAYSO_TOKEN", &machine.server.owner.token);
        shell.output().unwrap().status.code().unwrap()
    };
    commit(json!({ "deny": ["sudo"] }));
    commit(json!({ "ask": ["make"], "shell": "parsed" }));
    assert_eq!([run(on_pull_request), run(nightly)], [0, 1]);
    let report = fs::read_to_string(machine.shop.join("replay.md")).unwrap();
    for line in ["Calls replayed: 4. Decided differently: 4.", "**From allow to ask: 2**", "       2 × Bash: make"] {
        assert!(report.lines().any(|own| own == line), "{report}");
    }
    assert!(report.contains("which is looser") && !report.contains("\n@everyone"), "{report}");
    assert_eq!([run(on_merge), run(nightly)], [0, 0]);

    machine.set_policy(json!({ "deny": ["rm"] }));
    commit(json!({}));
    assert_eq!((run(on_merge), machine.policy()), (2, json!({ "deny": ["rm"] })));
}

#[test]
fn the_schema_is_printed_with_no_server() {
    let machine = Machine::new();
    let schema: serde_json::Value =
        serde_json::from_str(&machine.succeeds(&mut machine.bare(&["policy", "schema"]))).unwrap();
    assert_eq!(schema["properties"]["mode"]["enum"], json!(["allow_all", "allow_list", "read_only"]));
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
