//! Powers that end: standing approvals, tokens and links.

use serde_json::{Value, json};

use crate::support::{Project, Server, bash, eventually};
use crate::team::{Member, PASSWORD, browser, follow, invite, join, join_with_password, sign_in, submit};
use crate::verdict;

fn approve(member: &Member, project: &Project, rule: &str, reach: &str) -> Value {
    let new = json!({"rules": [rule], "span": "always", "reach": reach});
    member.script.post(&project.path("/standing"), new).expect(201).body["items"][0]["id"].clone()
}

fn rules_in(project: &Project) -> Vec<Value> {
    project.owner.get(&project.path("/standing")).items().into_iter().map(|standing| standing["rule"].clone()).collect()
}

#[test]
fn the_dashboard_approves_for_ones_own_agents_and_the_api_as_before_for_all() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let ada = join(&server, "ada", json!({"everywhere": "approver"}));
    let hers = ada.in_project(&project);
    let held = hers.ask(bash("make"));
    let id = held.card["id"].as_str().unwrap();
    submit(
        &ada.browser,
        "approve_and_remember",
        &[("id", id), ("width", "form"), ("rules[form]", "Bash(*)"), ("span", "always")],
    )
    .expect(200);
    assert_eq!(verdict(&hers.decide(bash("touch x"))), "allow standing_approval");
    let owners = project.ask(bash("touch x"));

    ada.script.post(&project.path("/standing"), json!({"rules": ["Bash(touch *)"], "span": "always"})).expect(201);
    assert_eq!(verdict(&owners.heard().unwrap()), "allow standing_approval");
}

#[test]
fn a_project_can_keep_approving_for_everyone_to_its_owners() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let ada = join(&server, "ada", json!({"everywhere": "approver"}));
    server.owner.put(&project.path("/settings"), json!({"only_owners_approve_for_all": true})).expect(200);
    let (for_all, held) = (json!({"rules": ["Bash(*)"], "span": "always"}), project.ask(bash("make")));
    ada.script.post(&project.path("/standing"), for_all.clone()).refused(403, "only an owner");
    ada.script.post(&held.path(), json!({"decision": "allow", "standing": for_all})).refused(403, "only an owner");
    assert_eq!((project.pending().len(), rules_in(&project).len()), (1, 0));
    approve(&ada, &project, "Bash(*)", "own");
    server.owner.post(&project.path("/standing"), for_all).expect(201);
}

#[test]
fn a_standing_approval_counts_its_uses_and_many_are_revoked_at_once_or_none() {
    let server = Server::start();
    let (project, other) = (server.project(json!({"approve": true})), server.project(json!({})));
    let (ada, bob) = (json!({"everywhere": "approver"}), json!({"projects": {&project.id: "approver"}}));
    let (ada, bob) = (join(&server, "ada", ada), join(&server, "bob", bob));
    let ids = [(&project, "Bash(make *)"), (&project, "Bash(touch *)"), (&other, "Bash(ls)")]
        .map(|(project, rule)| approve(&ada, project, rule, "project"));
    for _ in 0..3 {
        project.decide(bash("make"));
    }
    let listed = server.owner.get(&project.path("/standing")).items();
    let uses =
        Vec::from_iter(listed.iter().map(|one| (one["uses"].as_i64().unwrap(), one["last_used_at"].is_string())));
    assert_eq!(uses, [(0, false), (3, true)]);

    bob.script.post("/standing/revoke", json!({"ids": ids})).expect(403);
    assert_eq!(rules_in(&project).len(), 2);
    ada.script.post("/standing/revoke", json!({"ids": ids})).expect(204);
    assert_eq!((rules_in(&project).len(), rules_in(&other).len()), (0, 0));
    project.ask(bash("make"));

    // Only whoever revoked one can bring it back, and it is then as it was.
    let undo =
        |member: &Member| submit(&member.browser, "restore_standing", &[("ids", ids[0].as_str().unwrap())]).expect(200);
    undo(&bob);
    assert_eq!(rules_in(&project).len(), 0);
    undo(&ada);
    assert_eq!(rules_in(&project), ["Bash(make *)"]);
}

