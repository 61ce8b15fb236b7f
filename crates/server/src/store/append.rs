//! Appends a group of rows to the log, and moves its head.

use sayso_model::Time;
use sqlx::Any;
use sqlx::pool::PoolConnection;

use super::log::COLUMNS;
use super::sql::{Param, sql};
use super::{Dialect, Head, Result, Row, Store, Tx, chain};

const HEAD_IS_AS_EXPECTED: &str = "epoch = ? AND last_hash = ?";

impl Store {
    /// For SQLite: a whole transaction in one trip to the database's thread. It gives the head after the rows, or none
    /// if the head was not `head`.
    pub(super) async fn append_alone(&self, head: &Head, mut rows: Vec<&mut Row>) -> Result<Option<Head>> {
        let after = chain_to(head, &mut rows);
        let _turn = self.turn_to_write().await?;
        let (values, mut params) = values_of(self.dialect, &rows);
        params.extend([&head.epoch as &dyn Param, &head.last_hash]);
        params.extend([&after.last_id as &dyn Param, &after.last_hash, &head.epoch, &head.last_hash]);
        // `OR ROLLBACK` spares SQLite a journal for the statement. With EXISTS, it would prepare it again for each use.
        let transaction = format!(
            "BEGIN IMMEDIATE; \
             INSERT OR ROLLBACK INTO tool_permission_log ({COLUMNS}) {values} AND (SELECT {HEAD_IS_AS_EXPECTED} FROM head); \
             UPDATE head SET last_id = ?, last_hash = ? WHERE {HEAD_IS_AS_EXPECTED} RETURNING last_id; COMMIT"
        );
        let mut connection = MidTransaction { connection: self.writing.acquire().await?, has_ended: false };
        let moved: Option<i64> = sql(transaction, &params).value(&mut *connection.connection).await?;
        connection.has_ended = true;
        Ok(moved.map(|_| after))
    }
}

impl Tx {
    pub(super) async fn append(&mut self, mut rows: Vec<&mut Row>) -> Result<Head> {
        let after = chain_to(&self.head, &mut rows);
        let (values, params) = values_of(self.store.dialect, &rows);
        let insert = sql(format!("INSERT INTO tool_permission_log ({COLUMNS}) {values}"), &params);
        insert.run(self.conn()).await?;
        let move_head = "UPDATE head SET epoch = $1, last_id = $2, last_hash = $3";
        sql(move_head, &[&after.epoch, &after.last_id, &after.last_hash]).run(self.conn()).await?;
        Ok(after)
    }
}

/// The pool knows nothing of a transaction that a statement began, so a connection that may be in one is closed.
struct MidTransaction {
    connection: PoolConnection<Any>,
    has_ended: bool,
}

impl Drop for MidTransaction {
    fn drop(&mut self) {
        if !self.has_ended {
            self.connection.close_on_drop();
        }
    }
}

/// Gives each row its id, time and hash, and returns the head after them.
fn chain_to(head: &Head, rows: &mut [&mut Row]) -> Head {
    let (mut after, now) = (head.clone(), jiff::Timestamp::now());
    for row in rows {
        row.id = after.last_id + 1;
        // A microsecond apart, so that sorting by time keeps a group's order.
        row.created_at = Time::from(now + jiff::SignedDuration::from_micros(after.last_id - head.last_id)).to_string();
        row.hash = chain::hash(&after.last_hash, row);
        after.last_id = row.id;
        after.last_hash.clone_from(&row.hash);
    }
    after
}

/// A query for the rows that ends in a condition, and its parameters.
fn values_of<'a>(dialect: Dialect, rows: &'a [&mut Row]) -> (String, Vec<&'a dyn Param>) {
    let mut params: Vec<&dyn Param> =
        rows.iter().flat_map(|row| row.cells().into_iter().chain([&row.hash as _])).collect();
    // Filling up to a power of two with empty rows keeps the prepared statements few.
    let (width, count) = (params.len() / rows.len(), rows.len().next_power_of_two());
    while params.len() < width * count {
        params.push(params[params.len() - width].null());
    }
    let mut text = String::from("SELECT * FROM (VALUES (");
    for place in 0..params.len() {
        if place > 0 {
            text += if place % width == 0 { "),(" } else { "," };
        }
        match dialect {
            // SQLite finds a numbered parameter by linear search.
            Dialect::Sqlite => text.push('?'),
            Dialect::Postgres => text += &format!("${}", place + 1),
        }
    }
    (text + ")) AS added WHERE column1 IS NOT NULL", params)
}
