use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::Scope;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::{Value, json};

use crate::assert_verifies;
use crate::support::{Client, Database, Project, Server, eventually};

const KILLS: usize = 20;
const RESTARTS: usize = 3;

/// Agents and an approver, who keep going at whichever server runs, and note all that they say and hear.
#[derive(Default)]
struct Load {
    url: Mutex<String>,
    over: AtomicBool,
    calls: AtomicUsize,
    /// Each answer that an agent heard, by its call's `tool_use_id`.
    heard: Mutex<HashMap<String, Value>>,
    /// The asks to which the approver sent an allow, whether or not it arrived.
    allowed: Mutex<HashSet<String>>,
    /// The answers that the server confirmed to the approver.
    confirmed: Mutex<HashMap<String, &'static str>>,
}

impl Load {
    fn start<'a>(&'a self, scope: &'a Scope<'a, '_>, project: &'a Project) -> Ends<'a> {
        for program in ["ls", "ls", "ls", "sudo", "touch", "touch", "rm", "mv"] {
            scope.spawn(|| self.agent(project.agent.clone(), program));
        }
        scope.spawn(|| self.approver(project.owner.clone()));
        Ends(self)
    }

    /// Returns once more calls have been answered, some of them by the approver.
    fn await_progress(&self) {
        let done = || (self.heard.lock().len(), self.confirmed.lock().len());
        let before = done();
        eventually("load", || (done().0 > before.0 + 20 && done().1 > before.1 + 2).then_some(()));
    }

    fn send(&self, client: &mut Client, method: &str, path: &str, body: &str) -> Option<Value> {
        client.url.clone_from(&self.url.lock());
        let reply = client.try_send(method, path, body).filter(|reply| reply.status == 200);
        if reply.is_none() {
            std::thread::sleep(Duration::from_millis(10));
        }
        reply.map(|reply| reply.body)
    }

    fn agent(&self, mut agent: Client, program: &str) {
        while !self.over.load(SeqCst) {
            let id = self.calls.fetch_add(1, SeqCst).to_string();
            let call = json!({"tool": "Bash", "input": {"command": format!("{program} {id}")}, "tool_use_id": id});
            if let Some(answer) = self.send(&mut agent, "POST", "/decide", &call.to_string()) {
                self.heard.lock().insert(id, answer);
            }
        }
    }

    /// Allows `touch`, denies `rm`, and leaves `mv` pending for the kill.
    fn approver(&self, mut person: Client) {
        while !self.over.load(SeqCst) {
            let Some(pending) = self.send(&mut person, "GET", "/approvals", "") else { continue };
            for ask in pending["items"].as_array().unwrap() {
                let id = ask["id"].as_str().unwrap();
                let decision = match ask["input"]["command"].as_str().unwrap().split(' ').next() {
                    Some("touch") => "allow",
                    Some("rm") => "deny",
                    _ => continue,
                };
                if decision == "allow" {
                    self.allowed.lock().insert(id.into());
                }
                let answer = json!({"decision": decision}).to_string();
                if self.send(&mut person, "POST", &format!("/approvals/{id}"), &answer).is_some() {
                    self.confirmed.lock().insert(id.into(), decision);
                }
            }
        }
    }
}

/// Ends the load when a test fails too, as its threads are waited for.
struct Ends<'a>(&'a Load);

impl Drop for Ends<'_> {
    fn drop(&mut self) {
        self.0.over.store(true, SeqCst);
    }
}

#[test]
fn twenty_kills_under_load_lose_no_decision_and_invent_no_allow() {
    let first = Server::start();
    let database = first.database.clone();
    let project = first.project(json!({"deny": ["sudo"], "ask": ["touch", "rm", "mv"]}));
    let load = &Load { url: Mutex::new(first.url.clone()), ..Load::default() };
    std::thread::scope(|scope| {
        let (mut server, _ends, mut random) = (first, load.start(scope, &project), fastrand::Rng::with_seed(7));
        for kill in 1..=KILLS {
            load.await_progress();
            std::thread::sleep(Duration::from_millis(random.u64(..50)));
            server.kill();
            if kill < KILLS {
                server = Server::start_on(database.clone(), &[]);
                load.url.lock().clone_from(&server.url);
            }
        }
    });
    let server = Server::start_on(database.clone(), &[]);
    eventually("the dead servers' asks to end", || server.owner.get("/approvals").items().is_empty().then_some(()));

    assert_nothing_lost_or_invented(&database, load);
    let withdrawn = database.query("SELECT id FROM tool_permission_log WHERE code = 'withdrawn'");
    assert!(withdrawn.len() >= KILLS / 2, "the kills met no pending ask");
}

/// It starts a PostgreSQL of its own, since the other tests share theirs.
#[test]
fn a_postgres_that_restarts_under_load_loses_no_decision_and_invents_no_allow() {
    if crate::postgres().is_none() {
        return;
    }
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres"));
    script.args(["sh", "-c", "echo $SAYSO_TEST_POSTGRES; cat"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut postgres = script.spawn().unwrap();
    let url = BufReader::new(postgres.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    restart_under_load(&Arc::new(Database::postgres(&url)));
    // Closing its input ends the script, which stops PostgreSQL.
    drop(postgres.stdin.take());
    postgres.wait().unwrap();
}

fn restart_under_load(database: &Arc<Database>) {
    let server = Server::start_on(database.clone(), &[]);
    let project = server.project(json!({"deny": ["sudo"], "ask": ["touch", "rm", "mv"], "approval_timeout": 10}));
    let load = &Load { url: Mutex::new(server.url.clone()), ..Load::default() };
    std::thread::scope(|scope| {
        let _ends = load.start(scope, &project);
        for _ in 0..RESTARTS {
            load.await_progress();
            // When one of its processes dies, PostgreSQL ends all the others, recovers from its log and starts again.
            let checkpointer = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'";
            let pid = database.query(checkpointer)[0][0].parse().ok().and_then(Pid::from_raw).unwrap();
            kill_process(pid, Signal::KILL).unwrap();
            eventually("the old process to go", || test_kill_process(pid).err());
            std::thread::sleep(Duration::from_millis(200));
        }
        load.await_progress();
    });
    eventually("the asks to end", || server.owner.get("/approvals").items().is_empty().then_some(()));
    assert_nothing_lost_or_invented(database, load);
}

fn assert_nothing_lost_or_invented(database: &Database, load: &Load) {
    let rows = database.query("SELECT id, tool_use_id, decision, code, ask_id FROM tool_permission_log ORDER BY id");
    for (call, answer) in &*load.heard.lock() {
        let row = &rows[answer["id"].as_u64().unwrap() as usize - 1];
        assert_eq!(json!(row[1..4]), json!([call, answer["decision"], answer["code"]]));
    }
    let mut asks: HashMap<&str, Vec<&str>> = HashMap::new();
    for row in rows.iter().filter(|row| !row[4].is_empty()) {
        asks.entry(&row[4]).or_default().push(&row[2]);
    }
    for (ask, decisions) in &asks {
        let was_given = load.allowed.lock().contains(*ask);
        assert!(*decisions == ["ask", "deny"] || (*decisions == ["ask", "allow"] && was_given), "{ask}: {decisions:?}");
    }
    for (ask, decision) in &*load.confirmed.lock() {
        assert_eq!(asks[ask.as_str()][1], *decision);
    }
    let unasked =
        "SELECT id FROM tool_permission_log WHERE decision = 'allow' AND ask_id IS NULL AND words NOT LIKE '% ls %'";
    assert!(database.query(unasked).is_empty());
    assert_verifies(database);
}
