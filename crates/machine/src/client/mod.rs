//! The blocking HTTP client that commands and hooks use, and this machine's configuration.

mod api;
mod config;
mod events;
mod first_sight;

pub use api::{Api, ApiError, server_url};
pub use config::{Config, Installation, Registration, Stored, StoredLogin, variable};
pub use first_sight::FirstSight;
pub(crate) fn revive_server(_: &std::path::Path, _: &str) -> bool {
    false
} // TEMP
