//! A team's own records.

use sayso_policy::{
    Call, Decision, Discard, Effect, Engine, LintKind, MAX_RECORD, Policy, Standings, Verdict, check_record,
    draft_record, footprint, lint_under, starter, suggest_rules,
};
use serde_json::{Value, json};

use super::{facts, policy, said, with_file};

const ACMECTL: &str = r#"names = ["acmectl"]
valued = ["--env"]
flags = ["-v"]
spellings = [["-y", "--yes"]]
commands = [
  { names = ["status"] },
  { names = ["deploy"], effects = ["publish"], flags = ["-y", "--yes"] },
  { names = ["clean"], operands = ["delete_tree"] },
  { names = ["exec"], first = "command" },
  { names = ["db"], commands = [{ names = ["drop"], effects = ["discard"], says = "drops the database" }] },
]

[examples]
read = ["acmectl status"]
discard = ["acmectl db drop --env prod"]
"#;

fn baseline(records: &[&str]) -> Policy {
    let mut baseline = Policy::default();
    baseline.records.extend(records.iter().map(|text| (check_record(text).unwrap(), text.to_string())));
    baseline
}

fn taught(records: &[&str]) -> Engine {
    Engine::with_baseline(&starter("recommended").unwrap().policy, &baseline(records))
}

fn judged(engine: &Engine, command: &str) -> Verdict {
    engine.judge(&Call::bash(command), &facts())
}

