//! The browsers that notices are pushed to, and how notices have succeeded or failed.

use serde::{Deserialize, Serialize};

use super::{DeviceId, Time};

/// The last successful delivery to one address, and the last failure.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Deliveries {
    pub delivered_at: Option<Time>,
    pub failed_at: Option<Time>,
    /// The cause of that failure.
    pub failure: Option<String>,
}

#[cfg(feature = "server")]
crate::from_row!(Deliveries { delivered_at, failed_at, failure });

/// What a browser gives to be sent push messages. Both keys are in base64url.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subscription {
    pub endpoint: String,
    pub p256dh: String,
    pub auth: String,
}

#[cfg(feature = "server")]
crate::from_row!(Subscription { endpoint, p256dh, auth });

/// A browser that gets its person's asks.
#[derive(Debug, Clone)]
pub struct Device {
    pub id: DeviceId,
    pub name: String,
    pub subscription: Subscription,
    pub deliveries: Deliveries,
}

#[cfg(feature = "server")]
crate::from_row!(Device { id, name; subscription, deliveries });
