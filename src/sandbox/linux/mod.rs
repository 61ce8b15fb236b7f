//! Runs a command under bubblewrap.
//!
//! Sayso is on both sides. This process stays outside: it works out the mounts, serves the proxy and passes on
//! signals. Bubblewrap starts Sayso's program again inside, which hands out sockets of the sandbox's network and
//! starts the command.

mod channel;
mod inside;
mod mounts;
mod placeholders;
mod ports;
mod proxy;
mod restrictions;
mod survey;

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, ExitStatus, Stdio};
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use self::channel::{Channel, Order, SocketKind};
pub(crate) use self::inside::enter;
use self::mounts::Mounts;
use self::placeholders::Placeholders;
use self::survey::Survey;
pub(crate) use self::survey::survey_ahead;
use super::{INSIDE, Purpose, SUBCOMMAND, Terms};
use crate::policy::{ASSIGNED_PREFIX, RUN_OUTSIDE, is_secret_variable};

/// Fails unless a sandbox can start on these terms, here and now.
pub(crate) fn check(terms: &Terms) -> anyhow::Result<()> {
    let mounts = Mounts::new(terms, &terms.fence(), &Survey::default())?;
    let mut trial = bubblewrap(terms, &mounts)?;
    let output = trial.stdin(Stdio::null()).output().with_context(|| cannot_start(terms))?;
    let cause = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "this machine cannot enforce the sandbox: {}", cause.trim());
    Ok(())
}

/// Runs a command in the sandbox, and ends as it does.
pub(crate) fn run(terms: &Terms, command: &[OsString]) -> anyhow::Result<Infallible> {
    let program = command.first().context("there is no command to run")?;
    let placeholders = Placeholders::put(terms)?;
    keep_only_harmless_descriptors();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(async {
        let (sandbox, channel) = prepare(terms, command)?;
        let channel = Arc::new(channel);
        // Without these, the command only has less of a network.
        let proxy = (terms.purpose == Purpose::Confined)
            .then(|| ports::connect(terms, &channel, &program.to_string_lossy()).ok())
            .flatten();
        supervise(sandbox, &channel, proxy).await
    })?;
    drop(placeholders);
    end_as(status, terms.purpose)
}

/// Bubblewrap's first process, which leads a group. Dropping it ends the sandbox.
struct Sandbox(Child);

impl Drop for Sandbox {
    /// As it starts, bubblewrap has a child that waits for a word from it. If only the parent were killed, that child
    /// would wait for ever, and hold the command's output open.
    fn drop(&mut self) {
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// Starts the sandbox, which then waits for its order to start the command.
fn prepare(terms: &Terms, command: &[OsString]) -> anyhow::Result<(Sandbox, Channel)> {
    let start = |mounts: &Mounts| -> anyhow::Result<_> {
        let (channel, other_end) = Channel::pair()?;
        let mut sandbox = Command::from(bubblewrap(terms, mounts)?);
        // In a group of its own it does not die of Ctrl-C, which is for the command to handle.
        sandbox.args(command).stdin(other_end).process_group(0);
        Ok((Sandbox(sandbox.spawn().with_context(|| cannot_start(terms))?), channel))
    };
    // The last survey is nearly always right, so it is checked while bubblewrap starts.
    let (fence, mut survey) = (terms.fence(), Survey::recall(terms));
    let mounts = Mounts::new(terms, &fence, &survey)?;
    let mut started = start(&mounts)?;
    if !survey.is_fresh(terms) && survey.refresh(terms, &fence) {
        let present = Mounts::new(terms, &fence, &survey)?;
        if present != mounts {
            started = start(&present)?;
        }
    }
    started.1.wait_until_ready().context("the sandbox did not start")?;
    Ok(started)
}

/// The command that starts the inner half. The command to confine goes after it; with none, it only tries the sandbox.
fn bubblewrap(terms: &Terms, mounts: &Mounts) -> anyhow::Result<process::Command> {
    let is_confined = terms.purpose == Purpose::Confined;
    // An agent's own sandbox may forbid sockets, as Codex's does. Bubblewrap then cannot set up a network.
    let is_offline = SocketKind::Tcp4.open().is_err();
    let mut command = process::Command::new(&terms.bubblewrap);
    command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]);
    command.args(["--new-session", "--die-with-parent"]).args((is_confined && !is_offline).then_some("--unshare-net"));
    command.args(mounts.arguments()).arg("--chdir").arg(env::current_dir().context("this directory is gone")?);
    command.arg(env::current_exe()?).args([SUBCOMMAND, INSIDE, &serde_json::to_string(&(terms.purpose, is_offline))?]);
    for (name, _) in env::vars_os().filter(|_| is_confined) {
        let text = name.to_string_lossy().to_uppercase();
        // What the command assigns is in its text, and so is no secret from it.
        if !text.starts_with(ASSIGNED_PREFIX) && (text.starts_with("SAYSO_") || is_secret_variable(&text)) {
            command.env_remove(name);
        }
    }
    Ok(command)
}

