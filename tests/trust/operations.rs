use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::serve;
use crate::support::{self, Database, Server, bash};
use crate::team::{PASSWORD, join_with_password, sign_in};

#[test]
fn the_servers_own_log_is_json_that_names_people_and_no_secret() {
    let database = Arc::new(Database::new());
    let (file, mut command) = (database.dir().join("log"), serve(&database));
    command.arg("--log-json").env_remove("SAYSO_LOG").stderr(File::create(&file).unwrap());
    let mut server = Server::run(database, command);
    let project = server.project(json!({"approve": true}));
    let ada = join_with_password(&server, "ada", json!({"everywhere": "approver"}));
    sign_in(&server, &ada.email, "hunter2").expect(401);
    let held = project.ask(bash("echo hunter2"));
    ada.script.post(&held.path(), json!({"decision": "allow"})).expect(200);
    assert!(server.stop());

    let text = fs::read_to_string(file).unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["timestamp"].is_string() && line["level"].is_string()), "{text}");
    for (message, field, value) in [
        ("policy saved", "by", "owner"),
        ("invited", "person", "ada"),
        ("wrong password", "email", "ada@example.com"),
        ("asked", "tool", "Bash"),
        ("settled", "by", "ada"),
    ] {
        assert!(lines.iter().any(|line| line["message"] == message && line[field] == value), "{message}: {text}");
    }
    assert!(["hunter2", PASSWORD, "sayso_"].iter().all(|secret| !text.contains(secret)), "{text}");
}

#[test]
fn metrics_count_calls_answers_asks_and_streams_and_name_nothing() {
    let server = Server::start();
    let project = server.project(json!({"ask": ["touch"], "deny": ["sudo"]}));
    for command in ["ls", "ls", "sudo ls"] {
        project.decide(bash(command));
    }
    let (denied, _pending, _stream) =
        (project.ask(bash("touch a")), project.ask(bash("touch b")), server.owner.events());
    project.answer(&denied.card, "deny").expect(200);
    denied.heard();

    let reply = server.client("").fetch("GET", "/metrics", "").unwrap().expect(200);
    let text = reply.body.as_str().unwrap();
    let samples: HashMap<&str, f64> = (text.lines().filter(|line| !line.starts_with("# ")))
        .map(|line| line.split_once(' ').map(|(name, value)| (name, value.parse().unwrap())).unwrap())
        .collect();
    for (name, value) in [
        ("sayso_calls_total{decision=\"allow\"}", 2.0),
        ("sayso_calls_total{decision=\"deny\"}", 1.0),
        ("sayso_calls_total{decision=\"ask\"}", 2.0),
        ("sayso_calls_total{decision=\"error\"}", 0.0),
        ("sayso_answers_total{code=\"rejected\"}", 1.0),
        ("sayso_call_seconds_bucket{le=\"+Inf\"}", 5.0),
        ("sayso_call_seconds_count", 5.0),
        ("sayso_pending_asks", 1.0),
        ("sayso_event_streams", 1.0),
    ] {
        assert_eq!(samples.get(name), Some(&value), "{name} in {text}");
    }
    assert!([&project.id, "shop", "owner", "touch"].iter().all(|name| !text.contains(name)), "{text}");
}

#[test]
fn only_its_user_can_read_the_data() {
    let home = tempfile::tempdir().unwrap();
    let data = home.path().join("new");
    assert!(
        support::sayso(home.path())
            .args(["token", "create", "--role", "viewer", "--data"])
            .arg(&data)
            .output()
            .unwrap()
            .status
            .success()
    );
    let mode = |path: &std::path::Path| path.metadata().unwrap().mode() & 0o777;
    assert_eq!((mode(&data), mode(&data.join("sayso.db"))), (0o700, 0o600));
}

#[test]
fn servers_that_start_together_on_an_empty_database_all_come_up() {
    let database = Arc::new(Database::new());
    let servers: Vec<_> = std::thread::scope(|scope| {
        let starting: Vec<_> = (0..4).map(|_| scope.spawn(|| Server::start_on(database.clone(), &[]))).collect();
        starting.into_iter().map(|server| server.join().unwrap()).collect()
    });
    servers[0].project(json!({}));
    assert!(servers.iter().all(|server| server.owner.get("/projects").items().len() == 1));
}

#[test]
fn a_database_that_a_newer_version_wrote_is_refused_and_left_alone() {
    let database = Database::new();
    database.token("owner");
    database.query("INSERT INTO _sqlx_migrations SELECT 999, 'later', installed_on, success, checksum, 0 FROM _sqlx_migrations WHERE version = 1");
    let (code, said) = database.run(&["serve", "--listen", "127.0.0.1:0"]);
    assert!(code == 2 && said.contains("newer Sayso"), "{said}");
    assert_eq!(database.query("SELECT id FROM credentials").len(), 1);
}

#[test]
fn a_wrong_database_password_is_named_and_not_repeated() {
    let Some(database) = crate::postgres() else { return };
    let mut url = url::Url::parse(&database.url()).unwrap();
    url.set_username("stranger").unwrap();
    url.set_password(Some("hunter2")).unwrap();
    let output = support::sayso(database.dir()).args(["log", "verify", "--database", url.as_str()]).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("stranger") && !said.contains("hunter2"), "{said}");
}
