//! Lists of rules, compiled to be matched against calls.

mod chain;
mod index;
mod list;
mod narrow;
mod options;
mod paths;
mod syntax;
mod wide;

pub(crate) use list::{Claim, Grants, Guards};
pub(crate) use narrow::{Cover, Narrow};
pub(crate) use paths::Access;
pub(crate) use wide::Wide;

/// Whether a deny or ask rule matches, and which.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hit<'r> {
    No,
    /// It depends on something that is only known at run time.
    Maybe(&'r str),
    Yes(&'r str),
}

impl Hit<'_> {
    /// The same rule, as one that only might match.
    pub fn doubted(self) -> Self {
        if let Self::Yes(rule) = self { Self::Maybe(rule) } else { self }
    }

    /// The surer of two, or the first.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Yes(_), _) | (Self::Maybe(_), Self::No | Self::Maybe(_)) => self,
            (Self::No, _) | (Self::Maybe(_), Self::Yes(_)) => other,
        }
    }
}

impl<'r> From<Option<&'r str>> for Hit<'r> {
    fn from(rule: Option<&'r str>) -> Self {
        rule.map_or(Self::No, Self::Yes)
    }
}
