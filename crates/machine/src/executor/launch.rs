//! Starts bash in a session of its own, and makes sure that its process group ends.
//!
//! A command starts as `sayso connect --launch`, which calls `setsid` and then executes bash, or runs bash in the
//! sandbox. The extra step is needed because safe Rust cannot run code between fork and exec.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::review::Cleared;
use crate::sandbox::{self, SandboxSpec};

/// How long a command has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// A script that kills the command when the executor's pipe closes, so it works even if the executor gets SIGKILL.
const WATCHDOG: &str = r#"read -r pid || exit; read -r _; kill -s KILL -- "$pid" "-$pid""#;

/// Sayso's own variables, and those that make bash run something other than what the policy read.
const WITHHELD_PREFIXES: [&str; 6] = ["SAYSO_", "BASH_ENV", "BASH_FUNC_", "BASHOPTS", "SHELLOPTS", "CDPATH"];

pub(super) struct Launcher {
    program: PathBuf,
    sandbox: Option<SandboxSpec>,
    environment: Vec<(OsString, OsString)>,
}

impl Launcher {
    pub(super) fn new(token: &str, sandbox: Option<SandboxSpec>) -> anyhow::Result<Self> {
        let mut environment: Vec<_> = std::env::vars_os()
            .filter(|(name, _)| !WITHHELD_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)))
            .filter(|(_, value)| !value.to_string_lossy().contains(token))
            .collect();
        environment
            .extend(sandbox.iter().flat_map(|spec| &spec.scratch).map(|temporary| ("TMPDIR".into(), temporary.into())));
        // Otherwise a command could read the token in its parent's /proc entry.
        #[cfg(target_os = "linux")]
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
        // `/proc/self/exe` still leads to the running program after an upgrade has replaced the file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        Ok(Self { program, sandbox, environment })
    }

    pub(super) async fn spawn(&self, command: &str, cleared: &Cleared, stdio: [Stdio; 3]) -> io::Result<Group> {
        let mut spec = self.sandbox.clone();
        spec.iter_mut().for_each(|spec| spec.limits = cleared.path_limits());
        let mut watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG])
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let [stdin, stdout, stderr] = stdio;
        let shell = Command::new(&self.program)
            .args(["connect", "--launch", &serde_json::to_string(&spec)?, command])
            .env_clear()
            .envs(self.environment.iter().cloned())
            .current_dir(&cleared.cwd)
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .kill_on_drop(true)
            .spawn()?;
        let pid = shell.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).ok_or(io::ErrorKind::NotFound)?;
        let mut lifeline = watchdog.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let told = lifeline.write_all(format!("{}\n", pid.as_raw_pid()).as_bytes()).await;
        watchdog.stdin = Some(lifeline);
        let group = Group { shell, pid, _watchdog: watchdog };
        told.map(|()| group)
    }
}

/// The second half of [`Launcher::spawn`], in the new process.
pub fn become_shell(spec: &str, command: &str) -> anyhow::Result<Infallible> {
    let spec: Option<SandboxSpec> = serde_json::from_str(spec)?;
    // With no controlling terminal, a command cannot reach the prompts that approve it.
    rustix::process::setsid().context("could not start a session for the command")?;
    let shell = ["bash", "--noprofile", "--norc", "-c", "--", command];
    if let Some(spec) = spec {
        return sandbox::run(&spec, &shell.map(OsString::from));
    }
    let error = std::process::Command::new(shell[0]).args(&shell[1..]).exec();
    Err(error).context("could not start bash")
}

/// A shell and its process group. Dropping this value kills them.
pub(super) struct Group {
    pub(super) shell: Child,
    pid: Pid,
    _watchdog: Child,
}

impl Group {
    pub(super) fn pid(&self) -> i32 {
        self.pid.as_raw_pid()
    }

    /// Waits for the shell, and returns its exit status, or `None` if a signal killed it.
    pub(super) async fn exit_code(&mut self) -> Option<i32> {
        self.shell.wait().await.ok()?.code()
    }

    /// Sends the group SIGTERM, and then SIGKILL unless `ended` resolves within the grace period.
    pub(super) async fn stop(mut self, ended: impl Future) -> Option<i32> {
        _ = kill_process_group(self.pid, Signal::TERM);
        _ = tokio::time::timeout(GRACE, async { tokio::join!(self.exit_code(), ended) }).await;
        self.kill();
        self.exit_code().await
    }

    fn kill(&mut self) {
        // Kill the shell first, since it may not have created its process group yet.
        _ = self.shell.start_kill();
        _ = kill_process_group(self.pid, Signal::KILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
