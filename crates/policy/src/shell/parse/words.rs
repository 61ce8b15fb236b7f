//! Words: quotes, escapes, globs and braces.

use std::ops::Range;

use super::{Fault, Parsed, Parser, ends_word, is_keyword, require};
use crate::word::{Shape, Word, is_digits};

/// The most words that one word's braces are spelled out into.
const MAX_ALTERNATIVES: usize = 32;

/// A word being read.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub word: Word<'a>,
    /// Where the text is in the source, for as long as it is one piece of it.
    source: Range<usize>,
    copied: bool,
    /// How many pieces of it are only known at run time.
    expansions: usize,
    /// Where each unquoted `{`, `,` and `}` is in the text.
    braces: Vec<usize>,
    /// Where the first unquoted `[` is.
    bracket: Option<usize>,
    /// A backslash and newline cut it in two.
    broken: bool,
}

impl Draft<'_> {
    pub fn len(&self) -> usize {
        if self.copied { self.word.text.len() } else { self.source.len() }
    }
}

impl<'a> Parser<'_, 'a> {
    pub(super) fn at_word(&self) -> bool {
        self.peek().is_some_and(|b| !ends_word(b)) || self.sees("<(") || self.sees(">(")
    }

    /// Adds the source from `start` to here.
    pub(super) fn keep(&self, draft: &mut Draft<'a>, start: usize) {
        if !draft.copied && draft.source.is_empty() {
            draft.source = start..self.at;
        } else if !draft.copied && draft.source.end == start {
            draft.source.end = self.at;
        } else if start < self.at {
            self.push(draft, &self.text[start..self.at]);
        }
    }

    pub(super) fn push(&self, draft: &mut Draft<'a>, text: &str) {
        if !std::mem::replace(&mut draft.copied, true) {
            draft.word.text.to_mut().push_str(&self.text[draft.source.clone()]);
        }
        draft.word.text.to_mut().push_str(text);
    }

    /// Adds the source from `start` to here as a piece that is only known at run time.
    pub(super) fn unknown(&self, draft: &mut Draft<'a>, start: usize, shape: Shape, numeric: bool) {
        let from = draft.len();
        self.keep(draft, start);
        draft.word.blur(from..draft.len(), shape);
        draft.word.numeric = numeric;
        draft.expansions += 1;
    }

    pub(super) fn finish(&self, draft: Draft<'a>, start: usize) -> Word<'a> {
        let mut word = draft.word;
        if !draft.copied {
            word.text = self.slice(draft.source);
        }
        word.span = self.span(start..self.at);
        let ends_in_its_only_expansion = draft.expansions == 1 && word.tail().is_empty();
        word.lone = ends_in_its_only_expansion && word.head().is_empty();
        word.numeric &= ends_in_its_only_expansion
            && (word.lone || word.assignment().is_some_and(|(name, _)| word.head().len() == name.len() + 1));
        word
    }

    /// One word, where its braces would not make several.
    pub(super) fn word(&mut self) -> Parsed<Word<'a>> {
        let (mut word, braces) = self.braced_word()?;
        blur_braces(&mut word, &braces);
        Ok(word)
    }

    /// One word of a command, as the words that its braces stand for. It adds at least one.
    pub(super) fn words(&mut self, words: &mut Vec<Word<'a>>) -> Parsed<()> {
        let (mut word, braces) = self.braced_word()?;
        // Dash has no braces.
        let spelled = !self.posix && !braces.is_empty() && !words.is_empty();
        match spelled.then(|| alternatives(&word, &braces)).flatten() {
            Some(texts) => words.extend(texts.into_iter().map(|text| Word { text: text.into(), ..word.clone() })),
            None => {
                blur_braces(&mut word, &braces);
                words.push(word);
            }
        }
        Ok(())
    }

    fn braced_word(&mut self) -> Parsed<(Word<'a>, Vec<usize>)> {
        require(self.at_word())?;
        let start = self.at;
        let mut draft = Draft::default();
        if self.eat("~") {
            self.take_while(|b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'-' | b'+' | b'.'));
            draft.word.home = self.at == start + 1 && self.peek().is_none_or(|b| b == b'/' || ends_word(b));
            if draft.word.home {
                self.keep(&mut draft, start)
            } else {
                self.unknown(&mut draft, start, Shape::One, false)
            }
        }
        self.pieces(&mut draft)?;
        let (braces, broken) = (std::mem::take(&mut draft.braces), draft.broken);
        let word = self.finish(draft, start);
        require(braces.is_empty() || !assembles_an_expansion(&self.text[start..self.at]))?;
        // Once its lines are joined it could be a keyword, an assignment or a descriptor.
        require(!broken || !(is_keyword(&word.text) || word.text.contains(['=', '[', '{']) || is_digits(&word.text)))?;
        Ok((word, braces))
    }

    /// The unquoted rest of a word.
    pub(super) fn pieces(&mut self, draft: &mut Draft<'a>) -> Parsed<()> {
        loop {
            let start = self.at;
            self.take_while(is_plain);
            self.keep(draft, start);
            match self.peek() {
                Some(b'\'') => self.single_quoted(draft)?,
                Some(b'"') => self.double_quoted(draft)?,
                Some(b'\\') => self.escape(draft)?,
                Some(b'$') => self.dollar(draft, false)?,
                Some(b'`') => self.backquoted(draft, false)?,
                Some(b'<' | b'>') if self.ahead(1) == Some(b'(') => self.process_substitution(draft)?,
                Some(byte) if !ends_word(byte) => self.pattern_character(draft, byte),
                _ => return Ok(()),
            }
        }
    }

    fn pattern_character(&mut self, draft: &mut Draft<'a>, byte: u8) {
        let (start, here) = (self.at, draft.len());
        self.at += 1;
        self.keep(draft, start);
        let from = match byte {
            b'*' | b'?' => Some(here),
            b']' => draft.bracket,
            b'[' => {
                draft.bracket.get_or_insert(here);
                None
            }
            _ => {
                if byte == b'{' || !draft.braces.is_empty() {
                    draft.braces.push(here);
                }
                None
            }
        };
        if let Some(from) = from {
            draft.word.blur(from..here + 1, Shape::Glob);
            draft.word.numeric = false;
            draft.expansions += 1;
        }
    }

    fn escape(&mut self, draft: &mut Draft<'a>) -> Parsed<()> {
        self.at += 1;
        let start = self.at;
        let escaped = self.rest().chars().next().ok_or(Fault::Syntax)?;
        self.at += escaped.len_utf8();
        if escaped == '\n' {
            draft.broken |= !matches!(self.peek(), Some(b' ' | b'\t'))
        } else {
            self.keep(draft, start)
        }
        Ok(())
    }

    fn single_quoted(&mut self, draft: &mut Draft<'a>) -> Parsed<()> {
        let start = self.at + 1;
        self.at = start + self.text[start..].find('\'').ok_or(Fault::Syntax)?;
        self.keep(draft, start);
        self.expect("'")
    }

    pub(super) fn double_quoted(&mut self, draft: &mut Draft<'a>) -> Parsed<()> {
        self.at += 1;
        self.quoted_text(draft, true)?;
        self.expect("\"")
    }

    /// The inside of double quotes or, with no `closer`, the body of a here-document.
    pub(super) fn quoted_text(&mut self, draft: &mut Draft<'a>, closer: bool) -> Parsed<()> {
        loop {
            let start = self.at;
            self.take_while(|b| !(matches!(b, b'\\' | b'$' | b'`') || (closer && b == b'"')));
            self.keep(draft, start);
            let start = self.at;
            match (self.peek(), self.ahead(1)) {
                (Some(b'$'), _) => self.dollar(draft, true)?,
                (Some(b'`'), _) => self.backquoted(draft, closer)?,
                (Some(b'\\'), Some(b'\n')) => self.at += 2,
                (Some(b'\\'), Some(next)) if matches!(next, b'$' | b'`' | b'\\') || (closer && next == b'"') => {
                    self.at += 2;
                    self.keep(draft, start + 1);
                }
                (Some(b'\\'), _) => {
                    self.at += 1;
                    self.keep(draft, start);
                }
                _ => return Ok(()),
            }
        }
    }

    /// The inside and the end of `$'..'`.
    pub(super) fn ansi_quoted(&mut self, draft: &mut Draft<'a>) -> Parsed<()> {
        loop {
            let start = self.at;
            self.take_while(|b| !matches!(b, b'\\' | b'\''));
            self.keep(draft, start);
            if self.eat("'") {
                return Ok(());
            }
            let start = self.at;
            self.expect("\\")?;
            match self.ansi_escape()? {
                Some(byte) => self.push(draft, char::from(byte).encode_utf8(&mut [0; 4])),
                // What follows may be cut off by a NUL, or depend on the locale.
                None => {
                    while !self.take_while(|b| !matches!(b, b'\\' | b'\'')).is_empty() || self.sees("\\") {
                        let _ = self.eat("\\\\") || self.eat("\\'") || self.eat("\\");
                    }
                    self.unknown(draft, start, Shape::One, false);
                }
            }
        }
    }

    /// The ASCII character that an escape in `$'..'` stands for.
    fn ansi_escape(&mut self) -> Parsed<Option<u8>> {
        let letter = self.peek().ok_or(Fault::Syntax)?;
        if let Some(index) = b"abeEfnrtv\\'\"?".iter().position(|known| *known == letter) {
            self.at += 1;
            return Ok(Some(b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b\\'\"?"[index]));
        }
        let (skip, radix, most) = match letter {
            b'0'..=b'7' => (0, 8, 3),
            b'x' => (1, 16, 2),
            b'u' => (1, 16, 4),
            b'U' => (1, 16, 8),
            _ => return Ok(None),
        };
        self.at += skip;
        let length = self.rest().bytes().take(most).take_while(|b| char::from(*b).is_digit(radix)).count();
        let code = u8::from_str_radix(&self.rest()[..length], radix).ok();
        self.at += length;
        Ok(code.filter(|code| (1..0x80).contains(code)))
    }
}

const fn is_plain(byte: u8) -> bool {
    !ends_word(byte)
        && !matches!(byte, b'\'' | b'"' | b'\\' | b'$' | b'`' | b'*' | b'?' | b'[' | b']' | b'{' | b',' | b'}')
}

/// Braces are expanded first, so `{$,}{x@P}` makes a new expansion, and the range `{Z..a}` holds a backslash.
fn assembles_an_expansion(source: &str) -> bool {
    let mixes_cases =
        |w: &[u8]| w[0] == b'{' && &w[2..4] == b".." && w[1].is_ascii_lowercase() != w[4].is_ascii_lowercase();
    source.contains("$,") || source.contains("$}") || source.as_bytes().windows(5).any(mixes_cases)
}

/// The words that `a{b,c}d` stands for, if they are few and the braces do not nest.
fn alternatives(word: &Word, braces: &[usize]) -> Option<Vec<String>> {
    let text = word.known().filter(|text| text.len() <= 1024)?;
    let (mut words, mut choices, mut from, mut open) = (vec![String::new()], Vec::new(), 0, false);
    for &at in braces {
        match (text.as_bytes()[at], open) {
            (b',', false) => continue,
            (b'{', false) => words.iter_mut().for_each(|word| word.push_str(&text[from..at])),
            (b',', true) => choices.push(&text[from..at]),
            (b'}', true) if !choices.is_empty() && words.len() * (choices.len() + 1) <= MAX_ALTERNATIVES => {
                choices.push(&text[from..at]);
                words =
                    words.iter().flat_map(|word| choices.iter().map(move |choice| format!("{word}{choice}"))).collect();
                choices.clear();
            }
            _ => return None,
        }
        open = text.as_bytes()[at] != b'}';
        from = at + 1;
    }
    words.iter_mut().for_each(|word| word.push_str(&text[from..]));
    let plain = |made: &String| !made.is_empty() && (word.home || !made.starts_with('~'));
    (!open && words.iter().all(plain)).then_some(words)
}

/// Marks braces that bash may expand as known only at run time.
fn blur_braces(word: &mut Word, braces: &[usize]) {
    let is = |at: usize, byte: u8| word.text.as_bytes()[at] == byte;
    let (Some(&first), Some(&last)) = (braces.first(), braces.iter().rfind(|at| is(**at, b'}'))) else { return };
    let inside = &word.text[first + 1..last];
    if inside.contains("..") || inside.contains(',') {
        let counts = word.text.len() == inside.len() + 2 && inside.split("..").all(is_digits);
        // An empty alternative leaves no word at all.
        word.blur(first..last + 1, if first == 0 && !counts { Shape::Split } else { Shape::Glob });
        (word.numeric, word.lone) = (counts, false);
    }
}
