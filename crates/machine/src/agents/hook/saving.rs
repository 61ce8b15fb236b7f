//! The hook's use of the journal: saving before a call, and comparing and reporting after it.

use sayso_model::CallResult;
use sayso_policy::{Call, Kind, visible};

use super::{Gating, Hook, Notes};
use crate::agents::payload::Payload;
use crate::journal::{Journal, Pending, Report, Session};
use crate::project::{OpenPage, digest};

impl Hook {
    pub(super) fn session(&self, payload: &Payload) -> Session {
        Session::new(self.author().name, payload.session_id.as_deref())
    }

    /// Saves what an allowed call can change. `decision` is the row of the log that allowed it, if there is one yet.
    ///
    /// If that fails the call still runs, and the person is told, unless a card has promised that undo covers it.
    pub(super) fn save(
        &self,
        gating: &Gating,
        payload: &Payload,
        pending: Pending,
        decision: Option<i64>,
    ) -> anyhow::Result<Notes> {
        let mut notes = Notes::default();
        let is_promised = pending.is_promised();
        let reports = if !pending.only_reads() {
            pending.begin(&key_of(payload), decision).map(|begun| {
                notes.for_person.extend(begun.gaps.iter().map(ToString::to_string));
                begun.reports
            })
        } else if self.author().has_after_hook {
            return Ok(notes);
        } else {
            let journal = Journal::existing(&gating.config);
            journal
                .and_then(|journal| journal.map_or(Ok(Vec::new()), |journal| journal.catch_up(&self.session(payload))))
        };
        match reports {
            Ok(reports) => {
                reports.iter().for_each(|report| deliver(gating, payload, report, CallResult::default(), &mut notes))
            }
            Err(error) if is_promised => {
                return Err(error.context("it could not be saved for undo, as its card promised"));
            }
            Err(error) => notes.for_person.push(format!("undo does not cover this call: {error:#}")),
        }
        Ok(notes)
    }

    /// Records what a call has changed, and tells the server how it ended.
    pub(super) fn after_call(&self, gating: &Gating, payload: &Payload, ending: CallResult) -> anyhow::Result<Notes> {
        let (mut notes, key) = (Notes::default(), key_of(payload));
        if matches!(payload.call.kind(), Kind::Read | Kind::Info) {
            return Ok(notes);
        }
        if let Some(page) = OpenPage::of(&payload.call, &gating.config, payload.session_id.as_deref()) {
            page.after_call(&payload.response);
        }
        let journal = Journal::existing(&gating.config)?;
        let mut reports = journal.map_or(Ok(Vec::new()), |journal| journal.end(&self.session(payload), &key))?;
        let own = reports.iter().rposition(|report| report.call == key).map(|at| reports.remove(at));
        reports.iter().for_each(|report| deliver(gating, payload, report, CallResult::default(), &mut notes));
        match own {
            Some(report) => deliver(gating, payload, &report, ending, &mut notes),
            // It only read. That it worked is not worth a request.
            None if ending.failed && payload.tool_use_id.is_some() => {
                let (session_id, tool_use_id) = (payload.session_id.clone(), payload.tool_use_id.clone());
                gating.gateway().report(CallResult { session_id, tool_use_id, ..ending });
            }
            None => {}
        }
        Ok(notes)
    }
}

fn deliver(gating: &Gating, payload: &Payload, report: &Report, ending: CallResult, notes: &mut Notes) {
    notes.for_agent.extend(report.loss().map(|loss| visible(&loss).into_owned()));
    let mut result = CallResult { decision: report.decision, changes: Some(report.changes.clone()), ..ending };
    // A call that was allowed offline has no row yet.
    if report.decision.is_none() {
        (result.session_id, result.tool_use_id) = (payload.session_id.clone(), Some(report.call.clone()));
    }
    gating.gateway().report(result);
}

/// What both hooks know a call by. Some agents give a call no id.
fn key_of(payload: &Payload) -> String {
    let subject = |call: &Call| format!("{} {:?} {:?}", call.tool, call.command(), call.paths());
    payload.tool_use_id.clone().unwrap_or_else(|| digest(subject(&payload.call).as_bytes()))
}
