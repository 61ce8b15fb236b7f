//! The advice that the dashboard shows, as data: mistakes in a policy, ways to stop being asked, and drafts of records.

use serde::{Deserialize, Serialize};

use crate::named::named_enum;
use crate::text::visible;

/// The longest record, in bytes.
pub const MAX_RECORD: usize = 32 << 10;

/// Something in a policy that is probably not what its author meant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lint {
    /// The policy's key, such as `shell` or `permissions.deny`.
    pub key: String,
    /// The rule, if it is about one.
    pub rule: Option<String>,
    /// What sort of problem it is.
    pub kind: LintKind,
    /// The problem and its fix, in words.
    pub message: String,
    /// A rule to put in its place.
    pub fix: Option<String>,
}

named_enum! {
    /// The sorts of [`Lint`].
    LintKind {
        /// The rule cannot be read.
        NotUnderstood = "not_understood",
        /// No call can match the rule.
        NeverMatches = "never_matches",
        /// Another rule always decides first.
        Shadowed = "shadowed",
        /// A `*` or `?` that is plain text here.
        LooksLikeGlob = "looks_like_glob",
        /// An exact rule where a prefix was probably meant.
        Exact = "exact",
        /// The rule allows a program that runs any code.
        RunsAnyCode = "runs_any_code",
        /// The setting changes nothing.
        NoEffect = "no_effect",
        /// `shell` defeats the lists, or refuses most commands.
        Shell = "shell",
    }
}

named_enum! {
    /// How much a suggestion covers.
    WidthKind {
        /// Only this call, in this place. The gate makes its rule, and the engine never reads one.
        Exact = "exact",
        /// This command, file, host or tool, in any call.
        Command = "command",
        /// Any call of the same form, such as `git push` with other words after it.
        Form = "form",
    }
}

/// One way to stop being asked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Width {
    /// How much it covers.
    pub kind: WidthKind,
    /// Tool rules that together answer the ask.
    pub rules: Vec<String>,
}

/// A record for an owner to finish.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// The program, or `mcp__` and the server. It is the record's key in the baseline's `records`.
    pub name: String,
    /// The record, in TOML.
    pub text: String,
}

/// What is wrong with a record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}{cause}", .line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct RecordError {
    /// The line, from 1, unless the fault is the whole record's.
    pub line: Option<usize>,
    /// The fault, in words.
    pub cause: String,
}

impl RecordError {
    pub(crate) fn whole(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into() }
    }

    /// The error in words, for the record with this key in a policy.
    pub(crate) fn under(&self, key: &str) -> String {
        format!("records.{}{} {self}", visible(key), if self.line.is_some() { ',' } else { ':' })
    }
}