#[test]
fn a_record_in_the_baseline_teaches_the_project() {
    let engine = taught(&[ACMECTL]);
    let dropped = judged(&engine, "acmectl db drop --env prod");
    assert_eq!(said(&dropped), "ask effect");
    assert!(dropped.reason.contains("drops the database"), "{}", dropped.reason);
    for (command, effect) in [
        ("acmectl --env prod status", Effect::Read),
        ("timeout 5 /usr/local/bin/acmectl deploy", Effect::Publish),
        ("./bin/acmectl db drop", Effect::Discard),
        ("acmectl clean src", Effect::Discard),
        ("acmectl exec git push", Effect::Publish),
        ("acmectl frobnicate", Effect::Unknown),
        ("acmectl status --frobnicate", Effect::Unknown),
    ] {
        assert_eq!(judged(&engine, command).effects.most_serious(), Some(effect), "{command}");
    }
    let scripts = with_file("package.json", r#"{"scripts": {"tidy": "acmectl db drop"}}"#);
    assert!(engine.judge(&Call::bash("npm run tidy"), &scripts).effects.contains(Effect::Discard));
}

#[test]
fn the_baselines_own_effects_go_by_its_records() {
    let mut strict = baseline(&[ACMECTL]);
    strict.effects = policy(json!({"effects": {"discard": "deny"}})).effects;
    assert_eq!(judged(&Engine::with_baseline(&Policy::default(), &strict), "acmectl db drop").decision, Decision::Deny);
}

#[test]
fn records_count_nowhere_but_in_the_baseline() {
    let own = baseline(&[ACMECTL]);
    let verdict = judged(&Engine::new(&own), "acmectl status");
    assert_eq!(verdict.effects, Effect::Unknown.into());
    assert!(verdict.warnings[0].contains("only in the baseline"));
    assert_eq!(lint_under(&own, &Policy::default())[0].key, "records");

    let checkout = with_file("exeora.toml", &format!("[records]\nacmectl = '''\n{ACMECTL}'''"));
    assert_eq!(taught(&[]).judge(&Call::bash("acmectl status"), &checkout).effects, Effect::Unknown.into());
}

#[test]
fn rules_suggestions_and_lint_go_by_a_record() {
    let rules = policy(json!({"shell": "parsed", "deny": ["acmectl deploy --yes *", "sudo"], "mode": "allow_all"}));
    let engine = Engine::with_baseline(&rules, &baseline(&[ACMECTL]));
    for command in ["acmectl --env prod deploy -y", "acmectl exec sudo ls"] {
        assert_eq!(said(&judged(&engine, command)), "deny deny_rule", "{command}");
    }

    let engine = taught(&[ACMECTL]);
    let (call, verdict) = (Call::bash("acmectl deploy web"), judged(&engine, "acmectl deploy web"));
    assert_eq!(suggest_rules(&call, &facts(), &verdict), ["Bash(acmectl deploy *)"]);
    // A broad approval shows no `discard`, so it does not answer for one.
    let (call, verdict) = (Call::bash("acmectl db drop"), judged(&engine, "acmectl db drop"));
    assert_eq!(Standings::new(["Bash(acmectl *)"]).unwrap().answer(&call, &facts(), &verdict), None);

    let short = policy(json!({"permissions": {"allow": ["Bash(acmectl)"]}}));
    assert_eq!(lint_under(&short, &baseline(&[ACMECTL]))[0].kind, LintKind::Exact);
    assert!(lint_under(&short, &Policy::default()).is_empty());
}

#[test]
fn a_record_of_a_known_program_only_adds_harm() {
    let git = r#"names = ["git"]
commands = [{ names = ["sync"], effects = ["publish"] }, { names = ["push", "reset"] }]
examples = { publish = ["git sync"] }"#;
    let engine = taught(&[git]);
    assert!(judged(&engine, "git sync").effects.contains(Effect::Publish));
    assert!(judged(&engine, "git push").effects.contains(Effect::Publish));
    assert!(judged(&engine, "git reset --hard").effects.contains(Effect::Discard));
    assert_eq!(judged(&engine, "git log").effects, Effect::Read.into());

    let milder = check_record(&git.replace(r#"publish = ["git sync"]"#, r#"read = ["git push"]"#)).unwrap_err();
    assert!(milder.cause.contains("Sayso knows this program"), "{milder}");
}

#[test]
fn a_record_teaches_the_tools_of_one_mcp_server() {
    let record = r#"names = ["mcp__acme_ops"]
commands = [{ names = ["tail"] }, { names = ["get_rid_of"], effects = ["discard"] }, { names = ["ask"], input = "sql" }]
[examples]
read = ["mcp__acme_ops tail", 'mcp__acme_ops ask {"query": "select 1"}']
discard = ['mcp__acme_ops ask {"query": "drop table orders"}']"#;
    let engine = taught(&[record]);
    for (tool, effect) in [
        ("mcp__acme-ops__tail", Effect::Read),
        ("mcp__acme-ops__get_rid_of", Effect::Discard),
        ("mcp__acme-ops__ask", Effect::Unknown),
        ("mcp__acme-ops__create_user", Effect::Publish),
        ("mcp__acme-ops-prod__tail", Effect::Unknown),
    ] {
        assert_eq!(engine.judge(&Call::new(tool, json!({})), &facts()).effects, effect.into(), "{tool}");
    }
}

#[test]
fn what_the_hook_cannot_know_of_a_taught_program_is_not_trusted() {
    // The hook has not read the Makefile, since it does not know that `exec` starts a command.
    assert!(judged(&taught(&[ACMECTL]), "acmectl exec make clean").effects.contains(Effect::Unknown));
    let found = footprint(&Call::bash("rm -r src && acmectl db drop"), &facts());
    assert!(found.is_open && matches!(found.discards[..], [Discard::Elsewhere]));
}

#[test]
fn an_error_in_a_record_names_its_line_and_cause() {
    for (old, new, wanted) in [
        ("flags = [\"-v\"]", "flags = [\"-v\"", "line 4: "),
        ("flags = [\"-v\"]", "flag = []", "line 3: unknown key \"flag\". Did you mean \"flags\"?"),
        ("[\"publish\"]", "[\"publsh\"]", "line 7: unknown value \"publsh\". Did you mean \"publish\"?"),
        ("flags = [\"-v\"]", "flags = \"-v\"", "line 3: invalid type: string \"-v\", expected a list"),
        ("flags = [\"-v\"]", "options = [{ add = [] }]", "line 3: unknown key \"add\""),
        ("flags = [\"-v\"]", "wraps = {}", "line 3: only Sayso's own records may have the key `wraps`"),
        ("\"command\"", "\"run\"", "line 9: only Sayso's own records may use the role `run`"),
        ("drops the", "drops\\u202e the", "line 10: `says` must be one line"),
        ("[\"acmectl\"]", "[\"bin/Acmectl\"]", "line 1: write the name `bin/Acmectl` as `acmectl`"),
        ("[\"acmectl\"]", "[\"*\"]", "line 1: `*` is not the name of a program"),
        ("names = [\"acmectl\"]", "", "it has no `names`"),
        (
            "acmectl status",
            "acmectl deploy",
            "line 14: the example `acmectl deploy` is under `read`, but it is: publish",
        ),
        ("acmectl status", "ls", "line 14: the example `ls` does not name `acmectl`"),
    ] {
        let error = check_record(&ACMECTL.replacen(old, new, 1)).unwrap_err().to_string();
        assert!(error.starts_with(wanted), "{new}: {error}");
    }
    assert!(check_record("names = [\"acmectl\"]").unwrap_err().cause.contains("no example"));
    assert_eq!(check_record(&format!("\u{feff}{}", ACMECTL.replace('\n', "\r\n"))).unwrap(), "acmectl");
}

#[test]
fn a_bad_record_cannot_be_saved_and_a_stored_one_still_opens() {
    let refusal = |records: Value| policy(json!({ "records": records })).check_rules().unwrap_err().to_string();
    assert!(refusal(json!({"acmectl": "names = 1"})).starts_with("records.acmectl, line 1: "));
    assert!(refusal(json!({"acme": ACMECTL})).starts_with("records.acme: its key must be"));
    let twin = ACMECTL.replacen("[\"acmectl\"]", "[\"acme\", \"acmectl\"]", 1);
    assert!(refusal(json!({"acme": twin, "acmectl": ACMECTL})).contains("is also named `acmectl`"));

    let stored = policy(json!({"records": {"acmectl": "names = 1"}}));
    let verdict = judged(&Engine::with_baseline(&Policy::default(), &stored), "acmectl status");
    assert_eq!((verdict.effects, verdict.warnings.len()), (Effect::Unknown.into(), 1));

    let many = |count: usize, length: usize| {
        let records: serde_json::Map<_, _> =
            (0..count).map(|at| (format!("p{at}"), "#".repeat(length).into())).collect();
        Policy::from_value(json!({ "records": records })).unwrap_err().to_string()
    };
    assert!(many(1, MAX_RECORD + 1).contains("32 KiB"));
    assert!(many(201, 1).contains("the limit is 200"));
    assert!(many(17, MAX_RECORD).contains("512 KiB"));
}

#[test]
fn a_draft_passes_its_check_and_makes_nothing_milder() {
    for (call, name) in [
        (Call::bash("cd app && acmectl db drop --env prod"), "acmectl"),
        (Call::bash("acmectl status | head"), "acmectl"),
        (Call::bash("ENV=prod /opt/bin/Acme.exe --token \"a'b\" x"), "acme"),
        (Call::new("mcp__acmeOps__frobnicate", json!({})), "mcp__acme_ops"),
    ] {
        let before = taught(&[]).judge(&call, &facts());
        let draft = draft_record(&call, &before.parts).unwrap();
        assert_eq!((&*draft.name, Some(&draft)), (name, draft_record(&call, &[]).as_ref()));
        let engine = taught(&[&draft.text]);
        for call in [call, Call::bash(name), Call::bash(&format!("{name} db")), Call::bash(&format!("{name} a b"))] {
            assert!(engine.judge(&call, &facts()).effects.contains(Effect::Unknown), "{call:?}\n{}", draft.text);
        }
    }
    let draft = draft_record(&Call::bash("acmectl db drop"), &[]).unwrap();
    assert!(judged(&taught(&[&draft.text]), "acmectl db drop").effects.contains(Effect::Discard));
    for known in ["git frobnicate", "f() { ls; }; f", "$TOOL run", "'a\"]b' x"] {
        assert_eq!(draft_record(&Call::bash(known), &[]), None, "{known}");
    }
}

#[test]
fn the_manuals_records_pass_their_check() {
    let manual = include_str!("../../../../docs/policy.md");
    let blocks = manual.split("```toml record\n").skip(1).filter_map(|rest| rest.split("```").next());
    let names: Vec<_> = blocks.map(check_record).collect();
    assert_eq!(names, [Ok("acmectl".into()), Ok("mcp__acme_ops".into())]);
}
