//! Lists, pipelines and simple commands.

use std::mem;

use super::super::syntax::{Chain, Command, Form, Joined, Joint, List, Redirect, SideEffect};
use super::words::Draft;
use super::{Parsed, Parser, ends_word, is_keyword, require};
use crate::shell::names::DECLARERS;
use crate::word::{Shape, Word, leading_name};

impl<'a> Parser<'_, 'a> {
    /// Commands up to whatever closes them, which is left for the caller.
    pub(super) fn list(&mut self) -> Parsed<List<'a>> {
        let mut list = Vec::new();
        loop {
            self.lines()?;
            let closes = matches!(self.bare_word(), "then" | "elif" | "else" | "fi" | "do" | "done" | "esac" | "}");
            if closes || matches!(self.peek(), None | Some(b')' | b';')) {
                return Ok(list);
            }
            // Bash prints a substitution back before it runs it, and 5.2 loses the separator after a here-document.
            require(!(self.in_substitution && self.has_document))?;
            let links = self.chain()?;
            let background = self.eat("&");
            list.push(Chain { links, background });
            let ends_arm = self.sees(";;") || self.sees(";&");
            if !background && (ends_arm || !(self.eat(";") || self.sees("\n"))) {
                return Ok(list);
            }
        }
    }

    /// One chain of a script, with the separator after it.
    pub(super) fn statement(&mut self) -> Parsed<Chain<'a>> {
        let links = self.chain()?;
        let background = self.eat("&");
        require(background || self.eat(";") || matches!(self.peek(), None | Some(b'\n')))?;
        Ok(Chain { links, background })
    }

    fn chain(&mut self) -> Parsed<Vec<Joined<'a>>> {
        let mut links = Vec::with_capacity(2);
        let (mut joint, mut negated) = (Joint::Then, false);
        loop {
            if joint != Joint::Pipe {
                negated = self.pipeline_prefix()?;
            }
            let command = self.command()?;
            let next = if self.eat("&&") {
                Some(Joint::And)
            } else if self.eat("||") {
                Some(Joint::Or)
            } else {
                (self.eat("|&") || self.eat("|")).then_some(Joint::Pipe)
            };
            links.push(Joined { joint, negated, feeds: next == Some(Joint::Pipe), command });
            let Some(next) = next else { return Ok(links) };
            joint = next;
            self.lines()?;
        }
    }

    /// Reads `!` and `time`, and says whether the pipeline is negated.
    fn pipeline_prefix(&mut self) -> Parsed<bool> {
        let mut negated = false;
        loop {
            let start = self.at;
            if self.keyword("!") {
                // With `extglob` on, `!(..)` is a pattern.
                require(!self.sees("("))?;
                negated = !negated;
            } else if self.keyword("time") {
                self.blanks()?;
                if self.keyword("-p") {
                    self.blanks()?;
                }
                let before_command = self.at;
                if self.keyword("--") {
                    self.blanks()?;
                }
                // To bash any other option, or a quoted one, is the program to time.
                require(!self.rest().trim_start_matches(['\\', '\'', '"', '$']).starts_with('-'))?;
                self.at = before_command;
                // Before a simple command it is left in as a wrapper, which it is in other shells.
                if !self.sees("(") && !is_keyword(self.bare_word()) {
                    self.at = start;
                    return Ok(negated);
                }
                require(!self.posix)?;
            } else {
                return Ok(negated);
            }
            self.blanks()?;
        }
    }

    pub(super) fn command(&mut self) -> Parsed<Command<'a>> {
        let outer = mem::take(&mut self.effects);
        let start = self.at;
        let mut redirects = Vec::new();
        let (form, end) = match self.compound()? {
            Some(form) => {
                let end = self.at;
                self.blanks()?;
                while self.redirect(&mut redirects)? {
                    self.blanks()?;
                }
                (form, end)
            }
            None => self.simple(&mut redirects)?,
        };
        let is_reread = matches!(self.origin, super::Origin::Quoted(_));
        Ok(Command {
            span: self.span(start..end),
            is_reread,
            effects: mem::replace(&mut self.effects, outer),
            redirects,
            form,
        })
    }

    /// A simple command and where it ends, or a function that starts like one.
    fn simple(&mut self, redirects: &mut Vec<Redirect<'a>>) -> Parsed<(Form<'a>, usize)> {
        let (mut assignments, mut words) = (Vec::new(), Vec::<Word>::with_capacity(6));
        let (start, mut end) = (self.at, self.at);
        let (mut declares, mut before_program) = (false, true);
        loop {
            if self.redirect(redirects)? {
            } else if !self.at_word() {
                break;
            } else if (words.is_empty() || declares) && self.at_assignment() {
                let assignment = self.assignment()?;
                if declares { words.push(assignment) } else { assignments.push(assignment) }
            } else {
                // A quoted `export` has its arguments split like any others.
                declares |= words.is_empty() && DECLARERS.contains(&self.bare_word());
                // After `time` and `coproc` bash still reads `name[..]` as one unit, and evaluates its index.
                require(!(before_program && self.at_index()))?;
                let first = words.len();
                self.words(&mut words)?;
                before_program = before_program && precedes_program(&words[..=first]);
            }
            end = self.at;
            self.blanks()?;
        }
        require(end > start)?;
        if self.eat("(") {
            require(words.len() == 1 && assignments.is_empty() && redirects.is_empty())?;
            self.blanks()?;
            self.expect(")")?;
            return Ok((self.function(words.remove(0))?, self.at));
        }
        Ok((Form::Simple { assignments, words }, end))
    }

    fn at_assignment(&self) -> bool {
        let name = leading_name(self.rest());
        let rest = &self.rest()[name.len()..];
        !name.is_empty() && (rest.starts_with(['=', '[']) || rest.starts_with("+="))
    }

    fn at_index(&self) -> bool {
        let name = leading_name(self.rest());
        !name.is_empty() && self.rest()[name.len()..].starts_with('[')
    }

    /// Reads an assignment as the word `name=value`. An array's index and elements only leave their effects.
    fn assignment(&mut self) -> Parsed<Word<'a>> {
        let start = self.at;
        let mut draft = Draft::default();
        self.at += leading_name(self.rest()).len();
        self.keep(&mut draft, start);
        let indexed = self.eat("[");
        if indexed {
            require(!self.posix)?;
            let index = self.at;
            self.arithmetic("]")?;
            // Bash does not read an index as one unit in every place.
            require(!self.text[index..self.at].bytes().any(ends_word))?;
        }
        let operator = self.at;
        require(self.eat("=") || self.eat("+="))?;
        self.keep(&mut draft, operator);
        let value = self.at;
        draft.word.array = indexed || self.sees("(");
        if self.eat("(") {
            self.nested(Self::array)?;
            require(!self.at_word())?;
            self.unknown(&mut draft, value, Shape::One, false);
        } else {
            self.pieces(&mut draft)?;
        }
        let mut word = self.finish(draft, start);
        if indexed {
            word.blur(word.text.len()..word.text.len(), Shape::One);
        }
        // A value is neither split nor matched against files.
        word.shape = word.shape.min(Shape::One);
        Ok(word)
    }

    fn array(&mut self) -> Parsed<()> {
        require(self.pending.is_empty())?;
        self.lines()?;
        while !self.eat(")") {
            // `[index]=value`, whose index is arithmetic after it has been expanded once.
            if self.sees("[") {
                self.effects.push(SideEffect::RunsValue);
            }
            self.word()?;
            self.lines()?;
        }
        Ok(())
    }
}

/// Whether the last of these words may leave bash at the start of a command.
fn precedes_program(words: &[Word]) -> bool {
    match words {
        // This may be the coprocess's name.
        [.., keyword, _] if keyword.is("coproc") => true,
        [.., last] => matches!(&*last.text, "time" | "-p" | "--" | "coproc" | "!") || last.text.contains('='),
        [] => true,
    }
}
