//! A watched project's calls are judged and logged, and only the baseline or a pause stops any.

use serde_json::{Value, json};

use crate::support::{Project, Server, bash};
use crate::team::{join, submit};
use crate::verdict;

fn watched(server: &Server) -> Project {
    let effects = json!({"unknown": "confine"});
    let project = server.project(json!({"shell": "parsed", "ask": ["terraform"], "deny": ["sudo"], "effects": effects, "permissions": {"allow": ["Bash(make *)"]}}));
    server.owner.put(&project.path("/settings"), json!({"watching": true})).expect(200);
    project
}

fn confinable(command: &str) -> Value {
    json!({"tool": "Bash", "input": {"command": command}, "root": "/shop", "can_confine": true, "session_id": "s1"})
}

#[track_caller]
fn assert_left_alone(heard: &Value) {
    let seen = json!([verdict(heard), heard["watching"], heard["explicit"], heard["input"], heard["confinement"]]);
    assert_eq!(seen, json!(["allow allowed", true, false, null, null]), "{heard}");
}

#[test]
fn nothing_is_blocked_confined_or_approved_and_the_log_says_what_would_have_been() {
    let server = Server::start();
    let project = watched(&server);
    let calls = [
        (confinable("sudo ls"), "deny deny_rule"),
        (confinable("terraform apply"), "ask ask_rule"),
        (confinable("frobnicate"), "allow confined"),
        (confinable("make"), "allow allow_rule"),
        (json!({"tool": "Bash", "input": {"command": "terraform apply"}, "prompting": true}), "allow ask_rule"),
        (json!({"tool": "ExitPlanMode", "input": {"plan": "Go"}, "session_id": "s1", "phase": "planning"}), "ask plan"),
    ];
    for (call, would) in calls {
        assert_left_alone(&project.decide(call));
        let row = project.history().remove(0);
        assert_eq!(verdict(&json!({"decision": row["context"]["would"], "code": row["code"]})), would);
        assert_eq!(row["decision"], "allow");
    }
    assert_eq!(server.owner.get("/decisions?would=ask").items().len(), 2);
    assert_eq!(project.agent.get("/status").body["watching"], json!(["shop"]));
    let page = server.owner.fetch("GET", "/watch", "").unwrap().body.to_string();
    assert!(
        page.contains("Of 6 calls, the gate would have asked about 2 and denied 1.")
            && page.contains("terraform apply")
    );
}

#[test]
fn the_baseline_and_a_pause_still_hold_and_a_local_file_does_not() {
    let server = Server::start();
    let project = watched(&server);
    let baseline =
        json!({"shell": "parsed", "deny": ["shutdown"], "ask": ["kubectl"], "effects": {"unknown": "confine"}});
    server.owner.put("/baseline", baseline).expect(200);
    assert_eq!(verdict(&project.decide(bash("shutdown now"))), "deny deny_rule");
    let held = project.ask(bash("kubectl get pods"));
    project.answer(&held.card, "allow").expect(200);
    assert_eq!(held.heard().unwrap()["watching"], Value::Null);
    let confined = project.decide(confinable("frobnicate"));
    assert!(confined["input"].is_object() && confined["watching"].is_null(), "{confined}");
    assert_left_alone(
        &project
            .decide(json!({"tool": "Bash", "input": {"command": "ls"}, "files": {"exeora.toml": "deny = [\"ls\"]"}})),
    );
    assert_left_alone(&project.decide(json!({"tool": "ExitPlanMode", "input": {"plan": "Go"}, "session_id": "s1"})));

    server.owner.post(&project.path("/sessions"), json!({"session_id": "s1", "paused": true})).expect(204);
    assert_eq!(verdict(&project.decide(confinable("ls"))), "deny paused");
}

#[test]
fn only_an_owner_turns_the_gate_on_or_off_and_a_waiting_call_follows() {
    let server = Server::start();
    let (project, ada) = (watched(&server), join(&server, "ada", json!({"everywhere": "approver"})));
    for path in ["/", "/history", "/account"] {
        let page = ada.browser.fetch("GET", path, "").unwrap().body.to_string();
        assert!(page.contains("Sayso is only watching shop.") && !page.contains("Turn the gate on"), "{path}");
    }
    submit(&ada.browser, "set_watching", &[("project", &project.id)]).expect(403);
    submit(&server.owner, "set_watching", &[("project", &project.id)]).expect(200);
    let held = project.ask(bash("terraform apply"));
    submit(&server.owner, "set_watching", &[("project", &project.id), ("watching", "true")]).expect(200);
    assert_left_alone(&held.heard().unwrap());
}
