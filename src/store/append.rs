//! The one statement that appends a group of rows to the log.

use super::log::COLUMNS;
use super::sql::{Param, Sql, sql};
use super::{Dialect, Head, Row, chain};
use crate::model::Time;

/// Lets one statement append to the log in SQLite. It belongs to the writing connection, and is not in the file.
pub(super) const ADVANCE_HEAD: &str = "CREATE TEMP TRIGGER advance_head AFTER INSERT ON tool_permission_log \
    BEGIN UPDATE head SET last_id = new.id, last_hash = new.hash; END";

/// Chains the rows to `head`. It gives the statement that writes them if the head is still that, and the head after.
pub(super) fn append(dialect: Dialect, head: &Head, mut rows: Vec<&mut Row>) -> (Sql, Head) {
    let (mut after, now) = (head.clone(), jiff::Timestamp::now());
    for row in &mut rows {
        row.id = after.last_id + 1;
        // A microsecond apart, so that sorting by time keeps a group's order.
        row.created_at = Time::from(now + jiff::SignedDuration::from_micros(after.last_id - head.last_id)).to_string();
        row.hash = chain::hash(&after.last_hash, row);
        after.last_id = row.id;
        after.last_hash.clone_from(&row.hash);
    }
    let mut params: Vec<&dyn Param> =
        rows.iter().flat_map(|row| row.cells().into_iter().chain([&row.hash as _])).collect();
    // Filling up to a power of two with empty rows keeps the prepared statements few.
    let (width, count) = (params.len() / rows.len(), rows.len().next_power_of_two());
    while params.len() < width * count {
        params.push(params[params.len() - width].null());
    }
    params.extend([&head.epoch as &dyn Param, &head.last_hash]);

    let mut number = 0;
    let mut mark = |text: &mut String, before: &str| {
        number += 1;
        match dialect {
            // SQLite finds a numbered parameter by linear search.
            Dialect::Sqlite => text.extend([before, "?"]),
            Dialect::Postgres => text.extend([before, "$", &number.to_string()]),
        }
    };
    let mut text = format!("INSERT INTO tool_permission_log ({COLUMNS}) SELECT * FROM (VALUES ");
    for row in 0..count {
        mark(&mut text, if row == 0 { "(" } else { "),(" });
        (1..width).for_each(|_| mark(&mut text, ","));
    }
    // With EXISTS, SQLite would prepare the statement again for each use.
    mark(&mut text, ")) AS added WHERE column1 IS NOT NULL AND (SELECT epoch = ");
    mark(&mut text, " AND last_hash = ");
    (sql(text + " FROM head)", &params), after)
}
