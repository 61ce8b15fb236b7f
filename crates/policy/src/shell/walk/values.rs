//! Follows a variable or a substitution to the words that it stands for, as in `d=$(mktemp -d); rm -r "$d"`.
//!
//! A variable is followed only if the command assigns it once, surely before the use, and in the same shell.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::super::Input;
use super::super::names::{is_counter, is_set_by_shell};
use super::super::syntax::{Command, Form, List};
use super::{Places, Walker};
use crate::wildcard::is_glob;
use crate::word::{Shape, Word, leading_name};

/// The most words that one word is followed to, and the longest.
const MAX_VALUES: usize = 32;
const MAX_LENGTH: usize = 1024;

type Words = Vec<Word<'static>>;

/// Where a substitution's commands are, and the step whose output it gives, if there is just one.
pub(super) type Substitution = (Range<usize>, Option<usize>);

#[derive(Default)]
pub(super) struct Values {
    /// Each variable that is surely assigned by now: its name, the shell that has it, and what it may hold.
    held: Vec<(String, usize, Words)>,
    assignments: HashMap<String, usize>,
    followed: HashSet<String>,
    /// The variables of the `for` loops so far.
    looped: HashSet<String>,
    /// The words of the command itself whose values were noted.
    pub noted: HashSet<usize>,
    /// The substitutions of the command being walked.
    pub substitutions: Vec<Substitution>,
    /// The first step after a `cd` to a word that was followed.
    pub moved_at: Option<usize>,
    /// Where a variable was taken for the program that it holds.
    pub program: Option<Range<usize>>,
    /// A file is sourced or a function defined, and either may change any variable or program.
    pub spoiled: bool,
}

impl Values {
    pub fn mark(&self) -> usize {
        self.held.len()
    }

    pub fn forget(&mut self, mark: usize) {
        self.held.truncate(mark);
    }

    pub fn count_assignment(&mut self, name: &str, value: &str) {
        // With an empty `IFS`, no word is split.
        if name == "IFS" && value.is_empty() {
            return;
        }
        *self.assignments.entry(name.to_owned()).or_default() += 1;
    }

    /// Notes that a `for` loop will assign its variable. Loops that follow each other count as one assignment, since
    /// each uses only its own values.
    pub fn start_loop(&mut self, name: &str) {
        let is_held = self.held.iter().any(|(held, ..)| held == name);
        if !self.looped.insert(name.to_owned()) && !is_held {
            self.assignments.entry(name.to_owned()).and_modify(|times| *times = times.saturating_sub(1));
        }
    }

    /// Whether every tracked value is still valid, now that the whole command has been walked.
    pub fn hold_true(&self) -> bool {
        let times = |name: &str| self.assignments.get(name).copied().unwrap_or(0);
        let is_sound = |name: &String| times(name) <= usize::from(ambient(name).is_none());
        !self.spoiled && times("IFS") == 0 && self.followed.iter().all(is_sound)
    }
}

/// The value of a variable that is set before the command starts.
pub(super) fn ambient(name: &str) -> Option<Word<'static>> {
    match name {
        "HOME" => Some(Word { home: true, ..Word::literal("~", 0..0) }),
        "PWD" => Some(Word::literal(".", 0..0)),
        "TMPDIR" => Some(Word::literal("/tmp", 0..0)),
        _ if is_counter(name) || matches!(name, "$" | "?" | "#" | "USER") => Some(Word::any_name()),
        "!" => Some(Word::literal("%+", 0..0)),
        _ => None,
    }
}

