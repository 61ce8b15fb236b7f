//! What a verdict says besides its decision.

use sayso_policy::{Call, Engine, Facts, PLAN_TOOL, Phase, paths_to_resolve};
use serde_json::json;

use crate::{facts, in_phase, policy, run, said, with_file};

#[test]
fn each_part_has_its_own_text_span_rule_and_layer() {
    let command = "cd é && npm test 2>&1 > out.log; echo $(sudo ls)";
    let rules = json!({"mode": "allow_list", "shell": "parsed", "allow": ["npm", "ls"], "permissions": {"deny": ["Bash(sudo *)"]}, "deny": ["sudo"]});
    let verdict = run(rules, command);
    let parts: Vec<String> =
        verdict.parts.iter().map(|part| format!("{}: {} {:?}", part.text, part.code, part.rule)).collect();
    assert_eq!(
        parts,
        [
            "cd é: allowed None",
            "npm test 2>&1 > out.log: allowed Some(\"npm\")",
            "> out.log: allowed None",
            "sudo ls: deny_rule Some(\"sudo\")",
            "ls: allowed Some(\"ls\")",
            "echo $(sudo ls): allowed None",
        ]
    );
    assert!(verdict.parts.iter().all(|part| command[part.span.clone().unwrap()] == part.text));
    assert_eq!(verdict.layer.unwrap().as_str(), "project");
    assert!(verdict.reason.starts_with("`sudo ls` is denied by the rule `sudo`"), "{}", verdict.reason);
}

#[test]
fn a_rules_note_reaches_the_agent() {
    let verdict = run(json!({"deny": ["npm"], "notes": {"npm": "Use pnpm here."}}), "npm install");
    assert!(verdict.reason.ends_with("Use pnpm here."), "{}", verdict.reason);
}

#[test]
fn refused_shell_syntax_names_parsed_as_the_fix() {
    assert!(run(json!({"deny": ["sudo"]}), "ls | wc").reason.contains("\"parsed\""));
}

#[test]
fn a_reason_cannot_repaint_a_terminal() {
    let verdict = run(json!({"approve": true}), "echo '\u{1b}[2J\u{202e}\nok'");
    assert!(verdict.reason.contains(r"\u{1b}[2J\u{202e}\nok"), "{}", verdict.reason);
}

#[test]
fn only_the_accounts_allow_rules_or_an_approved_plan_make_an_allow_explicit() {
    let listed = |shell| json!({"mode": "allow_list", "allow": ["npm"], "shell": shell});
    let by_tool = json!({"permissions": {"allow": ["Bash(npm *)"]}});
    assert!(run(listed(json!(false)), "npm test").explicit);
    assert!(run(listed(json!("parsed")), "cd app && npm test").explicit);
    assert!(run(by_tool.clone(), "npm test").explicit);
    for (rules, command) in [
        (json!({}), "npm test"),
        (listed(json!(true)), "npm test"),
        (listed(json!("parsed")), "npm test > src/a.ts"),
        (by_tool.clone(), "npm test; curl example.com"),
        (by_tool, "npm test > src/a.ts"),
        (json!({"permissions": {"defaultMode": "bypassPermissions"}}), "npm test"),
    ] {
        let verdict = run(rules.clone(), command);
        assert_eq!((verdict.decision.as_str(), verdict.explicit), ("allow", false), "{rules} {command}");
    }
    let (open, call) = (Engine::new(&policy(json!({}))), Call::bash("npm test"));
    assert!(!open.judge(&call, &with_file(".ona/settings.json", r#"{"permissions": {"allow": ["Bash"]}}"#)).explicit);
    assert!(open.judge(&call, &in_phase(Phase::Implement, false, facts())).explicit);
}

#[test]
fn a_plan_always_goes_to_a_person_unless_it_is_denied() {
    let plan = Call::new(PLAN_TOOL, json!({"plan": "Fix the cart."}));
    for rules in [
        json!({"approve_in_pipe_mode": true}),
        json!({"mode": "read_only"}),
        json!({"permissions": {"defaultMode": "dontAsk"}}),
        json!({"permissions": {"defaultMode": "plan", "allow": [PLAN_TOOL]}}),
    ] {
        for &phase in Phase::ALL {
            let verdict = Engine::new(&policy(rules.clone())).judge(&plan, &in_phase(phase, true, facts()));
            assert_eq!((said(&verdict).as_str(), verdict.routine), ("ask plan", false), "{rules} {phase}");
        }
    }
    let denied = Engine::new(&policy(json!({"permissions": {"deny": [PLAN_TOOL]}}))).judge(&plan, &facts());
    assert_eq!(said(&denied), "deny deny_rule");
}

#[test]
fn a_tool_is_offered_unless_every_call_of_it_would_be_denied() {
    let engine = Engine::new(&policy(json!({"permissions": {"deny": ["Write", "Bash(sudo *)"]}})));
    let offered = |facts: &Facts| ["read_file", "write_file", "run_command"].map(|tool| engine.offers(tool, facts));
    assert_eq!(offered(&facts()), [true, false, true]);
    assert_eq!(offered(&with_file("exeora.toml", "mode = \"read_only\"")), [true, false, false]);
}

#[test]
fn the_caller_is_asked_to_resolve_every_path_that_a_rule_could_see() {
    let paths = paths_to_resolve(&Call::bash("cd app && cat link/../a ~/b $X > out"), &facts());
    for wanted in ["shop/app", "shop/app/a", "shop/app/link/../a", "b", "shop/app/out", "shop"] {
        assert!(paths.contains(&format!("/home/dev/{wanted}")), "{wanted} in {paths:?}");
    }
    assert!(!paths.iter().any(|path| path.contains('$')));
}

#[test]
fn a_here_document_is_found_only_if_it_is_just_written() {
    for (command, wanted) in [
        ("cat > a <<EOF\nDear $USER,\nEOF\nif true; then tee b <<-'E'\n\tx\n\tE\nfi", &["Dear $USER,\n", "\tx\n"][..]),
        ("cd a && apply_patch <<'EOF'\né", &["é"]),
        ("psql <<EOF\ndrop table a\nEOF", &[]),
        ("{ cat <<EOF\nrm a\nEOF\n} | sh", &[]),
        ("cat > a <<EOF\n$(rm a)\nEOF", &[]),
        ("git commit -m \"$(cat <<'EOF'\nFix\nEOF\n)\"", &[]),
    ] {
        let found: Vec<&str> =
            sayso_policy::written_documents(command).into_iter().map(|body| &command[body]).collect();
        assert_eq!(found, wanted, "{command}");
    }
}
