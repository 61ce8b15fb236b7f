//! A checkout's files narrow a policy, and never widen it.

use fastrand::Rng;
use sayso_policy::{Call, Decision, Engine, LOCAL_FILES, Phase, effective, import_settings};
use serde_json::{Map, Value, json};

use crate::{facts, in_phase, policy, said, with_file};

const COMMAND_RULES: [&str; 10] =
    ["*", "npm", "npm test", "git *", "git push *", "sudo", "rm -rf *", "ls", "timeout", "cat"];
const TOOL_RULES: [&str; 10] = [
    "Bash",
    "Bash(npm *)",
    "Bash(git push*)",
    "Bash(ls",
    "Read(.env)",
    "Edit",
    "Write",
    "Edit(src/**)",
    "mcp__db",
    "*",
];
const TOOLS: [&str; 6] = ["Bash", "Read", "Edit", "Write", "Grep", "mcp__db__query"];
const COMMANDS: [&str; 14] = [
    "npm test",
    "git status",
    "git push -f",
    "sudo ls",
    "timeout 5 npm test",
    "npm test; sudo ls",
    "ls | cat",
    "$CMD x",
    "cat .env",
    "echo x > src/a",
    "ls > /etc/a",
    "rm exeora.toml",
    "CI=1 npm test",
    "echo hi",
];

fn some(rng: &mut Rng, from: &[&str]) -> Value {
    from.iter().filter(|_| rng.u8(..4) == 0).copied().collect()
}

fn one<T: Clone>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())].clone()
}

fn some_keys(rng: &mut Rng, object: Value) -> Map<String, Value> {
    object.as_object().unwrap().clone().into_iter().filter(|_| rng.bool()).collect()
}

fn project_half(rng: &mut Rng) -> Map<String, Value> {
    let keys = json!({
        "mode": one(rng, &["allow_all", "allow_all", "allow_list", "allow_list", "read_only"]),
        "shell": one(rng, &[json!(false), json!("parsed"), json!(true)]),
        "allow": some(rng, &COMMAND_RULES), "deny": some(rng, &COMMAND_RULES[1..]), "ask": some(rng, &COMMAND_RULES),
        "approve": rng.bool(),
        "tools": TOOLS.iter().filter(|_| rng.u8(..8) > 0).collect::<Vec<_>>(),
    });
    some_keys(rng, keys)
}

fn permissions(rng: &mut Rng) -> Value {
    let keys = json!({
        "defaultMode": one(rng, &["default", "acceptEdits", "dontAsk", "plan", "bypassPermissions"]),
        "allow": some(rng, &TOOL_RULES), "deny": some(rng, &TOOL_RULES[1..8]), "ask": some(rng, &TOOL_RULES),
    });
    some_keys(rng, keys).into()
}

#[test]
fn no_local_file_ever_widens_a_verdict() {
    let rng = &mut Rng::with_seed(7);
    let (mut narrowed, mut allowed) = (0, 0);
    for _ in 0..1000 {
        let mut account = project_half(rng);
        account.insert("permissions".into(), permissions(rng));
        account.extend(["phase_lifts_deny", "approve_in_pipe_mode"].map(|key| (key.to_owned(), rng.bool().into())));
        let engine = Engine::new(&policy(account.clone().into()));
        let alone = in_phase(one(rng, Phase::ALL), rng.bool(), facts());
        let mut with_files = alone.clone();
        for name in LOCAL_FILES {
            let mut text = match name {
                "exeora.toml" => project_half(rng).iter().map(|(key, value)| format!("{key} = {value}\n")).collect(),
                _ => json!({"permissions": permissions(rng)}).to_string(),
            };
            text.truncate(if rng.u8(..10) == 0 { text.len() / 2 } else { text.len() });
            with_files.files.extend(rng.bool().then(|| (name.to_owned(), text)));
        }
        let others = TOOLS[1..]
            .iter()
            .map(|tool| Call::new(*tool, json!({"path": one(rng, &[".env", "src/a", "exeora.toml"])})));
        for call in COMMANDS.map(Call::bash).into_iter().chain(others) {
            let (before, after) = (engine.judge(&call, &alone), engine.judge(&call, &with_files));
            let case = || format!("{call:?}\n{account:?}\n{with_files:?}");
            assert!(after.decision >= before.decision, "{}", case());
            assert!(before.explicit || !after.explicit, "a file made an allow explicit: {}", case());
            assert!(
                before.decision != Decision::Ask || before.routine || !after.routine,
                "a file made an ask routine: {}",
                case()
            );
            narrowed += usize::from(after.decision > before.decision);
            allowed += usize::from(after.decision == Decision::Allow);
        }
    }
    assert!(narrowed > 1000 && allowed > 1000, "too few cases of a kind: {narrowed} narrowed, {allowed} allowed");
}

#[test]
fn the_effective_policy_shows_lists_intersected_by_meaning() {
    let account = policy(
        json!({"mode": "allow_list", "allow": ["git *", "npm test", "ls"], "tools": ["read_file", "Bash"], "shell": true}),
    );
    let file = "allow = [\"git status\", \"npm\", \"curl\"]\ndeny = [\"sudo\"]\ntools = [\"Read\"]\nshell = \"parsed\"";
    let merged = effective(&account, &with_file("exeora.toml", file).files).policy;
    assert_eq!(
        json!(merged),
        json!({"mode": "allow_list", "allow": ["npm test", "git status"], "deny": ["sudo"], "shell": "parsed", "tools": ["read_file", "Read"]})
    );
}

