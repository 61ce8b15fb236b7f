-- The calls that hooks judged offline and have sent, so that none is logged twice.
CREATE TABLE offline_calls (
    id TEXT PRIMARY KEY,
    expires_at TEXT NOT NULL
);

-- A policy that is exactly 0.2.0's `recommended` gets a revision that confines the project's own code.
INSERT INTO policy_revisions
SELECT project_id, number + 1,
    REPLACE(policy_json, '"run":"allow","install":"allow"', '"run":"confine_or_allow","install":"confine_or_allow"'),
    'Sayso', '', strftime('%Y-%m-%dT%H:%M:%f000Z', 'now')
FROM policy_revisions
WHERE number = (SELECT revision FROM projects WHERE id = project_id)
    AND policy_json = '{"deny":["sudo","doas","su"],"shell":"parsed","effects":{"read":"allow","edit":"allow","run":"allow","install":"allow","fetch":"allow","discard":"ask","system":"ask","publish":"ask","secret":"ask","unknown":"confine"},"permissions":{"deny":["Bash(rm -r / *)","Bash(rm -r /\\* *)","Bash(rm -r ~ *)","Bash(rm -r ~/ *)","Bash(rm -r ~/\\* *)","Bash(mkfs*)"]}}';

UPDATE projects SET revision = revision + 1
WHERE EXISTS (SELECT 1 FROM policy_revisions WHERE project_id = projects.id AND number = projects.revision + 1);
