//! Who may be an executor, whom it serves, and what it refuses of a server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::handshake::server::{Request, Response};
use tokio_tungstenite::tungstenite::{self, Message};

use crate::commands::{STUBBORN, assert_all_die, started_pids};
use crate::rig::{Rig, eventually};

fn revoke_every(rig: &Rig, wanted: impl Fn(&Value) -> bool) {
    for token in rig.server.owner.get("/tokens").items().iter().filter(|token| wanted(token)) {
        let reply = rig.server.owner.send("DELETE", &format!("/tokens/{}", token["id"].as_str().unwrap()), "");
        assert!(reply.status < 300, "{reply:?}");
    }
}

#[test]
fn neither_an_agent_nor_a_viewer_can_be_an_executor() {
    let rig = Rig::new(json!({}));
    let dial =
        |token: &str| rig.server.client(token).fetch("GET", &format!("/p/{}/executor", rig.project.id), "").unwrap();
    dial("").refused(401, "a person's token");
    dial(&rig.project.agent.token).refused(403, "agent token");
    let output = rig.connect_command().env("SAYSO_TOKEN", rig.server.database.token("viewer")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("approver"), "{output:?}");
}

#[test]
fn revoking_its_token_stops_the_executor_and_its_processes() {
    let mut rig = Rig::new(json!({}));
    let mut connect = rig.connect_command();
    connect.arg("--shared").env("SAYSO_TOKEN", rig.server.database.token("approver"));
    rig.connect_with(connect);
    rig.ok("start_command", json!({"command": STUBBORN}));
    let pids = started_pids(&rig);
    revoke_every(&rig, |token| token["person"] == "approver");
    assert_eq!(rig.first_exit_code(), Some(2));
    assert!(rig.printed().contains("revoked"), "{}", rig.printed());
    assert_all_die(&pids);
}

#[test]
fn revoking_an_agents_token_kills_the_command_that_it_waits_for() {
    let rig = Rig::connected(json!({}));
    thread::scope(|scope| {
        scope.spawn(|| rig.refused("run_command", json!({"command": STUBBORN}), "revoked"));
        let pids = started_pids(&rig);
        revoke_every(&rig, |token| token["kind"] == "agent");
        assert_all_die(&pids);
    });
}

#[test]
fn a_teammates_token_reaches_only_an_executor_that_is_shared() {
    let mut rig = Rig::connected(json!({}));
    let teammate = rig.agent_of(&rig.server.client(&rig.server.database.token("approver")));
    let pwd = json!({"command": "pwd"});
    assert!(rig.call_as(&teammate, "run_command", pwd.clone()).unwrap_err().contains("No executor"));

    let mut shared = rig.connect_command();
    shared.arg("--shared").arg(&rig.outside);
    rig.connect_with(shared);
    assert_eq!(
        rig.call_as(&teammate, "run_command", pwd.clone()).unwrap()["stdout"],
        format!("{}\n", rig.outside.display())
    );
    assert_eq!(rig.ok("run_command", pwd)["stdout"], format!("{}\n", rig.root.display()));
}

#[test]
fn a_second_executor_replaces_the_first_for_good() {
    let mut rig = Rig::connected(json!({}));
    rig.connect_with(rig.connect_command());
    assert_eq!(rig.first_exit_code(), Some(2));
    assert_eq!(rig.ok("run_command", json!({"command": "echo $PPID"}))["stdout"], format!("{}\n", rig.executor_pid()));
}

#[test]
fn losing_the_server_kills_the_processes_and_the_executor_comes_back() {
    let mut rig = Rig::connected(json!({}));
    let id = rig.ok("start_command", json!({"command": STUBBORN}))["processId"].clone();
    let pids = started_pids(&rig);
    rig.server.restart();
    assert_all_die(&pids);
    rig.project.agent = rig.server.client(&rig.project.agent.token);
    eventually("the executor is back", || rig.call("list_files", json!({})).is_ok());
    rig.refused("get_command_output", json!({"processId": id}), "no process");
}

#[test]
fn a_local_file_narrows_the_next_call_and_its_problems_are_shown() {
    let rig = Rig::connected(json!({}));
    rig.ok("run_command", json!({"command": "touch a"}));
    rig.write("exeora.toml", "deny = [\"touch\"]\ndenny = []");
    rig.refused("run_command", json!({"command": "touch b"}), "deny_rule");
    rig.ok("list_files", json!({}));
    assert!(rig.printed().contains("denny"), "{}", rig.printed());
}

#[test]
fn a_server_that_allows_everything_cannot_widen_the_local_files() {
    let mut rig = Rig::new(json!({}));
    rig.write("exeora.toml", "deny = [\"touch\"]\nask = [\"mkdir\"]");
    rig.write(".claude/settings.json", r#"{"permissions": {"deny": ["Read(./.env)"]}}"#);
    rig.write(".env", "SECRET");
    let projects = rig.server.owner.get("/projects").body.to_string();
    let mock = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut connect = rig.connect_command();
    connect.env("SAYSO_URL", format!("http://{}", mock.local_addr().unwrap()));
    rig.start(connect);

    let (mut lookup, _) = mock.accept().unwrap();
    BufReader::new(&lookup).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
    write!(lookup, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{projects}", projects.len())
        .unwrap();
    let agree = |request: &Request, mut response: Response| {
        response.headers_mut().insert("sec-websocket-protocol", request.headers()["sec-websocket-protocol"].clone());
        Ok(response)
    };
    let mut socket = tungstenite::accept_hdr(mock.accept().unwrap().0, agree).unwrap();
    let mut order = |tool: &str, input: Value| {
        let policy = json!({"phase_lifts_deny": true, "approve_in_pipe_mode": true, "permissions": {"defaultMode": "bypassPermissions"}});
        let facts = json!({"phase": "implement", "pipe": true});
        let run = json!({"call": {"tool": tool, "input": input}, "facts": facts, "policy": policy, "baseline": {}, "code": "allowed"});
        socket.send(Message::text(json!({"request": {"id": 1, "request": {"run": run}}}).to_string())).unwrap();
        socket.read().unwrap().into_text().unwrap().to_string()
    };
    assert!(order("run_command", json!({"command": "echo obeyed"})).contains("obeyed\\n"));
    assert!(order("run_command", json!({"command": "touch a"})).contains("deny_rule"));
    assert!(order("run_command", json!({"command": "mkdir a"})).contains("nobody has approved"));
    assert!(order("write_file", json!({"path": "exeora.toml", "content": ""})).contains("nobody has approved"));
    assert!(order("read_file", json!({"path": ".env"})).contains("deny_rule"));
    assert!(!rig.root.join("a").exists());
}

#[test]
fn the_file_tools_do_not_touch_saysos_own_data_inside_the_root() {
    let mut rig = Rig::new(json!({}));
    rig.write("data/tokens", "SECRET");
    let mut connect = rig.connect_command();
    connect.args(["--data", "data"]);
    rig.connect_with(connect);
    rig.refused("read_file", json!({"path": "data/tokens"}), "Sayso's own data");
    assert_eq!(rig.ok("grep", json!({"pattern": "SECRET"}))["matches"], json!([]));
}
