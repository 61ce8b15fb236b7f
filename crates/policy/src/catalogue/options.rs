//! Reads a command's options by its program's record.

use super::names::Names;
use super::reading::{Reading, Value};
use super::record::{Form, Style, Switch, WordRole};
use crate::effect::{Effect, Effects};
use crate::wildcard;
use crate::word::{Shape, Word};

/// An option that a command has.
#[derive(Debug, PartialEq)]
pub(super) enum Given<'w> {
    Name(&'w str),
    Letter(char),
    /// One that the record does not list.
    Unknown,
}

impl Given<'_> {
    pub fn is_among(&self, names: &Names, style: Style) -> bool {
        match self {
            Self::Name(name) => names.has(name) || respelled(name, style).is_some_and(|name| names.has(&name)),
            Self::Letter(letter) => names.has(short_option(*letter, &mut [0; 5])),
            Self::Unknown => false,
        }
    }
}

/// The letter with a dash before it.
fn short_option(letter: char, buffer: &mut [u8; 5]) -> &str {
    buffer[0] = b'-';
    let length = letter.encode_utf8(&mut buffer[1..]).len();
    str::from_utf8(&buffer[..=length]).unwrap_or_default()
}

/// How a record lists an option.
#[derive(Clone, Copy)]
enum Listed<'w> {
    Flag,
    Valued,
    DryRun,
    /// Among this form's `options`.
    Matters(&'w Form),
}

/// The same option with one dash for two, or two for one, where a program takes either.
fn respelled(name: &str, style: Style) -> Option<String> {
    let other = || name.strip_prefix("--").map_or_else(|| format!("-{name}"), |rest| format!("-{rest}"));
    (style == Style::Words).then(other)
}

impl<'w> Reading<'w> {
    /// Reads a word if it is an option, with the values that follow it, and says whether it is.
    pub(super) fn read_option(&mut self, word: &'w Word<'w>) -> bool {
        let head = word.head();
        let (name, attached) = head.find('=').map_or((head, None), |at| (&head[..at], Some(at + 1)));
        if !head.starts_with('-') || word.is("-") {
            // `of=FILE` and `+nightly` are options too.
            let name = &head[..attached.unwrap_or(head.len())];
            let is_odd = attached.is_some() || head.starts_with('+') || word.is("-");
            let Some(listed) = is_odd.then(|| self.listed(name)).flatten() else { return false };
            self.may_hide_an_option |= word.shape == Shape::Split;
            self.take(listed, name, Given::Name(name), word, attached);
            return true;
        }
        let is_whole = word.known().is_some() || attached.is_some();
        self.may_hide_an_option |= word.shape == Shape::Split;
        if head.starts_with("--") || self.program.style == Style::Words {
            if is_whole { self.read_long(name, word, attached) } else { self.may_hide_an_option = true }
        } else if let Some(listed) = (is_whole && name.len() > 2).then(|| self.listed(name)).flatten() {
            // A pattern such as `-D*` has its value in its name.
            let is_pattern = !self.scopes().any(|form| form.valued.has_exactly(name));
            let listed = if matches!(listed, Listed::Valued) && is_pattern { Listed::Flag } else { listed };
            self.take(listed, name, Given::Name(name), word, attached);
        } else {
            self.read_bundle(word);
        }
        true
    }

