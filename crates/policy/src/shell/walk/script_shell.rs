//! The shell that runs a script or a line of a recipe.
//!
//! A command is walked so that nothing it might do is missed. A script is too long and too general for that: it is
//! walked with the arguments that it was given, so a function or a branch that they cannot reach adds no step.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::ops::Range;
use std::rc::Rc;

use super::super::excerpt::Excerpt;
use super::super::syntax::{Arm, Joint, List};
use super::super::{Doubt, Limit, parse};
use super::expanding::fields;
use super::places::Flow;
use super::sources::MAX_STEPS;
use super::{Places, Walked, Walker};
use crate::catalogue::Catalogue;
use crate::wildcard::glob_matches;
use crate::word::{Shape, Word, is_digits};

/// The most values that a variable is tracked with, and the most choices of them that a command is walked with.
pub(super) const MAX_VALUES: usize = 16;

/// The most times that a loop is walked, while each round gives a new value to a variable that the next one uses.
const MAX_ROUNDS: usize = 4;

/// The body of a function, as a range of an excerpt.
type Body = (Rc<Excerpt>, Range<usize>);

/// The values that a variable may have.
#[derive(Clone, Default)]
pub(super) struct Variable {
    pub values: Vec<Word<'static>>,
    /// It may have another value, so no branch is ruled out by it.
    pub is_guess: bool,
}

#[derive(Default)]
pub(super) struct ScriptShell {
    /// The script's path, which is `$0`.
    pub name: String,
    pub arguments: Vec<Word<'static>>,
    pub variables: HashMap<String, Variable>,
    /// The arguments may have been shifted, so `$1` could be any of them.
    pub is_shifted: bool,
    /// How many loops are around the present command.
    pub loops: usize,
    /// The variables and commands that those loops have used so far, by name.
    used: HashSet<String>,
    /// One of those has changed since, so the next round may do something new.
    is_stale: bool,
    /// Some of the script could not be parsed, so a command may be inside a block that was not seen.
    is_garbled: bool,
    /// The directories that `pushd` has left.
    pub stack: Vec<Places>,
    /// The depth of the outermost commands of the function that is running, or else of the script.
    body_depth: usize,
    /// Each body that a function may have.
    functions: HashMap<String, Vec<Body>>,
    /// Each function that is running, with the variables that its locals hide.
    calls: Vec<(String, HashMap<String, Option<Variable>>)>,
    traps: Vec<(Rc<Excerpt>, String, Range<usize>)>,
}

impl ScriptShell {
    pub fn note_use(&mut self, name: &str) {
        if self.loops > 0 && !self.used.contains(name) {
            self.used.insert(name.to_owned());
        }
    }

    /// Notes that something which was not read, such as `.env`, may have changed the upper-case variables.
    pub fn doubt_variables(&mut self) {
        let settable = self.variables.iter_mut().filter(|(name, _)| !name.contains(char::is_lowercase));
        settable.for_each(|(_, variable)| variable.is_guess = true);
    }
}

