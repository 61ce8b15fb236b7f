//! Arithmetic, read only for the variables that it evaluates and sets.

use super::super::syntax::SideEffect;
use super::words::Draft;
use super::{Fault, Parsed, Parser, require};
use crate::word::{Word, is_digits, is_name, leading_name};

impl<'a> Parser<'_, 'a> {
    /// An expression and its `closer`.
    pub(super) fn arithmetic(&mut self, closer: &str) -> Parsed<()> {
        let opening = self.at;
        let mut open = Vec::new();
        let in_loop = self.text[..opening]
            .strip_suffix("((")
            .is_some_and(|before| before.trim_end_matches([' ', '\t']).ends_with("for"));
        // An assignment takes effect after the expression to its right has been read.
        let mut assigned = Vec::new();
        loop {
            let start = self.at;
            if open.is_empty() && self.eat(closer) {
                self.effects.append(&mut assigned);
                return Ok(());
            }
            match self.peek().ok_or(Fault::Syntax)? {
                b'0'..=b'9' => drop(self.take_while(|b| b.is_ascii_alphanumeric() || matches!(b, b'#' | b'_'))),
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                    let name = leading_name(self.rest());
                    self.at += name.len();
                    // An expansion or a quote here would make a longer name.
                    require(!matches!(self.peek(), Some(b'$' | b'"' | b'`')))?;
                    let range = start..self.at;
                    self.take_while(|b| b.is_ascii_whitespace());
                    if self.sees("=") && !self.sees("==") {
                        let surely = self.text[opening..start].bytes().rev().all(|b| b == b' ');
                        let variable = Word::unknown_value(name, self.span(range), true);
                        assigned.push(SideEffect::Assigns { variable, surely });
                    } else {
                        self.effects.push(SideEffect::Evaluates(self.slice(range)));
                    }
                }
                byte @ (b'$' | b'`' | b'"') => {
                    let mut draft = Draft::default();
                    match byte {
                        b'$' => self.dollar(&mut draft, true)?,
                        b'`' => self.backquoted(&mut draft, false)?,
                        _ => self.double_quoted(&mut draft)?,
                    }
                    let word = self.finish(draft, start);
                    require(word.known().is_none_or(is_digits))?;
                    self.effects.extend(SideEffect::evaluating(&word));
                }
                byte => {
                    match byte {
                        b'(' => open.push(b')'),
                        b'[' => open.push(b']'),
                        b')' | b']' => require(open.pop() == Some(byte))?,
                        b';' if in_loop && open.is_empty() => self.effects.append(&mut assigned),
                        _ => require(b" \t\n+-*/%<>=!&|^~?:,".contains(&byte))?,
                    }
                    self.at += 1;
                }
            }
        }
    }
}

impl SideEffect<'_> {
    /// What it takes for a word to be read as a number. Nothing, if it surely is one.
    pub(in crate::shell) fn evaluating(word: &Word) -> Option<Self> {
        let name = match word.known() {
            Some(text) if is_digits(text.trim_start_matches('-')) => return None,
            None if word.numeric && word.assignment().is_none() => return None,
            Some(text) => Some(text),
            None => word.variable(),
        };
        Some(
            name.filter(|name| is_name(name))
                .map_or(SideEffect::RunsValue, |name| SideEffect::Evaluates(name.to_owned().into())),
        )
    }
}
