//! Expands the words of a script, as far as its own assignments and arguments tell their values.

use super::super::Action;
use super::script_shell::MAX_VALUES;
use super::values::ambient;
use super::{Places, Walked, Walker};
use crate::paths::{is_real, normalise};
use crate::wildcard::is_glob;
use crate::word::{Shape, Word, is_digits, leading_name};

/// The longest value that is tracked, and how deeply the defaults of variables may nest.
const MAX_LENGTH: usize = 4096;
const MAX_DEFAULTS: usize = 4;

type Values = Vec<Word<'static>>;

/// The state of expanding one word.
struct Expansion {
    /// For each command substitution in the word, in order: the step whose output it is.
    substitutions: std::vec::IntoIter<Option<usize>>,
    /// The shell matches the result against files.
    globs: bool,
    is_guess: bool,
    at: Places,
}

impl Walker<'_, '_> {
    /// The words of a command, each with the values that it may have, and whether any of those is a guess.
    pub(super) fn expand_words(&mut self, words: &[Word], at: Places) -> Walked<(Vec<Values>, bool)> {
        let (mut expanded, mut any_guess): (Vec<Values>, _) = (Vec::new(), false);
        for word in words {
            let placed = |value: Word<'static>| Word { span: word.span.clone(), ..value };
            let first = expanded.len();
            if let Some(shell) = self.script_shell.as_ref().filter(|_| word.lone && is_all_arguments(&word.text)) {
                any_guess |= shell.is_shifted;
                expanded.extend(shell.arguments.iter().map(|argument| vec![placed(argument.clone())]));
            } else {
                let (values, is_guess) = self.expand(word, at);
                any_guess |= is_guess;
                match &values[..] {
                    [only] if word.lone && word.shape == Shape::Split && !only.is_expanded() => {
                        expanded.extend(fields(only).map(|field| vec![placed(field)]));
                    }
                    [_, _, ..] if word.lone && word.shape == Shape::Split => {
                        // Each value is split once it has been chosen.
                        let to_split = |value: Word<'static>| Word { lone: !value.is_expanded(), ..placed(value) };
                        expanded.push(values.into_iter().map(to_split).collect());
                    }
                    [only] if word.lone && only.is_expanded() && only.head().is_empty() && only.tail().is_empty() => {
                        expanded.push(vec![Word { lone: true, shape: word.shape, ..placed(only.clone()) }]);
                    }
                    [_] => expanded.push(values.into_iter().map(placed).collect()),
                    _ => expanded.push(values.into_iter().map(|value| Word { lone: false, ..placed(value) }).collect()),
                }
            }
            self.spend(expanded[first..].iter().flatten().map(|value| value.text.len() + 8).sum())?;
        }
        Ok((expanded, any_guess))
    }

    /// The values that one word may have, of which there is at least one, and whether they are a guess.
    pub(super) fn expand(&mut self, word: &Word, at: Places) -> (Values, bool) {
        if !word.is_expanded() || word.text.len() > MAX_LENGTH {
            return (vec![word.owned()], false);
        }
        // Inside quoted text every span is the same, so only a lone substitution can be told from the others.
        let all = &self.values.substitutions;
        let own = all.iter().filter(|(span, _)| word.span.start <= span.start && span.end <= word.span.end);
        let substitutions: Vec<_> = own.map(|(_, step)| step.filter(|_| !self.is_reread || all.len() == 1)).collect();
        let (substitutions, globs) = (substitutions.into_iter(), word.shape >= Shape::Glob);
        let mut state = Expansion { substitutions, globs, is_guess: false, at };
        let start = Word { home: word.home, ..Word::literal(word.head().to_owned(), word.span.clone()) };
        let values = self.expand_text(start, &word.text[word.unknown.clone()], &mut state, 0);
        let tail = Word::literal(word.tail(), 0..0);
        let values: Values = values.iter().map(|value| value.joined(&tail, false)).collect();
        if values.iter().any(|value| value.text.len() > MAX_LENGTH) {
            (vec![word.owned()], true)
        } else {
            (values, state.is_guess)
        }
    }

