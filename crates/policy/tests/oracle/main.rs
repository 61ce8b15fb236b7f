//! Real programs are the oracle for the catalogue. Generated commands run in a scratch project, and what they did is
//! held against the effects that Sayso gave them.
//!
//! `SAYSO_ORACLE` is how many commands to make of each line of `forms.txt`, and `SAYSO_ORACLE_SEED` picks them.

mod scratch;

use std::collections::BTreeSet;

use sayso_policy::{Call, Effect, Effects, Engine, Facts, Policy};
use scratch::Scratch;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Each piece alone, and then pieces together.
fn commands() -> BTreeSet<String> {
    let mut random = fastrand::Rng::with_seed(setting("SAYSO_ORACLE_SEED", 1));
    let mut commands = BTreeSet::new();
    for line in include_str!("forms.txt").lines().filter(|line| !line.starts_with('#')) {
        let (program, pieces) = line.split_once(": ").unwrap();
        let pieces: Vec<&str> = pieces.split(" ¦ ").collect();
        commands.extend(pieces.iter().map(|piece| format!("{program} {piece}")));
        for _ in 0..setting("SAYSO_ORACLE", 12) {
            let chosen: Vec<&str> = (0..random.usize(2..=4)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            commands.insert(format!("{program} {}", chosen.join(" ")));
        }
    }
    commands
}

fn effects(command: &str, scratch: &Scratch) -> Effects {
    let mut facts = Facts::at(scratch.root().to_str().unwrap());
    facts.home = scratch.home().to_str().map(str::to_owned);
    Engine::new(&Policy::default()).judge(&Call::bash(command), &facts).effects
}

#[test]
fn what_is_judged_a_read_changes_no_file_and_starts_no_program() {
    let scratch = Scratch::new();
    let reads: Vec<String> =
        commands().into_iter().filter(|command| effects(command, &scratch) == Effect::Read.into()).collect();
    let changes = reads.iter().map(|command| (command, scratch.changes(command)));
    let failures: Vec<String> = changes
        .filter(|(_, changed)| !changed.is_empty())
        .map(|(command, changed)| format!("{command}: {:?}", changed[0]))
        .collect();
    assert!(reads.len() > 250, "only {} were reads", reads.len());
    assert!(failures.is_empty(), "{} of {} reads did more:\n{}", failures.len(), reads.len(), failures.join("\n"));
}

#[test]
fn git_loses_no_uncommitted_work_unless_it_is_judged_to_discard() {
    let scratch = Scratch::new();
    let claims_to_keep = |command: &String| {
        let effects = effects(command, &scratch);
        effects != Effect::Read.into() && !effects.contains(Effect::Discard) && !effects.contains(Effect::Unknown)
    };
    let keeping: Vec<String> =
        commands().into_iter().filter(|command| command.starts_with("git ")).filter(claims_to_keep).collect();
    let losses = keeping.iter().map(|command| (command, scratch.losses(command)));
    let failures: Vec<String> = losses
        .filter(|(_, lost)| !lost.is_empty())
        .map(|(command, lost)| format!("{command}: lost the work {}", lost[0]))
        .collect();
    assert!(keeping.len() > 150, "only {} were tried", keeping.len());
    assert!(failures.is_empty(), "{} of {} lost work:\n{}", failures.len(), keeping.len(), failures.join("\n"));
}

#[test]
fn the_oracle_notices_a_change_a_program_and_a_loss() {
    let scratch = Scratch::new();
    assert_eq!(scratch.changes("sed -i s/one/two/ a.txt"), [scratch.root().join("a.txt")]);
    assert_eq!(scratch.changes("sed '1e tripwire' a.txt"), [scratch.home().join("tripped")]);
    assert_eq!(scratch.changes("git rm -q --cached old.txt"), [scratch.root().join(".git/index")]);
    assert_eq!(scratch.losses("git checkout a.txt"), ["in a tracked file"]);
    assert_eq!(scratch.losses("git stash clear"), ["in a stash"]);
    assert_eq!(scratch.losses("git stash -u"), [""; 0]);
}
