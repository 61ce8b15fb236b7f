//! Assignments, and which variables surely hold a number.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::ops::Range;

use super::super::names::{Setter, holds_code, is_counter, is_set_by_shell, may_be_exported};
use super::super::syntax::SideEffect;
use super::super::{Action, Doubt, Input, Need, Run, Step};
use super::script_shell::Variable;
use super::{Places, Walker};
use crate::word::{Shape, Word, is_digits, is_name};

/// A variable is a number where one has surely been assigned to it, and nothing else is, anywhere in the command.
#[derive(Default)]
pub(super) struct Numbers(Option<Box<Ledger>>);

#[derive(Default)]
struct Ledger {
    /// The names that are assigned a number on every way to here, in order and by name.
    order: Vec<String>,
    known: HashSet<String>,
    spoiled: HashSet<String>,
    /// A file has been sourced, and may have assigned anything.
    all_spoiled: bool,
    /// `HOME` is assigned, so a `~` may be anything.
    moves_home: bool,
    /// Some value looks like `a[$(..)]`.
    has_index: bool,
    /// For each variable assumed to be a number: the opaque step to add if that turns out to be false.
    trusted: HashMap<String, (usize, Step)>,
    /// The same for each variable that `declare` was assumed not to treat as an array.
    scalars: Vec<(String, Step)>,
    arrays: HashSet<String>,
}

impl Numbers {
    fn ledger(&mut self) -> &mut Ledger {
        self.0.get_or_insert_default()
    }

    pub fn mark(&self) -> usize {
        self.0.as_ref().map_or(0, |ledger| ledger.order.len())
    }

    /// Forgets what was learned since `mark`.
    pub fn forget(&mut self, mark: usize) {
        if let Some(ledger) = &mut self.0 {
            for name in ledger.order.drain(mark.min(ledger.order.len())..) {
                ledger.known.remove(&name);
            }
        }
    }

    pub fn holds_an_index(&self) -> bool {
        self.0.as_ref().is_some_and(|ledger| ledger.has_index)
    }

    pub fn spoil_all(&mut self) {
        self.ledger().all_spoiled = true;
    }
}

