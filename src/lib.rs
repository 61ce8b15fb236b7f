//! Sayso is a self-hosted permission gate for AI coding agents.
//!
//! The library's public API is [`policy`]: the pure engine that turns a policy and a tool call into a verdict.
//! Everything else is reached through the `sayso` command and its HTTP API.

// The type of a page's view nests as deeply as its markup.
#![recursion_limit = "256"]

pub mod policy;

#[cfg(any(feature = "ssr", feature = "hydrate"))]
mod model;
#[cfg(any(feature = "ssr", feature = "hydrate"))]
mod ui;

#[cfg(feature = "ssr")]
mod accounts;
#[cfg(feature = "ssr")]
mod admin;
#[cfg(feature = "ssr")]
mod agents;
#[cfg(feature = "ssr")]
mod api;
#[cfg(feature = "ssr")]
mod cli;
#[cfg(feature = "ssr")]
mod client;
#[cfg(feature = "ssr")]
mod crypto;
#[cfg(feature = "ssr")]
mod error;
#[cfg(feature = "ssr")]
mod executor;
#[cfg(feature = "ssr")]
mod gate;
#[cfg(feature = "ssr")]
mod insight;
#[cfg(feature = "ssr")]
mod mcp;
#[cfg(feature = "ssr")]
mod notify;
#[cfg(feature = "ssr")]
mod outbound;
#[cfg(feature = "ssr")]
mod project;
#[cfg(feature = "ssr")]
mod sandbox;
#[cfg(feature = "ssr")]
mod server;
#[cfg(feature = "ssr")]
mod store;
#[cfg(feature = "ssr")]
mod undo;
#[cfg(feature = "ssr")]
mod web;

#[cfg(feature = "ssr")]
#[doc(hidden)]
pub use cli::main;
