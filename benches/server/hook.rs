//! The whole hook process against the floor, and against peers' processes. `SAYSO_PEERS` is where they are installed.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::report;

const RUNS: usize = 80;

/// A program, run in the scratch project with the scratch home.
pub(super) struct Process {
    pub(super) command: Command,
    input: String,
    pub(super) samples: Vec<Duration>,
}

impl Process {
    pub(super) fn new(home: &Path, program: impl AsRef<Path>, arguments: &[&str], input: &str) -> Self {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(home.join("shop")).env_clear();
        command.env("HOME", home).env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, input: input.into(), samples: Vec::new() }
    }

    /// Gives what it printed.
    pub(super) fn run(&mut self) -> Vec<u8> {
        let started = Instant::now();
        let mut child = self.command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", self.command));
        child.stdin.take().expect("it is piped").write_all(self.input.as_bytes()).expect("it reads its input");
        let output = child.wait_with_output().expect("it ends");
        self.samples.push(started.elapsed());
        assert!(output.status.success(), "{:?}: {output:?}", self.command);
        output.stdout
    }
}

pub(super) fn run(corpus: &[String]) {
    let (server, project) = crate::gate(corpus);
    // OpenMoat does not set itself up under the system's temporary directory.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch directory");
    let home = scratch.path();
    for directory in ["shop/app", "shop/.git", ".claude"] {
        fs::create_dir_all(home.join(directory)).expect("a scratch directory");
    }
    fs::write(home.join("shop/.git/HEAD"), "ref: refs/heads/main\n").expect("a scratch file");
    let payload = report::shared("clients/payloads/claude-bash.json").replace("/home/dev", &home.to_string_lossy());
    let process = |program: &Path, arguments: &[&str], input: &str| Process::new(home, program, arguments, input);

    let sayso = Path::new(env!("CARGO_BIN_EXE_sayso"));
    let mut install = process(sayso, &["install", "claude"], "");
    install.command.env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", &project.agent.token);
    install.run();
    let config = home.join(".config/sayso/config.json");
    let mut all = vec![
        process("/bin/true".as_ref(), &[], ""),
        process(
            env!("CARGO_BIN_EXE_sayso-hook").as_ref(),
            &["claude", "--config", &config.to_string_lossy()],
            &payload,
        ),
        process(sayso, &["hook", "claude", "--config", &config.to_string_lossy()], &payload),
    ];

    if let Some(peers) = std::env::var_os("SAYSO_PEERS").map(PathBuf::from) {
        let rule = |rule: &String| {
            let words: Vec<&str> = rule.split(' ').filter(|word| *word != "*").collect();
            format!("prefix_rule(pattern={words:?}, decision=\"allow\")\n")
        };
        fs::write(home.join("shop/codex.rules"), report::rules(corpus, 100).iter().map(rule).collect::<String>())
            .expect("a scratch file");
        process(&peers.join("openmoat"), &["init", "--yes", "--hosts", "claude-code"], "").run();
        all.extend([
            process(&peers.join("codex"), &["execpolicy", "check", "--rules", "codex.rules", "npm", "test"], ""),
            process(&peers.join("openmoat"), &["guard", "--host", "claude-code"], &payload),
            process(&peers.join("cc-safety-net"), &["hook", "--claude-code"], &payload),
        ]);
    } else {
        eprintln!("SAYSO_PEERS is not set, so the peers are left out; scripts/bench installs them.");
    }

    let mut file = File::create(server.database.dir().join("floor")).expect("a scratch file");
    let mut syncs = Vec::new();
    for _ in 0..RUNS {
        all.iter_mut().for_each(|process| drop(process.run()));
        let started = Instant::now();
        file.write_all(payload.as_bytes()).and_then(|()| file.sync_all()).expect("the disk works");
        syncs.push(started.elapsed());
    }
    assert_eq!(project.history().len(), 2 * RUNS, "each run of the hook is logged");

    let medians: Vec<f64> = all.iter().map(|process| report::quantile(&process.samples, 0.5)).collect();
    let (floor, hook) = (medians[0] + report::quantile(&syncs, 0.5), medians[1]);
    report::slower("the whole hook, logged, against `/bin/true` plus one fsync", hook, floor, 2.5);
    report::slower("the same as `sayso hook`, without the small program", medians[2], floor, 3.5);
    for ((name, target), peer) in
        [("`codex execpolicy check`", 4.0), ("OpenMoat", 8.0), ("cc-safety-net", 25.0)].iter().zip(&medians[3..])
    {
        report::faster(&format!("the whole hook against {name}"), hook, *peer, *target);
    }
}