impl<'a> Walker<'a, '_> {
    /// A shell for a script that is started here. It has the variables that are assigned in front of the command.
    pub(super) fn new_shell(&self, name: &str, arguments: &[Word]) -> ScriptShell {
        let mut variables = HashMap::new();
        for word in self.context.environment.iter().map(|index| self.script.word(*index)) {
            if let Some((name, value)) = word.assignment() {
                let values = vec![word.rest(word.text.len() - value.len()).owned()];
                variables.insert(name.to_owned(), Variable { values, is_guess: false });
            }
        }
        let arguments = arguments.iter().map(Word::owned).collect();
        let body_depth = self.context.depth + 1;
        ScriptShell { name: name.into(), arguments, variables, body_depth, ..ScriptShell::default() }
    }

    /// Walks a range of an excerpt's text.
    pub(super) fn walk_excerpt(&mut self, excerpt: &Rc<Excerpt>, range: Range<usize>, at: Places) -> Walked {
        self.within(excerpt, |walker| {
            walker.spend(range.len())?;
            let (list, unparsed) = parse::file(&excerpt.text[..range.end], range.start).ok_or(Limit::Work)?;
            walker.script_shell.iter_mut().for_each(|shell| shell.is_garbled |= !unparsed.is_empty());
            unparsed.into_iter().for_each(|offset| walker.doubt(Doubt::Syntax, offset..offset));
            walker.list(list, at)
        })
    }

    fn within(&mut self, excerpt: &Rc<Excerpt>, walk: impl FnOnce(&mut Self) -> Walked) -> Walked {
        self.nested(|walker| {
            let is_captured = walker.context.citation.as_ref().is_some_and(|(_, is_captured)| *is_captured);
            walker.context.citation = Some((Rc::clone(excerpt), is_captured));
            walker.joint = Joint::Then;
            walk(walker)
        })
    }

    /// Whether the present command surely runs, in this shell, whenever the function or the script around it does.
    fn surely_runs(&self) -> bool {
        let is_outermost =
            self.script_shell.as_ref().is_some_and(|shell| self.context.depth <= shell.body_depth && !shell.is_garbled);
        is_outermost && !matches!(self.joint, Joint::And | Joint::Or | Joint::Pipe)
    }

    pub(super) fn define(&mut self, name: &str, body: Range<usize>) {
        let surely_runs = self.surely_runs();
        if let (Some(shell), Some((excerpt, _))) = (&mut self.script_shell, &self.context.citation) {
            let bodies = shell.functions.entry(name.to_owned()).or_default();
            let is_new = !bodies.iter().any(|(known, range)| known.file == excerpt.file && *range == body);
            shell.is_stale |= is_new && shell.used.contains(name);
            let replaces = surely_runs && shell.calls.is_empty();
            bodies.retain(|(known, range)| !(replaces || (known.file == excerpt.file && *range == body)));
            bodies.push((Rc::clone(excerpt), body));
        }
    }

    /// Walks a function's body, if these words call one.
    pub(super) fn call_function(&mut self, assignments: &[Word], words: &[Word], at: Places) -> Walked<Option<Flow>> {
        let Some((shell, name)) = self.script_shell.as_mut().zip(words.first().and_then(Word::known)) else {
            return Ok(None);
        };
        shell.note_use(name);
        let Some(bodies) = shell.functions.get(name).cloned() else { return Ok(None) };
        if shell.calls.iter().filter(|(running, _)| running == name).count() > 1 {
            return Ok(Some(Flow::either(at)));
        }
        shell.calls.push((name.to_owned(), HashMap::new()));
        // The body is two levels deeper: one for its excerpt, and one for its braces.
        let body_depth = mem::replace(&mut shell.body_depth, self.context.depth + 2);
        let arguments = mem::take(&mut shell.arguments);
        self.joint = Joint::Then;
        assignments.iter().for_each(|assignment| self.set_variable(assignment, true, at));
        let mut ends = Places::NONE;
        for (excerpt, body) in bodies {
            if let Some(shell) = &mut self.script_shell {
                shell.arguments = words[1..].iter().map(Word::owned).collect();
            }
            ends |= self.walk_excerpt(&excerpt, body, at)?.any();
        }
        if let Some(shell) = &mut self.script_shell {
            (shell.arguments, shell.body_depth) = (arguments, body_depth);
            for (name, hidden) in shell.calls.pop().into_iter().flat_map(|(_, locals)| locals) {
                match hidden {
                    Some(variable) => shell.variables.insert(name, variable),
                    None => shell.variables.remove(&name),
                };
            }
        }
        // A `return` is not followed, so the function may also end where it began.
        Ok(Some(Flow::either(if ends == Places::NONE { at } else { ends })))
    }

    pub(super) fn set_trap(&mut self, action: &Word) {
        if let (Some(shell), Some((excerpt, _))) = (&mut self.script_shell, &self.context.citation) {
            shell.traps.push((Rc::clone(excerpt), action.text.to_string(), action.span.clone()));
        }
    }

    /// Walks the script's traps, now that its variables are set.
    pub(super) fn run_traps(&mut self, at: Places) -> Walked<()> {
        let traps = self.script_shell.as_mut().map(|shell| mem::take(&mut shell.traps)).unwrap_or_default();
        for (excerpt, action, span) in traps {
            self.within(&excerpt, |walker| walker.quoted(&action, span, at))?;
        }
        Ok(())
    }

    /// Gives a variable the value of an assignment. One that may be skipped adds to the values that it had.
    pub(super) fn set_variable(&mut self, assignment: &Word, is_local: bool, at: Places) {
        let Some((name, value)) = assignment.assignment() else { return };
        let appends = name.len() + 1 + value.len() < assignment.text.len();
        let (values, is_guess) = match assignment.array || appends {
            true => (vec![Word::unknown(name)], true),
            false => self.expand(&assignment.rest(name.len() + 1), at),
        };
        let surely_runs = self.surely_runs();
        let Some(shell) = &mut self.script_shell else { return };
        if let Some((_, locals)) = shell.calls.last_mut().filter(|_| is_local) {
            locals.entry(name.to_owned()).or_insert_with(|| shell.variables.get(name).cloned());
        }
        let is_sure = surely_runs && (is_local || shell.calls.is_empty());
        let variable = shell.variables.entry(name.to_owned()).or_default();
        if is_sure {
            variable.values.clear();
        }
        variable.is_guess = is_guess || !is_sure;
        for value in values {
            if variable.values.len() < MAX_VALUES && variable.values.iter().all(|known| known.text != value.text) {
                variable.values.push(value);
                shell.is_stale |= !is_sure && shell.used.contains(name);
            }
        }
    }

    /// Walks a simple command of a script, with its variables replaced.
    pub(super) fn script_command(
        &mut self,
        assignments: Vec<Word<'a>>,
        words: Vec<Word<'a>>,
        span: Range<usize>,
        input: Option<Word<'a>>,
        at: Places,
    ) -> Walked {
        if self.script.steps.len() > MAX_STEPS {
            return Err(Limit::Work);
        }
        let declares = |name: &str| words.first().is_some_and(|word| word.is(name));
        let is_local = ["local", "declare", "typeset"].into_iter().any(declares);
        if words.is_empty() || is_local || declares("export") || declares("readonly") {
            let is_exported = declares("export");
            for word in assignments.iter().chain(&words).filter(|word| word.assignment().is_some()) {
                self.set_variable(word, is_local, at);
                if is_exported {
                    let expanded = self.expand(word, at).0.pop().unwrap_or_else(|| word.owned());
                    self.emit_export(Word { span: word.span.clone(), ..expanded });
                }
            }
            return Ok(Flow::either(at));
        }
        let (mut expanded, is_guess) = self.expand_words(&words, at)?;
        drop_unknown_options(&mut expanded, self.site.catalogue);
        let (joint, choices) =
            (self.joint, expanded.iter().try_fold(1_usize, |all, values| all.checked_mul(values.len())));
        let choices = choices.filter(|count| *count <= MAX_VALUES);
        let rounds = choices.unwrap_or_else(|| expanded.iter().map(Vec::len).max().unwrap_or(1));
        let is_sure = !is_guess && rounds == 1;
        let has_all_choices = choices.is_some() && self.has_work_to_spare();
        let mut flow = Flow::either(Places::NONE);
        for round in 0..rounds {
            if round > 0 && !has_all_choices && !self.has_work_to_spare() {
                break;
            }
            // Where some choices are left out, the first step is judged for its effects with every value beside it.
            let (words, others) = choose(&expanded, round, choices.is_some());
            let others = if has_all_choices || round > 0 { Vec::new() } else { others };
            self.joint = joint;
            let command = Chosen { assignments: &assignments, words, others, is_sure };
            let Flow { passed, failed } = self.chosen_command(command, span.clone(), input.clone(), at)?;
            flow = Flow { passed: flow.passed | passed, failed: flow.failed | failed };
        }
        Ok(flow)
    }

    fn chosen_command(&mut self, command: Chosen, span: Range<usize>, input: Option<Word<'a>>, at: Places) -> Walked {
        let Chosen { assignments, words, others, is_sure } = command;
        if let Some(flow) = self.call_function(assignments, &words, at)? {
            return Ok(flow);
        }
        let assignments = assignments.iter().map(|word| self.expand(word, at).0.pop().unwrap_or_else(|| word.owned()));
        let assignments: Vec<Word<'a>> = assignments.collect();
        let may_exit = self.script_shell.as_ref().is_some_and(|shell| !shell.is_garbled);
        match words.first().and_then(Word::known) {
            _ if words.is_empty() => return Ok(Flow::either(at)),
            Some("[") if is_sure && words.len() > 1 => return Ok(self.tested(&words[1..words.len() - 1], at)),
            Some("test") if is_sure => return Ok(self.tested(&words[1..], at)),
            Some("exit") => return Ok(Flow::either(if may_exit { Places::NONE } else { at })),
            Some(builtin @ ("shift" | "set" | "eval")) => self.change_arguments(builtin, &words[1..]),
            _ => {}
        }
        let first = self.script.words.len() + assignments.len();
        self.script.values.extend(others.into_iter().map(|(at, values)| (first + at, values)));
        self.simple(assignments, words, span, input, at)
    }

    fn change_arguments(&mut self, builtin: &str, words: &[Word]) {
        let is_sure = self.surely_runs();
        let Some(shell) = &mut self.script_shell else { return };
        match (builtin, words) {
            ("eval", _) => shell.doubt_variables(),
            ("shift", []) if is_sure && !shell.arguments.is_empty() => drop(shell.arguments.remove(0)),
            ("set", [first, ..]) if first.text.starts_with(['-', '+']) && !first.is("--") => {}
            ("set", [first, rest @ ..]) => {
                shell.arguments = (if first.is("--") { rest } else { words }).iter().map(Word::owned).collect();
                shell.is_shifted |= !is_sure;
                shell.is_stale |= shell.used.iter().any(|name| is_digits(name));
            }
            _ => shell.is_shifted = true,
        }
    }

    /// Where the shell goes after a test of these expanded words.
    pub(super) fn tested(&self, words: &[Word], at: Places) -> Flow {
        let texts: Option<Vec<&str>> = words.iter().map(Word::known).collect();
        let holds = match texts.as_deref() {
            _ if self.script_shell.as_ref().is_none_or(|shell| shell.loops > 0) => None,
            Some([left, "=" | "==", right]) => Some(left == right),
            Some([left, "!=", right]) => Some(left != right),
            Some([left, test @ ("-eq" | "-ne"), right]) => {
                // Inside `[[`, a word may be a variable's name, and a leading zero makes a number octal.
                let is_plain = |text: &str| text.parse::<u64>().is_ok_and(|number| number.to_string() == text);
                (is_plain(left) && is_plain(right)).then(|| (left == right) == (*test == "-eq"))
            }
            Some(["-z", text]) => Some(text.is_empty()),
            Some(["-n", text]) => Some(!text.is_empty()),
            _ => None,
        };
        match holds {
            Some(true) => Flow { passed: at, failed: Places::NONE },
            Some(false) => Flow { passed: Places::NONE, failed: at },
            None => Flow::either(at),
        }
    }

    /// Removes the arms of a `case` that its subject cannot match.
    pub(super) fn reachable_arms(&mut self, subject: &Word, arms: &mut Vec<Arm<'a>>, at: Places) {
        let (mut values, is_guess) = self.expand(subject, at);
        let Some(shell) = &self.script_shell else { return };
        if is_guess || shell.loops > 0 {
            if !matches!(&*subject.text, "$1" | "${1}" | "${1:-}") {
                return;
            }
            // A loop that parses options sees each argument in turn.
            values = shell.arguments.iter().cloned().chain([Word::default()]).collect();
        }
        let Some(mut unmatched) = values.iter().map(Word::known).collect::<Option<Vec<_>>>() else { return };
        if arms.iter().any(|arm| arm.falls_through) {
            return;
        }
        arms.retain(|arm| {
            let is_unclear = |pattern: &Word| pattern.is_expanded() || pattern.text.contains("[:");
            let before = unmatched.len();
            unmatched.retain(|value| {
                arm.patterns.iter().all(|pattern| is_unclear(pattern) || !glob_matches(&pattern.text, value))
            });
            unmatched.len() < before || (before > 0 && arm.patterns.iter().any(is_unclear))
        });
    }

    /// Walks a loop of a script until a round changes nothing that it uses. Its variable has all of its values at once.
    pub(super) fn script_loop(
        &mut self,
        variable: Option<Word>,
        values: &[Word],
        body: List<'a>,
        at: Places,
    ) -> Walked {
        if let Some((name, _)) = variable.as_ref().and_then(Word::assignment) {
            let all = [Word::all_arguments()];
            let expanded = self.expand_words(if values.is_empty() { &all } else { values }, at)?.0;
            let mut values: Vec<_> = expanded.iter().flatten().flat_map(split).collect();
            if values.is_empty() {
                return Ok(Flow::either(at));
            } else if values.len() > MAX_VALUES {
                values = vec![Word::unknown(name)];
            }
            if let Some(shell) = &mut self.script_shell {
                shell.variables.insert(name.to_owned(), Variable { values, is_guess: true });
            }
        }
        let take_stale =
            |walker: &mut Self| walker.script_shell.as_mut().is_some_and(|shell| mem::take(&mut shell.is_stale));
        self.script_shell.iter_mut().for_each(|shell| shell.loops += 1);
        let mut was_stale = take_stale(self);
        for _ in 0..MAX_ROUNDS {
            self.nested(|walker| walker.list(body.clone(), at))?;
            let is_stale = take_stale(self);
            was_stale |= is_stale;
            if !is_stale || !self.has_work_to_spare() {
                break;
            }
        }
        if let Some(shell) = &mut self.script_shell {
            shell.loops -= 1;
            // A loop around this one may have used the same variables.
            shell.is_stale = was_stale && shell.loops > 0;
            shell.used.retain(|_| shell.loops > 0);
        }
        Ok(Flow::either(at))
    }
}

