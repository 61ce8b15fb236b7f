//! Large calls, stalled uploads, silent connections, few files, many hooks, and a server that is frozen.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{self, Database, Project, Server, bash, eventually};
use crate::{assert_verifies, verdict};

fn write(bytes: usize) -> Value {
    json!({"tool": "Write", "input": {"content": " ".repeat(bytes), "file_path": "notes.txt"}})
}

fn connect(server: &Server) -> TcpStream {
    let socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    socket
}

/// All that the server says before it closes the connection.
fn last_words(mut socket: TcpStream) -> String {
    let mut said = String::new();
    socket.read_to_string(&mut said).expect("the server closes the connection");
    said
}

/// Sends the start of a body of that length, and no more.
fn stall(server: &Server, token: &str, length: usize, sent: usize) -> TcpStream {
    let mut socket = connect(server);
    let head = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}");
    write!(socket, "POST /api/v1/decide HTTP/1.1\r\n{head}\r\n\r\n{}", " ".repeat(sent)).unwrap();
    socket
}

fn with_256_files() -> Server {
    support::allow_many_files();
    let database = Arc::new(Database::new());
    Server::run(database.clone(), crate::serve_after(&database, "ulimit -n 256"))
}

fn assert_an_ask_is_answered(project: &Project) {
    let held = project.ask(bash("touch later"));
    project.answer(&held.card, "allow").expect(200);
    assert_eq!(verdict(&held.heard().unwrap()), "allow approved");
}

#[test]
fn a_long_ask_is_clipped_in_lists_and_whole_when_it_is_opened() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let (ordinary, long) = (project.ask(write(20_000)), project.ask(write(1 << 20)));
    assert_eq!((&ordinary.card["input"], &ordinary.card["clipped"]), (&write(20_000)["input"], &json!(false)));
    assert!(long.card.to_string().len() < 8192);
    assert_eq!((&long.card["input"]["file_path"], &long.card["clipped"]), (&json!("notes.txt"), &json!(true)));
    assert_eq!(server.owner.events().next_of("pending")["items"][1], long.card);

    let whole = server.owner.get(&long.path()).expect(200).body;
    assert!(whole["input"] == write(1 << 20)["input"] && whole["clipped"] == false);
    project.answer(&long.card, "allow").expect(200);
    server.owner.get(&long.path()).refused(409, "settled");
}

#[test]
fn large_asks_past_the_budget_are_refused_by_name_and_small_calls_go_on() {
    let server = Server::start();
    let project = server.project(json!({"permissions": {"ask": ["Write", "Bash(touch *)"]}}));
    // A file that nothing reads takes as much memory as an input, and far less time to log.
    let large = json!({"tool": "Write", "input": {"file_path": "a"}, "files": {"other": " ".repeat(7 << 20)}});
    let put = || project.agent.begin("POST", "/api/v1/decide", &large.to_string());
    let mut callers: Vec<_> = (0..6).map(|_| put()).collect();
    eventually("the large asks", || (project.pending().len() == 6).then_some(()));
    let refusal = project.decide(large.clone());
    assert_eq!(verdict(&refusal), "deny too_many");
    assert!(refusal["reason"].as_str().unwrap().contains("48 MiB"), "{}", refusal["reason"]);
    assert_an_ask_is_answered(&project);

    callers.pop();
    eventually("room", || (project.pending().len() == 5).then_some(()));
    project.ask(large);
}

#[test]
fn a_page_of_very_long_rows_ends_early_and_the_next_goes_on() {
    let server = Server::start();
    let project = server.project(json!({}));
    for _ in 0..4 {
        project.decide(bash("ls"));
    }
    server.database.query(&format!("UPDATE tool_permission_log SET input_json = '{}'", write(3 << 20)["input"]));
    let first = server.owner.get("/decisions");
    let rest = server.owner.get(&format!("/decisions?cursor={}", first.text("next_cursor"))).items();
    assert_eq!((first.items().len(), rest.len(), &rest[0]["id"]), (3, 1, &json!(1)));
}

#[test]
fn stalled_uploads_are_ended_and_only_those_with_a_token_count_against_the_budget() {
    let server = Server::start();
    let project = server.project(json!({}));
    let strangers: Vec<_> = (0..20).map(|_| stall(&server, "unknown", 8 << 20, 100_000)).collect();
    let small = stall(&server, "unknown", 100, 10);
    assert_eq!(verdict(&project.decide(write(100_000))), "allow allowed");

    let mut agents: Vec<_> = (0..9).map(|_| stall(&server, &project.agent.token, 8 << 20, 100_000)).collect();
    let refusal = eventually("the budget to be spent", || {
        // The last upload is refused if it comes while the call below has a share.
        agents.push(stall(&server, &project.agent.token, 8 << 20, 100_000));
        Some(project.agent.post("/decide", write(100_000))).filter(|reply| reply.status != 200)
    });
    refusal.refused(429, "80 MiB");
    assert_eq!(verdict(&project.decide(bash("ls"))), "allow allowed");

    strangers.into_iter().for_each(|socket| assert!(last_words(socket).starts_with("HTTP/1.1 401")));
    let ended = agents.into_iter().chain([small]).map(last_words);
    assert_eq!(ended.filter(|words| words.contains("must arrive within 30 seconds")).count(), 11);
    assert_eq!(verdict(&project.decide(write(100_000))), "allow allowed");
}

