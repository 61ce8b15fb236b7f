//! The engine's parser beside `bash -n`, which reads a command and runs none of it.

use std::process::{Command, Stdio};

use sayso_policy::{Call, Engine, Facts, Policy};
use serde_json::Value;

use crate::grammar::Grammar;

#[derive(Debug, Default)]
struct Counts {
    both_read: usize,
    both_refuse: usize,
    /// Valid bash that the engine finds opaque, which costs a prompt.
    only_bash_reads: usize,
    /// Bash stops at the error, so it runs no more than the engine has judged.
    only_engine_reads: usize,
}

fn compare(commands: impl Iterator<Item = String>) -> Counts {
    let engine = Engine::new(&Policy::from_json(r#"{"shell":"parsed","deny":["no"]}"#).unwrap());
    let mut counts = Counts::default();
    for command in commands {
        // A command that cannot be parsed is one opaque part.
        let verdict = engine.judge(&Call::bash(&command), &Facts::default());
        let engine_reads = !(verdict.parts.len() == 1 && verdict.reason.contains("not valid bash"));
        let mut bash = Command::new(crate::bash::real("bash"));
        bash.args(["--norc", "-n", "-c", "--", &command]).env_clear().env("PATH", "/nonexistent").stdin(Stdio::null());
        let output = bash.output().unwrap();
        // Some errors in `[[ ]]` are reported with a status of 0.
        let complains = String::from_utf8_lossy(&output.stderr).lines().any(|line| line.contains(": -c: "));
        let bash_reads = output.status.success() && !complains;
        *match (bash_reads, engine_reads) {
            (true, true) => &mut counts.both_read,
            (false, false) => &mut counts.both_refuse,
            (true, false) => &mut counts.only_bash_reads,
            (false, true) => &mut counts.only_engine_reads,
        } += 1;
        if bash_reads != engine_reads {
            println!("only {} reads {command:?}", if bash_reads { "bash" } else { "the engine" });
        }
    }
    println!("{counts:?}");
    counts
}

#[test]
fn the_parser_agrees_with_bash_on_real_commands() {
    let Some(path) = crate::shared::shared("corpus/commands.jsonl") else { return };
    let corpus = std::fs::read_to_string(path).unwrap();
    let calls = corpus.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let counts = compare(calls.filter_map(|call| Some(call["input"]["command"].as_str()?.to_owned())));
    assert!(counts.only_bash_reads + counts.only_engine_reads < counts.both_read / 200, "{counts:?}");
}

#[test]
fn the_parser_seldom_reads_a_made_up_command_that_bash_refuses() {
    let grammar = Grammar::load();
    let counts = compare(crate::seeds().map(|seed| grammar.command(seed)));
    assert!(counts.only_engine_reads < counts.both_read / 20, "{counts:?}");
    assert!(counts.only_bash_reads < counts.both_read / 2, "{counts:?}");
}
