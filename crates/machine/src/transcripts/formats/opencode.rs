//! opencode: one SQLite database for all sessions, in its data directory.

use std::env;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::{Conversation, Format, TakeLine, USUAL, take, text, with_mcp_separator};
use crate::client::variable;

const DATABASE: &str = "opencode.db";

pub(super) const FORMAT: Format = Format {
    agent: "opencode",
    places: |_| {
        let data = variable("XDG_DATA_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local/share")));
        Vec::from_iter(data.map(|data| data.join("opencode").join(DATABASE)))
    },
    is_transcript: |file| file.ends_with(DATABASE),
    as_lines: Some(as_lines),
    read,
    ..USUAL
};

/// A line for each call. A row that is not JSON is passed on as it is, and so counts as damaged.
const CALLS: &str = "
    SELECT iif(json_valid(data), json_object(
        'session', coalesce(session.parent_id, session.id), 'directory', session.directory,
        'timestamp', strftime('%Y-%m-%dT%H:%M:%SZ', part.time_created / 1000, 'unixepoch'),
        'id', data ->> '$.callID', 'tool', data ->> '$.tool', 'input', data -> '$.state.input',
        'started', data -> '$.state.time.start'
    ), data)
    FROM part JOIN session ON session.id = part.session_id
    WHERE iif(json_valid(data), data ->> '$.type' = 'tool', true) ORDER BY part.rowid";

fn as_lines(file: &Path, take_line: TakeLine) -> anyhow::Result<()> {
    let db = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut calls = db.prepare(CALLS)?;
    calls.query_map([], |row| row.get::<_, String>(0))?.try_for_each(|line| take_line(&line?))
}

fn read(mut line: Value, conversation: &mut Conversation) -> Option<()> {
    (conversation.session, conversation.start) = (text(&line["session"]), None);
    conversation.move_to(&line["directory"]);
    // A fork's copy of a call has a new row, and the same time of its start.
    conversation.mark = line["started"].as_i64().map(|time| time.to_string());
    let input = take(&mut line, "/input");
    conversation.add(&line["id"], &with_mcp_separator(line["tool"].as_str()?, "_"), input)
}
