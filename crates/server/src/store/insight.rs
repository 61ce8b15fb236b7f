//! Queries over many rows of the log.

use sayso_model::column::{Json, Named};
use sayso_model::from_row;
use sayso_model::{Context, Filter, ProjectId, Time};
use sayso_policy::{Call, Code, Decision, Effects};
use sqlx::any::AnyRow;
use sqlx::{FromRow, Row};

use super::log::ROW_BYTES;
use super::reader::Columns;
use super::sql::sql;
use super::{Reader, Result, Store};

/// A batch of calls ends once it holds this many bytes.
const LARGEST_BATCH: i64 = 4 << 20;

const ARE_ANSWERS: &str = "CASE WHEN waited_ms IS NULL THEN 0 ELSE 1 END AS are_answers";

/// Which of a project's rows to read.
#[derive(Clone, Copy)]
pub(crate) enum Rows {
    /// The first row of each call.
    Calls,
    /// The answers that people gave.
    Answers,
}

/// The rows to count: the latest `most` that match `filter`, of those that `reader` may read.
#[derive(Clone, Copy)]
pub(crate) struct Among<'a> {
    pub filter: &'a Filter,
    pub reader: &'a Reader,
    pub most: usize,
}

/// A logged call whose JSON is still text, so that the reader chooses which thread parses it.
pub(crate) struct StoredCall {
    pub id: i64,
    pub created_at: Time,
    pub code: Code,
    pub session_id: Option<String>,
    pub facts_id: Option<String>,
    tool_name: String,
    input: String,
    context: String,
    /// The name of the person whose agent made the call.
    pub person: Option<String>,
}

from_row!(StoredCall { id, created_at, code as Named<Code>, tool_name, input, context, person, session_id, facts_id });

impl StoredCall {
    pub fn read(&self) -> Result<(Call, Context)> {
        Ok((Call::new(&self.tool_name, serde_json::from_str(&self.input)?), serde_json::from_str(&self.context)?))
    }
}

/// The number of rows with one decision whose time starts with `period`.
pub(crate) struct Tally {
    pub(crate) period: String,
    pub decision: Decision,
    pub total: usize,
}

from_row!(Tally { period, decision as Named<Decision>, total as i64 });

/// The number of rows with the same effects and decision.
pub(crate) struct EffectTally {
    pub effects: Option<Json<Effects>>,
    pub decision: Decision,
    /// The rows answer asks, so their calls have been counted already.
    pub(crate) are_answers: bool,
    pub total: usize,
}

from_row!(EffectTally { effects, decision as Named<Decision>, are_answers as i64, total as i64 });

/// The number of one person's rows with the same decision.
pub(crate) struct PersonTally {
    pub person: Option<String>,
    pub decision: Decision,
    /// The rows answer asks, so their calls have been counted already.
    pub(crate) are_answers: bool,
    pub total: usize,
}

from_row!(PersonTally { person, decision as Named<Decision>, are_answers as i64, total as i64 });

/// The names in a row that a filter can choose by.
pub(crate) struct Names {
    pub(crate) tool_name: String,
    pub agent: String,
    pub person: Option<String>,
    pub answered_by: Option<String>,
}

from_row!(Names { tool_name, agent, person, answered_by });