impl<'a> Walker<'a, '_> {
    /// Notes the value that an assignment gives.
    pub(super) fn note(&mut self, assignment: &Word, surely: bool) {
        if self.script_shell.is_some() {
            return;
        }
        let (name, value) = assignment.assignment().or_else(|| assignment.text.split_once('=')).unwrap_or_default();
        let numeric = if assignment.known().is_some() {
            is_digits(value)
        } else {
            assignment.numeric || (value == "$!" && assignment.tail().is_empty())
        };
        self.values.count_assignment(name, value);
        let ledger = self.numbers.ledger();
        if assignment.array {
            ledger.arrays.insert(name.to_owned());
        }
        if !numeric || is_set_by_shell(name) {
            ledger.spoiled.insert(name.to_owned());
        } else if surely && ledger.known.insert(name.to_owned()) {
            ledger.order.push(name.to_owned());
        }
        ledger.has_index |= value.contains('[') && value.contains(['$', '`']);
        ledger.moves_home |= name == "HOME";
        if holds_code(name) && !numeric {
            self.doubt(Doubt::Value, assignment.span.clone());
        }
    }

    /// An assignment that lasts beyond its own command.
    pub(super) fn assign(&mut self, assignment: Word<'a>, exported: bool, surely: bool) {
        if self.script_shell.is_some() {
            // The value comes from `read` or the like, and is not known.
            let name = assignment.assignment().map_or("", |(name, _)| name);
            let variable = Variable { values: vec![Word::unknown(name)], is_guess: true };
            self.script_shell
                .iter_mut()
                .for_each(|shell| _ = shell.variables.insert(name.to_owned(), variable.clone()));
            return;
        }
        self.note(&assignment, surely);
        if exported || self.exports_all || assignment.assignment().is_none_or(|(name, _)| may_be_exported(name)) {
            self.emit_export(assignment);
        }
    }

    /// Adds the step of exporting a variable.
    pub(super) fn emit_export(&mut self, assignment: Word<'a>) {
        let span = assignment.span.clone();
        let index = self.store(assignment);
        let run = Run {
            environment: vec![index],
            words: index..index,
            wrapped_from: index,
            own_end: index,
            need: Need::Harmless,
            program: None,
            input: Input::Nothing,
        };
        self.emit(Action::Run(run), span, Places::START);
    }

    pub(super) fn evaluate(&mut self, name: &str, span: Range<usize>) {
        if let Some(shell) = &mut self.script_shell {
            // Arithmetic may change the variable, as `((n++))` does.
            shell.variables.entry(name.to_owned()).and_modify(|variable| variable.is_guess = true);
        } else if is_counter(name) || self.numbers.ledger().known.contains(name) {
            let step = self.context.step(Action::Opaque(Doubt::Value), span, Places::START);
            let position = self.script.steps.len();
            self.numbers.ledger().trusted.entry(name.to_owned()).or_insert((position, step));
        } else {
            self.doubt(Doubt::Value, span);
        }
    }

    /// The words, with each variable that is known to be a number marked as one.
    pub(super) fn counted(&mut self, mut words: Vec<Word<'a>>) -> Vec<Word<'a>> {
        for word in &mut words {
            let is_split = word.shape > Shape::One;
            if let Some(name) = word.variable().filter(|name| is_split && self.numbers.ledger().known.contains(*name)) {
                self.evaluate(name, word.span.clone());
                (word.shape, word.numeric) = (Shape::One, true);
            }
        }
        words
    }

    /// Records a value that is given to a variable, since a later command may use it as a path.
    pub(super) fn hold(&mut self, word: &Word<'a>, at: Places) {
        if word.shape != Shape::Split && !word.array && word.text.contains(['.', '/']) {
            let source = self.store(word.clone());
            self.emit(Action::Read { source, held: true }, word.span.clone(), at);
        }
    }

    pub(super) fn settle_numbers(&mut self) {
        let Some(ledger) = mem::take(&mut self.numbers.0) else { return };
        if let Some(word) =
            self.script.words.iter().find(|word| ledger.moves_home && (word.home || word.starts_at_home()))
        {
            self.doubt(Doubt::Value, word.span.clone());
        }
        let spoiled =
            ledger.trusted.into_iter().filter(|(name, _)| ledger.all_spoiled || ledger.spoiled.contains(name));
        let mut steps: Vec<_> = spoiled.map(|(_, step)| step).collect();
        steps.sort_by_key(|(position, step)| (*position, step.span.start, step.span.end));
        self.script.steps.extend(steps.into_iter().map(|(_, step)| step));
        let arrays =
            ledger.scalars.into_iter().filter(|(name, _)| ledger.arrays.contains(name) || is_set_by_shell(name));
        self.script.steps.extend(arrays.map(|(_, step)| step));
    }

    /// Walks `export`, `declare` and the like. Returns whether the command only assigns.
    pub(super) fn declare(&mut self, words: &[Word<'a>], span: &Range<usize>) -> bool {
        let mut exported = words[0].is("export");
        let mut only_assigns = words.len() > 1;
        let mut is_array = false;
        for word in &words[1..] {
            if let Some(letters) = word.known().and_then(|text| text.strip_prefix(['-', '+'])) {
                only_assigns = false;
                exported |= letters.contains('x');
                is_array |= letters.contains(['a', 'A']);
                // An integer's value is evaluated, and a reference's is a name.
                if letters.contains(['i', 'n']) && !words[0].is("export") {
                    self.doubt(Doubt::Value, span.clone());
                }
            } else if word.assignment().is_some() && word.shape <= Shape::One && !is_reread(word, is_array) {
                // The same happens without `-a` if the variable is an array already.
                if let Some((name, _)) = word.assignment().filter(|_| !words[0].is("export") && is_reread(word, true)) {
                    self.numbers.ledger().scalars.push((
                        name.to_owned(),
                        self.context.step(Action::Opaque(Doubt::Value), span.clone(), Places::START),
                    ));
                }
                self.assign(Word { array: word.array || is_array, ..word.clone() }, exported, false);
            } else {
                self.set_by_name(word, exported, is_array);
            }
        }
        only_assigns
    }

    /// A builtin that is given variables by name, as `read` is.
    pub(super) fn set(&mut self, setter: &Setter, arguments: &[Word<'a>], span: &Range<usize>) {
        let mut rest = arguments;
        while let Some((word, after)) = rest.split_first() {
            let hides = word.could_hide_an_option() && (!after.is_empty() || word.shape > Shape::One);
            if hides && !matches!(&*word.text, "$!" | "${!}") {
                return self.doubt(Doubt::Value, span.clone());
            }
            let Some(letters) = word.known().and_then(|text| text.strip_prefix('-')) else { break };
            rest = after;
            if letters == "-" {
                break;
            }
            let Some((at, letter)) = letters.char_indices().find(|(_, letter)| setter.valued.contains(*letter)) else {
                continue;
            };
            let value = match (&letters[at + 1..], rest.split_first()) {
                ("", Some((value, after))) => {
                    rest = after;
                    value.clone()
                }
                (attached, _) => Word::literal(attached.to_owned(), word.span.clone()),
            };
            if setter.running.contains(letter) || value.shape > Shape::One {
                self.doubt(Doubt::Value, span.clone());
            } else if setter.naming.contains(letter) {
                self.set_by_name(&value, false, true);
            }
        }
        for (position, word) in rest.iter().enumerate().take(setter.operands.end) {
            if setter.operands.contains(&position) || word.shape > Shape::One {
                self.set_by_name(word, false, setter.name != "read");
            }
        }
    }

    fn set_by_name(&mut self, name: &Word, exported: bool, array: bool) {
        match name.known().filter(|name| is_name(name)) {
            Some(known) => {
                self.assign(Word { array, ..Word::unknown_value(known, name.span.clone(), false) }, exported, false)
            }
            // It may have an index, which bash evaluates.
            None => self.doubt(Doubt::Value, name.span.clone()),
        }
    }

    /// `let`, whose arguments are arithmetic.
    pub(super) fn calculate(&mut self, arguments: &[Word<'a>], span: &Range<usize>, at: Places) -> super::Walked<()> {
        for word in arguments {
            match word.known() {
                Some(text) => drop(self.quoted(&format!("(({text}))"), word.span.clone(), at)?),
                None => self.effects(SideEffect::evaluating(word).into_iter().collect(), span, at).map(drop)?,
            }
        }
        Ok(())
    }
}

/// Whether `declare` would take a value for an array's elements, and expand them once more.
fn is_reread(word: &Word, is_array: bool) -> bool {
    let Some((_, value)) = word.assignment() else { return false };
    let value_head = &word.head()[(word.text.len() - value.len()).min(word.head().len())..];
    value_head.starts_with('(')
        || (is_array && word.known().is_none() && value_head.is_empty() && !(word.array && value.starts_with('(')))
}
