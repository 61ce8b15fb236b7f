//! Model-labelled verdicts, written from the manual's point of view and apart from the engine's own tests.
//!
//! Each file in `spec/` is a table. A line at the margin sets something for the indented cases below it:
//!
//! - `policy {..}` or `starter ID` sets the policy, and clears the facts.
//! - `facts {..}` sets facts besides the root, `/home/dev/shop`, and the home, `/home/dev`.
//! - `allow`, `ask` or `deny` sets the decision, and may be followed by a code. `stop` is ask or deny.
//!
//! ` ¦ ` separates the cases on one line. A case is a command, in which `⏎` is a newline and `⇥` a tab, or else
//! `@Tool` and its input: JSON, or just its command, address or path.

use sayso_policy::{Call, Decision, Engine, Facts, Kind, Policy, starters};
use serde_json::{Value, json};

fn call(case: &str) -> Call {
    let case = case.replace('⏎', "\n").replace('⇥', "\t");
    let Some(named) = case.strip_prefix('@') else { return Call::bash(&case) };
    let (tool, text) = named.split_once(' ').unwrap_or((named, "{}"));
    let input = match Kind::of(tool) {
        _ if text.starts_with('{') => serde_json::from_str(text).unwrap_or_else(|error| panic!("{case}: {error}")),
        Kind::Command => json!({ "command": text }),
        Kind::Info => json!({ "url": text }),
        _ if tool == "apply_patch" => json!({ "command": text }),
        _ => json!({ "file_path": text }),
    };
    Call::new(tool, input)
}

fn facts(text: &str) -> Facts {
    let mut all = json!({ "root": "/home/dev/shop", "home": "/home/dev" });
    let Ok(Value::Object(given)) = serde_json::from_str(text) else { panic!("not a JSON object: {text}") };
    given.into_iter().for_each(|(key, value)| all[key] = value);
    serde_json::from_value(all).unwrap()
}

fn check(table: &str) {
    let (mut engine, mut around) = (Engine::new(&Policy::default()), facts("{}"));
    let (mut wanted, mut code) = ("", "");
    let (mut cases, mut failures) = (0, Vec::new());
    for (number, line) in (1..).zip(table.lines()) {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("#", _) | ("", "") => {}
            ("policy", text) => (engine, around) = (Engine::new(&Policy::from_json(text).unwrap()), facts("{}")),
            ("starter", id) => {
                let starter = starters().into_iter().find(|starter| starter.id == id).expect("a starter's id");
                (engine, around) = (Engine::new(&starter.policy), facts("{}"));
            }
            ("facts", text) => around = facts(text),
            heading @ ("allow" | "ask" | "deny" | "stop", _) => (wanted, code) = heading,
            ("", row) => {
                for case in row.trim_start().split(" ¦ ") {
                    cases += 1;
                    let verdict = engine.judge(&call(case), &around);
                    let decided = match wanted {
                        "stop" => verdict.decision != Decision::Allow,
                        _ => verdict.decision.as_str() == wanted,
                    };
                    if !decided || !(code.is_empty() || verdict.code.as_str() == code) {
                        let got = format!("{} {}", verdict.decision, verdict.code);
                        failures.push(format!("line {number}: wanted {wanted} {code}, got {got}: {case}"));
                    }
                }
            }
            (other, _) => panic!("line {number}: unknown heading {other}"),
        }
    }
    assert!(cases > 0);
    assert!(failures.is_empty(), "{} of {cases} cases failed:\n{}", failures.len(), failures.join("\n"));
}

macro_rules! tables {
    ($($name:ident: $file:literal,)*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("spec/", $file, ".txt")));
        }
    )*};
}

tables! {
    every_tool_is_judged_as_its_family: "tools",
    word_rules_are_narrow_to_allow_and_wide_to_deny: "words",
    an_allow_list_passes_everyday_shell_and_nothing_else: "allow_list",
    a_deny_list_sees_every_command_or_asks: "deny_list",
    bash_rules_mean_what_they_mean_to_claude_code: "bash_rules",
    path_rules_follow_a_path_wherever_it_is_named: "path_rules",
    rules_name_hosts_servers_agents_and_fields: "other_rules",
    phases_pipe_mode_and_local_files_combine_strictly: "layers",
    an_agent_cannot_change_its_own_limits_unasked: "protected",
    starters_allow_daily_work_and_no_side_door: "starters",
    a_call_is_judged_by_what_it_does: "effects",
    what_the_policy_confines_is_confined_where_it_can_be: "confine",
}
