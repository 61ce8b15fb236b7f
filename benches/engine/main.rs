//! How the time of one decision grows with the number of rules and with the length of the command.

#[path = "../report.rs"]
pub mod report;

mod hostile;

use std::hint::black_box;
use std::time::Instant;

use sayso::policy::{Call, Engine, Facts, Policy};
use serde_json::json;

const ROUNDS: usize = 21;

fn main() {
    let corpus = report::corpus();
    let calls: Vec<Call> = corpus.iter().map(|command| Call::bash(command)).collect();
    let mut facts = Facts::at("/home/dev/shop");
    facts.home = Some("/home/dev".into());
    let engines = [10, 10_000].map(|count| {
        let policy = report::policy(&report::rules(&corpus, count), json!("parsed"));
        Engine::new(&Policy::from_value(policy).expect("the policy is valid"))
    });
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (engine, samples) in engines.iter().zip(&mut samples) {
            let started = Instant::now();
            calls.iter().for_each(|call| drop(black_box(engine.judge(black_box(call), &facts))));
            samples.push(started.elapsed());
        }
    }
    let [few, many] = samples.map(|samples| report::quantile(&samples, 0.5) / corpus.len() as f64);
    report::slower("one decision, 10,000 rules against 10", many, few, 2.0);
    hostile::run();
}
