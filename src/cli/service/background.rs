//! A server that runs in the background, where there is no service manager, as in a container.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};

use super::{LOG_FILE, Settings};
use crate::cli::local::Data;

/// Holds the server's PID. The server keeps the file locked, so a stale PID is never mistaken for a live one.
const PID_FILE: &str = "server.pid";

/// Starts the server, and returns the file that its log goes to.
pub(in crate::cli) fn start_in_background(data: &Data, listen: Option<String>) -> anyhow::Result<PathBuf> {
    let (settings, directory) = (Settings::for_install(data, listen), data.dir());
    let cannot_write = || format!("cannot write in {}", directory.display());
    DirBuilder::new().recursive(true).mode(0o700).create(&directory).with_context(cannot_write)?;
    let log = File::options().create(true).append(true).open(directory.join(LOG_FILE)).with_context(cannot_write)?;
    let mut pid_file =
        File::options().create(true).append(true).open(directory.join(PID_FILE)).with_context(cannot_write)?;
    pid_file.try_lock().context("a server that was started earlier is running, but does not answer")?;

    let words = settings.command()?;
    let mut server = Command::new(&words[0]);
    server.args(&words[1..]).envs(settings.environment()).current_dir("/").process_group(0);
    // The server inherits the lock by holding the file as its standard input. Its standard output is discarded, since
    // it has a sign-in link that must not reach the disk.
    let server = server.stdin(pid_file.try_clone()?).stdout(Stdio::null()).stderr(log).spawn()?;
    pid_file.set_len(0)?;
    write!(pid_file, "{}", server.id())?;
    Ok(directory.join(LOG_FILE))
}

/// Stops a server that [`start_in_background`] started, and says whether there was one.
pub(super) fn stop(data: &Data) -> anyhow::Result<bool> {
    let path = data.dir().join(PID_FILE);
    let Ok(pid_file) = File::open(&path) else { return Ok(false) };
    let is_running = pid_file.try_lock().is_err();
    if is_running {
        let pid = fs::read_to_string(&path)?.parse().ok().and_then(Pid::from_raw);
        kill_process(pid.with_context(|| format!("{} holds no process id", path.display()))?, Signal::TERM)?;
        pid_file.lock()?;
    }
    fs::remove_file(path)?;
    Ok(is_running)
}
