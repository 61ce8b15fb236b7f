use serde_json::{Value, json};

use crate::support::{Project, Server};
use crate::verdict;

fn run(session: &str, command: &str) -> Value {
    json!({"tool": "Bash", "input": {"command": command}, "session_id": session})
}

fn careful(server: &Server) -> Project {
    server.project(json!({"permissions": {"defaultMode": "default", "deny": ["Bash(curl *)"]}}))
}

fn hand_in_plan(project: &Project, session: &str, decision: &str) {
    let held = project.ask(json!({"tool": "ExitPlanMode", "input": {"plan": "# Fix the cart"}, "session_id": session}));
    project.answer(&held.card, decision).expect(200);
    assert_eq!(held.heard().unwrap()["decision"], decision);
}

#[test]
fn an_approved_plan_frees_its_own_session_alone_and_deny_rules_hold() {
    let server = Server::start();
    let project = careful(&server);
    hand_in_plan(&project, "a", "allow");
    hand_in_plan(&project, "b", "deny");
    assert_eq!(verdict(&project.decide(run("a", "npm test"))), "allow phase");
    assert_eq!(verdict(&project.decide(run("a", "curl example.com"))), "deny deny_rule");
    assert_eq!(project.ask(run("b", "npm test")).card["verdict"]["code"], "default_mode");

    let token = server.owner.post(&project.path("/tokens"), json!({"name": "other"})).text("token");
    let other_agent = Project { agent: server.client(&token), ..project.clone() };
    assert_eq!(other_agent.ask(run("a", "npm test")).card["verdict"]["code"], "default_mode");
}

#[test]
fn a_new_plan_ends_the_last_ones_approval_in_every_agents_spelling() {
    let server = Server::start();
    let project = careful(&server);
    for tool in ["EnterPlanMode", "enter_plan_mode"] {
        hand_in_plan(&project, tool, "allow");
        project.decide(json!({"tool": tool, "input": {}, "session_id": tool}));
        assert_eq!(server.owner.get("/sessions").items()[0]["phase"], "explore");
        assert_eq!(project.ask(run(tool, "npm test")).card["verdict"]["code"], "default_mode");
    }
}

#[test]
fn a_plan_that_is_approved_without_lifting_the_prompts_ends_planning_and_keeps_asking() {
    let server = Server::start();
    let project = careful(&server);
    let held =
        project.ask(json!({"tool": "ExitPlanMode", "input": {"plan": "x"}, "session_id": "a", "phase": "planning"}));
    server.owner.post(&held.path(), json!({"decision": "allow", "lift_prompts": false})).expect(200);
    assert_eq!(verdict(&held.heard().unwrap()), "allow approved");
    assert_eq!(project.ask(run("a", "npm test")).card["verdict"]["code"], "default_mode");
}

#[test]
fn a_person_ends_a_phase_but_starts_one_only_by_approving_a_plan() {
    let server = Server::start();
    let project = careful(&server);
    hand_in_plan(&project, "a", "allow");
    assert_eq!(server.owner.get("/sessions").items()[0]["phase"], "implement");
    let set = |phase| server.owner.post(&project.path("/sessions"), json!({"session_id": "a", "phase": phase}));
    set("idle").expect(204);
    set("implement").refused(400, "plan is approved");
    assert_eq!(project.ask(run("a", "npm test")).card["verdict"]["code"], "default_mode");
}

#[test]
fn an_agent_moves_itself_only_to_a_phase_that_is_no_looser() {
    let server = Server::start();
    let project = careful(&server);
    let read = |phase: Value| {
        verdict(&project.decide(json!({"tool": "Read", "input": {"path": "a"}, "session_id": "a", "phase": phase})))
    };
    assert_eq!(read(json!("implement")), "deny invalid_call");
    assert!(read(json!("explore")).starts_with("allow"));
    assert_eq!(read(json!("planning")), "deny planning_phase");
    assert_eq!(read(json!("idle")), "deny invalid_call");
    assert_eq!(read(Value::Null), "deny planning_phase");
    hand_in_plan(&project, "a", "allow");
    assert_eq!(read(json!("test")), "allow phase");

    project.decide(json!({"tool": "EnterPlanMode", "input": {}, "session_id": "a"}));
    assert_eq!(server.owner.get("/sessions").items()[0]["phase"], "explore");
    project.agent.post("/decide", json!({"tool": "ExitPlanMode", "input": {"plan": "x"}})).refused(400, "session_id");
}

#[test]
fn pausing_a_session_denies_its_calls_and_its_pending_asks() {
    let server = Server::start();
    let project = server.project(json!({"ask": ["touch"]}));
    let held = project.ask(run("a", "touch x"));
    let pause = |paused| server.owner.post(&project.path("/sessions"), json!({"session_id": "a", "paused": paused}));
    pause(true).expect(204);
    assert_eq!(verdict(&project.decide(run("a", "ls"))), "deny paused");
    assert_eq!(verdict(&held.heard().unwrap()), "deny paused");
    assert_eq!(verdict(&project.decide(run("b", "ls"))), "allow allowed");
    pause(false).expect(204);
    assert_eq!(verdict(&project.decide(run("a", "ls"))), "allow allowed");
}

#[test]
fn a_request_that_its_own_offline_row_has_overtaken_is_not_logged_again() {
    let server = Server::start();
    let project = server.project(json!({}));
    let call = json!({"tool": "Bash", "input": {"command": "ls"}, "session_id": "s1", "tool_use_id": "toolu_1"});
    let row = json!({
        "id": "a", "judged_at": "2027-01-01T10:00:00.000000Z", "request": call, "decision": "allow", "code": "allowed",
        "reason": "", "policy_revision": 1, "was_sent": true,
    });
    project.agent.post("/offline-calls", row).expect(204);
    assert_eq!(project.decide(call.clone())["id"], project.history()[0]["id"]);
    assert_eq!(project.history().len(), 1);
    project.decide(call);
    assert_eq!(project.history().len(), 2);
}
