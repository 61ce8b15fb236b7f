//! The expressions of `find`: the commands that it runs, and the paths that it gives them.

use super::super::{Doubt, Input};
use super::commands::Invocation;
use super::wrapped::Filling;
use super::{Places, Walked, Walker};
use crate::catalogue::Program;
use crate::word::{Shape, Word};

/// The actions that run a command, and whether they run it in each file's directory.
const ACTIONS: [(&str, bool); 4] = [("-exec", false), ("-ok", false), ("-execdir", true), ("-okdir", true)];

/// The most starting points and names that are told apart.
const MAX_FOUND: usize = 8;

impl<'a> Walker<'a, '_> {
    pub(super) fn find(&mut self, program: &Program, call: &Invocation<'_, 'a>) -> Walked<()> {
        let mut next = call.words.start + 1;
        let could_end = |word: &Word| word.could_be(";") || word.could_be("+");
        let last_end = (next..call.words.end).rfind(|index| could_end(self.script.word(*index))).unwrap_or(0);
        let paths = match self.script.followed(next..call.words.end).as_deref() {
            Some([only]) => found(only),
            Some(_) | None => found(self.arguments(call)),
        };
        let mut hides = false;
        while next < call.words.end {
            let word = self.script.word(next);
            next += 1;
            if let Some((_, elsewhere)) = ACTIONS.iter().find(|(action, _)| word.is(action)) {
                let word = |index: usize| self.script.word(index);
                let ends = |index: &usize| word(*index).is(";") || (word(*index).is("+") && word(*index - 1).is("{}"));
                let end = (next..call.words.end).find(ends).unwrap_or(call.words.end);
                // A run-time `;` would end the command early, and what follows would be read as more actions.
                let early = (next..end).find(|index| word(*index).known().is_none() && could_end(word(*index)));
                hides |= early.is_some_and(|early| {
                    word(early).shape == Shape::Split || (early + 1..end).any(|index| could_act(word(index)))
                });
                // This word may be the value of an option that Sayso does not know, and the real action come after it.
                hides |= (next..end).any(|index| word(index).known().is_some() && could_act(word(index)));
                if next < end {
                    let span = self.span_of(next..end);
                    let words = self.filled_in(next..end, Filling::Paths, paths.as_deref().filter(|_| !elsewhere))?;
                    let at = if *elsewhere { call.at | Places::UNKNOWN } else { call.at };
                    let inner =
                        Invocation { wrapped_from: words.start, words, span, input: None, same_shell: false, at };
                    self.nested(|walker| {
                        if walker.context.input != Input::Nothing {
                            walker.context.input = Input::Other;
                        }
                        walker.invoke(&inner)
                    })?;
                }
                next = end + 1;
            } else if word.known().is_some_and(|text| program.form.valued.has(text)) {
                // A literal action is never skipped, since this word may itself be a value.
                let is_value =
                    |word: &Word| word.shape == Shape::One || (word.shape == Shape::Literal && !could_act(word));
                let follows_option = self
                    .script
                    .word(next - 2)
                    .known()
                    .is_some_and(|text| text.starts_with("-f") || text.starts_with("-newer"));
                next += usize::from(next < call.words.end && is_value(self.script.word(next)) && !follows_option);
            } else {
                // An action needs a `;` or `+` after it, which an unquoted word can bring itself.
                hides |= could_act(word) && (word.shape > Shape::One || next <= last_end);
            }
        }
        if hides {
            self.doubt(Doubt::Argument, call.span.clone());
        }
        Ok(())
    }
}

fn could_act(word: &Word) -> bool {
    ACTIONS.iter().any(|(action, _)| word.could_be(action)) && !word.operand && !word.numeric
}

fn is_action(word: &Word) -> bool {
    word.is("-delete") || ACTIONS.iter().any(|(action, _)| word.is(action))
}

/// Whether its own arguments have it delete what it finds.
pub(crate) fn deletes(own: &[Word]) -> bool {
    own.iter().any(|word| word.is("-delete"))
}

