//! Other people's commands and settings files, from `shared/` beside the checkout. The commands are only judged.

use sayso_policy::{Call, Decision, Engine, Facts, List, Policy, import_settings, starter};
use serde_json::{Value, json};

use crate::shared::shared;
use crate::{facts, policy, with_file};

#[test]
fn denying_sudo_leaves_98_percent_of_real_commands_alone() {
    let Some(corpus) = shared("corpus/commands.jsonl") else { return };
    let engine = Engine::new(&policy(json!({"shell": "parsed", "deny": ["sudo"]})));
    let text = std::fs::read_to_string(corpus).unwrap();
    let calls = text.lines().map(|line| serde_json::from_str::<Call>(line).unwrap());
    let decisions: Vec<Decision> = calls.map(|call| engine.judge(&call, &facts()).decision).collect();
    let allowed = decisions.iter().filter(|decision| **decision == Decision::Allow).count();
    assert!(allowed > 0 && allowed * 100 >= decisions.len() * 98, "{allowed} of {}", decisions.len());
}

#[test]
fn recommended_prompts_on_at_most_14_percent_of_real_commands_and_on_8_with_a_sandbox() {
    let engine = Engine::new(&starter("recommended").unwrap().policy);
    for corpus in ["corpus/commands.jsonl", "corpus/more.jsonl"].into_iter().filter_map(shared) {
        let text = std::fs::read_to_string(corpus).unwrap();
        for (can_confine, percent) in [(false, 14), (true, 8)] {
            let is_allowed = |line: &&str| {
                let mut facts: Facts = serde_json::from_str(line).unwrap();
                facts.can_confine = can_confine;
                engine.judge(&serde_json::from_str(line).unwrap(), &facts).decision == Decision::Allow
            };
            let (prompts, all) = (text.lines().filter(|line| !is_allowed(line)).count(), text.lines().count());
            assert!(prompts > 0 && prompts * 100 <= all * percent, "{prompts} of {all}");
        }
    }
}

#[test]
fn real_settings_files_load_with_few_rules_not_understood() {
    let Some(directory) = shared("settings") else { return };
    let files = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let (mut all, mut guards) = ((0, 0), (0, 0));
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "json")) {
        let text = std::fs::read_to_string(&path).unwrap();
        let (file, import) =
            (serde_json::from_str::<Value>(&text).unwrap(), import_settings(&Policy::default(), &text).unwrap());
        for (key, list) in
            [("allow", List::PermissionsAllow), ("ask", List::PermissionsAsk), ("deny", List::PermissionsDeny)]
        {
            for rule in file["permissions"][key].as_array().into_iter().flatten() {
                let lost = usize::from(!import.policy.list(list).iter().any(|kept| rule == kept));
                all = (all.0 + lost, all.1 + 1);
                guards = if key == "allow" { guards } else { (guards.0 + lost, guards.1 + 1) };
            }
        }
        let judged = |text: &str| {
            let (engine, facts) = (Engine::new(&Policy::default()), with_file(".claude/settings.json", text));
            ["git status", "sudo rm -rf /", "cat .env"].map(|command| engine.judge(&Call::bash(command), &facts))
        };
        let as_windows_saves_it = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        assert_eq!(judged(&as_windows_saves_it), judged(&text), "{}", path.display());
    }
    assert!(all.0 * 100 < all.1 * 3 && guards.0 * 100 < guards.1, "lost of all: {all:?}, of deny and ask: {guards:?}");
}
