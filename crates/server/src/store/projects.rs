//! Projects, their settings, and the revisions of their policies.
//!
//! The baseline is stored as a project too, and has only revisions.

use sayso_model::from_row;
use sayso_model::{LocalFiles, Person, ProjectId, Revision, Settings, Standing, Time};
use sayso_policy::Policy;
use sqlx::AnyConnection;

use super::reader::Columns;
use super::sql::{json, sql};
use super::{Reader, Result, Scope, Store, Tx};
use crate::error::{self, Fault};

const COLUMNS: &str = "id, name, revision, settings_json AS settings, created_at, archived_at, opened_at";

#[derive(Debug)]
pub(crate) struct StoredProject {
    pub id: ProjectId,
    pub name: String,
    pub revision: i64,
    pub settings: Settings,
    pub created_at: Time,
    pub archived_at: Option<Time>,
    /// Since when it has been open to the team, if it is the catch-all and open.
    pub opened_at: Option<Time>,
}

from_row!(StoredProject { id, name, revision, settings, created_at, archived_at, opened_at });

impl StoredProject {
    /// Whether a call that is made in it now belongs to its person alone.
    pub(crate) fn takes_private_calls(&self) -> bool {
        self.id.is_catch_all() && !self.settings.open_to_team
    }

    /// Refuses an archived project, in words that an agent can pass on.
    pub(crate) fn require_active(&self) -> error::Result<()> {
        if self.archived_at.is_none() {
            return Ok(());
        }
        let message = format!("the project {} is archived, so it takes no calls until an owner restores it", self.name);
        Err(error::Error::new(Fault::Forbidden, message))
    }
}

pub(crate) struct NewProject<'a> {
    pub id: &'a ProjectId,
    pub name: &'a str,
    pub(crate) name_rule: NameRule,
    pub policy: &'a Policy,
    pub settings: &'a Settings,
    pub standing: &'a [Standing],
    pub origin: Option<&'a str>,
    pub author: &'a Person,
}

/// Whether a project may have the name of another, in any letter case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NameRule {
    MayRepeat,
    Unique,
}

/// What another project has already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Taken {
    Id,
    Name,
    Origin,
}

/// Gives a database that has none the baseline `{}`.
pub(super) async fn add_baseline(conn: &mut AnyConnection) -> Result<()> {
    let (id, now) = (ProjectId::baseline(), Time::now());
    let project = "INSERT INTO projects (id, name, revision, settings_json, created_at) \
        VALUES ($1, 'Baseline', 1, '{}', $2) ON CONFLICT DO NOTHING";
    sql(project, &[&id, &now]).run(&mut *conn).await?;
    let revision = "INSERT INTO policy_revisions VALUES ($1, 1, '{}', 'Sayso', '', $2) ON CONFLICT DO NOTHING";
    sql(revision, &[&id, &now]).run(conn).await?;
    Ok(())
}

impl Store {
    /// By name, with the baseline among them.
    pub(crate) async fn projects(&self) -> Result<Vec<StoredProject>> {
        sql(format!("SELECT {COLUMNS} FROM projects ORDER BY LOWER(name), id"), &[]).all(&self.pool).await
    }

    pub(crate) async fn project(&self, id: &ProjectId) -> Result<Option<StoredProject>> {
        sql(format!("SELECT {COLUMNS} FROM projects WHERE id = $1"), &[id]).first(&self.pool).await
    }

    /// Each project's epoch.
    pub(crate) async fn epochs(&self) -> Result<Vec<(ProjectId, i64)>> {
        sql("SELECT id, epoch FROM projects", &[]).all(&self.pool).await
    }

    /// Adds the project, or returns what another project has already.
    pub(crate) async fn add_project(&self, new: NewProject<'_>) -> Result<Option<Taken>> {
        let NewProject { id, name, name_rule, policy, settings, standing, origin, author } = new;
        let mut tx = self.write().await?;
        if name_rule == NameRule::Unique && tx.another_has_name(id, name).await? {
            return Ok(Some(Taken::Name));
        }
        let insert = "INSERT INTO projects (id, name, revision, settings_json, created_at) \
            VALUES ($1, $2, 0, $3, $4) ON CONFLICT DO NOTHING";
        if sql(insert, &[id, &name, &json(settings), &Time::now()]).run(tx.conn()).await? == 0 {
            return Ok(Some(Taken::Id));
        }
        if let Some(origin) = origin
            && !tx.move_origin(origin, None, Some(id)).await?
        {
            return Ok(Some(Taken::Origin));
        }
        tx.add_revision(id, policy, None, author).await?;
        for approval in standing {
            tx.add_standing(approval).await?;
        }
        tx.commit_change(if origin.is_some() { Scope::Everyone } else { Scope::Project(id) }).await?;
        Ok(None)
    }

