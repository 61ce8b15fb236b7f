//! Runs a command under bubblewrap.
//!
//! Two Sayso processes take part. This one, the supervisor, stays outside: it works out the mounts, serves the proxy
//! and forwards signals. Bubblewrap starts Sayso again as the sandbox's init process, which opens sockets in the
//! sandbox's network namespace and starts the command.

mod bubblewrap;
mod channel;
mod inside;
mod mounts;
mod outside;
mod placeholders;
mod ports;
mod proxy;
mod restrictions;

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, ExitStatus, Stdio};

use anyhow::{Context, ensure};
use rustix::process::Signal;

use self::bubblewrap::{bubblewrap, cannot_start};
pub use self::inside::enter;
use self::mounts::Mounts;
use self::outside::{DID_NOT_START, Sandbox};
use self::placeholders::Placeholders;
use super::scan::Scan;
use super::{Purpose, SandboxSpec};
use sayso_policy::RUN_OUTSIDE;

/// Fails unless a sandbox with this spec can start now.
pub fn check(spec: &SandboxSpec) -> anyhow::Result<()> {
    let guards = spec.guards();
    let mounts = Mounts::new(spec, &guards, &Scan::default())?;
    let mut trial = bubblewrap(spec, mounts.arguments())?;
    let output = trial.stdin(Stdio::null()).output().with_context(|| cannot_start(spec))?;
    let cause = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "this machine cannot enforce the sandbox: {}", cause.trim());
    Ok(())
}

/// Runs a command in the sandbox, and exits with its status.
pub fn run(spec: &SandboxSpec, command: &[OsString]) -> anyhow::Result<Infallible> {
    let program = command.first().context("there is no command to run")?;
    let passes_a_file = keep_only_harmless_descriptors();
    let guards = spec.guards();
    // Bubblewrap is started first, so that it loads while the mounts are worked out.
    let (mut sandbox, for_mounts) = Sandbox::launch(spec, command)?;
    let scan = Scan::for_sandbox(spec, &guards);
    let placeholders = Placeholders::create(spec, &guards)?;
    Mounts::new(spec, &guards, &scan)?.write_to(for_mounts).context(DID_NOT_START)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    // On a failure from here on, bubblewrap must exit before the placeholders are removed, or it could recreate them.
    let runtime = runtime.context(DID_NOT_START).inspect_err(|_| sandbox.kill())?;
    let status = runtime.block_on(sandbox.supervise(spec, &program.to_string_lossy()));
    let status = status.inspect_err(|_| sandbox.kill())?;
    match status.signal() {
        // If bubblewrap itself was killed, confined code may run a moment longer.
        Some(_) => placeholders.leave(),
        None => drop(placeholders),
    }
    // The next command may lock or execute a file that this command wrote, so the sandbox must close it first.
    // Bubblewrap holds the standard streams, and the init process holds any other inherited file.
    if passes_a_file {
        sandbox.shut_down();
    }
    sandbox.kill();
    exit_with(status, spec.purpose)
}

/// Through `/proc/self/fd`, a file or directory that was opened outside can be opened again with none of the sandbox's
/// limits. So only pipes are inherited, as for `<(..)`, and files that are open for writing already.
///
/// Returns whether such a file is inherited, apart from the three standard streams.
fn keep_only_harmless_descriptors() -> bool {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt};

    let (mut kept, mut has_a_file) = (Vec::new(), false);
    for link in fs::read_dir("/proc/self/fd").into_iter().flatten().flatten() {
        let Some(number @ 3..) = link.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
        let Ok(file) = fs::metadata(link.path()) else { continue };
        // The link's own mode tells how the file was opened.
        let is_written = file.is_file() && link.metadata().is_ok_and(|link| link.permissions().mode() & 0o200 != 0);
        if is_written || file.file_type().is_fifo() {
            kept.push(number);
        }
        has_a_file |= is_written;
    }
    close_fds::set_fds_cloexec(3, &kept);
    has_a_file
}

/// Exits with the command's status, and tells the agent about the sandbox if the command failed.
fn exit_with(status: ExitStatus, purpose: Purpose) -> anyhow::Result<Infallible> {
    let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default());
    let ended_by = |signal: Signal| code == 128 + signal.as_raw();
    if ended_by(Signal::INT) {
        // A shell ends a loop on Ctrl-C only if its command dies of the signal, which this process now catches.
        _ = process::Command::new("/bin/sh").args(["-c", "kill -INT $$"]).env_clear().exec();
    } else if code != 0 && purpose != Purpose::Executor && !ended_by(Signal::PIPE) && !ended_by(Signal::TERM) {
        _ = writeln!(
            io::stderr(),
            "Sayso ran this confined: it could write only in the project (not .git) and temporary directories, and had \
             no credentials, no other processes and no network but a proxy. If that is why it failed, run the command \
             again with {RUN_OUTSIDE}=1 in front, and a person will be asked."
        );
    }
    process::exit(code)
}
