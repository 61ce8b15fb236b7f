-- Paths are absolute and real, as bytes. Times are microseconds since 1970. A node is JSON, as `node.rs` writes it.

-- The last known state of each path.
CREATE TABLE known (
    directory BLOB NOT NULL,
    name BLOB NOT NULL,
    -- While the file's metadata hashes to this, the node is still right. With null, the file must be read again.
    stamp INTEGER,
    -- For a file of git's own, the length of the path of its git directory.
    git_directory INTEGER,
    node TEXT NOT NULL,
    PRIMARY KEY (directory, name)
) WITHOUT ROWID;

CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    root BLOB NOT NULL,
    title TEXT NOT NULL,
    scope TEXT NOT NULL,
    session TEXT NOT NULL,
    call TEXT NOT NULL,
    decision INTEGER,
    started_at INTEGER NOT NULL,
    -- Null until the agent reports that the call has ended.
    ended_at INTEGER,
    expires_at INTEGER NOT NULL,
    is_reported INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX entries_by_session ON entries (session, is_reported);
CREATE INDEX open_entries ON entries (id) WHERE state <> 'closed';

CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    path BLOB NOT NULL,
    git_directory INTEGER,
    before TEXT,
    after TEXT,
    -- False for git's bookkeeping and for build directories.
    matters INTEGER NOT NULL,
    -- The entry of the undo that took this change back, or left it alone.
    undone_by INTEGER
);
CREATE INDEX changes_by_entry ON changes (entry);
CREATE INDEX changes_by_path ON changes (path);

-- LZ4-compressed bytes, by their hash: a small file, or one chunk of a large file.
CREATE TABLE blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL);

CREATE TABLE chunks (
    file TEXT NOT NULL,
    position INTEGER NOT NULL,
    blob TEXT NOT NULL,
    PRIMARY KEY (file, position)
) WITHOUT ROWID;

CREATE TABLE projects (
    root BLOB PRIMARY KEY,
    -- The directory's inode and birth time, which a rename keeps.
    identity TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    -- What the last scan of the whole project could not save.
    gaps TEXT NOT NULL DEFAULT '[]'
);

PRAGMA user_version = 1;
