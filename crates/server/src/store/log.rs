//! The rows of `tool_permission_log`, and reading them.

use std::borrow::Cow;

use sayso_model::from_row;
use sayso_model::{AskId, Context, Entry, Filter, Page, PersonId, ProjectId, Time};
use serde::{Deserialize, Serialize};

use super::search::searchable;
use super::sql::{Param, json, sql};
use super::{Reader, Result, Store};

/// The columns in the order of [`Row::cells`], then the hash.
pub(super) const COLUMNS: &str = "id, created_at, project_id, agent, session_id, tool_use_id, tool_name, decision, \
    code, reason_json, input_json, context_json, policy_revision, ask_id, answered_by, answered_by_id, waited_ms, \
    words, hash";

/// The size of a row, which neither database has to read the row for.
pub(super) const ROW_BYTES: &str = "OCTET_LENGTH(input_json) + OCTET_LENGTH(reason_json) + OCTET_LENGTH(context_json)";
const LONG_ROW: i64 = 32 * 1024;
const LARGEST_PAGE: i64 = 8 << 20;

/// A row exactly as it is stored, which is what the chain hashes.
#[derive(Debug, Clone)]
pub struct Row {
    pub(super) id: i64,
    pub(super) created_at: String,
    pub(super) project_id: ProjectId,
    agent: String,
    pub(super) session_id: Option<String>,
    pub(super) tool_use_id: Option<String>,
    tool_name: String,
    pub(super) decision: String,
    code: String,
    reason_json: String,
    pub(super) input_json: String,
    context_json: String,
    policy_revision: i64,
    ask_id: Option<AskId>,
    answered_by: Option<String>,
    answered_by_id: Option<PersonId>,
    waited_ms: Option<i64>,
    words: String,
    pub(super) hash: String,
}

from_row!(Row {
    id,
    created_at,
    project_id,
    agent,
    session_id,
    tool_use_id,
    tool_name,
    decision,
    code,
    reason_json,
    input_json,
    context_json,
    policy_revision,
    ask_id,
    answered_by,
    answered_by_id,
    waited_ms,
    words,
    hash
});

/// What `context_json` holds. People check the chain with programs of their own, so a row gains keys and never columns.
#[derive(Serialize, Deserialize)]
struct StoredContext<'a> {
    #[serde(flatten)]
    context: Cow<'a, Context>,
    person: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<String>,
}

impl Row {
    /// The writer gives it its id, time and hash.
    pub fn new(entry: &Entry, answered_by_id: Option<PersonId>) -> Self {
        Self {
            id: 0,
            created_at: String::new(),
            project_id: entry.project_id.clone(),
            agent: entry.agent.clone(),
            session_id: entry.session_id.clone(),
            tool_use_id: entry.tool_use_id.clone(),
            tool_name: entry.tool.clone(),
            decision: entry.verdict.decision.to_string(),
            code: entry.verdict.code.to_string(),
            reason_json: json(&entry.verdict),
            input_json: json(&entry.input),
            context_json: json(&StoredContext {
                context: Cow::Borrowed(&entry.context),
                person: entry.person.clone(),
                machine: entry.machine.clone(),
            }),
            policy_revision: entry.policy_revision,
            ask_id: entry.ask_id.clone(),
            answered_by: entry.answered_by.clone(),
            answered_by_id,
            waited_ms: entry.waited_ms,
            words: searchable(&entry.tool, &entry.input),
            hash: String::new(),
        }
    }

    /// Every column but the hash. Stored chains depend on this order.
    pub(super) fn cells(&self) -> [&dyn Param; 18] {
        [
            &self.id,
            &self.created_at,
            &self.project_id,
            &self.agent,
            &self.session_id,
            &self.tool_use_id,
            &self.tool_name,
            &self.decision,
            &self.code,
            &self.reason_json,
            &self.input_json,
            &self.context_json,
            &self.policy_revision,
            &self.ask_id,
            &self.answered_by,
            &self.answered_by_id,
            &self.waited_ms,
            &self.words,
        ]
    }

    fn into_entry(self) -> Result<Entry> {
        let StoredContext { context, person, machine } = serde_json::from_str(&self.context_json)?;
        Ok(Entry {
            id: self.id,
            created_at: Time::try_from(self.created_at).map_err(super::Error)?,
            project_id: self.project_id,
            agent: self.agent,
            person,
            machine,
            session_id: self.session_id,
            tool_use_id: self.tool_use_id,
            tool: self.tool_name,
            input: serde_json::from_str(&self.input_json)?,
            context: context.into_owned(),
            verdict: serde_json::from_str(&self.reason_json)?,
            policy_revision: self.policy_revision,
            ask_id: self.ask_id,
            answered_by: self.answered_by,
            waited_ms: self.waited_ms,
        })
    }
}

