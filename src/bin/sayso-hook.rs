//! `sayso hook` and `sayso confine` as a program of their own, which starts sooner. An agent runs it before every call.
//!
//! It must not name the `sayso` library: the dashboard's server functions register themselves before `main`, so the
//! linker would keep the whole server, and each call would pay to load it.

use std::process::ExitCode;

use sayso_machine::agents::{self, Agent, HOOK_PROGRAM};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let first = arguments.first().and_then(|first| first.to_str()).unwrap_or_default();
    if let Some(agent) = Agent::named(first) {
        agents::hook::run(agent, &arguments[1..]);
    }
    agents::run_helper(&arguments);
    if first == "--version" {
        println!("{HOOK_PROGRAM} {}", env!("CARGO_PKG_VERSION"));
        return ExitCode::SUCCESS;
    }
    // With no agent to name a form of answer, this status and a message are what stops most of them.
    eprintln!("Usage: {HOOK_PROGRAM} AGENT [--config FILE]. It is `sayso hook`, and `sayso install` sets it up.");
    ExitCode::from(2)
}
