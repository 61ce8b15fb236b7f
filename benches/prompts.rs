//! The share of prompts that go away when a person approves every ask and accepts every suggestion.
//!
//! The corpus goes once, in order, through a new project under `approve`, where each command would otherwise ask.

pub mod report;
#[path = "../tests/support/mod.rs"]
pub mod support;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use support::{Project, Server};

/// The corpus's repositories are all below this.
const ROOT: &str = "/home/dev";
/// The person looks at the suggestions page after this many prompts.
const PROMPTS_A_VISIT: usize = 10;

/// Whose suggestions the person accepts.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Page,
    Card,
}

fn main() {
    if report::chosen().is_some_and(|gate| gate != "Sayso") {
        return;
    }
    let corpus = report::corpus();
    println!("| suggestions accepted | prompts of {} | went away | in the second half | rules |", corpus.len());
    println!("|---|---|---|---|---|");
    let runs = [("on the suggestions page", Source::Page), ("on each card", Source::Card)].map(|(name, source)| {
        let (asked, rules) = run(&corpus, source);
        let share = |asked: &[bool]| 100.0 * asked.iter().filter(|asked| !**asked).count() as f64 / asked.len() as f64;
        let (prompts, later) = (asked.iter().filter(|asked| **asked).count(), &asked[asked.len() / 2..]);
        println!("| {name} | {prompts} | {:.1}% | {:.1}% | {rules} |", share(&asked), share(later));
        (name, asked)
    });
    for (name, asked) in runs {
        println!("\nWith those {name}, the prompts that remain most often start with: {}", commonest(&corpus, &asked));
    }
}

/// Whether each command asked, and how many standing approvals there were at the end.
fn run(corpus: &[String], source: Source) -> (Vec<bool>, usize) {
    let server = Server::start();
    let project = server.project(json!({"approve": true, "shell": "parsed"}));
    approve_every_ask(&project, source);
    let mut prompts = 0usize;
    let put = |command: &String| {
        let outcome =
            project.decide(json!({"tool": "Bash", "input": {"command": command}, "root": ROOT, "home": ROOT}));
        // Only a standing approval counts as a prompt that went away.
        let asked = outcome["code"] != "standing_approval";
        prompts += usize::from(asked);
        if source == Source::Page && asked && prompts.is_multiple_of(PROMPTS_A_VISIT) {
            accept_suggestions(&project);
        }
        asked
    };
    let asked = corpus.iter().map(put).collect();
    (asked, project.owner.get(&project.path("/standing")).items().len())
}

/// Answers from another thread, until the server stops.
fn approve_every_ask(project: &Project, source: Source) {
    let (events, owner) = (project.owner.events(), project.owner.clone());
    std::thread::spawn(move || {
        for ask in events.filter(|event| event["type"] == "asked") {
            let rules = &ask["suggested_rules"];
            let standing =
                (source == Source::Card && *rules != json!([])).then(|| json!({"rules": rules, "span": "always"}));
            let path = format!("/approvals/{}", ask["id"].as_str().expect("an ask has an id"));
            owner.post(&path, json!({"decision": "allow", "standing": standing})).expect(200);
        }
    });
}

fn accept_suggestions(project: &Project) {
    let suggestions = project.owner.get(&project.path("/suggestions")).items();
    let rules: Vec<&Value> = suggestions.iter().map(|suggestion| &suggestion["rule"]).collect();
    if !rules.is_empty() {
        project.owner.post(&project.path("/standing"), json!({"rules": rules, "span": "always"})).expect(201);
    }
}

fn commonest(corpus: &[String], asked: &[bool]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (command, _) in corpus.iter().zip(asked).filter(|(_, asked)| **asked) {
        *counts.entry(command.split_whitespace().next().unwrap_or_default()).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.iter().take(15).map(|(program, count)| format!("{program} {count}")).collect::<Vec<_>>().join(", ")
}
