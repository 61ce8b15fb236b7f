//! Turns a [`Filter`] into the conditions of a query of the log.

use std::ops::Range;

use sayso_model::{Filter, IN_CONVERSATION, Time, UNNAMED_SESSION};

use super::reader::Columns;
use super::sql::{Param, sql};
use super::{Dialect, Reader, Result, Store};

/// How many ids one statement covers. A selective filter scans the whole log, which as one statement would take
/// longer than the time limit.
const STRETCH: i64 = 100_000;

/// The log and a `WHERE` clause, to follow `FROM`, with the parameters. `$1` and `$2` are the first and last id of the
/// stretch that [`Store::next_stretch`] has moved it to.
pub(super) struct Conditions {
    pub(super) text: String,
    params: Vec<Box<dyn Param + Send>>,
    /// The ids that no stretch has covered yet.
    unread: Range<i64>,
}

impl Conditions {
    /// `index` is one that SQLite must read.
    fn new(index: Option<&str>) -> Self {
        let indexed_by = index.map(|name| format!("INDEXED BY {name}")).unwrap_or_default();
        let text = format!("tool_permission_log {indexed_by} WHERE id BETWEEN $1 AND $2");
        let params: Vec<Box<dyn Param + Send>> = vec![Box::new(0_i64), Box::new(0_i64)];
        Self { text, params, unread: 0..i64::MAX }
    }

    fn and_at_least(&mut self, id: i64) {
        self.unread.start = self.unread.start.max(id);
    }

    pub(super) fn and_under(&mut self, id: i64) {
        self.unread.end = self.unread.end.min(id);
    }

    /// Adds a condition in which `?` stands for `param`, if there is one.
    pub(super) fn and(&mut self, condition: &str, param: Option<impl Param + Send + 'static>) {
        if let Some(param) = param {
            let mark = self.bind(param);
            self.text += &format!(" AND {}", condition.replace('?', &mark));
        }
    }

    /// Adds that `column` is one of `values`, of which there must be some. In `item`, `?` stands for each.
    fn and_among(&mut self, column: &str, item: &str, values: Vec<String>) {
        let items: Vec<_> = values.into_iter().map(|value| item.replace('?', &self.bind(value))).collect();
        self.text += &format!(" AND {column} IN ({})", items.join(", "));
    }

    pub(super) fn and_nothing(&mut self) {
        self.and_under(0);
    }

    fn bind(&mut self, param: impl Param + Send + 'static) -> String {
        self.params.push(Box::new(param));
        format!("${}", self.params.len())
    }

    pub(super) fn params(&self) -> Vec<&dyn Param> {
        self.params.iter().map(|param| &**param as &dyn Param).collect()
    }
}

impl Store {
    pub(super) async fn conditions(&self, filter: &Filter, reader: &Reader) -> Result<Conditions> {
        // SQLite keeps no statistics, so a `+` stops it from using the index of a less selective column.
        let skip = |is_weaker: bool| if is_weaker && self.dialect == Dialect::Sqlite { "+" } else { "" };
        let session = filter.session_id.clone().filter(|session| !session.is_empty());
        let is_few = session.is_some() || filter.ask_id.is_some() || filter.q.is_some();
        let is_of_a_kind = filter.decision.is_some() || filter.tool.is_some();
        let is_of_someone = filter.agent.is_some() || filter.person.is_some() || filter.answered_by.is_some();
        let may_read_far = (is_of_someone || filter.effect.is_some()) && !is_few;

        let mut conditions =
            Conditions::new((may_read_far && self.dialect == Dialect::Sqlite).then_some("log_in_brief"));
        conditions.and(&format!("{}project_id = ?", skip(is_few || is_of_a_kind)), filter.project.clone());
        conditions.and(&format!("{}decision = ?", skip(is_few)), filter.decision.map(|decision| decision.to_string()));
        if let Some(tool) = &filter.tool {
            conditions.and_among(&format!("{}tool_name", skip(is_few)), "?", self.spellings_of_tool(tool).await?);
        }
        if session.is_none() && filter.session_id.is_some() {
            conditions.text += " AND session_id IS NULL";
        }
        let unnamed = self.dialect.json_field("context_json", "unnamed_session");
        match session {
            Some(id) if id.starts_with(UNNAMED_SESSION) => {
                conditions.and(&format!("(session_id = ? OR session_id IS NULL AND {unnamed} = ?)"), Some(id));
            }
            named => conditions.and("session_id = ?", named),
        }
        conditions.and("ask_id = ?", filter.ask_id.clone());
        conditions.and_at_least(filter.after.map_or(0, |id| id.saturating_add(1)));
        conditions.and("LOWER(agent) = LOWER(?)", filter.agent.clone());
        let has_effect = format!("{} LIKE ?", self.dialect.json_field("reason_json", "effects"));
        conditions.and(&has_effect, filter.effect.map(|effect| format!("%\"{effect}\"%")));
        self.narrow_by_people(&mut conditions, filter).await?;
        self.narrow_by_time(&mut conditions, filter).await?;
        self.narrow_by_text(&mut conditions, filter.q.as_deref().unwrap_or_default()).await?;
        let would = format!("{} = ?", self.dialect.json_field("context_json", "would"));
        conditions.and(&would, filter.would.map(|decision| decision.to_string()));
        let readable = self.readable(reader, &Columns::of_log(self.dialect), conditions.params.len());
        conditions.text += &format!(" AND {}", readable.text);
        for value in readable.values {
            conditions.bind(value);
        }
        Ok(conditions)
    }

