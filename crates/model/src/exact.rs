//! The rule of a standing approval for one exact call: `Exact(LABEL #DIGEST)`.

use std::fmt;

/// Only the digest is matched. The label tells a person which call that is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExactRule<'a> {
    pub label: &'a str,
    pub digest: &'a str,
}

impl<'a> ExactRule<'a> {
    /// The length of a digest, in hex digits.
    pub const DIGEST_LENGTH: usize = 32;

    /// Returns `None` for any other rule.
    pub fn parse(rule: &'a str) -> Option<Self> {
        let (label, digest) = rule.strip_prefix("Exact(")?.strip_suffix(')')?.rsplit_once(" #")?;
        (digest.len() == Self::DIGEST_LENGTH).then_some(Self { label, digest })
    }
}

impl fmt::Display for ExactRule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Exact({} #{})", self.label, self.digest)
    }
}