#[test]
fn a_problem_in_a_file_is_reported_with_its_place_and_cause() {
    for (name, text, ignored, wanted) in [
        (
            "exeora.toml",
            "\ndenny = [\"rm\"]",
            false,
            r#"exeora.toml, line 2: unknown key "denny". Did you mean "deny"?"#,
        ),
        ("exeora.toml", "deny = \"rm\"", false, "exeora.toml, line 1: deny must be a list of strings"),
        ("exeora.toml", "mode = \"strict\"", false, r#"exeora.toml, line 1: mode: unknown value "strict""#),
        ("exeora.toml", "allow = [\"ls\"]", false, "exeora.toml: `allow` has no effect"),
        ("exeora.toml", "\r\n\r\nmode = \"read_only\r\n", true, "exeora.toml is ignored: line 3: "),
        (
            ".ona/settings.json",
            "{\"a\": 1\n\"b\": 2}",
            true,
            ".ona/settings.json is ignored: not valid JSON: Expected comma on line ",
        ),
        (
            ".ona/settings.json",
            r#"{"sayso_error": "trailing comma"}"#,
            true,
            ".ona/settings.json is ignored: trailing comma",
        ),
        (
            ".ona/settings.json",
            r#"{"permissions": {"deny": ["Bash(ls"]}}"#,
            false,
            ".ona/settings.json: the rule `Bash(ls` is not understood",
        ),
    ] {
        let (account, facts) = (policy(json!({})), with_file(name, text));
        let local = effective(&account, &facts.files);
        assert!(matches!(&local.warnings[..], [warning] if warning.starts_with(wanted)), "{:?}", local.warnings);
        assert_eq!(local.ignored.contains(&name.to_owned()), ignored, "{text}");
        assert_eq!(Engine::new(&account).judge(&Call::bash("ls"), &facts).warnings, local.warnings);
    }
}

#[test]
fn comments_and_trailing_commas_leave_a_settings_file_as_it_was() {
    let clean = r#"{"permissions": {"deny": ["Read(//etc/**)", "Bash(ls /* x */ a,])"], "defaultMode": "plan"}}"#;
    let saved = r#"// Ours.
        {"permissions": { /* No "rm", for now: "deny": ["Bash(rm *)"], */
            "deny": [
                "Read(//etc/**)", // The machine's.
                // "WebFetch",
                "Bash(ls /* x */ a,])",
            ],
            "defaultMode": "plan",
        },} // The end."#;
    let read = |text: &str| effective(&policy(json!({})), &with_file(".claude/settings.json", text).files);
    assert_eq!(read(clean).settings.deny, ["Read(//etc/**)", "Bash(ls /* x */ a,])"]);
    for text in [saved.to_owned(), format!("\u{feff}{}", saved.replace('\n', "\r\n"))] {
        assert_eq!(read(&text), read(clean));
        assert_eq!(import_settings(&policy(json!({})), &text), import_settings(&policy(json!({})), clean));
    }
    assert_eq!(read("// Nothing yet.\n"), read("{}"));
}

#[test]
fn a_file_that_cannot_be_read_loosens_neither_the_policy_nor_another_file() {
    let engine = Engine::new(&policy(json!({"permissions": {"ask": ["Bash(git *)"]}})));
    let sound =
        with_file(".claude/settings.json", r#"{"permissions": {"defaultMode": "dontAsk", "allow": ["Bash(git *)"]}}"#);
    let loose = r#"{"permissions": {"defaultMode": "bypassPermissions", "allow": ["Bash"]}}"#;
    let cut_short = (1..loose.len()).map(|end| loose[..end].to_owned());
    for text in cut_short.chain([format!("{loose} /*"), loose.replace(',', ""), loose.repeat(2), "[".repeat(100_000)]) {
        let mut facts = sound.clone();
        facts.files.insert(".claude/settings.local.json".into(), text.clone());
        let verdicts = ["git push", "make"].map(|command| engine.judge(&Call::bash(command), &facts));
        assert_eq!(verdicts.each_ref().map(said), ["ask ask_rule", "deny default_mode"], "{text}");
        assert!(verdicts[0].warnings[0].starts_with(".claude/settings.local.json is ignored: "), "{text}");
    }
}

#[test]
fn a_changed_file_decides_the_next_call_however_many_were_seen_before() {
    let engine = Engine::new(&policy(json!({})));
    for round in 0..40 {
        let facts = with_file("exeora.toml", &format!("deny = [\"tool{}\"]", round % 20));
        let verdicts =
            [round % 20, (round + 1) % 20].map(|tool| said(&engine.judge(&Call::bash(&format!("tool{tool}")), &facts)));
        assert_eq!(verdicts, ["deny deny_rule", "allow allowed"]);
    }
}

#[test]
fn phase_lifts_deny_does_not_reach_a_files_rules() {
    let facts =
        in_phase(Phase::Implement, false, with_file(".ona/settings.json", r#"{"permissions": {"deny": ["Bash"]}}"#));
    let verdict = Engine::new(&policy(json!({"phase_lifts_deny": true}))).judge(&Call::bash("ls"), &facts);
    assert_eq!(said(&verdict), "deny deny_rule");
}
