//! What each release stored still opens, whole. `tests/fixtures/VERSION` holds a database of each kind that it made.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::{Database, Server, bash};
use crate::team::{PASSWORD, join_with_password, sign_in};
use crate::{assert_verifies, verdict};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// The backup of this kind of database, and what its server answered when it was made.
fn files(release: &Path, database: &Database) -> [PathBuf; 2] {
    let names =
        if database.file().is_some() { ["sqlite.db", "sqlite.json"] } else { ["postgres.sql", "postgres.json"] };
    names.map(|name| release.join(name))
}

/// Whether `now` has all that `then` had. A later version may add fields.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn the_database_of_every_release_opens_whole_and_goes_on() {
    let releases: Vec<_> = fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let database = Arc::new(Database::new());
        let [backup, record] = files(&release, &database);
        let then: Value = serde_json::from_str(&fs::read_to_string(record).unwrap()).unwrap();
        let text = |key: &str| then[key].as_str().unwrap();
        database.restore(&backup);
        let server = Server::start_on(database.clone(), &[]);

        for (path, body) in then["answers"].as_object().unwrap() {
            let now = server.client(text("person")).get(path).expect(200).body;
            assert!(holds(&now, body), "{}: {path} gives {now}", release.display());
        }
        sign_in(&server, "ada@example.com", PASSWORD).expect(200);
        let decide = |call| verdict(&server.client(text("agent")).post("/decide", call).body);
        assert_eq!(decide(bash("sudo ls")), "deny deny_rule");
        assert_eq!(decide(bash("cargo test cart")), "allow standing_approval");
        assert_eq!(decide(json!({"tool": "Read", "input": {"path": "a"}, "session_id": "paused"})), "deny paused");
        let person = server.client(text("person"));
        person.put("/baseline", json!({"deny": ["cargo"]})).expect(200);
        assert_eq!(decide(bash("cargo test cart")), "deny deny_rule");
        assert_eq!(person.get("/decisions?answered_by=ADA&until=2999-01-01&q=%22git+push%22").items().len(), 1);
        // A standing approval of that release ends with its maker too.
        let ada = person.get("/me").text("id");
        server.owner.send("DELETE", &format!("/people/{ada}"), "").expect(204);
        assert_eq!(database.query("SELECT rule FROM standing_approvals").len(), 0);
        assert_eq!(database.run(&["log", "verify", "--head", text("head")]).0, 0);
    }
}

#[test]
fn a_standing_approval_of_the_first_release_starts_with_the_uses_that_its_log_has() {
    let database = Arc::new(Database::new());
    database.restore(&files(&Path::new(FIXTURES).join("0.1.0"), &database)[0]);
    database.query(
        r#"UPDATE tool_permission_log SET code = 'standing_approval', reason_json = '{"rule": "Bash(cargo test *)"}',
        created_at = '2999' WHERE code = 'approved'"#,
    );
    database.token("owner");
    assert_eq!(database.query("SELECT uses, last_used_at, reach FROM standing_approvals"), [["1", "2999", "project"]]);
}

#[test]
fn a_standing_approval_whose_maker_had_left_passes_to_an_owner_and_still_answers() {
    for release in fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path()) {
        let database = Arc::new(Database::new());
        let [backup, record] = files(&release, &database);
        database.restore(&backup);
        database.query("UPDATE standing_approvals SET created_by = 'gone'");
        if release.ends_with("0.2.0") {
            database.query("UPDATE standing_approvals SET created_by_id = NULL");
        }
        let then: Value = serde_json::from_str(&fs::read_to_string(record).unwrap()).unwrap();
        let server = Server::start_on(database.clone(), &[]);
        let outcome = server.client(then["agent"].as_str().unwrap()).post("/decide", bash("cargo test cart")).body;
        assert_eq!(verdict(&outcome), "allow standing_approval");
        assert_eq!(database.query("SELECT created_by, created_by_id FROM standing_approvals"), [["gone", "owner"]]);
    }
}

