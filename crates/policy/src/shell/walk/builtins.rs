//! The shell's own commands.

use super::super::names::{DECLARERS, REBINDERS, SETTERS, is_harmless};
use super::super::{Doubt, Need};
use super::commands::Invocation;
use super::places::Flow;
use super::shells::may_be_a_stream;
use super::{Places, Walked, Walker};
use crate::word::{Shape, Word, is_digits};

impl<'a> Walker<'a, '_> {
    /// Walks a builtin, or gives `None` if this is not one that needs it.
    pub(super) fn builtin(&mut self, name: &str, call: &Invocation<'_, 'a>, step: usize) -> Walked<Option<Flow>> {
        let (arguments, span, at) = (self.arguments(call), &call.span, call.at);
        let (mut flow, mut need) = (Flow::either(at), Need::Rule);
        match name {
            _ if !call.same_shell => {
                // Only these also exist as programs.
                if !matches!(name, "pwd" | "true" | "false" | "echo" | "sleep") {
                    return Ok(None);
                }
                need = Need::Harmless;
            }
            "exit" => {
                need = Need::Harmless;
                // With two arguments it is an error, and the shell goes on.
                if !self.may_abort && arguments.len() <= 1 && arguments.iter().all(|word| is_digits(&word.text)) {
                    flow = Flow::either(Places::NONE);
                }
            }
            _ if is_harmless(name) => need = Need::Harmless,
            "command" if arguments.first().is_some_and(|word| matches!(word.known(), Some("-v" | "-V" | "-pv"))) => {
                need = Need::Harmless;
            }
            "set" if sets_safe_options(arguments) => need = Need::Harmless,
            "set" | "shopt" | "setopt" => {
                let options = arguments.iter().take_while(|word| !word.is("--"));
                let exports = options
                    .clone()
                    .any(|word| word.is("allexport") || (word.text.starts_with('-') && word.text.contains('a')));
                if options.into_iter().any(changes_reading) {
                    self.doubt(Doubt::Rebinding, span.clone());
                }
                self.exports_all |= exports;
            }
            "printf" if may_store_a_count(arguments) => self.doubt(Doubt::Value, span.clone()),
            "popd" if self.script_shell.is_some() => {
                flow = Flow::either(self.script_shell.as_mut().and_then(|shell| shell.stack.pop()).unwrap_or(at));
            }
            "cd" | "pushd" | "popd" | "chdir" => {
                let target = match arguments {
                    [] if name == "cd" => Some(Word { home: true, ..Word::literal("~", span.clone()) }),
                    [target] if !target.text.starts_with(['-', '+']) => Some(target.clone()),
                    [option, target]
                        if (option.is("--") || option.is("-L") || (option.is("-P") && self.script_shell.is_some()))
                            && !target.is("-") =>
                    {
                        Some(target.clone())
                    }
                    _ => None,
                };
                let target = target.filter(|_| name != "popd");
                let followed = match self.script.values(call.words.end - 1) {
                    [only] if only.known().is_some() && target.as_ref().is_some_and(Word::is_expanded) => {
                        Some(only.clone())
                    }
                    _ => None,
                };
                if followed.is_some() && self.script_shell.is_none() {
                    self.values.moved_at.get_or_insert(step + 1);
                }
                flow = self.change_directory(followed.as_ref().or(target.as_ref()), at);
                if name == "cd" && target.is_some() {
                    need = if call.words.len() > 1 { Need::Directory } else { Need::Rule };
                } else if let Some(shell) = &mut self.script_shell {
                    shell.stack.push(at);
                } else {
                    flow.passed |= at;
                }
            }
            "source" | "." => {
                if arguments.iter().find(|word| !word.is("--")).is_some_and(may_be_a_stream) {
                    self.doubt(Doubt::Script, span.clone());
                }
                if self.script_shell.is_none() {
                    self.numbers.spoil_all();
                    self.values.spoiled = true;
                }
                self.source(call, step);
            }
            "trap" => match arguments.iter().find(|word| !word.is("--")).cloned() {
                Some(action) if self.script_shell.is_some() => {
                    if action.text != "-" && arguments.len() > 1 {
                        self.set_trap(&action);
                    }
                }
                Some(action) if action.shape != Shape::Literal => self.doubt(Doubt::Script, span.clone()),
                Some(action) if !matches!(&*action.text, "-" | "-p" | "-l") && arguments.len() > 1 => {
                    self.deferred(|walker| walker.quoted(&action.text, action.span.clone(), at))?;
                }
                Some(_) | None => {}
            },
            "let" => {
                let expressions = arguments.to_vec();
                self.calculate(&expressions, span, at)?;
            }
            "break" | "continue" | "return" | "shift" if arguments.iter().all(|word| is_digits(&word.text)) => {
                need = Need::Harmless
            }
            "test" | "[" => {
                let arguments = self.counted(arguments.to_vec());
                if may_test_a_variable(&arguments) {
                    self.doubt(Doubt::Value, span.clone());
                } else if arguments.iter().any(|word| word.shape > Shape::One && could_be_v(word)) {
                    self.doubt(
                        if self.numbers.holds_an_index() { Doubt::Value } else { Doubt::Splitting },
                        span.clone(),
                    );
                }
            }
            _ if DECLARERS.contains(&name) => {
                let words = self.script.words(call.words.clone()).to_vec();
                if self.declare(&words, span) {
                    need = Need::Harmless;
                }
            }
            _ => {
                if let Some(setter) = SETTERS.iter().find(|setter| setter.name == name) {
                    let arguments = self.counted(arguments.to_vec());
                    self.set(setter, &arguments, span);
                    if name == "wait" {
                        need = Need::Harmless;
                    }
                } else if let Some((_, marks)) = REBINDERS.iter().find(|(rebinder, _)| *rebinder == name) {
                    let is_marked = |text: &str| text.contains('=') || (text.starts_with('-') && text.contains(*marks));
                    if arguments.iter().any(|word| word.known().is_none_or(is_marked)) {
                        self.doubt(Doubt::Rebinding, span.clone());
                    }
                } else {
                    return Ok(None);
                }
            }
        }
        self.amend(step, |run| run.need = need);
        Ok(Some(flow))
    }
}