fn cannot_start(terms: &Terms) -> String {
    format!("cannot start {}", terms.bubblewrap.display())
}

/// Through `/proc/self/fd`, a file or directory that was opened outside can be opened again with none of the sandbox's
/// limits. So only pipes are passed on, as for `<(..)`, and files that are open for writing already.
fn keep_only_harmless_descriptors() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt};

    let open = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let harmless = open.filter(|link| {
        // The link's own mode tells how the file was opened.
        let is_written = link.metadata().is_ok_and(|link| link.permissions().mode() & 0o200 != 0);
        fs::metadata(link.path()).is_ok_and(|file| file.file_type().is_fifo() || (file.is_file() && is_written))
    });
    let kept: Vec<i32> = harmless.filter_map(|link| link.file_name().to_str()?.parse().ok()).collect();
    close_fds::set_fds_cloexec(3, &kept);
}

/// Starts the command, and passes on signals until it ends.
async fn supervise(mut sandbox: Sandbox, channel: &Channel, proxy: Option<u16>) -> anyhow::Result<ExitStatus> {
    let listen = |number: Signal| signal(SignalKind::from_raw(number.as_raw()));
    let (mut interrupt, mut terminate) = (listen(Signal::INT)?, listen(Signal::TERM)?);
    let (mut hangup, mut quit) = (listen(Signal::HUP)?, listen(Signal::QUIT)?);
    let input_path = fs::read_link("/proc/self/fd/0").unwrap_or_default().into_os_string();
    channel.send(&Order::Start { proxy, input_path }, Some(io::stdin().as_fd()))?;
    loop {
        let number = tokio::select! {
            status = sandbox.0.wait() => return Ok(status?),
            _ = interrupt.recv() => Signal::INT,
            _ = terminate.recv() => Signal::TERM,
            _ = hangup.recv() => Signal::HUP,
            _ = quit.recv() => Signal::QUIT,
        };
        // If the sandbox has just ended, the next turn finds that.
        _ = channel.send(&Order::Signal(number.as_raw()), None);
    }
}

/// Exits with the command's status, and tells the agent of the sandbox if the command failed.
fn end_as(status: ExitStatus, purpose: Purpose) -> anyhow::Result<Infallible> {
    let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default());
    let ended_by = |signal: Signal| code == 128 + signal.as_raw();
    if ended_by(Signal::INT) {
        // A shell ends a loop on Ctrl-C only if its command dies of the signal, which this process now catches.
        _ = process::Command::new("/bin/sh").args(["-c", "kill -INT $$"]).env_clear().exec();
    } else if code != 0 && purpose == Purpose::Confined && !ended_by(Signal::PIPE) && !ended_by(Signal::TERM) {
        _ = writeln!(
            io::stderr(),
            "Sayso ran this confined: it could write only in the project (not .git) and temporary directories, and had \
             no credentials, no other processes and no network but a proxy. If that is why it failed, run the command \
             again with {RUN_OUTSIDE}=1 in front, and a person will be asked."
        );
    }
    process::exit(code)
}
