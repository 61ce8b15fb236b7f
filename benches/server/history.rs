//! A filtered page of the history at 1,000,000 rows, against the same at 10,000.

use std::time::{Duration, Instant};

use crate::support::{Project, Server};
use crate::{load, report};

const SMALL: usize = 10_000;
const LARGE: usize = 1_000_000;
const RUNS: usize = 40;

/// Filters that find many rows, few rows and none.
const FILTERS: [&str; 5] =
    ["decision=deny", "decision=allow&tool=Bash", "decision=ask&tool=Bash", "tool=Write", "session_id=session-3"];
const SEARCHES: [&str; 3] = ["q=git+commit", "q=clickhouse", "q=nowhere2befound"];

pub(super) fn run(corpus: &[String]) {
    let logs = [SMALL, LARGE].map(|rows| log_of(corpus, rows));
    let (small, large) = worst(&logs, &FILTERS);
    report::slower("a filtered history page, 1,000,000 rows against 10,000, worst filter", large, small, 2.0);

    let (small, large) = worst(&logs, &SEARCHES);
    let measured = format!("{} against {}", report::time(large), report::time(small));
    // A scan would take a hundred times as long.
    let result = format!("{:.1} times the time for 100 times the rows", large / small);
    report::row("the same page with text search, worst search", &measured, &result, "an index", large / small < 25.0);
}

/// The page's median time in each log, for the query whose time grows most.
fn worst(logs: &[(Server, Project); 2], queries: &[&str]) -> (f64, f64) {
    let measure = |query: &&str| {
        let [small, large] = medians(logs, &format!("/history?project=ID&{query}"), RUNS);
        eprintln!("  {query}: {} against {}", report::time(large), report::time(small));
        (small, large)
    };
    queries.iter().map(measure).max_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0))).expect("there are queries")
}

/// A server whose one project has logged so many calls.
pub(super) fn log_of(corpus: &[String], rows: usize) -> (Server, Project) {
    let (server, project) = crate::gate(corpus);
    load::send(&server.url, &load::calls(&project, corpus), rows);
    (server, project)
}

/// The median time that each server takes to answer `path`, when they are asked in turns. `ID` is the project's.
pub(super) fn medians(logs: &[(Server, Project); 2], path: &str, runs: usize) -> [f64; 2] {
    let mut samples = [Vec::<Duration>::new(), Vec::new()];
    for _ in 0..runs {
        for ((server, project), samples) in logs.iter().zip(&mut samples) {
            let started = Instant::now();
            let page = server.owner.fetch("GET", &path.replace("ID", &project.id), "");
            samples.push(started.elapsed());
            page.expect("the server answers").expect(200);
        }
    }
    samples.map(|samples| report::quantile(&samples, 0.5))
}
