//! The command line: one file for each subcommand.

mod access;
mod arguments;
mod away;
mod backup;
mod check;
mod completions;
mod config;
mod connect;
mod demo;
mod doctor;
mod hook;
mod import;
mod inbox;
mod init;
mod install;
mod local;
mod log;
mod login;
mod logout;
mod mcp;
mod open;
mod output;
mod policy;
mod program;
mod project;
mod record;
mod recover;
mod register;
mod scan;
mod serve;
mod service;
mod status;
mod terminal;
mod token;
mod undo;
mod uninstall;
mod verify;
mod version;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// A self-hosted permission gate for AI coding agents.
#[derive(Parser)]
#[command(
    name = "sayso",
    version,
    after_help = "To start: `sayso scan` shows what Sayso would have done so far, and `sayso install` gates every agent."
)]
enum Command {
    /// Run the server: the dashboard and the API. `sayso` alone does this too
    Serve(serve::Args),
    /// Open a scratch project where a scripted agent raises asks
    Demo(demo::Args),
    /// Make a new sign-in link for the dashboard
    Open(open::Args),
    /// Show what Sayso would have done in your agents' past sessions. It needs no server
    Scan(scan::Args),
    /// Gate every agent in every directory, or one agent in this project
    Install(install::Args),
    /// Stop gating an agent, or undo everything that `install` did
    Uninstall(uninstall::Args),
    /// Say what would happen to a call, and why
    Check(check::Args),
    /// Answer the asks of every project in this terminal
    Inbox(inbox::Args),
    /// Say that you are away, so that asks do not wait for you; --off says what happened
    Away(away::Args),
    /// Answer asks in this terminal, and run an MCP client's tools here
    Connect(connect::Args),
    /// Show the history of decisions
    Log(log::Args),
    /// Take back what an agent's last call changed, or an earlier one
    Undo(undo::Args),
    /// Check the server, tokens, hooks and local files, and say how to fix them
    Doctor(doctor::Args),
    /// Register, list and archive projects
    Project(project::Args),
    /// Keep a project's policy in a file, or print a starter
    Policy(policy::Args),
    /// Teach Sayso what a program or an MCP server of your team does
    Record(record::Args),
    /// Move the rules of a Claude Code settings file into the project's policy
    Import(import::Args),
    /// Write an exeora.toml that narrows the policy in this checkout
    Init(init::Args),
    /// Change this checkout's .ona/settings.json
    Config(config::Args),
    /// Join a team's server
    Login(login::Args),
    /// Leave the team's server
    Logout,
    /// Make tokens for scripts
    Token(token::Args),
    /// Serve the MCP tools on standard input and output
    Mcp(mcp::Args),
    /// Answer one call of an agent: its JSON in, its JSON out
    Hook(hook::Args),
    /// Start the server whenever you log in, or restart or stop it
    Service(service::Args),
    /// Copy the database while the server runs
    Backup(backup::Args),
    /// Let an owner who is locked out back in
    Recover(recover::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

/// Runs the `sayso` command.
pub fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    hook::shortcut(&arguments);
    if arguments.len() == 1 {
        arguments.push("serve".into());
    }
    run(Command::parse_from(arguments)).unwrap_or_else(|error| {
        // A reader such as `head` has all that it wanted.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(io::stderr(), "error: {}", output::one_line(&format!("{error:#}")));
        ExitCode::from(2)
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(args) => serve::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Open(args) => open::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Install(args) => install::run(args),
        Command::Uninstall(args) => uninstall::run(args),
        Command::Check(args) => check::run(args),
        Command::Inbox(args) => inbox::run(args),
        Command::Away(args) => away::run(args),
        Command::Connect(args) => connect::run(args),
        Command::Log(args) => log::run(args),
        Command::Undo(args) => undo::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Project(args) => project::run(args),
        Command::Policy(args) => policy::run(args),
        Command::Record(args) => record::run(args),
        Command::Import(args) => import::run(args),
        Command::Init(args) => init::run(args),
        Command::Config(args) => config::run(args),
        Command::Login(args) => login::run(args),
        Command::Logout => logout::run(),
        Command::Token(args) => token::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Hook(args) => hook::run(args),
        Command::Service(args) => service::run(args),
        Command::Backup(args) => backup::run(args),
        Command::Recover(args) => recover::run(args),
        Command::Completions(args) => completions::run(args),
    }
}
