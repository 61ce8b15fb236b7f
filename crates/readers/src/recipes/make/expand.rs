//! Expands references, once for each way that what is not known could turn out.

use super::variables::Value;
use super::{Make, syntax, words};
use crate::holes::{self, ANY};
use crate::recipes::reading::Setting;

/// The most ways in which one text is expanded.
const MAX_EXPANSIONS: usize = 32;

/// The choices of one pass over a text. The next pass repeats them up to the last that has another option.
#[derive(Default)]
pub(super) struct Choices {
    /// What each was about, the option taken, and how many there are.
    made: Vec<(String, usize, usize)>,
    used: usize,
}

impl Choices {
    /// Picks one of `count` options. Within a pass, the same subject gets the same pick.
    pub fn pick(&mut self, subject: &str, count: usize) -> usize {
        if count < 2 {
            return 0;
        }
        if let Some((_, taken, _)) = self.made[..self.used].iter().find(|made| made.0 == subject && made.2 == count) {
            return *taken;
        }
        if self.used == self.made.len() {
            self.made.push((subject.into(), 0, count));
        }
        self.used += 1;
        self.made[self.used - 1].1.min(count - 1)
    }

    /// How many choices this pass has made so far.
    pub fn count(&self) -> usize {
        self.used
    }

    fn advance(&mut self) -> bool {
        self.made.truncate(std::mem::take(&mut self.used));
        while let Some((subject, taken, count)) = self.made.pop() {
            if taken + 1 < count {
                self.made.push((subject, taken + 1, count));
                return true;
            }
        }
        false
    }
}

impl Make<'_, '_> {
    /// Each result that `pass` may have, and whether those are all.
    pub(super) fn outcomes<T: PartialEq>(&mut self, mut pass: impl FnMut(&mut Self) -> T) -> (Vec<T>, bool) {
        let outer = std::mem::take(&mut self.choices);
        let mut results = Vec::new();
        let are_all = (0..MAX_EXPANSIONS).any(|_| {
            let result = pass(self);
            if !results.contains(&result) {
                results.push(result);
            }
            !self.choices.advance()
        });
        self.choices = outer;
        (results, are_all)
    }

    /// Each text that this one may expand to.
    pub(super) fn expansions(&mut self, text: &str) -> Vec<String> {
        if !text.contains('$') {
            return vec![text.into()];
        }
        let (texts, are_all) = self.outcomes(|make| make.expand(text));
        if !are_all {
            self.reading.untold("each text that a line may expand to");
        }
        texts
    }

    /// Expands a text under the current choices.
    pub(super) fn expand(&mut self, text: &str) -> String {
        if !self.reading.spend(text.len()) || !self.reading.enter() {
            return String::new();
        }
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let Some(first) = after.chars().next() else {
                rest = "$";
                break;
            };
            let (value, length) = match first {
                '$' => ("$".into(), 1),
                '(' | '{' => match syntax::closing(after.as_bytes()) {
                    Some(end) => (self.reference(&after[1..end], first as u8), end + 1),
                    None => (ANY.into(), after.len()),
                },
                _ => (self.variable(&after[..first.len_utf8()]), first.len_utf8()),
            };
            rest = if self.reading.spend(value.len()) { &after[length..] } else { "" };
            expanded.push_str(&value);
        }
        self.reading.leave();
        expanded + rest
    }

    fn reference(&mut self, inside: &str, open: u8) -> String {
        let inside = syntax::joined(inside);
        if let Some((name, arguments)) = inside.split_once([' ', '\t', '\n'])
            && let Some(result) = self.function(name, arguments.trim_start(), open)
        {
            return result;
        }
        let inside = if inside.contains('$') { self.expand(&inside) } else { inside };
        let substitution = inside.split_once(':').and_then(|(name, rest)| Some((name, rest.split_once('=')?)));
        let Some((name, (from, to))) = substitution else { return self.variable(&inside) };
        let (value, stem) = (self.variable(name), if from.contains('%') { "" } else { "%" });
        self.text_function("patsubst", &[[stem, from].concat(), [stem, to].concat(), value]).unwrap_or_default()
    }

    /// The value of a variable under the current choices, before it is expanded.
    pub(super) fn value(&mut self, name: &str) -> Option<Value> {
        let values = self.values(name);
        self.reading.spend(self.choices.count());
        values[self.choices.pick(name, values.len())].clone()
    }

    pub(super) fn variable(&mut self, name: &str) -> String {
        if !holes::is_certain(name) {
            return ANY.into();
        }
        if let [sign @ (b'@' | b'<' | b'^' | b'*' | b'?' | b'+'), part @ (b'D' | b'F')] = name.as_bytes() {
            let paths = self.variable(&char::from(*sign).to_string());
            return words::map(&paths, if *part == b'D' { words::parent } else { words::file_name });
        }
        match self.value(name) {
            Some(value) if value.is_recursive => self.expand(&value.text),
            Some(value) => value.text.to_string(),
            None => String::new(),
        }
    }

    /// Adds a command whose output make uses, and returns what stands for that output.
    pub(super) fn shell(&mut self, command: &str) -> String {
        let setting = Setting::new(&self.target, &self.directory);
        self.reading.output(command, &setting)
    }
}
