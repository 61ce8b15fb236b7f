//! Standing approvals.

use super::sql::sql;
use super::{Result, Scope, Store, Tx};
use crate::model::{ProjectId, Standing, StandingId, Time};

impl Store {
    /// Those that have not run out, newest first.
    pub(crate) async fn standing(&self, project: &ProjectId) -> Result<Vec<Standing>> {
        let select = "SELECT * FROM standing_approvals WHERE project_id = $1 AND (expires_at IS NULL OR expires_at > $2) \
            ORDER BY created_at DESC, id";
        sql(select, &[project, &Time::now()]).all(&self.pool).await
    }

    pub(crate) async fn project_of_standing(&self, id: &StandingId) -> Result<Option<ProjectId>> {
        sql("SELECT project_id FROM standing_approvals WHERE id = $1", &[id]).value(&self.pool).await
    }

    pub(crate) async fn add_standing(&self, project: &ProjectId, all: &[Standing]) -> Result<()> {
        let mut tx = self.write().await?;
        for standing in all {
            tx.add_standing(standing).await?;
        }
        tx.commit_change(Scope::Project(project)).await
    }

    pub(crate) async fn remove_standing(&self, project: &ProjectId, id: &StandingId) -> Result<()> {
        self.change(Scope::Project(project), sql("DELETE FROM standing_approvals WHERE id = $1", &[id])).await.map(drop)
    }
}

impl Tx {
    pub(super) async fn add_standing(&mut self, standing: &Standing) -> Result<()> {
        let Standing { id, project_id, rule, session_id, expires_at, created_by, created_at } = standing;
        let insert = "INSERT INTO standing_approvals VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
        sql(insert, &[id, project_id, rule, session_id, expires_at, created_by, created_at])
            .run(self.conn())
            .await
            .map(drop)
    }
}
