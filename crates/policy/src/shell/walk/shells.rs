//! A shell that is started with a script.

use super::super::{Doubt, Need};
use super::builtins::changes_reading;
use super::commands::Invocation;
use super::{Walked, Walker};
use crate::word::{Shape, Word};

impl<'a> Walker<'a, '_> {
    pub(super) fn shell(&mut self, is_bash: bool, genuine: bool, call: &Invocation<'_, 'a>, step: usize) -> Walked<()> {
        let (mut has_script, mut reads_input, mut is_plain) = (false, false, genuine);
        let mut words = self.arguments(call).iter();
        let mut rereads = false;
        let operand = loop {
            let Some(word) = words.next() else { break None };
            match word.known() {
                Some("--version" | "--help") => return Ok(()),
                Some("--" | "-") => break words.next(),
                Some("--login" | "--norc" | "--noprofile") => {}
                Some(option) if option.starts_with("--") => {
                    is_plain = false;
                    if matches!(option, "--rcfile" | "--init-file" | "--emulate") {
                        words.next();
                    }
                }
                Some(option) if option.starts_with(['-', '+']) => {
                    rereads |= changes_reading(word);
                    has_script |= option.contains('c');
                    reads_input |= option.contains('s');
                    is_plain &= option[1..].chars().all(|letter| "cleuxvo".contains(letter));
                    for value in words.by_ref().take(option.matches(['o', 'O']).count()) {
                        is_plain &= matches!(&*value.text, "pipefail" | "errexit" | "nounset" | "xtrace");
                        rereads |= changes_reading(value);
                    }
                }
                Some(_) | None => break Some(word),
            }
        };
        if rereads {
            self.doubt(Doubt::Rebinding, call.span.clone());
            return Ok(());
        }
        let script = match operand {
            Some(script) if has_script => Some(script),
            Some(file) if !reads_input && is_a_file(file) => return Ok(()),
            Some(_) | None => call.input,
        };
        let script = script.and_then(|script| Some((script.known()?.to_owned(), script.span.clone())));
        // A script on standard input can read the rest of itself, so its text proves nothing.
        if script.is_none() || !has_script || reads_input {
            self.doubt(Doubt::Script, call.span.clone());
            is_plain = false;
        }
        let Some((text, span)) = script else { return Ok(()) };
        // The environment can make a shell run a file first.
        if is_plain && self.has_harmless_environment() {
            self.amend(step, |run| run.need = Need::Nothing);
        }
        let posix = self.context.posix;
        self.context.posix = !is_bash;
        self.forked(|walker| walker.quoted(&text, span, call.at))?;
        self.context.posix = posix;
        Ok(())
    }
}

/// Whether a shell's operand is surely a file. No option of a shell holds a `/`.
fn is_a_file(word: &Word) -> bool {
    (!word.could_hide_an_option() || (word.shape == Shape::One && word.tail().contains('/'))) && !may_be_a_stream(word)
}

/// Whether a script at this path could come from a pipe.
pub(super) fn may_be_a_stream(path: &Word) -> bool {
    let text = &*path.text;
    path.tail().is_empty()
        || text.contains("/fd/")
        || text.rsplit('/').next() == Some("stdin")
        || text.starts_with("/dev/")
        || text.starts_with("/proc/")
}
