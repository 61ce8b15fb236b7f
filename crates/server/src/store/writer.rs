//! The log's one writer. It commits whatever has queued in one transaction, and only then answers those callers.

use std::collections::HashMap;

use sayso_model::{AskId, CredentialId, ProjectId, Standing, StandingId, Time};
use sayso_policy::Phase;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::offline::Overtaken;
use super::sql::sql;
use super::{Error, PATIENCE, PendingAsk, Presence, Result, Row, Scope, Store, Tx};

const LARGEST_GROUP: usize = 128;
/// A write that does more than add a row needs extra statements, and its whole group must commit within [`PATIENCE`].
const MOST_SLOW_WRITES: usize = 32;

/// One row for the log, and what must happen with it or not at all.
pub struct Write {
    pub row: Row,
    pub(crate) condition: Condition,
    /// The row is written only if this ask is still pending, and settles it.
    pub(crate) settles: Option<AskId>,
    pub(crate) raises: Option<Box<PendingAsk>>,
    pub(crate) consequences: Vec<Consequence>,
}

impl Write {
    fn is_slow(&self) -> bool {
        self.settles.is_some() || self.raises.is_some() || !self.consequences.is_empty()
    }
}

/// What must hold of the row's project at the moment of writing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Condition {
    /// Nothing, as for the deny of an ask.
    Always,
    /// It is still in the epoch that the row was judged in.
    Epoch(i64),
    /// The ask that the row settles has been judged in its present epoch.
    AskIsCurrent,
}

/// Something that is committed together with a row, in that row's project.
pub(crate) enum Consequence {
    Presence(Box<Presence>),
    Facts {
        id: String,
        json: String,
    },
    Phase {
        session: String,
        phase: Phase,
        holder: CredentialId,
    },
    Standing(Box<Standing>),
    UseOfStanding(StandingId),
    /// `kept_from` is when the day starts for which it is listed.
    Missed {
        ask: Box<PendingAsk>,
        kept_from: Time,
    },
    HeldInput {
        ask: AskId,
        input: Value,
    },
    /// This begins an epoch, so any other call that was judged with the allowance is judged again without it.
    SpentAllowance(AskId),
    FreshApproval {
        fingerprint: String,
        answered_by: String,
    },
    /// The row is of a call that was judged offline, and is written only if the log does not have that call yet.
    OfflineCall {
        id: String,
        was_sent: bool,
    },
    RelayedReason {
        ask: AskId,
        reason: String,
    },
}

/// The id of the row, or why it was not written.
pub(crate) type Written = std::result::Result<i64, Refusal>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// The project changed after the call was judged, and is now in this epoch.
    Stale(i64),
    AlreadySettled,
    TooManyAsks,
}

type Queued = (Write, oneshot::Sender<Result<Written>>);

/// The handle through which rows are written to the log.
pub(crate) struct Writer(mpsc::Sender<Queued>);

impl Writer {
    pub fn start(store: Store) -> Self {
        let (sender, queue) = mpsc::channel(16 * LARGEST_GROUP);
        tokio::spawn(write_groups(store, queue));
        Self(sender)
    }

    /// Returns once the row is durable.
    pub async fn write(&self, write: Write) -> Result<Written> {
        let stopped = || Error("the log's writer has stopped".into());
        let (reply, written) = oneshot::channel();
        self.0.send((write, reply)).await.map_err(|_| stopped())?;
        written.await.map_err(|_| stopped())?
    }
}

async fn write_groups(store: Store, mut queue: mpsc::Receiver<Queued>) {
    let (mut waiting, mut overtaken) = (Vec::<Queued>::new(), Overtaken::default());
    while !waiting.is_empty() || queue.recv_many(&mut waiting, LARGEST_GROUP).await > 0 {
        let mut slow = (0..waiting.len()).filter(|&place| waiting[place].0.is_slow());
        let end = slow.nth(MOST_SLOW_WRITES).unwrap_or(waiting.len());
        let (writes, mut callers): (Vec<_>, Vec<_>) = waiting.drain(..end).unzip();
        let results = tokio::time::timeout(PATIENCE, commit(&store, writes, &mut overtaken)).await;
        let results = results.unwrap_or_else(|_| Err(Error::silent()));
        if results.is_err() {
            overtaken = Overtaken::default();
            // The database has failed, so fail the queued writes now instead of one group at a time.
            callers.extend(waiting.drain(..).map(|(_, caller)| caller));
        }
        for (index, caller) in callers.into_iter().enumerate() {
            // A caller that has gone needs no answer.
            let _ = caller.send(results.as_ref().map(|all| all[index]).map_err(Error::clone));
        }
    }
}

