//! The server with a full inbox and a whole team's dashboards open: its memory, and what stalled browsers cost others.

#[path = "report.rs"]
pub mod report;
#[path = "../tests/support/mod.rs"]
pub mod support;

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::support::{Events, Project, Server, bash, eventually};

const ASKS: usize = 1000;
const DASHBOARDS: usize = 200;
const MOST_MIB: f64 = 200.0;
const STALLED: usize = 50;
const ROUNDS: usize = 3;
/// Enough that a stalled stream falls behind all that the server keeps for it.
const CALLS_IN_A_ROUND: usize = 150;

fn main() {
    support::allow_many_files();
    memory();
    stalled_browsers();
}

fn asking_project(server: &Server) -> Project {
    server.project(json!({"shell": "parsed", "approve": true, "approval_timeout": 3600}))
}

fn put(project: &Project, call: &Value) -> TcpStream {
    project.agent.begin("POST", "/api/v1/decide", &call.to_string())
}

/// Every dashboard loads at the same moment, as after a restart, and again when an ask is answered.
fn memory() {
    let server = Server::start();
    let project = asking_project(&server);
    let command =
        |n| bash(&format!("cd services/cart && npm test -- --grep 'case {n}' 2>&1 | tail -n 40 > out/{n}.log"));
    let _callers: Vec<_> = (0..ASKS).map(|n| put(&project, &command(n))).collect();
    let pending = eventually("the asks", || Some(project.pending()).filter(|pending| pending.len() == ASKS));

    let together = Barrier::new(DASHBOARDS);
    let dashboard = || {
        let load = || server.owner.fetch("GET", "/", "").expect("the server answers").expect(200);
        together.wait();
        load();
        let mut events = server.owner.events();
        assert_eq!(events.next_of("pending")["items"].as_array().map(Vec::len), Some(ASKS));
        if together.wait().is_leader() {
            project.answer(&pending[0], "allow").expect(200);
        }
        events.next_of("settled");
        load();
        events
    };
    let _streams: Vec<Events> = std::thread::scope(|scope| {
        let open: Vec<_> = (0..DASHBOARDS).map(|_| scope.spawn(dashboard)).collect();
        open.into_iter().map(|dashboard| dashboard.join().expect("a dashboard works")).collect()
    });

    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).expect("this needs Linux's /proc");
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok());
    let mib = kib.expect("the status has the peak of resident memory") / 1024.0;
    let what = format!("memory with {ASKS} pending asks and {DASHBOARDS} dashboards");
    report::row(&what, "resident, at its peak", &format!("{mib:.0} MiB"), &format!("under {MOST_MIB}"), mib < MOST_MIB);
}

/// The two cases take turns, so that a change in the machine's load meets both.
fn stalled_browsers() {
    let server = Server::start();
    let project = asking_project(&server);
    let mut live = server.owner.events();
    let mut call_to_card = |call: &Value| {
        let started = Instant::now();
        let _caller = put(&project, call);
        let card = live.next_of("asked");
        let took = started.elapsed();
        project.answer(&card, "deny").expect(200);
        live.next_of("settled");
        took
    };
    let (usual, large) = (bash("npm test"), json!({"tool": "Note", "input": {"text": " ".repeat(30_000)}}));
    let (mut without, mut with): (Vec<Duration>, Vec<Duration>) = Default::default();
    for _ in 0..ROUNDS {
        without.extend((0..CALLS_IN_A_ROUND).map(|_| call_to_card(&usual)));
        let stalled: Vec<_> = (0..STALLED).map(|_| server.owner.begin("GET", "/api/v1/events", "")).collect();
        // A reader has stalled only once the sockets on the way to it are full.
        for _ in 0..200 {
            call_to_card(&large);
        }
        with.extend((0..CALLS_IN_A_ROUND).map(|_| call_to_card(&usual)));

        stalled[0].set_read_timeout(Some(Duration::from_secs(5))).expect("a socket takes a timeout");
        let mut starts =
            BufReader::new(&stalled[0]).lines().map_while(Result::ok).filter(|line| line == "event: pending");
        assert!(starts.nth(1).is_some(), "the stream never fell behind, so it had not stalled");
    }
    let what = format!("call to card beside {STALLED} stalled browsers, against none (median)");
    report::slower(&what, report::quantile(&with, 0.5), report::quantile(&without, 0.5), 1.25);
}
