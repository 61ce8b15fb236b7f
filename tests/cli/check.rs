//! `sayso check`, as the real binary with no server.

use std::fs::{self, File};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// A scratch home, with a checkout in it that has `policy.json`.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new(policy: Value) -> Self {
        let scratch = Self(TempDir::new().unwrap());
        fs::create_dir(scratch.0.path().join("shop")).unwrap();
        scratch.write("policy.json", policy.to_string());
        scratch
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join("shop").join(name), bytes).unwrap();
    }

    /// The exit status, standard output and standard error.
    pub fn check(&self, arguments: &[&str], input: &str) -> (i32, String, String) {
        self.write("input", input);
        let shop = self.0.path().join("shop");
        let mut command = Command::new(env!("CARGO_BIN_EXE_sayso"));
        command
            .env_clear()
            .env("HOME", self.0.path())
            .current_dir(&shop)
            .stdin(File::open(shop.join("input")).unwrap());
        let output = command.arg("check").args(arguments).output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap(),
            String::from_utf8(output.stderr).unwrap(),
        )
    }
}

#[test]
fn every_labelled_case_passes_in_a_batch() {
    let files = [
        include_str!("../../crates/policy/tests/cases/core.jsonl"),
        include_str!("../../crates/policy/tests/cases/parsed.jsonl"),
        include_str!("../../crates/policy/tests/cases/rules.jsonl"),
        include_str!("../../crates/policy/tests/cases/reports.jsonl"),
        include_str!("../../crates/policy/tests/cases/effects.jsonl"),
        include_str!("../../crates/policy/tests/cases/confine.jsonl"),
    ];
    for cases in files {
        let (status, out, errors) = Scratch::new(json!({})).check(&["--batch"], cases);
        assert_eq!((status, errors.as_str(), out.lines().count()), (0, "", cases.lines().count()));
    }
}

#[test]
fn a_batch_goes_on_past_a_bad_line_and_a_failed_expectation_outranks_it() {
    let scratch = Scratch::new(json!({"deny": ["sudo"]}));
    let sudo = |more: &str| format!(r#"{{"tool": "Bash", "input": {{"command": "sudo ls"}}{more}}}"#);
    let lines = format!(
        "\u{feff}{}\r\n\r\nnot json\r\n{}\r\n{}",
        sudo(""),
        sudo(r#", "policy": {"denny": []}"#),
        sudo(r#", "policy": {}"#)
    );
    let (status, out, _) = scratch.check(&["--batch", "--policy", "policy.json"], &lines);
    let results: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((status, results.len()), (2, 4));
    assert_eq!(
        (&results[0]["code"], &results[0]["warnings"], &results[3]["decision"]),
        (&json!("deny_rule"), &json!([]), &json!("allow"))
    );
    assert!(results[1]["error"].as_str().unwrap().starts_with("line 3: not valid JSON"));
    assert!(results[2]["error"].as_str().unwrap().contains("denny"));

    let (status, _, errors) = scratch.check(&["--batch"], &format!("not json\n{}", sudo(r#", "expect": "deny""#)));
    assert_eq!(status, 1);
    assert!(errors.starts_with("line 2: expected deny, got allow allowed"), "{errors}");
}

#[test]
fn one_command_is_explained_part_by_part_and_its_status_is_the_decision() {
    let scratch = Scratch::new(json!({"shell": "parsed", "deny": ["rm -rf *"], "ask": ["git push *"]}));
    let check = |arguments: &[&str]| scratch.check(&[&["--policy", "policy.json"], arguments].concat(), "");
    let (status, out, _) = check(&["npm test && rm -rf x"]);
    assert_eq!(status, 1);
    assert!(out.ends_with("  allow  npm test  run            allowed\n  deny   rm -rf x  edit, discard  deny_rule `rm -rf *` (project)\n"), "{out}");
    assert_eq!([check(&["ls"]).0, check(&["--", "git", "push", "-f"]).0, check(&["--input", "["]).0], [0, 3, 2]);
    let verdict: Value = serde_json::from_str(&check(&["git push", "--json"]).1).unwrap();
    assert_eq!((&verdict["rule"], &verdict["parts"][0]["text"]), (&json!("git push *"), &json!("git push")));
}

#[test]
fn the_checkouts_files_and_symlinks_count() {
    let scratch = Scratch::new(json!({"permissions": {"deny": ["Read(.env)"]}}));
    scratch.write("exeora.toml", "deny = [\"sudo\"]\ndenny = 1");
    scratch.write(".env", "");
    std::os::unix::fs::symlink(".env", scratch.0.path().join("shop/notes.txt")).unwrap();
    let (status, out, errors) = scratch.check(&["sudo ls"], "");
    assert!(status == 1 && out.contains("(exeora.toml)") && errors.contains("line 2: unknown key"), "{out}{errors}");
    assert_eq!(scratch.check(&["--policy", "policy.json", "--tool", "Read", "notes.txt"], "").0, 1);
}

#[test]
fn lint_fails_only_when_it_finds_something() {
    let lint = |rule| {
        Scratch::new(json!({"shell": "parsed", "deny": [rule]})).check(&["--lint", "--policy", "policy.json"], "")
    };
    let (status, out, _) = lint("git push");
    assert!(status == 1 && out.starts_with("deny: `git push` is exact"), "{out}");
    assert_eq!(lint("git push *").0, 0);
}