/// Whether these are only the likes of `-euo pipefail`.
fn sets_safe_options(arguments: &[Word]) -> bool {
    let mut words = arguments.iter().map(|word| word.known().unwrap_or(""));
    while let Some(word) = words.next() {
        let letters = word.strip_prefix(['-', '+']).unwrap_or("");
        let is_safe = match letters.trim_start_matches(['e', 'u', 'x', 'E']) {
            "" => !letters.is_empty(),
            "o" => matches!(words.next(), Some("pipefail" | "errexit" | "nounset" | "xtrace")),
            _ => false,
        };
        if !is_safe {
            return false;
        }
    }
    !arguments.is_empty()
}

fn could_be_v(word: &Word) -> bool {
    word.could_be("-v") && !word.numeric
}

/// Whether `test` could be given `-v` and a name with an index, which bash evaluates.
fn may_test_a_variable(arguments: &[Word]) -> bool {
    let could_have_index = |word: &Word| word.known().map_or(!word.numeric, |text| text.contains('['));
    arguments.windows(2).any(|pair| could_be_v(&pair[0]) && could_have_index(&pair[1]))
}

/// Whether a shell's option makes it read later commands another way: arguments as assignments, or `!` as history.
pub(super) fn changes_reading(option: &Word) -> bool {
    option.known().is_none_or(|text| match text.strip_prefix('-') {
        Some(letters) => !letters.starts_with('-') && letters.contains(['k', 'H']),
        None => matches!(text, "keyword" | "histexpand" | "history" | "cdable_vars" | "autocd"),
    })
}

/// Whether `printf` could be given `%n`, which assigns to the variable that an argument names.
fn may_store_a_count(arguments: &[Word]) -> bool {
    let skipped: usize = arguments
        .iter()
        .take_while(|word| word.head().starts_with('-'))
        .map(|word| if word.is("-v") { 2 } else { 1 })
        .sum();
    let is_count = |conversion: &str| {
        conversion.trim_start_matches(|c: char| c.is_ascii_digit() || "#'-+ .*hjlLtz".contains(c)).starts_with('n')
    };
    let is_unknown = arguments.get(skipped).is_some_and(|format: &Word| {
        format.known().is_none() && (format.shape > Shape::One || arguments.len() > skipped + 1)
    });
    is_unknown || arguments.iter().take(skipped + 2).any(|word| word.text.split('%').skip(1).any(is_count))
}
