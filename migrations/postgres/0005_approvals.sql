-- Every standing approval has a maker. One whose maker left under version 0.1.0 passes to the first owner of every
-- project, and keeps the name that it was made under.
UPDATE standing_approvals SET created_by_id = (
    SELECT id FROM people WHERE roles_json LIKE '%"everywhere":"owner"%' ORDER BY created_at, id LIMIT 1
) WHERE created_by_id IS NULL;
DELETE FROM standing_approvals WHERE created_by_id IS NULL;
ALTER TABLE standing_approvals ALTER COLUMN created_by_id SET NOT NULL;

-- With the reach `person`: whose agents the approval answers.
ALTER TABLE standing_approvals ADD COLUMN person_id TEXT REFERENCES people (id) ON DELETE CASCADE;

-- The checkout that a session last called from, so that its pause can follow that checkout to another project.
ALTER TABLE agent_sessions ADD COLUMN origin TEXT;

-- The local files and scripts that calls were judged with, once for equal ones. A row of the log names its own by id.
CREATE TABLE call_facts (
    id TEXT PRIMARY KEY,
    facts_json TEXT NOT NULL,
    used_at TEXT COLLATE "C" NOT NULL
);
