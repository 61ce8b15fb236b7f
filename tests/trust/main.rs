//! What a team relies on: rights, sign-in, replicas, and a log that survives crashes and outages.

#[path = "../support/mod.rs"]
pub mod support;

mod access;
mod archive;
mod away;
mod chain;
mod crashes;
mod limits;
mod missed;
mod notices;
mod oidc;
mod operations;
mod outages;
mod people;
mod powers;
mod pressure;
mod privacy;
mod push;
mod races;
mod receiver;
mod relay;
mod releases;
mod replicas;
mod team;
mod watch;

use std::process::Command;
use std::sync::Arc;

use serde_json::Value;
use sqlx::{AnyConnection, Connection, Executor};

use crate::support::Database;

/// An answer's or a row's decision and code, as `deny timeout`.
fn verdict(answer: &Value) -> String {
    format!("{} {}", answer["decision"].as_str().unwrap(), answer["code"].as_str().unwrap())
}

/// `sayso serve` on a free port, to be given more before it runs.
fn serve(database: &Database) -> Command {
    let mut command = database.sayso(&["serve", "--listen", "127.0.0.1:0"]);
    command.env("SAYSO_LOG", "off");
    command
}

/// The same, started by a shell that runs `set_up` first.
fn serve_after(database: &Database, set_up: &str) -> Command {
    let (serve, mut command) = (serve(database), Command::new("sh"));
    command.args(["-c", &format!("{set_up}; exec \"$@\""), "sh"]).arg(serve.get_program()).args(serve.get_args());
    command.env_clear().env("HOME", database.dir()).env("SAYSO_LOG", "off");
    command
}

/// A new PostgreSQL database, or none if the suite runs on SQLite.
fn postgres() -> Option<Arc<Database>> {
    let database = Arc::new(Database::new());
    if database.file().is_none() {
        return Some(database);
    }
    // Past the harness, which hides what a passing test prints.
    let note = format!("skipped {}: it needs scripts/postgres\n", std::thread::current().name().unwrap_or_default());
    std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    None
}

/// Runs `meanwhile` while another program holds the database's write lock.
fn while_locked<T>(database: &Database, meanwhile: impl FnOnce() -> T) -> T {
    let lock = if database.file().is_some() { "BEGIN IMMEDIATE" } else { "BEGIN; LOCK head IN EXCLUSIVE MODE" };
    sqlx::any::install_default_drivers();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut connection = runtime.block_on(AnyConnection::connect(&database.url())).unwrap();
    runtime.block_on(connection.execute(lock)).unwrap();
    let result = meanwhile();
    runtime.block_on(connection.close()).unwrap();
    result
}

#[track_caller]
fn assert_verifies(database: &Database) {
    let (code, said) = database.run(&["log", "verify"]);
    assert_eq!(code, 0, "{said}");
}
