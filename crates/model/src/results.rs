//! What came of a call that was allowed: how it ended, and which files it changed. No contents are sent.

use std::fmt;

use sayso_policy::Effect;
use serde::{Deserialize, Serialize};

use super::{Entry, Time};

/// A call with one of these effects may have changed something.
pub const CHANGING_EFFECTS: [Effect; 6] =
    [Effect::Discard, Effect::System, Effect::Install, Effect::Edit, Effect::Run, Effect::Unknown];

/// What a caller reports once a call has run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CallResult {
    /// The `id` of the answer that allowed the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<i64>,
    /// Without `decision`, these two name the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use_id: Option<String>,
    /// A command's exit status, if the agent gave it.
    pub exit_status: Option<i32>,
    /// The agent said that the call failed.
    pub failed: bool,
    /// Absent if the caller did not look.
    pub changes: Option<FileChanges>,
}

/// The files that one call changed. A path is from the project's root, if it is inside that.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct FileChanges {
    pub made: Paths,
    pub changed: Paths,
    pub deleted: Paths,
    /// What it deleted or replaced that git does not have, and that the session did not make.
    pub lost: Paths,
    /// `sayso undo` with this id takes the call back, on the caller's machine.
    pub undo_id: String,
    /// A sentence on each file of the project that undo does not cover.
    pub uncovered: Vec<String>,
}

impl FileChanges {
    /// Each list that is not empty, with its verb.
    pub fn lists(&self) -> impl Iterator<Item = (&'static str, &Paths)> {
        let lists = [("deleted", &self.deleted), ("changed", &self.changed), ("made", &self.made)];
        lists.into_iter().filter(|(_, paths)| paths.count > 0)
    }
}

/// How many paths there are, and the first of them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Paths {
    pub count: usize,
    /// At most 50.
    pub first: Vec<String>,
}

impl Paths {
    pub const MOST_LISTED: usize = 50;
    /// A sentence names this many.
    const MOST_NAMED: usize = 8;
}

impl FromIterator<String> for Paths {
    fn from_iter<I: IntoIterator<Item = String>>(paths: I) -> Self {
        let mut paths = paths.into_iter();
        let first: Vec<_> = paths.by_ref().take(Self::MOST_LISTED).collect();
        Self { count: first.len() + paths.count(), first }
    }
}

/// As part of a sentence: `a.txt, b.txt and 12 more`.
impl fmt::Display for Paths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = &self.first[..self.first.len().min(Self::MOST_NAMED)];
        f.write_str(&named.join(", "))?;
        match self.count.saturating_sub(named.len()) {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

/// A call that lost something, until a person dismisses it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Loss {
    /// The row of the log that allowed the call. Its input is clipped.
    pub call: Entry,
    pub reported_at: Time,
    pub changes: FileChanges,
}
