//! Records when each agent was last seen, at most every 30 seconds for a busy session.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sayso_model::{LocalFiles, ProjectId, Time, clip_text};
use sayso_policy::LOCAL_FILES;

use super::call::CheckedCall;
use super::judge::Judgement;
use super::mask::Masker;
use crate::store::{MachineAgent, Presence};

const NOTE_EVERY: Duration = Duration::from_secs(30);
const MOST_REMEMBERED: usize = 10_000;
const LONGEST_ROOT: usize = 4096;

/// When each session was last noted, and a hash of what was noted.
#[derive(Default)]
pub(super) struct Presences {
    noted: Mutex<HashMap<u64, (Instant, u64)>>,
    hasher: RandomState,
}

impl Presences {
    pub(super) fn is_due(&self, project: &ProjectId, call: &CheckedCall) -> bool {
        let (session, state) = self.hashes(project, call);
        !self.noted.lock().get(&session).is_some_and(|(at, noted)| *noted == state && at.elapsed() < NOTE_EVERY)
    }

    /// Notes that the call's presence has been written to the database.
    pub(super) fn remember(&self, project: &ProjectId, call: &CheckedCall) {
        let (session, state) = self.hashes(project, call);
        let mut noted = self.noted.lock();
        if noted.len() >= MOST_REMEMBERED {
            noted.clear();
        }
        noted.insert(session, (Instant::now(), state));
    }

    fn hashes(&self, project: &ProjectId, call: &CheckedCall) -> (u64, u64) {
        let session = (project, &call.caller.credential().id, call.session(), &call.facts.root);
        let files = LOCAL_FILES.map(|name| call.facts.files.get(name));
        (self.hasher.hash_one(session), self.hasher.hash_one((files, &call.details.branch)))
    }
}

pub(super) fn presence_of(call: &CheckedCall, judgement: &Judgement) -> Presence {
    let mut files = call.facts.files.clone();
    files.retain(|name, _| LOCAL_FILES.contains(&name.as_str()) && !judgement.is_hidden());
    files.values_mut().for_each(|text| Masker::default().text(text));
    let mut root = call.facts.root.clone();
    root.iter_mut().for_each(|root| clip_text(root, LONGEST_ROOT));
    let (credential, details) = (call.caller.credential(), &call.details);
    Presence {
        session: call.session().into(),
        agent: call.agent.clone(),
        credential: credential.id.clone(),
        person: credential.person.clone(),
        person_id: credential.person_id.clone(),
        is_shared: judgement.is_shared(),
        machine: details.host.clone().map(|host| MachineAgent {
            person: credential.person_id.clone(),
            host,
            agent: call.agent.clone(),
            version: details.version.clone(),
        }),
        origin: call.target.origin().cloned(),
        branch: details.branch.clone(),
        prompt: call.prompt(judgement),
        local: LocalFiles { root, files, seen_at: Time::now() },
    }
}
