//! The advice that the dashboard shows, as data: likely mistakes in a policy, and ways to stop being asked.

use serde::{Deserialize, Serialize};

use crate::named::named_enum;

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
