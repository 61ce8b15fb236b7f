//! The browsers that notices are pushed to, and how notices have fared.

use serde::{Deserialize, Serialize};

use super::{DeviceId, Time};

/// The last notice that one address took, and the last that it did not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, sqlx_macros::FromRow))]
pub struct Deliveries {
    pub delivered_at: Option<Time>,
    pub failed_at: Option<Time>,
    /// The cause of that failure.
    pub failure: Option<String>,
}

/// What a browser gives to be sent push messages. Both keys are in base64url.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx_macros::FromRow))]
pub struct Subscription {
    pub endpoint: String,
    pub p256dh: String,
    pub auth: String,
}

/// A browser that gets its person's asks.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "server", derive(sqlx_macros::FromRow))]
pub struct Device {
    pub id: DeviceId,
    pub name: String,
    #[cfg_attr(feature = "server", sqlx(flatten))]
    pub subscription: Subscription,
    #[cfg_attr(feature = "server", sqlx(flatten))]
    pub deliveries: Deliveries,
}
