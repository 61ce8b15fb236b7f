//! Finds the simple commands in a line of a script that cannot be parsed, so that deny rules still see them.

use std::ops::Range;

use super::super::shell_syntax;
use super::super::syntax::Chain;
use super::{Origin, Parser};

/// The keywords that a command may follow.
const LEADERS: [&str; 8] = ["if", "then", "elif", "else", "while", "until", "do", "{"];

/// The commands between a line's operators. Of one that cannot be parsed either, only the plain words at its start count.
pub(super) fn commands<'a>(text: &str, line: Range<usize>) -> impl Iterator<Item = Chain<'a>> {
    let parsed = move |piece: Range<usize>| {
        Parser { at: piece.start, ..Parser::new(&text[..piece.end], Origin::File, 0, false) }.statement().ok()
    };
    pieces(text, line).into_iter().filter_map(move |piece| {
        let mut rest = text[piece.clone()].trim_start();
        while let Some((_, after)) = rest.split_once([' ', '\t']).filter(|(word, _)| LEADERS.contains(word)) {
            rest = after.trim_start();
        }
        let start = piece.end - rest.len();
        let plain = shell_syntax(rest).and_then(|first| rest[..rest.find(first)?].rfind([' ', '\t']));
        parsed(start..piece.end).or_else(|| parsed(start..start + plain?))
    })
}

fn pieces(text: &str, line: Range<usize>) -> Vec<Range<usize>> {
    let bytes = &text.as_bytes()[..line.end];
    let (mut pieces, mut start, mut at, mut open) = (Vec::<Range<usize>>::new(), line.start, line.start, 0_usize);
    let closing =
        |from: usize, end: u8| bytes[from..].iter().position(|byte| *byte == end).map_or(line.end, |to| from + to);
    while let Some(&byte) = bytes.get(at) {
        let before = if at > line.start { bytes[at - 1] } else { b' ' };
        match byte {
            b'\\' => at += 1,
            b'\'' | b'"' => at = closing(at + 1, byte),
            b'#' if before.is_ascii_whitespace() => break,
            // This is a function's name.
            b'(' if bytes.get(at + 1) == Some(&b')') => (start, at) = (at + 2, at + 1),
            // This is an array or an extended glob.
            b'(' if !b" \t$<>(;&|".contains(&before) => at = closing(at, b')'),
            // These were the patterns of an arm of a `case`.
            b')' if open == 0 => {
                pieces.truncate(pieces.iter().rposition(|piece| bytes[piece.end] != b'|').map_or(0, |last| last + 1));
                start = at + 1;
            }
            b';' | b'&' | b'|' | b'`' | b'(' | b')' => {
                open = open + usize::from(byte == b'(') - usize::from(byte == b')');
                pieces.push(start..at);
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    pieces.push(start..at.min(line.end));
    pieces
}
