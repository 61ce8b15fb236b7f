//! Appends a group of rows to the log, and moves its head.

use sayso_model::Time;

use super::log::COLUMNS;
use super::sql::{Param, sql};
use super::{Dialect, Head, Result, Row, Tx, chain};

impl Tx {
    pub(super) async fn append(&mut self, mut rows: Vec<&mut Row>) -> Result<()> {
        let after = chain_to(&self.head, &mut rows);
        let (values, params) = values_of(self.store.dialect, &rows);
        let insert = sql(format!("INSERT INTO tool_permission_log ({COLUMNS}) {values}"), &params);
        insert.run(self.conn()).await?;
        let move_head = "UPDATE head SET epoch = $1, last_id = $2, last_hash = $3";
        sql(move_head, &[&after.epoch, &after.last_id, &after.last_hash]).run(self.conn()).await.map(drop)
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

/// A query that selects the rows, and its parameters.
fn values_of<'a>(dialect: Dialect, rows: &'a [&mut Row]) -> (String, Vec<&'a dyn Param>) {
    let mut params: Vec<&dyn Param> =
        rows.iter().flat_map(|row| row.cells().into_iter().chain([&row.hash as _])).collect();
    // Padding to a power of two with null rows keeps the number of prepared statements small.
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
