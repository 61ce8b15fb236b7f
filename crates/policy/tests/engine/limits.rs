//! Input that is too long, too deep or broken.

use sayso_policy::MAX_COMMAND;
use serde_json::json;

use crate::{run, said};

/// How each kind of nesting opens and closes.
const NESTINGS: [(&str, &str); 9] = [
    ("echo $(", ")"),
    ("echo \"$(", ")\""),
    ("cat <(", " )"),
    ("( ", " )"),
    ("{ ", "; }"),
    ("if true; then ", "; fi"),
    ("case x in x) ", ";; esac"),
    ("eval ", ""),
    ("env ", ""),
];

/// Judges on a stack a quarter the size of the browser's.
fn judged(command: String) -> (String, String) {
    let judge = move || run(json!({"shell": "parsed", "deny": ["curl"]}), &command);
    let verdict = std::thread::Builder::new().stack_size(256 << 10).spawn(judge).unwrap().join().unwrap();
    (said(&verdict), verdict.reason)
}

#[test]
fn sixteen_levels_are_read_and_more_are_refused_by_name() {
    for (open, close) in NESTINGS {
        let nested = |depth: usize| judged(format!("{}curl{}", open.repeat(depth), close.repeat(depth)));
        assert_eq!(nested(16).0, "deny deny_rule", "{open}");
        for (verdict, reason) in [nested(17), nested(10_000)] {
            assert_eq!(verdict, "deny invalid_call", "{open}");
            assert!(reason.contains("limit of 16 on shell nesting"), "{open}: {reason}");
        }
    }
}

#[test]
fn unclosed_nesting_is_opaque_until_it_is_past_the_limit() {
    for open in
        ["echo $(", "echo ${x:-", "echo $((", "( ", "{ ", "case x in x) ", "while ", "x=( $(", "echo \"${x:-\"$("]
    {
        assert_eq!(judged(format!("{open}ls")).0, "ask opaque_command", "{open}");
        assert_ne!(judged(open.repeat(10_000)).0, "allow allowed", "{open}");
    }
    assert_eq!(judged("case x in x) ".repeat(16)).0, "ask opaque_command");
    assert_eq!(judged("$(".repeat(10_000)).0, "deny invalid_call");
}

#[test]
fn a_command_past_the_length_limit_is_refused_under_any_policy() {
    let longest = format!("echo {}", "a".repeat(MAX_COMMAND - 5));
    assert_eq!(judged(longest.clone()).0, "allow allowed");
    let verdict = run(json!({}), &(longest + "a"));
    assert_eq!(said(&verdict), "deny invalid_call");
    assert!(verdict.reason.contains("256 KiB"));
}

#[test]
fn a_denied_program_is_found_at_the_end_of_the_longest_list() {
    for joint in ["; ", " && ", " | ", "\n"] {
        let link = format!("ls{joint}");
        assert_eq!(judged(link.repeat(MAX_COMMAND / link.len() - 2) + "curl").0, "deny deny_rule", "{joint}");
    }
}

#[test]
fn directories_that_multiply_the_work_are_refused() {
    let moves: String = (0..12).map(|n| format!("cd {n}{}; ", "d".repeat(200))).collect();
    let (verdict, reason) = judged(format!("{moves}ls {}", "a ".repeat(100_000)));
    assert_eq!(verdict, "deny invalid_call");
    assert!(reason.contains("limit"), "{reason}");
}
