//! The policy over every project.

use serde_json::{Value, json};

use crate::support::{Server, bash};
use crate::verdict;

fn in_session(command: &str) -> Value {
    json!({"tool": "Bash", "input": {"command": command}, "session_id": "a"})
}

#[test]
fn the_baseline_is_read_and_saved_as_a_projects_policy_is_and_is_no_project() {
    let server = Server::start();
    let first = server.owner.get("/baseline").expect(200);
    assert_eq!((first.header("etag"), &first.body), ("\"1\"", &json!({})));
    let based_on_first = server.owner.with("if-match", "\"1\"");
    assert_eq!(based_on_first.put("/baseline", json!({"deny": ["sudo"]})).expect(200).header("etag"), "\"2\"");
    based_on_first.put("/baseline", json!({})).refused(412, "revision 2");
    server.owner.put("/baseline", json!({"denny": []})).refused(400, "denny");

    assert!(server.owner.get("/projects").items().is_empty());
    server.owner.post("/projects/baseline/tokens", json!({"name": "a"})).refused(404, "project");
    server.owner.post("/projects/baseline/standing", json!({"rules": ["Bash"], "span": "always"})).expect(404);
}

#[test]
fn nothing_in_a_project_lifts_the_baseline() {
    let server = Server::start();
    let project = server.project(json!({
        "permissions": {"allow": ["Bash"]}, "phase_lifts_deny": true, "approve_in_pipe_mode": true,
    }));
    let plan = project.ask(json!({"tool": "ExitPlanMode", "input": {"plan": "All of it"}, "session_id": "a"}));
    project.answer(&plan.card, "allow").expect(200);
    server.owner.post(&project.path("/standing"), json!({"rules": ["Bash"], "span": "always"})).expect(201);
    let baseline = json!({"permissions": {"deny": ["Bash(sudo *)"], "defaultMode": "default", "allow": ["Bash(ls)"]}});
    server.owner.put("/baseline", baseline).expect(200);

    assert_eq!(verdict(&project.decide(in_session("sudo ls"))), "deny deny_rule");
    assert_eq!(project.history()[0]["layer"], "baseline");
    assert_eq!(project.decide(in_session("ls"))["decision"], "allow");
    assert_eq!(project.ask(in_session("touch x")).card["suggested_rules"], json!([]));
    let piped = server.owner.post(&project.path("/tokens"), json!({"name": "ci", "pipe": "deny"})).text("token");
    assert_eq!(verdict(&server.client(&piped).post("/decide", bash("touch x")).body), "deny pipe_mode");
}

#[test]
fn a_new_baseline_ends_the_pending_asks_that_it_denies() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let held = project.ask(bash("touch x"));
    server.owner.put("/baseline", json!({"deny": ["touch"]})).expect(200);
    project.answer(&held.card, "allow").refused(409, "deny_rule");
    assert_eq!(verdict(&held.heard().unwrap()), "deny deny_rule");
}

#[test]
fn a_deny_rule_that_cannot_be_parsed_is_refused_by_name() {
    let server = Server::start();
    let (project, policy) = (server.project(json!({})), json!({"permissions": {"deny": ["Bash(rm für"]}}));
    for path in [project.path("/policy"), "/baseline".into()] {
        server.owner.put(&path, policy.clone()).refused(400, "Bash(rm für");
        assert_eq!(server.owner.get(&path).body, json!({}));
    }
}
