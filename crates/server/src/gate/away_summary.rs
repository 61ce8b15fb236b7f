//! What a person's agents did while they were away, from the log and the results that hooks reported.

use std::collections::{BTreeMap, HashMap, HashSet};

use sayso_model::{
    Absence, AwaySummary, CHANGING_EFFECTS, CallResult, CallSummary, Entry, Filter, LostWork, Missed, Paths, ProjectId,
    SessionSummary, summary,
};
use sayso_policy::{Call, Code, Decision, Effect};

use super::Gate;
use crate::error::Result;
use crate::store::{LongRows, Reader};

const ROWS_AT_ONCE: usize = 500;
const MOST_ROWS: usize = 50_000;

/// The paths that a session's calls reported under one verb.
#[derive(Default)]
struct PathSet {
    /// Each with its place in the order of arrival.
    listed: BTreeMap<String, usize>,
    /// A report names only its first paths, so the rest may be counted more than once.
    unlisted: usize,
}

impl PathSet {
    fn add(&mut self, paths: &Paths) {
        self.unlisted += paths.count.saturating_sub(paths.first.len());
        for path in &paths.first {
            let place = self.listed.len();
            self.listed.entry(path.clone()).or_insert(place);
        }
    }

    fn into_paths(self) -> Paths {
        let mut listed = Vec::from_iter(self.listed);
        listed.sort_by_key(|(_, place)| *place);
        let paths = Paths::from_iter(listed.into_iter().map(|(path, _)| path));
        Paths { count: paths.count + self.unlisted, ..paths }
    }
}

/// One session's summary, while its rows are read newest first.
#[derive(Default)]
struct Tally {
    latest_row: i64,
    agent: String,
    machine: Option<String>,
    calls: usize,
    made: PathSet,
    changed: PathSet,
    deleted: PathSet,
    unreported: usize,
    lost: Vec<LostWork>,
    published: Vec<CallSummary>,
    refused: Vec<CallSummary>,
    /// The calls that were stopped at the agent's own prompt. The row that had allowed each is still to be read.
    stopped_at_prompt: HashSet<String>,
}

impl Tally {
    /// `waiting` has the text of each call that is listed under Missed.
    fn see(&mut self, entry: Entry, result: Option<&CallResult>, waiting: &HashSet<String>) {
        let Entry { id, agent, machine, tool, input, verdict, waited_ms, context, .. } = entry;
        if self.latest_row == 0 {
            (self.latest_row, self.agent, self.machine) = (id, agent, machine);
        }
        // An ask, its answer and the agent's own prompt are one call.
        self.calls += usize::from(waited_ms.is_none() && !context.prompting);
        let failed = result.is_some_and(|result| result.failed || result.exit_status.is_some_and(|status| status != 0));
        let call = CallSummary { id, text: summary(&Call::new(tool, input)), reason: verdict.reason, times: 1, failed };
        if context.prompting && verdict.decision == Decision::Deny {
            self.stopped_at_prompt.insert(call.text.clone());
        }
        match verdict.decision {
            Decision::Ask => {}
            Decision::Allow if result.is_none() && (context.prompting || self.stopped_at_prompt.remove(&call.text)) => {
            }
            Decision::Deny if verdict.code == Code::Timeout && waiting.contains(&call.text) => {}
            Decision::Deny => count_in(&mut self.refused, call),
            Decision::Allow => {
                match result.and_then(|result| result.changes.as_ref()) {
                    Some(changes) => {
                        self.made.add(&changes.made);
                        self.changed.add(&changes.changed);
                        self.deleted.add(&changes.deleted);
                        if changes.lost.count > 0 {
                            let (paths, undo_id) = (changes.lost.clone(), changes.undo_id.clone());
                            self.lost.push(LostWork { call: call.clone(), paths, undo_id });
                        }
                    }
                    None if CHANGING_EFFECTS.iter().any(|effect| verdict.effects.contains(*effect)) => {
                        self.unreported += 1
                    }
                    None => {}
                }
                if verdict.effects.contains(Effect::Publish) {
                    count_in(&mut self.published, call);
                }
            }
        }
    }
}

fn count_in(calls: &mut Vec<CallSummary>, call: CallSummary) {
    match calls.iter_mut().find(|known| (&known.text, known.failed) == (&call.text, call.failed)) {
        Some(known) => known.times += 1,
        None => calls.push(call),
    }
}

impl Gate {
    pub(super) async fn summarise(&self, reader: Reader, absence: Absence) -> Result<AwaySummary> {
        let (whole_reader, reader) = (&reader, &reader.clone().of_own_agents());
        let waiting = self.store.missed_asks(reader).await?;
        let text_of = |Missed { ask, .. }: &Missed| summary(&Call::new(&ask.tool, ask.input.clone()));
        let waiting_texts = HashSet::from_iter(waiting.iter().map(text_of));

        let filter =
            &Filter { since: Some(absence.since.clone()), until: Some(absence.until.clone()), ..Filter::default() };
        let mut tallies = HashMap::<(ProjectId, String), Tally>::new();
        let (mut before, mut rows) = (Some(i64::MAX), 0);
        while before.is_some() && rows < MOST_ROWS {
            let page = self.store.page(filter, reader, before, ROWS_AT_ONCE, LongRows::Clipped).await?;
            let ids = Vec::from_iter(page.items.iter().map(|entry| entry.id));
            let results = self.results_for(reader, &ids).await?;
            (before, rows) = (page.next_cursor.and(ids.last().copied()), rows + ids.len());
            for entry in page.items {
                let session = entry.session_id.clone().or_else(|| entry.context.unnamed_session.clone());
                let (key, result) = ((entry.project_id.clone(), session.unwrap_or_default()), results.get(&entry.id));
                tallies.entry(key).or_default().see(entry, result, &waiting_texts);
            }
        }

        let mut tallies = Vec::from_iter(tallies);
        tallies.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.latest_row));
        let (projects, mut sessions) = (self.store.projects().await?, Vec::new());
        for ((project_id, session_id), mut tally) in tallies {
            let session = self.store.session(whole_reader, &project_id, &session_id).await?;
            let (directory, prompt) = session.map(|session| (session.directory, session.prompt)).unwrap_or_default();
            let project = projects.iter().find(|project| project.id == project_id).map(|project| project.name.clone());
            // To the person who comes back, a file that was made and then changed is a new file.
            tally.changed.listed.retain(|path, _| !tally.made.listed.contains_key(path));
            sessions.push(SessionSummary {
                project_id,
                project: project.unwrap_or_default(),
                session_id,
                agent: tally.agent,
                machine: tally.machine,
                directory,
                prompt,
                calls: tally.calls,
                made: tally.made.into_paths(),
                changed: tally.changed.into_paths(),
                deleted: tally.deleted.into_paths(),
                unreported: tally.unreported,
                lost: tally.lost,
                published: tally.published,
                refused: tally.refused,
            });
        }
        Ok(AwaySummary { absence, sessions, waiting, cut_short: before.is_some() })
    }
}