    /// Moves `conditions` to the newest rows that they have not covered, and returns whether there are any.
    pub(super) async fn next_stretch(&self, conditions: &mut Conditions) -> Result<bool> {
        let Range { start, end } = conditions.unread;
        let newest = "SELECT MAX(id) FROM tool_permission_log WHERE id >= $1 AND id < $2";
        let Some(last) = sql(newest, &[&start, &end]).value::<i64>(&self.pool).await? else { return Ok(false) };
        let first = start.max(last - STRETCH + 1);
        conditions.params[0] = Box::new(first);
        conditions.params[1] = Box::new(last);
        conditions.and_under(first);
        Ok(true)
    }

    /// The log's names for a tool in any letter case. Comparing in lower case would keep a query off the index.
    async fn spellings_of_tool(&self, typed: &str) -> Result<Vec<String>> {
        // Each step jumps to the next name in the index.
        let every_tool = "WITH RECURSIVE tools (name) AS (SELECT MIN(tool_name) FROM tool_permission_log UNION ALL \
            SELECT (SELECT MIN(tool_name) FROM tool_permission_log WHERE tool_name > name) FROM tools \
            WHERE name IS NOT NULL) SELECT name FROM tools WHERE name IS NOT NULL";
        Ok(spellings(typed, sql(every_tool, &[]).values(&self.pool).await?))
    }

    async fn narrow_by_people(&self, conditions: &mut Conditions, filter: &Filter) -> Result<()> {
        let person = self.dialect.json_field("context_json", "person");
        for (column, typed) in [(person.as_str(), &filter.person), ("answered_by", &filter.answered_by)] {
            let Some(typed) = typed else { continue };
            // SQLite lowers only ASCII, so the name is looked up too.
            let names = spellings(typed, sql("SELECT name FROM people", &[]).values(&self.pool).await?);
            let as_logged = names.into_iter().flat_map(|name| [format!("{name}{IN_CONVERSATION}"), name]);
            conditions.and_among(&format!("LOWER({column})"), "LOWER(?)", as_logged.collect());
        }
        Ok(())
    }

    /// Every index of the log ends in the id, so each time is turned into one.
    async fn narrow_by_time(&self, conditions: &mut Conditions, filter: &Filter) -> Result<()> {
        if let Some(since) = &filter.since {
            conditions.and_at_least(self.first_row_from(since).await?);
        }
        if let Some(until) = &filter.until {
            conditions.and_under(self.first_row_from(until).await?);
        }
        Ok(())
    }

    /// The id of the first row at or after that time, or an id past all rows.
    async fn first_row_from(&self, time: &Time) -> Result<i64> {
        let first = "SELECT id FROM tool_permission_log WHERE created_at >= $1 ORDER BY created_at LIMIT 1";
        Ok(sql(first, &[time]).value(&self.pool).await?.unwrap_or(i64::MAX))
    }
}

/// Those of `known` that are `typed` in any letter case or, if there are none, `typed` itself.
fn spellings(typed: &str, mut known: Vec<String>) -> Vec<String> {
    let sought = typed.to_lowercase();
    known.retain(|name| name.to_lowercase() == sought);
    if known.is_empty() { vec![typed.into()] } else { known }
}
