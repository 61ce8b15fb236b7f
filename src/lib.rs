//! Sayso is a self-hosted permission gate for AI coding agents.
//!
//! The library's public API is [`policy`]: the pure engine that turns a policy and a tool call into a verdict.
//! Everything else is reached through the `sayso` command and its HTTP API.

// The type of a page's view nests as deeply as its markup.
#![recursion_limit = "256"]

#[doc(inline)]
pub use sayso_policy as policy;

#[cfg(feature = "ssr")]
mod assets;
#[cfg(feature = "ssr")]
mod cli;
#[cfg(feature = "ssr")]
mod listener;
#[cfg(any(feature = "ssr", feature = "hydrate"))]
mod ui;

#[cfg(feature = "ssr")]
#[doc(hidden)]
pub use cli::main;
