//! Agents' sessions: their phases, and when they were last seen.

use sayso_model::column::Named;
use sayso_model::from_row;
use sayso_model::{CredentialId, LocalFiles, ProjectId, Session, SessionChange, Time};
use sayso_policy::Phase;

use super::sql::{json, name, sql};
use super::{MachineAgent, Result, Scope, Store, Tx};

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
    pub machine: Option<MachineAgent>,
    /// The checkout's origin, if that is how the call found its project.
    pub origin: Option<String>,
    pub branch: Option<String>,
    /// With none, the session keeps the one that it has.
    pub prompt: Option<String>,
    pub local: LocalFiles,
}

impl Store {
    pub(crate) async fn session_state(&self, project: &ProjectId, session: &str) -> Result<Option<SessionState>> {
        let select = "SELECT phase, phase_holder, paused FROM agent_sessions WHERE project_id = $1 AND session_id = $2";
        sql(select, &[project, &session]).first(&self.pool).await
    }

    pub async fn session(&self, project: &ProjectId, session: &str) -> Result<Option<Session>> {
        let select = "SELECT * FROM agent_sessions WHERE project_id = $1 AND session_id = $2";
        sql(select, &[project, &session]).first(&self.pool).await
    }

    /// The sessions seen since then, and older ones that are paused or not idle, newest first.
    pub async fn sessions(&self, since: &Time) -> Result<Vec<Session>> {
        let select = "SELECT * FROM agent_sessions WHERE last_seen_at > $1 OR paused = 1 OR phase <> 'idle' \
            ORDER BY last_seen_at DESC LIMIT 1000";
        sql(select, &[since]).all(&self.pool).await
    }

    /// Applies the change if the session is still in the phase `from`.
    pub async fn change_session(&self, project: &ProjectId, change: &SessionChange, from: Phase) -> Result<bool> {
        let update = "UPDATE agent_sessions SET phase = COALESCE($3, phase), paused = COALESCE($4, paused) \
            WHERE project_id = $1 AND session_id = $2 AND (phase = $5 OR $3 IS NULL)";
        let (phase, paused) = (change.phase.as_ref().map(name), change.paused.map(i64::from));
        self.change(Scope::Project(project), sql(update, &[project, &change.session_id, &phase, &paused, &name(&from)]))
            .await
    }
}

impl Tx {
    pub(super) async fn note_presence(&mut self, project: &ProjectId, presence: &Presence) -> Result<()> {
        let Presence { session, agent, credential, person, machine, origin, branch, prompt, local } = presence;
        let host = machine.as_ref().map(|machine| machine.host.as_str());
        let upsert = "INSERT INTO agent_sessions (project_id, session_id, agent, phase, paused, started_at, last_seen_at, \
            person, machine, directory, branch, prompt, origin) VALUES ($1, $2, $3, 'idle', 0, $4, $4, $5, $6, $7, $8, $9, $10) \
            ON CONFLICT (project_id, session_id) DO UPDATE SET agent = $3, last_seen_at = $4, person = $5, machine = $6, \
            directory = $7, branch = $8, prompt = COALESCE($9, agent_sessions.prompt), origin = COALESCE($10, agent_sessions.origin)";
        sql(upsert, &[project, session, agent, &local.seen_at, person, &host, &local.root, branch, prompt, origin])
            .run(self.conn())
            .await?;
        if let Some(machine) = machine {
            self.note_machine(machine).await?;
        }
        if let Some(origin) = origin.as_ref().filter(|_| project.is_catch_all()) {
            let upsert = "INSERT INTO unclaimed_origins VALUES ($1, $2, $3, $4) \
                ON CONFLICT (origin) DO UPDATE SET root = $2, machine = $3, last_seen_at = $4";
            sql(upsert, &[origin, &local.root, &host, &local.seen_at]).run(self.conn()).await?;
        }
        let used = "UPDATE credentials SET last_used_at = $2, machine = COALESCE($3, machine) WHERE id = $1";
        sql(used, &[credential, &local.seen_at, &host]).run(self.conn()).await?;
        let files = "INSERT INTO local_files VALUES ($1, $2) ON CONFLICT (project_id) DO UPDATE SET seen_json = $2";
        sql(files, &[project, &json(local)]).run(self.conn()).await.map(drop)
    }

    pub(super) async fn set_phase(
        &mut self,
        project: &ProjectId,
        session: &str,
        phase: Phase,
        holder: &CredentialId,
    ) -> Result<()> {
        let update =
            "UPDATE agent_sessions SET phase = $3, phase_holder = $4 WHERE project_id = $1 AND session_id = $2";
        sql(update, &[project, &session, &name(&phase), holder]).run(self.conn()).await.map(drop)
    }
}
