//! Runs a command under bubblewrap.
//!
//! Sayso is on both sides. This process stays outside: it works out the mounts, serves the proxy and passes on
//! signals. Bubblewrap starts Sayso's program again inside, which hands out sockets of the sandbox's network and
//! starts the command.

mod channel;
mod inside;
mod mounts;
mod outside;
mod placeholders;
mod ports;
mod proxy;
mod restrictions;
mod survey;

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, ExitStatus, Stdio};

use anyhow::{Context, ensure};
use rustix::process::Signal;

pub(crate) use self::inside::enter;
use self::mounts::Mounts;
use self::outside::{DID_NOT_START, Sandbox, bubblewrap, cannot_start};
use self::placeholders::Placeholders;
use self::survey::Survey;
pub(crate) use self::survey::survey_ahead;
use super::{Purpose, Terms};
use crate::policy::RUN_OUTSIDE;

/// Fails unless a sandbox can start on these terms, here and now.
pub(crate) fn check(terms: &Terms) -> anyhow::Result<()> {
    let mounts = Mounts::new(terms, &terms.fence(), &Survey::default())?;
    let mut trial = bubblewrap(terms, mounts.arguments())?;
    let output = trial.stdin(Stdio::null()).output().with_context(|| cannot_start(terms))?;
    let cause = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "this machine cannot enforce the sandbox: {}", cause.trim());
    Ok(())
}

/// Runs a command in the sandbox, and ends as it does.
pub(crate) fn run(terms: &Terms, command: &[OsString]) -> anyhow::Result<Infallible> {
    let program = command.first().context("there is no command to run")?;
    keep_only_harmless_descriptors();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(async {
        // Bubblewrap loads while the mounts are worked out.
        let (mut sandbox, for_mounts) = Sandbox::launch(terms, command)?;
        let fence = terms.fence();
        let survey = Survey::present(terms, &fence);
        let mut placeholders = Placeholders::put(terms, &fence)?;
        Mounts::new(terms, &fence, &survey)?.write_to(for_mounts).context(DID_NOT_START)?;
        let status = sandbox.supervise(terms, &program.to_string_lossy()).await;
        match &status {
            // If bubblewrap itself was killed, confined code may run a moment longer.
            Ok(status) if status.signal().is_some() => placeholders.leave(),
            Ok(_) => placeholders.remove(|directory| sandbox.hold(directory)),
            // Bubblewrap may still be starting, and would make them again.
            Err(_) => drop(sandbox),
        }
        status
    })?;
    end_as(status, terms.purpose)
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
