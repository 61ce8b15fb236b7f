//! This server's cache of each project, so that a call costs no query.
//!
//! A snapshot holds only what was read after its epoch began. The log's writer refuses a row that was judged in any
//! epoch but its project's present one, so a stale snapshot can cost a second try, and never a stale answer.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_model::{CredentialId, PersonId, ProjectId};
use sayso_policy::{Engine, Policy};
use tokio::sync::{Notify, OnceCell, watch};

use super::Gate;
use super::call::Target;
use crate::accounts::Caller;
use crate::crypto::hash_of;
use crate::error::{Error, Result};
use crate::judge::Judge;
use crate::store::{Allowance, SessionState, StoredProject};

/// No project is ever in this epoch, so nothing that is judged in it is written.
const UNKNOWN_EPOCH: i64 = -1;

/// Loads each key's value once, however many ask at the same time.
struct Cache<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Cache<K, V> {
    const LARGEST: usize = 10_000;

    async fn get<F: Future<Output = Result<V>>>(&self, key: &K, load: impl FnOnce() -> F) -> Result<V> {
        let cell = {
            let mut cells = self.0.lock();
            if let Some(value) = cells.get(key).and_then(|cell| cell.get()) {
                return Ok(value.clone());
            }
            if cells.len() >= Self::LARGEST {
                cells.clear();
            }
            cells.entry(key.clone()).or_default().clone()
        };
        // When a load fails, those who wait for it try again one after another, so the whole wait is bounded here.
        let loaded = tokio::time::timeout(crate::store::PATIENCE, cell.get_or_try_init(load)).await;
        loaded.map_err(|_| crate::store::Error::silent())?.cloned()
    }
}

/// Everything that a project's verdicts depend on in one epoch. Each part is loaded on first use.
pub(super) struct Snapshot {
    pub(super) project: ProjectId,
    pub(super) epoch: i64,
    rules: Cache<(), Arc<Rules>>,
    callers: Cache<CredentialId, Caller>,
    sessions: Cache<(String, PersonId), SessionState>,
    /// The project of each origin.
    owners: Cache<String, ProjectId>,
}

impl Snapshot {
    fn new(project: &ProjectId, epoch: i64) -> Arc<Self> {
        let (rules, callers, sessions, owners) = Default::default();
        Arc::new(Self { project: project.clone(), epoch, rules, callers, sessions, owners })
    }
}

/// What decides a project's calls.
pub(super) struct Rules {
    pub(super) project: StoredProject,
    pub(super) judge: Judge,
    pub(super) baseline: Arc<Policy>,
    /// If the project is only watched: the baseline's judge, unless the baseline allows everything.
    pub(super) baseline_alone: Option<Engine>,
    pub(super) allowances: Vec<Allowance>,
}

/// A compiled policy, which outlives snapshots.
#[derive(Clone)]
struct Compiled {
    /// The revisions of the project's policy and of the baseline.
    revisions: (i64, i64),
    engine: Arc<Engine>,
    baseline: Arc<Policy>,
}

/// Each project's newest snapshot.
#[derive(Default)]
pub(super) struct Snapshots {
    newest: Mutex<HashMap<ProjectId, watch::Sender<Arc<Snapshot>>>>,
    compiled: Mutex<HashMap<ProjectId, Compiled>>,
    /// The holder of each agent token, by the token's hash. A snapshot says whether the token is still valid.
    agents: Cache<String, Caller>,
    /// This is notified when any project enters another epoch.
    pub(super) changed: Notify,
}

impl Snapshots {
    pub(super) fn of(&self, project: &ProjectId) -> Arc<Snapshot> {
        let known = self.newest.lock().get(project).map(|newest| newest.borrow().clone());
        known.unwrap_or_else(|| Snapshot::new(project, UNKNOWN_EPOCH))
    }

    /// Wakes at each later epoch of a project that exists.
    pub(super) fn watch(&self, project: &ProjectId) -> watch::Receiver<Arc<Snapshot>> {
        self.with_sender(project, watch::Sender::subscribe)
    }

    /// Drops the project's cache if the epoch has changed: to a later one, or an earlier after a restore.
    pub(super) fn enter(&self, project: &ProjectId, epoch: i64) {
        let enter = |snapshot: &mut Arc<Snapshot>| {
            if epoch < snapshot.epoch {
                self.compiled.lock().remove(project);
            }
            let is_another = epoch != snapshot.epoch;
            if is_another {
                *snapshot = Snapshot::new(project, epoch);
            }
            is_another
        };
        if self.with_sender(project, |sender| sender.send_if_modified(enter)) {
            self.changed.notify_one();
        }
    }

