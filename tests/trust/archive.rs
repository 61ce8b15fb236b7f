use serde_json::{Value, json};

use crate::support::{Server, bash};
use crate::{assert_verifies, verdict};

#[test]
fn an_archived_project_keeps_its_log_tells_its_agents_why_they_are_refused_and_comes_back() {
    let server = Server::start();
    let replica = Server::start_on(server.database.clone(), &[]);
    let project = server.project(json!({"ask": ["touch"]}));
    let elsewhere = replica.client(&project.agent.token);
    assert_eq!(verdict(&elsewhere.post("/decide", bash("ls")).body), "allow allowed");
    let held = project.ask(bash("touch x"));
    for _ in 0..2 {
        server.owner.send("DELETE", &project.path(""), "").expect(204);
    }

    let ended = held.heard().unwrap();
    assert!(verdict(&ended) == "deny withdrawn" && ended["reason"].as_str().unwrap().contains("archived"), "{ended}");
    for agent in [&elsewhere, &project.agent] {
        let reply = agent.post("/decide", bash("ls"));
        assert_eq!(reply.body["decision"], "deny");
        reply.refused(403, "shop is archived");
    }
    server.owner.post(&project.path("/tokens"), json!({"name": "new"})).refused(403, "archived");
    assert_eq!(server.owner.get("/projects").items(), [Value::Null; 0]);
    assert!(server.owner.get("/projects?archived=true").items()[0]["archived_at"].is_string());
    assert_eq!(project.history().len(), 3);
    assert_verifies(&server.database);

    server.owner.post(&project.path("/restore"), json!({})).expect(204);
    assert_eq!(verdict(&elsewhere.post("/decide", bash("ls")).body), "allow allowed");
    assert_eq!(server.owner.get("/projects").items().len(), 1);
}

#[test]
fn an_archived_projects_checkout_does_not_fall_to_the_catch_all_which_cannot_be_archived() {
    let server = Server::start();
    let project = server.project(json!({}));
    server.owner.post(&project.path("/origins"), json!({"origin": "example.com/shop"})).expect(204);
    let machine = server.owner.post("/machine-tokens", json!({"name": "claude", "host": "laptop"})).text("token");
    server.owner.send("DELETE", &project.path(""), "").expect(204);
    let call = json!({"tool": "Bash", "input": {"command": "ls"}, "origin": "example.com/shop"});
    server.client(&machine).post("/decide", call).refused(403, "archived");
    server.owner.send("DELETE", "/projects/catch-all", "").refused(400, "cannot be archived");
    server.owner.send("DELETE", "/projects/baseline", "").expect(404);
}
