//! The sandbox, for the commands that a hook confines and those of `sayso connect --sandbox`.
//!
//! The sandbox needs bubblewrap, so it exists only on Linux. Elsewhere [`check`] fails, and a command that the policy
//! confines asks instead.

#[cfg(target_os = "linux")]
mod linux;
// Much of these is used only on Linux.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]
mod package_settings;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod scan;
mod scratch;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod spec;
mod status;

#[cfg(target_os = "linux")]
pub use self::linux::{check, enter, run};
pub use self::scan::credential_files;
pub(crate) use self::spec::{HostGate, store_of};
pub use self::spec::{Purpose, SandboxSpec};
pub(crate) use self::status::NOT_STARTED;
#[cfg(not(target_os = "linux"))]
pub use self::unavailable::{check, enter, run};
pub use crate::process::CONFINE as SUBCOMMAND;
pub(crate) use crate::process::INSIDE;

#[cfg(not(target_os = "linux"))]
mod unavailable {
    use std::convert::Infallible;
    use std::ffi::OsString;

    use super::SandboxSpec;

    const ONLY_ON_LINUX: &str = "Sayso has a sandbox only on Linux";

    pub fn check(_: &SandboxSpec) -> anyhow::Result<()> {
        anyhow::bail!(ONLY_ON_LINUX)
    }

    pub fn run(_: &SandboxSpec, _: &[OsString]) -> anyhow::Result<Infallible> {
        anyhow::bail!(ONLY_ON_LINUX)
    }

    pub fn enter(_: &[OsString]) -> anyhow::Result<Infallible> {
        anyhow::bail!(ONLY_ON_LINUX)
    }
}
