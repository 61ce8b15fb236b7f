//! `$name`, `${..}` and substitutions.

use std::mem;

use super::super::syntax::{Chain, Command, Form, Joined, Joint, List, Redirect, SideEffect, Target};
use super::words::Draft;
use super::{Fault, Parsed, Parser, require};
use crate::word::{Shape, Word, is_name, leading_name};

/// What an expansion gives.
#[derive(Clone, Copy, PartialEq)]
enum Yield {
    Digits,
    Text,
    /// Several words even in quotes, as `$@` does.
    Words,
}

impl<'s, 'a> Parser<'s, 'a> {
    pub(super) fn dollar(&mut self, draft: &mut Draft<'a>, quoted: bool) -> Parsed<()> {
        let start = self.at;
        self.at += 1;
        let has_parenthesis = self.eat("(");
        let given = if has_parenthesis && self.opens_arithmetic() {
            self.nested(|parser| parser.arithmetic("))")).map(|()| Yield::Digits)?
        } else if has_parenthesis {
            let list = self.substitution()?;
            if let Some(text) = printed_text(&list).filter(|_| quoted) {
                self.push(draft, text);
                return Ok(());
            }
            let given = if prints_a_number(&list) { Yield::Digits } else { Yield::Text };
            self.effects.push(SideEffect::Runs(list));
            given
        } else if self.eat("{") {
            self.nested(|parser| parser.braced(quoted))?
        } else if !quoted && self.eat("'") {
            let inside = self.at;
            self.ansi_quoted(draft)?;
            // Dash reads a dollar and a plain quote.
            if self.posix {
                require(!self.text[inside..self.at].contains("\\'"))?;
                draft.word.blur(0..draft.len(), Shape::One);
            }
            return Ok(());
        } else if let Some(name) = self.parameter(1) {
            // Bash would join the lines into a longer name, and zsh reads an index here.
            require(!(self.sees("\\\n") || (self.sees("[") && self.at_computed_index())))?;
            yield_of(name)
        } else {
            // The old arithmetic, a translated string, or one of zsh's `$=name` forms.
            let odd = self.sees("[")
                || self.sees("\\\n")
                || (!quoted && matches!(self.peek(), Some(b'"' | b'=' | b'~' | b'^')));
            self.keep(draft, start);
            return require(!odd);
        };
        // The home is one absolute path, unless the command assigns it.
        let is_home = draft.len() == 0 && matches!(&self.text[start..self.at], "$HOME" | "${HOME}");
        draft.word.operand |= is_home;
        let splits = given == Yield::Words || (given == Yield::Text && !quoted && !is_home);
        self.unknown(draft, start, if splits { Shape::Split } else { Shape::One }, given == Yield::Digits);
        Ok(())
    }

    fn at_computed_index(&self) -> bool {
        let index = self.rest()[1..].bytes().take(32).take_while(|b| *b != b']');
        index.into_iter().any(|b| b.is_ascii_alphabetic() || matches!(b, b'_' | b'$'))
    }

