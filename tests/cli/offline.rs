//! With the key `offline`, work goes on while the server is out of reach, and each call takes one request.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::calls::{Heard, Running, bash, payload};
use crate::machine::Machine;
use crate::support::eventually;

fn call(command: &str) -> Value {
    let mut call = bash("claude", command);
    call["tool_use_id"] = json!(command);
    call
}

impl Machine {
    /// Under `recommended`, after one call.
    fn in_contact() -> Self {
        let machine = Self::under("recommended", &["Bash(shred *)"]);
        assert_eq!(machine.hook("claude", &call("pwd")), Heard::Allow);
        machine
    }

    fn signal_server(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.server.pid().try_into().unwrap()).unwrap(), signal).unwrap();
    }

    /// The whole log, oldest first, once it has that many rows.
    fn rows(&self, count: usize) -> Vec<Value> {
        let all = || Some(self.server.owner.get("/decisions").items()).filter(|rows| rows.len() >= count);
        eventually("the rows", all).into_iter().rev().collect()
    }
}

fn line(row: &Value) -> String {
    let marked = if row["context"]["offline"].is_string() { " offline" } else { "" };
    format!("{} {} {}{marked}", row["input"]["command"], row["decision"], row["code"]).replace('"', "")
}

#[test]
fn work_goes_on_without_the_server_and_each_call_reaches_the_log_once() {
    let mut machine = Machine::in_contact();
    machine.server.kill();
    assert_eq!(machine.hook("claude", &call("touch a")), Heard::Allow);
    machine.write("a", "");
    let mut ended = call("touch a");
    (ended["hook_event_name"], ended["tool_response"]) = (json!("PostToolUse"), json!({}));
    assert_eq!(machine.hook("claude", &ended), Heard::Nothing);
    machine.hook("claude", &call("git push")).assert_denied("cannot reach its server");
    machine.hook("claude", &call("shred a")).assert_denied("is denied by the rule");
    let policy = machine.config_file().with_file_name("offline/a");
    machine.hook("claude", &payload("claude", "Write", json!({ "file_path": policy }))).assert_denied("own limits");

    // A sender that never heard the server's answer sends a row again.
    let copies = Vec::from_iter(
        queued(&machine).iter().map(|file| (file.with_extension("again.json"), fs::read(file).unwrap())),
    );
    copies.into_iter().for_each(|(file, text)| fs::write(file, text).unwrap());
    machine.server.restart();
    assert_eq!(machine.hook("claude", &call("ls")), Heard::Allow);
    eventually("the queue to empty", || queued(&machine).is_empty().then_some(()));
    let rows = machine.rows(6);
    let mut lines = Vec::from_iter(rows.iter().map(line));
    lines.retain(|line| line != "ls allow effect");
    let wanted = [
        "pwd allow effect",
        "touch a allow effect offline",
        "git push deny offline offline",
        "shred a deny deny_rule offline",
        "null deny offline offline",
    ];
    assert_eq!((lines, rows.len()), (wanted.map(String::from).into(), 6));
    let touched = rows.iter().find(|row| row["tool_use_id"] == "touch a").unwrap();
    assert_eq!(machine.get(&format!("/decisions/{}/result", touched["id"]))["changes"]["made"]["first"], json!(["a"]));
}

/// The files that wait to be sent.
fn queued(machine: &Machine) -> Vec<std::path::PathBuf> {
    let server = fs::read_dir(machine.config_file().with_file_name("offline")).unwrap().next().unwrap().unwrap().path();
    let files = fs::read_dir(server.join("queue")).unwrap().map(|file| file.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "json")).collect()
}

#[test]
fn a_call_that_a_hung_server_had_received_is_logged_once() {
    let machine = Machine::in_contact();
    machine.signal_server(Signal::STOP);
    for command in ["ls", "date"] {
        assert_eq!(machine.hook("claude", &call(command)), Heard::Allow);
    }
    machine.signal_server(Signal::CONT);
    eventually("the queue to empty", || queued(&machine).is_empty().then_some(()));
    let commands = Vec::from_iter(machine.rows(3).iter().map(|row| row["input"]["command"].clone()));
    assert_eq!(commands, ["pwd", "ls", "date"]);
}

