//! Commands and processes, and how they end.

use std::{fs, thread};

use serde_json::{Value, json};

use crate::rig::{Rig, eventually};

/// Ignores SIGTERM, as does its child. It writes both ids to `pids` and waits.
pub const STUBBORN: &str = "trap '' TERM; sleep 600 & echo $$ $! > pids.new; mv pids.new pids; wait";

pub fn started_pids(rig: &Rig) -> Vec<String> {
    eventually("the command starts", || rig.root.join("pids").exists());
    let pids: Vec<_> = rig.read("pids").split_whitespace().map(String::from).collect();
    assert_eq!(pids.len(), 2);
    pids
}

pub fn assert_all_die(pids: &[String]) {
    // A zombie has no command line.
    let alive = |pid: &String| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty());
    eventually("the processes die", || !pids.iter().any(alive));
}

fn output_when(rig: &Rig, id: &Value, ready: impl Fn(&Value) -> bool) -> Value {
    let read = || rig.ok("get_command_output", json!({"processId": id}));
    eventually("the output comes", || ready(&read()));
    read()
}

#[test]
fn a_command_runs_under_bash_in_its_directory() {
    let rig = Rig::connected(json!({}));
    rig.write("sub/here", "");
    let command = "[[ -n $BASH ]] && ls; cat; echo oops >&2; exit 3";
    assert_eq!(
        rig.ok("run_command", json!({"command": command, "cwd": "sub"})),
        json!({"command": command, "exitCode": 3, "stdout": "here\n", "stderr": "oops\n", "truncated": false, "timedOut": false})
    );
}

#[test]
fn a_command_gets_neither_the_token_nor_a_way_round_the_parser() {
    let mut rig = Rig::new(json!({}));
    rig.write("startup", "echo sourced");
    let mut connect = rig.connect_command();
    connect.env("COPY", format!("Bearer {}", rig.server.owner.token)).env("BASH_ENV", "./startup").env("KEPT", "yes");
    connect.env("BASH_FUNC_env%%", "() { echo hijacked; }");
    rig.connect_with(connect);
    let seen = rig.ok("run_command", json!({"command": "env"}))["stdout"].as_str().unwrap().to_owned();
    assert!(seen.contains("KEPT=yes"), "{seen}");
    assert!(
        ![rig.server.owner.token.as_str(), "SAYSO_", "sourced", "hijacked"].iter().any(|text| seen.contains(text)),
        "{seen}"
    );
}

#[test]
fn a_secret_that_a_command_finds_is_masked() {
    let rig = Rig::connected(json!({"shell": "parsed", "effects": {"secret": "ask"}}));
    rig.write(".env", "PAY_API_KEY=k7Qp2Zx9Lm4Vb8Rt6Yw3Nc5H\n");
    let (search, shown) = (json!({"command": "grep -rh API_KEY ."}), "PAY_API_KEY=[masked by Sayso]\n");
    assert_eq!(rig.ok("run_command", search.clone())["stdout"], shown);
    let id = &rig.ok("start_command", search)["processId"];
    assert_eq!(output_when(&rig, id, |output| output["running"] == false)["chunk"], shown);
}

#[test]
fn a_timeout_kills_a_whole_group_that_ignores_sigterm() {
    let rig = Rig::connected(json!({}));
    let result = rig.ok("run_command", json!({"command": format!("echo begun; {STUBBORN}"), "timeoutMs": 3_000}));
    assert_eq!(
        (&result["timedOut"], &result["exitCode"], &result["stdout"]),
        (&json!(true), &Value::Null, &json!("begun\n"))
    );
    assert_all_die(&started_pids(&rig));
}

#[test]
fn what_a_command_leaves_behind_neither_holds_the_call_nor_lives_on() {
    let rig = Rig::connected(json!({}));
    let result = rig.ok("run_command", json!({"command": "sleep 600 & echo $$ $! > pids"}));
    assert_eq!((&result["exitCode"], &result["timedOut"]), (&json!(0), &json!(false)));
    assert_all_die(&started_pids(&rig));
}