/// What to do with the rows of a page that are longer than [`LONG_ROW`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LongRows {
    /// The page ends early if they come to more than [`LARGEST_PAGE`].
    Whole,
    Clipped,
}

impl Store {
    /// Up to `limit` rows with an id under `before`, newest first.
    pub(crate) async fn page(
        &self,
        filter: &Filter,
        reader: &Reader,
        before: Option<i64>,
        limit: usize,
        long_rows: LongRows,
    ) -> Result<Page> {
        let mut conditions = self.conditions(filter, reader).await?;
        conditions.and_under(before.unwrap_or(i64::MAX));
        let select = format!("SELECT id, {ROW_BYTES} FROM {} ORDER BY id DESC LIMIT {}", conditions.text, limit + 1);
        let mut sizes: Vec<(i64, i64)> = Vec::new();
        while sizes.len() <= limit && self.next_stretch(&mut conditions).await? {
            let query = sql(&select, &conditions.params());
            sizes.extend(query.all::<(i64, i64)>(&self.pool).await?);
        }
        let (found, mut bytes) = (sizes.len(), 0);
        sizes.truncate(limit);
        sizes.retain(|(_, size)| {
            let has_room = bytes < LARGEST_PAGE;
            bytes += if *size > LONG_ROW && long_rows == LongRows::Whole { *size } else { 0 };
            has_room
        });
        let next_cursor = sizes.last().filter(|_| found > sizes.len()).map(|(id, _)| id.to_string());
        Ok(Page { items: self.entries(&sizes, long_rows).await?, next_cursor })
    }

    /// The rows with those ids and sizes, newest first. Long ones are read one at a time.
    async fn entries(&self, sizes: &[(i64, i64)], long_rows: LongRows) -> Result<Vec<Entry>> {
        let ids = |long: bool| sizes.iter().filter(move |(_, size)| (*size > LONG_ROW) == long).map(|(id, _)| *id);
        let among = format!(
            "WHERE id IN (WITH given (id) AS ({}) SELECT CAST(id AS BIGINT) FROM given)",
            self.dialect.items_of("$1")
        );
        let mut entries = self.entries_where(&among, &[&json(&Vec::from_iter(ids(false)))]).await?;
        for id in Vec::from_iter(ids(true)) {
            let Some(mut entry) = self.entry(id).await? else { continue };
            if long_rows == LongRows::Clipped {
                entry.clip();
            }
            entries.push(entry);
        }
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.id));
        Ok(entries)
    }

    pub async fn entry(&self, id: i64) -> Result<Option<Entry>> {
        Ok(self.entries_where("WHERE id = $1", &[&id]).await?.pop())
    }

    /// An ask's own row or, once it is settled, its answer's.
    pub(crate) async fn latest_of_ask(&self, ask: &AskId) -> Result<Option<Entry>> {
        // The `+ 0` keeps the planners on the index of asks, where they would walk the ids from the end.
        let latest = "WHERE id = (SELECT MAX(id + 0) FROM tool_permission_log WHERE ask_id = $1)";
        Ok(self.entries_where(latest, &[ask]).await?.pop())
    }

    async fn entries_where(&self, clauses: &str, params: &[&dyn Param]) -> Result<Vec<Entry>> {
        let rows = self.rows_where(clauses, params).await?;
        let mut entries = rows.into_iter().map(Row::into_entry).collect::<Result<Vec<_>>>()?;
        // Version 0.2.0 logged only the name of a call's person, and in the catch-all the rights to a row go by the id.
        let lacks_id = |entry: &Entry| entry.project_id.is_catch_all() && entry.context.person_id.is_none();
        if entries.iter().any(lacks_id) {
            let names: Vec<(String, PersonId)> =
                sql("SELECT name, person_id FROM earlier_names", &[]).all(&self.pool).await?;
            for entry in entries.iter_mut().filter(|entry| lacks_id(entry)) {
                let found = names.iter().find(|(name, _)| entry.person.as_ref() == Some(name));
                entry.context.person_id = found.map(|(_, id)| id.clone());
            }
        }
        Ok(entries)
    }

    pub(super) async fn rows_where(&self, clauses: &str, params: &[&dyn Param]) -> Result<Vec<Row>> {
        sql(format!("SELECT {COLUMNS} FROM tool_permission_log {clauses}"), params).all(&self.pool).await
    }
}
