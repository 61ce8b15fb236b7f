//! What came of allowed calls: their callers report it, and people read it and dismiss the losses.

use std::collections::HashMap;

use sayso_model::{CallResult, Entry, Event, FileChanges, Loss, Paths, ProjectId, Role, clip_text, clipped_input};
use sayso_policy::Decision;

use super::Gate;
use super::mask::Masker;
use crate::accounts::Caller;
use crate::error::{Error, Result};
use crate::store::Reader;

const LONGEST_PATH: usize = 512;
const LONGEST_UNDO_ID: usize = 16;

impl Gate {
    /// Stores how a call ended and what it changed. Only the person whose agent made the call can report on it.
    pub async fn report(&self, caller: &Caller, mut result: CallResult) -> Result<()> {
        let scope = caller.agent_scope()?;
        let person = &caller.credential().person_id;
        let id = match (result.decision.take(), result.session_id.take().zip(result.tool_use_id.take())) {
            (Some(id), _) => Some(id),
            (None, Some((session, tool_use))) => self.store.allow_of(person, &session, &tool_use).await?,
            (None, None) => return Err(Error::invalid("a result needs decision, or session_id and tool_use_id")),
        };
        let is_its_own = |entry: &Entry| {
            entry.verdict.decision == Decision::Allow
                && entry.context.person_id.as_ref() == Some(person)
                && scope.is_none_or(|project| *project == entry.project_id)
        };
        let entry = self.store.entry(id.unwrap_or_default()).await?.filter(is_its_own);
        let entry = entry.ok_or_else(|| Error::no_such("allowed call of this token's"))?;
        result.changes.iter_mut().try_for_each(tidy)?;
        self.store.save_result(&entry, &result).await?;
        // Other replicas' pages find it at their next refresh.
        let is_loss = result.changes.is_some_and(|changes| changes.lost.count > 0);
        self.inbox.publish(Some(entry.readership()), if is_loss { Event::Changed } else { Event::Logged });
        Ok(())
    }

    /// The results of these rows of the log, by their ids. A call that nobody reported on has none.
    pub async fn results(&self, caller: &Caller, ids: &[i64]) -> Result<HashMap<i64, CallResult>> {
        self.results_for(&caller.reader(None)?, ids).await
    }

    pub(super) async fn results_for(&self, reader: &Reader, ids: &[i64]) -> Result<HashMap<i64, CallResult>> {
        let stored = self.store.results_of(reader, ids).await?.into_iter();
        Ok(stored.map(|stored| (stored.decision_id, stored.result_json.0)).collect())
    }

    /// The latest losses that nobody has dismissed, newest first.
    pub async fn losses(&self, caller: &Caller, project: Option<&ProjectId>) -> Result<Vec<Loss>> {
        let mut losses = Vec::new();
        for stored in self.store.open_losses(&caller.reader(project)?).await? {
            if let (Some(call), Some(changes)) =
                (self.store.entry(stored.decision_id).await?, stored.result_json.0.changes)
            {
                let call = Entry { input: clipped_input(&call.input, LONGEST_PATH), ..call };
                losses.push(Loss { call, reported_at: stored.reported_at, changes });
            }
        }
        Ok(losses)
    }

    /// Takes a loss off the list. The call's result stays.
    pub async fn dismiss_loss(&self, caller: &Caller, id: i64) -> Result<()> {
        caller.person()?;
        let entry = self.store.entry(id).await?.ok_or_else(|| Error::no_such("decision"))?;
        caller.over(&entry.readership(), Role::Approver)?;
        self.store.dismiss_loss(id).await?;
        self.inbox.publish(Some(entry.readership()), Event::Changed);
        Ok(())
    }
}

/// Cuts the lists to size and masks secrets. People paste the id into a shell, so it must be nothing but an id.
fn tidy(FileChanges { made, changed, deleted, lost, undo_id, uncovered }: &mut FileChanges) -> Result<()> {
    if undo_id.len() > LONGEST_UNDO_ID || !undo_id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::invalid(format!("undo_id must be at most {LONGEST_UNDO_ID} hexadecimal digits")));
    }
    for texts in [made, changed, deleted, lost].map(|paths| &mut paths.first).into_iter().chain([uncovered]) {
        texts.truncate(Paths::MOST_LISTED);
        for text in texts {
            Masker::default().text(text);
            clip_text(text, LONGEST_PATH);
        }
    }
    Ok(())
}
