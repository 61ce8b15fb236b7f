//! Times `sayso scan` against `jq empty`, which only parses the same files. See `scripts/bench scan`.

#[path = "../../report.rs"]
#[expect(dead_code, reason = "the benchmarks share it")]
mod report;
mod transcripts;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::Value;

const RUNS: usize = 3;

struct Measured {
    scan: f64,
    jq: f64,
    /// The scan's processor time, over all of its threads.
    cpu: f64,
    peak_mib: f64,
    mib: u64,
}

fn main() {
    let mut arguments = env::args().skip(1);
    let sayso = Path::new(&arguments.next().expect("give the directory of Sayso's programs")).join("sayso");
    let calls = arguments.next().map_or(100_000, |calls| calls.parse().expect("give a number of calls"));
    let [few, many] = [calls / 10, calls].map(|calls| measure(&sayso, calls));

    let what = format!("a scan of {calls} calls in {} MiB", many.mib);
    report::slower(&format!("{what}, against `jq empty`"), many.scan, many.jq, 1.0);
    report::slower("its processor time, against the same", many.cpu, many.jq, 1.0);
    report::slower(&format!("a scan of {calls} calls, against {}", calls / 10), many.scan, few.scan, 11.0);
    let (peaks, ratio) =
        (format!("{:.0} MiB against {:.0} MiB", many.peak_mib, few.peak_mib), many.peak_mib / few.peak_mib);
    report::row(
        "its peak memory, against the same",
        &peaks,
        &format!("{ratio:.2} times"),
        "at most 1.25",
        ratio <= 1.25,
    );
}

fn measure(sayso: &Path, calls: usize) -> Measured {
    // A project in a temporary directory could write to its neighbours unasked.
    let scratch = tempfile::tempdir_in(env::current_exe().unwrap().parent().unwrap()).unwrap();
    let (home, usage) = (scratch.path(), scratch.path().join("usage"));
    let files: Vec<PathBuf> = transcripts::write(home, calls);
    let run = |command: &mut Command| {
        command.env_clear().env("HOME", home).env("PATH", env::var_os("PATH").unwrap()).current_dir(home);
        let (started, output) = (Instant::now(), command.output().unwrap());
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        (started.elapsed(), output.stdout)
    };
    let (mut scans, mut jqs, mut cpus, mut peak_kib) = (Vec::new(), Vec::new(), Vec::new(), 0.0_f64);
    for _ in 0..RUNS {
        let mut scan = Command::new("time");
        let (time, output) =
            run(scan.arg("--format=%U %S %M").arg("--output").arg(&usage).arg(sayso).args(["scan", "--json"]));
        let report: Value = serde_json::from_slice(&output).unwrap();
        assert!(report["calls"] == calls && report["skipped"] == 0, "{report}");
        let used: Vec<f64> =
            fs::read_to_string(&usage).unwrap().split_whitespace().map(|number| number.parse().unwrap()).collect();
        scans.push(time);
        cpus.push(Duration::from_secs_f64(used[0] + used[1]));
        peak_kib = peak_kib.max(used[2]);
        jqs.push(files.chunks(1000).map(|files| run(Command::new("jq").arg("empty").args(files)).0).sum());
    }
    let [scan, jq, cpu] = [scans, jqs, cpus].map(|times| report::quantile(&times, 0.5));
    let mib = files.iter().map(|file| file.metadata().unwrap().len()).sum::<u64>() >> 20;
    Measured { scan, jq, cpu, peak_mib: peak_kib / 1024.0, mib }
}
