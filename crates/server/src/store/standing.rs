//! Standing approvals.

use sayso_model::{PersonId, ProjectId, Reach, Standing, StandingId, Time};

use super::credentials::RESTORE_SECONDS;
use super::sql::{Param, json, name, sql};
use super::{Result, Scope, Store, Tx};

const SELECT: &str = "SELECT s.*, is_private AS private, (SELECT name FROM people WHERE id = s.person_id) AS person \
    FROM standing_approvals s WHERE";

impl Store {
    /// The approvals that have neither expired nor been revoked, newest first. On a team, nobody answers another's
    /// private asks, so an approval for everyone's agents is there narrowed to its maker's.
    pub async fn standing(&self, project: &ProjectId) -> Result<Vec<Standing>> {
        let select = format!(
            "{SELECT} project_id = $1 AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > $2) ORDER BY created_at DESC, id"
        );
        let mut all: Vec<Standing> = sql(select, &[project, &Time::now()]).all(&self.pool).await?;
        if self.is_team().await? {
            let is_private = self.project(project).await?.is_some_and(|project| project.takes_private_calls());
            for approval in all.iter_mut().filter(|approval| approval.reach == Reach::Project) {
                approval.reach = if is_private || approval.private { Reach::Own } else { Reach::Project };
            }
        }
        Ok(all)
    }

    /// Those approvals, whether they are in force or not.
    pub(crate) async fn standing_by_id(&self, ids: &[StandingId]) -> Result<Vec<Standing>> {
        sql(format!("{SELECT} id IN ({})", self.dialect.items_of("$1")), &[&json(&ids)]).all(&self.pool).await
    }

    pub async fn add_standing(&self, project: &ProjectId, all: &[Standing]) -> Result<()> {
        let mut tx = self.write().await?;
        for standing in all {
            tx.add_standing(standing).await?;
        }
        tx.commit_change(Scope::Project(project)).await
    }

    /// Ends them in a way that `by` can undo for a while, and returns how many were not revoked already.
    pub async fn revoke_standing(&self, ids: &[StandingId], by: &PersonId) -> Result<usize> {
        let revoke = "SET revoked_at = $2, revoked_by = $3 WHERE revoked_at IS NULL";
        self.change_standing(revoke, &[&json(&ids), &Time::now(), by]).await
    }

    /// Brings back those that `by` has just revoked, and returns how many.
    pub async fn restore_standing(&self, ids: &[StandingId], by: &PersonId) -> Result<usize> {
        let restore = "SET revoked_at = NULL WHERE revoked_at > $2 AND revoked_by = $3";
        self.change_standing(restore, &[&json(&ids), &Time::in_seconds(-RESTORE_SECONDS), by]).await
    }

    /// `$1` is the list of their ids.
    async fn change_standing(&self, clauses: &str, params: &[&dyn Param]) -> Result<usize> {
        let among = self.dialect.items_of("$1");
        let update = format!("UPDATE standing_approvals {clauses} AND id IN ({among}) RETURNING project_id");
        let mut tx = self.write().await?;
        let projects: Vec<ProjectId> = sql(update, params).values(tx.conn()).await?;
        let Some(first) = projects.first() else { return Ok(0) };
        let is_in_one = projects.iter().all(|project| project == first);
        tx.commit_change(if is_in_one { Scope::Project(first) } else { Scope::Everyone }).await?;
        Ok(projects.len())
    }
}

impl Tx {
    /// Adds nothing if its maker, or the person that it is for, has just been removed.
    pub(super) async fn add_standing(&mut self, standing: &Standing) -> Result<()> {
        let Standing { id, project_id, rule, session_id, expires_at, person_id, created_by_id, created_at, .. } =
            standing;
        let insert = "INSERT INTO standing_approvals \
            (id, project_id, rule, session_id, expires_at, reach, created_at, person_id, created_by, created_by_id, is_private) \
            SELECT $1, $2, $3, $4, $5, $6, $7, $8, name, id, $10 FROM people \
            WHERE id = $9 AND COALESCE($8, $9) IN (SELECT id FROM people)";
        let (reach, private) = (name(&standing.reach), &standing.private);
        sql(
            insert,
            &[id, project_id, rule, session_id, expires_at, &reach, created_at, person_id, created_by_id, private],
        )
        .run(self.conn())
        .await
        .map(drop)
    }

    pub(super) async fn count_use_of_standing(&mut self, id: &StandingId) -> Result<()> {
        let count = "UPDATE standing_approvals SET uses = uses + 1, last_used_at = $2 WHERE id = $1";
        sql(count, &[id, &Time::now()]).run(self.conn()).await.map(drop)
    }
}
