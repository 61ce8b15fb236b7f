use std::sync::Arc;

use serde_json::json;

use crate::relay::Relay;
use crate::support::{Database, Project, Server, bash, eventually};
use crate::{assert_verifies, postgres, verdict, while_locked};

#[track_caller]
fn assert_denied(project: &Project, command: &str, cause: &str) {
    let reply = project.agent.post("/decide", bash(command));
    assert_eq!(verdict(&reply.body), "deny unavailable");
    reply.refused(503, cause);
}

/// Calls are allowed and asks are answered again, in a log that is whole.
fn assert_service_returns(server: &Server, project: &Project) {
    eventually("an allow", || (project.agent.post("/decide", bash("ls")).body["decision"] == "allow").then_some(()));
    let held = project.ask(bash("touch later"));
    project.answer(&held.card, "allow").expect(200);
    assert_eq!(verdict(&held.heard().unwrap()), "allow approved");
    assert_verifies(&server.database);
}

/// A project whose policy and token the server has in memory, so that only the log stands in a call's way.
fn warm_project(server: &Server) -> Project {
    let project = server.project(json!({"ask": ["touch"]}));
    assert_eq!(verdict(&project.decide(bash("ls"))), "allow allowed");
    project
}

#[test]
fn a_locked_database_denies_until_it_is_free() {
    let server = Server::start();
    let project = warm_project(&server);
    while_locked(&server.database, || assert_denied(&project, "ls", "lock"));
    assert_eq!(project.history().len(), 1);
    assert_service_returns(&server, &project);
}

#[test]
fn an_answer_that_cannot_be_logged_is_not_heard_and_can_be_given_again() {
    let server = Server::start();
    let project = warm_project(&server);
    let held = project.ask(bash("touch x"));
    while_locked(&server.database, || project.answer(&held.card, "allow").refused(503, "database"));
    project.answer(&held.card, "deny").expect(200);
    assert_eq!(verdict(&held.heard().unwrap()), "deny rejected");
}

#[test]
fn a_sqlite_file_that_is_gone_denies_until_it_is_back() {
    let server = Server::start_on(Arc::new(Database::sqlite()), &[]);
    let project = warm_project(&server);
    let (file, aside) = (server.database.file().unwrap(), server.database.dir().join("aside"));
    std::fs::rename(&file, &aside).unwrap();
    assert_denied(&project, "ls", "moved, deleted or replaced");
    std::fs::rename(&aside, &file).unwrap();
    assert_service_returns(&server, &project);
}

/// A limit on the size of the server's files stands in for a full disk, which would take a mount.
#[cfg(target_os = "linux")]
#[test]
fn a_sqlite_file_that_cannot_grow_denies_until_it_can() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let database = Arc::new(Database::sqlite());
    // Past the limit a write then fails, where it would otherwise kill.
    let server = Server::run(database.clone(), crate::serve_after(&database, "trap '' XFSZ"));
    let project = warm_project(&server);
    let (pid, usual) = (Pid::from_raw(server.pid() as i32), getrlimit(Resource::Fsize));
    prlimit(pid, Resource::Fsize, Rlimit { current: Some(0), ..usual }).unwrap();
    for command in ["ls", "touch x"].repeat(5) {
        assert_denied(&project, command, "disk");
    }
    prlimit(pid, Resource::Fsize, usual).unwrap();
    assert_eq!(project.history().len(), 1);
    assert_service_returns(&server, &project);
}

/// A trigger raises the error of a full disk.
#[test]
fn a_full_postgres_denies_until_it_has_room() {
    let Some(database) = postgres() else { return };
    let server = Server::start_on(database.clone(), &[]);
    let project = warm_project(&server);
    database.query(
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS \
            $$ BEGIN RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END $$; \
         CREATE TRIGGER no_room BEFORE INSERT ON tool_permission_log EXECUTE FUNCTION no_room()",
    );
    for command in ["ls", "touch x"].repeat(5) {
        assert_denied(&project, command, "No space left");
    }
    database.query("DROP FUNCTION no_room CASCADE");
    assert_eq!((project.history().len(), project.pending().len()), (1, 0));
    assert_service_returns(&server, &project);
}

#[test]
fn a_postgres_that_is_down_denies_until_it_is_back_and_pending_asks_wait() {
    let Some(database) = postgres() else { return };
    let relay = Arc::<Relay>::default();
    let server = relay.serve(&database);
    let project = warm_project(&server);
    let held = project.ask(bash("touch x"));
    relay.go_down();
    assert_denied(&project, "ls", "database");
    relay.come_back();
    eventually("the answer to be taken", || (project.answer(&held.card, "allow").status == 200).then_some(()));
    assert_eq!(verdict(&held.heard().unwrap()), "allow approved");
    assert_service_returns(&server, &project);
}

#[test]
fn a_write_whose_connection_dies_silently_does_not_stop_all_others_for_ever() {
    let Some(database) = postgres() else { return };
    let relay = Arc::<Relay>::default();
    let server = relay.serve(&database);
    let project = warm_project(&server);
    relay.silence_at("lost in a failover");
    std::thread::scope(|scope| {
        let lost = scope.spawn(|| server.owner.post("/projects", json!({"name": "lost in a failover"})));
        eventually("the write to hang", || (relay.silenced() > 0).then_some(()));
        relay.come_back();
        assert_denied(&project, "ls", "does not answer");
        assert_service_returns(&server, &project);
        lost.join().unwrap().refused(503, "does not answer");
    });
}

#[test]
fn connections_that_all_die_silently_are_replaced() {
    let Some(database) = postgres() else { return };
    let relay = Arc::<Relay>::default();
    let server = relay.serve(&database);
    let project = warm_project(&server);
    relay.silence_at("lost in a failover");
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| server.owner.get("/decisions?agent=lost+in+a+failover").refused(503, "database"));
        }
        eventually("the whole pool to hang", || (relay.silenced() == 8).then_some(()));
        relay.come_back();
    });
    assert_service_returns(&server, &project);
}

#[test]
fn a_deny_rule_ends_a_pending_ask_even_if_the_first_try_to_log_that_fails() {
    let server = Server::start();
    let project = warm_project(&server);
    let held = project.ask(bash("touch x"));
    server.database.query("ALTER TABLE standing_approvals RENAME TO aside");
    project.set_policy(json!({"deny": ["touch"]}));
    assert_denied(&project, "ls", "standing_approvals");
    server.database.query("ALTER TABLE aside RENAME TO standing_approvals");
    eventually("the ask to end", || project.pending().is_empty().then_some(()));
    assert_eq!(verdict(&held.heard().unwrap()), "deny deny_rule");
}
