//! The browsers that notices are pushed to, and how notices have fared.

use serde::{Deserialize, Serialize};

use super::{DeviceId, Time};

/// The last notice that one address took, and the last that it did not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema, sqlx::FromRow))]
pub(crate) struct Deliveries {
    pub(crate) delivered_at: Option<Time>,
    pub(crate) failed_at: Option<Time>,
    /// The cause of that failure.
    pub(crate) failure: Option<String>,
}

/// What a browser gives to be sent push messages. Both keys are in base64url.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(sqlx::FromRow))]
pub struct Subscription {
    pub(crate) endpoint: String,
    pub(crate) p256dh: String,
    pub(crate) auth: String,
}

/// A browser that gets its person's asks.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "ssr", derive(sqlx::FromRow))]
pub(crate) struct Device {
    pub(crate) id: DeviceId,
    pub(crate) name: String,
    #[cfg_attr(feature = "ssr", sqlx(flatten))]
    pub(crate) subscription: Subscription,
    #[cfg_attr(feature = "ssr", sqlx(flatten))]
    pub(crate) deliveries: Deliveries,
}
