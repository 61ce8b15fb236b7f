//! The sandbox, for the commands that a hook confines and those of `sayso connect --sandbox`.
//!
//! Bubblewrap makes it, so there is one only on Linux. Elsewhere [`check`] fails, and what would be confined asks.

#[cfg(target_os = "linux")]
mod linux;
mod scratch;
mod status;
// Only the sandbox itself reads most of them.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod terms;

#[cfg(target_os = "linux")]
pub use self::linux::{check, enter, run};
pub(crate) use self::status::NOT_STARTED;
pub use self::terms::Terms;
pub(crate) use self::terms::{HostGate, Purpose, store_of};
#[cfg(not(target_os = "linux"))]
pub use self::unavailable::{check, enter, run};

/// The subcommand that runs a command in the sandbox. Both `sayso` and `sayso-hook` have it.
pub const SUBCOMMAND: &str = "confine";

/// The option with which that subcommand starts itself again, inside the sandbox.
pub(crate) const INSIDE: &str = "--inside";

#[cfg(not(target_os = "linux"))]
mod unavailable {
    use std::convert::Infallible;
    use std::ffi::OsString;

    use super::Terms;

    const ONLY_ON_LINUX: &str = "Sayso has a sandbox only on Linux";

    pub fn check(_: &Terms) -> anyhow::Result<()> {
        anyhow::bail!(ONLY_ON_LINUX)
    }

    pub fn run(_: &Terms, _: &[OsString]) -> anyhow::Result<Infallible> {
        anyhow::bail!(ONLY_ON_LINUX)
    }

    pub fn enter(_: &[OsString]) -> anyhow::Result<Infallible> {
        anyhow::bail!(ONLY_ON_LINUX)
    }
}
