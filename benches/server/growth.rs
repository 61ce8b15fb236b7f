//! History, insights and replay over 2,000,000 rows against 200,000, and the file's size once retention applies.

use std::time::{Duration, Instant};

use crate::support::{Project, Server, eventually};
use crate::{load, report};

const SMALL: usize = 200_000;
const LARGE: usize = 2_000_000;
const RUNS: usize = 15;

/// Each round logs this many rows, which have all expired by the next.
const ROWS_IN_A_ROUND: usize = 50_000;
const ROUNDS: usize = 4;

/// What is measured, and the path that does it. `ID` is the project's.
const READS: [(&str, &str); 7] = [
    ("the history's first page", "/history?project=ID"),
    ("a filter that no row matches, by person", "/api/v1/decisions?project=ID&person=nobody"),
    ("the same by effect and agent", "/api/v1/decisions?project=ID&effect=unknown&agent=nobody"),
    ("a search for a phrase", "/api/v1/decisions?q=%22git+commit%22"),
    ("a project's overview", "/projects/ID"),
    ("suggestions", "/api/v1/projects/ID/suggestions"),
    // It judges past calls again twice over, by the same path as a replay.
    ("the use of each rule", "/projects/ID/policy/usage"),
];

pub(super) fn run(corpus: &[String]) {
    let gates = [SMALL, LARGE].map(|rows| {
        let (server, project) = crate::gate(corpus);
        load::send(&server.url, &load::calls(&project, corpus), crate::scaled(rows));
        (server, project)
    });
    for (what, path) in READS {
        let turn = |_| gates.each_ref().map(|(server, project)| time(server, project, path));
        let turns = Vec::from_iter((0..RUNS).map(turn));
        let [small, large] = [0, 1].map(|n| report::quantile(&Vec::from_iter(turns.iter().map(|turn| turn[n])), 0.5));
        report::slower(&format!("{what}, 2,000,000 rows against 200,000"), large, small, 10.0);
    }
    drop(gates);
    retention(corpus);
}

fn time(server: &Server, project: &Project, path: &str) -> Duration {
    let started = Instant::now();
    server.owner.fetch("GET", &path.replace("ID", &project.id), "").expect("the server answers").expect(200);
    started.elapsed()
}

fn retention(corpus: &[String]) {
    let (mut server, project) = crate::gate(corpus);
    let (database, calls) = (server.database.clone(), load::calls(&project, corpus));
    let mut sizes = Vec::new();
    for _ in 0..ROUNDS {
        load::send(&server.url, &calls, crate::scaled(ROWS_IN_A_ROUND));
        server.stop();
        sizes.push(std::fs::metadata(database.file().expect("it is SQLite")).expect("the file is there").len() as f64);
        database.query("UPDATE tool_permission_log SET created_at = '2020' || SUBSTR(created_at, 5)");
        // Old rows are removed at the start, and then each hour.
        server = Server::start_on(database.clone(), &["--retain-days", "1"]);
        eventually("retention", || server.owner.get("/decisions").items().is_empty().then_some(()));
    }
    let (second, last) = (sizes[1], sizes[ROUNDS - 1]);
    let measured = format!("{:.0} MiB against {:.0} MiB", last / 1048576.0, second / 1048576.0);
    let what = format!("the file under retention, after {ROUNDS} periods against 2");
    report::row(&what, &measured, &format!("{:.2} times the size", last / second), "at most 1.1", last / second <= 1.1);
}
