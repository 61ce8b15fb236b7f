//! The init process, which runs inside the sandbox as PID 1 and is the command's parent.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command};
use std::{env, thread};

use anyhow::{Context, ensure};
use rustix::fs::{OFlags, fcntl_getfl};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{
    DumpableBehavior, Pid, Signal, WaitOptions, getpid, kill_process_group, set_dumpable_behavior, wait,
};
use rustix::stdio::{dup2_stderr, dup2_stdout};
use sayso_policy::ASSIGNED_PREFIX;
use serde::{Deserialize, Serialize};

use super::channel::{Channel, Request, listen};
use super::restrictions::restrict;
use crate::sandbox::status::{NOT_FOUND, NOT_STARTED};

/// What the init process must know before it serves requests.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) is_confined: bool,
    /// The sandbox has no network namespace of its own.
    pub(super) is_offline: bool,
}

/// `arguments` are the [`Setup`], and then the command. With no command, this only tests that the sandbox starts.
pub fn enter(arguments: &[OsString]) -> anyhow::Result<Infallible> {
    let (setup, command) = arguments.split_first().context("the sandbox's setup is missing")?;
    // This keeps the command from tracing this process, or opening its memory and descriptors through `/proc`.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let Setup { is_confined, is_offline } = serde_json::from_str(&setup.to_string_lossy())?;
    restrict(is_confined, is_offline)?;
    if command.is_empty() {
        process::exit(0);
    }
    let (channel, mut group, mut proxy, mut report) = (Channel::on_standard_input()?, None, None, None);
    // Outside a PID namespace, the `kill -1` in `reap_and_report` would kill all of the person's programs.
    ensure!(getpid().is_init(), "this is not the first process of a sandbox");
    // The channel fails when the supervisor has exited.
    let give_up = |_| process::exit(NOT_STARTED.into());
    channel.send(&(), None).unwrap_or_else(give_up);
    loop {
        match channel.receive() {
            Ok((Request::Socket(kind), _)) => channel.send(&(), kind.open().ok().as_ref().map(AsFd::as_fd))?,
            Ok((Request::Listen(address), _)) => channel.send(&(), listen(address).ok().as_ref().map(AsFd::as_fd))?,
            Ok((Request::ListenForProxy, _)) => {
                let listener = listen((Ipv4Addr::LOCALHOST, 0).into()).ok();
                proxy = listener.as_ref().and_then(|listener| listener.local_addr().ok());
                channel.send(&(), listener.as_ref().map(AsFd::as_fd))?;
            }
            Ok((Request::Report, pipe)) => report = pipe.map(File::from),
            Ok((Request::Start { input_path }, input)) => {
                let input = input.context("the standard input is missing")?.into();
                let input = within_the_sandbox(input, &input_path).context("cannot read the standard input")?;
                let report = report.take().context("the pipe for the exit status is missing")?;
                let child = Pid::from_child(&start(command, &input, proxy));
                group = Some(child);
                thread::spawn(move || reap_and_report(child, report).unwrap_or_else(give_up));
            }
            Ok((Request::Signal(number), _)) => {
                _ = group.zip(Signal::from_named_raw(number)).map(|(group, signal)| kill_process_group(group, signal));
            }
            Err(error) => give_up(error),
        }
    }
}

/// Waits for the command, kills everything that it left running, and reports its exit status.
fn reap_and_report(command: Pid, mut report: File) -> io::Result<()> {
    // Every orphan of the sandbox becomes a child of this process. So with no child left, the sandbox is empty.
    let next_to_end = || retry_on_intr(|| wait(WaitOptions::empty()));
    let status = loop {
        if let Some((_, status)) = next_to_end()?.filter(|(child, _)| *child == command) {
            break status;
        }
    };
    // Signalling group 1 is `kill -1`: every other process in the namespace. It fails if there are none.
    _ = kill_process_group(Pid::INIT, Signal::KILL);
    while next_to_end().err() != Some(Errno::CHILD) {}
    // Close the output now, so that its reader gets EOF without waiting for the sandbox's teardown.
    let nowhere = File::create("/dev/null")?;
    dup2_stdout(&nowhere).and(dup2_stderr(&nowhere))?;
    let code = status.exit_status().or_else(|| Some(128 + status.terminating_signal()?));
    report.write_all(&[code.and_then(|code| u8::try_from(code).ok()).unwrap_or(NOT_STARTED)])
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

/// Starts the command as a shell would, and exits as a shell would if it cannot.
fn start(command: &[OsString], input: &File, proxy: Option<SocketAddr>) -> Child {
    let spawn = |words: &[OsString]| {
        let mut child = Command::new(&words[0]);
        set_environment(&mut child, proxy);
        child.args(&words[1..]).stdin(input.try_clone()?).process_group(0).spawn()
    };
    let child = spawn(command).or_else(|error| match error.raw_os_error() {
        // A shell runs a script that has no `#!` by itself.
        Some(libc::ENOEXEC) => spawn(&[&["bash", "-c", r#""$@""#, "bash"].map(OsString::from), command].concat()),
        _ => Err(error),
    });
    child.unwrap_or_else(|error| {
        let is_missing = error.kind() == ErrorKind::NotFound;
        let cause = if is_missing { "command not found".to_owned() } else { error.to_string() };
        _ = writeln!(io::stderr(), "{}: {cause}", command[0].display());
        process::exit(if is_missing { NOT_FOUND } else { NOT_STARTED }.into())
    })
}

fn set_environment(command: &mut Command, proxy: Option<SocketAddr>) {
    if let Some(proxy) = proxy {
        let address = format!("http://{proxy}");
        let loopback = "localhost,127.0.0.1,::1,0.0.0.0";
        for (name, value) in
            [("HTTP_PROXY", &*address), ("HTTPS_PROXY", &address), ("ALL_PROXY", &address), ("NO_PROXY", loopback)]
        {
            command.env(name, value).env(name.to_lowercase(), value);
        }
        // Node's own `fetch` ignores those without this.
        command.env("NODE_USE_ENV_PROXY", "1");
    }
    for (name, value) in env::vars_os() {
        if let Some(assigned) = name.to_str().and_then(|name| name.strip_prefix(ASSIGNED_PREFIX)) {
            command.env_remove(&name).env(assigned, value);
        }
    }
}
