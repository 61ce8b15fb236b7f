//! Commands that another program starts: a wrapper such as `timeout`, or a runner such as `npx`.

use std::ops::Range;

use super::super::{Doubt, Input, Need};
use super::commands::Invocation;
use super::places::Flow;
use super::{Places, Walked, Walker};
use crate::catalogue::{Program, Wrapper, WrapperRole};
use crate::word::{Shape, Word};

/// What a wrapper's own words say. Positions count from its first argument.
#[derive(Default)]
struct OwnWords {
    /// Where its command starts. After an option that is not known there may be several such places.
    commands: Vec<usize>,
    assignments: Vec<usize>,
    scripts: Vec<(String, Range<usize>)>,
    /// The text that `xargs` replaces.
    placeholder: Option<String>,
    /// `xargs` is told how many words to add, which can cancel its placeholder.
    counts: bool,
    moves: bool,
    doubt: Option<Doubt>,
}

impl OwnWords {
    fn replace(&mut self, placeholder: String) {
        if self.placeholder.replace(placeholder).is_some() {
            self.doubt = Some(Doubt::Option);
        }
    }
}

/// The most places where one wrapper's command is looked for.
const MAX_READINGS: usize = 4;

fn read(program: &Program, wrapper: &Wrapper, arguments: &[Word]) -> OwnWords {
    let mut reading = OwnWords::default();
    let (mut needs_subcommand, mut operands) = (!wrapper.subcommands.is_empty(), wrapper.operands);
    let (mut options_ended, mut may_be_value) = (false, false);
    // Most wrappers take an option after an operand for their command.
    let stops = wrapper.role == WrapperRole::Transparent
        || (wrapper.role == WrapperRole::Both && wrapper.scripts.is_empty() && wrapper.moves.is_empty());
    let ends_own = |word: &Word| word.known().is_some_and(|text| wrapper.until.has(text));
    let has_end = arguments.iter().any(ends_own);
    let mut words = arguments.iter().enumerate();
    while let Some((position, word)) = words.next() {
        let after_unknown_option = std::mem::take(&mut may_be_value);
        if !options_ended && (word.is("--") || ends_own(word)) {
            options_ended = true;
        } else if !options_ended && word.head().starts_with('-') && !word.could_hide_an_option() {
            may_be_value =
                !read_option(program, wrapper, word, &mut words.by_ref().map(|(_, word)| word), &mut reading);
        } else if needs_subcommand {
            needs_subcommand = !wrapper.subcommands.iter().any(|subcommand| word.could_be(subcommand));
            if needs_subcommand && !after_unknown_option && !wrapper.fillers.has(&word.text) {
                break;
            }
        } else if wrapper.assigns && word.shape <= Shape::One && word.head().contains('=') {
            // To the program `time`, as against the keyword, this is a path.
            if wrapper.same_shell && word.known().is_none_or(|text| text.contains('/')) {
                reading.doubt = Some(Doubt::Argument);
            }
            reading.assignments.push(position);
            options_ended |= stops;
        } else if operands > 0 || (!wrapper.until.is_empty() && !options_ended && (has_end || word.text.contains('@')))
        {
            if word.shape > Shape::One || word.could_hide_an_option() {
                reading.doubt = Some(Doubt::Argument);
            }
            operands = operands.saturating_sub(1);
            options_ended |= stops;
        } else if let Some(script) = word
            .known()
            .filter(|text| wrapper.role == WrapperRole::Runner && text.contains(' ') && !text.starts_with('/'))
        {
            // Some runners give one such word to a shell.
            reading.scripts.push((script.to_owned(), word.span.clone()));
            if !after_unknown_option {
                break;
            }
        } else {
            reading.commands.push(position);
            if !after_unknown_option && !wrapper.fillers.has(&word.text) {
                break;
            } else if reading.commands.len() == MAX_READINGS {
                reading.doubt = Some(Doubt::Argument);
                break;
            }
        }
    }
    if needs_subcommand { OwnWords::default() } else { reading }
}

