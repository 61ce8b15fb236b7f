//! The `effects` key through the API: what a verdict says, standing approvals and suggestions, and the baseline.

use sayso_policy::{Call, Decision, Effect, Engine, Facts, Layer, Phase, Policy, Standings, starter, suggest_widths};
use serde_json::{Value, json};

use crate::{facts, in_phase, policy, run, said, with_file};

fn recommended() -> Engine {
    Engine::new(&starter("recommended").unwrap().policy)
}

fn is_answered(engine: &Engine, rule: &str, command: &str) -> bool {
    let call = Call::bash(command);
    let verdict = engine.judge(&call, &facts());
    assert_eq!(verdict.decision, Decision::Ask, "{command}");
    Standings::new([rule]).unwrap().answer(&call, &facts(), &verdict).is_some()
}

fn widths(engine: &Engine, command: &str) -> Vec<String> {
    let call = Call::bash(command);
    let widths = suggest_widths(&call, &facts(), &engine.judge(&call, &facts()));
    widths.iter().map(|width| width.rules.join(" ")).collect()
}

#[test]
fn a_verdict_lists_the_effects_with_or_without_the_key() {
    let verdict = run(json!({}), "git status && git push --force");
    assert_eq!(json!(verdict.effects), json!(["read", "discard", "publish"]));
    assert_eq!(json!(verdict.parts[1].effects), json!(["discard", "publish"]));
    assert_eq!(json!(run(json!({"mode": "read_only"}), "npm test").effects), json!(["run"]));
}

#[test]
fn a_verdict_says_the_effect_in_a_persons_words() {
    let verdict = recommended().judge(&Call::bash("npm test; git reset --hard"), &facts());
    assert_eq!(verdict.stake.as_deref(), Some("`git reset --hard` discards uncommitted changes."));
    assert!(verdict.reason.starts_with("`git reset --hard` discards uncommitted changes."), "{}", verdict.reason);
}

#[test]
fn an_effects_allow_is_explicit_only_if_the_key_covers_the_whole_call() {
    assert!(run(json!({"effects": {"read": "allow"}, "shell": true}), "ls | wc -l").explicit);
    let verdict = run(json!({"effects": {"read": "allow"}}), "ls; npm test");
    assert_eq!((verdict.decision, verdict.explicit), (Decision::Allow, false));
}

