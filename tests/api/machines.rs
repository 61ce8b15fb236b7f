//! A machine's token, the checkouts that projects own, the catch-all, and what a hook tells of its surroundings.

use serde_json::{Value, json};

use crate::support::{Client, Project, Server, bash};
use crate::verdict;

const SHOP: &str = "example.com/acme/shop";

fn machine(server: &Server) -> Client {
    let new = json!({"name": "claude", "host": "laptop", "version": "0.1.0"});
    server.client(&server.owner.post("/machine-tokens", new).expect(201).text("token"))
}

fn with(mut call: Value, more: Value) -> Value {
    call.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    call
}

/// The project that a call with those fields is logged in.
fn project_of(server: &Server, agent: &Client, fields: Value) -> Value {
    let id = &agent.post("/decide", with(bash("ls"), fields)).expect(200).body["id"];
    server.owner.get(&format!("/decisions/{id}")).body["project_id"].clone()
}

#[test]
fn a_checkout_falls_to_the_catch_all_until_a_project_owns_its_origin() {
    let server = Server::start();
    let agent = machine(&server);
    let here = json!({"origin": SHOP, "root": "/home/dev/shop", "host": "laptop"});
    assert_eq!(project_of(&server, &agent, here.clone()), "catch-all");
    assert_eq!(server.owner.get("/projects").items()[0]["catch_all"], true);
    assert!(server.owner.get("/projects/catch-all/policy").body["effects"].is_object());
    let unclaimed = server.owner.get("/unclaimed-origins").items();
    assert_eq!((&unclaimed[0]["origin"], &unclaimed[0]["root"]), (&json!(SHOP), &here["root"]));

    let shop = server.owner.post("/projects", json!({"name": "shop", "origin": SHOP})).expect(201).body;
    assert_eq!(shop["origins"], json!([SHOP]));
    assert_eq!(project_of(&server, &agent, here.clone()), shop["id"]);
    assert!(server.owner.get("/unclaimed-origins").items().is_empty());
    server.owner.post("/projects", json!({"name": "again", "origin": SHOP})).refused(409, "owns");
    server.owner.post("/projects/catch-all/origins", json!({"origin": SHOP})).refused(409, "owns");

    let path = format!("/projects/{}/origins?origin={SHOP}", shop["id"].as_str().unwrap());
    server.owner.send("DELETE", &path, "").expect(204);
    assert_eq!(project_of(&server, &agent, here), "catch-all");
}

#[test]
fn a_machines_token_only_submits_calls_and_a_projects_own_token_cannot_leave_it() {
    let server = Server::start();
    let (agent, shop, other) = (machine(&server), server.project(json!({})), server.project(json!({})));
    for path in ["/me", "/projects", "/machines", "/baseline", "/approvals"] {
        agent.get(path).expect(403);
    }
    agent.fetch("POST", &format!("/p/{}/mcp", shop.id), "{}").unwrap().expect(403);
    server.owner.post(&other.path("/origins"), json!({"origin": SHOP})).expect(204);
    assert_eq!(project_of(&server, &agent, json!({"project": shop.id, "origin": SHOP})), shop.id);
    assert_eq!(project_of(&server, &shop.agent, json!({"project": other.id, "origin": SHOP})), shop.id);
    for project in ["mistyped", "baseline"] {
        agent.post("/decide", with(bash("ls"), json!({"project": project}))).refused(404, "no such project");
    }
}

#[test]
fn an_ask_does_not_outlive_the_move_of_its_checkout_to_another_project() {
    let server = Server::start();
    let catch_all = Project { id: "catch-all".into(), agent: machine(&server), owner: server.owner.clone() };
    catch_all.set_policy(json!({"approve": true}));
    let held = catch_all.ask(with(bash("touch x"), json!({"origin": SHOP})));
    server.owner.post("/projects", json!({"name": "shop", "origin": SHOP, "starter": "review"})).expect(201);
    catch_all.answer(&held.card, "allow").refused(409, "another project");
    assert_eq!(verdict(&held.heard().unwrap()), "deny withdrawn");
}

