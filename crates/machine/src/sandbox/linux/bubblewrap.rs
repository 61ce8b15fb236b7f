//! The command line with which bubblewrap starts the init process.

use std::env;
use std::process::Command;

use anyhow::Context;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use super::environment;
use super::inside::Setup;
use crate::sandbox::{INSIDE, SUBCOMMAND, SandboxSpec};

/// Whether an agent's own sandbox forbids sockets, as Codex's does. Bubblewrap then cannot set up a network.
pub(super) fn is_offline() -> bool {
    socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None).is_err()
}

/// The command that starts the init process, given the options for its mounts.
pub(super) fn bubblewrap(spec: &SandboxSpec, mounts: &[&str], is_trial: bool) -> anyhow::Result<Command> {
    let setup = Setup { purpose: spec.purpose, is_offline: is_offline(), is_trial };
    let mut command = Command::new(&spec.bubblewrap);
    command.args(["--unshare-user", "--unshare-ipc", "--cap-drop", "ALL", "--new-session"]);
    if !spec.purpose.may_linger() {
        // Without `--as-pid-1`, bubblewrap runs an init of its own there, which the command could take over.
        command.args(["--unshare-pid", "--as-pid-1", "--die-with-parent"]);
    }
    command.args((spec.purpose.is_confined() && !setup.is_offline).then_some("--unshare-net"));
    command.args(mounts).arg("--chdir").arg(env::current_dir().context("this directory is gone")?);
    command.arg(env::current_exe()?).args([SUBCOMMAND, INSIDE]).arg(&spec.root).arg(serde_json::to_string(&setup)?);
    environment::restrict(&mut command, spec);
    Ok(command)
}

pub(super) fn cannot_start(spec: &SandboxSpec) -> String {
    format!("cannot start {}", spec.bubblewrap.display())
}
