//! Lists of names in a record, made quick to search.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};

use crate::wildcard;

/// Names, of which some may be patterns with `*`.
#[derive(Debug, Default)]
pub(crate) struct Names {
    /// In order.
    exact: Vec<Box<str>>,
    patterns: Vec<Box<str>>,
}

impl Names {
    pub fn has(&self, name: &str) -> bool {
        self.has_exactly(name) || self.patterns.iter().any(|pattern| wildcard::matches(pattern, name))
    }

    pub fn has_exactly(&self, name: &str) -> bool {
        self.exact.binary_search_by(|own| (**own).cmp(name)).is_ok()
    }

    /// Whether one of them matches in any letter case.
    pub fn has_in_any_case(&self, text: &str) -> bool {
        let matches = |text: Cow<str>| self.patterns.iter().any(|pattern| wildcard::matches(&lowered(pattern), &text));
        self.exact.iter().any(|name| name.eq_ignore_ascii_case(text))
            || (!self.patterns.is_empty() && matches(lowered(text)))
    }

    pub fn is_empty(&self) -> bool {
        self.exact.is_empty() && self.patterns.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.exact.iter().chain(&self.patterns).map(|name| &**name)
    }
}

fn lowered(text: &str) -> Cow<'_, str> {
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) { text.to_ascii_lowercase().into() } else { text.into() }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (patterns, mut exact): (Vec<_>, Vec<_>) =
            Vec::<Box<str>>::deserialize(deserializer)?.into_iter().partition(|name| name.contains('*'));
        exact.sort_unstable();
        Ok(Self { exact, patterns })
    }
}

pub(crate) trait Named {
    fn names(&self) -> &Names;
}

/// Subcommands or options, which are found by any of their names.
#[derive(Debug)]
pub(crate) struct Table<T> {
    entries: Vec<T>,
    /// Each exact name and its entry, in order.
    exact: Vec<(Box<str>, usize)>,
    patterns: Vec<(Box<str>, usize)>,
}

impl<T> Table<T> {
    /// The entries with this name, in the record's order, and then those whose pattern matches it.
    pub fn find<'t>(&'t self, name: &str) -> impl Iterator<Item = &'t T> + Clone {
        let exact = self.starting_at(name).iter().take_while(move |(own, _)| **own == *name);
        let patterns = self.patterns.iter().filter(move |(pattern, _)| wildcard::matches(pattern, name));
        exact.chain(patterns).map(|(_, entry)| &self.entries[*entry])
    }

    /// The first exact name that starts with this text.
    pub fn completion(&self, start: &str) -> Option<&str> {
        self.starting_at(start).first().map(|(own, _)| &**own).filter(|own| own.starts_with(start))
    }

    /// The exact names that do not come before this one.
    fn starting_at(&self, name: &str) -> &[(Box<str>, usize)] {
        &self.exact[self.exact.partition_point(|(own, _)| **own < *name)..]
    }

    pub fn all(&self) -> &[T] {
        &self.entries
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), exact: Vec::new(), patterns: Vec::new() }
    }
}

impl<'de, T: Deserialize<'de> + Named> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = Vec::<T>::deserialize(deserializer)?;
        let (mut exact, mut patterns) = (Vec::new(), Vec::new());
        for (position, entry) in entries.iter().enumerate() {
            exact.extend(entry.names().exact.iter().map(|name| (name.clone(), position)));
            patterns.extend(entry.names().patterns.iter().map(|name| (name.clone(), position)));
        }
        exact.sort_unstable();
        Ok(Self { entries, exact, patterns })
    }
}