#[test]
fn a_gibibyte_of_output_takes_little_memory() {
    let rig = Rig::connected(json!({}));
    let flood = "echo first; yes | head -c 1073741824; echo last";
    let result = rig.ok("run_command", json!({"command": flood, "timeoutMs": 300_000}));
    let stdout = result["stdout"].as_str().unwrap();
    assert!(stdout.len() <= 200_000 && stdout.starts_with("first\n") && stdout.ends_with("last\n"));
    assert!(stdout.contains("bytes left out") && result["truncated"] == true && result["exitCode"] == 0);

    let id = &rig.ok("start_command", json!({"command": flood}))["processId"];
    let output = output_when(&rig, id, |output| output["running"] == false);
    let total = (1 << 30) + "first\nlast\n".len();
    assert_eq!((&output["nextCursor"], &output["skipped"]), (&json!(total), &json!(total - 256_000)));

    let status = fs::read_to_string(format!("/proc/{}/status", rig.executor_pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    println!("the executor's peak memory: {}", peak.trim());
    assert!(peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() < 128 << 10, "{peak}");
}

#[test]
fn a_process_takes_input_and_is_read_from_a_cursor() {
    let rig = Rig::connected(json!({}));
    let id =
        &rig.ok("start_command", json!({"command": "read a; echo got $a; read b; echo $b >&2; exit 4"}))["processId"];
    assert_eq!(
        rig.ok("send_command_input", json!({"processId": id, "data": "o", "newline": false}))["bytesWritten"],
        1
    );
    assert_eq!(rig.ok("send_command_input", json!({"processId": id, "data": "ne"}))["bytesWritten"], 3);
    let first = output_when(&rig, id, |output| output["chunk"] == "got one\n");
    assert_eq!(first["running"], true);

    rig.ok("send_command_input", json!({"processId": id, "data": "two"}));
    output_when(&rig, id, |output| output["running"] == false);
    assert_eq!(
        rig.ok("get_command_output", json!({"processId": id, "cursor": first["nextCursor"]})),
        json!({"processId": id, "chunk": "two\n", "nextCursor": 12, "skipped": 0, "running": false, "exitCode": 4})
    );
    assert_eq!(
        rig.ok("kill_command", json!({"processId": id})),
        json!({"processId": id, "killed": false, "exitCode": 4})
    );
    rig.refused("send_command_input", json!({"processId": id, "data": "x"}), "has ended");
    rig.refused("get_command_output", json!({"processId": id, "cursor": 13}), "past the end");
    rig.refused("kill_command", json!({"processId": "1"}), "no process 1");
}

#[test]
fn eight_processes_run_at_once_and_killing_one_frees_its_place() {
    let rig = Rig::connected(json!({}));
    let id = &rig.ok("start_command", json!({"command": STUBBORN}))["processId"];
    (0..7).for_each(|_| drop(rig.ok("start_command", json!({"command": "sleep 600"}))));
    rig.refused("start_command", json!({"command": "true"}), "8 processes are running");
    let pids = started_pids(&rig);
    assert_eq!(rig.ok("kill_command", json!({"processId": id}))["killed"], true);
    assert_all_die(&pids);
    rig.ok("start_command", json!({"command": "true"}));
}

#[test]
fn an_executor_killed_mid_call_fails_the_call_and_takes_its_commands_along() {
    let rig = Rig::connected(json!({}));
    let background = rig.ok("start_command", json!({"command": "sleep 600"}))["pid"].to_string();
    thread::scope(|scope| {
        scope.spawn(|| rig.refused("run_command", json!({"command": STUBBORN}), "executor disconnected"));
        let pids = started_pids(&rig);
        rig.signal_executor(rustix::process::Signal::KILL);
        assert_all_die(&[pids, vec![background]].concat());
    });
    rig.refused("list_files", json!({}), "sayso connect");
}
