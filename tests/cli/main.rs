//! The `sayso` command, run as a person or an agent's client runs it, against a real server.

#[path = "../../examples/agent_loop.rs"]
mod agent_loop;
#[path = "../support/mod.rs"]
pub mod support;

mod away;
mod calls;
mod check;
mod checkout;
mod confine;
mod confined_work;
mod context;
mod doctor;
mod everywhere;
mod failures;
mod history;
mod hooks;
mod install;
mod local_files;
mod machine;
mod manual;
mod masking;
mod mock;
mod more_agents;
mod offline;
mod own_limits;
mod policies;
mod pty;
mod record;
mod replay;
mod sandbox_ends;
mod scan;
mod scenes;
mod service;
#[path = "../support/shared.rs"]
mod shared;
mod shell;
mod team;
mod terminal;
mod undo;
mod upgrade;
mod watch;
