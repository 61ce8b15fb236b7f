//! History, insights and replay over 2,000,000 rows against 200,000, and the file's size once retention applies.

use crate::support::{Server, eventually};
use crate::{history, load, report};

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
    let logs = [SMALL, LARGE].map(|rows| history::log_of(corpus, crate::scaled(rows)));
    for (what, path) in READS {
        let [small, large] = history::medians(&logs, path, RUNS);
        report::slower(&format!("{what}, 2,000,000 rows against 200,000"), large, small, 10.0);
    }
    drop(logs);
    retention(corpus);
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
