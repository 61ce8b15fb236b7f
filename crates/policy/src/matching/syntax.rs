//! How a program spells its options, so that a deny rule holds in every spelling.

use std::sync::Arc;

use crate::catalogue::{Catalogue, Program, Style, WordRole};
use crate::effects::sed;
use crate::word::Word;

#[derive(Debug, Clone, Default)]
pub(super) struct OptionSyntax {
    record: Option<Arc<Program>>,
    /// `-delete` is one option, not six.
    pub whole_words: bool,
}

impl OptionSyntax {
    pub fn of(program: &str, catalogue: &Catalogue) -> Self {
        let record = catalogue.program(program);
        // PowerShell's commands are `Verb-Noun`, and its options are words.
        let whole_words = record.is_some_and(|record| record.style == Style::Words) || program.ends_with("-item");
        Self { record: record.cloned(), whole_words }
    }

    pub fn has_subcommands(&self) -> bool {
        self.record.as_ref().is_some_and(|record| !record.form.commands.is_empty())
    }

    /// Whether an option before the subcommand takes the next word as its value, if that is known.
    pub fn takes_value(&self, option: &str) -> Option<bool> {
        self.record.as_ref().map_or((option.contains('=') || option.starts_with('+')).then_some(false), |record| {
            record.takes_value(option)
        })
    }

    /// Every spelling of an option, itself too.
    pub fn spellings(&self, subcommand: Option<&str>, option: &str) -> Vec<String> {
        let known = self.record.as_ref().and_then(|record| record.spellings(subcommand, option));
        known.map_or_else(|| vec![option.to_owned()], <[String]>::to_vec)
    }

    /// Whether its script can do what `-i` does.
    pub fn has_a_script(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.form.first == Some(WordRole::Sed))
    }

    /// Whether these arguments could do what `-i` does without it.
    pub fn may_write(&self, arguments: &[Word]) -> bool {
        self.has_a_script() && sed::may_write(arguments)
    }
}
