//! What an agent waits for at each call: the hooks and the sandbox, timed as whole processes.
//!
//! Usage: `hook-bench PROGRAMS [--against EARLIER_PROGRAMS] [FILES..]`. This program does not link Sayso, so a debug
//! build of it can time any release. `SAYSO_PEERS` names the directory that holds `srt`.

mod machine;
#[path = "../../report.rs"]
pub mod report;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use serde_json::{Value, json};

use self::machine::{Machine, run};

const USAGE: &str = "usage: hook-bench PROGRAMS [--against EARLIER_PROGRAMS] [FILES..]";
const USUAL_SIZES: [usize; 2] = [5_000, 50_000];
const FILES_AGAINST_SRT: usize = 1_000;
const RUNS: usize = 100;
const MOST_MIB: f64 = 256.0;

fn main() {
    let mut arguments = env::args().skip(1).peekable();
    let directory = |argument: Option<String>| -> PathBuf { fs::canonicalize(argument.expect(USAGE)).expect(USAGE) };
    let programs = directory(arguments.next());
    let earlier = arguments.next_if_eq("--against").map(|_| directory(arguments.next()));
    let mut sizes: Vec<usize> = arguments.map(|size| size.parse().expect(USAGE)).collect();
    if sizes.is_empty() {
        sizes.extend(USUAL_SIZES);
    }

    against_srt(&programs);
    let mut previous: Option<(usize, f64)> = None;
    for files in sizes {
        let machine = Machine::new(&programs, files);
        let added = journal(&machine, files);
        match previous.replace((files, added)) {
            Some((fewer, before)) => {
                let what = format!("what `make build` adds at {files} files, against {fewer}");
                report::slower(&what, added, before, files as f64 / fewer as f64);
            }
            None => {
                write_against_read(&machine);
                earlier.iter().for_each(|earlier| against_earlier(&machine, earlier, files));
            }
        }
    }
}

/// Runs the measurements in turns, after two rounds that warm the caches, and returns each one's median in seconds.
fn medians<const N: usize>(runs: usize, all: [&dyn Fn() -> Duration; N]) -> [f64; N] {
    let rounds: Vec<_> = (0..runs + 2).map(|_| all.map(|measure| measure())).skip(2).collect();
    std::array::from_fn(|index| report::quantile(&rounds.iter().map(|round| round[index]).collect::<Vec<_>>(), 0.5))
}

fn bash(command: &str) -> Value {
    json!({ "command": command })
}

fn notes(machine: &Machine) -> Value {
    json!({ "file_path": machine.project.join("notes.md") })
}

/// The time of a confined command, and that of its hooks.
fn confined(machine: &Machine, command: &str) -> (Duration, Duration) {
    let call = machine.begin("Bash", &bash(command));
    assert!(call.command().contains(" confine "), "the command was not confined; `sayso doctor` says why");
    let (took, _) = run(&mut machine.command("sh", &["-c", call.command()]), "");
    (took, call.finish())
}

fn against_earlier(machine: &Machine, programs: &Path, files: usize) {
    let earlier = Machine::new(programs, files);
    let compare = |measure: &dyn Fn(&Machine) -> Duration| medians(RUNS, [&|| measure(machine), &|| measure(&earlier)]);

    let [now, before] = compare(&|machine| machine.begin("Read", &notes(machine)).finish());
    report::slower("a `Read` with all of its hooks, against the earlier release", now, before, 1.1);
    let [now, before] = compare(&|machine| {
        let call = machine.begin("Bash", &bash("git log --oneline | head -5"));
        let took = call.took;
        call.finish();
        took
    });
    report::slower("the whole hook before a command that reads, against the earlier release", now, before, 1.1);

    let [now, before] = compare(&|machine| confined(machine, "../unknown").0);
    let what = format!("a confined command in {files} files, against the earlier release");
    let (measured, more) = (format!("{} against {}", report::time(now), report::time(before)), (now - before) * 1e3);
    report::row(&what, &measured, &format!("{more:+.1} ms"), "at most 5 ms more", more <= 5.0);
}