#[test]
fn only_a_policy_that_is_the_old_recommended_one_gets_the_sandbox_and_none_goes_offline() {
    // This is the text that 0.2.0 stored for its starter.
    const OLD: &str = r#"{"deny":["sudo","doas","su"],"shell":"parsed","effects":{"read":"allow","edit":"allow","run":"allow","install":"allow","fetch":"allow","discard":"ask","system":"ask","publish":"ask","secret":"ask","unknown":"confine"},"permissions":{"deny":["Bash(rm -r / *)","Bash(rm -r /\\* *)","Bash(rm -r ~ *)","Bash(rm -r ~/ *)","Bash(rm -r ~/\\* *)","Bash(mkfs*)"]}}"#;
    for (stored, is_upgraded) in [(OLD.to_owned(), true), (OLD.replace(r#""doas","#, ""), false)] {
        let database = Arc::new(Database::new());
        database.restore(&files(&Path::new(FIXTURES).join("0.2.0"), &database)[0]);
        database.query(&format!("UPDATE policy_revisions SET policy_json = '{stored}' WHERE number = 3"));
        let server = Server::start_on(database.clone(), &[]);
        let project =
            server.owner.get("/projects").items().into_iter().find(|project| project["name"] == "shop").unwrap();

        let mut wanted: Value = serde_json::from_str(&stored).unwrap();
        for effect in ["run", "install"].into_iter().filter(|_| is_upgraded) {
            wanted["effects"][effect] = json!("confine_or_allow");
        }
        assert_eq!(server.owner.get(&format!("/projects/{}/policy", project["id"].as_str().unwrap())).body, wanted);
        assert_eq!(database.query("SELECT policy_json FROM policy_revisions WHERE number = 3"), [[stored]]);
        assert_eq!(
            database.query("SELECT author FROM policy_revisions WHERE number = 4").len(),
            usize::from(is_upgraded)
        );
    }
}

#[test]
fn a_damaged_row_does_not_stop_an_upgrade_and_is_still_found() {
    let database = Arc::new(Database::new());
    database.restore(&files(&Path::new(FIXTURES).join("0.1.0"), &database)[0]);
    database.query("UPDATE tool_permission_log SET reason_json = '{', context_json = '{' WHERE id = 1");
    database.token("owner");
    let (code, said) = database.run(&["log", "verify"]);
    assert!(code != 0 && said.contains("row 1 was changed"), "{said}");
}

#[test]
#[ignore = "writes this version's fixtures; CONTRIBUTING.md says when"]
fn write_fixtures() {
    let release = Path::new(FIXTURES).join(env!("CARGO_PKG_VERSION"));
    fs::create_dir_all(&release).unwrap();
    let server = Server::start();
    let ada = join_with_password(&server, "ada", json!({"everywhere": "owner"}));
    let project = server.project(json!({"deny": ["sudo"]}));
    project.set_policy(json!({
        "shell": "parsed", "deny": ["sudo"], "notes": {"sudo": "Nicht für Agenten."}, "approve": true,
        "permissions": {"deny": ["Read(.env)"]},
    }));
    project.decide(bash("API_TOKEN=hunter2222 sudo ls"));
    project.decide(json!({"tool": "Read", "input": {"path": "a"}, "session_id": "paused", "root": "/home/dev/shop"}));
    ada.script.post(&project.path("/sessions"), json!({"session_id": "paused", "paused": true})).expect(204);
    for (command, answer) in [
        ("cargo test", json!({"decision": "allow", "standing": {"rules": ["Bash(cargo test *)"], "span": "always"}})),
        ("git push", json!({"decision": "deny", "message": "Not before the review."})),
    ] {
        let held = project.ask(bash(command));
        ada.script.post(&held.path(), answer).expect(200);
        assert!(held.heard().is_some());
    }
    let settings =
        json!({"dashboard_answers_only": true, "webhook": {"url": "https://example.com/hook", "format": "json"}});
    ada.script.put(&project.path("/settings"), settings).expect(200);

    let of_project = ["", "/policy", "/settings", "/standing"].map(|rest| project.path(rest));
    let paths = of_project.into_iter().chain(["/people", "/decisions", "/decisions?q=push"].map(String::from));
    let answers: serde_json::Map<_, _> =
        paths.map(|path| (path.clone(), ada.script.get(&path).expect(200).body)).collect();
    let [backup, record] = files(&release, &server.database);
    assert_verifies(&server.database);
    let (code, said) = server.database.run(&["backup", backup.to_str().unwrap()]);
    assert_eq!(code, 0, "{said}");
    let head = crate::chain::head(&server.database);
    let then = json!({"person": ada.script.token, "agent": project.agent.token, "head": head, "answers": answers});
    fs::write(record, format!("{then:#}\n")).unwrap();
}