    /// A parameter's name: a variable, a special character, or up to `digits` digits.
    fn parameter(&mut self, digits: usize) -> Option<&'s str> {
        let rest = self.rest();
        let length = match self.peek()? {
            b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-' => 1,
            b'0'..=b'9' => rest.bytes().take(digits).take_while(u8::is_ascii_digit).count(),
            _ => leading_name(rest).len(),
        };
        self.at += length;
        (length > 0).then(|| &rest[..length])
    }

    /// The inside and the end of `${..}`.
    fn braced(&mut self, quoted: bool) -> Parsed<Yield> {
        let prefixed = self.ahead(1) != Some(b'}');
        let (length, indirect) = (prefixed && self.eat("#"), prefixed && self.eat("!"));
        let start = self.at;
        let mut given = yield_of(self.parameter(usize::MAX).ok_or(Fault::Syntax)?);
        let name = &self.text[start..self.at];
        let whole = self.eat("[@]") || self.eat("[*]");
        if whole {
            given = Yield::Words;
        } else if self.eat("[") {
            self.arithmetic("]")?;
        }
        if indirect && !(whole && self.sees("}")) {
            // The value names a variable, and may give it an index.
            self.effects.push(SideEffect::RunsValue);
            given = Yield::Words;
        }
        if self.eat("}") {
            return Ok(if length { Yield::Digits } else { given });
        }
        require(!length)?;
        if self.eat("@") {
            let operator = self.take_while(|b| b.is_ascii_alphabetic());
            if !matches!(operator, "Q" | "U" | "u" | "L" | "E") {
                self.effects.push(SideEffect::RunsValue);
            }
            self.expect("}")?;
        } else if self.sees(":") && !matches!(self.ahead(1), Some(b'-' | b'=' | b'?' | b'+')) {
            self.arithmetic("}")?;
        } else {
            self.eat(":");
            require(self.peek().is_some_and(|b| b"-=?+#%/^,".contains(&b)))?;
            if self.sees("=") && is_name(name) {
                let variable = Word::unknown_value(name, self.span(start..self.at), false);
                self.effects.push(SideEffect::Assigns { variable, surely: false });
            }
            if self.operand(quoted)? {
                given = Yield::Words;
            }
        }
        Ok(if given == Yield::Words { given } else { Yield::Text })
    }

    /// What follows the operator in `${name:-..}`, to its `}`. It says whether that could be several words.
    ///
    /// Inside double quotes, bash finds the end with one reading of the quotes here and expands with another. So
    /// quoted text passes only if both readings agree.
    fn operand(&mut self, quoted: bool) -> Parsed<bool> {
        let start = self.at;
        let mut scrap = Draft::default();
        let mut in_quotes = false;
        loop {
            self.take_while(|b| !matches!(b, b'}' | b'\'' | b'"' | b'\\' | b'$' | b'`' | b'<' | b'>'));
            match (self.peek().ok_or(Fault::Syntax)?, self.ahead(1).ok_or(Fault::Syntax)) {
                (b'}', _) if !in_quotes => break,
                (b'"', _) => {
                    in_quotes = !in_quotes;
                    self.at += 1;
                }
                (b'\'', _) if !in_quotes => self.inert_quote(quoted)?,
                (b'$', Ok(b'\'')) if !in_quotes => {
                    self.at += 1;
                    require(["'\\n'", "'\\t'", "'\\r'"].iter().any(|blank| self.eat(blank)))?;
                }
                (b'$', next) => {
                    require(next?.is_ascii_alphanumeric() || b"_({@*#?!".contains(&next?))?;
                    self.dollar(&mut scrap, quoted || in_quotes)?;
                }
                (b'`', _) => {
                    require(!quoted && !in_quotes)?;
                    self.backquoted(&mut scrap, false)?;
                }
                (b'\\', next) => {
                    require(!(quoted && in_quotes) && next? != b'\n')?;
                    self.at += if next?.is_ascii() { 2 } else { 1 };
                }
                (_, next) => {
                    require(next? != b'(')?;
                    self.at += 1;
                }
            }
        }
        self.at += 1;
        Ok(self.text[start..self.at].contains('@'))
    }

    fn inert_quote(&mut self, quoted: bool) -> Parsed<()> {
        self.at += 1;
        let inside = self.take_while(|b| b != b'\'');
        require(!(quoted && inside.contains(['$', '`', '}', '"', '\\', '('])))?;
        self.expect("'")
    }

    /// The inside and the end of `$(..)`.
    fn substitution(&mut self) -> Parsed<List<'a>> {
        let start = self.at;
        let (pending, was_inside) = (mem::take(&mut self.pending), mem::replace(&mut self.in_substitution, true));
        let had_document = mem::take(&mut self.has_document);
        let list = self.nested(Self::list)?;
        self.has_document = had_document;
        // Versions of bash differ on where a here-document starts when a substitution is in the way.
        require(self.pending.is_empty() && (pending.is_empty() || !self.text[start..self.at].contains('\n')))?;
        (self.pending, self.in_substitution) = (pending, was_inside);
        self.expect(")")?;
        Ok(list)
    }

    pub(super) fn process_substitution(&mut self, draft: &mut Draft<'a>) -> Parsed<()> {
        self.at += 2;
        require(!self.sees("("))?;
        let list = self.substitution()?;
        self.effects.push(SideEffect::Runs(list));
        self.push(draft, super::super::PIPE);
        self.unknown(draft, self.at, Shape::One, false);
        Ok(())
    }

    pub(super) fn backquoted(&mut self, draft: &mut Draft<'a>, in_double_quotes: bool) -> Parsed<()> {
        let start = self.at;
        self.at += 1;
        let mut script = String::new();
        loop {
            script.push_str(self.take_while(|b| !matches!(b, b'`' | b'\\')));
            if self.eat("`") {
                break;
            }
            self.expect("\\")?;
            match self.peek().ok_or(Fault::Syntax)? {
                b'\n' => self.at += 1,
                byte if matches!(byte, b'$' | b'`' | b'\\') || (in_double_quotes && byte == b'"') => {
                    script.push(char::from(byte));
                    self.at += 1;
                }
                // Shells differ on an escaped quote here in a here-document.
                b'"' => return Err(Fault::Syntax),
                _ => script.push('\\'),
            }
        }
        let list = self.inner(&script, start..self.at).nested(Parser::script)?;
        self.effects.push(SideEffect::Runs(list));
        self.unknown(draft, start, if in_double_quotes { Shape::One } else { Shape::Split }, false);
        Ok(())
    }
}

