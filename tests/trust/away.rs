//! While a person is away, their agents' asks go to Missed at once. When they are back, they get a summary.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::push::{message_in, push_service, subscribe};
use crate::receiver::Receiver;
use crate::support::{Project, Server, bash, eventually};
use crate::team::join;
use crate::verdict;

fn careful(server: &Server) -> Project {
    server.project(json!({"shell": "parsed", "ask": ["terraform"], "deny": ["sudo"], "approval_timeout": 3600}))
}

fn in_session(session: &str, command: &str) -> Value {
    json!({"tool": "Bash", "input": {"command": command}, "session_id": session, "root": "/shop", "prompt": "Tidy up"})
}

#[test]
fn an_ask_goes_to_missed_at_once_and_can_be_allowed_later_and_nobody_elses_does() {
    let (server, webhook) = (Server::start(), Receiver::start(|_| StatusCode::OK));
    let project = careful(&server);
    let earlier = project.ask(bash("terraform plan"));
    server
        .owner
        .put(&project.path("/settings"), json!({"webhook": {"url": webhook.url, "format": "json"}}))
        .expect(200);
    let until = server.owner.put("/away", json!({"seconds": 3 * 86_400})).expect(200).text("until");
    assert_eq!(project.agent.get("/status").body["away_until"], until);
    let mut events = server.owner.events();

    let prompt = json!({"tool": "Bash", "input": {"command": "ls"}, "prompting": true});
    for heard in [earlier.heard().unwrap(), project.decide(bash("terraform apply")), project.decide(prompt.clone())] {
        assert_eq!((verdict(&heard), &heard["away"]), ("deny timeout".into(), &json!(true)));
        assert!(heard["reason"].as_str().unwrap().contains("Go on with other work"));
    }
    assert_eq!(verdict(&project.decide(bash("sudo ls"))), "deny deny_rule");
    let plan = project.decide(json!({"tool": "ExitPlanMode", "input": {"plan": "Go"}, "session_id": "s1"}));
    assert!(plan["reason"].as_str().unwrap().contains("hand the plan in again"));
    let missed = server.owner.get("/missed").items();
    assert_eq!(missed.len(), 3);
    assert!(missed.iter().all(|missed| missed["expires_at"].as_str().unwrap() > until.as_str()));

    let hers = join(&server, "ada", json!({"everywhere": "approver"})).in_project(&project);
    let _held = hers.ask(bash("terraform destroy"));
    // The invitation has ended the stream, which had no ask of the absent person's before that.
    assert!(events.all(|event| event["type"] != "asked"));
    assert!(String::from_utf8_lossy(&webhook.first_taken().body).contains("destroy"));

    server.owner.send("DELETE", "/away", "").expect(200);
    for missed in missed {
        server.owner.post(&format!("/missed/{}", missed["ask"]["id"].as_str().unwrap()), json!({})).expect(204);
    }
    assert_eq!([bash("terraform apply"), prompt].map(|call| verdict(&project.decide(call))), ["allow approved"; 2]);
    project.ask(bash("terraform apply"));
}

#[test]
fn the_summary_has_what_each_of_the_persons_own_sessions_did_during_the_absence() {
    let server = Server::start();
    let project = careful(&server);
    let hers = join(&server, "ada", json!({"everywhere": "approver"})).in_project(&project);
    server.owner.get("/away").refused(404, "never been away");
    server.owner.put("/away", json!({"seconds": 0})).refused(400, "two weeks");
    project.decide(in_session("a", "sudo before"));
    let since = server.owner.put("/away", json!({"seconds": 60})).expect(200).text("since");
    assert_eq!(server.owner.put("/away", json!({"seconds": 600})).text("since"), since);

    let paths = |paths: &[&str]| json!({"count": paths.len(), "first": paths});
    let run = |command, mut result: Value| {
        result["decision"] = project.decide(in_session("a", command))["id"].clone();
        project.agent.post("/results", result).expect(204);
    };
    run("make", json!({"changes": {"made": paths(&["new.rs"]), "changed": paths(&["a.rs"])}}));
    let lost = paths(&["notes.md"]);
    run(
        "make clean",
        json!({"changes": {"changed": paths(&["a.rs", "new.rs"]), "deleted": lost, "lost": lost, "undo_id": "1a"}}),
    );
    run("git push", json!({"exit_status": 0, "changes": {}}));
    run("npm publish", json!({"exit_status": 1, "changes": {}}));
    for command in ["sudo ls", "sudo ls", "terraform apply", "terraform apply", "make check"] {
        project.decide(in_session("b", command));
    }
    // The policy allows this push, but the agent's own prompt for it finds nobody.
    let mut push = in_session("b", "git push --tags");
    project.decide(push.clone());
    push["prompting"] = json!(true);
    project.decide(push);
    hers.decide(in_session("c", "sudo hers"));
    server.owner.send("DELETE", "/away", "").expect(200);
    project.decide(in_session("a", "sudo after"));

    let summary = server.owner.get("/away").expect(200).body;
    let [b, a] = &summary["sessions"].as_array().unwrap()[..] else { panic!("{summary}") };
    let lines = |calls: &Value| {
        json!(Vec::from_iter(calls.as_array().unwrap().iter().map(|call| [
            &call["text"],
            &call["times"],
            &call["failed"]
        ])))
    };
    assert_eq!(
        [&a["made"], &a["changed"], &a["deleted"], &a["lost"][0]["paths"]],
        [&paths(&["new.rs"]), &paths(&["a.rs"]), &lost, &lost]
    );
    assert_eq!(lines(&a["published"]), json!([["npm publish", 1, true], ["git push", 1, false]]));
    assert_eq!(json!([a["calls"], a["refused"], a["unreported"], a["prompt"]]), json!([4, [], 0, "Tidy up"]));
    assert_eq!(
        json!([b["calls"], lines(&b["refused"]), b["unreported"], b["published"]]),
        json!([6, [["sudo ls", 2, false]], 1, []])
    );
    assert_eq!(summary["waiting"].as_array().unwrap().len(), 2);
    let page = server.owner.fetch("GET", "/away", "").unwrap().body.to_string();
    assert!(
        page.contains("2 sessions made 10 calls: 3 files changed, 1 lost, 1 call published and 1 refused. 2 asks wait")
    );
}

#[test]
fn an_absence_that_runs_out_ends_with_one_notice_from_two_replicas() {
    let (server, pushes, webhook) = (Server::start(), push_service(), Receiver::start(|_| StatusCode::OK));
    let _replica = Server::start_on(server.database.clone(), &[]);
    let project = careful(&server);
    server
        .owner
        .put(&project.path("/settings"), json!({"webhook": {"url": webhook.url, "format": "ntfy"}}))
        .expect(200);
    subscribe(&server.owner, &format!("{}/phone", pushes.url)).expect(200);
    server.owner.put("/away", json!({"seconds": 600})).expect(200);
    project.decide(bash("terraform apply"));
    server.owner.put("/away", json!({"seconds": 1})).expect(200);

    let message = message_in(&pushes.first_taken());
    assert_eq!(message["title"], "While you were away");
    assert!(
        message["body"].as_str().unwrap().ends_with("1 ask waits for an answer.")
            && message["url"].as_str().unwrap().ends_with("/away")
    );
    assert_eq!(webhook.first_taken().body, message["body"].as_str().unwrap());
    let _held = project.ask(bash("terraform plan"));
    let second = eventually("the ask's notice", || pushes.taken().get(1).map(message_in));
    assert_eq!(second["title"], "agent asks in shop");
}
