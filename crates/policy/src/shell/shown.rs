//! Which output of each simple command the agent is shown, and which goes to a file or to another program.

use std::ops::Range;

use super::parse;
use super::syntax::{Command, Form, List, Redirect, SideEffect, Target};

/// Which of a program's two output streams reach the agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Shown {
    /// Standard output.
    pub output: bool,
    /// Standard error.
    pub errors: bool,
}

impl Shown {
    /// Both streams.
    pub const BOTH: Self = Self { output: true, errors: true };
}

/// For each of the descriptors 0 to 9, whether it reaches the agent.
type Descriptors = [bool; 10];

/// The span of each simple command, with what is shown of it.
///
/// It is `None` if that depends on more than where a command stands, as it does in a function or after `exec >file`.
pub(crate) fn shown_by_command(command: &str) -> Option<Vec<(Range<usize>, Shown)>> {
    let mut finder = Finder { text: command, found: Vec::new() };
    finder.list(&parse::command(command).ok()?, std::array::from_fn(|descriptor| matches!(descriptor, 1 | 2)))?;
    Some(finder.found)
}

struct Finder<'a> {
    text: &'a str,
    found: Vec<(Range<usize>, Shown)>,
}

impl Finder<'_> {
    fn list(&mut self, list: &List, outer: Descriptors) -> Option<()> {
        for link in list.iter().flat_map(|chain| &chain.links) {
            let pipes_errors = link.feeds && self.text.get(link.command.span.end..)?.trim_start().starts_with("|&");
            let mut descriptors = outer;
            descriptors[1] &= !link.feeds;
            descriptors[2] &= !pipes_errors;
            self.command(&link.command, descriptors)?;
        }
        Some(())
    }

    fn command(&mut self, command: &Command, mut descriptors: Descriptors) -> Option<()> {
        // A command between backticks has no exact place in the text.
        if command.is_reread {
            return Some(());
        }
        for effect in &command.effects {
            let SideEffect::Runs(list) = effect else { continue };
            // Only `>(..)` writes where the shell does. Every other substitution is read by the command.
            let start = list.first().and_then(|chain| chain.links.first()).map_or(0, |link| link.command.span.start);
            let mut inner = descriptors;
            inner[1] &= self.text.get(..start)?.trim_end().ends_with(">(");
            self.list(list, inner)?;
        }
        command.redirects.iter().try_for_each(|redirect| self.redirect(redirect, &mut descriptors))?;
        match &command.form {
            Form::Simple { words, .. } if matches!(&words[..], [only] if only.is("exec")) => None,
            Form::Simple { .. } => {
                self.found.push((command.span.clone(), Shown { output: descriptors[1], errors: descriptors[2] }));
                Some(())
            }
            Form::Group(list) | Form::Subshell(list) | Form::Loop { body: list, .. } => self.list(list, descriptors),
            Form::If { branches, otherwise } => {
                let lists = branches.iter().flat_map(|(condition, body)| [condition, body]);
                lists.chain([otherwise]).try_for_each(|list| self.list(list, descriptors))
            }
            Form::Case { arms, .. } => arms.iter().try_for_each(|arm| self.list(&arm.body, descriptors)),
            Form::Test(_) => Some(()),
            Form::Function { .. } => None,
        }
    }

    fn redirect(&self, redirect: &Redirect, descriptors: &mut Descriptors) -> Option<()> {
        let operator = self.text.get(redirect.span.clone())?;
        let (is_shown, takes_both) = match &redirect.target {
            Target::Write { file, .. } => {
                let is_shown = match file.known() {
                    Some("/dev/stdout" | "/dev/fd/1") => descriptors[1],
                    Some("/dev/stderr" | "/dev/fd/2") => descriptors[2],
                    other => other == Some("/dev/tty"),
                };
                (is_shown, operator.starts_with('&'))
            }
            Target::Copy(word) => match word.known()?.trim_end_matches('-').parse::<usize>() {
                Ok(source) => (*descriptors.get(source)?, false),
                // `>&file` sends both streams to the file, and `>&-` closes one.
                Err(_) => (false, !word.is("-")),
            },
            Target::Read(_) | Target::HereString(_) | Target::HereDocument(_) => (false, false),
        };
        *descriptors.get_mut(redirect.descriptor as usize)? = is_shown;
        if takes_both {
            descriptors[2] = is_shown;
        }
        Some(())
    }
}
