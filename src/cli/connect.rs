//! `sayso connect`: runs a project's MCP tools on this machine, and shows its asks on the terminal.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{future, thread};

use sayso_machine::executor::{self, Executor, News};
use sayso_model::ProjectId;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use super::access::{Access, checkout_at};
use super::output::{one_line, say, subject, warn};
use super::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A directory of the project
    #[arg(default_value = ".", value_name = "DIR")]
    within: PathBuf,
    /// Let commands write only in the project and a temporary directory, and hide Sayso's own files (Linux)
    #[arg(long)]
    sandbox: bool,
    /// Also run the calls of teammates who have no executor of their own
    #[arg(long)]
    shared: bool,
    #[command(flatten)]
    access: Access,
    /// How the executor starts each command
    #[arg(long, hide = true, num_args = 2, allow_hyphen_values = true, value_names = ["SPEC", "COMMAND"])]
    launch: Vec<String>,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { within, sandbox, shared, access, launch } = args;
    if let [spec, command] = &launch[..] {
        match executor::become_shell(spec, command)? {}
    }
    let mut checkout = checkout_at(&within)?;
    checkout.protect(std::path::absolute(access.data.dir())?);
    let root = checkout.root.clone();
    let api = access.person()?;
    let project = access.named_project(&api)?.map_or_else(|| access.register(&api, &checkout), Ok)?;
    let executor = Executor::new(checkout, api.token(), sandbox)?;

    let tell = |news: News| {
        // A closed stdout is no reason to stop serving.
        _ = match news {
            News::Connected(url) => say(format!(
                "Connected: {} runs in {}{}\nMCP endpoint: {}",
                project.name,
                root.display(),
                if sandbox { ", sandboxed" } else { "" },
                project.id.mcp_endpoint(url),
            )),
            News::Lost(why) => warn(format!("no connection to the server ({why}). Trying again")),
            News::Running(call) => say(format!("{}  {}", call.tool, one_line(&subject(call)))),
            News::Failed(failure) => say(format!("failed: {}", one_line(&failure.0))),
            News::Warning(warning) => warn(warning),
        };
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(async {
        let (mut terminate, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
        let server = {
            let access = access.clone();
            move || access.person()
        };
        tokio::select! {
            refused = executor::serve(executor, server, &project.id, shared, tell) => match refused? {},
            ended = prompts(access.clone(), project.id.clone()) => ended,
            interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
            _ = terminate.recv() => Ok(()),
            _ = hangup.recv() => Ok(()),
        }
    });
    // The prompts may still hold the terminal.
    _ = crossterm::terminal::disable_raw_mode();
    ended.map(|()| ExitCode::SUCCESS)
}

/// Resolves when the person leaves the prompts, which is never if there is no terminal.
async fn prompts(access: Access, project: ProjectId) -> anyhow::Result<()> {
    if !terminal::available() {
        return future::pending().await;
    }
    let (done, ended) = oneshot::channel();
    thread::spawn(move || done.send(terminal::prompts(&access, Some(project))));
    ended.await?
}
