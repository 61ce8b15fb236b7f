//! The machines that agents run on.

use sayso_model::from_row;
use sayso_model::{Machine, PersonId, Time};

use super::sql::sql;
use super::{Result, Store, Tx};

/// One agent of one person on one host.
pub(crate) struct MachineAgent {
    pub person: PersonId,
    pub host: String,
    pub agent: String,
    pub version: Option<String>,
}

struct Heard {
    person_id: PersonId,
    has_tokens: bool,
    person: String,
    host: String,
    agent: String,
    version: Option<String>,
    last_seen_at: Time,
}

from_row!(Heard { person_id, has_tokens as i64, person, host, agent, version, last_seen_at });

impl Store {
    /// Everyone's, or `only` one person's; by person and host.
    pub async fn machines(&self, only: Option<PersonId>) -> Result<Vec<Machine>> {
        let select = "SELECT person_id, p.name AS person, host, agent, version, last_seen_at, CASE WHEN EXISTS (\
            SELECT 1 FROM credentials c WHERE c.person_id = m.person_id AND c.machine = m.host AND c.revoked_at IS NULL \
            AND (c.expires_at IS NULL OR c.expires_at > $2)) THEN 1 ELSE 0 END AS has_tokens FROM machine_agents m \
            JOIN people p ON p.id = person_id WHERE person_id = COALESCE($1, person_id) \
            ORDER BY p.name, host, last_seen_at DESC";
        let heard: Vec<Heard> = sql(select, &[&only, &Time::now()]).all(&self.pool).await?;
        let machine = |agents: &[Heard]| {
            let latest = &agents[0];
            let mut agents = Vec::from_iter(agents.iter().map(|heard| heard.agent.clone()));
            agents.sort();
            Machine {
                person_id: latest.person_id.clone(),
                has_tokens: latest.has_tokens,
                person: latest.person.clone(),
                host: latest.host.clone(),
                agents,
                version: latest.version.clone(),
                last_seen_at: latest.last_seen_at.clone(),
            }
        };
        Ok(heard.chunk_by(|a, b| (&a.person, &a.host) == (&b.person, &b.host)).map(machine).collect())
    }

    pub(crate) async fn note_machine(&self, agent: &MachineAgent) -> Result<()> {
        let mut tx = self.write().await?;
        tx.note_machine(agent).await?;
        tx.commit().await
    }
}

impl Tx {
    pub(super) async fn note_machine(
        &mut self,
        MachineAgent { person, host, agent, version }: &MachineAgent,
    ) -> Result<()> {
        let upsert = "INSERT INTO machine_agents VALUES ($1, $2, $3, $4, $5) \
            ON CONFLICT (person_id, host, agent) DO UPDATE SET version = $4, last_seen_at = $5";
        sql(upsert, &[person, host, agent, version, &Time::now()]).run(self.conn()).await?;
        Ok(())
    }
}
