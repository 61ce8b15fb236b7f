//! The journal's entries: one for each call that could change something, for each undo, and for changes between calls.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::types::{FromSqlError, Type};
use rusqlite::{Params, Row, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::scope::Scope;
use super::{Journal, bytes, now, path_of};

/// How long an entry is kept, in microseconds.
pub(super) const KEPT: i64 = 7 * 24 * 3600 * 1_000_000;

/// How long after its start a call that has not reported its end is still taken to be running, in microseconds.
const LONGEST_UNREPORTED: i64 = 15 * 60 * 1_000_000;

const LONGEST_TITLE: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Call,
    Undo,
    /// Changes that were made while no call ran.
    Between,
    /// A snapshot that version 0.2.0 took.
    Snapshot,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    /// A call that may still be running, or an undo that has not finished.
    Open,
    /// A call that has ended and left a process running.
    Background,
    Closed,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub(super) id: i64,
    /// The id that a person types.
    pub name: String,
    pub kind: Kind,
    pub(super) state: State,
    /// The worktree that the call was made in.
    pub(super) root: PathBuf,
    /// The call's command, or its tool and files.
    pub title: String,
    pub(super) scope: Scope,
    /// The agent's name, a space and its session's id.
    pub(super) session: String,
    /// What the after-call hook finds the entry by.
    pub(super) call: String,
    /// The row of the server's log that allowed the call.
    pub(super) decision: Option<i64>,
    pub(super) started_at: i64,
    pub(super) ended_at: Option<i64>,
}

impl Entry {
    /// An entry that is not in the journal yet.
    pub(super) fn new(kind: Kind, root: &Path, title: &str, scope: Scope) -> anyhow::Result<Self> {
        Ok(Self {
            id: 0,
            name: format!("{:08x}", getrandom::u32()?),
            kind,
            state: State::Closed,
            root: root.to_owned(),
            title: title.chars().take(LONGEST_TITLE).collect(),
            scope,
            session: String::new(),
            call: String::new(),
            decision: None,
            started_at: now(),
            ended_at: None,
        })
    }

    pub fn started_at(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_micros(self.started_at.unsigned_abs())
    }

    /// Whether it may hold changes that somebody else made, as nothing said when its call ended.
    pub fn is_unconfirmed(&self) -> bool {
        matches!(self.kind, Kind::Call | Kind::Snapshot) && self.ended_at.is_none()
    }

    /// The time after which a change is not this call's.
    pub(super) fn deadline(&self) -> i64 {
        self.ended_at.filter(|_| self.state == State::Open).unwrap_or(self.started_at + LONGEST_UNREPORTED)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            kind: parsed(&format!("{:?}", row.get::<_, String>("kind")?))?,
            state: parsed(&format!("{:?}", row.get::<_, String>("state")?))?,
            root: path_of(row.get_ref("root")?.as_blob()?),
            title: row.get("title")?,
            scope: parsed(row.get_ref("scope")?.as_str()?)?,
            session: row.get("session")?,
            call: row.get("call")?,
            decision: row.get("decision")?,
            started_at: row.get("started_at")?,
            ended_at: row.get("ended_at")?,
        })
    }
}

fn parsed<T: DeserializeOwned>(json: &str) -> rusqlite::Result<T> {
    let invalid = |error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, FromSqlError::other(error).into());
    serde_json::from_str(json).map_err(invalid)
}

/// An enum's serde name.
fn name_of(variant: impl Serialize) -> anyhow::Result<String> {
    Ok(serde_json::to_string(&variant)?.trim_matches('"').to_owned())
}

impl Journal {
    pub(super) fn add_entry(&self, entry: Entry) -> anyhow::Result<Entry> {
        let Entry { name, kind, state, root, title, scope, session, call, decision, started_at, ended_at, id: _ } =
            &entry;
        let (kind, state, scope) = (name_of(kind)?, name_of(state)?, serde_json::to_string(scope)?);
        let values = params![
            name,
            kind,
            state,
            bytes(root),
            title,
            scope,
            session,
            call,
            decision,
            started_at,
            ended_at,
            now() + KEPT
        ];
        let insert = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)";
        Ok(Entry { id: self.db.prepare_cached(insert)?.insert(values)?, ..entry })
    }

    /// Saves an entry's state, its scope and the time of its end.
    pub(super) fn update_entry(&self, entry: &Entry) -> anyhow::Result<()> {
        let update = "UPDATE entries SET state = ?2, scope = ?3, ended_at = ?4 WHERE id = ?1";
        let values = params![entry.id, name_of(entry.state)?, serde_json::to_string(&entry.scope)?, entry.ended_at];
        self.db.prepare_cached(update)?.execute(values)?;
        Ok(())
    }

    /// The entries that an SQL condition selects, newest first.
    pub(super) fn entries_where(&self, condition: &str, values: impl Params) -> anyhow::Result<Vec<Entry>> {
        let mut select =
            self.db.prepare_cached(&format!("SELECT * FROM entries WHERE {condition} ORDER BY id DESC"))?;
        Ok(select.query_map(values, Entry::from_row)?.collect::<Result<_, _>>()?)
    }

    /// The calls that a change may still belong to.
    pub(super) fn open_calls(&self) -> anyhow::Result<Vec<Entry>> {
        self.entries_where("state <> 'closed' AND kind = 'call'", [])
    }
}
