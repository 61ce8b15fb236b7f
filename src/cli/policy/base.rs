//! Which policy each file on this machine was made from, so that a push from a stale copy can be refused.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use sayso_machine::client::{Api, Stored};
use sayso_model::ProjectId;
use sayso_policy::Policy;
use sayso_server::crypto::hash_of;
use serde::{Deserialize, Serialize};

use crate::cli::output::warn;

/// The hash of the policy that was last pulled or pushed, by server, project and file.
#[derive(Default, Serialize, Deserialize)]
struct Bases(BTreeMap<String, String>);

impl Stored for Bases {
    const NAME: &str = "pulled.json";
}

impl Bases {
    fn load() -> anyhow::Result<Self> {
        Ok(Self::read(&Self::path()?)?.unwrap_or_default())
    }
}

/// A file's key in [`Bases`]. There is no key for standard input, or on a machine with no home directory.
pub(super) struct WorkingCopy(Option<String>);

impl WorkingCopy {
    pub(super) fn new(api: &Api, project: &ProjectId, file: &Path) -> Self {
        let path = file.canonicalize().ok().filter(|path| path.is_file() && Bases::path().is_ok());
        Self(path.map(|path| format!("{} {project} {}", api.url(), path.display())))
    }

    /// Whether the file is known to have been made from another policy than `current`.
    pub(super) fn is_behind(&self, current: &Policy) -> anyhow::Result<bool> {
        let Some(key) = &self.0 else { return Ok(false) };
        Ok(Bases::load()?.0.get(key).is_some_and(|base| *base != digest(current)))
    }

    /// Records the policy that the file now matches. The pull or push has already succeeded, so a failure is only a
    /// warning.
    pub(super) fn note_base(&self, policy: &Policy) -> io::Result<()> {
        let Some(key) = &self.0 else { return Ok(()) };
        let noted = Bases::load().and_then(|mut bases| {
            bases.0.insert(key.clone(), digest(policy));
            bases.save()
        });
        noted.or_else(|error| warn(format!("a later push cannot tell whether this copy is stale: {error:#}")))
    }
}

fn digest(policy: &Policy) -> String {
    hash_of(&serde_json::json!(policy).to_string())
}
