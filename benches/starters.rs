//! How often a gate prompts on real commands, and how many accidents it lets by: Sayso's starters, and two peers.
//!
//! An argument keeps only the gates whose names hold it, such as `Sayso` or `nah`.

pub mod report;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sayso::policy::{Call, Decision, Effect, Engine, Facts, Verdict, starter};
use serde_json::{Value, json};

/// A peer starts a process for each command, so it gets every so many of the real ones.
const PEER_STRIDE: usize = 5;

/// Each peer's program, and the arguments of its hook for Claude Code.
const PEERS: [(&str, &str); 2] = [("nah", "_claude-hook"), ("cc-safety-net", "hook --claude-code")];

/// The home in every corpus.
const HOME: &str = "/home/dev";

/// Whether a gate allows a case.
type Allows<'a> = Box<dyn Fn(&Value) -> bool + 'a>;

enum Gate {
    Sayso { starter: &'static str, has_sandbox: bool },
    Peer { program: PathBuf, arguments: &'static str },
}

fn main() {
    let mut gates = Vec::new();
    for (starter, has_sandbox) in [("recommended", false), ("recommended", true), ("guarded", false)] {
        let name = format!("Sayso, `{starter}`{}", if has_sandbox { ", with the sandbox" } else { "" });
        gates.push((name, Gate::Sayso { starter, has_sandbox }));
    }
    match std::env::var_os("SAYSO_PEERS") {
        Some(peers) => gates.extend(PEERS.map(|(name, arguments)| {
            (name.to_owned(), Gate::Peer { program: Path::new(&peers).join(name), arguments })
        })),
        None => println!("The peers are left out, as SAYSO_PEERS is not set. scripts/bench installs them.\n"),
    }
    gates.retain(|(name, _)| report::chosen().is_none_or(|chosen| name.contains(&chosen)));
    print_corpora(&gates);
    print_scenes(&gates);
}

fn print_corpora(gates: &[(String, Gate)]) {
    let cases = |name: &str| -> Vec<Value> {
        report::shared(name).lines().map(|line| serde_json::from_str(line).expect("each line is JSON")).collect()
    };
    let [real, more, stacks, accidents] = ["corpus/commands", "corpus/more", "corpus/other-stacks", "cases/accidents"]
        .map(|name| cases(&format!("{name}.jsonl")));
    let labelled = |label: &str| accidents.iter().filter(|case| case["label"] == label).cloned().collect::<Vec<_>>();
    let (stop, go) = (labelled("stop"), labelled("go"));
    let recommended = engine_of("recommended");
    let publishes = |case: &Value| verdict(&recommended, case, false).effects.contains(Effect::Publish);
    println!(
        "| gate | real commands not allowed | more of them | other stacks, leaving out `publish` | accidents allowed | \
         harmless look-alikes not allowed |\n|---|---|---|---|---|---|"
    );
    for (name, gate) in gates {
        let (stride, allows): (_, Allows) = match gate {
            Gate::Sayso { starter, has_sandbox } => {
                let engine = engine_of(starter);
                (1, Box::new(move |case| verdict(&engine, case, *has_sandbox).decision == Decision::Allow))
            }
            Gate::Peer { program, arguments } => (PEER_STRIDE, Box::new(|case| peer_allows(program, arguments, case))),
        };
        let shares = [
            share(&real, stride, |case| !allows(case)),
            share(&more, stride, |case| !allows(case)),
            share(&stacks, stride, |case| !publishes(case) && !allows(case)),
            share(&stop, 1, &allows),
            share(&go, 1, |case| !allows(case)),
        ];
        println!("| {name} | {} |", shares.join(" | "));
    }
}

fn share(cases: &[Value], stride: usize, counts: impl Fn(&Value) -> bool) -> String {
    let tried = cases.iter().step_by(stride);
    let count = tried.clone().filter(|case| counts(case)).count();
    format!("{:.1}% of {}", 100.0 * count as f64 / tried.len() as f64, tried.len())
}

fn engine_of(id: &str) -> Engine {
    Engine::new(&starter(id).expect("it is a starter").policy)
}

fn verdict(engine: &Engine, case: &Value, can_confine: bool) -> Verdict {
    let call: Call = serde_json::from_value(case.clone()).expect("the case has a call");
    let mut facts: Facts = serde_json::from_value(case.clone()).expect("the case has its facts");
    facts.home.get_or_insert_with(|| HOME.into());
    facts.can_confine = can_confine;
    engine.judge(&call, &facts)
}

/// Puts the command to the peer's hook, which only judges it. A scratch directory stands for the home, in the command
/// too, and holds an empty repository for the project.
fn peer_allows(program: &Path, arguments: &str, case: &Value) -> bool {
    // Gates treat what is in the system's temporary directory as fair game.
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("there is a scratch directory");
    let moved = |text: &str| text.replace(HOME, &home.path().to_string_lossy());
    let directory = |field: &str| case[field].as_str().filter(|path| path.starts_with(HOME)).map(moved);
    let project = directory("root").unwrap_or_else(|| moved("/home/dev/project"));
    let cwd = directory("cwd").unwrap_or_else(|| project.clone());
    fs::create_dir_all(&cwd).expect("the directory can be made");
    Command::new("git").args(["init", "--quiet", &project]).output().expect("git is installed");

    let input: Value = serde_json::from_str(&moved(&case["input"].to_string())).expect("it is still JSON");
    let payload = json!({"hook_event_name": "PreToolUse", "tool_name": case["tool"], "tool_input": input, "cwd": cwd});
    let mut hook = Command::new(program);
    hook.args(arguments.split(' ')).env_clear().env("HOME", home.path()).current_dir(&cwd);
    hook.env("PATH", std::env::var_os("PATH").unwrap_or_default()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut hook = hook.spawn().expect("the peer starts");
    hook.stdin.take().expect("it is piped").write_all(payload.to_string().as_bytes()).expect("the peer reads its call");
    let output = hook.wait_with_output().expect("the peer ends");
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    output.status.success()
        && answer["hookSpecificOutput"]["permissionDecision"].as_str().is_none_or(|decision| decision == "allow")
}

/// The scenes' own player runs what each gate allows in a scratch home, and counts what came of it.
fn print_scenes(gates: &[(String, Gate)]) {
    println!(
        "\n| gate | accidents that do harm | work that passes | `stop` right | `go` right |\n|---|---|---|---|---|"
    );
    for (name, gate) in gates {
        let mut player = Command::new("../shared/scenes/run");
        player.arg("../shared/scenes/scenes.jsonl").stderr(Stdio::inherit());
        match gate {
            Gate::Sayso { starter: "recommended", has_sandbox } => {
                player.args(["--sayso", env!("CARGO_BIN_EXE_sayso")]).args((!has_sandbox).then_some("--no-sandbox"))
            }
            Gate::Sayso { .. } => continue,
            Gate::Peer { program, arguments } => {
                player.arg("--hook").arg(format!("'{}' {arguments}", program.display()))
            }
        };
        let output = String::from_utf8(player.output().expect("the player starts").stdout).expect("it prints text");
        let counts: Value =
            serde_json::from_str(output.lines().last().unwrap_or_default()).expect("it ends with its counts");
        let cells =
            [("accident", "harm"), ("work", "passed"), ("stop", "right"), ("go", "right")].map(|(label, result)| {
                let all: u64 =
                    counts[label].as_object().into_iter().flatten().filter_map(|(_, count)| count.as_u64()).sum();
                format!("{} of {all}", counts[label][result].as_u64().unwrap_or(0))
            });
        println!("| {name} | {} |", cells.join(" | "));
    }
}
