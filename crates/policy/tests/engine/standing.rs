//! Standing approvals, and the rules that are suggested for them.

use sayso_policy::{Call, Engine, Standings, suggest_rules};
use serde_json::{Value, json};

use crate::{facts, policy};

fn answer(rules: Value, standing: &[&str], call: &Call) -> Option<String> {
    let verdict = Engine::new(&policy(rules)).judge(call, &facts());
    Standings::new(standing).unwrap().answer(call, &facts(), &verdict).map(str::to_owned)
}

fn suggested(call: &Call) -> Vec<String> {
    let verdict = Engine::new(&policy(json!({"approve": true}))).judge(call, &facts());
    suggest_rules(call, &facts(), &verdict)
}

#[test]
fn a_standing_approval_must_cover_every_part() {
    let standing = ["Bash(cargo test *)", "Bash(tail *)", "Write(/out.log)"];
    for (command, answered) in [
        ("cargo test", true),
        ("cd app && timeout 60 cargo test --lib 2>&1 | tail -5", true),
        ("cargo test > out.log", true),
        ("cargo test > src/lib.rs", false),
        ("cargo test; rm -rf x", false),
        ("cargo test $(curl example.com)", false),
        ("RUSTC_WRAPPER=x cargo test", false),
        ("./cargo test", false),
        ("cd /etc && cargo test", false),
        ("cargo test \"", false),
        ("echo hi", false),
    ] {
        let rule = answer(json!({"approve": true}), &standing, &Call::bash(command));
        assert_eq!(rule.as_deref(), answered.then_some(standing[0]), "{command}");
    }
}

#[test]
fn a_rule_with_a_relative_path_does_not_follow_a_cd() {
    for (rule, command, answered) in [
        ("Bash(rm -rf data)", "rm -rf data", true),
        ("Bash(rm -rf data)", "cd prod && rm -rf data", false),
        ("Bash(rm -rf 'my data')", "cd prod && rm -rf 'my data'", false),
        ("Bash(rm -rf data/*)", "cd prod && rm -rf data/a", false),
        ("Bash(./deploy.sh *)", "cd prod && ./deploy.sh now", false),
        ("Bash(frobnicate plan)", "cd prod && frobnicate plan", false),
        ("Bash(rm -rf /tmp/data)", "cd prod && rm -rf /tmp/data", true),
        ("Bash(cat *)", "cd prod && cat a", true),
        ("Bash(git push origin a/b)", "cd prod && git push origin a/b", true),
    ] {
        assert_eq!(answer(json!({"approve": true}), &[rule], &Call::bash(command)).is_some(), answered, "{command}");
    }
    let rules = suggested(&Call::bash("cd scratch && rm -rf data"));
    assert_eq!(rules, ["Bash(cd scratch && rm -rf data)"]);
    let elsewhere = Call::new("Bash", json!({"command": "cd scratch && rm -rf data", "cwd": "prod"}));
    assert_eq!(answer(json!({"approve": true}), &[&rules[0]], &elsewhere), None);
}

#[test]
fn a_part_that_the_policy_allows_needs_no_standing_approval() {
    let rules = json!({"permissions": {"defaultMode": "default", "allow": ["Bash(tail *)"]}});
    assert!(answer(rules.clone(), &["Bash(make *)"], &Call::bash("make | tail")).is_some());
    assert!(answer(rules, &["Bash(make *)"], &Call::bash("make | head")).is_none());
}

#[test]
fn a_standing_approval_answers_only_approve_and_the_default_mode() {
    let rules = json!({"approve": true, "shell": "parsed", "ask": ["git push *"], "deny": ["sudo"]});
    assert!(answer(rules.clone(), &["*"], &Call::bash("git status")).is_some());
    for command in ["git status; git push", "$CMD", "rm exeora.toml", "sudo ls"] {
        assert_eq!(answer(rules.clone(), &["*"], &Call::bash(command)), None, "{command}");
    }
}

#[test]
fn a_patch_needs_a_rule_for_each_of_its_files() {
    let patch = |second: &str| {
        Call::new("apply_patch", json!({"command": format!("*** Add File: src/a\n*** Delete File: {second}\n")}))
    };
    assert!(answer(json!({"approve": true}), &["Edit(/src/**)"], &patch("src/b")).is_some());
    assert!(answer(json!({"approve": true}), &["Edit(/src/**)"], &patch("src/../b")).is_none());
}

#[test]
fn a_rule_that_cannot_be_read_is_no_standing_approval() {
    assert!(Standings::new(["Bash(ls"]).unwrap_err().to_string().starts_with("the rule `Bash(ls` is not understood"));
}

#[test]
fn a_suggestion_is_a_prefix_only_where_that_is_safe() {
    for (command, wanted) in [
        ("cd app && cargo test --lib 2>&1 | tail -5", &["Bash(cargo test *)", "Bash(tail *)"][..]),
        ("npm run build -- --watch", &["Bash(npm run build *)"]),
        ("git -C app log -3 > log.txt", &["Bash(git -C app log *)", "Write(/log.txt)"]),
        ("uv run pytest -x", &["Bash(uv run pytest *)"]),
        ("ls | xargs grep -l a", &["Bash(ls *)", "Bash(xargs grep *)", "Bash(grep *)"]),
        ("PGHOST=db pytest", &["Bash(PGHOST=db pytest *)"]),
        ("echo hi", &["Bash(echo *)"]),
        ("python x.py", &["Bash(python x.py)"]),
        ("python -c 'print(2*3)'", &[r"Bash(python -c 'print(2'\*'3)')"]),
        ("npx cowsay hi", &["Bash(npx cowsay hi)"]),
        ("rtk test make", &["Bash(rtk test make)"]),
        ("rm -rf build", &["Bash(rm -rf build)"]),
        ("git push origin main", &["Bash(git push origin main)"]),
        ("npm install left-pad", &["Bash(npm install left-pad)"]),
        ("rm *.o", &[]),
    ] {
        assert_eq!(suggested(&Call::bash(command)), wanted, "{command}");
    }
}

#[test]
fn a_suggested_exact_rule_matches_no_other_code() {
    let rules = suggested(&Call::bash("python -c 'print(2*3)'"));
    let other = Call::bash("python -c 'print(2); import os; print(3)'");
    assert_eq!(answer(json!({"approve": true}), &[&rules[0]], &other), None);
}

#[test]
fn other_tools_are_suggested_by_directory_or_name() {
    for (tool, input, wanted) in [
        ("Edit", json!({"file_path": "/home/dev/shop/src/[id]/a.ts"}), &[r"Edit(/src/\[id]/**)"][..]),
        ("Write", json!({"file_path": "README.md"}), &["Edit(/README.md)"]),
        ("Write", json!({"file_path": ".git/config"}), &["Edit(/.git/config)"]),
        ("Write", json!({"file_path": "/etc/hosts"}), &["Edit(//etc/hosts)"]),
        ("Agent", json!({"subagent_type": "Explore"}), &["Agent(Explore)"]),
        ("mcp__db__query", json!({}), &["mcp__db__query"]),
        ("mcp__*", json!({}), &[]),
        ("send_command_input", json!({"data": "ls"}), &[]),
    ] {
        assert_eq!(suggested(&Call::new(tool, input)), wanted, "{tool}");
    }
}