/// Reads one word of options, and the last option's value. Returns whether all of them were known.
fn read_option<'w>(
    program: &Program,
    wrapper: &Wrapper,
    word: &Word,
    following: &mut impl Iterator<Item = &'w Word<'w>>,
    reading: &mut OwnWords,
) -> bool {
    let text = word.head();
    let mut options: Box<dyn Iterator<Item = (String, Option<&str>)>> = if text.starts_with("--") || text == "-" {
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        Box::new(std::iter::once((name.to_owned(), value)))
    } else {
        let rest = |at: usize| Some(&text[at..]).filter(|rest| !rest.is_empty());
        Box::new(
            text.char_indices().skip(1).map(move |(at, letter)| (format!("-{letter}"), rest(at + letter.len_utf8()))),
        )
    };
    for (name, attached) in &mut options {
        if matches!(&*name, "-i" | "--replace") && wrapper.flags.has("--replace") {
            reading.replace(attached.unwrap_or("{}").to_owned());
            return true;
        } else if wrapper.flags.has(&name) || matches!(&*name, "--help" | "--version") {
            continue;
        } else if !program.wrapper_takes_value(&name) {
            // A runner has many options, and an allow rule for it covers whatever it runs.
            if wrapper.role != WrapperRole::Runner {
                reading.doubt.get_or_insert(Doubt::Option);
            }
            return text.contains('=');
        }
        let Some(holder) = (if attached.is_some() { Some(word) } else { following.next() }) else { return true };
        let value = holder.known().map(|whole| attached.unwrap_or(whole).to_owned());
        let (is_script, is_placeholder) = (wrapper.scripts.has(&name), name == "-I");
        reading.counts |= matches!(&*name, "-n" | "-L" | "--max-args");
        reading.moves |= wrapper.moves.has(&name);
        match value {
            Some(script) if is_script => reading.scripts.push((script, holder.span.clone())),
            Some(placeholder) if is_placeholder => reading.replace(placeholder),
            None if is_script || is_placeholder || holder.shape > Shape::One => reading.doubt = Some(Doubt::Argument),
            Some(_) | None => {}
        }
        break;
    }
    true
}

fn has_own_source(option: &Word) -> bool {
    let is_short = option.text.starts_with('-') && !option.text.starts_with("--");
    (is_short && option.text.contains(['a', 'd']))
        || option.text.starts_with("--arg")
        || option.text.starts_with("--del")
}

/// What is put into a command before it runs.
pub(super) enum Filling<'p> {
    /// By `find`, for `{}`.
    Paths,
    /// By `xargs`.
    Input { placeholder: Option<&'p str>, appends: bool },
}

