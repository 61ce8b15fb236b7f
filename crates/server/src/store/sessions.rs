//! Agents' sessions: their phases, and when they were last seen.

use sayso_model::column::Named;
use sayso_model::from_row;
use sayso_model::{CredentialId, LocalFiles, PersonId, ProjectId, Session, SessionChange, Time};
use sayso_policy::Phase;

use super::reader::Columns;
use super::sql::{json, name, sql};
use super::{MachineAgent, Reader, Result, Scope, Store, Tx};

/// What a verdict needs to know of a session.
#[derive(Debug, Clone, Default)]
pub(crate) struct SessionState {
    pub phase: Phase,
    pub(crate) phase_holder: Option<CredentialId>,
    pub paused: bool,
}

from_row!(SessionState { phase as Named<Phase>, phase_holder, paused as i64 });

/// A sighting of an agent: where it is, and what it works on.
pub(crate) struct Presence {
    pub session: String,
    pub agent: String,
    pub credential: CredentialId,
    pub person: String,
    pub person_id: PersonId,
    /// The call is in the catch-all, which is open to the team.
    pub is_shared: bool,
    pub machine: Option<MachineAgent>,
    /// The checkout's origin, if that is how the call found its project.
    pub origin: Option<String>,
    pub branch: Option<String>,
    /// With none, the session keeps the one that it has.
    pub prompt: Option<String>,
    pub local: LocalFiles,
}

const SESSIONS: &str = "SELECT *, NULLIF(person_key, '') AS person_id, is_shared AS shared FROM agent_sessions s";

/// The part of a session's key that keeps people's sessions apart in the catch-all.
fn person_key<'a>(project: &ProjectId, person: &'a PersonId) -> &'a str {
    if project.is_catch_all() { person } else { "" }
}

impl Store {
    /// The state of the session that this person's agent calls by that id.
    pub(crate) async fn session_state(
        &self,
        project: &ProjectId,
        session: &str,
        person: &PersonId,
    ) -> Result<Option<SessionState>> {
        // A row that version 0.2.0 left with no person holds for everyone, while it is paused.
        let select = "SELECT phase, phase_holder, paused FROM agent_sessions \
            WHERE project_id = $1 AND session_id = $2 AND person_key IN ('', $3) ORDER BY paused DESC, person_key DESC";
        sql(select, &[project, &session, person]).first(&self.pool).await
    }

    /// If several people's sessions have that id, it is the one that was seen last.
    pub(crate) async fn session(&self, reader: &Reader, project: &ProjectId, session: &str) -> Result<Option<Session>> {
        let readable = self.readable(reader, &Columns::of("s", "person_key"), 2);
        let select = format!(
            "{SESSIONS} WHERE project_id = $1 AND session_id = $2 AND {} ORDER BY last_seen_at DESC",
            readable.text
        );
        sql(select, &readable.after(&[project, &session])).first(&self.pool).await
    }

    /// The sessions seen since then, and older ones that are paused or not idle, newest first.
    pub(crate) async fn sessions(&self, reader: &Reader, since: &Time) -> Result<Vec<Session>> {
        let readable = self.readable(reader, &Columns::of("s", "person_key"), 1);
        let select = format!(
            "{SESSIONS} WHERE (last_seen_at > $1 OR paused = 1 OR phase <> 'idle') AND {} \
             ORDER BY last_seen_at DESC LIMIT 1000",
            readable.text
        );
        sql(select, &readable.after(&[since])).all(&self.pool).await
    }

    /// Applies the change if the session is still in the phase that it was read in.
    pub(crate) async fn change_session(&self, session: &Session, change: &SessionChange) -> Result<bool> {
        let update = "UPDATE agent_sessions SET phase = COALESCE($3, phase), paused = COALESCE($4, paused) \
            WHERE project_id = $1 AND session_id = $2 AND person_key = COALESCE($6, '') AND (phase = $5 OR $3 IS NULL)";
        let (phase, paused) = (change.phase.as_ref().map(name), change.paused.map(i64::from));
        let Session { project_id, session_id, person_id, .. } = session;
        let update = sql(update, &[project_id, session_id, &phase, &paused, &name(&session.phase), person_id]);
        self.change(Scope::Project(project_id), update).await
    }
}

impl Tx {
    pub(super) async fn note_presence(&mut self, project: &ProjectId, presence: &Presence) -> Result<()> {
        let Presence { session, agent, credential, person, person_id, machine, origin, branch, prompt, local, .. } =
            presence;
        let (host, is_shared) = (machine.as_ref().map(|machine| machine.host.as_str()), &presence.is_shared);
        // A session that the team can read from now on must not bring along its private prompt or origin.
        let upsert = "INSERT INTO agent_sessions AS known (project_id, session_id, agent, phase, paused, started_at, \
            last_seen_at, person, machine, directory, branch, prompt, origin, person_key, is_shared) \
            VALUES ($1, $2, $3, 'idle', 0, $4, $4, $5, $6, $7, $8, $9, $10, $11, $12) \
            ON CONFLICT (project_id, session_id, person_key) DO UPDATE SET agent = $3, last_seen_at = $4, person = $5, \
            machine = $6, directory = $7, branch = $8, is_shared = $12, \
            prompt = COALESCE($9, CASE WHEN known.is_shared >= $12 THEN known.prompt END), \
            origin = COALESCE($10, CASE WHEN known.is_shared >= $12 THEN known.origin END)";
        let (now, key) = (&local.seen_at, &person_key(project, person_id));
        sql(
            upsert,
            &[project, session, agent, now, person, &host, &local.root, branch, prompt, origin, key, is_shared],
        )
        .run(self.conn())
        .await?;
        if let Some(machine) = machine {
            self.note_machine(machine).await?;
        }
        if let Some(origin) = origin.as_ref().filter(|_| project.is_catch_all()) {
            let upsert = "INSERT INTO unclaimed_origins VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (origin) DO UPDATE \
                SET root = $2, machine = $3, last_seen_at = $4, person_id = $5, is_shared = $6";
            sql(upsert, &[origin, &local.root, &host, now, person_id, is_shared]).run(self.conn()).await?;
        }
        let used = "UPDATE credentials SET last_used_at = $2, machine = COALESCE($3, machine) WHERE id = $1";
        sql(used, &[credential, now, &host]).run(self.conn()).await?;
        let files = "INSERT INTO local_files VALUES ($1, $2, $3, $4) \
            ON CONFLICT (project_id) DO UPDATE SET seen_json = $2, person_id = $3, is_shared = $4";
        sql(files, &[project, &json(local), person_id, is_shared]).run(self.conn()).await.map(drop)
    }

    pub(super) async fn set_phase(
        &mut self,
        project: &ProjectId,
        session: &str,
        phase: Phase,
        holder: &CredentialId,
    ) -> Result<()> {
        let update = "UPDATE agent_sessions SET phase = $3, phase_holder = $4 WHERE project_id = $1 AND session_id = $2 \
            AND person_key IN ('', (SELECT person_id FROM credentials WHERE id = $4))";
        sql(update, &[project, &session, &name(&phase), holder]).run(self.conn()).await.map(drop)
    }
}
