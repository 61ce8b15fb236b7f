//! Text with parts that are only known at run time.
//!
//! Each such part, a hole, is one private-use character, so that it survives whatever a recipe does to the text. It
//! becomes an expansion when the text is written out as shell.

use std::collections::HashMap;

/// The shell variable that stands for whatever cannot be told.
pub const UNKNOWN: &str = "SAYSO_UNKNOWN";

/// Marks a word that may be absent, such as a file that may not exist. It stands for no text.
pub(crate) const MAYBE: char = '\u{F0000}';

/// A hole of which nothing is known.
pub(crate) const ANY: char = '\u{F0001}';

/// A hole for any part of the name of a file that exists, which the shell writes as a star.
pub(crate) const STAR: char = '\u{F0002}';

const FIRST_NAMED: u32 = STAR as u32 + 1;

pub(crate) fn is_hole(character: char) -> bool {
    character >= ANY
}

pub(crate) fn has_hole(text: &str) -> bool {
    !text.is_ascii() && text.contains(is_hole)
}

/// Whether the text is known in full.
pub(crate) fn is_certain(text: &str) -> bool {
    text.is_ascii() || !text.contains(|character| character >= MAYBE)
}

/// The text after a change that may have altered what its holes hold.
pub(crate) fn blur(text: &str) -> String {
    text.chars().map(|character| if is_hole(character) { ANY } else { character }).collect()
}

/// Text from outside, in which no character can pose as a named hole.
pub(crate) fn literal(text: &str) -> String {
    if is_certain(text) { text.to_owned() } else { text.replace(|character| character >= MAYBE, &ANY.to_string()) }
}

/// One shell word that stands for the text. [`Holes::fill`] takes its holes out of the quotes.
pub(crate) fn quote(text: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_-./:@%+,".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// What the named holes stand for.
#[derive(Default)]
pub(crate) struct Holes {
    expansions: Vec<String>,
    characters: HashMap<String, char>,
}

impl Holes {
    /// The hole for a variable of the environment.
    pub fn variable(&mut self, name: &str) -> char {
        if is_name(name) { self.named(format!("${{{name}}}")) } else { ANY }
    }

    /// The hole for what a command prints.
    pub fn output(&mut self, command: &str) -> char {
        let can_nest = is_certain(command) && !command.contains(['\n', '#', '(', ')', '`', '\\']);
        if can_nest && command.len() <= 200 { self.named(format!("$({})", command.trim())) } else { ANY }
    }

    fn named(&mut self, expansion: String) -> char {
        let Some(next) = char::from_u32(FIRST_NAMED + self.expansions.len() as u32) else { return ANY };
        *self.characters.entry(expansion).or_insert_with_key(|expansion| {
            self.expansions.push(expansion.clone());
            next
        })
    }

    /// One shell word that stands for the text, with an expansion for each hole.
    pub fn word(&self, text: &str) -> String {
        let word = self.fill(&quote(text));
        // A hole at either end leaves an empty pair of quotes there.
        let start = if text.starts_with(is_hole) { 2 } else { 0 };
        word[start..word.len() - if text.ends_with(is_hole) { 2 } else { 0 }].into()
    }

    /// Shell text with an expansion for each hole, which the shell expands whatever quotes the hole was in.
    pub fn fill(&self, text: &str) -> String {
        if is_certain(text) {
            return text.to_owned();
        }
        let unknown = format!("${{{UNKNOWN}}}");
        let mut filled = String::with_capacity(text.len());
        let mut quoting = Quoting::default();
        for character in text.chars().filter(|character| *character != MAYBE) {
            if !is_hole(character) {
                quoting.pass(character);
                filled.push(character);
                continue;
            }
            let index = (character as u32).checked_sub(FIRST_NAMED);
            let mut expansion = index.and_then(|index| self.expansions.get(index as usize)).unwrap_or(&unknown);
            if character == STAR && quoting.open.last() == Some(&'\'') {
                filled.push_str("'*'");
            } else if quoting.open.last() == Some(&'\'') {
                filled.extend(["'\"", expansion, "\"'"]);
            } else {
                // A backslash or a dollar sign would join with the expansion's own dollar sign.
                if quoting.is_escaped || quoting.previous == Some('$') {
                    filled.pop();
                    expansion = &unknown;
                }
                filled.push_str(expansion);
            }
            quoting.pass('x');
        }
        filled
    }
}

/// Whether the text can name a shell variable.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// The quotes, substitutions and comments that are open at a place in shell text.
#[derive(Default)]
struct Quoting {
    open: Vec<char>,
    is_escaped: bool,
    previous: Option<char>,
}

impl Quoting {
    fn pass(&mut self, character: char) {
        let previous = self.previous.replace(character);
        if std::mem::take(&mut self.is_escaped) {
            self.previous = Some('x');
            return;
        }
        match (self.open.last(), character) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('`'), '`') | (Some('('), ')') | (Some('#'), '\n') => {
                self.open.pop();
            }
            (Some('\'' | '#'), _) => {}
            (_, '\\') => self.is_escaped = true,
            (_, '`') => self.open.push('`'),
            (_, '(') if previous == Some('$') => self.open.push('('),
            (Some('"'), _) => {}
            (_, '\'' | '"' | '(') => self.open.push(character),
            (_, '#') if previous.is_none_or(char::is_whitespace) => self.open.push('#'),
            _ => {}
        }
    }
}
