//! Everything that runs beside an agent: its hooks, the facts read from its checkout, the journal, the sandbox, the
//! client for the server's API, and the reader of its past transcripts.
//!
//! This crate never decides a call and never opens the server's database. `sayso-hook` needs nothing above it.

pub mod agents;
pub mod client;
pub mod diff;
pub mod executor;
pub mod gateway;
pub mod journal;
pub mod masking;
pub mod outbound;
// Much of it is used only on Linux.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod process;
pub mod project;
pub mod sandbox;
pub mod transcripts;