fn yield_of(parameter: &str) -> Yield {
    match parameter {
        "#" | "?" | "$" => Yield::Digits,
        "@" => Yield::Words,
        _ => Yield::Text,
    }
}

/// Whether a list is one pipeline that ends in `date +%s` or in `wc` with one count and no file.
fn prints_a_number(list: &List) -> bool {
    let [Chain { links, background: false }] = list.as_slice() else { return false };
    let Some(Command { form: Form::Simple { assignments, words }, redirects, .. }) =
        links.last().map(|link| &link.command)
    else {
        return false;
    };
    // With `2>&1`, an error's text would be part of the output.
    let only_reads = |redirect: &Redirect| redirect.descriptor == 0;
    let is_silenced =
        |redirect: &Redirect| matches!(&redirect.target, Target::Write { file, .. } if file.is("/dev/null"));
    let words: Option<Vec<&str>> = words.iter().map(Word::known).collect();
    assignments.is_empty()
        && links[1..].iter().all(|link| link.joint == Joint::Pipe)
        && redirects.iter().all(|redirect| only_reads(redirect) || is_silenced(redirect))
        && matches!(words.as_deref(), Some(["date", "+%s" | "+%s%N" | "+%s%3N"] | ["wc", "-l" | "-c" | "-w" | "-m"]))
}

/// What `cat <<'EOF'` prints, if that is all of the list.
fn printed_text<'l>(list: &'l List) -> Option<&'l str> {
    let [Chain { links, background: false }] = list.as_slice() else { return None };
    let [Joined { command: Command { form: Form::Simple { assignments, words }, redirects, .. }, .. }] =
        links.as_slice()
    else {
        return None;
    };
    match (words.as_slice(), redirects.as_slice()) {
        ([cat], [Redirect { descriptor: 0, target: Target::HereDocument(document), .. }])
            if cat.is("cat") && assignments.is_empty() =>
        {
            let document = document.get().filter(|document| document.effects.is_empty())?;
            Some(document.body.known()?.trim_end_matches('\n'))
        }
        _ => None,
    }
}
