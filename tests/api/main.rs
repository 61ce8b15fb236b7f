//! The HTTP API of the real server, on SQLite or PostgreSQL.

#[path = "../support/mod.rs"]
pub mod support;

mod asks;
mod baseline;
mod history;
mod machines;
mod requests;
mod sessions;
mod standing;
mod webhook;

use serde_json::Value;

/// An answer's or a row's decision and code, as `deny timeout`.
fn verdict(answer: &Value) -> String {
    format!("{} {}", answer["decision"].as_str().unwrap(), answer["code"].as_str().unwrap())
}
