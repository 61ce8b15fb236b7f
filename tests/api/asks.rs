use std::io::Write;
use std::sync::Barrier;

use serde_json::json;

use crate::support::{Server, bash, eventually};
use crate::verdict;

#[test]
fn a_saved_policy_decides_the_very_next_call() {
    let server = Server::start();
    let project = server.project(json!({}));
    for _ in 0..10 {
        assert_eq!(verdict(&project.decide(bash("sudo ls"))), "allow allowed");
        project.set_policy(json!({"deny": ["sudo"]}));
        assert_eq!(verdict(&project.decide(bash("sudo ls"))), "deny deny_rule");
        project.set_policy(json!({}));
    }
}

#[test]
fn an_approved_ask_is_two_rows_and_names_its_person() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let held = project.ask(bash("touch x"));
    assert_eq!((&held.card["tool"], &held.card["input"]), (&json!("Bash"), &json!({"command": "touch x"})));
    project.answer(&held.card, "allow").expect(200);
    let heard = held.heard().unwrap();
    assert_eq!((verdict(&heard), &heard["explicit"]), ("allow approved".into(), &json!(true)));
    let history = project.history();
    assert_eq!(history.iter().map(verdict).collect::<Vec<_>>(), ["allow approved", "ask approve"]);
    assert_eq!((&history[0]["answered_by"], &history[0]["id"]), (&json!("owner"), &heard["id"]));
    assert!(project.pending().is_empty());
}

#[test]
fn the_agent_reads_the_message_of_a_deny() {
    let server = Server::start();
    let held = server.project(json!({"approve": true})).ask(bash("touch x"));
    server.owner.post(&held.path(), json!({"decision": "deny", "message": "Use \"y\" instead"})).expect(200);
    let heard = held.heard().unwrap();
    assert_eq!(verdict(&heard), "deny rejected");
    assert_eq!(heard["reason"], "Denied by owner: Use \"y\" instead");
}

#[test]
fn of_fifty_racing_answers_exactly_one_wins_and_is_the_one_heard() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let (held, start) = (project.ask(bash("touch x")), Barrier::new(50));
    let replies: Vec<_> = std::thread::scope(|scope| {
        let answer = |decision| {
            start.wait();
            project.answer(&held.card, decision)
        };
        let racers: Vec<_> = (0..50).map(|n| scope.spawn(move || answer(["allow", "deny"][n % 2]))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    let (won, lost): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status == 200);
    assert_eq!(won.len(), 1);
    lost.into_iter().for_each(|reply| reply.refused(409, "by owner"));
    assert_eq!(held.heard().unwrap()["decision"], won[0].body["decision"]);
    assert_eq!(project.history().len(), 2);
}

#[test]
fn an_ask_that_nobody_answers_is_denied() {
    let server = Server::start();
    let project = server.project(json!({"approve": true, "approval_timeout": 1}));
    assert_eq!(verdict(&project.decide(bash("touch x"))), "deny timeout");
    project.answer(&json!({"id": project.history()[0]["ask_id"]}), "allow").refused(409, "timeout");
    project.answer(&json!({"id": "unknown"}), "allow").refused(404, "no such ask");
}

#[test]
fn a_caller_that_hangs_up_withdraws_its_ask() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let (body, token) = (bash("touch x").to_string(), &project.agent.token);
    let mut socket = std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let head = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {}", body.len());
    write!(socket, "POST /api/v1/decide HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
    let ask = project.next_ask();
    drop(socket);
    eventually("the withdrawal", || project.pending().is_empty().then_some(()));
    project.answer(&ask, "allow").refused(409, "withdrawn");
}

#[test]
fn an_ask_whose_server_died_is_denied() {
    let mut server = Server::start();
    let project = server.project(json!({"approve": true}));
    let held = project.ask(bash("touch x"));
    server.restart();
    eventually("the ask to go", || server.owner.get("/approvals").items().is_empty().then_some(()));
    assert_eq!(verdict(&project.history()[0]), "deny withdrawn");
    assert_eq!(held.heard(), None);
}

#[test]
fn a_server_that_is_stopped_denies_its_asks_and_ends_its_streams() {
    let mut server = Server::start();
    let held = server.project(json!({"approve": true})).ask(bash("touch x"));
    let events = server.owner.events();
    assert!(server.stop());
    let heard = held.heard().unwrap();
    assert_eq!((verdict(&heard), &heard["retry"]), ("deny withdrawn".into(), &json!(true)));
    assert!(events.count() >= 1);
}

#[test]
fn a_new_deny_rule_or_a_revoked_token_ends_a_pending_ask() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let (touch, list) = (project.ask(bash("touch x")), project.ask(bash("ls")));
    project.set_policy(json!({"approve": true, "deny": ["touch"]}));
    assert_eq!(verdict(&touch.heard().unwrap()), "deny deny_rule");
    assert_eq!(project.pending().len(), 1);

    let token = server.owner.get("/tokens").items().into_iter().find(|token| token["kind"] == "agent").unwrap();
    server.owner.send("DELETE", &format!("/tokens/{}", token["id"].as_str().unwrap()), "").expect(204);
    project.agent.post("/decide", bash("ls")).refused(401, "revoked");
    assert_eq!(verdict(&list.heard().unwrap()), "deny withdrawn");
}

