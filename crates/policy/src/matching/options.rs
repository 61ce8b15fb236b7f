//! What a deny or ask rule that ends in `*` needs of a command: its options anywhere, and its operands in order.

use super::syntax::OptionSyntax;
use super::wide::word_matches;
use crate::rules::Phrase;
use crate::wildcard;
use crate::word::{Shape, Word};

/// Operands are followed as the bits of a `u64`. Leaving out later ones only makes a rule wider.
const MAX_OPERANDS: usize = 63;

#[derive(Debug)]
pub(super) struct Requirements {
    /// Each option, in all of its spellings.
    options: Vec<Vec<String>>,
    operands: Vec<Operand>,
    syntax: OptionSyntax,
}

#[derive(Debug)]
struct Operand {
    text: String,
    is_wild: bool,
    /// Other operands may come before it. That is so once the rule has had an option or a `*`.
    floats: bool,
}

impl Requirements {
    pub fn new(arguments: &[String], phrase: &Phrase, syntax: OptionSyntax) -> Self {
        let mut needs = Self { options: Vec::new(), operands: Vec::new(), syntax: syntax.clone() };
        let subcommand = arguments.iter().find(|word| !word.starts_with('-')).map(String::as_str);
        let mut floats = false;
        for (position, word) in arguments.iter().enumerate() {
            let mut operand = Some(word.as_str());
            if word.len() > 1 && word.starts_with('-') {
                let (name, value) =
                    word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
                let stem = if phrase.is_wild(name) { name.trim_end_matches('*') } else { name };
                if syntax.whole_words || !is_bundle(stem) {
                    let mut same = syntax.spellings(subcommand, stem);
                    same.extend((stem != name).then(|| name.to_owned()));
                    needs.options.push(same);
                } else {
                    needs
                        .options
                        .extend(stem.chars().skip(1).map(|letter| syntax.spellings(subcommand, &format!("-{letter}"))));
                }
                (operand, floats) = (value.filter(|value| *value != "*"), true);
            } else if word == "*" && phrase.is_wild(word) {
                // A `*` before an option may match no words.
                operand = operand.filter(|_| arguments.get(position + 1).is_some_and(|next| !next.starts_with('-')));
                floats = true;
            }
            needs.operands.extend(operand.map(|text| Operand {
                text: text.into(),
                is_wild: phrase.is_wild(text),
                floats: floats || text.contains('='),
            }));
        }
        needs.operands.truncate(MAX_OPERANDS);
        needs
    }

    /// With `loosely`, whether they could be met once the run-time words are known.
    pub fn met_by(&self, arguments: &[Word], loosely: bool) -> bool {
        self.has_operands(arguments, loosely) && self.has_options(arguments, loosely)
    }

    fn has_options(&self, arguments: &[Word], loosely: bool) -> bool {
        let end = arguments.iter().position(|word| word.is("--")).map_or(arguments.len(), |at| at + 1);
        let is_given = |spelling: &String| match spelling.as_str() {
            "+" | ":" => arguments.iter().any(|word| {
                word.head().starts_with(spelling) || (loosely && word.head().is_empty() && word.known().is_none())
            }),
            "-i" if loosely && self.syntax.may_write(arguments) => true,
            _ => arguments[..end]
                .iter()
                .any(|word| self.gives(word.head(), spelling) || (loosely && word.could_hide_an_option())),
        };
        self.options.iter().all(|spellings| spellings.iter().any(is_given))
    }

    fn gives(&self, word: &str, option: &str) -> bool {
        let name = word.split_once('=').map_or(word, |(name, _)| name);
        if !word.starts_with('-') {
            false
        } else if option.contains('*') {
            wildcard::matches(option, name)
        } else if self.syntax.whole_words {
            // Go's flags take one dash or two, and PowerShell's any letter case.
            name.trim_start_matches('-').eq_ignore_ascii_case(option.trim_start_matches('-'))
        } else if option.starts_with("--") {
            // Most programs take any start of a long option, but `--force` is not short for `--force-with-lease`.
            option.strip_prefix(name).is_some_and(|rest| rest.is_empty() || (name.len() > 2 && !rest.starts_with('-')))
        } else {
            name == option
                || (option.len() == 2
                    && word[1..].bytes().take_while(u8::is_ascii_alphanumeric).any(|b| b == option.as_bytes()[1]))
        }
    }

    /// Bit `n` of the state says that the first `n` operands may have been seen.
    fn has_operands(&self, arguments: &[Word], loosely: bool) -> bool {
        let done = 1_u64 << self.operands.len();
        let floating =
            self.operands.iter().enumerate().fold(0, |bits, (at, operand)| bits | u64::from(operand.floats) << at);
        let advanced = |state: u64, word: &Word| {
            let open = self.operands.iter().enumerate().filter(|(at, _)| state >> at & 1 == 1);
            open.filter(|(_, operand)| word_matches(&operand.text, operand.is_wild, word, loosely))
                .fold(0, |bits, (at, _)| bits | 2 << at)
        };
        let (mut state, mut options_ended) = (1_u64, false);
        // Whether the next word is the last option's value. `None` if it may be.
        let mut is_value = Some(false);
        for word in arguments {
            if state & done != 0 || state == 0 {
                break;
            }
            let head = word.head();
            let is_toolchain = head.starts_with('+') && state == 1 && self.syntax.has_subcommands();
            let was_value = is_value.replace(false);
            if loosely && word.shape == Shape::Split {
                return true;
            } else if was_value == Some(true) {
                state |= advanced(state & floating, word);
            } else if !options_ended && word.is("--") {
                options_ended = true;
            } else if !options_ended && (is_toolchain || (head.starts_with('-') && word.text.len() > 1)) {
                let attached = word
                    .text
                    .split_once('=')
                    .map(|(_, value)| value)
                    .or(word.text.get(2..).filter(|_| !head.starts_with("--")));
                if let Some(value) = attached.filter(|value| !value.is_empty() && state & floating != 0) {
                    let unknown = loosely && word.known().is_none();
                    state |= if unknown {
                        (state & floating) << 1
                    } else {
                        advanced(state & floating, &Word::literal(value, 0..0))
                    };
                }
                // The table is of the options that come before a subcommand.
                is_value = self.syntax.takes_value(&word.text).filter(|_| state == 1 || word.text.contains('='));
            } else {
                let could_be_option = loosely && !options_ended && word.could_hide_an_option();
                let mut next = advanced(state, word)
                    | if was_value.is_none() || could_be_option { state } else { state & floating };
                while loosely && word.shape == Shape::Glob && advanced(next, word) & !next != 0 {
                    next |= advanced(next, word);
                }
                (state, is_value) = (next, Some(false).filter(|_| !could_be_option));
            }
        }
        state & done != 0
    }
}

/// Whether it is one dash and then letters, each of which is an option.
fn is_bundle(option: &str) -> bool {
    option.len() > 1 && option[1..].bytes().all(|b| b.is_ascii_alphanumeric())
}
