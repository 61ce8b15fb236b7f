//! Redirections, as reads and writes.

use std::mem;
use std::rc::Rc;

use super::super::syntax::{Form, Redirect, Target};
use super::super::{Action, Doubt, Input, PIPE, Run};
use super::{Places, Walked, Walker};
use crate::word::{Shape, Word, is_digits};

/// Writing to `/dev/stderr` opens again whatever is behind it, even a file that was only opened for reading.
#[derive(Default)]
pub(super) struct Streams {
    /// The writes to such names, which are free unless `redirected`.
    reopened: Vec<super::Step>,
    /// An output stream may have been pointed at an input.
    redirected: bool,
    /// `exec` has given the shell itself another input, which every later command then reads.
    fed: bool,
}

impl<'a> Walker<'a, '_> {
    /// Walks what here-documents expand, and sets where the command's input comes from. It gives the text of that
    /// input, if the command spells it out.
    pub(super) fn standard_input(
        &mut self,
        form: &Form,
        redirects: &mut [Redirect<'a>],
        at: Places,
    ) -> Walked<Option<Word<'a>>> {
        let mut input = None;
        for Redirect { span, descriptor, target } in redirects {
            let text = match target {
                Target::HereDocument(document) => {
                    let document = Rc::unwrap_or_clone(mem::take(document)).into_inner().unwrap_or_default();
                    self.effects(document.effects, span, at)?;
                    Some(document.body)
                }
                Target::HereString(word) => Some(mem::take(word)),
                Target::Read(_) | Target::Write { .. } | Target::Copy(_) => None,
            };
            if *descriptor == 0 {
                self.context.input = match (&text, &*target) {
                    (Some(text), _) => Input::Text(self.store(text.clone())),
                    (None, Target::Read(file)) if file.is("/dev/null") => Input::Nothing,
                    (None, Target::Read(file)) if file.known().is_some() => Input::File(self.store(file.clone())),
                    (None, _) => Input::Other,
                };
                self.streams.fed |=
                    matches!(form, Form::Simple { words, .. } if words.iter().any(|word| word.is("exec")));
                input = text;
            } else if text.is_some() && self.context.input == Input::Nothing {
                // A program may be told to read another descriptor.
                self.context.input = Input::Other;
            }
        }
        Ok(input)
    }

    pub(super) fn redirects(&mut self, redirects: Vec<Redirect<'a>>, at: Places) {
        for Redirect { span, descriptor, mut target } in redirects {
            let is_output = matches!(descriptor, 1 | 2);
            if let (Target::Read(file) | Target::Write { file, .. }, Some(_)) = (&mut target, &self.script_shell)
                && let Some(value) = self.expand(file, at).0.pop()
            {
                *file = value;
            }
            match target {
                Target::HereDocument(_) | Target::HereString(_) => {}
                Target::Read(word) if is_pipe(&word) || word.is("/dev/null") => {}
                // Bash opens a socket for these.
                Target::Read(word) if word.text.starts_with("/dev/tcp/") || word.text.starts_with("/dev/udp/") => {
                    self.write(word, span, at)
                }
                Target::Read(word) => {
                    self.streams.redirected |= is_output;
                    let source = self.store(word);
                    self.follow_all(source..source + 1, at);
                    self.emit(Action::Read { source, held: false }, span, at);
                }
                Target::Copy(word) => match word.known() {
                    Some("1" | "2" | "-") => {}
                    Some(number) if is_digits(number.trim_end_matches('-')) => self.streams.redirected |= is_output,
                    // `>&file` is a write, and bash expands its word a second time.
                    Some(path) if path.bytes().all(|b| b.is_ascii_alphanumeric() || b"/._-".contains(&b)) => {
                        self.write(word, span, at);
                    }
                    Some(_) | None => self.doubt(Doubt::Value, span),
                },
                Target::Write { file, appends } => {
                    let target = self.script.words.len();
                    self.write(file, span, at);
                    self.script.appended.extend((appends && target < self.script.words.len()).then_some(target));
                }
            }
        }
    }

    fn write(&mut self, word: Word<'a>, span: std::ops::Range<usize>, at: Places) {
        if is_pipe(&word) || word.is("/dev/null") {
            return;
        }
        let is_stream = matches!(word.known(), Some("/dev/stderr" | "/dev/stdout" | "/dev/fd/1" | "/dev/fd/2"));
        let step = self.context.step(Action::Write { target: self.script.words.len(), tool: "write_file" }, span, at);
        let target = self.store(word);
        self.follow_all(target..target + 1, at);
        if is_stream { self.streams.reopened.push(step) } else { self.script.steps.push(step) }
    }

    pub(super) fn settle_streams(&mut self) {
        for step in self.script.steps.iter_mut().filter(|_| self.streams.fed) {
            if let Action::Run(run @ Run { input: Input::Nothing, .. }) = &mut step.action {
                run.input = Input::Other;
            }
        }
        for step in mem::take(&mut self.streams.reopened).into_iter().filter(|_| self.streams.redirected) {
            if let Action::Write { target, .. } = step.action {
                let word = &mut self.script.words[target];
                word.blur(0..word.text.len(), Shape::One);
            }
            self.script.steps.push(step);
        }
    }
}

/// Whether a command has a process substitution, which may read what the command writes to it.
pub(super) fn may_feed_a_substitution(form: &Form, redirects: &[Redirect]) -> bool {
    redirects.iter().any(|redirect| matches!(&redirect.target, Target::Write { file, .. } if is_pipe(file)))
        || matches!(form, Form::Simple { words, .. } if words.iter().any(is_pipe))
}

/// Whether it is a process substitution and no more.
fn is_pipe(word: &Word) -> bool {
    word.shape == Shape::One && word.text == PIPE
}
