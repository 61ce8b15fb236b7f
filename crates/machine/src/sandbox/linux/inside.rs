//! The init process, which runs inside the sandbox. It is the command's parent, and adopts every orphan.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::sync::OnceLock;
use std::{env, thread};

use anyhow::{Context, bail, ensure};
use rustix::fs::{OFlags, fcntl_getfl};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{
    DumpableBehavior, Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, set_child_subreaper,
    set_dumpable_behavior, wait,
};
use sayso_policy::ASSIGNED_PREFIX;
use serde::{Deserialize, Serialize};

use super::channel::{Channel, Start};
use super::kernel;
use super::restrictions::restrict;
use crate::process::Process;
use crate::sandbox::Purpose;
use crate::sandbox::status::{NOT_FOUND, NOT_STARTED};

/// What the init process must know before it reads the channel.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) purpose: Purpose,
    /// The sandbox has no network namespace of its own.
    pub(super) is_offline: bool,
    /// This only tests that the sandbox starts.
    pub(super) is_trial: bool,
}

/// The command's process, once there has been a try at starting it.
static COMMAND: OnceLock<Option<Pid>> = OnceLock::new();

/// Set when the command has exited.
static ENDED: OnceLock<()> = OnceLock::new();

/// `arguments` are the project's root, by which other processes know this one, and the [`Setup`].
pub fn enter(arguments: &[OsString]) -> anyhow::Result<Infallible> {
    let [_root, setup] = arguments else { bail!("the sandbox's setup is missing") };
    let setup: Setup = serde_json::from_str(&setup.to_string_lossy())?;
    // This keeps the command from tracing this process, or opening its memory and descriptors through `/proc`.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    if setup.is_trial {
        restrict(setup.purpose, setup.is_offline)?;
        process::exit(0);
    }
    // Outside a PID namespace, the `kill -1` in `reap` would kill all of the person's programs.
    ensure!(setup.purpose.may_linger() || getpid().is_init(), "this is not the first process of a sandbox");
    set_child_subreaper(Some(getpid()))?;
    let inherited = kernel::inherited_descriptors();
    let channel = Channel::on_standard_input()?;
    let Ok([start, report, input, output, errors]) = <[OwnedFd; 5]>::try_from(channel.receive()?.1) else {
        bail!("the command is missing")
    };
    let start: Start = serde_json::from_str(&io::read_to_string(File::from(start))?)?;
    let input = within_the_sandbox(input.into(), &start.input_path).context("cannot read the standard input")?;
    let streams = [input, output.into(), errors.into()];
    thread::scope(|threads| {
        // Only this second thread is restricted, so the first can still end the sandbox when the broker has gone.
        threads.spawn(|| {
            let outcome = hand_over(&channel, setup).and_then(|()| {
                let started = spawn(&start, streams);
                drop(inherited);
                COMMAND.get_or_init(|| started.ok());
                Ok(reap(started, setup.purpose, report.into())?)
            });
            process::exit(outcome.inspect_err(|error| eprintln!("{error:#}")).map_or(NOT_STARTED.into(), |()| 0))
        });
        while let Ok((number, _)) = channel.receive() {
            Signal::from_named_raw(number.into()).into_iter().for_each(pass_on);
        }
        // The supervisor has gone. The other thread exits once no process is left.
        loop {
            signal_all(Signal::KILL);
            thread::sleep(std::time::Duration::from_millis(10));
        }
    })
}

/// Restricts this thread, and gives the supervisor what it needs to serve the sandbox.
fn hand_over(channel: &Channel, Setup { purpose, is_offline, .. }: Setup) -> anyhow::Result<()> {
    let open =
        || socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None);
    let for_names = (purpose.is_confined() && !is_offline).then(open).transpose()?;
    let listener = restrict(purpose, is_offline)?;
    Ok(channel.send(0, &[&listener].into_iter().chain(&for_names).map(AsFd::as_fd).collect::<Vec<_>>())?)
}

