//! What a sandbox leaves behind, however it ends. These need bubblewrap.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::calls::{Running, bash};
use crate::machine::Machine;
use crate::shell::{ran, to_run};

#[test]
fn a_file_that_the_command_was_given_is_closed_when_it_returns() {
    let machine = Machine::under("recommended", &[]);
    fs::copy("/bin/true", machine.home.join("unknown")).unwrap();
    let confined = machine.confined("../unknown");
    for number in [1, 2, 9].repeat(30) {
        let lock = fs::File::create(machine.shop.join("lock")).unwrap();
        // With no pipes to read to their end, this returns as soon as the command does.
        let status = machine.shell(&format!("exec {number}>lock; flock {number}; exec {confined}")).status().unwrap();
        assert!(status.success() && lock.try_lock().is_ok(), "{number}");
    }
}

#[test]
fn if_bubblewrap_is_killed_the_code_ends() {
    let machine = Machine::under("recommended", &[]);
    let confined = machine.confined("python3 -uc 'import time; print(1); time.sleep(60); print(2)'");
    let mut shell = machine.shell(&format!("exec {confined}"));
    let mut outer = shell.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(outer.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "1");

    let bubblewrap = fs::read_to_string(format!("/proc/{0}/task/{0}/children", outer.id())).unwrap();
    kill_process(Pid::from_raw(bubblewrap.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    assert_eq!((outer.wait().unwrap().code(), lines.next()), (Some(137), None));
}

#[test]
fn own_code_ends_with_all_that_it_started_if_the_process_that_the_shell_waits_for_is_killed() {
    let machine = Machine::under("recommended", &[]);
    machine.write(
        "waits.py",
        "import os, time\nif not os.fork(): os.setsid(); print(1, flush=True)\ntime.sleep(60); print(2)",
    );
    let mut shell = machine.shell(&format!("exec {}", machine.confined("python3 waits.py")));
    let mut front = shell.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(front.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "1");

    front.kill().and_then(|()| front.wait()).unwrap();
    assert_eq!(lines.next(), None);
}

#[test]
fn what_unknown_code_leaves_running_ends_with_it() {
    let machine = Machine::under("recommended", &[]);
    let lingers = "python3 -c 'import ctypes, os, time\nif not os.fork(): os.setsid(); time.sleep(60); print(2)'";
    assert_eq!(machine.run_confined(lingers).output, "");
}

#[test]
fn a_bubblewrap_that_fails_as_it_starts_is_ended_with_its_children() {
    let machine = Machine::under("recommended", &[]);
    // It passes the hook's trial, which has no `--args`.
    let script = "#!/bin/sh\ncase $* in *--args*) exec </dev/null; (sleep 20; echo survived >&2) & exit 1;; esac";
    let failing = machine.write("../bin/bwrap", script);
    fs::set_permissions(&failing, fs::Permissions::from_mode(0o755)).unwrap();
    let mut hook = machine.hook_command("claude");
    let answer = Running::start(hook.env("PATH", failing.parent().unwrap()), bash("claude", "frobnicate")).output();

    let ran = ran(&mut machine.shell(&to_run(&answer, "frobnicate")));
    assert!(ran.errors.contains("the sandbox did not start") && !ran.errors.contains("survived"), "{ran:?}");
    assert_eq!((ran.status, &*ran.output), (Some(126), ""));
}
