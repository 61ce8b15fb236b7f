//! Rules, found by a word that they need, so that a long list costs no more than a short one.

use std::collections::HashMap;

/// With no more rules than this, trying each is quicker than looking any up.
const FEW: usize = 4;

#[derive(Debug)]
pub(super) struct Index<T> {
    rules: Vec<T>,
    by_key: HashMap<Box<str>, Vec<usize>>,
    keyless: Vec<usize>,
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        Self { rules: Vec::new(), by_key: HashMap::new(), keyless: Vec::new() }
    }
}

impl<T> Index<T> {
    /// Adds a rule that can only match where `key` is found, or anywhere if there is none.
    pub fn insert(&mut self, key: Option<&str>, rule: T) {
        key.map_or(&mut self.keyless, |key| self.by_key.entry(key.into()).or_default()).push(self.rules.len());
        self.rules.push(rule);
    }

    pub fn all(&self) -> &[T] {
        &self.rules
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The rules that may match where these keys are found, each once and in the order they were written.
    pub fn candidates<'k>(&self, keys: impl IntoIterator<Item = &'k str>) -> impl Iterator<Item = &T> {
        let mut found = Vec::new();
        if self.rules.len() > FEW {
            let mut lists: Vec<_> = keys.into_iter().filter_map(|key| self.by_key.get(key)).collect();
            lists.sort_unstable_by_key(|list| list[0]);
            lists.dedup_by_key(|list| list[0]);
            found.extend(lists.into_iter().flatten().chain(&self.keyless));
            found.sort_unstable();
        }
        let few = if self.rules.len() > FEW { &[] } else { self.all() };
        few.iter().chain(found.into_iter().map(|position: usize| &self.rules[position]))
    }
}