fn pass_on(signal: Signal) {
    match COMMAND.wait().filter(|_| ENDED.get().is_none()) {
        Some(group) => _ = kill_process_group(group, signal),
        None => signal_all(signal),
    }
}

fn signal_all(signal: Signal) {
    let own = Process(getpid().as_raw_pid());
    let descendants: Vec<_> = Process::all().filter(|process| process.ancestors().any(|other| other == own)).collect();
    descendants.iter().filter_map(|process| Pid::from_raw(process.0)).for_each(|id| _ = kill_process(id, signal));
}

/// Waits for the command, and reports its exit status and whether anything still runs. Returns when nothing does.
fn reap(command: Result<Pid, u8>, purpose: Purpose, mut report: File) -> io::Result<()> {
    let next_to_end = |options| retry_on_intr(|| wait(options));
    let code = match command {
        Ok(command) => loop {
            if let Some((_, status)) = next_to_end(WaitOptions::empty())?.filter(|(child, _)| *child == command) {
                let code = status.exit_status().or_else(|| Some(128 + status.terminating_signal()?));
                break code.and_then(|code| u8::try_from(code).ok()).unwrap_or(NOT_STARTED);
            }
        },
        Err(code) => code,
    };
    ENDED.get_or_init(|| ());
    let wait_for_all = || while next_to_end(WaitOptions::empty()).err() != Some(Errno::CHILD) {};
    if !purpose.may_linger() {
        // Signalling group 1 is `kill -1`: every other process in the namespace. It fails if there are none.
        _ = kill_process_group(Pid::INIT, Signal::KILL);
        wait_for_all();
    }
    let lingers =
        std::iter::repeat_with(|| next_to_end(WaitOptions::NOHANG)).map_while(Result::ok).any(|ended| ended.is_none());
    // If the supervisor has gone, the first thread is ending the rest.
    _ = report.write_all(&[code, lingers.into()]);
    wait_for_all();
    Ok(())
}

/// Reopens a read-only input through the sandbox's mounts, so that `/proc/self/fd` gives no way to write to it.
fn within_the_sandbox(mut input: File, path: &OsStr) -> io::Result<File> {
    let found = input.metadata()?;
    let is_written = fcntl_getfl(&input)?.intersects(OFlags::WRONLY | OFlags::RDWR);
    // A here-document may be a file that has no name.
    if !(found.is_file() || found.is_dir()) || found.nlink() == 0 || is_written {
        return Ok(input);
    }
    let mut inside = File::open(path)?;
    inside.seek(SeekFrom::Start(input.stream_position()?))?;
    Ok(inside)
}

/// Starts the command as a shell would. If it cannot, this gives the status that a shell would.
fn spawn(Start { command, variables, .. }: &Start, [input, output, mut errors]: [File; 3]) -> Result<Pid, u8> {
    let spawn = |words: &[OsString]| {
        let mut child = Command::new(&words[0]);
        child.envs(variables.iter().cloned());
        for (name, value) in env::vars_os() {
            if let Some(assigned) = name.to_str().and_then(|name| name.strip_prefix(ASSIGNED_PREFIX)) {
                child.env_remove(&name).env(assigned, value);
            }
        }
        child.stdin(input.try_clone()?).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        child.args(&words[1..]).process_group(0).spawn()
    };
    let child = spawn(command).or_else(|error| match error.raw_os_error() {
        // A shell runs a script that has no `#!` by itself.
        Some(libc::ENOEXEC) => spawn(&[&["bash", "-c", r#""$@""#, "bash"].map(OsString::from), &command[..]].concat()),
        _ => Err(error),
    });
    child.map(|child| Pid::from_child(&child)).map_err(|error| {
        let is_missing = error.kind() == ErrorKind::NotFound;
        let cause = if is_missing { "command not found".to_owned() } else { error.to_string() };
        _ = writeln!(errors, "{}: {cause}", command[0].display());
        if is_missing { NOT_FOUND } else { NOT_STARTED }
    })
}
