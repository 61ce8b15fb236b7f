-- What is in the catch-all is private to its person unless it is marked as shared, so all that is there now is private.

-- 1 once a person has been invited, or anyone but `owner` has had a token for the catch-all. It never returns to 0, or
-- an owner could read people's calls by removing the people.
ALTER TABLE head ADD COLUMN is_team BIGINT NOT NULL DEFAULT 0;
UPDATE head SET is_team = 1 WHERE EXISTS (SELECT 1 FROM people WHERE email IS NOT NULL)
    OR EXISTS (SELECT 1 FROM agent_sessions WHERE project_id = 'catch-all' AND person <> 'owner')
    OR EXISTS (
        SELECT 1 FROM credentials
        WHERE kind = 'agent' AND person_id <> 'owner' AND COALESCE(project_id, 'catch-all') = 'catch-all'
    );

-- When the catch-all was last opened to the team. A call that was made offline before then is logged as private.
ALTER TABLE projects ADD COLUMN opened_at TEXT;

-- Version 0.2.0 logged a call's person by name only. These are the names as they are now, so that taking a name later
-- does not give anyone those rows.
CREATE TABLE earlier_names (
    name TEXT PRIMARY KEY,
    person_id TEXT NOT NULL
);
INSERT INTO earlier_names SELECT name, id FROM people;

-- An agent chooses its session's id, so in the catch-all `person_key` keeps two people's sessions apart. It is that
-- person's id there, and empty in every other project.
CREATE TABLE keyed_sessions (
    project_id TEXT NOT NULL REFERENCES projects (id),
    session_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    phase TEXT NOT NULL,
    phase_holder TEXT,
    paused BIGINT NOT NULL,
    started_at TEXT NOT NULL,
    last_seen_at TEXT NOT NULL,
    person TEXT,
    machine TEXT,
    directory TEXT,
    branch TEXT,
    prompt TEXT,
    origin TEXT,
    person_key TEXT NOT NULL DEFAULT '',
    is_shared BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (project_id, session_id, person_key)
);
INSERT INTO keyed_sessions SELECT *, '', 0 FROM agent_sessions;
DROP TABLE agent_sessions;
ALTER TABLE keyed_sessions RENAME TO agent_sessions;
UPDATE agent_sessions SET person_key = COALESCE((SELECT id FROM people WHERE name = person), '')
WHERE project_id = 'catch-all' AND session_id <> '';
-- Everyone's calls with no session shared one row. Its pause still holds, so the team must be able to lift that.
UPDATE agent_sessions SET is_shared = 1, person = NULL, machine = NULL, directory = NULL, branch = NULL, prompt = NULL
WHERE project_id = 'catch-all' AND session_id = '';

ALTER TABLE missed_asks ADD COLUMN is_shared BIGINT NOT NULL DEFAULT 0;
ALTER TABLE call_results ADD COLUMN person_id TEXT;
ALTER TABLE call_results ADD COLUMN is_shared BIGINT NOT NULL DEFAULT 0;
ALTER TABLE local_files ADD COLUMN person_id TEXT;
ALTER TABLE local_files ADD COLUMN is_shared BIGINT NOT NULL DEFAULT 0;
ALTER TABLE unclaimed_origins ADD COLUMN person_id TEXT;
ALTER TABLE unclaimed_origins ADD COLUMN is_shared BIGINT NOT NULL DEFAULT 0;

-- An approval stays private when it is copied to a checkout's new project, so its mark is the other way round.
ALTER TABLE standing_approvals ADD COLUMN is_private BIGINT NOT NULL DEFAULT 0;
UPDATE standing_approvals SET is_private = 1 WHERE project_id = 'catch-all';

-- The whole input of a private ask, whose row of the log has no file's body. It is kept while the ask is pending or missed.
CREATE TABLE held_inputs (
    ask_id TEXT PRIMARY KEY,
    input_json TEXT NOT NULL
);

-- Each person's present or latest absence.
CREATE TABLE absences (
    person_id TEXT PRIMARY KEY REFERENCES people (id) ON DELETE CASCADE,
    since TEXT NOT NULL,
    until TEXT NOT NULL,
    -- 1 once the notice of its end has been sent.
    is_announced BIGINT NOT NULL,
    -- 1 once the person has dismissed its summary.
    is_dismissed BIGINT NOT NULL
);