/// Its arguments, less the commands that it runs.
pub(crate) fn own_arguments<'w>(arguments: &[Word<'w>]) -> Vec<Word<'w>> {
    let (mut own, mut in_command) = (Vec::new(), false);
    for (at, word) in arguments.iter().enumerate() {
        if in_command {
            in_command = !(word.is(";") || (word.is("+") && arguments[at - 1].is("{}")));
        } else if ACTIONS.iter().any(|(action, _)| word.is(action)) {
            in_command = true;
        } else {
            own.push(word.clone());
        }
    }
    own
}

/// The paths that it prints, if it prints nothing else.
pub(super) fn printed(program: &Program, arguments: &[Word]) -> Option<Vec<Word<'static>>> {
    let says_more = |word: &Word| {
        word.is("-printf")
            || word.is("-ls")
            || is_action(word)
            || program.form.options.find(&word.text).next().is_some()
    };
    if arguments.iter().any(says_more) { None } else { found(arguments) }
}

/// The paths that its actions are given: each name that it looks for, beneath each place where it starts.
pub(crate) fn found(arguments: &[Word]) -> Option<Vec<Word<'static>>> {
    let arguments = &arguments[arguments.iter().take_while(|word| matches!(&*word.text, "-P" | "-H" | "-E")).count()..];
    let is_start = |word: &&Word| !word.text.starts_with(['-', '(', '!']);
    let (starts, expression) = arguments.split_at(arguments.iter().take_while(is_start).count());
    // With these it follows links, or is told where to start by a later word.
    let strays = |word: &Word| matches!(&*word.text, "-L" | "-follow" | "-f" | "-files0-from" | "-D" | "--");
    let comes_first = starts.is_empty() && expression.get(1).is_some_and(|word| word.text.starts_with(['/', '~', '.']));
    let is_test = expression.first().is_some_and(|word| word.text.len() > 3);
    let is_unclear = starts.iter().any(Word::is_expanded) || starts.len() > MAX_FOUND || (comes_first && !is_test);
    if is_unclear || own_arguments(expression).iter().any(strays) {
        return None;
    }
    let here = [Word::literal(".", 0..0)];
    let starts = if starts.is_empty() { &here[..] } else { starts };
    let names = names_sought(expression).unwrap_or_else(|| vec!["*"]);
    Some(starts.iter().flat_map(|start| names.iter().map(|name| start.beneath(&format!("*/{name}")))).collect())
}

/// The name patterns that a file must match to reach an action.
fn names_sought<'w>(expression: &'w [Word]) -> Option<Vec<&'w str>> {
    let own = own_arguments(expression);
    let is_or = |word: &Word| matches!(&*word.text, "-o" | "-or" | ",");
    let is_name = |word: &Word| word.is("-name") || word.is("-iname");
    let tests = &expression[..expression.iter().position(is_action).unwrap_or(expression.len())];
    let alternatives = tests.iter().filter(|word| is_or(word)).count();
    let negates = |at: usize| tests[at].is("!") || tests[at].is("-not");
    let negates_a_group = (0..tests.len()).any(|at| negates(at) && tests.get(at + 1).is_some_and(|next| next.is("(")));
    if alternatives != own.iter().filter(|word| is_or(word)).count() || negates_a_group {
        return None;
    }
    let sought = |at: &usize| is_name(&tests[*at]) && !at.checked_sub(1).is_some_and(negates);
    let mut at = (0..tests.len()).find(sought)?;
    let mut names = vec![tests.get(at + 1)?.known()?];
    // Every alternative must be one more name, as in `-name a -o -name b`.
    while tests.get(at + 2).is_some_and(is_or) && tests.get(at + 3).is_some_and(is_name) {
        at += 3;
        names.push(tests.get(at + 1)?.known()?);
    }
    (names.len() == alternatives + 1 && names.len() <= MAX_FOUND).then_some(names)
}
