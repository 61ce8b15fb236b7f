//! People, their credentials and machines, and projects with their policies.
//!
//! Each method takes a [`Caller`], which only authentication makes, and checks that caller's rights itself.

mod caller;
mod credentials;
mod devices;
mod oauth;
mod people;
mod projects;
mod sign_in;

use std::collections::HashMap;
use std::time::Instant;

use parking_lot::Mutex;
use url::Url;

pub use self::caller::Caller;
pub(crate) use self::credentials::issue_to;
pub use self::oauth::{ACCESS_SECONDS, Consent, Proof, Tokens};
pub(crate) use self::people::{LINK_SECONDS, email_address};
pub use self::people::{LinkPurpose, sign_in_link};
pub use self::projects::Projects;
pub(crate) use self::sign_in::BROWSER_SECONDS;
pub use self::sign_in::VerifiedIdentity;
use crate::store::Store;
use sayso_model::CredentialId;

/// People, their credentials, and the ways to sign in.
pub struct Accounts {
    store: Store,
    projects: Projects,
    /// Where people reach the dashboard, for links.
    public_url: Url,
    /// The credentials whose use this server has recently recorded, and when.
    noted_uses: Mutex<HashMap<CredentialId, Instant>>,
}

impl Accounts {
    pub fn new(store: Store, public_url: Url) -> Self {
        Self { projects: Projects::new(store.clone()), store, public_url, noted_uses: Mutex::default() }
    }
}
