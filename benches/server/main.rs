//! What a person waits for at the server, and how that grows with the log. Arguments pick some by name.

#[path = "../report.rs"]
pub mod report;
#[path = "../../tests/support/mod.rs"]
pub mod support;

mod churn;
mod growth;
mod history;
mod latency;
mod load;

use std::sync::Arc;

use serde_json::json;

use self::support::{Database, Project, Server};

/// Measures something on the corpus, and prints its rows.
type Bench = fn(&[String]);

const BENCHES: [(&str, Bench); 4] =
    [("churn", churn::run), ("latency", latency::run), ("history", history::run), ("growth", growth::run)];

fn main() {
    let picked: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let corpus = report::corpus();
    for (name, bench) in BENCHES {
        if picked.is_empty() || picked.iter().any(|pick| pick == name) {
            bench(&corpus);
        }
    }
}

/// A server on SQLite, and a project with 100 rules under `"parsed"`. It denies what it would ask about.
fn gate(corpus: &[String]) -> (Server, Project) {
    let server = Server::start_on(Arc::new(Database::sqlite()), &[]);
    let mut project = server.project(report::policy(&report::rules(corpus, 100), json!("parsed")));
    let token = server.owner.post(&project.path("/tokens"), json!({"name": "bench", "pipe": "deny"})).text("token");
    project.agent = server.client(&token);
    (server, project)
}

/// A build that is not optimised only shows that a benchmark runs, so it does a hundredth of the work.
const fn scaled(count: usize) -> usize {
    if cfg!(debug_assertions) { count / 100 } else { count }
}
