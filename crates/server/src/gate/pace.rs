//! Rate-limits, for each token, the operations that slow every caller.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_model::CredentialId;
use tokio::time::Instant;

const INTERVAL: Duration = Duration::from_millis(50);

/// When each token's next turn comes.
#[derive(Default)]
pub(super) struct Pace(Mutex<HashMap<CredentialId, Instant>>);

impl Pace {
    /// Returns at once, unless the token has had a turn within the last [`INTERVAL`].
    pub(super) async fn turn(&self, token: &CredentialId) {
        let turn = {
            let (mut next_turns, now) = (self.0.lock(), Instant::now());
            next_turns.retain(|_, next| *next > now);
            let next = next_turns.entry(token.clone()).or_insert(now);
            std::mem::replace(next, *next + INTERVAL)
        };
        tokio::time::sleep_until(turn).await;
    }
}
