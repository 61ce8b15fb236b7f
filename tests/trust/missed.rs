//! An ask that timed out, and allowing its call once.

use serde_json::{Value, json};

use crate::support::{Client, Project, Server, bash};
use crate::team::join;
use crate::{assert_verifies, verdict};

fn asking(server: &Server) -> Project {
    server.project(json!({"approve": true, "approval_timeout": 1}))
}

fn listed(project: &Project) -> Vec<Value> {
    project.owner.get(&format!("/missed?project={}", project.id)).items()
}

/// Lets the call's ask time out, has `person` allow it, and gives the route of the missed ask.
fn miss_and_allow(project: &Project, call: &Value, person: &Client) -> String {
    assert_eq!(verdict(&project.decide(call.clone())), "deny timeout");
    let path = format!("/missed/{}", listed(project)[0]["ask"]["id"].as_str().unwrap());
    person.post(&path, json!({})).expect(204);
    path
}

/// Puts the calls all at once, and counts those that are allowed.
fn allowed_of(calls: Vec<(Client, Value)>) -> usize {
    let callers =
        Vec::from_iter(calls.into_iter().map(|(agent, call)| std::thread::spawn(move || agent.post("/decide", call))));
    callers
        .into_iter()
        .map(|caller| caller.join().unwrap().expect(200))
        .filter(|reply| reply.text("decision") == "allow")
        .count()
}

#[test]
fn a_missed_ask_is_listed_once_and_its_call_is_allowed_once_even_after_a_restart() {
    let mut server = Server::start();
    let project = asking(&server);
    let call = |description| json!({"tool": "Bash", "input": {"command": "API_TOKEN=hunter2222 make", "description": description}});
    let told = project.decide(call("Build"));
    assert!(told["reason"].as_str().unwrap().contains("you may make the very same call again"), "{told}");
    let path = miss_and_allow(&project, &call("Build"), &server.owner);
    server.owner.post(&path, json!({})).expect(204);
    let all = listed(&project);
    assert!(all.len() == 1 && all[0]["allowed_by"] == "owner" && !all[0].to_string().contains("hunter2222"), "{all:?}");

    server.restart();
    assert_eq!(verdict(&project.decide(call("Try the build again"))), "allow approved");
    assert_eq!((&project.history()[0]["answered_by"], listed(&project).len()), (&json!("owner"), 0));
    server.owner.post(&path, json!({})).refused(404, "not among the missed");
    assert_eq!(verdict(&project.decide(call("Build"))), "deny timeout");
    assert_verifies(&server.database);
}

#[test]
fn of_many_tries_at_once_on_two_replicas_exactly_one_is_allowed() {
    let server = Server::start();
    let replica = Server::start_on(server.database.clone(), &[]);
    let project = asking(&server);
    let agents = [project.agent.clone(), replica.client(&project.agent.token)];
    for command in ["make a", "make b", "make c"] {
        miss_and_allow(&project, &bash(command), &server.owner);
        assert_eq!(allowed_of(agents.iter().cycle().take(16).map(|agent| (agent.clone(), bash(command))).collect()), 1);
    }
}

#[test]
fn an_allowance_is_for_no_other_command_place_or_token() {
    let server = Server::start();
    let project = asking(&server);
    let call = json!({"tool": "Bash", "input": {"command": "make"}, "root": "/shop", "cwd": "/shop", "branch": "fix", "session_id": "a"});
    miss_and_allow(&project, &call, &server.owner);
    let with = |field: &str, value: Value| {
        let mut changed = call.clone();
        changed[field] = value;
        (project.agent.clone(), changed)
    };
    let other = server.client(&server.owner.post(&project.path("/tokens"), json!({"name": "other"})).text("token"));
    let others = vec![
        with("input", json!({"command": "make install"})),
        with("input", json!({"command": "make", "run_in_background": true})),
        with("cwd", json!("/shop/vendor")),
        with("branch", json!("main")),
        with("host", json!("another")),
        (other, call.clone()),
    ];
    assert_eq!(allowed_of(others), 0);
    assert_eq!(allowed_of(vec![with("session_id", json!("resumed"))]), 1);
}

#[test]
fn a_deny_rule_a_pause_and_the_baseline_win_over_an_allowance_and_do_not_spend_it() {
    let server = Server::start();
    let project = asking(&server);
    let call = json!({"tool": "Bash", "input": {"command": "make"}, "session_id": "a"});
    miss_and_allow(&project, &call, &server.owner);
    let pause = |paused| {
        server.owner.post(&project.path("/sessions"), json!({"session_id": "a", "paused": paused})).expect(204)
    };
    pause(true);
    assert_eq!(verdict(&project.decide(call.clone())), "deny paused");
    pause(false);
    for (path, before) in [("/baseline".to_owned(), json!({})), (project.path("/policy"), json!({"approve": true}))] {
        server.owner.put(&path, json!({"deny": ["make"]})).expect(200);
        assert_eq!(verdict(&project.decide(call.clone())), "deny deny_rule");
        server.owner.put(&path, before).expect(200);
    }
    assert_eq!(verdict(&project.decide(call.clone())), "allow approved");
    // The client's own prompt for that call does not ask again.
    let mut prompt = call;
    prompt["prompting"] = json!(true);
    assert_eq!(verdict(&project.decide(prompt)), "allow approved");
}

#[test]
fn an_allowance_ends_when_it_is_dismissed_runs_out_or_its_giver_leaves() {
    let server = Server::start();
    let project = asking(&server);
    let ada = join(&server, "ada", json!({"everywhere": "approver"}));
    let calls = ["make dismissed", "make old", "make hers"].map(bash);
    server.owner.send("DELETE", &miss_and_allow(&project, &calls[0], &server.owner), "").expect(204);
    miss_and_allow(&project, &calls[1], &server.owner);
    server.database.query("UPDATE missed_asks SET expires_at = '2000'");
    miss_and_allow(&project, &calls[2], &ada.script);
    server.owner.send("DELETE", &format!("/people/{}", ada.id), "").expect(204);
    assert_eq!(allowed_of(calls.map(|call| (project.agent.clone(), call)).into()), 0);
}

#[test]
fn neither_a_plan_nor_a_clients_own_prompt_is_listed_or_told_that_it_could_be() {
    let server = Server::start();
    let project = asking(&server);
    for call in [
        json!({"tool": "ExitPlanMode", "input": {"plan": "Rewrite it."}, "session_id": "a"}),
        json!({"tool": "Bash", "input": {"command": "make"}, "prompting": true}),
    ] {
        let told = project.decide(call);
        assert!(verdict(&told) == "deny timeout" && !told.to_string().contains("Missed"), "{told}");
    }
    assert_eq!(listed(&project).len(), 0);
}
