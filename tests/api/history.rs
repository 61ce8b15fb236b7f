use serde_json::{Value, json};

use crate::support::{Server, bash};

#[test]
fn the_log_can_be_read_with_plain_sql() {
    let server = Server::start();
    let project = server.project(json!({"deny": ["sudo"]}));
    project.decide(json!({"tool": "Read", "input": {"path": "a"}, "session_id": "s", "tool_use_id": "t"}));
    project.decide(bash("sudo ls"));
    let rows = server
        .database
        .query("SELECT tool_name, decision, created_at FROM tool_permission_log ORDER BY created_at DESC LIMIT 50;");
    assert_eq!(rows.iter().map(|row| row[..2].join(" ")).collect::<Vec<_>>(), ["Bash deny", "Read allow"]);
    assert!(rows[0][2].parse::<jiff::Timestamp>().is_ok());
    let row =
        &server.database.query("SELECT session_id, tool_use_id, reason_json FROM tool_permission_log WHERE id = 1")[0];
    assert_eq!(row[..2], ["s", "t"]);
    assert_eq!(serde_json::from_str::<Value>(&row[2]).unwrap()["code"], "allowed");
}

#[test]
fn the_history_is_paged_newest_first_and_filtered() {
    let server = Server::start();
    let (shop, other) = (server.project(json!({"deny": ["sudo"]})), server.project(json!({})));
    for command in ["npm test", "sudo ls", "git log --grep Überschrift", "npm run build"] {
        shop.decide(bash(command));
    }
    other.decide(json!({"tool": "Read", "input": {"path": "src/cart_total.ts"}}));
    let ids = |query: &str| -> Vec<i64> {
        server.owner.get(&format!("/decisions?{query}")).items().iter().map(|row| row["id"].as_i64().unwrap()).collect()
    };
    let cursor = server.owner.get("/decisions?limit=3").text("next_cursor");
    assert_eq!((ids("limit=3"), ids(&format!("limit=3&cursor={cursor}"))), (vec![5, 4, 3], vec![2, 1]));
    assert_eq!(server.owner.get("/decisions?limit=5").body["next_cursor"], Value::Null);
    assert_eq!(ids("limit=&cursor="), [5, 4, 3, 2, 1]);
    assert_eq!(ids(&format!("project={}&decision=allow", shop.id)), [4, 3, 1]);
    assert_eq!((ids("tool=Read"), ids("after=3")), (vec![5], vec![5, 4]));
    assert_eq!(
        (ids("q=NPM"), ids("q=npm+bui"), ids("q=%C3%BCber"), ids("q=cart_total")),
        (vec![4, 1], vec![4], vec![3], vec![5])
    );
    assert_eq!(ids("q=npm&limit=1&cursor=4"), [1]);
    assert_eq!((ids("q=%22+OR+'%25"), ids("q=%25%25"), ids("tool=%00")), (vec![], vec![], vec![]));
    server.owner.get("/decisions?cursor=x").refused(400, "cursor");
    server.owner.get("/decisions?limit=1001").refused(400, "1000");
    server.owner.get("/decisions?desision=deny").refused(400, "desision");
}

