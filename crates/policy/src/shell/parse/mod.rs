//! A strict parser for bash.
//!
//! It never backtracks, so its time is linear whatever the input. Where shells differ, or bash reads text twice, it
//! gives up rather than guess, and the command is opaque.

mod arithmetic;
mod compound;
mod expansion;
mod grammar;
mod redirect;
mod salvage;
mod words;

use std::borrow::Cow;
use std::ops::Range;

use super::syntax::{List, SideEffect};
use super::{Limit, MAX_DEPTH};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    Syntax,
    Past(Limit),
}

type Parsed<T> = Result<T, Fault>;

/// How far the end of arithmetic is looked for.
const MAX_ARITHMETIC: usize = 1024;

const KEYWORDS: [&str; 20] = [
    "if", "then", "elif", "else", "fi", "for", "select", "while", "until", "do", "done", "case", "esac", "function",
    "time", "{", "}", "[[", "]]", "!",
];

pub(super) fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(&word)
}

/// Parses a whole command.
pub(super) fn command(text: &str) -> Parsed<List<'_>> {
    Parser::new(text, Origin::Command(text), 0, false).script()
}

/// Parses a script that was quoted at `span`, such as that of `sh -c`. With `posix`, the shell may not be bash.
pub(super) fn quoted<'a>(text: &str, span: Range<usize>, depth: usize, posix: bool) -> Parsed<List<'a>> {
    Parser::new(text, Origin::Quoted(span), depth, posix).nested(Parser::script)
}

/// Parses a script file from `start` on. A statement that cannot be parsed is read a line at a time, for its simple
/// commands, and its offset is listed. There is no result if that would take too long.
pub(super) fn file<'a>(text: &str, start: usize) -> Option<(List<'a>, Vec<usize>)> {
    const MAX_PASSES: usize = 32;
    let from = |at| Parser { at, ..Parser::new(text, Origin::File, 0, false) };
    let (mut list, mut unparsed, mut parser) = (Vec::new(), Vec::new(), from(start));
    let mut budget = MAX_PASSES * (text.len() - start);
    loop {
        let is_readable = parser.lines().is_ok();
        let begin = parser.at.min(text.len());
        if begin == text.len() {
            return Some((list, unparsed));
        }
        match require(is_readable).and_then(|()| parser.statement()) {
            Ok(chain) => list.push(chain),
            Err(_) => {
                budget = budget.checked_sub(parser.at.saturating_sub(begin))?;
                unparsed.push(begin);
                let line = text.as_bytes()[begin..].iter().position(|byte| *byte == b'\n');
                let end = line.map_or(text.len(), |length| begin + length);
                if text.is_char_boundary(begin) {
                    list.extend(salvage::commands(text, begin..end));
                }
                parser = from(text.len().min(end + 1));
            }
        }
    }
}

enum Origin<'a> {
    /// The text is a file's, and spans are in that file.
    File,
    /// The text is the command itself, so the tree can borrow from it.
    Command(&'a str),
    /// The text was made from these bytes of the command.
    Quoted(Range<usize>),
}

struct Parser<'s, 'a> {
    text: &'s str,
    at: usize,
    origin: Origin<'a>,
    depth: usize,
    posix: bool,
    /// The effects of the words read so far in the present command.
    effects: Vec<SideEffect<'a>>,
    /// Here-documents whose bodies start at the next newline.
    pending: Vec<redirect::Pending<'a>>,
    in_substitution: bool,
    /// The present substitution has had a here-document.
    has_document: bool,
}

impl<'s, 'a> Parser<'s, 'a> {
    fn new(text: &'s str, origin: Origin<'a>, depth: usize, posix: bool) -> Self {
        Self {
            text,
            at: 0,
            origin,
            depth,
            posix,
            effects: Vec::new(),
            pending: Vec::new(),
            in_substitution: false,
            has_document: false,
        }
    }