#[test]
fn standing_approvals_end_where_their_maker_may_no_longer_approve() {
    let server = Server::start();
    let (project, other) = (server.project(json!({"approve": true})), server.project(json!({"approve": true})));
    let ada = join(&server, "ada", json!({"everywhere": "approver"}));
    for project in [&project, &other] {
        approve(&ada, project, "Bash(make *)", "project");
        assert_eq!(verdict(&project.decide(bash("make"))), "allow standing_approval");
    }
    let roles = json!({"everywhere": "viewer", "projects": {&other.id: "approver"}});
    server.owner.put(&format!("/people/{}/roles", ada.id), roles).expect(204);
    project.ask(bash("make"));
    assert_eq!(verdict(&other.decide(bash("make"))), "allow standing_approval");
    server.owner.send("DELETE", &format!("/people/{}", ada.id), "").expect(204);
    other.ask(bash("make"));
    assert_eq!(rules_in(&other).len(), 0);
}

#[test]
fn a_new_password_ends_a_persons_tokens_only_if_they_choose() {
    let server = Server::start();
    let project = server.project(json!({}));
    let ada = join_with_password(&server, "ada", json!({"everywhere": "approver"}));
    let agent = ada.in_project(&project).agent;
    for (end_tokens, status) in [("false", 200), ("true", 401)] {
        submit(&ada.browser, "set_password", &[("current", PASSWORD), ("new", PASSWORD), ("end_tokens", end_tokens)])
            .expect(200);
        assert_eq!([ada.script.get("/me").status, agent.post("/decide", bash("ls")).status], [status; 2]);
    }
    ada.browser.get("/me").expect(200);
    assert_eq!(verdict(&project.decide(bash("ls"))), "allow allowed");
}

#[test]
fn a_token_is_listed_with_its_machine_and_its_last_use() {
    let server = Server::start();
    server.project(json!({})).decide(json!({"tool": "Bash", "input": {"command": "ls"}, "host": "desk"}));
    server.owner.post("/machine-tokens", json!({"name": "claude", "host": "laptop"})).expect(201);
    let listed =
        |name: &str| server.owner.get("/tokens").items().into_iter().find(|token| token["name"] == name).unwrap();
    assert_eq!([&listed("agent")["machine"], &listed("claude")["machine"]], ["desk", "laptop"]);
    eventually("a personal token's use", || listed("script")["last_used_at"].as_str().map(drop));
}

#[test]
fn a_new_invitation_ends_the_old_link() {
    let server = Server::start();
    let (id, old) = invite(&server, "ada", json!({}));
    let new = server.owner.post(&format!("/people/{id}/invitation"), json!({})).expect(201).text("link");
    follow(&server, &old).expect(401);
    follow(&server, &new).expect(200);
}

#[test]
fn a_password_link_changes_nothing_until_it_is_used_and_then_its_person_cannot_miss_it() {
    let server = Server::start();
    let ada = join_with_password(&server, "ada", json!({}));
    let make = || server.owner.post(&format!("/people/{}/password-link", ada.id), json!({}));
    let (old, link) = (make().expect(201).text("link"), make().expect(201).text("link"));
    follow(&server, &old).expect(401);
    sign_in(&server, &ada.email, PASSWORD).expect(200);

    let reply = follow(&server, &link).expect(200);
    assert_eq!(reply.text("location"), "/welcome");
    ada.browser.get("/me").expect(401);
    sign_in(&server, &ada.email, PASSWORD).expect(401);
    make().refused(409, "no password");
    submit(&browser(&server, reply), "set_password", &[("new", "a newer password")]).expect(200);
    sign_in(&server, &ada.email, "a newer password").expect(200);
}

#[test]
fn the_built_in_owner_is_promoted_again_by_another_owner_or_from_the_command_line() {
    let server = Server::start();
    let ada = join(&server, "ada", json!({"everywhere": "owner"}));
    let set_role = |role| submit(&ada.browser, "save_roles", &[("id", "owner"), ("everywhere", role)]).expect(200);
    set_role("viewer");
    server.owner.get("/people").expect(403);
    set_role("owner");
    server.owner.get("/people").expect(200);
    set_role("");
    assert_eq!(server.database.run(&["recover", "owner", "--owner"]).0, 0);
    server.owner.get("/people").expect(200);
}
