//! The newest word wins: a change that has been answered stands against every later approval.

use serde_json::json;

use crate::support::{Project, Server, bash};
use crate::team::{at, join};
use crate::verdict;

const ROUNDS: usize = 6;

/// Raises an ask on `holder`. Then, on `other`, it makes a change and approves the ask as soon as that is answered.
fn race(holder: &Server, other: &Server, ending: &str, cause: &str, change: impl Fn(&Project)) {
    for _ in 0..ROUNDS {
        let project = holder.project(json!({"ask": ["touch"]}));
        let held = project.ask(json!({"tool": "Bash", "input": {"command": "touch x"}, "session_id": "a"}));
        let there = Project { owner: other.owner.clone(), agent: at(other, &project.agent), ..project };
        change(&there);
        let approval = there.answer(&held.card, "allow");
        assert_eq!(verdict(&held.heard().unwrap()), ending);
        approval.refused(409, cause);
    }
}

fn assert_every_newer_no_wins(holder: &Server, other: &Server) {
    race(holder, other, "deny deny_rule", "deny_rule", |project| project.set_policy(json!({"deny": ["touch"]})));
    race(holder, other, "deny paused", "paused this session", |project| {
        project.owner.post(&project.path("/sessions"), json!({"session_id": "a", "paused": true})).expect(204);
    });
    race(holder, other, "deny withdrawn", "token was revoked", |project| {
        let token = project.owner.get("/tokens").items().into_iter().find(|token| token["project_id"] == project.id);
        project.owner.send("DELETE", &format!("/tokens/{}", token.unwrap()["id"].as_str().unwrap()), "").expect(204);
    });
}

#[test]
fn an_approval_never_beats_a_newer_deny_pause_or_revocation() {
    let server = Server::start();
    assert_every_newer_no_wins(&server, &server);
}

#[test]
fn nor_does_it_from_another_replica() {
    let holder = Server::start();
    assert_every_newer_no_wins(&holder, &Server::start_on(holder.database.clone(), &[]));
}

#[test]
fn an_approval_after_a_change_that_leaves_its_ask_standing_counts() {
    let holder = Server::start();
    let other = Server::start_on(holder.database.clone(), &[]);
    let project = holder.project(json!({"ask": ["touch"]}));
    for approver in [&holder, &other] {
        let held = project.ask(bash("touch x"));
        project.set_policy(json!({"ask": ["touch"], "deny": ["sudo"]}));
        join(approver, &format!("ada{}", approver.pid()), json!({}));
        approver.owner.post(&held.path(), json!({"decision": "allow"})).expect(200);
        assert_eq!(verdict(&held.heard().unwrap()), "allow approved");
    }
}

#[test]
fn an_agent_that_keeps_changing_its_phase_leaves_other_projects_snapshots_alone() {
    let server = Server::start();
    let (restless, quiet) = (server.project(json!({})), server.project(json!({})));
    quiet.decide(bash("ls"));
    // A server that forgot what it knows of the quiet project would now fail to read it again.
    server.database.query(&format!("UPDATE projects SET settings_json = 'unreadable' WHERE id = '{}'", quiet.id));
    for phase in ["explore", "idle"].repeat(5) {
        restless.decide(json!({"tool": "Read", "input": {"path": "a"}, "session_id": "a", "phase": phase}));
        assert_eq!(verdict(&quiet.decide(bash("ls"))), "allow allowed");
    }
    assert_eq!(restless.history()[0]["context"]["phase"], "idle");
}

#[test]
fn a_message_reaches_the_agent_as_it_was_written_from_any_replica_and_the_log_masks_it() {
    let holder = Server::start();
    let other = Server::start_on(holder.database.clone(), &[]);
    let project = holder.project(json!({"ask": ["touch"]}));
    for approver in [&holder, &other] {
        let held = project.ask(bash("touch x"));
        approver.owner.post(&held.path(), json!({"decision": "deny", "message": "Use API_KEY=dummy"})).expect(200);
        assert_eq!(held.heard().unwrap()["reason"], "Denied by owner: Use API_KEY=dummy");
        assert_eq!(project.history()[0]["reason"], "Denied by owner: Use API_KEY=*****");
    }
    assert!(holder.database.query("SELECT * FROM relayed_reasons").is_empty());
}
