//! A call in a directory that no project owns belongs to its person.

use axum::http::StatusCode;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::access::table::ROUTES;
use crate::push::{push_service, subscribe};
use crate::receiver::Receiver;
use crate::support::{Client, Held, Project, Server, bash};
use crate::team::{Member, catch_all_of, join, submit};
use crate::verdict;

/// In every part of Ada's private calls, so that a leak of any of them shows.
const MARK: &str = "axolotl";
const POLICY: &str = r#"{"approve": true, "shell": "parsed", "deny": ["sudo"], "approval_timeout": 600}"#;

/// The call, as an agent makes it in a directory of Ada's.
fn at_home(mut call: Value) -> Value {
    let place = json!({
        "root": format!("/home/ada/{MARK}"), "origin": format!("laptop:/home/ada/{MARK}"), "host": "laptop",
        "session_id": "s1", "branch": MARK, "prompt": MARK, "files": {"exeora.toml": format!("# {MARK}")},
    });
    call.as_object_mut().unwrap().extend(place.as_object().unwrap().clone());
    call
}

fn letter(text: &str) -> Value {
    at_home(json!({"tool": "Write", "input": {"file_path": "letter.txt", "content": text}}))
}

fn id_of(thing: &Value) -> String {
    thing["id"].as_str().map_or_else(|| thing["id"].to_string(), String::from)
}

/// A team's server, and the catch-all of Ada, who is an approver in one project only.
fn team() -> (Server, Member, Project) {
    let server = Server::start();
    let shop = server.project(json!({}));
    let ada = join(&server, "ada", json!({"projects": {&shop.id: "approver"}}));
    let hers = catch_all_of(&ada.script);
    server.owner.send("PUT", "/projects/catch-all/policy", POLICY).expect(200);
    (server, ada, hers)
}

fn approve(project: &Project, call: Value) -> Value {
    let held = project.ask(call);
    project.answer(&held.card, "allow").expect(200);
    held.heard().unwrap()
}

/// One of everything that a private call can leave behind.
struct Traces {
    entry: String,
    pending: Held,
    missed: String,
    standing: String,
}

fn leave_traces(hers: &Project) -> Traces {
    hers.decide(at_home(json!({"tool": format!("mcp__{MARK}__a"), "input": {}, "phase": "planning"})));
    hers.owner.post(&hers.path("/sessions"), json!({"session_id": "s1", "phase": "idle"})).expect(204);
    hers.decide(at_home(bash(&format!("sudo {MARK}"))));
    // Three approvals make a suggestion.
    let [.., entry] = [(); 3].map(|()| approve(hers, at_home(bash(&format!("make {MARK}")))));
    let changes = json!({"lost": {"count": 1, "first": [MARK]}, "undo_id": "1a"});
    hers.agent.post("/results", json!({"decision": entry["id"], "changes": changes})).expect(204);
    let held = hers.ask(at_home(bash(&format!("touch {MARK}"))));
    let standing = json!({"rules": [format!("Bash(touch {MARK})")], "span": "always"});
    hers.owner.post(&held.path(), json!({"decision": "allow", "message": MARK, "standing": standing})).expect(200);
    hers.owner.put("/away", json!({"seconds": 600})).expect(200);
    hers.decide(at_home(bash(&format!("rmdir {MARK}"))));
    hers.owner.send("DELETE", "/away", "").expect(200);
    Traces {
        entry: id_of(&entry),
        missed: id_of(&hers.owner.get("/missed").items()[0]["ask"]),
        standing: id_of(&hers.owner.get(&hers.path("/standing")).items()[0]),
        pending: hers.ask(at_home(bash(&format!("cargo {MARK}")))),
    }
}

