//! Where Sayso's own programs are, for the files that will run them later.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use sayso_machine::agents::{HOOK_PROGRAM, HookCommand};
use sayso_machine::client::{Config, Stored};
use sayso_machine::project::real_path;

use super::version::{THIS_VERSION, version_of};

/// The path of this program. A symlink on the `PATH` is preferred, since a package manager's link survives upgrades.
pub(super) fn program() -> anyhow::Result<PathBuf> {
    let running = env::current_exe().context("cannot find this program's own file")?;
    let path = env::var_os("PATH").unwrap_or_default();
    let mut links = env::split_paths(&path).map(|directory| directory.join("sayso"));
    Ok(links.find(|link| link.is_absolute() && real_path(link) == running).unwrap_or(running))
}

/// The command that a hook runs: `sayso-hook`, which is installed beside this program.
pub(super) fn hook_command() -> anyhow::Result<HookCommand> {
    // A package manager may link only `sayso` into the PATH.
    let places = [program()?, env::current_exe()?].map(|program| program.with_file_name(HOOK_PROGRAM));
    let missing =
        format!("{} is missing, or is of another version. Install both of Sayso's programs", places[0].display());
    let program = places.into_iter().find(|program| is_this_version(program)).context(missing)?;
    Ok(HookCommand { program, config: Some(Config::path()?) })
}

/// Whether one of Sayso's programs runs, and is of the same version as this one.
pub(super) fn is_this_version(program: &Path) -> bool {
    version_of(program).as_deref() == Some(THIS_VERSION)
}
