//! A server that runs in the background, where there is no service manager, as in a container.
//!
//! Nothing watches such a server, so a hook that finds it dead starts it again.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use super::{Api, Config, Stored};
use crate::project::{read_optional, write_private};

/// The server's log file in its data directory, for when no service manager keeps the log.
pub const LOG_FILE: &str = "server.log";

/// Holds the server's PID. The server keeps the file locked, so a stale PID is never mistaken for a live one. A stop
/// removes the file, so one that is not locked means that the server died.
const PID_FILE: &str = "server.pid";

const LAUNCH_FILE: &str = "server.json";

/// How long a hook waits for a server that it has started.
const TIME_TO_START: Duration = Duration::from_secs(10);

/// How long a server takes to stop, at most.
pub const TIME_TO_STOP: Duration = Duration::from_secs(15);

const TIME_TO_ANSWER: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(25);

/// How the server is started.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// The server's whole environment. A hook's own is the agent's, which must not decide how the server runs.
    pub environment: BTreeMap<String, String>,
}

/// The background server of one data directory. Only one process holds this at a time.
pub struct BackgroundServer {
    data: PathBuf,
    _lock: File,
}

/// Starts the server at `url` again, if it ran in the background on this machine and has died. Returns whether it
/// answers now. `config` is Sayso's `config.json`.
///
/// A server that was stopped on purpose stays stopped, and systemd and launchd restart their own.
pub fn revive_server(config: &Path, url: &str) -> bool {
    let config = Config::read(config).ok().flatten().unwrap_or_default();
    let data = config.registrations().filter(|known| known.url == url).find_map(|known| known.data.as_deref());
    let (api, started) = (Api::new(url, ""), Instant::now());
    match data.and_then(|data| BackgroundServer::existing(data).ok()?) {
        Some(server) if server.has_died() => server.revive(&api).unwrap_or(false),
        // Another hook may have started it while this one waited for the lock. One that hangs must not hold each call up.
        Some(server) if server.is_running() => api.responds(started.elapsed().clamp(POLL, TIME_TO_ANSWER)),
        Some(_) | None => false,
    }
}

impl BackgroundServer {
    /// Makes the data directory if need be, and waits for any other process that is starting or stopping its server.
    pub fn at(data: &Path) -> anyhow::Result<Self> {
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(data)?;
            let directory = File::open(data)?;
            directory.lock().map(|()| directory)
        };
        Ok(Self {
            data: data.to_owned(),
            _lock: lock().with_context(|| format!("cannot write in {}", data.display()))?,
        })
    }

    /// The same, if a server has been started in the background with that data, and has not been removed.
    pub fn existing(data: &Path) -> anyhow::Result<Option<Self>> {
        [PID_FILE, LAUNCH_FILE].iter().any(|name| data.join(name).exists()).then(|| Self::at(data)).transpose()
    }

    /// How the server was last started. Version 0.2.0 did not record that.
    pub fn launch(&self) -> anyhow::Result<Option<Launch>> {
        let path = self.data.join(LAUNCH_FILE);
        let launch = read_optional(&path)?.map(|text| serde_json::from_str(&text));
        launch.transpose().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn is_running(&self) -> bool {
        File::open(self.data.join(PID_FILE)).is_ok_and(|file| file.try_lock().is_err())
    }

    /// Starts the server, and records how.
    pub fn start(&self, launch: &Launch) -> anyhow::Result<()> {
        ensure!(!self.is_running(), "a server that was started earlier is running, but does not answer");
        write_private(&self.data.join(LAUNCH_FILE), &serde_json::to_string_pretty(launch)?)?;
        self.spawn(launch).map(drop)
    }

    /// Stops the server until it is started on purpose, and says whether it was running.
    pub fn stop(&self) -> anyhow::Result<bool> {
        let (path, was_running) = (self.data.join(PID_FILE), self.is_running());
        if was_running {
            let pid = fs::read_to_string(&path)?.parse().ok().and_then(Pid::from_raw);
            let pid = pid.with_context(|| format!("{} holds no process id", path.display()))?;
            // A server that hangs would never act on the first signal.
            let has_ended = [Signal::TERM, Signal::KILL]
                .into_iter()
                .any(|signal| kill_process(pid, signal).is_ok() && wait_until(TIME_TO_STOP, || !self.is_running()));
            ensure!(has_ended || !self.is_running(), "cannot stop the server, which is process {}", pid.as_raw_pid());
        }
        remove(&path)?;
        Ok(was_running)
    }

    /// Stops the server and forgets how it was started. It says whether the server was running.
    pub fn remove(self) -> anyhow::Result<bool> {
        let was_running = self.stop()?;
        remove(&self.data.join(LAUNCH_FILE))?;
        Ok(was_running)
    }

    fn has_died(&self) -> bool {
        self.data.join(PID_FILE).exists() && !self.is_running()
    }

    fn revive(&self, api: &Api) -> anyhow::Result<bool> {
        let Some(launch) = self.launch()? else { return Ok(false) };
        let (mut server, mut has_answered) = (self.spawn(&launch)?, false);
        wait_until(TIME_TO_START, || {
            has_answered = api.responds(TIME_TO_ANSWER);
            has_answered || !matches!(server.try_wait(), Ok(None))
        });
        Ok(has_answered)
    }

    fn spawn(&self, launch: &Launch) -> anyhow::Result<Child> {
        let open = |name| {
            let path = self.data.join(name);
            File::options()
                .create(true)
                .append(true)
                .open(&path)
                .with_context(|| format!("cannot write {}", path.display()))
        };
        let (log, mut pid_file) = (open(LOG_FILE)?, open(PID_FILE)?);
        pid_file.lock()?;
        let mut server = Command::new(&launch.program);
        server.args(&launch.arguments).env_clear().envs(&launch.environment).current_dir("/").process_group(0);
        // The server inherits the lock by holding the file as its standard input. Its standard output is discarded,
        // since it has a sign-in link that must not reach the disk.
        let server = server.stdin(pid_file.try_clone()?).stdout(Stdio::null()).stderr(log).spawn();
        let server = server.with_context(|| format!("cannot run {}", launch.program.display()))?;
        pid_file.set_len(0)?;
        write!(pid_file, "{}", server.id())?;
        Ok(server)
    }
}

/// Returns whether the condition came true in time.
fn wait_until(patience: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > patience {
            return false;
        }
        thread::sleep(POLL);
    }
    true
}

fn remove(file: &Path) -> anyhow::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", file.display())),
    }
}