    fn listed(&self, name: &str) -> Option<Listed<'w>> {
        self.scopes().find_map(|form| {
            if form.options.find(name).next().is_some() {
                Some(Listed::Matters(form))
            } else if form.dry_runs.has(name) {
                Some(Listed::DryRun)
            } else if form.valued.has(name) && !form.flags.has_exactly(name) {
                Some(Listed::Valued)
            } else {
                form.flags.has(name).then_some(Listed::Flag)
            }
        })
    }

    fn read_long(&mut self, name: &'w str, word: &'w Word<'w>, attached: Option<usize>) {
        if let Some(listed) = self.listed(name) {
            return self.take(listed, name, Given::Name(name), word, attached);
        }
        let other = respelled(name, self.program.style);
        if let Some((other, listed)) = other.as_deref().and_then(|other| Some((other, self.listed(other)?))) {
            return self.take(listed, other, Given::Name(name), word, attached);
        }
        // Most programs accept a prefix of a long option. The prefix may be ambiguous, so it can only add effects.
        let may_be_short = self.program.style != Style::Words && name.len() > 2;
        let completed = self.scopes().filter(|_| may_be_short).find_map(|form| {
            let whole = form.options.completion(name)?;
            let only_adds = |option: &Switch| option.outcome.becomes.is_none() && !option.outcome.dry_run;
            form.options.find(whole).all(only_adds).then_some((form, whole))
        });
        match completed {
            Some((form, whole)) => self.take(Listed::Matters(form), whole, Given::Name(whole), word, attached),
            None => self.meet_unknown(name, Given::Name(name)),
        }
        if let Some(whole) = self.case_option_starting(name).filter(|_| may_be_short) {
            self.given.push(Given::Name(whole));
        }
    }

    /// The option of a harmful case that this may be short for.
    fn case_option_starting(&self, start: &str) -> Option<&'w str> {
        let harmful = self.form.cases.iter().filter(|case| !case.outcome.adds.are_ordinary());
        let mut names = harmful.flat_map(|case| case.with.iter().chain(case.and_with.iter()));
        names.find(|name| name.starts_with(start))
    }

    fn read_bundle(&mut self, word: &'w Word<'w>) {
        let head = word.head();
        let mut follows_unknown = false;
        for (at, letter) in head.char_indices().skip(1) {
            let mut buffer = [0; 5];
            let (name, length) = (short_option(letter, &mut buffer), letter.len_utf8());
            let rest = Some(at + length).filter(|rest| *rest < word.text.len());
            match self.listed(name) {
                // Go's programs take `-o=yaml` and `-n=false`.
                Some(listed) if !follows_unknown && word.text[at + length..].starts_with('=') => {
                    return self.take(listed, name, Given::Letter(letter), word, Some(at + length + 1));
                }
                // These letters may be the value of the unknown option before them.
                Some(listed) if follows_unknown && self.loosens(listed, name) => {}
                Some(listed) if self.takes_a_value(listed, name) => {
                    return self.take(listed, name, Given::Letter(letter), word, rest);
                }
                Some(listed) => self.take(listed, name, Given::Letter(letter), word, None),
                None => {
                    self.meet_unknown(name, Given::Letter(letter));
                    follows_unknown |= !letter.is_ascii_digit();
                }
            }
        }
        self.may_hide_an_option |= word.known().is_none();
    }

    /// Reads `czf` in `tar czf FILE`, where each letter's value is a later word.
    pub(super) fn read_old_bundle(&mut self, word: &'w Word<'w>) {
        for letter in word.text.chars() {
            let name = format!("-{letter}");
            match self.listed(&name) {
                Some(listed) => self.take(listed, &name, Given::Letter(letter), word, None),
                None => self.meet_unknown(&name, Given::Letter(letter)),
            }
        }
    }

    fn meet_unknown(&mut self, name: &str, given: Given<'w>) {
        // A number is a count or a level to every program, as in `head -20`.
        if !name[1..].bytes().all(|b| b.is_ascii_digit()) {
            self.has_unknown_word |= self.minds_other_options();
            self.given.push(Given::Unknown);
        }
        self.given.push(given);
    }

    fn takes_a_value(&self, listed: Listed, name: &str) -> bool {
        match listed {
            Listed::Flag | Listed::DryRun => false,
            Listed::Valued => true,
            Listed::Matters(form) => form.options.find(name).any(|option| option.value.is_some()),
        }
    }

    fn loosens(&self, listed: Listed, name: &str) -> bool {
        let loosens =
            |option: &Switch| option.outcome.dry_run || option.outcome.becomes.is_some_and(Effects::are_ordinary);
        match listed {
            Listed::Flag | Listed::Valued => false,
            Listed::DryRun => true,
            Listed::Matters(form) => form.options.find(name).any(loosens),
        }
    }

    /// Takes one option of `word`, whose value starts at `attached` if it is in that word.
    fn take(&mut self, listed: Listed<'w>, name: &str, given: Given<'w>, word: &'w Word<'w>, attached: Option<usize>) {
        let is_leading = self.inert + 1 == self.next;
        match listed {
            Listed::Flag => {}
            Listed::Valued => {
                self.value(word, attached, 1);
            }
            Listed::DryRun => self.is_dry_run = attached.is_none_or(|at| &word.text[at..] == "true"),
            Listed::Matters(form) => {
                let options = form.options.find(name);
                let takes = options.clone().filter(|option| option.value.is_some() && !option.optional);
                let value =
                    self.value(word, attached, takes.map(|option| option.takes.unwrap_or(1)).max().unwrap_or(0));
                if let Some(option) = self.choose(options, value.as_ref()) {
                    self.inert = if is_leading && option.inert { self.next } else { self.inert };
                    self.apply(option, value);
                }
            }
        }
        self.given.push(given);
    }

    /// An option's last value, of the `count` that it takes.
    fn value(&mut self, word: &'w Word<'w>, attached: Option<usize>, count: usize) -> Option<Word<'w>> {
        let mut value = attached.map(|at| word.rest(at));
        for following in self.arguments[self.next..].iter().take(count.saturating_sub(usize::from(value.is_some()))) {
            self.may_hide_an_option |= following.shape == Shape::Split;
            self.next += 1;
            value = Some(following.rest(0));
        }
        value
    }

    /// The first of an option's entries that its value fits.
    fn choose(&mut self, options: impl Iterator<Item = &'w Switch>, value: Option<&Word>) -> Option<&'w Switch> {
        for option in options {
            let Some(value) = value.filter(|_| !option.when.is_empty()) else {
                if option.when.is_empty() {
                    return Some(option);
                }
                continue;
            };
            let is_harmful = !option.outcome.adds.are_ordinary() || option.value.is_some_and(WordRole::can_harm);
            let is_sure = |pattern: &str| pattern.ends_with('*') && wildcard::matches(pattern, value.head());
            let could_match = |pattern: &str| wildcard::could_match(pattern, value.head(), value.tail());
            match value.known() {
                Some(text) if option.when.has_in_any_case(text) => return Some(option),
                None if option.when.iter().any(is_sure) => return Some(option),
                None if is_harmful && option.when.iter().any(could_match) => {
                    self.hidden |= option.outcome.adds | Effect::Unknown;
                }
                Some(_) | None => {}
            }
        }
        None
    }

    fn apply(&mut self, option: &'w Switch, value: Option<Word<'w>>) {
        // `--check=false` is as if the flag were not there.
        let is_off = option.value.is_none() && value.as_ref().is_some_and(|value| !value.is("true"));
        if is_off && (option.outcome.dry_run || option.outcome.becomes.is_some()) {
            return;
        }
        self.outcomes.push(&option.outcome);
        self.replaced.extend(option.replaces);
        self.rebinds |= option.rebinds;
        let (Some(role), Some(word)) = (option.value, value) else { return };
        self.values.push(Value { role, word, at: self.next - 1, of_option: true });
        if matches!(role, WordRole::Command | WordRole::ShellWords) {
            self.next = self.arguments.len();
        }
    }
}