#[test]
fn a_checkout_that_becomes_a_project_keeps_its_pauses_settings_and_standing_approvals() {
    let server = Server::start();
    let catch_all = Project { id: "catch-all".into(), agent: machine(&server), owner: server.owner.clone() };
    catch_all.set_policy(json!({"approve": true}));
    let hook = json!({"url": format!("{}/healthz", server.url), "format": "json"});
    let settings = server.owner.put(&catch_all.path("/settings"), json!({"omit_prompts": true, "webhook": hook})).body;
    server.owner.post(&catch_all.path("/standing"), json!({"rules": ["Bash(make *)"], "span": "always"})).expect(201);
    let make = |session, origin| {
        verdict(&catch_all.decide(with(bash("make"), json!({"session_id": session, "origin": origin}))))
    };
    for (session, origin) in [("here", SHOP), ("elsewhere", "example.com/blog")] {
        make(session, origin);
        server.owner.post(&catch_all.path("/sessions"), json!({"session_id": session, "paused": true})).expect(204);
    }
    let form = server.owner.with("content-type", "application/x-www-form-urlencoded");
    let shop = form.fetch("POST", "/ui/claim_origin", &format!("origin={SHOP}")).unwrap().expect(200).text("location");
    assert_eq!(server.owner.get(&format!("{shop}/settings")).body, settings);
    assert_eq!([make("here", SHOP), make("new", SHOP)], ["deny paused", "allow standing_approval"]);
    assert_eq!(server.owner.get("/sessions").items().iter().filter(|row| row["session_id"] == "elsewhere").count(), 1);

    server.owner.post(&format!("{shop}/sessions"), json!({"session_id": "new", "paused": true})).expect(204);
    let other = server.project(json!({}));
    form.fetch("POST", "/ui/move_origin", &format!("origin={SHOP}&project={}", other.id)).unwrap().expect(200);
    assert_eq!([make("new", SHOP), make("third", SHOP)], ["deny paused", "allow allowed"]);
    server.owner.send("DELETE", &other.path(&format!("/origins?origin={SHOP}")), "").expect(204);
    assert_eq!(make("new", SHOP), "deny paused");
}

#[test]
fn a_new_project_may_name_a_starter() {
    let server = Server::start();
    let id = server.owner.post("/projects", json!({"name": "shop", "starter": "recommended"})).expect(201).text("id");
    assert!(server.owner.get(&format!("/projects/{id}/policy")).body["effects"].is_object());
    server.owner.post("/projects", json!({"name": "shop", "starter": "nod"})).refused(400, "node");
}

#[test]
fn rows_cards_sessions_and_the_list_of_machines_say_whose_agent_called_and_where() {
    let server = Server::start();
    let project = server.project(json!({"ask": ["git push *"]}));
    machine(&server);
    let details = json!({
        "agent": "codex", "session_id": "a", "root": "/home/dev/shop", "host": "laptop", "version": "0.2.0",
        "branch": "cart", "push_target": "origin/cart", "prompt": "Ship it with API_TOKEN=hunter2",
    });
    let card = project.ask(with(bash("git push"), details)).card;
    let pick = |from: &Value, keys: &[&str]| Value::from_iter(keys.iter().map(|key| from[key].clone()));
    let prompt = "Ship it with API_TOKEN=*******";
    assert_eq!(
        pick(&card, &["machine", "branch", "push_target", "prompt"]),
        json!(["laptop", "cart", "origin/cart", prompt])
    );
    assert_eq!(pick(&project.history()[0], &["person", "machine"]), json!(["owner", "laptop"]));
    assert_eq!(
        pick(&server.owner.get("/sessions").items()[0], &["person", "machine", "directory", "branch", "prompt"]),
        json!(["owner", "laptop", "/home/dev/shop", "cart", prompt])
    );
    let machines = server.owner.get("/machines").items();
    let listed = Value::from_iter(machines.iter().map(|one| pick(one, &["person", "host", "agents", "version"])));
    assert_eq!(listed, json!([["owner", "laptop", ["claude", "codex"], "0.2.0"]]));
}

#[test]
fn a_prompt_is_asked_for_only_when_it_is_wanted_and_never_where_the_project_omits_them() {
    let server = Server::start();
    let project = server.project(json!({"ask": ["touch"]}));
    let offer = |command| with(bash(command), json!({"session_id": "a", "has_prompt": true}));
    let wanted = project.agent.post("/decide", offer("ls")).expect(428);
    assert_eq!((verdict(&wanted.body), project.history().len()), ("deny prompt_wanted".into(), 0));
    project.decide(with(offer("ls"), json!({"prompt": "Fix the cart"})));
    assert_eq!(verdict(&project.decide(offer("ls"))), "allow allowed");
    project.agent.post("/decide", offer("touch x")).expect(428);

    server.owner.put(&project.path("/settings"), json!({"omit_prompts": true})).expect(200);
    project.ask(offer("touch x"));
    assert_eq!(project.ask(with(offer("touch y"), json!({"prompt": "Fix the cart"}))).card["prompt"], Value::Null);
    for table in ["agent_sessions", "asks", "tool_permission_log"] {
        assert!(!server.database.query(&format!("SELECT * FROM {table}")).concat().concat().contains("Fix the cart"));
    }
}
