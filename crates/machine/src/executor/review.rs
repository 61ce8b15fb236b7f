//! The executor's own check of a call. The executor reads the local files itself, so no server can widen them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sayso_policy::{Call, Code, Decision, Engine, Facts, Masking, PathLimits, Verdict};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::root::{Inside, Root};
use super::tools::Tool;
use super::wire::Order;
use super::{Executor, Failure};
use crate::client::{Config, Stored};
use crate::masking::{Exposure, Patterns};

/// A call, with its paths resolved against the filesystem as it is now.
pub(super) struct Inspected {
    tool: Tool,
    pub(super) facts: Facts,
    target: Inside,
    cwd: PathBuf,
}

/// A call that has passed the executor's check, with what is needed to run it.
pub(super) struct Cleared {
    pub(super) target: Inside,
    pub(super) cwd: PathBuf,
    pub(super) cancelled: CancellationToken,
    /// What to mask in a command's output.
    pub(super) secrets: Option<Arc<Patterns>>,
    tool: String,
    engine: Engine,
    pub(super) facts: Facts,
    verdict: Verdict,
}

impl Executor {
    /// Refuses what could never run, before anyone is asked about it.
    pub(super) fn inspect(&self, call: &Call) -> Result<Inspected, Failure> {
        let tool = Tool::parse(call)?;
        let mut facts = self.checkout.facts(call, None).map_err(|error| Failure::io("The local files", &error))?;
        let target = self.root.locate(tool.path().unwrap_or("."), &facts)?;
        if let Some(written) = tool.path()
            && is_saysos_own(&self.root.path().join(target.path()), &facts)
        {
            return Err(Failure(format!("{written} is Sayso's own data, which no tool may touch.")));
        }
        let cwd = self.root.working_directory(tool.cwd().unwrap_or("."))?;
        super::saving::weigh(call, &mut facts);
        Ok(Inspected { tool, facts, target, cwd })
    }

    pub(super) fn review(&self, order: Order) -> Result<(Tool, Cleared), Failure> {
        let Inspected { tool, mut facts, target, cwd } = self.inspect(&order.call)?;
        facts.phase = order.facts.phase;
        facts.pipe = order.facts.pipe;
        let engine = Engine::with_baseline(&order.policy, &order.baseline);
        let verdict = engine.judge(&order.call, &facts);
        let answered = matches!(order.code, Code::Approved | Code::StandingApproval);
        match verdict.decision {
            Decision::Deny => Err(Failure(format!("The executor refused ({}): {}", verdict.code, verdict.reason))),
            _ if facts.real_paths != order.facts.real_paths => {
                Err(Failure("A symlink in this call changed after it was judged. Nothing ran; call again.".into()))
            }
            Decision::Ask if !answered => {
                Err(Failure(format!("The executor refused, as nobody has approved this: {}", verdict.reason)))
            }
            Decision::Ask if facts.files != order.facts.files || facts.sources != order.facts.sources => {
                Err(Failure("The local files changed after this call was approved. Nothing ran; call again.".into()))
            }
            Decision::Ask | Decision::Allow => {
                let cancelled = CancellationToken::new();
                let secrets =
                    secrets_to_mask(&engine, &order.call, &facts).map_err(|error| Failure(format!("{error:#}")))?;
                Ok((tool, Cleared { target, cwd, cancelled, secrets, tool: order.call.tool, engine, facts, verdict }))
            }
        }
    }
}

impl Cleared {
    pub(super) fn path_limits(&self) -> PathLimits {
        self.engine.path_limits(&self.facts)
    }

    /// Whether a search must leave out this path: a rule denies it, or wants an approval that this call did not get.
    pub(super) fn withholds(&self, root: &Root, path: &Path) -> bool {
        let path = root.path().join(path);
        let alone = self.judge(&self.tool, &path);
        let as_the_call =
            (alone.decision, alone.code, &alone.rule) == (Decision::Ask, self.verdict.code, &self.verdict.rule);
        is_saysos_own(&path, &self.facts) || (alone.decision != Decision::Allow && !as_the_call)
    }

    /// Whether a deny rule keeps the call's file from being read.
    pub(super) fn may_not_be_read(&self, root: &Root) -> bool {
        self.judge("read_file", &root.path().join(self.target.path())).code == Code::DenyRule
    }

    fn judge(&self, tool: &str, path: &Path) -> Verdict {
        self.engine.judge(&Call::new(tool, json!({ "path": path.to_string_lossy() })), &self.facts)
    }
}

fn secrets_to_mask(engine: &Engine, call: &Call, facts: &Facts) -> anyhow::Result<Option<Arc<Patterns>>> {
    if !engine.guards_secrets() || call.command().is_none() {
        return Ok(None);
    }
    let exposure = Exposure::of(&Masking::of(call, facts), facts, &Config::path()?);
    exposure.map(|exposure| exposure.patterns().map(Arc::new)).transpose()
}

fn is_saysos_own(path: &Path, facts: &Facts) -> bool {
    facts.protected.iter().any(|own| path.starts_with(own))
}
