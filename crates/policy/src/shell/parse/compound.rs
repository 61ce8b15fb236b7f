//! Commands that hold other commands, and tests.

use super::super::syntax::{Arm, Form, List, SideEffect};
use super::{Fault, Parsed, Parser, is_keyword, require};
use crate::word::{Shape, Word, is_name};

const COMPARISONS: [&str; 6] = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

impl<'a> Parser<'_, 'a> {
    /// The compound command that starts here, if one does.
    pub(super) fn compound(&mut self) -> Parsed<Option<Form<'a>>> {
        let opener = if self.sees("(") { "(" } else { self.bare_word() };
        let parse: fn(&mut Self) -> Parsed<Form<'a>> = match opener {
            "(" => Self::parenthesis,
            "{" => |parser| parser.list_to("}").map(Form::Group),
            "if" => Self::conditional,
            "while" | "until" => Self::while_loop,
            "for" => Self::for_loop,
            "case" => Self::case,
            "[[" => Self::test,
            "function" => Self::named_function,
            "time" => return Ok(None),
            other => return require(!is_keyword(other)).map(|()| None),
        };
        self.at += opener.len();
        self.nested(parse).map(Some)
    }

    fn list_to(&mut self, closer: &str) -> Parsed<List<'a>> {
        let list = self.list()?;
        require(!list.is_empty() && self.keyword(closer))?;
        Ok(list)
    }

    fn parenthesis(&mut self) -> Parsed<Form<'a>> {
        if self.opens_arithmetic() {
            // To dash this is two subshells.
            require(!self.posix)?;
            self.arithmetic("))")?;
            return Ok(Form::Test(Vec::new()));
        }
        let list = self.list()?;
        require(!list.is_empty() && self.eat(")"))?;
        Ok(Form::Subshell(list))
    }

    fn conditional(&mut self) -> Parsed<Form<'a>> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.list_to("then")?, self.list()?));
            if self.keyword("else") {
                return Ok(Form::If { branches, otherwise: self.list_to("fi")? });
            } else if self.keyword("fi") {
                return Ok(Form::If { branches, otherwise: Vec::new() });
            }
            require(self.keyword("elif"))?;
        }
    }

    fn while_loop(&mut self) -> Parsed<Form<'a>> {
        let mut body = self.list_to("do")?;
        body.extend(self.list_to("done")?);
        Ok(Form::Loop { variable: None, values: Vec::new(), body })
    }

    fn for_loop(&mut self) -> Parsed<Form<'a>> {
        self.blanks()?;
        let mut values = Vec::new();
        let variable =
            if self.eat("((") { self.arithmetic("))").map(|()| None) } else { self.for_words(&mut values).map(Some) }?;
        self.blanks()?;
        self.eat(";");
        self.lines()?;
        require(self.keyword("do"))?;
        Ok(Form::Loop { variable, values, body: self.list_to("done")? })
    }

    fn for_words(&mut self, values: &mut Vec<Word<'a>>) -> Parsed<Word<'a>> {
        let name = self.word()?;
        require(name.known().is_some_and(is_name))?;
        self.lines()?;
        if self.keyword("in") {
            self.blanks()?;
            while self.at_word() {
                self.words(values)?;
                self.blanks()?;
            }
        }
        let numeric = !values.is_empty() && values.iter().all(|word| SideEffect::evaluating(word).is_none());
        Ok(Word::unknown_value(&name.text, name.span, numeric))
    }

    fn case(&mut self) -> Parsed<Form<'a>> {
        self.blanks()?;
        let subject = self.word()?;
        self.lines()?;
        require(self.keyword("in"))?;
        let mut arms = Vec::new();
        loop {
            self.lines()?;
            if self.keyword("esac") {
                return Ok(Form::Case { subject, arms });
            }
            self.eat("(");
            let mut patterns = Vec::new();
            loop {
                self.blanks()?;
                // Bash prints a substitution back without the `(`, and would then read this as the end.
                require(self.bare_word() != "esac")?;
                patterns.push(self.word()?);
                self.blanks()?;
                if !self.eat("|") {
                    break;
                }
            }
            self.expect(")")?;
            let body = self.list()?;
            let falls_through = self.eat(";;&") || self.eat(";&");
            arms.push(Arm { patterns, body, falls_through });
            require(falls_through || self.eat(";;") || self.bare_word() == "esac")?;
        }
    }

    /// `[[ .. ]]`. Only its words matter, and which of them are arithmetic.
    fn test(&mut self) -> Parsed<Form<'a>> {
        require(!self.posix && self.pending.is_empty())?;
        let (mut words, mut open, start) = (Vec::new(), 0_usize, self.at);
        loop {
            self.take_while(|b| matches!(b, b' ' | b'\t' | b'\n'));
            match self.peek() {
                // In a regular expression this starts no comment.
                None | Some(b'#' | b';') => return Err(Fault::Syntax),
                _ if self.eat("\\\n") || self.eat("&&") => {}
                _ if self.bare_word() == "]]" => break,
                _ if self.at_word() => words.push(self.word()?),
                _ if self.eat("(") => open += 1,
                _ if self.eat(")") => open = open.checked_sub(1).ok_or(Fault::Syntax)?,
                _ => require(self.eat("|") || self.eat("<") || self.eat(">"))?,
            }
        }
        require(open == 0 && self.text[..self.at].ends_with([' ', '\t', '\n']) && self.eat("]]"))?;
        let is_compound = self.text[start..self.at].contains(['&', '|', '<', '>']);
        for pair in words.windows(2) {
            let compares = |word: &Word| word.known().is_some_and(|text| COMPARISONS.contains(&text));
            if compares(&pair[0]) {
                self.effects.extend(SideEffect::evaluating(&pair[1]));
            } else if compares(&pair[1]) {
                self.effects.extend(SideEffect::evaluating(&pair[0]));
            } else if pair[0].is("-v") && !pair[1].known().is_some_and(is_name) {
                self.effects.push(SideEffect::RunsValue);
            }
        }
        Ok(Form::Test(if is_compound { Vec::new() } else { words }))
    }

    fn named_function(&mut self) -> Parsed<Form<'a>> {
        require(!self.posix)?;
        self.blanks()?;
        let name = self.word()?;
        self.blanks()?;
        self.eat("()");
        self.function(name)
    }

    pub(super) fn function(&mut self, name: Word<'a>) -> Parsed<Form<'a>> {
        self.lines()?;
        require(name.shape == Shape::Literal && (self.sees("(") || self.bare_word() == "{"))?;
        Ok(Form::Function { name: name.text, body: Box::new(self.command()?) })
    }
}
