//! `sayso hook` and `sayso confine` as a program of their own, which starts sooner. An agent runs it before every call.
//!
//! It compiles the modules that it needs, and does not link the library: the dashboard's server functions register
//! themselves before `main`, so the linker would keep the whole server, and each call would pay to load it.

// These modules hold much that only the rest of Sayso uses. The library's own build still reports what nothing does.
#![allow(dead_code, unused_imports)]

#[path = "../agents/mod.rs"]
mod agents;
#[path = "../client/mod.rs"]
mod client;
#[path = "../model/mod.rs"]
mod model;
#[path = "../outbound.rs"]
mod outbound;
#[path = "../policy/mod.rs"]
pub mod policy;
#[path = "../project/mod.rs"]
mod project;
#[path = "../sandbox/mod.rs"]
mod sandbox;
#[path = "../undo/mod.rs"]
mod undo;

use std::process::ExitCode;

use agents::{Agent, HOOK_PROGRAM};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let first = arguments.first().and_then(|first| first.to_str()).unwrap_or_default();
    if let Some(agent) = Agent::named(first) {
        agents::hook::run(agent, &arguments[1..]);
    }
    if first == sandbox::SUBCOMMAND {
        agents::confine::run(&arguments[1..]);
    }
    if first == "--version" {
        println!("{HOOK_PROGRAM} {}", env!("CARGO_PKG_VERSION"));
        return ExitCode::SUCCESS;
    }
    // With no agent to name a form of answer, this status and a message are what stops most of them.
    eprintln!("Usage: {HOOK_PROGRAM} AGENT [--config FILE]. It is `sayso hook`, and `sayso install` sets it up.");
    ExitCode::from(2)
}
