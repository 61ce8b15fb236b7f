//! Asks the gate about each host that confined code wants to reach, as a fetch.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use sayso_model::{DecideRequest, Ruling};
use sayso_policy::visible;
use serde_json::json;
use tokio::sync::OnceCell;
use url::Url;

use crate::client::Api;
use crate::gateway::Gateway;
use crate::sandbox::{HostGate, SandboxSpec};

/// `None` if a host may be reached, and otherwise the reason why not.
type Refusal = Option<String>;

pub(super) struct Hosts {
    gate: Option<HostGate>,
    config: PathBuf,
    /// The confined program's name, for the card.
    program: String,
    /// The gate is asked once for each host and command, however many connections there are.
    known: Mutex<HashMap<String, Arc<OnceCell<Refusal>>>>,
}

impl Hosts {
    pub(super) fn new(spec: &SandboxSpec, program: &str) -> Self {
        let program = visible(program.rsplit('/').next().unwrap_or(program)).chars().take(60).collect();
        Self { gate: spec.gate.clone(), config: spec.config.clone(), program, known: Mutex::default() }
    }

    /// Fails unless the gate allows the host. `is_mirror` says that the person's own settings name it as a registry.
    pub(super) async fn judge(&self, url: &Url, is_mirror: bool) -> anyhow::Result<()> {
        let name = url.host_str().unwrap_or_default().to_owned();
        let known = self.known.lock().entry(name.clone()).or_default().clone();
        let (gate, config, program) = (self.gate.clone(), self.config.clone(), self.program.clone());
        let refusal = move || {
            let cause = format!("{:#}", ask(gate, &config, program, &name, is_mirror).err()?);
            let refusal = format!("Confined code may not reach {name}: {}", visible(&cause));
            // Few clients show the body of a refused tunnel.
            _ = writeln!(io::stderr(), "Sayso: {refusal}");
            Some(refusal)
        };
        let refusal = known.get_or_try_init(|| tokio::task::spawn_blocking(refusal)).await?;
        refusal.clone().map_or(Ok(()), |refusal| Err(anyhow::Error::msg(refusal)))
    }
}

fn ask(gate: Option<HostGate>, config: &Path, program: String, host: &str, is_mirror: bool) -> anyhow::Result<()> {
    let gate = gate.context("there is no server to ask")?;
    let (api, project) = (
        Api::new(&gate.url, &gate.token),
        gate.request.project.as_deref().map(str::to_owned).or(gate.request.origin.clone()),
    );
    // A yes is for this very input, so it leaves out the scheme and the port that the program happened to use.
    let (tool, input) = ("WebFetch".to_owned(), json!({ "url": format!("https://{host}/") }));
    let mut request = DecideRequest { tool, input, reached_by: Some(program), is_mirror, ..gate.request };
    let outcome = Gateway::new(&api, config, project.as_deref()).decide(&mut request, |_, _| false)?;
    ensure!(outcome.decision == Ruling::Allow, "{}", outcome.reason);
    Ok(())
}