impl Store {
    /// Up to `limit` rows with an id under `before`, newest first; fewer if they are long, and none only at the end.
    pub(crate) async fn stored_calls(
        &self,
        reader: &Reader,
        project: &ProjectId,
        rows: Rows,
        before: i64,
        limit: usize,
    ) -> Result<Vec<StoredCall>> {
        let condition = match rows {
            Rows::Calls => "project_id = $1 AND waited_ms IS NULL",
            // Few rows are asks, so their index is the one to walk. The `||` keeps the planner off the project's.
            Rows::Answers => "ask_id IS NOT NULL AND project_id || '' = $1 AND code IN ('approved', 'rejected')",
        };
        let readable = self.readable(reader, &Columns::of_log(self.dialect), 3);
        let clauses =
            format!("FROM tool_permission_log WHERE {condition} AND id < $2 AND id >= $3 AND {}", readable.text);
        let measure = format!("SELECT id, {ROW_BYTES} {clauses} ORDER BY id DESC LIMIT {limit}");
        let sizes: Vec<(i64, i64)> = sql(measure, &readable.after(&[project, &before, &0_i64])).all(&self.pool).await?;
        let mut bytes = 0;
        let fitting = sizes.into_iter().take_while(|(_, size)| {
            let has_room = bytes < LARGEST_BATCH;
            bytes += size;
            has_room
        });
        let Some((oldest, _)) = fitting.last() else { return Ok(Vec::new()) };
        let [person, facts_id] = ["person", "facts_id"].map(|key| self.dialect.json_field("context_json", key));
        let select = format!(
            "SELECT id, created_at, code, session_id, tool_name, input_json AS input, context_json AS context, \
             {person} AS person, {facts_id} AS facts_id {clauses} ORDER BY id DESC"
        );
        sql(select, &readable.after(&[project, &before, &oldest])).all(&self.pool).await
    }

    /// Counts the rows by the first `width` characters of their time.
    pub(crate) async fn tallies(&self, among: Among<'_>, width: usize) -> Result<Vec<Tally>> {
        let columns = format!("SUBSTR(created_at, 1, {width}) AS period, decision");
        self.grouped(among, &columns, "period, decision").await
    }

    pub(crate) async fn effect_tallies(&self, among: Among<'_>) -> Result<Vec<EffectTally>> {
        let effects = self.dialect.json_field("reason_json", "effects");
        let columns = format!("{effects} AS effects, decision, {ARE_ANSWERS}");
        self.grouped(among, &columns, "effects, decision, are_answers").await
    }

    /// This counts private calls too, so `among.filter` must not be one that a person chose.
    pub(crate) async fn person_tallies(&self, among: Among<'_>) -> Result<Vec<PersonTally>> {
        let columns =
            format!("{} AS person, decision, {ARE_ANSWERS}", self.dialect.json_field("context_json", "person"));
        let reader = &among.reader.clone().counting();
        self.grouped(Among { reader, ..among }, &columns, "person, decision, are_answers").await
    }

    pub(crate) async fn names(&self, among: Among<'_>) -> Result<Vec<Names>> {
        let columns =
            format!("tool_name, agent, {} AS person, answered_by", self.dialect.json_field("context_json", "person"));
        self.grouped(among, &columns, "tool_name, agent, person, answered_by").await
    }

    /// Each distinct value of `columns`, whose `names` those are, with the number of its rows as `total`. A value comes
    /// once for each stretch of the log that has it.
    async fn grouped<T: for<'r> FromRow<'r, AnyRow>>(
        &self,
        among: Among<'_>,
        columns: &str,
        names: &str,
    ) -> Result<Vec<T>> {
        let mut conditions = self.conditions(among.filter, among.reader).await?;
        let (mut groups, mut left) = (Vec::new(), among.most);
        while left > 0 && self.next_stretch(&mut conditions).await? {
            let select = format!(
                "SELECT {names}, COUNT(*) AS total FROM (SELECT {columns} FROM {} ORDER BY id DESC LIMIT {left}) \
                 AS latest GROUP BY {names}",
                conditions.text
            );
            let query = sql(select, &conditions.params());
            for Counted { group, total } in query.all::<Counted<T>>(&self.pool).await? {
                groups.push(group);
                left -= total;
            }
        }
        Ok(groups)
    }
}

struct Counted<T> {
    group: T,
    total: usize,
}

impl<'r, T: FromRow<'r, AnyRow>> FromRow<'r, AnyRow> for Counted<T> {
    fn from_row(row: &'r AnyRow) -> sqlx::Result<Self> {
        Ok(Self { group: T::from_row(row)?, total: row.try_get::<i64, _>("total")? as usize })
    }
}