    /// A parser for text that was made from `range` of this one's.
    fn inner<'t>(&self, text: &'t str, range: Range<usize>) -> Parser<'t, 'a> {
        Parser::new(text, Origin::Quoted(self.span(range)), self.depth, self.posix)
    }

    fn script(&mut self) -> Parsed<List<'a>> {
        require(!self.text.contains('\0'))?;
        let list = self.list()?;
        require(self.peek().is_none())?;
        Ok(list)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Fault::Past(Limit::Nesting));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn span(&self, range: Range<usize>) -> Range<usize> {
        match &self.origin {
            Origin::Command(_) | Origin::File => range,
            Origin::Quoted(span) => span.clone(),
        }
    }

    fn slice(&self, range: Range<usize>) -> Cow<'a, str> {
        match self.origin {
            Origin::Command(text) => Cow::Borrowed(&text[range]),
            Origin::Quoted(_) | Origin::File => Cow::Owned(self.text[range].to_owned()),
        }
    }

    fn rest(&self) -> &'s str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.ahead(0)
    }

    fn ahead(&self, by: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + by).copied()
    }

    fn sees(&self, token: &str) -> bool {
        self.text.as_bytes()[self.at..].starts_with(token.as_bytes())
    }

    fn eat(&mut self, token: &str) -> bool {
        let seen = self.sees(token);
        if seen {
            self.at += token.len();
        }
        seen
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        require(self.eat(token))
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'s str {
        let rest = self.rest();
        let length = rest.bytes().take_while(|b| wanted(*b)).count();
        self.at += length;
        &rest[..length]
    }

    /// Skips blanks and a comment, but no newline.
    fn blanks(&mut self) -> Parsed<()> {
        let start = self.at;
        loop {
            match self.peek() {
                Some(b' ' | b'\t') => self.at += 1,
                Some(b'\\') if self.ahead(1) == Some(b'\n') => {
                    let before = self.text.as_bytes()[..self.at].last().copied().filter(|_| self.at == start);
                    while self.eat("\\\n") {}
                    // Bash joins the lines first, so the two halves would be one operator.
                    require(!(before.is_some_and(is_operator) && self.peek().is_some_and(is_operator)))?;
                }
                Some(b'#') => drop(self.take_while(|b| b != b'\n')),
                _ => return Ok(()),
            }
        }
    }

    /// Skips blanks, comments and newlines, and reads the here-documents that start there.
    fn lines(&mut self) -> Parsed<()> {
        self.blanks()?;
        while self.eat("\n") {
            self.here_documents()?;
            self.blanks()?;
        }
        Ok(())
    }

    /// The next word as it is written, if it is short enough to be a keyword.
    fn bare_word(&self) -> &'s str {
        let rest = self.rest();
        let length = rest.bytes().take(10).take_while(|b| !ends_word(*b)).count();
        let continues = matches!(rest.as_bytes().get(length..length + 2), Some(b"<(" | b">("));
        rest.get(..length).filter(|_| !continues).unwrap_or("")
    }

    /// Reads the second `(` of `((` or `$((`, if arithmetic follows.
    ///
    /// Bash takes `((a; b); c)` for subshells, since the inner `(` is closed alone. Other shells differ, so only a
    /// script is read that way.
    fn opens_arithmetic(&mut self) -> bool {
        let mut open = 0_usize;
        let closes = |byte: u8| {
            open = (open + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
            open == 0
        };
        let is_a_subshell = matches!(self.origin, Origin::File)
            && self.sees("(")
            && self
                .rest()
                .bytes()
                .take(MAX_ARITHMETIC)
                .position(closes)
                .is_some_and(|end| self.ahead(end + 1) != Some(b')'));
        !is_a_subshell && self.eat("(")
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.bare_word() == keyword && self.eat(keyword)
    }
}

fn require(holds: bool) -> Parsed<()> {
    if holds { Ok(()) } else { Err(Fault::Syntax) }
}

const fn is_operator(byte: u8) -> bool {
    matches!(byte, b';' | b'&' | b'|' | b'<' | b'>' | b'(' | b')')
}

const fn ends_word(byte: u8) -> bool {
    is_operator(byte) || matches!(byte, b' ' | b'\t' | b'\n')
}