impl<'a> Walker<'a, '_> {
    pub(super) fn wrapped(
        &mut self,
        name: &str,
        (program, wrapper): (&Program, &Wrapper),
        genuine: bool,
        call: &Invocation<'_, 'a>,
        step: usize,
    ) -> Walked {
        let mut reading = read(program, wrapper, self.arguments(call));
        let first = call.words.start + 1;
        if wrapper.splits && !reading.scripts.is_empty() {
            // `env -S` splits its text by rules of its own.
            reading.doubt = Some(Doubt::Option);
        }
        let is_plain = reading.doubt.is_none() && !reading.moves;
        let transparent =
            wrapper.role == WrapperRole::Transparent && genuine && is_plain && !reading.commands.is_empty();
        if let Some(position) = reading.commands.first() {
            let need = if transparent { Need::Nothing } else { Need::Rule };
            self.amend(step, |run| (run.own_end, run.need) = (first + position, need));
        }
        // `sudo -s` and `su` start a shell that reads its input.
        let starts_shell = reading.commands.is_empty()
            && reading.scripts.is_empty()
            && (wrapper.is_shell || self.arguments(call).iter().any(|word| wrapper.shells.has(&word.text)));
        let doubt = reading.doubt.or(starts_shell.then_some(Doubt::Script));
        let same_shell = call.same_shell && wrapper.same_shell && self.script.word(call.words.start).is(name);
        let at = if reading.moves { call.at | Places::UNKNOWN } else { call.at };
        let mut after = at;
        let moves = self.moves;
        self.nested(|walker| {
            walker.context.owner = walker.context.owner.or((wrapper.role == WrapperRole::Runner).then_some(step));
            if let Some(doubt) = doubt {
                walker.doubt(doubt, call.span.clone());
            }
            reading.assignments.iter().for_each(|position| walker.export(first + position));
            for (script, span) in &reading.scripts {
                walker.context.posix = true;
                walker.quoted(script, span.clone(), at)?;
            }
            for position in &reading.commands {
                let mut words = first + position..call.words.end;
                let span = walker.span_of(words.clone());
                if wrapper.joins {
                    walker.context.posix |= !wrapper.same_shell;
                    // The script counts as the level of nesting.
                    walker.context.depth -= 1;
                    after |= walker.joined(words, span, at)?.any();
                    walker.context.depth += 1;
                    continue;
                } else if wrapper.fills {
                    let filling =
                        Filling::Input { placeholder: reading.placeholder.as_deref(), appends: reading.counts };
                    // With a file or a delimiter of its own, its words are not the lines of its input.
                    let splits_lines = !walker.script.words(first..words.start).iter().any(has_own_source);
                    let lines = match walker.context.input {
                        Input::Pipe(before) if splits_lines => walker.printed(before, at),
                        Input::Pipe(_) | Input::Nothing | Input::Text(_) | Input::File(_) | Input::Other => None,
                    };
                    words = walker.filled_in(words, filling, lines.as_deref())?;
                }
                let wrapped_from = if transparent { call.wrapped_from } else { words.start };
                after |=
                    walker.invoke(&Invocation { words, wrapped_from, span, input: call.input, same_shell, at })?.any();
            }
            Ok(())
        })?;
        if !same_shell {
            (after, self.moves) = (call.at, moves);
        }
        Ok(Flow::either(after))
    }

    pub(super) fn span_of(&self, words: Range<usize>) -> Range<usize> {
        let start = self.script.word(words.start).span.start;
        start..self.script.word(words.end - 1).span.end.max(start)
    }

    /// Walks words that are joined into a script, as by `eval`.
    fn joined(&mut self, words: Range<usize>, span: Range<usize>, at: Places) -> Walked {
        match self.script.words(words).iter().map(Word::known).collect::<Option<Vec<_>>>() {
            Some(texts) => self.quoted(&texts.join(" "), span, at),
            None => {
                self.doubt(Doubt::Script, span);
                Ok(Flow::either(at))
            }
        }
    }

    /// Copies a command, with what `xargs` or `find` will put in for a placeholder, or else add at its end.
    /// `fillers` is what that may be, if it is known.
    pub(super) fn filled_in(
        &mut self,
        words: Range<usize>,
        filling: Filling,
        fillers: Option<&[Word<'static>]>,
    ) -> Walked<Range<usize>> {
        let (placeholder, is_path, appends) = match filling {
            Filling::Paths => (Some("{}"), true, false),
            Filling::Input { placeholder, appends } => (placeholder, false, appends),
        };
        self.spend(self.size(words.clone()))?;
        let (first, end) = (self.script.words.len(), self.script.word(words.end - 1).span.end);
        self.script.words.extend_from_within(words.clone());
        let followed: Vec<_> =
            self.script.values.range(words.clone()).map(|(at, values)| (*at, values.clone())).collect();
        for (index, values) in followed {
            if !placeholder.is_some_and(|placeholder| self.script.word(index).text.contains(placeholder)) {
                self.script.values.insert(first + index - words.start, values);
            }
        }
        let mut replaced = false;
        for (index, word) in self.script.words.iter_mut().enumerate().skip(first) {
            let Some(placeholder) = placeholder else { break };
            if let (Some(start), Some(last)) = (word.text.find(placeholder), word.text.rfind(placeholder)) {
                if let Some(fillers) = fillers.filter(|_| start == last && word.shape == Shape::Literal) {
                    let before = Word { home: word.home, ..Word::literal(&word.text[..start], word.span.clone()) };
                    let after = Word::literal(&word.text[start + placeholder.len()..], 0..0);
                    let filled = fillers.iter().map(|filler| before.joined(filler, false).joined(&after, false));
                    self.script.values.insert(index, filled.collect());
                }
                word.operand = is_path && start == 0 && word.shape == Shape::Literal;
                // `{} +` puts in several words.
                let shape = if word.text == placeholder && is_path { Shape::Glob } else { Shape::One };
                word.blur(start..last + placeholder.len(), shape);
                (word.numeric, replaced) = (false, true);
            }
        }
        if appends || (!replaced && !is_path) {
            let mut more = Word::literal("…", end..end);
            more.blur(0..more.text.len(), Shape::Split);
            let index = self.store(more);
            self.script.values.extend(fillers.map(|fillers| (index, fillers.to_vec())));
        }
        if self.script_shell.is_none() {
            self.values.noted.extend(first..self.script.words.len());
        }
        Ok(first..self.script.words.len())
    }
}
