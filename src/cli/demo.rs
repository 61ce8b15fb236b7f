//! `sayso demo`: a scratch server, and a scripted agent that raises real asks and runs nothing.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use sayso_model::{DecideRequest, NewToken, Pipe, ProjectSetup, Role, Ruling};
use sayso_policy::{Call, PLAN_TOOL, Policy, visible};
use sayso_server::accounts::Caller;
use sayso_server::gate::Gate;
use serde_json::json;

use super::local::Data;
use super::serve;

/// The time that the agent takes between calls.
const THINKING: Duration = Duration::from_millis(700);

const PLAN: &str = "\
## Round prices once

Each line of the cart is rounded before the lines are added, so a total can be a cent out.

1. Add up the exact amounts in `Cart::total`, and round the sum.
2. Add a test with three items at a third of a euro.
3. Run `cargo clippy`, and commit.

The stored orders stay **as they are**.";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The address to listen on [default: a free port]
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", hide_default_value = true)]
    listen: String,
    /// Only print the sign-in link
    #[arg(long)]
    no_browser: bool,
}

pub(super) fn run(Args { listen, no_browser }: Args) -> Result<ExitCode> {
    let scratch = tempfile::Builder::new().prefix("sayso-demo-").tempdir()?;
    serve::runtime()?.block_on(async {
        let started =
            serve::start(serve::Args { listen, data: Data::at(scratch.path()), ..Default::default() }).await?;
        let gate = started.server.gate.clone();
        let agent = set_up(&started).await?;
        println!("Sign in, and answer the agent: {}", started.link);
        println!("It is a script, and runs nothing. Ctrl-C ends the demo and removes its data.\n");
        if !no_browser && io::stdout().is_terminal() {
            // If no browser opens, the printed link is enough. A text browser would block, so it gets its own thread.
            let link = started.link.clone();
            std::thread::spawn(move || webbrowser::open(&link));
        }
        tokio::select! {
            stopped = started.serve() => stopped,
            failed = act(&gate, &agent) => failed,
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Creates the project, and returns its agent.
async fn set_up(started: &serve::Started) -> Result<Caller> {
    let (accounts, projects) = (&started.server.accounts, &started.server.projects);
    let owner = accounts.authenticate(&started.admin.token(Role::Owner, "demo", Some(60)).await?).await?;
    let project = projects.add(&owner, &ProjectSetup { name: "shop".into(), ..ProjectSetup::default() }).await?.id;
    let policy = Policy::from_value(json!({
        "shell": "parsed",
        "deny": ["sudo", "rm -rf *"],
        "ask": ["git push *"],
        "permissions": { "defaultMode": "default", "allow": ["Bash(git status *)"], "deny": ["Read(./.env)"] },
        "approval_timeout": 600,
    }))?;
    projects.save_policy(&owner, &project, &policy, None).await?;
    let token = NewToken { name: "scripted agent".to_owned(), pipe: Pipe::Off };
    Ok(accounts.authenticate(&accounts.add_agent_token(&owner, &project, &token, None).await?.token).await?)
}

fn script() -> [Call; 10] {
    let edit = json!({
        "file_path": "src/cart.rs",
        "old_string": "pub fn total(&self) -> Cents {\n    self.lines.iter().map(|line| line.amount().round()).sum()\n}",
        "new_string": "pub fn total(&self) -> Cents {\n    let exact: Amount = self.lines.iter().map(Line::amount).sum();\n    exact.round()\n}",
    });
    [
        Call::new("Read", json!({ "file_path": "src/cart.rs" })),
        Call::bash("git status --short"),
        Call::bash("cat .env"),
        Call::bash("cargo test"),
        Call::new("Edit", edit),
        Call::bash("cargo test cart"),
        Call::bash("rm -rf target"),
        Call::new(PLAN_TOOL, json!({ "plan": PLAN })),
        Call::bash("cargo clippy"),
        Call::bash("git commit -am 'Round the total once' && git push origin main"),
    ]
}

/// Plays the script in a loop, each time as a new session, and prints the answers that the agent gets.
async fn act(gate: &Gate, agent: &Caller) -> Result<()> {
    for round in 1_u64.. {
        for call in script() {
            let subject = call.command().or(call.paths().first().copied()).unwrap_or_default();
            println!("{} {subject}", call.tool);
            let request = DecideRequest {
                tool: call.tool,
                input: call.input,
                agent: Some("demo".to_owned()),
                session_id: Some(format!("round-{round}")),
                root: Some("/home/dev/shop".to_owned()),
                branch: Some("round-once".to_owned()),
                prompt: Some("The cart's total is sometimes a cent out. Find out why, and fix it.".to_owned()),
                ..DecideRequest::default()
            };
            let outcome = gate.decide(agent, request).await?.outcome;
            let ruling = if outcome.decision == Ruling::Allow { "allowed" } else { "denied" };
            println!("    {ruling}: {}", visible(&outcome.reason));
            tokio::time::sleep(THINKING).await;
        }
    }
    Ok(())
}
