//! Saves what the executor's calls can change, as an agent's hook does.

use std::path::PathBuf;

use sayso_policy::{Call, Facts};

use super::wire::Journalled;
use crate::client::{Config, Stored};
use crate::journal::{Journal, Pending, Session};

/// The executor is not told which conversation a call is from.
fn session() -> Session {
    Session::new("connect", None)
}

/// Adds to the facts what the call would really lose.
pub(super) fn weigh(call: &Call, facts: &mut Facts) {
    if let Ok(config) = Config::path() {
        facts.stakes = Pending::new(&config, session()).stakes(call, facts);
    }
}

/// A call whose files have been saved.
pub(super) struct Saved {
    config: PathBuf,
    key: String,
}

impl Saved {
    /// Gives nothing for a call that only reads.
    pub(super) fn before(call: &Call, facts: &Facts) -> anyhow::Result<Option<Self>> {
        let (config, key) = (Config::path()?, getrandom::u64()?.to_string());
        let mut pending = Pending::new(&config, session());
        pending.add(call, facts);
        if pending.only_reads() {
            return Ok(None);
        }
        pending.begin(&key, None)?;
        Ok(Some(Self { config, key }))
    }

    pub(super) fn after(self) -> anyhow::Result<Option<Journalled>> {
        let report =
            Journal::open(&self.config)?.end(&session(), &self.key)?.into_iter().find(|report| report.call == self.key);
        Ok(report.map(|report| Journalled { notice: report.loss(), changes: Some(report.changes) }))
    }
}
