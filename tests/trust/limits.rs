use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::support::{Server, bash, eventually};
use crate::team::sign_in;
use crate::{verdict, while_locked};

#[test]
fn a_project_holds_a_thousand_asks_and_refuses_the_next_by_name() {
    crate::support::allow_many_files();
    let server = Server::start();
    let (project, other) = (server.project(json!({"ask": ["touch"]})), server.project(json!({"ask": ["touch"]})));
    let mut callers: Vec<_> = (0..1000)
        .map(|n| project.agent.begin("POST", "/api/v1/decide", &bash(&format!("touch {n}")).to_string()))
        .collect();
    eventually("all to be pending", || (project.pending().len() == 1000).then_some(()));
    let refused = project.decide(bash("touch more"));
    assert_eq!(verdict(&refused), "deny too_many");
    assert!(refused["reason"].as_str().unwrap().contains("1000 pending asks"), "{refused}");
    assert_eq!(verdict(&project.decide(bash("ls"))), "allow allowed");
    other.ask(bash("touch elsewhere"));

    callers.pop();
    eventually("room", || (project.pending().len() == 999).then_some(()));
    project.ask(bash("touch more"));
}

#[test]
fn a_stalled_stream_holds_up_no_other_and_catches_up_when_it_is_read() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let (mut stalled, mut live) = (server.owner.events(), server.owner.events());
    let mut ask = |text: &str| {
        let caller =
            project.agent.begin("POST", "/api/v1/decide", &json!({"tool": "X", "input": {"a": text}}).to_string());
        let card = live.next_of("asked");
        (caller, card)
    };
    // First more than the sockets between them hold, then more events than the server keeps for a reader.
    for size in [[30_000; 200].as_slice(), &[1; 150]].concat() {
        let (_caller, card) = ask(&" ".repeat(size));
        project.answer(&card, "deny").expect(200);
    }
    let (_caller, last) = ask("last");
    stalled.next_of("pending");
    let afresh = stalled.next_of("pending");
    assert_eq!((afresh["items"].as_array().unwrap().len(), &afresh["items"][0]["id"]), (1, &last["id"]));
}

#[test]
fn a_form_of_no_stated_length_is_held_to_the_limit_of_a_request() {
    let server = Server::start();
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let size = (8 << 20) + 1;
    let head = "POST /ui/sign_in_by_password HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked";
    write!(socket, "{head}\r\n\r\n{size:x}\r\n{}\r\n0\r\n\r\n", "a".repeat(size)).unwrap();
    assert_eq!(BufReader::new(socket).lines().next().unwrap().unwrap(), "HTTP/1.1 413 Payload Too Large");
}

#[test]
fn a_flood_of_sign_ins_is_refused_rather_than_queued() {
    let server = &Server::start();
    let (sender, statuses) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        // The lock keeps those that were let in from finishing.
        while_locked(&server.database, || {
            for n in 0..24 {
                let sender = sender.clone();
                scope.spawn(move || sender.send(sign_in(server, &format!("{n}@example.com"), "guess")).unwrap());
            }
            statuses.recv().unwrap().refused(429, "at once");
        });
    });
    sign_in(server, "later@example.com", "guess").expect(401);
}
