//! The stream of server-sent events that a person may see.

use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use sayso_model::{Event, ProjectId};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::Gate;
use super::inbox::{Notice, follows};
use crate::accounts::Caller;
use crate::error::{Fault, Result};

/// How long an expired credential can go unnoticed by an open stream.
const EXPIRY_POLL: Duration = Duration::from_secs(10);

/// The person who reads a stream, and the project that the stream is limited to, if any.
struct Reader {
    gate: Arc<Gate>,
    caller: Caller,
    only: Option<ProjectId>,
}

impl Reader {
    /// The `pending` event, and the notices that follow it.
    fn start(&self) -> (Arc<Event>, Receiver<Notice>) {
        let (cards, notices) = self.gate.inbox.subscribe();
        let visible = cards.iter().filter(|card| card.is_for(&self.caller, self.only.as_ref()));
        (Arc::new(Event::Pending { items: visible.map(|card| card.ask.clone()).collect() }), notices)
    }

    async fn next(&self, notices: &mut Receiver<Notice>) -> Option<Arc<Event>> {
        loop {
            match notices.recv().await {
                Ok(Notice { readership: Some(readership), .. })
                    if !follows(&self.caller, self.only.as_ref(), &readership) => {}
                Ok(Notice { event, .. }) => return Some(event),
                Err(RecvError::Lagged(_)) => {
                    let pending;
                    (pending, *notices) = self.start();
                    return Some(pending);
                }
                Err(RecvError::Closed) => return None,
            }
        }
    }
}

impl Gate {
    /// An event stream. It ends when the caller's rights do. A reader that stalls holds nothing up.
    pub async fn events(
        self: &Arc<Self>,
        caller: &Caller,
        project: Option<&ProjectId>,
    ) -> Result<impl Stream<Item = Arc<Event>> + use<>> {
        caller.reader(project)?;
        self.catch_up().await?;
        let reader = Reader { gate: self.clone(), caller: caller.clone(), only: project.cloned() };
        let (pending, notices) = reader.start();
        let later = stream::unfold((reader, notices), |(reader, mut notices)| async move {
            Some((reader.next(&mut notices).await?, (reader, notices)))
        });
        let (gate, caller) = (self.clone(), caller.clone());
        // The check runs in its own task, because a stalled stream is not polled and would hold a database connection.
        let closed =
            tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move { gate.until_revoked(&caller).await }));
        Ok(stream::iter([pending]).chain(later).take_until(closed))
    }

    /// Returns when the caller's credential is revoked or runs out, their rights change, or the server stops.
    pub(crate) async fn until_revoked(&self, caller: &Caller) {
        // A change to people or their credentials begins an epoch in every project, so watching the baseline's detects it.
        let watched = caller.credential().project_id.clone().unwrap_or_else(ProjectId::baseline);
        let mut epochs = self.snapshots.watch(&watched);
        let revoked = async {
            loop {
                match self.accounts.renew(caller).await {
                    Ok(now) if !now.has_same_rights(caller) => return,
                    Err(error) if error.fault == Fault::Unauthenticated => return,
                    // With the database down no call is allowed, so there is no need to hang up.
                    Ok(_) | Err(_) => {}
                }
                let _ = tokio::time::timeout(EXPIRY_POLL, epochs.changed()).await;
            }
        };
        self.stopping.run_until_cancelled(revoked).await;
    }
}