/// The values of those arguments that have several, by their places.
type Others = Vec<(usize, Vec<Word<'static>>)>;

/// A simple command, with one value chosen for each of its words.
struct Chosen<'c> {
    assignments: &'c [Word<'c>],
    words: Vec<Word<'static>>,
    others: Others,
    /// Its words can have no other values.
    is_sure: bool,
}

/// One choice of a value for each word. With `combines`, the rounds go through every combination, and otherwise they
/// go through all the words' values side by side.
fn choose(expanded: &[Vec<Word<'static>>], mut round: usize, combines: bool) -> (Vec<Word<'static>>, Others) {
    let (mut words, mut others) = (Vec::new(), Others::new());
    for values in expanded {
        let value = &values[values.len() - 1 - round % values.len()];
        if combines {
            round /= values.len();
        }
        let start = words.len();
        words.extend(if values.len() > 1 { split(value) } else { vec![value.clone()] });
        if values.len() > 1 && start > 0 && words.len() > start {
            others.push((words.len() - 1, values.iter().flat_map(split).collect()));
        }
    }
    (words, others)
}

/// The words that one of a word's several values comes to.
fn split(value: &Word<'static>) -> Vec<Word<'static>> {
    if value.lone && !value.is_expanded() { fields(value).collect() } else { vec![value.clone()] }
}

/// Drops each unquoted variable that is not known and stands before a program or a subcommand, as in `$SUDO make` and
/// `docker compose $FLAGS down`. It is most likely empty or an option, and the words after it say what is done.
fn drop_unknown_options(words: &mut Vec<Vec<Word<'static>>>, catalogue: &Catalogue) {
    let is_unknown = |values: &[Word]| matches!(values, [word] if word.lone && word.shape == Shape::Split);
    let record = |values: &[Word]| catalogue.program(&values[0].program()?);
    if words.len() > 1 && is_unknown(&words[0]) && record(&words[1]).is_some() {
        words.remove(0);
    }
    if words.first().and_then(|program| record(program)).is_some_and(|record| !record.form.commands.is_empty()) {
        let is_operand = |values: &[Word]| values[0].known().is_some_and(|text| !text.starts_with('-'));
        let is_before_one =
            |at: &usize| is_operand(&words[at - 1]) && is_unknown(&words[*at]) && is_operand(&words[at + 1]);
        if let Some(at) = (1..words.len().saturating_sub(1).min(3)).find(is_before_one) {
            words.remove(at);
        }
    }
}