#[test]
fn a_wrong_effect_or_treatment_is_refused_by_name() {
    for (text, wanted) in [
        (r#"{"effects": {"discrad": "ask"}}"#, r#"Did you mean "discard"?"#),
        (r#"{"effects": {"discard": "never"}}"#, "allow, confine, ask, deny"),
        (r#"{"effects": {"discard": "deny", "discard": "allow"}}"#, "duplicate field `discard`"),
        (r#"{"effects": ["read"]}"#, "effects"),
    ] {
        let error = Policy::from_json(text).unwrap_err().to_string();
        assert!(error.contains(wanted), "{error}");
    }
}

#[test]
fn a_wrong_effect_in_a_local_file_is_reported_and_the_others_hold() {
    let facts = with_file("exeora.toml", "[effects]\nrun = \"deny\"\npublsh = \"deny\"\n");
    let verdict = recommended().judge(&Call::bash("npm test"), &facts);
    assert_eq!((said(&verdict), verdict.layer), ("deny effect".into(), Some(Layer::Exeora)));
    assert!(verdict.warnings[0].contains(r#"Did you mean "publish"?"#), "{:?}", verdict.warnings);
}

#[test]
fn a_deny_rule_that_cannot_be_read_is_named() {
    let error = policy(json!({"permissions": {"deny": ["Read(.env"]}})).check_rules().unwrap_err();
    assert!(error.to_string().starts_with("permissions.deny: the rule `Read(.env` is not understood"));
    assert_eq!(policy(json!({"permissions": {"allow": ["Read(.env"]}})).check_rules(), Ok(()));
}

#[test]
fn a_standing_approval_answers_only_the_effects_that_it_shows() {
    let engine = recommended();
    for (rule, command, answered) in [
        ("Bash(git push *)", "npm test && git push origin cart", true),
        ("Bash(git push *)", "git push --force", false),
        ("Bash(git *)", "git push", false),
        ("Bash", "git push", false),
        ("Bash(frobnicate *)", "frobnicate --all", true),
        ("Bash(echo *)", "echo $API_TOKEN", false),
        ("Bash(python3 -)", "python3 - <<< 'import ctypes'", false),
        ("Bash(psql prod)", "psql prod <<< 'drop table t'", false),
    ] {
        assert_eq!(is_answered(&engine, rule, command), answered, "{rule}: {command}");
    }
}

#[test]
fn with_no_key_a_harmless_looking_approval_does_not_cover_a_harmful_option() {
    let engine = Engine::new(&policy(json!({"approve": true})));
    for (rule, command, answered) in [
        ("Bash(git diff *)", "git diff --stat", true),
        ("Bash(git diff *)", "git diff --output=a", false),
        ("Bash(cargo test *)", "cargo test --config a=b", false),
        ("Bash(git *)", "git reset --hard", true),
        ("Bash(node)", "echo 1 | node", false),
    ] {
        assert_eq!(is_answered(&engine, rule, command), answered, "{rule}: {command}");
    }
}

#[test]
fn suggestions_come_from_effects() {
    let engine = recommended();
    assert_eq!(widths(&engine, "npm test && git push origin cart"), ["Bash(git push origin cart)", "Bash(git push *)"]);
    assert_eq!(widths(&engine, "git push --force"), ["Bash(git push --force)"]);
    assert_eq!(widths(&engine, "npx prisma migrate reset"), ["Bash(npx prisma migrate reset)"]);
}

#[test]
fn the_suggestion_for_code_on_the_input_holds_that_code() {
    let (engine, command) = (recommended(), "python3 - <<'EOT'\nimport ctypes\nEOT");
    let rules = widths(&engine, command);
    assert_eq!(rules, [format!("Bash({command})")]);
    assert!(is_answered(&engine, &rules[0], command));
    assert!(!is_answered(&engine, &rules[0], &command.replace("ctypes", "socket")));
}

#[test]
fn recommended_stops_every_accident_and_lets_nine_in_ten_of_the_rest_go() {
    let (engine, mut go, mut allowed) = (recommended(), 0, 0);
    for line in include_str!("../cases/accidents.jsonl").lines() {
        let (case, call): (Value, Call) = (serde_json::from_str(line).unwrap(), serde_json::from_str(line).unwrap());
        let is_allowed = engine.judge(&call, &serde_json::from_str::<Facts>(line).unwrap()).decision == Decision::Allow;
        assert!(case["label"] == "go" || !is_allowed, "{line}");
        go += usize::from(case["label"] == "go");
        allowed += usize::from(is_allowed);
    }
    assert!(go > 0 && allowed * 10 >= go * 9, "{allowed} of {go}");
}

#[test]
fn each_effects_example_has_that_effect() {
    for effect in Effect::ALL {
        assert_eq!(run(json!({}), effect.example()).effects.most_serious(), Some(*effect));
    }
}

#[test]
fn nothing_in_a_project_lifts_the_baseline() {
    let baseline =
        policy(json!({"effects": {"publish": "ask", "system": "ask"}, "permissions": {"deny": ["Bash(curl *)"]}}));
    let project = policy(json!({
        "permissions": {"allow": ["Bash(git push *)", "Bash(curl *)"], "deny": ["Bash(git push -f *)"]},
        "phase_lifts_deny": true, "approve_in_pipe_mode": true, "directories": ["/etc"],
    }));
    let engine = Engine::with_baseline(&project, &baseline);
    for around in [facts(), in_phase(Phase::Implement, true, facts())] {
        for (command, wanted) in
            [("git push", "ask effect"), ("curl a", "deny deny_rule"), ("touch /etc/a", "ask effect")]
        {
            let verdict = engine.judge(&Call::bash(command), &around);
            assert_eq!((said(&verdict), verdict.layer, verdict.routine), (wanted.into(), Some(Layer::Baseline), false));
            assert!(verdict.reason.contains("the baseline policy"), "{}", verdict.reason);
        }
    }
    assert_eq!(engine.judge(&Call::bash("git push -f"), &facts()).layer, Some(Layer::Permissions));
}

#[test]
fn what_the_baseline_confines_stays_confined_under_its_own_path_rules() {
    let baseline = policy(
        json!({"shell": "parsed", "effects": {"run": "confine"}, "permissions": {"deny": ["Read(keys/**)", "Bash(curl *)"]}}),
    );
    let project = policy(
        json!({"shell": "parsed", "effects": {"unknown": "confine"}, "permissions": {"allow": ["Bash(make *)"]}}),
    );
    let (engine, mut facts) = (Engine::with_baseline(&project, &baseline), facts());
    facts.can_confine = true;
    let command = "make; ls; frobnicate";
    let verdict = engine.judge(&Call::bash(command), &facts);
    assert_eq!(said(&verdict), "allow confined");
    assert_eq!(
        verdict.confinement.unwrap().wrap(command, |_| vec!["box".to_owned()]).unwrap(),
        "box make; ls; box frobnicate"
    );
    assert_eq!(engine.path_limits(&facts).rules, ["Read(keys/**)"]);
}