#[test]
fn the_history_is_filtered_by_time_effect_person_and_phrase_in_any_letter_case() {
    let server = Server::start();
    let project = server.project(json!({"shell": "parsed", "ask": ["git push *"], "effects": {"system": "deny"}}));
    project
        .decide(json!({"tool": "Bash", "input": {"command": "echo push git"}, "agent": "Claude", "session_id": "a"}));
    project.decide(json!({"tool": "bash", "input": {}, "root": "/\u{0}"}));
    let held = project.ask(bash("git push origin"));
    server.client(&server.database.token("approver")).post(&held.path(), json!({"decision": "deny"})).expect(200);
    let ids = |query: &str| -> Vec<i64> {
        server.owner.get(&format!("/decisions?{query}")).items().iter().map(|row| row["id"].as_i64().unwrap()).collect()
    };
    assert_eq!((ids("tool=BASH"), ids("agent=claude")), (vec![4, 3, 2, 1], vec![1]));
    assert_eq!((ids("person=Owner").len(), ids("person=approver"), ids("answered_by=APPROVER")), (4, vec![], vec![4]));
    assert_eq!(
        (ids("q=git+push"), ids("q=%22git+push%22"), ids("q=%22git+pu%22")),
        (vec![4, 3, 1], vec![4, 3], vec![])
    );
    assert_eq!((ids("effect=publish"), ids("effect=discard")), (vec![4, 3], vec![]));

    let time = |id: usize| project.history()[4 - id]["created_at"].as_str().unwrap().to_owned();
    assert_eq!(ids(&format!("since={}&until={}", time(2), time(4))), [3, 2]);
    assert_eq!(ids(&format!("since={}&until={}", &time(1)[..10], &time(4)[..10])).len(), 4);
    assert_eq!((ids("until=2020-01-31"), ids("since=2999-01-31T00:00:00+02:00")), (vec![], vec![]));
    server.owner.get("/decisions?since=yesterday").refused(400, "is not a date");
    server.owner.get("/decisions?effect=explode").refused(400, "publish");
}

#[test]
fn no_secret_reaches_the_database() {
    let server = Server::start();
    let project = server.project(json!({"shell": "parsed", "ask": ["curl"], "deny": ["psql"]}));
    let held = project.ask(bash("curl -H 'Authorization: Bearer hunter2hunter2' example.com"));
    assert_eq!(held.card["input"]["command"], "curl -H 'Authorization: Bearer **************' example.com");
    let files = json!({".ona/settings.json": r#"{"env": {"API_TOKEN": "hunter2hunter2"}}"#});
    project.decide(json!({"tool": "Bash", "input": {"command": "PGPASSWORD=hunter2 psql"}, "files": files}));
    project.decide(json!({"tool": "mcp__db__connect", "input": {"password": "hunter2"}}));
    let secrets = ["hunter2", &project.agent.token, &server.owner.token];
    for table in ["tool_permission_log", "asks", "local_files", "credentials"] {
        let stored = server.database.query(&format!("SELECT * FROM {table}")).concat().concat();
        assert!(!stored.is_empty() && secrets.iter().all(|secret| !stored.contains(secret)), "{table}: {stored}");
    }
}

#[test]
fn any_text_comes_back_as_it_was_sent() {
    let server = Server::start();
    let project = server.project(json!({}));
    let input = json!({"command": "echo '\u{0}\u{202e}\u{1b}[2J'); DROP TABLE head; -- 🙂", "n": [1.5, null]});
    project.decide(json!({"tool": "Custom", "input": input}));
    assert_eq!(project.history()[0]["input"], input);
    assert_eq!(server.database.run(&["log", "verify"]).0, 0);
}

#[test]
fn a_log_that_is_read_in_stretches_has_each_row_once() {
    let server = Server::start();
    let project = server.project(json!({"deny": ["sudo"]}));
    for command in ["sudo ls", "ls a", "ls b", "sudo rm", "ls c"] {
        project.decide(bash(command));
    }
    // A stretch is 100,000 ids, so these rows lie in three of them, and on both sides of each edge.
    server.database.query("UPDATE tool_permission_log SET id = id * 50000; UPDATE head SET last_id = 250000");
    let places = |query: &str| -> Vec<i64> {
        let page = server.owner.get(&format!("/decisions?{query}"));
        page.items().iter().map(|row| row["id"].as_i64().unwrap() / 50_000).collect()
    };
    assert_eq!((places(""), places("person=owner")), (vec![5, 4, 3, 2, 1], vec![5, 4, 3, 2, 1]));
    assert_eq!((places("decision=deny"), places("q=sudo"), places("agent=nobody")), (vec![4, 1], vec![4, 1], vec![]));
    assert_eq!(server.owner.get("/decisions?limit=2").text("next_cursor"), "200000");
    assert_eq!((places("limit=2&cursor=200000"), places("after=100000")), (vec![3, 2], vec![5, 4, 3]));
}
