//! The browsers that take push notifications, and how notices to them and to webhooks have succeeded or failed.

use sayso_model::{Credential, Deliveries, Device, DeviceId, PersonId, ProjectId, Subscription, Time};

use super::sql::sql;
use super::{Result, Store};
use crate::crypto::{hash_of, new_id};

impl Store {
    pub(crate) async fn webhook_deliveries(&self, project: &ProjectId, url: &str) -> Result<Deliveries> {
        let select = "SELECT * FROM webhook_deliveries WHERE project_id = $1 AND url_hash = $2";
        Ok(sql(select, &[project, &hash_of(url)]).first(&self.pool).await?.unwrap_or_default())
    }

    /// A field that is `None` in `latest` is left unchanged.
    pub(crate) async fn note_webhook_deliveries(
        &self,
        project: &ProjectId,
        url: &str,
        latest: &Deliveries,
    ) -> Result<()> {
        let upsert = "INSERT INTO webhook_deliveries AS old VALUES ($1, $2, $3, $4, $5) \
            ON CONFLICT (project_id, url_hash) DO UPDATE SET delivered_at = COALESCE($3, old.delivered_at), \
            failed_at = COALESCE($4, old.failed_at), failure = COALESCE($5, old.failure)";
        let Deliveries { delivered_at, failed_at, failure } = latest;
        self.write_one(sql(upsert, &[project, &hash_of(url), delivered_at, failed_at, failure])).await.map(drop)
    }

    /// Oldest first.
    pub async fn devices(&self, person: &PersonId) -> Result<Vec<Device>> {
        sql("SELECT * FROM push_devices WHERE person_id = $1 ORDER BY created_at", &[person]).all(&self.pool).await
    }

    /// A browser that subscribes again, perhaps for another person, replaces its row.
    pub(crate) async fn add_device(&self, session: &Credential, subscription: &Subscription) -> Result<()> {
        let upsert = "INSERT INTO push_devices (id, person_id, credential_id, name, endpoint, p256dh, auth, created_at) \
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8) \
            ON CONFLICT (endpoint) DO UPDATE SET person_id = $2, credential_id = $3, name = $4, p256dh = $6, auth = $7";
        let (id, Subscription { endpoint, p256dh, auth }) = (new_id::<DeviceId>(), subscription);
        let Credential { person_id, name, .. } = session;
        self.write_one(sql(upsert, &[&id, person_id, &session.id, name, endpoint, p256dh, auth, &Time::now()]))
            .await
            .map(drop)
    }

    /// Returns false if the person has no such device.
    pub async fn remove_device(&self, person: &PersonId, id: &DeviceId) -> Result<bool> {
        self.write_one(sql("DELETE FROM push_devices WHERE person_id = $1 AND id = $2", &[person, id])).await
    }

    /// A field that is `None` in `latest` is left unchanged.
    pub(crate) async fn note_device_deliveries(&self, id: &DeviceId, latest: &Deliveries) -> Result<()> {
        let update = "UPDATE push_devices SET delivered_at = COALESCE($2, delivered_at), \
            failed_at = COALESCE($3, failed_at), failure = COALESCE($4, failure) WHERE id = $1";
        self.write_one(sql(update, &[id, &latest.delivered_at, &latest.failed_at, &latest.failure])).await.map(drop)
    }
}
