//! Tells the world outside what the gate does: webhooks and metrics. It never holds up a decision.

mod metrics;
mod webhook;

use url::Url;

pub(crate) use self::metrics::{Load, Metrics};
use crate::accounts::Projects;

pub(crate) struct Notifier {
    pub(crate) metrics: Metrics,
    projects: Projects,
    /// Where people reach the dashboard, for links.
    public_url: Url,
}

impl Notifier {
    pub(crate) fn new(projects: Projects, public_url: Url) -> Self {
        Self { metrics: Metrics::new(), projects, public_url }
    }
}
