//! Runs the ten tools in a project's root, for `sayso connect`.

mod commands;
mod files;
mod launch;
mod link;
mod output;
mod review;
mod root;
mod saving;
mod search;
pub mod tools;
pub mod wire;

use std::io;
use std::sync::Arc;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

use self::commands::Processes;
use self::launch::Launcher;
pub use self::launch::become_shell;
pub use self::link::{News, serve};
use self::review::Cleared;
use self::root::Root;
use self::saving::Saved;
use self::search::Search;
use self::tools::Tool;
use self::wire::{Journalled, Order, Request};
use crate::client::{Config, Stored};
use crate::project::Checkout;
use crate::sandbox::{self, Purpose, SandboxSpec};
use sayso_policy::Call;

const NO_SANDBOX: &str = "--sandbox needs bubblewrap, on Linux";

/// Why a call gave no result, in words for the model.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{0}")]
pub struct Failure(pub String);

impl Failure {
    fn io(subject: &str, error: &io::Error) -> Self {
        Self(format!("{subject}: {error}."))
    }
}

pub struct Executor {
    checkout: Checkout,
    root: Root,
    launcher: Launcher,
    /// Where sandboxed commands keep temporary files.
    _temporary: Option<TempDir>,
}

impl Executor {
    /// `token` is kept out of the environment of commands.
    pub fn new(checkout: Checkout, token: &str, sandboxed: bool) -> anyhow::Result<Self> {
        let root = Root::open(&checkout.root).with_context(|| format!("cannot open {}", checkout.root.display()))?;
        let temporary = sandboxed.then(|| TempDir::with_prefix("sayso-")).transpose()?;
        let sandbox = temporary.as_ref().map(|temporary| {
            let facts = checkout.facts(&Call::default(), None)?;
            let mut spec = SandboxSpec::new(Purpose::Executor, &facts, &Config::path()?).context(NO_SANDBOX)?;
            spec.own.extend(facts.protected.iter().map(Into::into));
            spec.scratch = vec![temporary.path().canonicalize()?];
            sandbox::check(&spec).context(NO_SANDBOX).map(|()| spec)
        });
        Ok(Self { launcher: Launcher::new(token, sandbox.transpose()?)?, checkout, root, _temporary: temporary })
    }

    async fn answer(self: Arc<Self>, request: Request, processes: &Processes) -> Result<Value, Failure> {
        match request {
            Request::Files => on_disk("The local files".into(), move || self.checkout.files()).await,
            Request::Inspect(call) => blocking(move || Ok(json!(self.inspect(&call)?.facts))).await,
            Request::Run(order) => self.run(*order, processes).await,
        }
    }

    async fn run(self: Arc<Self>, order: Order, processes: &Processes) -> Result<Value, Failure> {
        let this = self.clone();
        let (tool, cleared, saved) = blocking(move || {
            let call = order.call.clone();
            let (tool, cleared) = this.review(order)?;
            let saved = Saved::before(&call, &cleared.facts);
            Ok((tool, cleared, saved))
        })
        .await?;
        let result = self.use_tool(tool, cleared, processes).await;
        let journalled = blocking(move || Ok(saved.and_then(|saved| saved.map_or(Ok(None), Saved::after)))).await?;
        let unsaved = |error| {
            Some(Journalled {
                changes: None,
                notice: Some(format!("Sayso's undo does not cover this call: {error:#}.")),
            })
        };
        let mut result = result?;
        journalled.unwrap_or_else(unsaved).into_iter().for_each(|journalled| journalled.put_in(&mut result));
        Ok(result)
    }

    async fn use_tool(self: Arc<Self>, tool: Tool, cleared: Cleared, processes: &Processes) -> Result<Value, Failure> {
        let _cancel_on_drop = cleared.cancelled.clone().drop_guard();
        let subject = tool.path().unwrap_or(".").to_owned();
        match tool {
            Tool::ReadFile(input) => on_disk(subject, move || files::read(&self.root, &cleared.target, &input)).await,
            Tool::WriteFile(input) => on_disk(subject, move || files::write(&self.root, &cleared.target, &input)).await,
            Tool::EditFile(_) if cleared.may_not_be_read(&self.root) => {
                Err(Failure(format!("{subject} may not be read, and an edit would show what is in it.")))
            }
            Tool::EditFile(input) => on_disk(subject, move || files::edit(&self.root, &cleared.target, &input)).await,
            Tool::ListFiles(input) => on_disk(subject, move || Search::new(&self.root, &cleared).list(&input)).await,
            Tool::Grep(input) => on_disk(subject, move || Search::new(&self.root, &cleared).grep(&input)).await,
            Tool::RunCommand(input) => Ok(json!(commands::run(&self.launcher, &cleared, input).await?)),
            Tool::StartCommand(input) => Ok(json!(processes.start(&self.launcher, &cleared, input).await?)),
            Tool::GetCommandOutput(input) => Ok(json!(processes.output(input)?)),
            Tool::SendCommandInput(input) => Ok(json!(processes.send(input).await?)),
            Tool::KillCommand(input) => Ok(json!(processes.kill(input).await?)),
        }
    }
}

async fn on_disk<T: Serialize>(
    subject: String,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<Value, Failure> {
    blocking(move || work().map(|result| json!(result)).map_err(|error| Failure::io(&subject, &error))).await
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Failure> + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure(format!("The executor failed: {error}.")))?
}
