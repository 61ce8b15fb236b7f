//! The pieces of a makefile's text, before any of it is expanded.

/// How a variable is assigned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Recursive,
    Simple,
    IfUnset,
    Append,
    Shell,
}

const OPERATORS: [(&str, Operator); 7] = [
    ("=", Operator::Recursive),
    (":=", Operator::Simple),
    ("::=", Operator::Simple),
    (":::=", Operator::Simple),
    ("?=", Operator::IfUnset),
    ("+=", Operator::Append),
    ("!=", Operator::Shell),
];

#[derive(Debug, Clone)]
pub(super) struct Assignment {
    pub name: String,
    pub operator: Operator,
    pub value: String,
    pub is_exported: bool,
    pub overrides: bool,
}

impl Assignment {
    /// Reads `NAME = value`, with any of `export`, `override` and `private` before it.
    pub fn parse(line: &str) -> Option<Self> {
        let (mut line, mut is_exported, mut overrides) = (line.trim_start(), false, false);
        loop {
            if let Some(plain) = Self::parse_plain(line) {
                return Some(Self { is_exported, overrides, ..plain });
            }
            let (word, rest) = first_word(line);
            match word {
                "export" => is_exported = true,
                "override" => overrides = true,
                "private" => {}
                _ => return None,
            }
            line = rest;
        }
    }

    fn parse_plain(line: &str) -> Option<Self> {
        let operator_at =
            |at: usize| OPERATORS.iter().find(|(sign, _)| line.as_bytes()[at..].starts_with(sign.as_bytes()));
        let (end, _) =
            outside_references(line).find(|(at, byte)| b" \t:".contains(byte) || operator_at(*at).is_some())?;
        let start = line.len() - line[end..].trim_start().len();
        let (sign, operator) = operator_at(start)?;
        let value = line[start + sign.len()..].trim_start().into();
        Some(Self { name: line[..end].into(), operator: *operator, value, is_exported: false, overrides: false })
    }

    /// Reads the line that starts a `define`. The value is left empty.
    pub fn parse_define(line: &str) -> Option<Self> {
        let mut rest = line;
        while let ("export" | "override" | "private", after) = first_word(rest) {
            rest = after;
        }
        let ("define", name) = first_word(rest) else { return None };
        let modifiers = &line[..line.len() - rest.len()];
        Self::parse(&format!("{modifiers}{name}")).or_else(|| Self::parse(&format!("{modifiers}{name} =")))
    }
}

/// The first word, and the rest with no blanks before it.
pub(super) fn first_word(line: &str) -> (&str, &str) {
    let line = line.trim_start();
    let (word, rest) = line.split_at(line.find(char::is_whitespace).unwrap_or(line.len()));
    (word, rest.trim_start())
}

/// The offset of the bracket that closes the one that the text starts with.
pub(super) fn closing(text: &[u8]) -> Option<usize> {
    let (open, close) = if text.first()? == &b'(' { (b'(', b')') } else { (b'{', b'}') };
    let mut depth = 0;
    text.iter().position(|byte| {
        depth += i32::from(*byte == open) - i32::from(*byte == close);
        depth == 0
    })
}

/// Each byte that is in no `$(...)`, with its offset.
pub(super) fn outside_references(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        while *bytes.get(at)? == b'$' {
            at += match bytes.get(at + 1)? {
                b'(' | b'{' => closing(&bytes[at + 1..])? + 2,
                _ => 2,
            };
        }
        at += 1;
        Some((at - 1, bytes[at - 1]))
    })
}

/// The offset of the first of these bytes that is neither escaped nor in a reference.
pub(super) fn find(text: &str, among: &[u8]) -> Option<usize> {
    outside_references(text).find(|(at, byte)| among.contains(byte) && !ends_in_escape(&text[..*at])).map(|(at, _)| at)
}

pub(super) fn without_comment(line: &str) -> String {
    if line.contains('#') { line[..find(line, b"#").unwrap_or(line.len())].replace("\\#", "#") } else { line.into() }
}

fn ends_in_escape(text: &str) -> bool {
    (text.len() - text.trim_end_matches('\\').len()) % 2 == 1
}

/// The lines of a text, each with the lines that continue it, and with its number.
pub(super) fn logical_lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let (mut lines, mut at, mut number) = (text.split('\n'), 0, 1);
    std::iter::from_fn(move || {
        let (start, first) = (at, number);
        for line in lines.by_ref() {
            (at, number) = (at + line.len() + 1, number + 1);
            if !ends_in_escape(line) {
                break;
            }
        }
        (at > start).then(|| (first, &text[start..at - 1]))
    })
}

/// A logical line with one space in place of each line break.
pub(super) fn joined(line: &str) -> String {
    let mut pieces = line.split("\\\n");
    let mut whole = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        whole.truncate(whole.trim_end().len());
        whole.extend([" ", piece.trim_start()]);
    }
    whole
}

/// Splits a function's arguments at commas, into at most `most`. Only the kind of bracket that `open` is nests.
pub(super) fn split_arguments(text: &str, open: u8, most: usize) -> Vec<&str> {
    let close = if open == b'(' { b')' } else { b'}' };
    let (mut arguments, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, byte) in text.bytes().enumerate() {
        depth += i32::from(byte == open) - i32::from(byte == close);
        if byte == b',' && depth == 0 && arguments.len() + 1 < most {
            arguments.push(&text[start..at]);
            start = at + 1;
        }
    }
    arguments.push(&text[start..]);
    arguments
}
