//! Each person's present or latest absence.

use sayso_model::{Absence, PersonId, Time};

use super::sql::sql;
use super::{Result, Scope, Store};

impl Store {
    pub(crate) async fn absence(&self, person: &PersonId) -> Result<Option<Absence>> {
        sql("SELECT since, until FROM absences WHERE person_id = $1", &[person]).first(&self.pool).await
    }

    /// The same, unless the person has dismissed its summary.
    pub(crate) async fn open_absence(&self, person: &PersonId) -> Result<Option<Absence>> {
        let select = "SELECT since, until FROM absences WHERE person_id = $1 AND is_dismissed = 0";
        sql(select, &[person]).first(&self.pool).await
    }

    /// An absence that has not ended keeps its start.
    pub(crate) async fn start_absence(&self, person: &PersonId, until: &Time) -> Result<()> {
        let upsert = "INSERT INTO absences VALUES ($1, $2, $3, 0, 0) ON CONFLICT (person_id) DO UPDATE SET \
            since = CASE WHEN absences.until > $2 THEN absences.since ELSE $2 END, until = $3, is_announced = 0, \
            is_dismissed = 0";
        self.change(Scope::Everyone, sql(upsert, &[person, &Time::now(), until])).await.map(drop)
    }

    /// Does nothing to an absence that has ended.
    pub(crate) async fn end_absence(&self, person: &PersonId) -> Result<()> {
        let update = "UPDATE absences SET until = $2 WHERE person_id = $1 AND until > $2";
        self.change(Scope::Everyone, sql(update, &[person, &Time::now()])).await.map(drop)
    }

    /// Does nothing to an absence that has not ended.
    pub(crate) async fn dismiss_absence(&self, person: &PersonId) -> Result<()> {
        let update = "UPDATE absences SET is_dismissed = 1 WHERE person_id = $1 AND until <= $2";
        self.write_one(sql(update, &[person, &Time::now()])).await.map(drop)
    }

    /// The people whose absence has ended, and who have had no notice of it.
    pub(crate) async fn returned_people(&self) -> Result<Vec<PersonId>> {
        let select = "SELECT person_id FROM absences WHERE is_announced = 0 AND until <= $1";
        sql(select, &[&Time::now()]).values(&self.pool).await
    }

    /// Returns true for exactly one of any replicas that would send the notice. It counts as a change, so that open
    /// pages hear that the absence has ended.
    pub(crate) async fn claim_return(&self, person: &PersonId, until: &Time) -> Result<bool> {
        let update = "UPDATE absences SET is_announced = 1 WHERE person_id = $1 AND until = $2 AND is_announced = 0";
        self.change(Scope::Everyone, sql(update, &[person, until])).await
    }
}