#[test]
fn a_revocation_is_named_to_those_who_watch_and_only_its_maker_can_undo_it() {
    let server = Server::start();
    let project = server.project(json!({"ask": ["touch"]}));
    let (held, mut events) = (project.ask(bash("touch x")), server.owner.events());
    let token = server.owner.get("/tokens").items().into_iter().find(|token| token["kind"] == "agent").unwrap();
    let path = format!("/tokens/{}", token["id"].as_str().unwrap());
    server.owner.send("DELETE", &path, "").expect(204);
    assert_eq!(events.next_of("settled")["reason"], "The agent's token was revoked.");
    assert_eq!(held.heard().unwrap()["retry"], json!(null));

    let restore = |by: &crate::support::Client| by.post(&format!("{path}/restore"), json!({}));
    restore(&server.client(&server.database.token("approver"))).expect(404);
    project.agent.post("/decide", bash("ls")).expect(401);
    restore(&server.owner).expect(204);
    assert_eq!(verdict(&project.decide(bash("ls"))), "allow allowed");
    server.owner.send("DELETE", &path, "").expect(204);
    server.database.query("UPDATE credentials SET revoked_at = '2026-01-01T00:00:00.000000Z' WHERE kind = 'agent'");
    restore(&server.owner).refused(404, "ten minutes");
}

#[test]
fn a_stream_starts_with_the_pending_asks_and_tells_who_answered() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let before = [project.ask(bash("touch a")), project.ask(bash("touch b"))];
    let mut events = server.owner.events();
    assert_eq!(events.next().unwrap(), json!({"type": "pending", "items": [before[0].card, before[1].card]}));
    let later = project.ask(bash("touch c"));
    assert_eq!(events.next_of("asked")["id"], later.card["id"]);
    project.answer(&later.card, "deny").expect(200);
    let settled = events.next_of("settled");
    assert_eq!((&settled["id"], &settled["answered_by"]), (&later.card["id"], &json!("owner")));
}

#[test]
fn nobody_is_asked_twice_for_one_call_and_one_yes_serves_once() {
    let server = Server::start();
    let project = server.project(json!({"ask": ["touch"]}));
    let prompt = |command: &str| json!({"tool": "Bash", "input": {"command": command}, "prompting": true});
    let held = project.ask(bash("touch x"));
    project.answer(&held.card, "allow").expect(200);
    held.heard();
    assert_eq!(project.ask(prompt("ls")).card["verdict"]["code"], "client_prompt");
    assert_eq!(verdict(&project.decide(prompt("touch x"))), "allow approved");
    assert_eq!(project.ask(prompt("touch x")).card["verdict"]["code"], "ask_rule");
}

#[test]
fn pipe_mode_is_the_tokens_to_say() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let piped = |pipe| {
        server.client(&server.owner.post(&project.path("/tokens"), json!({"name": "ci", "pipe": pipe})).text("token"))
    };
    assert_eq!(verdict(&piped("deny").post("/decide", bash("ls")).body), "deny pipe_mode");
    project.set_policy(json!({"approve": true, "approve_in_pipe_mode": true}));
    assert_eq!(verdict(&piped("ask").post("/decide", bash("ls")).body), "allow pipe_mode");
    project
        .agent
        .post("/decide", json!({"tool": "Bash", "input": {"command": "ls"}, "pipe": true}))
        .refused(400, "pipe");
    assert_eq!(project.ask(bash("ls")).card["verdict"]["code"], "approve");
}
