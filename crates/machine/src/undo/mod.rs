//! Undo: snapshots of a work tree under `refs/sayso/`, and what a call that discards would lose.
//!
//! A snapshot is a commit whose parent is the `HEAD` of its time. It holds each file's bytes as they are on the disk,
//! with none of git's conversions, and its message holds what a tree cannot: the branch, and the files' full modes.

mod git;
mod loss;
mod restore;
mod save;
mod snapshot;
mod work_tree;

pub use self::git::Repository;
pub(crate) use self::loss::describe_loss;
pub use self::restore::Restored;
pub use self::save::{Occasion, Saved};
pub use self::snapshot::Snapshot;