impl<'a> Walker<'a, '_> {
    /// Remembers what an assignment surely gives its variable.
    pub(super) fn remember(&mut self, assignment: &Word, at: Places) {
        let Some((name, value)) = assignment.assignment() else { return };
        let replaces = name.len() + 1 + value.len() == assignment.text.len();
        if replaces && !assignment.array {
            // No glob is expanded here, and no word split.
            let value = assignment.rest(name.len() + 1);
            let value = Word { shape: value.shape.min(Shape::One), ..value };
            self.remember_any(name, &[value], at);
        }
    }

    /// Remembers that a variable holds one of these words, as a loop's does.
    pub(super) fn remember_any(&mut self, name: &str, words: &[Word], at: Places) {
        if is_set_by_shell(name) || words.is_empty() || words.len() > MAX_VALUES || self.values.held.len() >= MAX_VALUES
        {
            return;
        }
        let values = words.iter().map(|word| match word.is_expanded() {
            true => self.follow(word, at),
            false => Some(vec![word.owned()]),
        });
        let Some(values) = values.collect::<Option<Vec<_>>>().map(|values| values.concat()) else { return };
        // `$PWD` and `$(pwd)` are followed as `.`, which a later `cd` would change.
        let is_anchored = words.iter().all(|word| !word.text.to_ascii_lowercase().contains("pwd"));
        if is_anchored && values.len() <= MAX_VALUES {
            self.values.held.push((name.to_owned(), self.context.shell, values));
        }
    }

    /// Remembers what `while read NAME` gives its variable, where a pipe feeds the loop.
    pub(super) fn remember_lines(&mut self, body: &List, at: Places) {
        let first = body.first().filter(|chain| chain.links.len() == 1).map(|chain| &chain.links[0].command);
        let Some(Command { form: Form::Simple { words, .. }, redirects, .. }) = first else { return };
        let name = match &words[..] {
            [read, name] if read.is("read") => name,
            [read, raw, name] if read.is("read") && raw.is("-r") => name,
            _ => return,
        };
        if let (Input::Pipe(before), true) = (self.context.input, redirects.is_empty())
            && let Some(lines) = self.printed(before, at)
        {
            self.remember_any(&name.text, &lines, at);
        }
    }

    /// Notes what each of these words of the script stands for, where that can be told.
    pub(super) fn follow_all(&mut self, words: Range<usize>, at: Places) {
        for index in words {
            if self.script_shell.is_none()
                && self.script.word(index).is_expanded()
                && let Some(values) = self.follow(&self.script.word(index).clone(), at)
            {
                self.script.values.insert(index, values);
                self.values.noted.insert(index);
            }
        }
    }

    /// The words that a word with expansions may stand for.
    pub(super) fn follow(&mut self, word: &Word, at: Places) -> Option<Words> {
        if word.text.len() > MAX_LENGTH {
            return None;
        }
        let is_within = |span: &Range<usize>| word.span.start <= span.start && span.end <= word.span.end;
        // In a quoted script every span is the script's.
        let known = if self.context.quoted { &[][..] } else { &self.values.substitutions[..] };
        let from = known.partition_point(|(span, _)| span.start < word.span.start);
        let within = known[from..].iter().take_while(|(span, _)| is_within(span));
        let mut substitutions = within.cloned().collect::<Vec<_>>().into_iter();
        let start = Word { home: word.home, ..Word::literal(word.head().to_owned(), word.span.clone()) };
        let (mut words, mut rest) = (vec![start], &word.text[word.unknown.clone()]);
        while !rest.is_empty() {
            let (pieces, after) = match rest.strip_prefix('$') {
                Some(sum) if sum.starts_with("((") => (vec![Word::any_name()], split_arithmetic(sum)?),
                Some(inside) if inside.starts_with('(') => {
                    let (span, step) = substitutions.next()?;
                    let after = inside[1..].trim_start().get(span.len()..)?.split_once(')')?.1;
                    (self.printed(step?, at)?, after)
                }
                Some(parameter) => {
                    let (name, after) = split_parameter(parameter)?;
                    (self.value_of(name)?, after)
                }
                None => {
                    let (text, after) = rest.split_at(rest.find('$').unwrap_or(rest.len()));
                    if text.contains(['`', '{']) || text.starts_with('~') {
                        return None;
                    }
                    (vec![Word::literal(text.to_owned(), 0..0)], after)
                }
            };
            let splits = |piece: &Word| word.shape == Shape::Split && piece.text.contains(char::is_whitespace);
            if words.len() * pieces.len() > MAX_VALUES || pieces.iter().any(splits) {
                return None;
            }
            let expands = word.shape >= Shape::Glob;
            let joined = |start: &Word, piece: &Word| start.joined(piece, expands && is_glob(&piece.text));
            words = words.iter().flat_map(|start| pieces.iter().map(|piece| joined(start, piece))).collect();
            rest = after;
        }
        let tail = Word::literal(word.tail(), 0..0);
        let words: Words = words.iter().map(|start| start.joined(&tail, false)).collect();
        words.iter().all(|word| word.text.len() <= MAX_LENGTH).then_some(words)
    }

    /// The values of `NAME`, `NAME:-DEFAULT` or `NAME%SUFFIX`, with a literal default or suffix.
    fn value_of(&mut self, parameter: &str) -> Option<Words> {
        let is_literal =
            |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
        if let Some((name, default)) = parameter.split_once(":-").filter(|(_, default)| is_literal(default)) {
            let mut values = self.value_of_variable(name)?;
            values
                .extend(values.iter().all(|value| !value.is(default)).then(|| Word::literal(default.to_owned(), 0..0)));
            return Some(values);
        }
        let Some((name, suffix)) = parameter.split_once('%').filter(|(_, suffix)| is_literal(suffix)) else {
            return self.value_of_variable(parameter);
        };
        let without_suffix = |value: Word<'static>| {
            let text = value.text.strip_suffix(suffix)?.to_owned();
            let unknown = value.unknown.start.min(text.len())..value.unknown.end.min(text.len());
            Some(Word { text: text.into(), unknown, ..value })
        };
        self.value_of_variable(name)?.into_iter().map(without_suffix).collect()
    }

    fn value_of_variable(&mut self, name: &str) -> Option<Words> {
        // A port from the environment is a number, as in `curl localhost:$PORT`.
        if (name == "PORT" || name.ends_with("_PORT")) && !self.values.assignments.contains_key(name) {
            return Some(vec![Word::any_name()]);
        }
        let held = self.values.held.iter().rfind(|(own, shell, _)| own == name && *shell == self.context.shell);
        let values = held.map(|(.., values)| values.clone()).or_else(|| Some(vec![ambient(name)?]))?;
        self.values.followed.insert(name.to_owned());
        Some(values)
    }
}

/// The name after a `$`, with any operator in its braces, and what follows it.
fn split_parameter(text: &str) -> Option<(&str, &str)> {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}');
    }
    let name = leading_name(text);
    text.split_at_checked(name.len().max(1))
}

/// What follows `((..))`, if that holds no more parentheses.
fn split_arithmetic(text: &str) -> Option<&str> {
    text[2..].split_once("))").filter(|(inside, _)| !inside.contains(['(', ')'])).map(|(_, after)| after)
}
