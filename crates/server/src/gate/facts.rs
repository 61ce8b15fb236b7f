//! Keeps the facts that a call was judged with beside its row, so that it can be judged again. Equal ones are kept once.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sayso_model::Context;
use sayso_policy::Facts;

use super::mask::Masker;
use crate::crypto::hash_of;
use crate::store::Consequence;

/// Larger facts are not kept, and their call is replayed without them.
const LARGEST_KEPT: usize = 1 << 20;
/// Facts that are in use are written again this often, so that retention does not remove them.
const REWRITE_EVERY: Duration = Duration::from_secs(3600);
const MOST_REMEMBERED: usize = 10_000;

/// The facts that this server has written lately: when, and under which id, by the hash of their unmasked text.
#[derive(Default)]
pub(super) struct WrittenFacts(Mutex<HashMap<String, (Instant, String)>>);

/// The facts of one call, ready for its row.
pub(super) struct KeptFacts {
    pub(super) id: String,
    unmasked_hash: String,
    /// Their masked JSON, unless the database has it already.
    unwritten: Option<String>,
}

impl KeptFacts {
    /// What must be written together with the row, if anything.
    pub(super) fn consequence(&self) -> Option<Consequence> {
        Some(Consequence::Facts { id: self.id.clone(), json: self.unwritten.clone()? })
    }
}

impl WrittenFacts {
    /// A call that `is_hidden` from the team keeps no text of a local file or a script.
    pub(super) fn prepare(&self, facts: &Facts, is_hidden: bool) -> Option<KeptFacts> {
        let mut rest = Context::rest_of(facts);
        if let Some(fields) = rest.as_object_mut().filter(|_| is_hidden) {
            fields.retain(|name, _| name != "files" && name != "sources");
        }
        let unmasked_hash = hash_of(&Some(rest.to_string()).filter(|text| text.len() <= LARGEST_KEPT)?);
        if let Some((_, id)) = self.0.lock().get(&unmasked_hash).filter(|(at, _)| at.elapsed() < REWRITE_EVERY) {
            return Some(KeptFacts { id: id.clone(), unmasked_hash, unwritten: None });
        }
        Masker::default().input(&mut rest);
        let json = rest.to_string();
        Some(KeptFacts { id: hash_of(&json)[..32].into(), unmasked_hash, unwritten: Some(json) })
    }

    /// Notes that the row has been committed.
    pub(super) fn remember(&self, KeptFacts { id, unmasked_hash, unwritten }: KeptFacts) {
        let mut written = self.0.lock();
        if written.len() >= MOST_REMEMBERED {
            written.clear();
        }
        written.extend(unwritten.map(|_| (unmasked_hash, (Instant::now(), id))));
    }
}
