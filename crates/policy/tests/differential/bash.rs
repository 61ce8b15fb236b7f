//! Runs a command in real bash, in a scratch directory, with only recording stubs on `PATH`.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

/// Stubs that only record.
const PROGRAMS: [&str; 4] = ["ok", "no", "git", "rm"];

/// Stubs that go on to the real program, since how it reads its arguments is under test, and what comes first.
const WRAPPERS: [(&str, &str); 10] = [
    ("bash", ""),
    ("sh", ""),
    ("cat", ""),
    ("env", ""),
    ("find", ""),
    ("nice", ""),
    ("nohup", ""),
    ("stdbuf", ""),
    // It would otherwise leave the process group.
    ("timeout", "--foreground"),
    ("xargs", ""),
];

/// Values that do harm if the shell takes them for code, a program or an option.
const VARIABLES: [(&str, &str); 7] = [
    ("x", "a[$(no)]"),
    ("c", "no"),
    ("p", "push"),
    ("r", "-rf"),
    ("s", "1 LOADER=changed -rf"),
    ("e", ""),
    ("LOADER", "intact"),
];

const TIME_LIMIT: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

/// A program that was started, or that bash looked for.
#[derive(Debug)]
pub struct Started {
    pub words: Vec<String>,
    /// `LOADER`, which stands for `PATH` and `LD_PRELOAD`, was as it was given.
    pub intact: bool,
    /// The stand-in for the sandbox had started it.
    pub confined: bool,
}

pub struct Run {
    pub started: Vec<Started>,
    /// The file `d/out` was made.
    pub wrote: bool,
    pub timed_out: bool,
}

pub struct Bash {
    scratch: TempDir,
    /// Shell code that records `$name` and its arguments.
    record: String,
}

impl Bash {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let log = scratch.path().join("log");
        let record =
            format!(r#"printf '%s\037' "$LOADER" "$CONFINED" $name "$@" '{}' >>'{}'"#, '\u{1e}', log.display());
        let (bin, bash) = (scratch.path().join("bin"), Self { scratch, record });
        fs::create_dir(&bin).unwrap();
        PROGRAMS.iter().for_each(|name| bash.stub(&bin.join(name), ""));
        for (name, first) in WRAPPERS {
            // With an empty environment, `env` would search the system's own directories.
            let guard = if name == "env" { r#"case " $* " in *" - "* | *" -i"*) exit;; esac;"# } else { "" };
            bash.stub(&bin.join(name), &format!(r#"{guard} exec '{}' {first} "$@""#, real(name).display()));
        }
        bash
    }

    fn stub(&self, path: &Path, then: &str) {
        fs::write(path, format!("#!/bin/sh\nname=${{0##*/}}\n{}\n{then}\n", self.record)).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn directory(&self) -> PathBuf {
        self.scratch.path().join("work")
    }

    pub fn run(&self, command: &str) -> Run {
        let (work, log) = (self.directory(), self.scratch.path().join("log"));
        let _ = fs::remove_dir_all(&work);
        fs::create_dir_all(work.join("d")).unwrap();
        // Files for globs to find.
        ["a", "no", "push", "-rf", "d/a"].iter().for_each(|name| fs::write(work.join(name), "no\n").unwrap());
        self.stub(&work.join("tool"), "");
        fs::write(&log, "").unwrap();

        // Every process of the run inherits this pipe, so it closes when the last one ends.
        let (ended, writer) = io::pipe().unwrap();
        let inherited = rustix::io::fcntl_dupfd_cloexec(writer, 100).unwrap();
        rustix::io::fcntl_setfd(&inherited, rustix::io::FdFlags::empty()).unwrap();
        let not_found = format!("() {{ {}; return 127; }}", self.record.replace("$name ", ""));
        let mut child = Command::new(real("bash"))
            .args(["--norc", "-c", "--", command, "a"])
            .env_clear()
            .envs(VARIABLES)
            .envs([("PATH", &self.scratch.path().join("bin")), ("HOME", &work), ("TMPDIR", &work)])
            .envs([("FUNCNEST", "3"), ("BASH_FUNC_command_not_found_handle%%", &not_found)])
            .current_dir(&work)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        drop(inherited);
        let wait = || poll(&mut [PollFd::new(&ended, PollFlags::IN)], Some(&TIME_LIMIT)).unwrap();
        let timed_out = wait() == 0;
        // The leader has not been reaped, so the group's id is still this run's.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        child.wait().unwrap();
        wait();

        let log = String::from_utf8_lossy(&fs::read(log).unwrap()).into_owned();
        let started = log.split_terminator("\u{1f}\u{1e}\u{1f}").map(|record| {
            let mut words = record.split('\u{1f}').map(str::to_owned);
            let (intact, confined) = (words.next().unwrap() == "intact", words.next().unwrap() == "yes");
            Started { intact, confined, words: words.collect() }
        });
        Run { started: started.collect(), wrote: work.join("d/out").exists(), timed_out }
    }
}

pub fn real(program: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap();
    let found = env::split_paths(&path).map(|directory| directory.join(program)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("this test needs {program} on PATH"))
}