    fn with_sender<T>(&self, project: &ProjectId, work: impl FnOnce(&watch::Sender<Arc<Snapshot>>) -> T) -> T {
        let mut newest = self.newest.lock();
        work(newest.entry(project.clone()).or_insert_with(|| watch::Sender::new(Snapshot::new(project, UNKNOWN_EPOCH))))
    }
}

impl Gate {
    /// The cached holder of an agent token, which may have been revoked. That is enough for [`Gate::decide`], which
    /// checks it again as it writes the log.
    pub(crate) async fn authenticate_agent(&self, secret: &str) -> Result<Caller> {
        let load = async || {
            let caller = self.accounts.authenticate(secret).await?;
            caller.agent_scope()?;
            Ok(caller)
        };
        self.snapshots.agents.get(&hash_of(secret), load).await
    }

    /// Enters the epoch that each project is in now, and returns those epochs.
    pub(super) async fn refresh_snapshots(&self) -> Result<Vec<(ProjectId, i64)>> {
        let epochs = self.store.epochs().await?;
        for (project, epoch) in &epochs {
            self.snapshots.enter(project, *epoch);
        }
        Ok(epochs)
    }

    /// The snapshot of the project that a call goes to.
    pub(super) async fn snapshot_for(&self, target: &Target) -> Result<Arc<Snapshot>> {
        let origin = match target {
            Target::Project(project) => return Ok(self.snapshots.of(project)),
            Target::Origin(origin) => origin,
        };
        loop {
            let owner = self.owner_in(&self.snapshots.of(&ProjectId::catch_all()), origin).await?;
            // Only the owner's own snapshot is checked by the write, so it must agree.
            let snapshot = self.snapshots.of(&owner);
            if self.owner_in(&snapshot, origin).await? == owner {
                return Ok(snapshot);
            }
            self.refresh_snapshots().await?;
        }
    }

    pub(super) async fn owner_in(&self, snapshot: &Snapshot, origin: &String) -> Result<ProjectId> {
        let load = async || Ok(self.store.owner_of(origin).await?.unwrap_or_else(ProjectId::catch_all));
        snapshot.owners.get(origin, load).await
    }

    /// The same caller with the rights that they have in the snapshot.
    pub(super) async fn caller_in(&self, snapshot: &Snapshot, caller: &Caller) -> Result<Caller> {
        snapshot.callers.get(&caller.credential().id, || self.accounts.renew(caller)).await
    }

    pub(super) async fn session_in(
        &self,
        snapshot: &Snapshot,
        session: &str,
        person: &PersonId,
    ) -> Result<SessionState> {
        let load = async || Ok(self.store.session_state(&snapshot.project, session, person).await?.unwrap_or_default());
        snapshot.sessions.get(&(session.into(), person.clone()), load).await
    }

    pub(super) async fn rules_in(&self, snapshot: &Snapshot) -> Result<Arc<Rules>> {
        let load = async || {
            let project = self.store.project(&snapshot.project).await?.filter(|project| !project.id.is_baseline());
            let project = project.ok_or_else(|| Error::no_such("project"))?;
            let Compiled { engine, baseline, .. } = self.compiled(&project).await?;
            let judge = Judge::new(engine, self.store.standing(&project.id).await?);
            let allowances = self.store.allowances(&project.id).await?;
            let baseline_alone = (project.settings.watching && !baseline.allows_everything())
                .then(|| Engine::with_baseline(&Policy::default(), &baseline));
            Ok(Arc::new(Rules { project, judge, baseline, baseline_alone, allowances }))
        };
        snapshot.rules.get(&(), load).await
    }

    async fn compiled(&self, project: &StoredProject) -> Result<Compiled> {
        let baseline = self.store.project(&ProjectId::baseline()).await?.ok_or_else(|| Error::no_such("baseline"))?;
        let revisions = (project.revision, baseline.revision);
        let known = self.snapshots.compiled.lock().get(&project.id).cloned();
        if let Some(compiled) = known.filter(|compiled| compiled.revisions == revisions) {
            return Ok(compiled);
        }
        let (policy, baseline) = (self.policy_of(project).await?, Arc::new(self.policy_of(&baseline).await?));
        let compiled = Compiled { revisions, engine: Arc::new(Engine::with_baseline(&policy, &baseline)), baseline };
        self.snapshots.compiled.lock().insert(project.id.clone(), compiled.clone());
        Ok(compiled)
    }

    async fn policy_of(&self, project: &StoredProject) -> Result<Policy> {
        let saved = self.store.revisions(&project.id, project.revision, 1).await?.pop();
        Ok(saved.ok_or_else(|| Error::no_such("revision"))?.policy)
    }
}
