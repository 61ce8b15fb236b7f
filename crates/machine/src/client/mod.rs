//! The blocking HTTP client that commands and hooks use, this machine's configuration, and its background server.

mod api;
mod background;
mod config;
mod events;
mod first_sight;

pub use api::{Api, ApiError, server_url};
pub use background::{BackgroundServer, LOG_FILE, Launch, TIME_TO_STOP, revive_server};
pub use config::{Config, Installation, Registration, Stored, StoredLogin, variable};
pub use first_sight::FirstSight;
