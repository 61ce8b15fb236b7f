//! The exit statuses of a command that did not run, as a shell gives them.

/// The program exists, but cannot be started.
pub(crate) const NOT_STARTED: u8 = 126;

/// There is no such program.
#[cfg(target_os = "linux")]
pub(super) const NOT_FOUND: u8 = 127;
