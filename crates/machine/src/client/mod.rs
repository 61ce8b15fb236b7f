//! Talking to a server from a command: the blocking HTTP client, and what this machine remembers.

mod api;
mod config;
mod events;
mod first_sight;

pub use api::{Api, ApiError, server_url};
pub use config::{Config, Installation, Registration, Stored, StoredLogin, variable};
pub use first_sight::FirstSight;
