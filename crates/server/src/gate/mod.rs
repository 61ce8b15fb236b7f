//! The only path from a call to a logged answer: judging, asks and their answers, sessions and standing approvals.
//!
//! Each method takes a [`Caller`], which only authentication makes, and checks that caller's rights itself.

mod answer;
mod away;
mod away_summary;
mod bodies;
mod call;
mod card;
mod conversation;
mod decide;
mod events;
mod exact;
mod facts;
mod follow;
mod inbox;
mod judge;
mod mask;
mod missed;
mod offline;
mod pace;
mod permit;
mod presence;
mod results;
mod review;
mod sessions;
mod settle;
mod snapshot;
mod standing;
mod upkeep;
mod waiting;

use std::sync::Arc;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

pub(crate) use self::conversation::Conversation;
pub use self::mask::Masker;
pub use self::permit::Decided;
pub(crate) use self::permit::Permit;
use crate::accounts::{Accounts, Projects};
use crate::crypto::{new_id, signature};
use crate::error::Result;
use crate::notify::{Load, Notifier};
use crate::store::{Store, Writer};

pub struct Gate {
    pub store: Store,
    writer: Writer,
    pub accounts: Arc<Accounts>,
    pub projects: Projects,
    pub notifier: Arc<Notifier>,
    snapshots: snapshot::Snapshots,
    inbox: inbox::Inbox,
    waiting: waiting::Waiting,
    /// How far this server has followed the log. The holder of the lock reads the next rows.
    followed: tokio::sync::Mutex<follow::Position>,
    presences: presence::Presences,
    written_facts: facts::WrittenFacts,
    phase_moves: pace::Pace,
    /// Logging a large call makes several copies of it, so such calls take turns.
    large_call_turn: Semaphore,
    /// Identifies this server process among its replicas.
    instance: String,
    signing_key: String,
    stopping: CancellationToken,
    _server_lock: Option<std::fs::File>,
}

impl Gate {
    /// Starts the gate and its background work. It keeps at most `most_waiting` callers waiting for a person.
    pub async fn start(
        store: Store,
        accounts: Arc<Accounts>,
        notifier: Arc<Notifier>,
        most_waiting: usize,
    ) -> Result<Arc<Self>> {
        let (server_lock, alone) = store.join_servers()?;
        // The head is read first, so that an ask which is raised meanwhile is found in the log.
        let head = store.head().await?;
        let gate = Arc::new(Self {
            writer: Writer::start(store.clone()),
            accounts,
            projects: Projects::new(store.clone()),
            notifier,
            snapshots: snapshot::Snapshots::default(),
            inbox: inbox::Inbox::new(store.pending_asks().await?),
            waiting: waiting::Waiting::new(most_waiting),
            followed: follow::Position::at(&head).into(),
            presences: presence::Presences::default(),
            written_facts: facts::WrittenFacts::default(),
            phase_moves: pace::Pace::default(),
            large_call_turn: Semaphore::new(1),
            instance: new_id(),
            signing_key: store.signing_key().await?,
            stopping: CancellationToken::new(),
            _server_lock: server_lock,
            store,
        });
        gate.refresh_snapshots().await?;
        gate.start_upkeep(alone).await?;
        Ok(gate)
    }

    /// Denies the asks that this server holds, and ends its streams.
    pub fn stop(&self) {
        self.stopping.cancel();
    }

    pub fn load(&self) -> Load {
        Load { pending_asks: self.inbox.cards().len(), event_streams: self.inbox.streams() }
    }

    /// A short public name for the database, the same on every replica and after a restart.
    pub(crate) fn database_tag(&self) -> String {
        signature(self.signing_key(), b"tag")[..8].into()
    }

    /// A secret that every replica shares, to sign with.
    pub fn signing_key(&self) -> &[u8] {
        self.signing_key.as_bytes()
    }

    async fn turn_if(&self, is_large: bool) -> Option<SemaphorePermit<'_>> {
        if is_large { self.large_call_turn.acquire().await.ok() } else { None }
    }
}
