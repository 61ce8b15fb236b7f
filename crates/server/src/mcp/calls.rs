//! The calls in progress. With no session, a cancellation comes in a request of its own and must find its call here.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rmcp::model::RequestId;
use sayso_model::CredentialId;
use tokio_util::sync::CancellationToken;

/// A request's id is unique only within its client.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct CallKey {
    pub(super) credential: CredentialId,
    pub(super) session: String,
    pub(super) request: RequestId,
}

#[derive(Default)]
pub(super) struct Calls(Mutex<HashMap<CallKey, Weak<CancellationToken>>>);

impl Calls {
    /// The call can be cancelled for as long as the result is kept.
    pub(super) fn enter(&self, key: CallKey, cancel: CancellationToken) -> Arc<CancellationToken> {
        let (cancel, mut calls) = (Arc::new(cancel), self.0.lock());
        calls.retain(|_, call| call.strong_count() > 0);
        calls.insert(key, Arc::downgrade(&cancel));
        cancel
    }

    pub(super) fn cancel(&self, key: &CallKey) {
        if let Some(call) = self.0.lock().get(key).and_then(Weak::upgrade) {
            call.cancel();
        }
    }
}
