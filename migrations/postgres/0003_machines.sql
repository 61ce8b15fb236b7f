-- A verdict rests on one project's state. This is the value of `head.epoch` at the last change to that state.
ALTER TABLE projects ADD COLUMN epoch BIGINT NOT NULL DEFAULT 0;

-- The project's epoch that the ask was last judged in. An approval counts only while that is the present one.
ALTER TABLE asks ADD COLUMN judged_in BIGINT NOT NULL DEFAULT -1;

-- A revoked token is kept for a few minutes, so that whoever revoked it can undo that.
ALTER TABLE credentials ADD COLUMN revoked_at TEXT COLLATE "C";
ALTER TABLE credentials ADD COLUMN revoked_by TEXT;

ALTER TABLE agent_sessions ADD COLUMN person TEXT;
ALTER TABLE agent_sessions ADD COLUMN machine TEXT;
ALTER TABLE agent_sessions ADD COLUMN directory TEXT;
ALTER TABLE agent_sessions ADD COLUMN branch TEXT;
ALTER TABLE agent_sessions ADD COLUMN prompt TEXT;

-- Which project owns a checkout: by its git remote, or by HOST:DIRECTORY.
CREATE TABLE origins (
    origin TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id)
);

-- The checkouts whose calls have gone to the catch-all project.
CREATE TABLE unclaimed_origins (
    origin TEXT PRIMARY KEY,
    root TEXT,
    machine TEXT,
    last_seen_at TEXT COLLATE "C" NOT NULL
);

CREATE TABLE machine_agents (
    person_id TEXT NOT NULL,
    host TEXT NOT NULL,
    agent TEXT NOT NULL,
    version TEXT,
    last_seen_at TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (person_id, host, agent)
);

-- An answer whose message the log masks, on its way to the replica that holds the caller. Reading it deletes it.
CREATE TABLE relayed_reasons (
    ask_id TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    expires_at TEXT COLLATE "C" NOT NULL
);
