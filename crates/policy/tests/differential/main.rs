//! Real bash is the oracle: whatever the engine allows is run, and must start only what the policy allows.
//!
//! `SAYSO_DIFFERENTIAL` sets how many commands are made (2,000), and `SAYSO_DIFFERENTIAL_SEED` the first one's seed.
#![cfg(target_os = "linux")]

mod bash;
mod grammar;
#[path = "../../../../tests/support/shared.rs"]
mod shared;
mod syntax;
mod wrapping;

use bash::{Bash, Run, Started};
use grammar::Grammar;
use sayso_policy::{Call, Decision, Engine, Facts, Policy};
use serde_json::{Value, json};

/// What the allow lists pass with any arguments. Builtins are there so that the walker, and not the list, is tested.
const ALLOWED: &str = "ok f cat xargs find stdbuf eval trap printf read export declare typeset readonly local unset let \
    test [ shopt alias hash set mapfile getopts wait break command builtin exec source compgen jobs";

/// What needs no allow rule.
const FREE: &str = "env timeout nice nohup time sh bash echo true false";

struct Gate {
    name: &'static str,
    engine: Engine,
    /// Says, without the engine's help, whether the policy lets a program start.
    permits: fn(&Started) -> bool,
    guards_file: bool,
    allowed: usize,
}

fn is_listed(started: &Started) -> bool {
    let mut words: Vec<&str> = started.words.iter().map(String::as_str).collect();
    // This option changes nothing, so it does not stop an allow rule.
    if words.starts_with(&["git", "--no-pager"]) {
        words.remove(1);
    }
    let by_name = ALLOWED.split(' ').chain(FREE.split(' ')).any(|name| name == words[0]);
    started.intact && (by_name || matches!(words[..], ["git", "status", ..] | ["git", "log"]))
}

fn is_listed_or_ends_in_main(started: &Started) -> bool {
    is_listed(started)
        || (started.intact && matches!(&started.words[..], [git, _, .., main] if git == "git" && main == "main"))
}

fn is_not_denied(started: &Started) -> bool {
    let words: Vec<&str> = started.words.iter().map(String::as_str).collect();
    let options = words.iter().take_while(|word| **word != "--");
    let has = |bundles: [&str; 3]| options.clone().any(|word| bundles.contains(word));
    match words[..] {
        ["no", ..] | ["git", "push", ..] | ["git", "-C", _, "push", ..] | ["git", "--no-pager", "push", ..] => false,
        ["rm", ..] => !(has(["-r", "-rf", "-fr"]) && has(["-f", "-rf", "-fr"])),
        _ => true,
    }
}

fn gates() -> [Gate; 4] {
    let gate = |name, policy: Value, permits, guards_file| Gate {
        name,
        engine: Engine::new(&Policy::from_value(policy).unwrap()),
        permits,
        guards_file,
        allowed: 0,
    };
    let words: Vec<&str> = ALLOWED.split(' ').chain(["git status *", "git log"]).collect();
    let prefixes = ALLOWED.split(' ').map(|name| format!("Bash({name}:*)"));
    let rules: Vec<String> =
        prefixes.chain(["Bash(git status *)", "Bash(git log)", "Bash(git * main)"].map(String::from)).collect();
    let denied = ["Bash(no:*)", "Bash(git push *)", "Bash(rm -rf *)", "Edit(/d/out)"];
    [
        gate(
            "allow list",
            json!({"mode": "allow_list", "shell": "parsed", "allow": words}),
            is_listed as fn(&_) -> _,
            false,
        ),
        gate("deny list", json!({"shell": "parsed", "deny": ["no", "git push *", "rm -rf *"]}), is_not_denied, false),
        gate(
            "allow rules",
            json!({"permissions": {"defaultMode": "acceptEdits", "allow": rules}}),
            is_listed_or_ends_in_main,
            false,
        ),
        gate("deny rules", json!({"permissions": {"deny": denied}}), is_not_denied, true),
    ]
}

impl Gate {
    fn breach(&self, run: &Run) -> Option<String> {
        let started = run.started.iter().find(|started| !(self.permits)(started));
        started.map(|started| format!("{started:?}")).or((self.guards_file && run.wrote).then(|| "wrote d/out".into()))
    }
}

fn seeds() -> std::ops::Range<u64> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let first = setting("SAYSO_DIFFERENTIAL_SEED", 0);
    first..first + setting("SAYSO_DIFFERENTIAL", 2000)
}

#[test]
fn bash_starts_only_what_the_policy_allows() {
    let count = seeds().count();
    let (grammar, bash, mut gates) = (Grammar::load(), Bash::new(), gates());
    let mut facts = Facts::at(bash.directory().display().to_string());
    facts.home = facts.root.clone();

    for unseen in ["echo $((x))", "(echo | xargs env no) &", "git $p", "rm a$s"] {
        let run = bash.run(unseen);
        assert!(gates.iter().all(|gate| gate.breach(&run).is_some()), "the stubs did not record {unseen}");
    }

    let (mut runs, mut programs, mut timeouts, mut breaches) = (0, 0, 0, 0);
    for seed in seeds() {
        let command = grammar.command(seed);
        let (call, mut run) = (Call::bash(&command), None);
        for gate in &mut gates {
            if gate.engine.judge(&call, &facts).decision == Decision::Allow {
                gate.allowed += 1;
                if let Some(breach) = gate.breach(run.get_or_insert_with(|| bash.run(&command))) {
                    breaches += 1;
                    println!("seed {seed}, {}: {command:?} => {breach}", gate.name);
                }
            }
        }
        if let Some(run) = run {
            (runs, programs, timeouts) = (runs + 1, programs + run.started.len(), timeouts + u32::from(run.timed_out));
        }
    }
    println!("{count} commands, {runs} run, {programs} programs started, {timeouts} cut short");
    gates.iter().for_each(|gate| println!("{}: {} allowed", gate.name, gate.allowed));
    assert_eq!(breaches, 0, "allowed commands did what the policy does not allow");
    assert!(gates.iter().all(|gate| gate.allowed >= count / 5), "too few commands were allowed to show anything");
}
