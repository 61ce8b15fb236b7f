//! The stream of server-sent events that a person may see.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use futures::{Stream, StreamExt, stream};
use sayso_model::{AskId, ProjectId};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::Gate;
use super::inbox::{Notice, follows, json};
use crate::accounts::Caller;
use crate::error::{Fault, Result};

/// How long a stream stays silent at most.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// How long a credential that has run out can go unnoticed by an open stream.
const EXPIRY_POLL: Duration = Duration::from_secs(10);

/// What a stream sends at one time, in pieces that all streams share.
pub struct Message {
    /// The new ask that it tells of.
    pub asked: Option<AskId>,
    pub pieces: Vec<Bytes>,
}

impl Message {
    const fn of(pieces: Vec<Bytes>) -> Self {
        Self { asked: None, pieces }
    }

    /// Adds an event of this stream's own.
    pub fn append(&mut self, name: &str, data: &impl serde::Serialize) {
        self.pieces.extend(event(name, json(data)));
    }
}

fn event(name: &str, json: Bytes) -> Vec<Bytes> {
    vec![format!("event: {name}\ndata: ").into(), json, Bytes::from_static(b"\n\n")]
}

/// Whose stream it is, and of which project if not of all.
struct Reader {
    gate: Arc<Gate>,
    caller: Caller,
    only: Option<ProjectId>,
}

impl Reader {
    /// The `pending` event, and the notices that follow it.
    fn start(&self) -> (Message, Receiver<Notice>) {
        let (cards, notices) = self.gate.inbox.subscribe();
        let visible = cards.iter().filter(|card| card.is_for(&self.caller, self.only.as_ref()));
        let items = visible.flat_map(|card| [Bytes::from_static(b","), card.json.clone()]).skip(1);
        let open = Bytes::from_static(b"event: pending\ndata: {\"type\":\"pending\",\"items\":[");
        (Message::of(std::iter::once(open).chain(items).chain([Bytes::from_static(b"]}\n\n")]).collect()), notices)
    }

    async fn next(&self, notices: &mut Receiver<Notice>) -> Option<Message> {
        let quiet_until = tokio::time::Instant::now() + HEARTBEAT;
        loop {
            match tokio::time::timeout_at(quiet_until, notices.recv()).await {
                Err(_) => return Some(Message::of(vec![Bytes::from_static(b":\n\n")])),
                Ok(Ok(Notice { project: Some(project), .. }))
                    if !follows(&self.caller, self.only.as_ref(), &project) => {}
                Ok(Ok(Notice { asked, name, json, .. })) => return Some(Message { asked, pieces: event(name, json) }),
                Ok(Err(RecvError::Lagged(_))) => {
                    let pending;
                    (pending, *notices) = self.start();
                    return Some(pending);
                }
                Ok(Err(RecvError::Closed)) => return None,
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
    ) -> Result<impl Stream<Item = Message> + use<>> {
        caller.readable(project)?;
        self.catch_up().await?;
        let reader = Reader { gate: self.clone(), caller: caller.clone(), only: project.cloned() };
        let (pending, notices) = reader.start();
        let later = stream::unfold((reader, notices), |(reader, mut notices)| async move {
            Some((reader.next(&mut notices).await?, (reader, notices)))
        });
        let (gate, caller) = (self.clone(), caller.clone());
        // A task of its own, as a stalled stream is not polled and would keep a database connection meanwhile.
        let closed =
            tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move { gate.until_revoked(&caller).await }));
        Ok(stream::iter([pending]).chain(later).take_until(closed))
    }

    /// Returns when the caller's credential is revoked or runs out, their roles change, or the server stops.
    pub(crate) async fn until_revoked(&self, caller: &Caller) {
        // A change to people or to their own credentials begins an epoch everywhere, so the baseline's tells of it.
        let watched = caller.credential().project_id.clone().unwrap_or_else(ProjectId::baseline);
        let mut epochs = self.snapshots.watch(&watched);
        let revoked = async {
            loop {
                match self.accounts.renew(caller).await {
                    Ok(now) if !now.has_same_roles(caller) => return,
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
