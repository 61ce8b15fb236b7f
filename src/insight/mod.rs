//! Reads the log: the history, its counts, and what it says about a policy. Nothing here changes anything.

mod counts;
mod history;
mod past;
mod replay;
mod suggestions;
mod usage;

#[allow(unused_imports)]
pub(crate) use self::counts::{Choices, Count, Digest, MOST_CHARTED, Timeline};
pub(crate) use self::replay::{Change, Replay};
pub(crate) use self::suggestions::{FEWEST_APPROVALS, Suggestion};
pub(crate) use self::usage::{RuleUse, Usage};
use crate::accounts::Projects;
use crate::store::Store;

pub(crate) struct Insight {
    store: Store,
    projects: Projects,
}

impl Insight {
    pub(crate) fn new(store: Store) -> Self {
        Self { projects: Projects::new(store.clone()), store }
    }
}
