//! Commands that a program's record says are among its arguments, as in `ssh HOST COMMAND` or `python -m MODULE`.

use super::super::{Doubt, Input};
use super::commands::Invocation;
use super::wrapped::Filling;
use super::{Places, Walked, Walker};
use crate::catalogue::{Inside, Prints, Program, Reading, WordRole};
use crate::word::{Shape, Word};

/// An owned copy of what the walk needs from a reading, since a reading borrows the walker's words.
struct Plan<'a> {
    /// Each command's role, its first word, and which argument that is.
    commands: Vec<(WordRole, Word<'a>, usize)>,
    inside: Inside,
    directory: Option<Word<'a>>,
    runs_its_input: bool,
    rebinds: bool,
    /// The paths that it finds, and puts into its command.
    found: Option<Vec<Word<'static>>>,
}

impl<'a> Walker<'a, '_> {
    pub(super) fn inner_commands(&mut self, program: &Program, call: &Invocation<'_, 'a>, step: usize) -> Walked<()> {
        let Some(plan) = self.plan(program, call) else { return Ok(()) };
        if plan.rebinds {
            self.doubt(Doubt::Rebinding, call.span.clone());
            return Ok(());
        }
        self.forked(|walker| {
            walker.nested(|walker| {
                walker.context.owner.get_or_insert(step);
                walker.context.is_unseen |= program.is_taught;
                walker.context.inside = walker.context.inside.max(plan.inside);
                let at = match &plan.directory {
                    Some(directory) => walker.change_directory(Some(directory), call.at).passed,
                    None => call.at,
                };
                for (role, word, position) in &plan.commands {
                    walker.inner_command(*role, word, call.words.start + 1 + position, &plan, call, at)?;
                }
                if plan.runs_its_input && walker.context.input != Input::Nothing {
                    walker.context.input = Input::Nothing;
                    walker.inner_script(call.input.and_then(Word::known), call, at)?;
                }
                Ok(super::Flow::either(at))
            })
        })
    }

    fn plan(&self, program: &Program, call: &Invocation<'_, 'a>) -> Option<Plan<'a>> {
        let reading = Reading::of(program, self.arguments(call));
        let is_file = |role, word: &Word| role == WordRole::ScriptOrProgram && word.is_a_file_of_code();
        let commands =
            reading.values.iter().filter(|value| value.role.is_command() && !is_file(value.role, &value.word));
        let plan = Plan {
            commands: commands.map(|value| (value.role, value.word.owned(), value.at)).collect(),
            inside: reading.inside(),
            directory: reading.with_role(WordRole::Directory).last().map(|value| value.word.owned()),
            runs_its_input: reading.input() == Some(WordRole::Shell) && reading.obeys_its_input(),
            rebinds: reading.rebinds,
            found: (reading.prints() == Some(Prints::Paths)).then(|| super::output::paths_beneath(&reading)).flatten(),
        };
        (!plan.commands.is_empty() || plan.runs_its_input || plan.rebinds).then_some(plan)
    }

    /// Walks the command that starts with `word`, which is the end of the script's word at `first`.
    fn inner_command(
        &mut self,
        role: WordRole,
        word: &Word<'a>,
        first: usize,
        plan: &Plan,
        call: &Invocation<'_, 'a>,
        at: Places,
    ) -> Walked<()> {
        let rest = first + 1..call.words.end;
        if role == WordRole::Shell {
            return self.inner_script(word.known(), call, at);
        } else if role == WordRole::ShellWords {
            let words = [word].into_iter().chain(self.script.words(rest));
            let joined = words.map(Word::known).collect::<Option<Vec<_>>>().map(|texts| texts.join(" "));
            return self.inner_script(joined.as_deref(), call, at);
        }
        let mut words = first..call.words.end;
        let span = self.span_of(words.clone());
        if word.text != self.script.word(first).text {
            // The program is the end of its word, as in `python -mpytest`.
            self.spend(self.size(rest.clone()))?;
            let start = self.store(word.clone());
            self.script.words.extend_from_within(rest);
            words = start..self.script.words.len();
        }
        if plan.found.is_some() {
            let has_placeholder = self.script.words(words.clone()).iter().any(|word| word.text.contains('{'));
            let filling =
                if has_placeholder { Filling::Paths } else { Filling::Input { placeholder: None, appends: true } };
            words = self.filled_in(words, filling, plan.found.as_deref())?;
        }
        let inner = Invocation { wrapped_from: words.start, words, span, input: call.input, same_shell: false, at };
        if role == WordRole::ScriptOrProgram && word.shape == Shape::Literal {
            self.script.may_be_scripts.push(self.script.steps.len());
        }
        self.invoke(&inner).map(drop)
    }

    fn inner_script(&mut self, text: Option<&str>, call: &Invocation<'_, 'a>, at: Places) -> Walked<()> {
        match text {
            Some(text) => {
                self.context.posix = true;
                self.quoted(text, call.span.clone(), at)?;
            }
            None => self.doubt(Doubt::Script, call.span.clone()),
        }
        Ok(())
    }
}
