//! Which project owns each checkout, and moving a checkout between projects.

use sayso_model::{PersonId, ProjectId, Readership, UnclaimedOrigin, from_row};

use super::sql::sql;
use super::{Result, Scope, Store, Tx};

const OWNER: &str = "SELECT project_id FROM origins WHERE origin = $1";

/// A checkout of the catch-all, as its latest call left it.
pub(crate) struct Sighting {
    pub checkout: UnclaimedOrigin,
    person_id: Option<PersonId>,
    is_shared: bool,
}

from_row!(Sighting { person_id, is_shared as i64; checkout });

impl Sighting {
    pub(crate) fn readership(&self) -> Readership {
        Readership::new(&ProjectId::catch_all(), self.person_id.as_ref(), self.is_shared)
    }
}

impl Store {
    /// Each origin that is owned, with its project.
    pub(crate) async fn origins(&self) -> Result<Vec<(String, ProjectId)>> {
        sql("SELECT origin, project_id FROM origins ORDER BY origin", &[]).all(&self.pool).await
    }

    pub(crate) async fn owner_of(&self, origin: &str) -> Result<Option<ProjectId>> {
        sql(OWNER, &[&origin]).value(&self.pool).await
    }

    /// Newest first.
    pub(crate) async fn unclaimed_origins(&self) -> Result<Vec<Sighting>> {
        sql("SELECT * FROM unclaimed_origins ORDER BY last_seen_at DESC LIMIT 1000", &[]).all(&self.pool).await
    }

    /// As [`Tx::move_origin`], in a transaction of its own.
    pub(crate) async fn move_origin(
        &self,
        origin: &str,
        from: Option<&ProjectId>,
        to: Option<&ProjectId>,
    ) -> Result<bool> {
        let mut tx = self.write().await?;
        let moved = tx.move_origin(origin, from, to).await?;
        if moved {
            tx.commit_change(Scope::Everyone).await?;
        }
        Ok(moved)
    }
}

impl Tx {
    /// Changes a checkout's owner, where `None` means that it has none. Returns false if its owner is not `from`.
    ///
    /// A session that is paused or planning there is so in the new project too, or the move would release it.
    pub(super) async fn move_origin(
        &mut self,
        origin: &str,
        from: Option<&ProjectId>,
        to: Option<&ProjectId>,
    ) -> Result<bool> {
        if sql(OWNER, &[&origin]).value::<ProjectId>(self.conn()).await?.as_ref() != from {
            return Ok(false);
        }
        for table in ["origins", "unclaimed_origins"] {
            sql(format!("DELETE FROM {table} WHERE origin = $1"), &[&origin]).run(self.conn()).await?;
        }
        if let Some(project) = to {
            sql("INSERT INTO origins VALUES ($1, $2)", &[&origin, project]).run(self.conn()).await?;
        }
        let catch_all = ProjectId::catch_all();
        self.carry_held_sessions(origin, from.unwrap_or(&catch_all), to.unwrap_or(&catch_all)).await?;
        Ok(true)
    }

    /// A session that leaves the catch-all may have been private, so its directory and branch stay behind.
    async fn carry_held_sessions(&mut self, origin: &str, from: &ProjectId, to: &ProjectId) -> Result<()> {
        let key = if to.is_catch_all() { "COALESCE((SELECT id FROM people WHERE name = person), '')" } else { "''" };
        let place = if from.is_catch_all() { "NULL, NULL" } else { "directory, branch" };
        let carry = format!(
            "INSERT INTO agent_sessions (project_id, session_id, agent, phase, paused, started_at, last_seen_at, person, \
             machine, directory, branch, origin, person_key, is_shared) \
             SELECT $3, session_id, agent, CASE WHEN phase = 'planning' THEN phase ELSE 'idle' END, paused, started_at, \
             last_seen_at, person, machine, {place}, origin, CASE WHEN session_id = '' THEN '' ELSE {key} END, 1 \
             FROM agent_sessions WHERE project_id = $2 AND person_key = $4 \
             AND (COALESCE(origin, $1) = $1 OR session_id = '') AND (paused = 1 OR phase = 'planning') \
             AND $3 IN (SELECT id FROM projects) ON CONFLICT (project_id, session_id, person_key) DO UPDATE SET \
             paused = CASE WHEN excluded.paused = 1 THEN 1 ELSE agent_sessions.paused END, \
             phase = CASE WHEN excluded.phase = 'planning' THEN 'planning' ELSE agent_sessions.phase END"
        );
        // Two people's sessions may share an id, and one statement cannot write a row twice.
        let keys = sql("SELECT DISTINCT person_key FROM agent_sessions WHERE project_id = $1", &[from]);
        for key in keys.values::<String>(self.conn()).await? {
            sql(&carry, &[&origin, from, to, &key]).run(self.conn()).await?;
        }
        Ok(())
    }
}
