//! The command line with which bubblewrap starts the inner half.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::Context;
use sayso_policy::{ASSIGNED_PREFIX, is_secret_variable};

use super::channel::SocketKind;
use super::inside::Setup;
use crate::sandbox::{INSIDE, Purpose, SUBCOMMAND, Terms};

/// The command that starts the inner half. The command to confine goes after it; with none, it only tries the sandbox.
pub(super) fn bubblewrap(terms: &Terms, mounts: Vec<OsString>) -> anyhow::Result<Command> {
    let is_confined = terms.purpose == Purpose::Confined;
    // An agent's own sandbox may forbid sockets, as Codex's does. Bubblewrap then cannot set up a network.
    let is_offline = SocketKind::Tcp4.open().is_err();
    let mut command = Command::new(&terms.bubblewrap);
    command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]);
    // Without this, bubblewrap ends before the sandbox's last processes do, and one of its own stays in there unfiltered.
    command.arg("--as-pid-1");
    command.args(["--new-session", "--die-with-parent"]).args((is_confined && !is_offline).then_some("--unshare-net"));
    command.args(mounts).arg("--chdir").arg(env::current_dir().context("this directory is gone")?);
    let setup = Setup { is_confined, is_offline };
    command.arg(env::current_exe()?).args([SUBCOMMAND, INSIDE, &serde_json::to_string(&setup)?]);
    for (name, _) in env::vars_os().filter(|_| is_confined) {
        let text = name.to_string_lossy().to_uppercase();
        // What the command assigns is in its text, and so is no secret from it.
        if !text.starts_with(ASSIGNED_PREFIX) && (text.starts_with("SAYSO_") || is_secret_variable(&text)) {
            command.env_remove(name);
        }
    }
    Ok(command)
}

pub(super) fn cannot_start(terms: &Terms) -> String {
    format!("cannot start {}", terms.bubblewrap.display())
}
