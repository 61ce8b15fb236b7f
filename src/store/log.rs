//! The rows of `tool_permission_log`, and reading them.

use serde::Deserialize;

use super::search::searchable;
use super::sql::{Param, json, sql};
use super::{Dialect, Result, Store};
use crate::model::{AskId, Entry, Filter, PersonId, ProjectId, Time};

/// The columns in the order of [`Row::cells`], then the hash.
pub(super) const COLUMNS: &str = "id, created_at, project_id, agent, session_id, tool_use_id, tool_name, decision, \
    code, reason_json, input_json, context_json, policy_revision, ask_id, answered_by, answered_by_id, waited_ms, \
    words, hash";

/// A row exactly as it is stored, which is what the chain hashes.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Row {
    pub(super) id: i64,
    pub(super) created_at: Time,
    project_id: ProjectId,
    agent: String,
    session_id: Option<String>,
    tool_use_id: Option<String>,
    tool_name: String,
    decision: String,
    code: String,
    reason: String,
    input: String,
    context: String,
    policy_revision: i64,
    ask_id: Option<AskId>,
    answered_by: Option<String>,
    answered_by_id: Option<PersonId>,
    waited_ms: Option<i64>,
    words: String,
    pub(super) hash: String,
}

impl Row {
    /// The writer gives it its id, time and hash.
    pub(crate) fn new(entry: &Entry, answered_by_id: Option<PersonId>) -> Self {
        Self {
            id: 0,
            created_at: entry.created_at.clone(),
            project_id: entry.project_id.clone(),
            agent: entry.agent.clone(),
            session_id: entry.session_id.clone(),
            tool_use_id: entry.tool_use_id.clone(),
            tool_name: entry.tool.clone(),
            decision: entry.verdict.decision.to_string(),
            code: entry.verdict.code.to_string(),
            reason: json(&entry.verdict),
            input: json(&entry.input),
            context: json(&entry.context),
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
            &self.reason,
            &self.input,
            &self.context,
            &self.policy_revision,
            &self.ask_id,
            &self.answered_by,
            &self.answered_by_id,
            &self.waited_ms,
            &self.words,
        ]
    }

    fn into_entry(self) -> Result<Entry> {
        Ok(Entry {
            id: self.id,
            created_at: self.created_at,
            project_id: self.project_id,
            agent: self.agent,
            person: None,
            machine: None,
            session_id: self.session_id,
            tool_use_id: self.tool_use_id,
            tool: self.tool_name,
            input: serde_json::from_str(&self.input)?,
            context: serde_json::from_str(&self.context)?,
            verdict: serde_json::from_str(&self.reason)?,
            policy_revision: self.policy_revision,
            ask_id: self.ask_id,
            answered_by: self.answered_by,
            waited_ms: self.waited_ms,
        })
    }
}

/// The conditions of a [`Filter`], with their parameters.
pub(super) struct Conditions {
    pub(super) text: String,
    params: Vec<Box<dyn Param + Send>>,
}

impl Conditions {
    /// Adds a condition in which `?` stands for `param`.
    pub(super) fn and(&mut self, condition: &str, param: Option<impl Param + Send + 'static>) {
        if let Some(param) = param {
            self.params.push(Box::new(param));
            self.text += &format!(" AND {}", condition.replace('?', &format!("${}", self.params.len())));
        }
    }

    pub(super) fn params(&self) -> Vec<&dyn Param> {
        self.params.iter().map(|param| &**param as &dyn Param).collect()
    }
}

impl Store {
    /// Up to `limit` rows with an id under `before`, newest first. `projects` is all that the reader may see.
    pub(crate) async fn entries(
        &self,
        filter: &Filter,
        projects: Option<&[ProjectId]>,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        let mut conditions = self.conditions(filter, projects).await?;
        conditions.and("id < ?", before);
        let clauses = format!("WHERE {} ORDER BY id DESC LIMIT {limit}", conditions.text);
        let params = conditions.params();
        self.entries_where(&clauses, &params).await
    }

    pub(crate) async fn entry(&self, id: i64) -> Result<Option<Entry>> {
        Ok(self.entries_where("WHERE id = $1", &[&id]).await?.pop())
    }

    /// An ask's row, then its answer's if it has one.
    pub(crate) async fn entries_of_ask(&self, ask: &AskId) -> Result<Vec<Entry>> {
        self.entries_where("WHERE ask_id = $1 ORDER BY id", &[ask]).await
    }

    /// The first `limit` asks and answers with an id over `after` and up to `last`, oldest first.
    pub(crate) async fn asks_and_answers(&self, after: i64, last: i64, limit: usize) -> Result<Vec<Entry>> {
        let clauses = format!("WHERE ask_id IS NOT NULL AND id > $1 AND id <= $2 ORDER BY id LIMIT {limit}");
        self.entries_where(&clauses, &[&after, &last]).await
    }

    pub(super) async fn conditions(&self, filter: &Filter, projects: Option<&[ProjectId]>) -> Result<Conditions> {
        let mut conditions = Conditions { text: "1 = 1".into(), params: Vec::new() };
        // SQLite keeps no statistics, so a `+` takes it off the index of a column that says less than another does.
        let skip = |is_weaker: bool| if is_weaker && self.dialect == Dialect::Sqlite { "+" } else { "" };
        let is_few = filter.session_id.is_some() || filter.ask_id.is_some() || filter.q.is_some();
        let is_of_a_kind = filter.decision.is_some() || filter.tool.is_some();
        conditions.and(&format!("{}project_id = ?", skip(is_few || is_of_a_kind)), filter.project.clone());
        conditions.and(&format!("{}decision = ?", skip(is_few)), filter.decision.map(|decision| decision.to_string()));
        conditions.and(&format!("{}tool_name = ?", skip(is_few)), filter.tool.clone());
        conditions.and("agent = ?", filter.agent.clone());
        conditions.and("session_id = ?", filter.session_id.clone());
        conditions.and("ask_id = ?", filter.ask_id.clone());
        conditions.and("id > ?", filter.after);

        match filter.q.as_deref().filter(|text| !text.trim().is_empty()).map(|text| self.search(text)) {
            Some(Some((condition, query))) => {
                self.index_words(1).await?;
                conditions.and(condition, Some(query));
            }
            // Punctuation is not indexed, so it is never found.
            Some(None) => conditions.text += " AND 1 = 0",
            None => {}
        }
        let among = match self.dialect {
            Dialect::Sqlite => "+project_id IN (SELECT value FROM json_each(?))",
            Dialect::Postgres => "project_id IN (SELECT json_array_elements_text(CAST(? AS json)))",
        };
        conditions.and(among, projects.map(|projects| json(&projects)));
        Ok(conditions)
    }

    pub(super) async fn entries_where(&self, clauses: &str, params: &[&dyn Param]) -> Result<Vec<Entry>> {
        self.rows_where(clauses, params).await?.into_iter().map(Row::into_entry).collect()
    }

    pub(super) async fn rows_where(&self, clauses: &str, params: &[&dyn Param]) -> Result<Vec<Row>> {
        // The aliases keep the JSON as the text that was hashed.
        let columns = ["reason", "input", "context"].iter().fold(COLUMNS.to_owned(), |all, name| {
            all.replace(&format!("{name}_json"), &format!("{name}_json AS {name}"))
        });
        sql(format!("SELECT {columns} FROM tool_permission_log {clauses}"), params).all(&self.pool).await
    }
}