    fn expand_text(&mut self, start: Word<'static>, mut rest: &str, state: &mut Expansion, depth: usize) -> Values {
        let mut words = vec![start];
        while !rest.is_empty() && words[0].text.len() <= MAX_LENGTH {
            let (piece, after) = rest.split_at(length_of_piece(rest));
            let values = match piece.as_bytes() {
                [b'$', b'(', b'(', ..] => Some(vec![Word::any_name()]),
                [b'$', b'(', ..] | [b'`', ..] => {
                    state.is_guess = true;
                    state.substitutions.next().flatten().and_then(|step| self.output_in_script(step, state.at))
                }
                [b'$', b'{', .., b'}'] => self.braced(&piece[2..piece.len() - 1], state, depth),
                [b'$', _, ..] => self.parameter(&piece[1..], state),
                _ => Some(vec![Word::literal(piece.to_owned(), 0..0)]),
            };
            let values = values.filter(|values| !values.is_empty() && values.len() * words.len() <= MAX_VALUES);
            let values = values.unwrap_or_else(|| {
                vec![Word { shape: Shape::One, unknown: 0..piece.len(), ..Word::literal(piece.to_owned(), 0..0) }]
            });
            let joined = |start: &Word, value: &Word| start.joined(value, state.globs && is_glob(&value.text));
            words = words.iter().flat_map(|start| values.iter().map(|value| joined(start, value))).collect();
            rest = after;
        }
        words
    }

    /// What is between `${` and `}`.
    fn braced(&mut self, inside: &str, state: &mut Expansion, depth: usize) -> Option<Values> {
        let name = Some(leading_name(inside)).filter(|name| !name.is_empty()).or_else(|| inside.get(..1))?;
        let operator = inside[name.len()..].trim_start_matches("[0]");
        let values = self.parameter(name, state);
        let cut = |keep: fn(&str) -> &str| {
            let cut =
                |value: &Word| Some(Word { home: value.home, ..Word::literal(keep(value.known()?).to_owned(), 0..0) });
            values.as_ref()?.iter().map(cut).collect()
        };
        match operator.strip_prefix(':').unwrap_or(operator).split_at_checked(1) {
            None if operator.is_empty() => values,
            Some(("?", _)) => values,
            Some(("-" | "=", default)) if depth < MAX_DEFAULTS => {
                let start = Word { home: default.starts_with('~'), ..Word::default() };
                let default = self.expand_text(start, &default.replace(['"', '\''], ""), state, depth + 1);
                // A variable that the script does not set is taken to be unset, though the environment may have it.
                state.is_guess |= values.is_none();
                let or_default = |value: Word<'static>| if value.is("") { default.clone() } else { vec![value] };
                Some(values.map_or_else(|| default.clone(), |values| values.into_iter().flat_map(or_default).collect()))
            }
            Some(("%", "/*")) => cut(|path| path.rsplit_once('/').map_or(path, |(directory, _)| directory)),
            Some(("%", "/")) => cut(|path| path.strip_suffix('/').unwrap_or(path)),
            Some(("#", "#*/")) => cut(|path| path.rsplit('/').next().unwrap_or(path)),
            _ => None,
        }
    }

    fn parameter(&mut self, name: &str, state: &mut Expansion) -> Option<Values> {
        if name == "PWD" {
            return self.directories_as_words(state.at);
        }
        let (shell, (excerpt, _)) = self.script_shell.as_mut().zip(self.context.citation.as_ref())?;
        shell.note_use(name);
        let literal = |text: &str| Some(vec![Word::literal(text.to_owned(), 0..0)]);
        // An argument that may be several words, or none, moves those after it.
        let are_counted = !shell.is_shifted && shell.arguments.iter().all(|word| word.shape <= Shape::One);
        match name {
            "0" => literal(&shell.name),
            "BASH_SOURCE" => literal(&excerpt.file),
            "#" if are_counted && shell.loops == 0 => literal(&shell.arguments.len().to_string()),
            _ if is_digits(name) && are_counted && shell.loops == 0 => {
                let argument = shell.arguments.get(name.parse::<usize>().ok()?.checked_sub(1)?);
                Some(vec![argument.cloned().unwrap_or_default()])
            }
            _ if is_digits(name) => {
                state.is_guess = true;
                Some(shell.arguments.clone()).filter(|arguments| !arguments.is_empty())
            }
            _ => match shell.variables.get(name) {
                Some(variable) => {
                    state.is_guess |= variable.is_guess;
                    Some(variable.values.clone())
                }
                None => {
                    state.is_guess = true;
                    Some(vec![ambient(name)?])
                }
            },
        }
    }

