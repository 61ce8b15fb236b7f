ALTER TABLE projects ADD COLUMN archived_at TEXT;

-- The host that an agent's token was made for, or last called from.
ALTER TABLE credentials ADD COLUMN machine TEXT;

-- An approval ends with its maker. The column is null only if they had left before this migration.
ALTER TABLE standing_approvals ADD COLUMN created_by_id TEXT REFERENCES people (id) ON DELETE CASCADE;
UPDATE standing_approvals SET created_by_id = (SELECT id FROM people WHERE name = created_by);
ALTER TABLE standing_approvals ADD COLUMN reach TEXT NOT NULL DEFAULT 'project';
ALTER TABLE standing_approvals ADD COLUMN uses BIGINT NOT NULL DEFAULT 0;
ALTER TABLE standing_approvals ADD COLUMN last_used_at TEXT;
-- The log says how they have been used so far.
UPDATE standing_approvals SET uses = logged.uses, last_used_at = logged.last_used_at FROM (
    SELECT s.id, COUNT(*) AS uses, MAX(l.created_at) AS last_used_at
    FROM tool_permission_log l JOIN standing_approvals s ON s.project_id = l.project_id AND s.created_by = l.answered_by
    WHERE l.code = 'standing_approval' AND l.created_at >= s.created_at
        AND s.rule = CASE WHEN json_valid(l.reason_json) THEN json_extract(l.reason_json, '$.rule') END
    GROUP BY s.id
) AS logged WHERE logged.id = standing_approvals.id;
-- A revoked approval is kept for a few minutes, so that whoever revoked it can undo that.
ALTER TABLE standing_approvals ADD COLUMN revoked_at TEXT;
ALTER TABLE standing_approvals ADD COLUMN revoked_by TEXT;

-- Stands for the call, and for any later try at it. It is null if the ask cannot be allowed once it has timed out.
ALTER TABLE asks ADD COLUMN retry_key TEXT;

-- Asks that timed out. The call that uses an allowed one deletes its row.
CREATE TABLE missed_asks (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id),
    credential_id TEXT NOT NULL,
    retry_key TEXT NOT NULL,
    card_json TEXT NOT NULL,
    allowed_by_id TEXT REFERENCES people (id) ON DELETE CASCADE,
    expires_at TEXT NOT NULL
);
CREATE INDEX missed_by_call ON missed_asks (project_id, retry_key);

-- How notices to a project's webhook have fared, by the hash of its address.
CREATE TABLE webhook_deliveries (
    project_id TEXT NOT NULL REFERENCES projects (id),
    url_hash TEXT NOT NULL,
    delivered_at TEXT,
    failed_at TEXT,
    failure TEXT,
    PRIMARY KEY (project_id, url_hash)
);

-- The browsers that take push notifications. One outlives the session that added it, unless that is revoked.
CREATE TABLE push_devices (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    credential_id TEXT NOT NULL,
    name TEXT NOT NULL,
    endpoint TEXT NOT NULL UNIQUE,
    p256dh TEXT NOT NULL,
    auth TEXT NOT NULL,
    created_at TEXT NOT NULL,
    delivered_at TEXT,
    failed_at TEXT,
    failure TEXT
);

-- All that the history filters by. A filter that matches little reads this, which is far smaller than the log. The two
-- expressions must be spelt as the queries spell them.
CREATE INDEX log_in_brief ON tool_permission_log (
    id, project_id, decision, tool_name, agent, answered_by,
    CASE WHEN json_valid(context_json) THEN json_extract(context_json, '$.person') END,
    CASE WHEN json_valid(reason_json) THEN json_extract(reason_json, '$.effects') END
);
