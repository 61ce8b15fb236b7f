//! Reads the log: the history, its counts, and what it says about a policy. Nothing here changes anything.

mod counts;
mod history;
mod past;
mod replay;
mod suggestions;
mod usage;

#[allow(unused_imports)]
pub use self::counts::{Choices, Digest, MOST_CHARTED, Timeline};
pub use self::past::off_the_runtime;
pub use self::replay::{Change, Replay};
pub use self::suggestions::{FEWEST_APPROVALS, Suggestion, holds_inner_star, runs_any_code};
pub use self::usage::{RuleUse, Usage};
use crate::accounts::Projects;
use crate::store::Store;

pub struct Insight {
    store: Store,
    projects: Projects,
}

impl Insight {
    pub fn new(store: Store) -> Self {
        Self { projects: Projects::new(store.clone()), store }
    }
}