async fn commit(store: &Store, mut writes: Vec<Write>, overtaken: &mut Overtaken) -> Result<Vec<Written>> {
    let mut tx = store.write().await?;
    let (mut results, mut rows, mut has_news) = (Vec::new(), Vec::new(), false);
    let mut epochs = HashMap::new();
    for write in &mut writes {
        let project = &write.row.project_id;
        let epoch = match epochs.get(project) {
            Some(epoch) => *epoch,
            None => sql("SELECT epoch FROM projects WHERE id = $1", &[project]).one::<(i64,)>(tx.conn()).await?.0,
        };
        epochs.insert(project.clone(), epoch);
        let refusal = admit(&mut tx, write, epoch).await?;
        let refusal = refusal.or_else(|| write.repeats(&rows).then_some(Refusal::AlreadySettled));
        if let Some(result) = refusal.map(Err).or_else(|| overtaken.take(write).map(Ok)) {
            results.push(result);
            continue;
        }
        if apply(&mut tx, project, &write.consequences).await? {
            tx.begin_epoch(Scope::Project(project)).await?;
            epochs.insert(project.clone(), tx.head.epoch);
            has_news = true;
        }
        has_news |= write.settles.is_some() || write.raises.is_some();
        let id = tx.head.last_id + rows.len() as i64 + 1;
        overtaken.note(write, id);
        rows.push(&mut write.row);
        results.push(Ok(id));
    }
    if rows.is_empty() {
        return Ok(results);
    }
    tx.append(rows).await?;
    if has_news {
        tx.release_inputs().await?;
        tx.commit_news().await?;
    } else {
        tx.commit().await?;
    }
    Ok(results)
}

/// Settles or raises the write's ask, or says why the row must not be written. `epoch` is its project's.
async fn admit(tx: &mut Tx, write: &Write, epoch: i64) -> Result<Option<Refusal>> {
    let judged_in = match (write.condition, &write.settles) {
        (Condition::Always, _) => Some(epoch),
        (Condition::Epoch(judged_in), _) => Some(judged_in),
        (Condition::AskIsCurrent, Some(ask)) => tx.ask_judged_in(ask).await?,
        (Condition::AskIsCurrent, None) => None,
    };
    Ok(match (judged_in, &write.settles, &write.raises) {
        (None, ..) => Some(Refusal::AlreadySettled),
        (Some(judged_in), ..) if judged_in != epoch => Some(Refusal::Stale(epoch)),
        (_, Some(ask), _) if !tx.settle_ask(ask).await? => Some(Refusal::AlreadySettled),
        (_, _, Some(ask)) if !tx.raise_ask(ask, epoch).await? => Some(Refusal::TooManyAsks),
        _ if tx.has_offline_call(write).await? => Some(Refusal::AlreadySettled),
        _ => None,
    })
}

/// Applies the consequences, and returns whether later verdicts depend on any of them.
async fn apply(tx: &mut Tx, project: &ProjectId, consequences: &[Consequence]) -> Result<bool> {
    for consequence in consequences {
        match consequence {
            Consequence::Presence(presence) => tx.note_presence(project, presence).await?,
            Consequence::Facts { id, json } => tx.keep_facts(id, json).await?,
            Consequence::Phase { session, phase, holder } => tx.set_phase(project, session, *phase, holder).await?,
            Consequence::Standing(standing) => tx.add_standing(standing).await?,
            Consequence::UseOfStanding(id) => tx.count_use_of_standing(id).await?,
            Consequence::Missed { ask, kept_from } => tx.note_missed(ask, kept_from).await?,
            Consequence::HeldInput { ask, input } => tx.hold_input(ask, input).await?,
            Consequence::SpentAllowance(ask) => tx.spend_allowance(ask).await?,
            Consequence::FreshApproval { fingerprint, answered_by } => {
                tx.note_approval(fingerprint, answered_by).await?
            }
            // It has been noted as the row was admitted.
            Consequence::OfflineCall { .. } => {}
            Consequence::RelayedReason { ask, reason } => tx.relay_reason(ask, reason).await?,
        }
    }
    Ok(consequences.iter().any(|consequence| {
        matches!(consequence, Consequence::Phase { .. } | Consequence::Standing(_) | Consequence::SpentAllowance(_))
    }))
}
