//! The server's services and its two programmatic interfaces, the JSON API and MCP.
//!
//! This crate draws no page and never reads an agent's disk. Every method that acts for someone takes a `Caller`.

pub mod accounts;
pub mod admin;
pub mod api;
pub mod crypto;
pub mod error;
pub mod gate;
pub mod insight;
pub mod judge;
pub mod mcp;
pub mod notify;
pub mod store;
pub mod web;
