//! One project's calls beside an agent that changes its phase at each call, against beside one that does not.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::support::Project;
use crate::{load, report};

const ROUNDS: usize = 5;
const DECISIONS: usize = 10_000;

pub(super) fn run(corpus: &[String]) {
    let (server, project) = crate::gate(corpus);
    let (neighbour, calls) = (server.project(json!({})), load::calls(&project, corpus));
    let beside = |phases| beside(&neighbour, phases, || load::send(&server.url, &calls, crate::scaled(DECISIONS)));
    let (steady, restless): (Vec<_>, Vec<_>) =
        (0..ROUNDS).map(|_| (beside(["idle", "idle"]), beside(["explore", "idle"]))).unzip();
    let what = "another project's calls beside an agent that flips its phase, against one that does not";
    report::slower(what, report::quantile(&restless, 0.5), report::quantile(&steady, 0.5), 1.2);
}

/// Measures while the neighbour's agent calls as fast as it is answered, going round those phases.
fn beside(neighbour: &Project, phases: [&str; 2], measure: impl FnOnce() -> Duration) -> Duration {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for phase in phases.iter().cycle().take_while(|_| !is_over.load(Ordering::Relaxed)) {
                neighbour.decide(json!({"tool": "Read", "input": {"path": "a"}, "session_id": "a", "phase": phase}));
            }
        });
        let took = measure();
        is_over.store(true, Ordering::Relaxed);
        took
    })
}
