//! The browsers in which a person has turned on push notifications.

use sayso_model::{Deliveries, Device, DeviceId, PersonId, Subscription};

use super::{Accounts, Caller};
use crate::error::{Error, Fault, Result};

const MOST_DEVICES: usize = 20;

impl Accounts {
    /// The caller's own, oldest first.
    pub async fn devices(&self, caller: &Caller) -> Result<Vec<Device>> {
        self.devices_of(&caller.person()?.id).await
    }

    /// Adds the browser that the caller is using. The notifier checks the subscription first.
    pub(crate) async fn add_device(&self, caller: &Caller, subscription: &Subscription) -> Result<()> {
        let devices = self.devices(caller).await?;
        if devices.iter().filter(|device| device.subscription.endpoint != subscription.endpoint).count() >= MOST_DEVICES
        {
            let message =
                format!("{MOST_DEVICES} of your browsers take push notifications already; turn one off first");
            return Err(Error::new(Fault::TooMany, message));
        }
        Ok(self.store.add_device(caller.credential(), subscription).await?)
    }

    pub async fn remove_device(&self, caller: &Caller, id: &DeviceId) -> Result<()> {
        let removed = self.store.remove_device(&caller.person()?.id, id).await?;
        removed.then_some(()).ok_or_else(|| Error::no_such("browser"))
    }

    /// Only the notifier calls this, so it takes no caller.
    pub(crate) async fn devices_of(&self, person: &PersonId) -> Result<Vec<Device>> {
        Ok(self.store.devices(person).await?)
    }

    /// Only the notifier calls this, so it takes no caller.
    pub(crate) async fn note_pushes(&self, device: &DeviceId, latest: &Deliveries) -> Result<()> {
        Ok(self.store.note_device_deliveries(device, latest).await?)
    }

    /// The notifier calls this when the push service reports that a subscription has ended.
    pub(crate) async fn forget_device(&self, person: &PersonId, device: &DeviceId) -> Result<()> {
        Ok(self.store.remove_device(person, device).await.map(drop)?)
    }
}
