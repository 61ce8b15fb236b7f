//! The few allow rules that would remove the most asks, and that allow nothing grave.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::{fs, io};

use sayso_machine::client::Stored;
use sayso_policy::visible;
use sayso_server::gate::Masker;
use sayso_server::insight::{FEWEST_APPROVALS, holds_inner_star, runs_any_code};
use serde::{Deserialize, Serialize};

use super::finding::Finding;
use crate::cli::output::{counted, one_line, say};

const MOST_RULES: usize = 6;

/// When there are more candidates than this, those that have been needed only once are dropped.
const MOST_CANDIDATES: usize = 4096;

/// A longer rule spells out one command, and nobody would read it.
const LONGEST_RULE: usize = 100;

#[derive(Serialize, Deserialize)]
pub(in crate::cli) struct Suggestions {
    pub(in crate::cli) rules: Vec<Suggested>,
    /// How many asks they remove together.
    pub(super) removed_by_rules: u64,
}

#[derive(Serialize, Deserialize)]
pub(in crate::cli) struct Suggested {
    pub(in crate::cli) rule: String,
    /// How many of the removed asks need it.
    pub(super) asks: u64,
}

/// The last scan's rules are kept, for `sayso install` to offer.
impl Stored for Suggestions {
    const NAME: &str = "suggested.json";
}

impl Suggestions {
    /// The last scan's rules, if it had any.
    pub(in crate::cli) fn load() -> Option<Self> {
        Self::read(&Self::path().ok()?).ok()?
    }

    pub(in crate::cli) fn forget() -> anyhow::Result<()> {
        let path = Self::path()?;
        Ok(if path.exists() { fs::remove_file(path) } else { Ok(()) }?)
    }

    pub(super) fn keep(&self) -> anyhow::Result<()> {
        if self.rules.is_empty() { Self::forget() } else { self.save() }
    }

    pub(in crate::cli) fn print(&self) -> io::Result<()> {
        let line =
            |Suggested { rule, asks }: &Suggested| format!("  {:>12}  {}", counted(*asks, "ask"), one_line(rule));
        self.rules.iter().map(line).try_for_each(say)
    }
}

#[derive(Default)]
pub(super) struct Candidates {
    /// How many asks each set of rules would answer.
    needed: BTreeMap<BTreeSet<String>, u64>,
    /// The hashes of the rules that would allow something grave.
    refused: HashSet<u64>,
    hasher: RandomState,
    /// How many sets were left after the last time that the rare ones were dropped.
    kept: usize,
}

impl Candidates {
    pub(super) fn add(&mut self, Finding { rules, unsafe_rules, .. }: &Finding) {
        self.refused.extend(unsafe_rules.iter().map(|rule| self.hasher.hash_one(rule)));
        if rules.is_empty() || rules.iter().any(|rule| rule.len() > LONGEST_RULE) {
            return;
        }
        *self.needed.entry(rules.iter().cloned().collect()).or_default() += 1;
        if self.needed.len() > self.kept + MOST_CANDIDATES {
            self.needed.retain(|_, asks| *asks > 1);
            self.kept = self.needed.len();
        }
    }

    /// The safe rules that most asks needed. An ask is removed only if they hold each rule that it needs.
    pub(super) fn finish(self) -> Suggestions {
        let mut uses = BTreeMap::<&String, u64>::new();
        for (rules, asks) in &self.needed {
            rules.iter().for_each(|rule| *uses.entry(rule).or_default() += asks);
        }
        let mut habits: Vec<_> = uses.into_iter().filter(|(_, asks)| *asks >= FEWEST_APPROVALS as u64).collect();
        habits.sort_by_key(|(_, asks)| Reverse(*asks));
        let best: Vec<_> =
            habits.into_iter().map(|(rule, _)| rule).filter(|rule| self.is_safe(rule)).take(MOST_RULES).collect();

        let mut answered = BTreeMap::<&String, u64>::new();
        let mut removed = 0;
        for (rules, asks) in self.needed.iter().filter(|(rules, _)| rules.iter().all(|rule| best.contains(&rule))) {
            rules.iter().for_each(|rule| *answered.entry(rule).or_default() += asks);
            removed += asks;
        }
        let mut rules: Vec<_> =
            answered.into_iter().map(|(rule, asks)| Suggested { rule: rule.clone(), asks }).collect();
        rules.sort_by_key(|suggested| Reverse(suggested.asks));
        Suggestions { rules, removed_by_rules: removed }
    }

    fn is_safe(&self, rule: &String) -> bool {
        let mut masked = rule.clone();
        Masker::default().text(&mut masked);
        let shows_as_it_is = masked == *rule && visible(rule) == **rule && !rule.contains('\n');
        shows_as_it_is
            && !self.refused.contains(&self.hasher.hash_one(rule))
            && !holds_inner_star(rule)
            && !runs_any_code(rule)
    }
}
