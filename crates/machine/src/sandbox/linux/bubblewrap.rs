//! The command line with which bubblewrap starts the init process.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::Context;
use sayso_policy::{ASSIGNED_PREFIX, is_secret_variable};

use super::channel::SocketKind;
use super::inside::Setup;
use crate::sandbox::{INSIDE, Purpose, SUBCOMMAND, SandboxSpec};

/// The command that starts the init process. Append the command to confine, or nothing to only test the sandbox.
pub(super) fn bubblewrap(spec: &SandboxSpec, mounts: Vec<OsString>) -> anyhow::Result<Command> {
    let is_confined = spec.purpose != Purpose::Executor;
    // An agent's own sandbox may forbid sockets, as Codex's does. Bubblewrap then cannot set up a network.
    let is_offline = SocketKind::Tcp4.open().is_err();
    let mut command = Command::new(&spec.bubblewrap);
    command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]);
    // Without this, bubblewrap exits before the sandbox is empty, and runs its own init there with no seccomp filter.
    command.arg("--as-pid-1");
    command.args(["--new-session", "--die-with-parent"]).args((is_confined && !is_offline).then_some("--unshare-net"));
    command.args(mounts).arg("--chdir").arg(env::current_dir().context("this directory is gone")?);
    let setup = Setup { is_confined, is_offline };
    command.arg(env::current_exe()?).args([SUBCOMMAND, INSIDE, &serde_json::to_string(&setup)?]);
    for (name, _) in env::vars_os().filter(|_| is_confined) {
        let text = name.to_string_lossy().to_uppercase();
        // A variable that the command assigns is in the command's text, so there is nothing to hide.
        if !text.starts_with(ASSIGNED_PREFIX) && (text.starts_with("SAYSO_") || is_secret_variable(&text)) {
            command.env_remove(name);
        }
    }
    Ok(command)
}

pub(super) fn cannot_start(spec: &SandboxSpec) -> String {
    format!("cannot start {}", spec.bubblewrap.display())
}