/// Every route of the table, aimed at those traces, and every live list that could show one. Each is a method, a
/// path and a body.
fn requests(traces: &Traces) -> Vec<(&'static str, String, String)> {
    let name = Regex::new(r"\{([a-z]+)\}").unwrap();
    let fill = |text: &str| {
        let value = |name: &Captures| match &name[1] {
            "project" | "archived" => "catch-all".to_owned(),
            "entry" | "loss" => traces.entry.clone(),
            "ask" => id_of(&traces.pending.card),
            "missed" => traces.missed.clone(),
            "standing" => traces.standing.clone(),
            "session" => "s1".to_owned(),
            "file" => "policy.json".to_owned(),
            "origin" => "example.com/a".to_owned(),
            _ => "1".to_owned(),
        };
        name.replace_all(text, value).into_owned()
    };
    // These would end the trial: by changing the policy that keeps Ada's ask pending, or by signing the reader out.
    let is_safe = |path: &str| !["/policy", "_policy", "config_set", "sign_out"].iter().any(|end| path.ends_with(end));
    let routes = ROUTES.iter().filter(|route| route.method == "GET" || is_safe(route.path));
    let mut all = Vec::from_iter(routes.map(|route| (route.method, fill(route.path), fill(route.body))));
    let sources = [
        json!("latest_decisions"),
        json!("unclaimed"),
        json!("watched"),
        json!({"decision": traces.entry.parse::<i64>().unwrap()}),
        json!({"session": ["catch-all", "s1"]}),
        json!({"suggestions": "catch-all"}),
        json!({"local_files": "catch-all"}),
        json!({"history": "q=make"}),
    ];
    all.extend(sources.map(|source| ("POST", "/ui/rows".into(), json!({"source": source}).to_string())));
    for project in ["catch-all", "baseline"] {
        all.push(("POST", format!("/api/v1/projects/{project}/replay"), r#"{"mode": "read_only"}"#.into()));
    }
    let queries = ["q=make", "person=ada", "session_id=s1", "decision=deny", "effect=run", "answered_by=ada"];
    for path in ["/api/v1/decisions", "/history/export.csv", "/history/export.jsonl"] {
        all.extend(queries.map(|query| ("GET", format!("{path}?{query}"), String::new())));
    }
    let links = [id_of(&traces.pending.card), traces.missed.clone()].map(|ask| format!("/?agents=all&ask={ask}"));
    all.extend(links.map(|link| ("GET", link, String::new())));
    all
}

/// The requests whose answer to `reader` has the mark in it.
fn showing_the_mark(reader: &Client, requests: &[(&str, String, String)]) -> Vec<String> {
    let shows = |(method, path, body): &&(&str, String, String)| {
        let kind = if body.starts_with('{') { "application/json" } else { "application/x-www-form-urlencoded" };
        let text = if path.ends_with("/events") {
            reader.events_at(path).next().unwrap().to_string()
        } else {
            reader.with("content-type", kind).fetch(method, path, body).unwrap().body.to_string()
        };
        text.contains(MARK)
    };
    requests.iter().filter(shows).map(|(method, path, body)| format!("{method} {path} {body}")).collect()
}

#[test]
fn no_route_stream_export_replay_suggestion_notice_or_metric_shows_a_private_call_to_another_person() {
    let (server, ada, hers) = team();
    let (webhook, pushes) = (Receiver::start(|_| StatusCode::OK), push_service());
    server.owner.put(&hers.path("/settings"), json!({"webhook": {"url": webhook.url, "format": "json"}})).expect(200);
    let roles = [
        json!({"everywhere": "owner"}),
        json!({"everywhere": "approver"}),
        json!({"projects": {"catch-all": "owner"}}),
    ];
    let others =
        Vec::from_iter(roles.into_iter().enumerate().map(|(n, roles)| join(&server, &format!("other{n}"), roles)));
    for member in others.iter().chain([&ada]) {
        subscribe(&member.browser, &format!("{}/{}", pushes.url, member.id)).expect(200);
    }
    let streams = ["/api/v1/events", "/ui/events"].map(|path| others[0].browser.events_at(path));
    let traces = leave_traces(&hers);
    // Another's session with the same id must not inherit anything of hers.
    catch_all_of(&others[1].script).decide(json!({"tool": "Read", "input": {"path": "a"}, "session_id": "s1"}));
    let requests = requests(&traces);

    let reading = Vec::from_iter(
        requests
            .iter()
            .filter(|(method, path, _)| *method == "GET" || path.ends_with("/rows") || path.ends_with("/replay"))
            .cloned(),
    );
    let shown_to_her = showing_the_mark(&ada.script, &reading).join("\n");
    for part in [
        "approvals",
        "missed",
        "losses",
        "result",
        "events",
        "sessions",
        "standing",
        "suggestions",
        "replay",
        "export",
        "away",
        "unclaimed",
    ] {
        assert!(shown_to_her.contains(part), "Ada is shown nothing by {part}, so the trial proves nothing there");
    }
    // A later ask in a project shows that the streams and the webhook have had all that was before it.
    let shop = server.project(json!({"approve": true}));
    server.owner.put(&shop.path("/settings"), json!({"webhook": {"url": webhook.url, "format": "json"}})).expect(200);
    let last = shop.ask(bash("make last"));
    for stream in streams {
        let before = Vec::from_iter(stream.take_while(|event| event["id"] != last.card["id"]));
        assert!(
            before
                .iter()
                .all(|event| ["logged", "changed"].contains(&event["type"].as_str().unwrap())
                    || event["items"] == json!([])),
            "{before:?}"
        );
    }
    assert!(String::from_utf8_lossy(&webhook.first_taken().body).contains("make last"));
    assert_eq!(webhook.taken().len(), 1);
    pushes.first_taken();
    assert!(pushes.taken().iter().all(|posted| posted.uri.path() == format!("/{}", ada.id)));

    for reader in others.iter().map(|member| &member.script).chain([&server.owner]) {
        assert_eq!(showing_the_mark(reader, &requests), [""; 0]);
    }
    // Those requests also tried to answer, allow, dismiss, revoke and pause.
    assert_eq!(hers.pending(), std::slice::from_ref(&traces.pending.card));
    assert_eq!(hers.owner.get("/missed").items()[0]["allowed_by"], Value::Null);
    assert_eq!(hers.owner.get("/losses").items().len(), 1);
    assert_eq!(id_of(&hers.owner.get(&hers.path("/standing")).items()[0]), traces.standing);
    assert_eq!(hers.owner.get("/sessions").items()[0]["paused"], false);
}

#[test]
fn an_owner_sees_counts_and_git_remotes_and_the_baseline_holds() {
    let (server, _, hers) = team();
    server.owner.put("/baseline", json!({"permissions": {"deny": ["Read(secret.txt)"]}})).expect(200);
    assert_eq!(
        verdict(&hers.decide(at_home(json!({"tool": "Read", "input": {"path": "secret.txt"}})))),
        "deny deny_rule"
    );
    approve(
        &hers,
        json!({"tool": "Bash", "input": {"command": "make"}, "origin": "example.com/ada/blog", "root": "/home/ada/blog"}),
    );
    assert_eq!(
        server.owner.get("/catch-all-counts").items(),
        [json!({"person": "ada", "calls": 2, "asked": 1, "denied": 1})]
    );
    let [checkout] = &server.owner.get("/unclaimed-origins").items()[..] else { panic!("one remote") };
    assert_eq!([&checkout["origin"], &checkout["root"]], [&json!("example.com/ada/blog"), &Value::Null]);
    assert_eq!(hers.owner.get("/unclaimed-origins").items().len(), 2);
    assert_eq!(join(&server, "vic", json!({"everywhere": "viewer"})).script.get("/unclaimed-origins").items().len(), 0);
}

#[test]
fn a_files_body_is_on_its_card_and_is_gone_once_the_ask_is() {
    let (server, _, hers) = team();
    let stored = || {
        let columns = [
            "input_json || words || reason_json FROM tool_permission_log",
            "card_json FROM asks",
            "card_json FROM missed_asks",
            "input_json FROM held_inputs",
            "facts_json FROM call_facts",
            "seen_json FROM local_files",
        ];
        columns.map(|column| server.database.query(&format!("SELECT {column}")).concat().concat()).concat()
    };
    for text in ["Dear Sam".to_owned(), "Dear Sam, ".repeat(10_000)] {
        let held = hers.ask(letter(&text));
        assert_eq!(hers.owner.get(&held.path()).body["input"]["content"], text);
        hers.answer(&held.card, "allow").expect(200);
    }
    let command = "cat > letter.txt <<'EOF'\nDear Zoë,\nI resign.\nEOF\nmake";
    let held = hers.ask(at_home(bash(command)));
    assert_eq!(held.card["input"]["command"], command);
    hers.answer(&held.card, "deny").expect(200);
    hers.owner.put("/away", json!({"seconds": 600})).expect(200);
    hers.decide(letter("Dear Sam"));
    let missed = hers.owner.get("/missed").items().remove(0);
    assert_eq!(missed["ask"]["input"]["content"], "Dear Sam");
    hers.owner.send("DELETE", &format!("/missed/{}", id_of(&missed["ask"])), "").expect(204);
    assert!(!stored().to_lowercase().contains("dear") && !stored().contains(&format!("# {MARK}")), "{}", stored());
    assert_eq!(hers.history()[0]["input"], json!({"file_path": "letter.txt", "content": "(8 bytes were not kept)"}));
}

#[test]
fn opening_the_catch_all_shares_only_the_calls_made_while_it_is_open() {
    let (server, ada, hers) = team();
    let settings = hers.path("/settings");
    let read =
        |path: &str| hers.decide(json!({"tool": "Read", "input": {"path": path}, "session_id": "s1", "branch": path}));
    let earlier = hers.ask(at_home(bash("make")));
    ada.script.put(&settings, json!({"open_to_team": true})).expect(403);
    assert_eq!(hers.agent.get("/status").body["privacy"], "private");

    server.owner.put(&settings, json!({"open_to_team": true})).expect(200);
    assert_eq!(hers.agent.get("/status").body["privacy"], "shared");
    let made_earlier = json!({
        "id": "a", "judged_at": earlier.card["created_at"], "request": at_home(bash("ls")), "decision": "allow",
        "code": "allowed", "reason": "", "policy_revision": 1,
    });
    hers.agent.post("/offline-calls", made_earlier).expect(204);
    read("shared");
    server.owner.post(&earlier.path(), json!({"decision": "deny"})).refused(403, "private");
    hers.answer(&earlier.card, "deny").expect(200);
    assert!(!server.owner.get("/sessions").body.to_string().contains(MARK));
    let theirs = Project { owner: server.owner.clone(), ..hers.clone() };
    approve(&theirs, bash("make a"));
    approve(&hers, bash("make b"));

    server.owner.put(&settings, json!({})).expect(200);
    read("later");
    let inputs = Vec::from_iter(
        theirs.history().into_iter().filter(|row| row["decision"] == "allow").map(|row| row["input"].clone()),
    );
    assert_eq!(
        (inputs, theirs.history().len()),
        (vec![json!({"command": "make b"}), json!({"command": "make a"}), json!({"path": "shared"})], 5)
    );
}

#[test]
fn nobody_elses_standing_approval_answers_a_private_ask() {
    let (server, ada, hers) = team();
    let add = |person: &Client, more: Value| {
        let mut new = json!({"rules": ["Bash(make *)"], "span": "always"});
        new.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        person.post(&hers.path("/standing"), new)
    };
    add(&server.owner, json!({"reach": "person", "person_id": ada.id})).refused(403, "private");
    assert_eq!(add(&server.owner, json!({})).expect(201).body["items"][0]["reach"], "own");
    approve(&hers, bash("make"));
    add(&ada.script, json!({})).expect(201);
    // A change of roles ends approvals, but hers rests on none.
    server.owner.put(&format!("/people/{}/roles", ada.id), ada.script.get("/me").body["roles"].clone()).expect(204);
    assert_eq!(verdict(&hers.decide(bash("make"))), "allow standing_approval");
}

#[test]
fn one_persons_server_hides_nothing_until_someone_is_invited_and_removing_them_opens_nothing() {
    let (server, webhook) = (Server::start(), Receiver::start(|_| StatusCode::OK));
    let own = catch_all_of(&server.owner);
    server.owner.send("PUT", &own.path("/policy"), POLICY).expect(200);
    server.owner.put(&own.path("/settings"), json!({"webhook": {"url": webhook.url, "format": "json"}})).expect(200);
    let script = Project { owner: server.client(&server.database.token("approver")), ..own.clone() };
    approve(&script, letter("Dear Sam"));
    webhook.first_taken();
    assert_eq!(script.history()[0]["input"]["content"], "Dear Sam");
    assert_eq!(own.agent.get("/status").body["privacy"], "alone");

    let ada = join(&server, "ada", json!({"everywhere": "owner"}));
    let hers = catch_all_of(&ada.script);
    assert_eq!([hers.history().len(), script.history().len(), own.history().len()], [0, 0, 2]);
    hers.decide(json!({"tool": "Read", "input": {"path": "a"}}));
    server.owner.send("DELETE", &format!("/people/{}", ada.id), "").expect(204);
    assert_eq!(own.history().len(), 2);
}

#[test]
fn a_row_of_version_0_2_0_belongs_to_whoever_had_its_name_at_the_upgrade() {
    let (server, ada, hers) = team();
    let id = hers.decide(json!({"tool": "Read", "input": {"path": "a"}}))["id"].clone();
    server.database.query(r#"UPDATE tool_permission_log SET context_json = '{"person": "ada"}'"#);
    server.database.query("INSERT INTO earlier_names SELECT name, id FROM people");
    let mallory = join(&server, "mallory", json!({"everywhere": "owner"}));
    for (person, name) in [(&ada, "adaline"), (&mallory, "ada")] {
        submit(&mallory.browser, "save_details", &[("id", &person.id), ("name", name), ("email", &person.email)])
            .expect(200);
    }
    assert_eq!(hers.history().len(), 1);
    ada.script.get(&format!("/decisions/{id}")).expect(200);
    mallory.script.get(&format!("/decisions/{id}")).refused(403, "private");
    assert_eq!(mallory.script.get("/decisions").items().len(), 0);
}