    /// The new revision's number, or none if the policy in force is not the revision `based_on`.
    pub async fn save_policy(
        &self,
        project: &ProjectId,
        policy: &Policy,
        based_on: Option<i64>,
        author: &Person,
    ) -> Result<Option<i64>> {
        let mut tx = self.write().await?;
        let number = tx.add_revision(project, policy, based_on, author).await?;
        if number.is_some() {
            tx.commit_change(Scope::Project(project)).await?;
        }
        Ok(number)
    }

    /// Up to `limit`, newest first, from the number `newest` down.
    pub async fn revisions(&self, project: &ProjectId, newest: i64, limit: u32) -> Result<Vec<Revision>> {
        let select = "SELECT number, policy_json AS policy, author, created_at FROM policy_revisions \
            WHERE project_id = $1 AND number <= $2 ORDER BY number DESC LIMIT $3";
        sql(select, &[project, &newest, &i64::from(limit)]).all(&self.pool).await
    }

    /// Returns false if another project has that name.
    pub async fn rename_project(&self, project: &ProjectId, name: &str) -> Result<bool> {
        let mut tx = self.write().await?;
        if tx.another_has_name(project, name).await? {
            return Ok(false);
        }
        sql("UPDATE projects SET name = $2 WHERE id = $1", &[project, &name]).run(tx.conn()).await?;
        tx.commit_change(Scope::Project(project)).await?;
        Ok(true)
    }

    /// Doing either twice changes nothing.
    pub async fn set_archived(&self, project: &ProjectId, is_archived: bool) -> Result<()> {
        let update =
            "UPDATE projects SET archived_at = CASE WHEN $2 = 1 THEN COALESCE(archived_at, $3) END WHERE id = $1";
        self.change(Scope::Project(project), sql(update, &[project, &is_archived, &Time::now()])).await.map(drop)
    }

    pub async fn save_settings(&self, project: &ProjectId, settings: &Settings) -> Result<()> {
        let mut tx = self.write().await?;
        let update = "UPDATE projects SET settings_json = $2, \
            opened_at = CASE WHEN $3 = 1 THEN COALESCE(opened_at, $4) END WHERE id = $1";
        sql(update, &[project, &json(settings), &settings.open_to_team, &Time::now()]).run(tx.conn()).await?;
        if settings.omit_prompts {
            sql("UPDATE agent_sessions SET prompt = NULL WHERE project_id = $1", &[project]).run(tx.conn()).await?;
        }
        tx.commit_change(Scope::Project(project)).await
    }

    pub(crate) async fn local_files(&self, reader: &Reader, project: &ProjectId) -> Result<Option<LocalFiles>> {
        let readable = self.readable(reader, &Columns::of("f", "person_id"), 1);
        let select = format!("SELECT seen_json FROM local_files f WHERE project_id = $1 AND {}", readable.text);
        sql(select, &readable.after(&[project])).value(&self.pool).await
    }
}

impl Tx {
    async fn another_has_name(&mut self, project: &ProjectId, name: &str) -> Result<bool> {
        let select = "SELECT name FROM projects WHERE id <> $1 AND id <> $2";
        let others: Vec<String> = sql(select, &[project, &ProjectId::baseline()]).values(self.conn()).await?;
        Ok(others.iter().any(|other| other.to_lowercase() == name.to_lowercase()))
    }

    async fn add_revision(
        &mut self,
        project: &ProjectId,
        policy: &Policy,
        based_on: Option<i64>,
        author: &Person,
    ) -> Result<Option<i64>> {
        let advance = "UPDATE projects SET revision = revision + 1 \
            WHERE id = $1 AND revision = COALESCE($2, revision) RETURNING revision";
        let number: Option<i64> = sql(advance, &[project, &based_on]).value(self.conn()).await?;
        if number.is_some() {
            let insert = "INSERT INTO policy_revisions VALUES ($1, $2, $3, $4, $5, $6)";
            sql(insert, &[project, &number, &json(policy), &author.name, &author.id, &Time::now()])
                .run(self.conn())
                .await?;
        }
        Ok(number)
    }
}
