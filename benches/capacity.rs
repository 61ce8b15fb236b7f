//! The server's memory with a full inbox, large calls and stalled uploads, and what stalled browsers cost others.
//! Arguments pick some by name.

#[path = "report.rs"]
pub mod report;
#[path = "../tests/support/mod.rs"]
pub mod support;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::support::{Events, Project, Server, bash, eventually};

const ASKS: usize = 1000;
const DASHBOARDS: usize = 200;
const MOST_MIB: f64 = 200.0;
const LARGE_ASKS: usize = 80;
const STALLED_UPLOADS: usize = 200;
const MOST_MIB_UNDER_PRESSURE: f64 = 256.0;
const STALLED: usize = 50;
const ROUNDS: usize = 3;
/// Enough that a stalled stream falls behind all that the server keeps for it.
const CALLS_IN_A_ROUND: usize = 150;

fn main() {
    support::allow_many_files();
    let picked: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let benches: [(&str, fn()); 4] =
        [("inbox", memory), ("large", large_asks), ("uploads", stalled_uploads), ("browsers", stalled_browsers)];
    for (_, bench) in benches.iter().filter(|(name, _)| picked.is_empty() || picked.iter().any(|pick| pick == name)) {
        bench();
    }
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

    report_peak(&server, &format!("memory with {ASKS} pending asks and {DASHBOARDS} dashboards"), MOST_MIB);
}

/// Those that the server has no room for are refused. Then the inbox and the history are loaded.
fn large_asks() {
    let server = Server::start();
    let project = asking_project(&server);
    let call =
        json!({"tool": "Write", "input": {"file_path": "notes.txt", "content": "a line\n".repeat((4 << 20) / 8)}});
    let callers: Vec<_> = std::thread::scope(|scope| {
        let sending: Vec<_> = (0..LARGE_ASKS).map(|_| scope.spawn(|| put(&project, &call))).collect();
        sending.into_iter().map(|sender| sender.join().expect("a call is sent")).collect()
    });
    let is_answered = |caller: &&TcpStream| caller.set_nonblocking(true).is_ok() && caller.peek(&mut [0]).is_ok();
    eventually("each to be pending or refused", || {
        (project.pending().len() + callers.iter().filter(is_answered).count() == LARGE_ASKS).then_some(())
    });
    for page in ["/", "/history", "/api/v1/decisions"] {
        server.owner.fetch("GET", page, "").expect("the server answers").expect(200);
    }
    let what = format!("memory with {LARGE_ASKS} asks of 4 MiB at once, of which {} wait", project.pending().len());
    report_peak(&server, &what, MOST_MIB_UNDER_PRESSURE);
}

/// Half have no token, and half an agent's.
fn stalled_uploads() {
    let server = Server::start();
    let project = asking_project(&server);
    let stall = |token: &str| {
        let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).expect("the server listens");
        let head = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {}", 8 << 20);
        // The server may close the connection of one that it refuses.
        let _ = write!(socket, "POST /api/v1/decide HTTP/1.1\r\n{head}\r\n\r\n{}", " ".repeat(7 << 20));
        socket
    };
    let _stalled: Vec<_> = ["", &project.agent.token].repeat(STALLED_UPLOADS / 2).into_iter().map(stall).collect();
    report_peak(&server, &format!("memory with {STALLED_UPLOADS} uploads stalled at 7 MiB"), MOST_MIB_UNDER_PRESSURE);
}

fn report_peak(server: &Server, what: &str, most_mib: f64) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).expect("this needs Linux's /proc");
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok());
    let mib = kib.expect("the status has the peak of resident memory") / 1024.0;
    report::row(what, "resident, at its peak", &format!("{mib:.0} MiB"), &format!("under {most_mib}"), mib < most_mib);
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