    fn directories_as_words(&mut self, at: Places) -> Option<Values> {
        let directories = self.known_directories(at).into_iter();
        directories.map(|(path, _)| is_real(&path).then(|| Word::literal(path, 0..0))).collect()
    }

    /// What a step prints. Scripts find their own directory with the first few of these programs.
    fn output_in_script(&mut self, step: usize, at: Places) -> Option<Values> {
        let printer = self.script.steps.get(step)?;
        let (Action::Run(run), places) = (&printer.action, printer.places) else { return None };
        let (program, arguments) = self.script.argv(run).split_first()?;
        let operands: Vec<&Word> = arguments.iter().filter(|word| !word.text.starts_with('-')).collect();
        let like =
            |word: &Word, text: &str| Some(vec![Word { home: word.home, ..Word::literal(text.to_owned(), 0..0) }]);
        match (program.known()?, &operands[..]) {
            ("pwd", []) => self.directories_as_words(places),
            ("dirname", [path]) => match path.known()?.trim_end_matches('/').rsplit_once('/') {
                Some((directory, _)) => like(path, if directory.is_empty() { "/" } else { directory }),
                None => like(path, "."),
            },
            ("realpath" | "readlink", [path]) => {
                let directory = places.directories(&self.script.directories, self.site).next()??;
                let path = normalise(&self.site.joined(directory, path.known()?, path.home));
                is_real(&path).then(|| vec![Word::literal(path, 0..0)])
            }
            ("echo" | "which" | "command", [word]) => Some(vec![word.owned()]),
            ("mktemp", _) => Some(vec![Word::literal(super::output::TEMPORARY, 0..0)]),
            _ => self.printed(step, at),
        }
    }
}

fn is_all_arguments(text: &str) -> bool {
    matches!(text, "$@" | "${@}" | "$*" | "${*}" | "${@:-}")
}

/// The words that an unquoted value is split into.
pub(super) fn fields<'w>(value: &'w Word) -> impl Iterator<Item = Word<'static>> + 'w {
    value.text.split_whitespace().map(|field| Word { span: value.span.clone(), lone: false, ..as_field(field, value) })
}

fn as_field(field: &str, value: &Word) -> Word<'static> {
    if field.len() == value.text.len() {
        return value.owned();
    }
    let start = Word { home: field.starts_with("~/") && value.home, ..Word::default() };
    start.joined(&Word::literal(field, 0..0), is_glob(field))
}

/// The length of the expansion that some text starts with, or else of the text before its first.
fn length_of_piece(text: &str) -> usize {
    let closed = |open: u8, close: u8| {
        let mut depth = 0_usize;
        let ends = |byte: u8| {
            depth = (depth + usize::from(byte == open)).saturating_sub(usize::from(byte == close));
            byte == close && depth == 0
        };
        text.bytes().position(ends).map_or(text.len(), |end| end + 1)
    };
    match text.as_bytes() {
        [b'$', b'(', ..] => closed(b'(', b')'),
        [b'$', b'{', ..] => closed(b'{', b'}'),
        [b'$', next, ..] if next.is_ascii_digit() || b"@*#?$!-".contains(next) => 2,
        [b'$', ..] => 1 + leading_name(&text[1..]).len(),
        [b'`', ..] => text[1..].find('`').map_or(text.len(), |end| end + 2),
        _ => text.find(['$', '`']).unwrap_or(text.len()),
    }
}
