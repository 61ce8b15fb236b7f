//! Redirections and here-documents.

use std::cell::OnceCell;
use std::mem;
use std::rc::Rc;

use super::super::syntax::{Document, Redirect, Target};
use super::words::Draft;
use super::{Fault, Parsed, Parser, require};
use crate::word::{Word, leading_name};

/// Longest first, so that each is found before its own start.
const OPERATORS: [&str; 12] = ["<<<", "<<-", "&>>", "<<", "<&", "<>", ">>", ">&", ">|", "&>", "<", ">"];

/// A here-document whose body has not been reached.
pub(super) struct Pending<'a> {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    document: Rc<OnceCell<Document<'a>>>,
}

impl<'a> Parser<'_, 'a> {
    /// Reads a redirection, if one starts here.
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect<'a>>) -> Parsed<bool> {
        let start = self.at;
        match self.peek() {
            Some(b'0'..=b'9' | b'<' | b'>' | b'&') => {}
            Some(b'{') => return require(!self.at_named_descriptor()).map(|()| false),
            _ => return Ok(false),
        }
        let number = self.take_while(|b| b.is_ascii_digit());
        let operator = OPERATORS.into_iter().find(|operator| self.sees(operator));
        let Some(operator) =
            operator.filter(|operator| !self.at_word() && (number.is_empty() || !operator.starts_with('&')))
        else {
            self.at = start;
            return Ok(false);
        };
        // To dash, a longer number is a word.
        require(number.len() <= if self.posix { 1 } else { 4 })?;
        let descriptor = number.parse().unwrap_or(u32::from(!operator.starts_with('<')));
        self.at += operator.len();
        self.blanks()?;
        // Bash ends the word after the `-` that closes a descriptor.
        require(!(operator.ends_with('&') && self.sees("-") && self.bare_word() != "-"))?;
        let target = match operator {
            "<<" | "<<-" => Target::HereDocument(self.delimiter(operator == "<<-")?),
            "<<<" => Target::HereString(self.word()?),
            "<&" | ">&" => Target::Copy(self.word()?),
            "<" => Target::Read(self.word()?),
            _ => Target::Write { file: self.word()?, appends: operator.ends_with(">>") },
        };
        redirects.push(Redirect { span: self.span(start..self.at), descriptor, target });
        if self.posix && operator.starts_with('&') {
            // Dash ends the command at the `&`, and would run a word after the target.
            self.blanks()?;
            require(!self.at_word() && !self.sees("<") && !self.sees(">"))?;
        }
        Ok(true)
    }

    /// `{name}>file`, which assigns to a variable.
    fn at_named_descriptor(&self) -> bool {
        let inside = &self.rest()[1..];
        let after = &inside[leading_name(inside).len()..];
        after.len() < inside.len() && (after.starts_with("}<") || after.starts_with("}>") || after.starts_with('['))
    }

    fn delimiter(&mut self, strips_tabs: bool) -> Parsed<Rc<OnceCell<Document<'a>>>> {
        let start = self.at;
        let word = self.word()?;
        let written = &self.text[start..self.at];
        require(!written.contains(|c: char| c.is_control() || matches!(c, '$' | '`')))?;
        let delimiter = word.known().ok_or(Fault::Syntax)?.to_owned();
        let document = Rc::default();
        let expands = !written.contains(['\'', '"', '\\']);
        self.has_document = true;
        self.pending.push(Pending { delimiter, expands, strips_tabs, document: Rc::clone(&document) });
        Ok(document)
    }

    pub(super) fn here_documents(&mut self) -> Parsed<()> {
        let may_close = self.in_substitution && !self.posix && self.pending.len() == 1;
        for pending in mem::take(&mut self.pending) {
            let start = self.at;
            let (body, end) = self.body(&pending, may_close && !pending.expands)?;
            let span = self.span(start..end);
            let document = if pending.expands {
                let mut parser = self.inner(&body, start..self.at);
                let mut draft = Draft::default();
                parser.quoted_text(&mut draft, false)?;
                Document { body: parser.finish(draft, 0), span, effects: parser.effects }
            } else {
                Document { body: Word::literal(body, self.span(start..self.at)), span, effects: Vec::new() }
            };
            pending.document.get_or_init(|| document);
        }
        Ok(())
    }

    /// The body's text, and where it ends.
    fn body(&mut self, pending: &Pending, may_close: bool) -> Parsed<(String, usize)> {
        let mut body = String::new();
        while self.peek().is_some() {
            let (line_start, end) = (body.len(), self.at);
            if pending.strips_tabs {
                self.take_while(|b| b == b'\t');
            }
            // Bash also ends the document at `EOF)`, and reads on from the `)`.
            if may_close && self.rest().strip_prefix(&pending.delimiter).is_some_and(|rest| rest.starts_with(')')) {
                self.at += pending.delimiter.len();
                return Ok((body, end));
            }
            let mut joined = false;
            loop {
                let rest = self.rest();
                let line = &rest[..rest.find('\n').unwrap_or(rest.len())];
                self.at += line.len();
                body.push_str(line);
                let escapes = line.bytes().rev().take_while(|b| *b == b'\\').count();
                if !(self.eat("\n") && pending.expands && escapes % 2 == 1) {
                    break;
                }
                body.pop();
                joined = true;
            }
            let line = &body[line_start..];
            // Shells differ on a delimiter that is made of two lines.
            require(!(joined && line.trim_start_matches('\t') == pending.delimiter))?;
            if line == pending.delimiter {
                body.truncate(line_start);
                return Ok((body, end));
            }
            // It does so at any such line with a `)` in it, which versions read differently.
            require(
                !(self.in_substitution && line.strip_prefix(&pending.delimiter).is_some_and(|rest| rest.contains(')'))),
            )?;
            body.push('\n');
        }
        Ok((body, self.at))
    }
}