#[test]
fn silent_connections_are_closed_so_that_calls_get_in() {
    let server = with_256_files();
    let project = server.project(json!({"ask": ["touch"]}));
    let mut unfinished = connect(&server);
    unfinished.write_all(b"GET /healthz HTTP/1.1\r\nHost:").unwrap();
    let silent: Vec<_> = (0..300).map(|_| connect(&server)).collect();
    assert_eq!(verdict(&server.client(&project.agent.token).post("/decide", bash("ls")).body), "allow allowed");
    assert!(silent.into_iter().chain([unfinished]).all(|socket| last_words(socket).is_empty()));
}

#[test]
fn with_256_files_asks_are_refused_by_name_before_they_shut_their_approver_out() {
    let server = with_256_files();
    let project = server.project(json!({"ask": ["touch"]}));
    let put = |n| project.agent.begin("POST", "/api/v1/decide", &bash(&format!("touch {n}")).to_string());
    let _callers: Vec<_> = (0..204).map(put).collect();
    eventually("all to be pending", || (project.pending().len() == 204).then_some(()));
    let refused = project.decide(bash("touch more"));
    assert_eq!(verdict(&refused), "deny too_many");
    assert!(refused["reason"].as_str().unwrap().contains("open files"), "{refused}");

    let first = project.next_ask();
    Project { owner: server.client(&server.owner.token), ..project.clone() }.answer(&first, "deny").expect(200);
    eventually("room", || (project.pending().len() == 203).then_some(()));
    assert_an_ask_is_answered(&project);
}

#[test]
fn two_hundred_hooks_at_once_each_get_their_own_logged_answer_from_a_server_with_256_files() {
    let server = with_256_files();
    let project = server.project(json!({"deny": ["sudo"]}));
    let home = tempfile::tempdir().unwrap();
    let start = |_| {
        let mut hook = support::sayso(home.path());
        hook.args(["hook", "claude"]).env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", &project.agent.token);
        hook.current_dir(home.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        hook.spawn().unwrap()
    };
    let mut hooks: Vec<_> = (0..200).map(start).collect();
    let program = |n: usize| ["ls", "sudo"][n % 2];
    for (n, hook) in hooks.iter_mut().enumerate() {
        let payload = json!({
            "hook_event_name": "PreToolUse", "session_id": "a", "cwd": home.path(), "tool_name": "Bash",
            "tool_input": {"command": format!("{} {n}", program(n))}, "tool_use_id": n.to_string(),
        });
        hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
    }
    for (n, hook) in hooks.into_iter().enumerate() {
        let output = hook.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let is_denied = !output.status.success() || said.contains("\"deny\"");
        assert_eq!((is_denied, said.contains("sudo")), (program(n) == "sudo", program(n) == "sudo"), "{n}: {said}");
    }
    let history = project.history();
    assert_eq!((history.len(), history.iter().filter(|row| row["decision"] == "deny").count()), (200, 100));
    assert_verifies(&server.database);
}

fn signal(server: &Server, signal: Signal) {
    kill_process(Pid::from_raw(server.pid() as i32).unwrap(), signal).unwrap();
}

#[test]
fn a_server_that_was_frozen_denies_what_expired_meanwhile_and_goes_on_with_the_rest() {
    let server = Server::start();
    let lasting = server.project(json!({"ask": ["touch"]}));
    let brief = server.project(json!({"ask": ["touch"], "approval_timeout": 5}));
    let (waits, expires) = (lasting.ask(bash("touch a")), brief.ask(bash("touch b")));
    signal(&server, Signal::STOP);
    // This waits in the socket until the server continues, by when its ask has expired.
    let _late = server.owner.begin("POST", &format!("/api/v1{}", expires.path()), r#"{"decision": "allow"}"#);
    std::thread::sleep(Duration::from_secs(9));
    signal(&server, Signal::CONT);

    assert_eq!(verdict(&expires.heard().unwrap()), "deny timeout");
    server.client(&server.owner.token).post(&waits.path(), json!({"decision": "allow"})).expect(200);
    assert_eq!(verdict(&waits.heard().unwrap()), "allow approved");
    assert_verifies(&server.database);
}

#[test]
fn a_frozen_replica_releases_no_call_that_was_denied_meanwhile() {
    let frozen = Server::start();
    let other = Server::start_on(frozen.database.clone(), &[]);
    let project = frozen.project(json!({"ask": ["touch"]}));
    let held = project.ask(bash("touch x"));
    // It must not be frozen in the middle of a write, which would hold up the other.
    crate::while_locked(&frozen.database, || signal(&frozen, Signal::STOP));
    let save = || other.owner.put(&project.path("/policy"), json!({"deny": ["touch"]}));
    eventually("the policy to be saved", || (save().status == 200).then_some(()));
    let approval = other.owner.post(&held.path(), json!({"decision": "allow"}));
    signal(&frozen, Signal::CONT);

    let cause = approval.text("error");
    assert!(cause.contains("did not count") || cause.contains("withdrawn"), "{cause}");
    assert_eq!(held.heard().unwrap()["decision"], "deny");
    assert_verifies(&frozen.database);
}
