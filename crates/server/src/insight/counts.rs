//! Counts of the log's rows: over time, by effect, and the names that occur in them.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use sayso_model::{CallCount, Filter, IN_CONVERSATION, ProjectId, Role, Time};
use sayso_policy::{Decision, Effect};

use super::Insight;
use crate::accounts::Caller;
use crate::error::Result;
use crate::store::insight::{Among, EffectTally, Tally};

/// Bounds the cost of a count that is made again at each decision, however long the log is.
pub const MOST_CHARTED: usize = 100_000;
/// How many of the latest rows a filter's choices come from.
const ROWS_FOR_CHOICES: usize = 2000;

/// The length of a timestamp's text up to its minute or its hour, and the suffix that makes that a timestamp again.
const MINUTE: (usize, &str) = ("2026-01-31T09:30".len(), ":00Z");
const HOUR: (usize, &str) = ("2026-01-31T09".len(), ":00:00Z");

pub struct Timeline {
    /// Oldest first. Each has a count for each of `Decision::ALL`.
    pub bars: Vec<[usize; 3]>,
    /// Only the latest [`MOST_CHARTED`] rows were counted.
    pub cut_short: bool,
}

/// The calls of a period. An ask and its answer are one call.
#[derive(Default)]
pub struct Digest {
    pub calls: usize,
    pub asked: usize,
    /// By the policy, by a person, or for want of an answer.
    pub denied: usize,
    pub effects: BTreeMap<Effect, Count>,
}

#[derive(Default, Clone, Copy)]
pub struct Count {
    pub calls: usize,
    pub asked: usize,
}

/// What a filter can offer to choose from, each list in order.
pub struct Choices {
    pub tools: Vec<String>,
    pub agents: Vec<String>,
    pub people: Vec<String>,
    pub answerers: Vec<String>,
}

impl Insight {
    /// The rows that match `filter`, counted in `bars` periods from `start`. That must be a whole minute, and a whole
    /// hour if a bar is whole hours.
    pub async fn timeline(
        &self,
        caller: &Caller,
        filter: &Filter,
        start: &Time,
        minutes_a_bar: u32,
        bars: u32,
    ) -> Result<Timeline> {
        let reader = &caller.reader(filter.project.as_ref())?;
        let filter = &Filter { since: filter.since.clone().max(Some(start.clone())), ..filter.clone() };
        let (width, rest) = if minutes_a_bar.is_multiple_of(60) { HOUR } else { MINUTE };
        let tallies = self.store.tallies(Among { filter, reader, most: MOST_CHARTED }, width).await?;

        let cut_short = tallies.iter().map(|tally| tally.total).sum::<usize>() == MOST_CHARTED;
        let place_of = |period: String| {
            let after = (period + rest).parse::<Timestamp>().ok()?.duration_since(start.timestamp());
            usize::try_from(after.as_mins()).ok()?.checked_div(minutes_a_bar as usize)
        };
        let mut bars = vec![[0; 3]; bars as usize];
        for Tally { period, decision, total } in tallies {
            if let Some(bar) = place_of(period).and_then(|place| bars.get_mut(place)) {
                bar[decision as usize] += total;
            }
        }
        Ok(Timeline { bars, cut_short })
    }

    /// Of one project, or of all that the caller may read; from at most the latest [`MOST_CHARTED`] rows.
    pub async fn digest(&self, caller: &Caller, project: Option<&ProjectId>, since: &Time) -> Result<Digest> {
        let reader = &caller.reader(project)?;
        let filter = &Filter { project: project.cloned(), since: Some(since.clone()), ..Filter::default() };
        let among = Among { filter, reader, most: MOST_CHARTED };
        let mut digest = Digest::default();
        for EffectTally { effects, decision, are_answers, total } in self.store.effect_tallies(among).await? {
            digest.denied += if decision == Decision::Deny { total } else { 0 };
            if are_answers {
                continue;
            }
            let asked = if decision == Decision::Ask { total } else { 0 };
            digest.calls += total;
            digest.asked += asked;
            for effect in effects.map(|column| column.0).unwrap_or_default().iter() {
                let count = digest.effects.entry(effect).or_default();
                count.calls += total;
                count.asked += asked;
            }
        }
        Ok(digest)
    }

    /// How many calls each person's agents made in the catch-all in the last week, private ones too; by name.
    pub async fn catch_all_counts(&self, caller: &Caller) -> Result<Vec<CallCount>> {
        let project = ProjectId::catch_all();
        caller.in_project(&project, Role::Owner)?;
        let reader = &caller.reader(None)?;
        let filter =
            &Filter { project: Some(project), since: Some(Time::in_seconds(-7 * 86_400)), ..Filter::default() };
        let mut counts = BTreeMap::<String, CallCount>::new();
        for tally in self.store.person_tallies(Among { filter, reader, most: MOST_CHARTED }).await? {
            let person = tally.person.unwrap_or_default();
            let count = counts.entry(person.clone()).or_insert_with(|| CallCount { person, ..CallCount::default() });
            count.calls += if tally.are_answers { 0 } else { tally.total };
            count.asked += if tally.decision == Decision::Ask { tally.total } else { 0 };
            count.denied += if tally.decision == Decision::Deny { tally.total } else { 0 };
        }
        Ok(counts.into_values().collect())
    }

    /// The names in the latest rows that the caller may read, and those of everyone who shares a project with them.
    pub async fn choices(&self, caller: &Caller) -> Result<Choices> {
        let reader = &caller.reader(None)?;
        let among = Among { filter: &Filter::default(), reader, most: ROWS_FOR_CHOICES };
        let rows = self.store.names(among).await?;
        let mut people = self.store.people().await?;
        let own = &caller.person()?.roles;
        people.retain(|person| {
            own.everywhere.is_some() || own.projects.keys().any(|id| person.roles.in_project(id).is_some())
        });
        let names = || people.iter().map(|person| person.name.as_str());
        let answerers = rows.iter().filter_map(|row| row.answered_by.as_deref());
        Ok(Choices {
            tools: distinct(rows.iter().map(|row| row.tool_name.as_str())),
            agents: distinct(rows.iter().map(|row| row.agent.as_str())),
            people: distinct(rows.iter().filter_map(|row| row.person.as_deref()).chain(names())),
            answerers: distinct(answerers.map(|name| name.trim_end_matches(IN_CONVERSATION)).chain(names())),
        })
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    BTreeSet::from_iter(names).into_iter().map(String::from).collect()
}
