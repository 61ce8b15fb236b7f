//! The rows of the table that need the real binary. Arguments pick some by name.

#[path = "../report.rs"]
pub mod report;
#[path = "../../tests/support/mod.rs"]
pub mod support;

mod churn;
mod confine;
mod growth;
mod history;
mod hook;
mod latency;
mod load;

use std::sync::Arc;

use serde_json::json;

use self::support::{Database, Project, Server};

/// Measures something on the corpus, and prints its rows.
type Bench = fn(&[String]);

const BENCHES: [(&str, Bench); 8] = [
    ("hook", hook::run),
    ("confine", confine::run),
    ("load", load::run),
    ("churn", churn::run),
    ("latency", latency::run),
    ("history", history::run),
    ("growth", growth::run),
    ("memory", memory),
];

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

/// After some work, so that it is not the figure of a server that has loaded nothing yet.
fn memory(corpus: &[String]) {
    let (server, project) = gate(corpus);
    for command in &corpus[..500] {
        project.decide(support::bash(command));
    }
    for page in ["/", "/history", &project.path("/policy")] {
        server.owner.fetch("GET", page, "").expect("the server answers").expect(200);
    }
    std::thread::sleep(std::time::Duration::from_secs(3));
    let ps = std::process::Command::new("ps").args(["-o", "rss=", "-p", &server.pid().to_string()]).output();
    let kib: f64 = String::from_utf8_lossy(&ps.expect("ps runs").stdout).trim().parse().expect("ps prints a number");
    let mib = kib / 1024.0;
    report::row("memory when idle", "resident", &format!("{mib:.1} MiB"), "under 30", mib < 30.0);
}
