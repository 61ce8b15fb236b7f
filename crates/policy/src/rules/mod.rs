//! The syntax of rules.

pub(crate) mod domain;
mod path;
mod phrase;
mod tool;

pub(crate) use path::{PathPattern, Reach};
pub(crate) use phrase::{CommandForm, Phrase, Stars, Token, is_assignment, tokens};
pub(crate) use tool::{DATABASE, Form, OTHER_BRANCHES, PUSH, ToolRule, subject_fields};

use crate::text::quoted;

/// The warning about a rule that is left out.
pub(crate) fn not_understood(place: &str, rule: &str, why: &str) -> String {
    format!("{place}: the rule {} is not understood and has no effect: {why}", quoted(rule))
}
