//! Reads what a recipe or a script would do, without running it.
//!
//! This crate does no I/O and reads no clock. Its caller hands it the text of each file that it asks for.

pub mod code;
mod holes;
mod paths;
pub mod recipes;

pub use holes::UNKNOWN;

/// The longest file that is read, in bytes.
pub const MAX_FILE: usize = 1024 * 1024;
