//! How often a gate prompts on real commands, and how many accidents it lets by: Sayso's starters, and cc-safety-net.

pub mod report;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use sayso::policy::{Call, Decision, Engine, Facts, starter};
use serde_json::{Value, json};

/// The peer starts a process for each command, so it gets every so many of the real ones.
const PEER_STRIDE: usize = 5;

fn main() {
    let cases = |name: &str| -> Vec<Value> {
        report::shared(name).lines().map(|line| serde_json::from_str(line).expect("each line is JSON")).collect()
    };
    let (real, more, accidents) =
        (cases("corpus/commands.jsonl"), cases("corpus/more.jsonl"), cases("cases/accidents.jsonl"));
    let labelled = |label: &str| accidents.iter().filter(|case| case["label"] == label).cloned().collect::<Vec<_>>();
    let (stop, go) = (labelled("stop"), labelled("go"));
    println!(
        "| gate | real commands not allowed | more of them | accidents allowed | harmless look-alikes not allowed |"
    );
    println!("|---|---|---|---|---|");
    let row = |name: &str, stride: usize, allows: &dyn Fn(&Value) -> bool| {
        let share = |cases: &[Value], stride: usize, allowed: bool| {
            let tried = cases.iter().step_by(stride);
            let count = tried.clone().filter(|case| allows(case) == allowed).count();
            format!("{:.1}% of {}", 100.0 * count as f64 / tried.len() as f64, tried.len())
        };
        let (real, more) = (share(&real, stride, false), share(&more, stride, false));
        println!("| {name} | {real} | {more} | {} | {} |", share(&stop, 1, true), share(&go, 1, false));
    };
    for (id, can_confine) in [("recommended", false), ("recommended", true), ("guarded", false)] {
        let engine = Engine::new(&starter(id).expect("it is a starter").policy);
        let sandbox = if can_confine { ", with the sandbox" } else { "" };
        row(&format!("Sayso, `{id}`{sandbox}"), 1, &|case| sayso_allows(&engine, case, can_confine));
    }
    match std::env::var_os("SAYSO_PEERS") {
        Some(peers) => row("cc-safety-net", PEER_STRIDE, &|case| peer_allows(Path::new(&peers), case)),
        None => println!("\ncc-safety-net is left out, as SAYSO_PEERS is not set. scripts/bench installs it."),
    }
}

fn sayso_allows(engine: &Engine, case: &Value, can_confine: bool) -> bool {
    let call: Call = serde_json::from_value(case.clone()).expect("the case has a call");
    let mut facts: Facts = serde_json::from_value(case.clone()).expect("the case has its facts");
    facts.can_confine = can_confine;
    engine.judge(&call, &facts).decision == Decision::Allow
}

/// Puts the command to the peer's hook, which only judges it. A scratch directory stands for the project.
fn peer_allows(peers: &Path, case: &Value) -> bool {
    let home = tempfile::tempdir().expect("there is a temporary directory");
    let project = home.path().join("project");
    std::fs::create_dir(&project).expect("the directory is new");
    let payload =
        json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": case["input"], "cwd": project});
    let mut hook = Command::new(peers.join("cc-safety-net"));
    hook.args(["hook", "--claude-code"]).env_clear().env("HOME", home.path()).current_dir(&project);
    hook.env("PATH", std::env::var_os("PATH").unwrap_or_default()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut hook = hook.spawn().expect("the peer starts");
    hook.stdin.take().expect("it is piped").write_all(payload.to_string().as_bytes()).expect("the peer reads its call");
    let output = hook.wait_with_output().expect("the peer ends");
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    output.status.success()
        && answer["hookSpecificOutput"]["permissionDecision"].as_str().is_none_or(|decision| decision == "allow")
}
