//! Where Sayso's own programs are, for the files that will run them later.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use sayso_machine::agents::{HOOK_PROGRAM, HookCommand};
use sayso_machine::client::{Config, Stored};
use sayso_machine::project::real_path;

/// The path of this program. A symlink on the `PATH` is preferred, since a package manager's link survives upgrades.
pub(super) fn program() -> anyhow::Result<PathBuf> {
    let running = env::current_exe().context("cannot find this program's own file")?;
    let path = env::var_os("PATH").unwrap_or_default();
    let mut links = env::split_paths(&path).map(|directory| directory.join("sayso"));
    Ok(links.find(|link| link.is_absolute() && real_path(link) == running).unwrap_or(running))
}

/// The command that a hook runs: `sayso-hook` if it is beside this program, and otherwise `sayso hook`.
pub(super) fn hook_command() -> anyhow::Result<HookCommand> {
    let program = program()?;
    let small = Some(program.with_file_name(HOOK_PROGRAM)).filter(|small| is_this_version(small));
    Ok(HookCommand { program: small.unwrap_or(program), config: Some(Config::path()?) })
}

/// Whether one of Sayso's programs runs, and is of the same version as this one.
pub(super) fn is_this_version(program: &Path) -> bool {
    Command::new(program).arg("--version").output().is_ok_and(|output| {
        String::from_utf8_lossy(&output.stdout).split_whitespace().last() == Some(env!("CARGO_PKG_VERSION"))
    })
}