/// A test that does nothing, with all that Sayso does around it, against the same in `sandbox-runtime`.
fn against_srt(programs: &Path) {
    let machine = Machine::new(programs, FILES_AGAINST_SRT);
    let srt = Path::new(&env::var_os("SAYSO_PEERS").expect("SAYSO_PEERS is set")).join("srt");
    let settings = json!({
        "network": { "allowedDomains": [], "deniedDomains": [] },
        "filesystem": { "denyRead": ["~/.ssh"], "allowWrite": ["."], "denyWrite": [] },
    });
    machine.write("../.srt-settings.json", &settings.to_string());
    machine.write("check.sh", "true\n");
    let ours = || {
        let (running, hooks) = confined(&machine, "sh check.sh");
        running + hooks
    };
    let [ours, theirs] = medians(RUNS / 4, [&ours, &|| run(&mut machine.command(&srt, &["sh", "check.sh"]), "").0]);
    let what = format!("a confined script with its hooks and its save, in {FILES_AGAINST_SRT} files, against `srt`");
    report::slower(&what, ours, theirs, 0.25);
}

fn write_against_read(machine: &Machine) {
    let write = || {
        let (mut input, text) = (notes(machine), format!("# Notes\n{:?}\n", std::time::SystemTime::now()));
        input["content"] = text.as_str().into();
        let call = machine.begin("Write", &input);
        machine.write("notes.md", &text);
        call.finish()
    };
    let [write, read] = medians(RUNS, [&write, &|| machine.begin("Read", &notes(machine)).finish()]);
    report::slower("a `Write` with both hooks, against a `Read`", write, read, 3.0);
}

/// Measures the saving and comparing of a whole project around `make build`, which is judged and never run.
/// Returns the seconds that this adds to the hooks of a call that saves nothing.
fn journal(machine: &Machine, files: usize) -> f64 {
    let (build, log) = (bash("make build"), machine.project.with_file_name("peaks"));
    let log_path = log.to_string_lossy();
    let gnu_time = ["time", "--format=%M", "--append", "--output", &log_path];
    let first = machine.begin_under(&gnu_time, "Bash", &build).finish().as_secs_f64();

    let [both_hooks, read, status] = medians(
        (RUNS * 2_000 / files.max(1)).clamp(5, RUNS),
        [&|| machine.begin("Bash", &build).finish(), &|| machine.begin("Read", &notes(machine)).finish(), &|| {
            run(&mut machine.command("git", &["status"]), "").0
        }],
    );
    let added = both_hooks - read;
    report::slower(
        &format!("what `make build` adds in {files} unchanged files, against `git status`"),
        added,
        status,
        3.0,
    );

    // A quick figure means nothing if the project was not saved, so this call changes a file that undo must name.
    let call = machine.begin_under(&gnu_time, "Bash", &build);
    machine.write("packages/0/src/0/0.ts", "// changed\n");
    call.finish();
    let undo = machine.sayso(&["undo", "--dry-run"]).output().expect("sayso runs");
    let is_saved = String::from_utf8_lossy(&[undo.stdout, undo.stderr].concat()).contains("0.ts");
    let result = if is_saved { "undo has a later change" } else { "undo lacks a later change" };
    report::row(&format!("the first save of {files} files"), &report::time(first), result, "undo has it", is_saved);

    let peaks = fs::read_to_string(&log).expect("GNU time wrote its log");
    let mib = peaks.lines().map(|kib| kib.parse::<f64>().expect("a line is a number") / 1024.0).fold(0.0, f64::max);
    let (what, target) = (format!("the hook's memory at {files} files"), format!("under {MOST_MIB}"));
    report::row(&what, "resident, at its peak", &format!("{mib:.0} MiB"), &target, mib < MOST_MIB);
    added
}