#[test]
fn a_known_pause_or_revocation_holds_offline() {
    let mut machine = Machine::in_contact();
    let pause = json!({ "session_id": "claude", "paused": true });
    machine.server.owner.post(&machine.path_of("shop", "/sessions"), pause).expect(204);
    machine.hook("claude", &call("ls")).assert_denied("paused");
    machine.server.kill();
    machine.hook("claude", &call("ls")).assert_denied("paused");
    let mut other = call("ls");
    other["session_id"] = json!("another");
    assert_eq!(machine.hook("claude", &other), Heard::Allow);

    machine.server.restart();
    machine.revoke_agent_tokens();
    eventually("the refusal", || (machine.hook("claude", &other) != Heard::Allow).then_some(()));
    machine.server.kill();
    machine.hook("claude", &other).assert_denied("sayso serve");
}

#[test]
fn the_baseline_holds_offline_and_can_shorten_the_time() {
    let mut machine = Machine::in_contact();
    machine.server.owner.put("/baseline", json!({ "deny": ["date"], "offline": 3600 })).expect(200);
    assert_eq!(machine.hook("claude", &call("ls")), Heard::Allow);
    machine.server.kill();
    assert_eq!(machine.hook("claude", &call("ls")), Heard::Allow);
    machine.hook("claude", &call("date")).assert_denied("the baseline");

    let offline = machine.config_file().with_file_name("offline");
    let mut age = std::process::Command::new("find");
    machine.succeeds(age.arg(offline).args([
        "-name",
        "terms.json",
        "-exec",
        "touch",
        "-d",
        "61 minutes ago",
        "{}",
        "+",
    ]));
    machine.hook("claude", &call("ls")).assert_denied("sayso serve");
}

/// A slow network in front of the server. It gives its address, and the first line of each request.
fn slow_relay(machine: &Machine) -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (server, seen) = (machine.server.url.replace("http://", ""), requests.clone());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for hook in listener.incoming().flatten() {
            let ends = Arc::new([hook, TcpStream::connect(&server).unwrap()]);
            for from in [0, 1] {
                let (ends, seen, mut buffer) = (ends.clone(), seen.clone(), vec![0; 1 << 16]);
                thread::spawn(move || {
                    while let Ok(length @ 1..) = (&ends[from]).read(&mut buffer) {
                        let text = String::from_utf8_lossy(&buffer[..length]);
                        seen.lock()
                            .extend(text.lines().next().filter(|line| line.starts_with("POST ")).map(str::to_owned));
                        thread::sleep(Duration::from_millis(80));
                        _ = (&ends[1 - from]).write_all(&buffer[..length]);
                    }
                    _ = ends[1 - from].shutdown(Shutdown::Write);
                });
            }
        }
    });
    (url, requests)
}

#[test]
fn an_ordinary_call_a_confined_one_and_a_discard_each_take_one_request() {
    let machine = Machine::under("recommended", &[]);
    let ((url, requests), token) = (slow_relay(&machine), machine.agent_token());
    let transcript =
        machine.write(machine.home.join("t.jsonl"), r#"{"type": "user", "message": {"content": "Tidy up."}}"#);
    machine.write("data/orders.csv", "42");
    let start = |command: &str| {
        let mut call = call(command);
        (call["transcript_path"], call["session_id"]) = (json!(transcript), json!(command));
        Running::start(machine.bare(&["hook", "claude"]).env("SAYSO_URL", &url).env("SAYSO_TOKEN", &token), call)
    };
    assert_eq!(start("pwd").heard(), Heard::Allow);
    requests.lock().clear();

    assert_eq!(start("ls").heard(), Heard::Allow);
    assert_eq!(start("npm test").output().to_string().contains(" confine "), cfg!(target_os = "linux"));
    let held = start("rm -rf data");
    let card = machine.approve_next();
    assert!(card["prompt"] == "Tidy up." && card["loss"].as_str().unwrap().contains("orders.csv"), "{card}");
    assert_eq!(held.heard(), Heard::Allow);
    assert_eq!(*requests.lock(), ["POST /api/v1/decide HTTP/1.1"; 3]);
}
