//! Notes the steps that run only if a file does not exist, as in `[ -f .env ] || cp .env.example .env`. Such a step
//! overwrites nothing.

use super::{Places, Walker};
use crate::shell::syntax::{Chain, Form, Joined};
use crate::word::Word;

/// A command that tests whether a file exists.
pub(super) struct FileTest<'a> {
    file: Word<'a>,
    passes_if_absent: bool,
}

impl<'a> FileTest<'a> {
    pub(super) fn of(link: &Joined<'a>) -> Option<Self> {
        let words = match &link.command.form {
            _ if link.feeds || !link.command.redirects.is_empty() => return None,
            Form::Test(words) => &words[..],
            Form::Simple { words, .. } => match &words[..] {
                [test, rest @ ..] if test.is("test") => rest,
                [open, rest @ .., close] if open.is("[") && close.is("]") => rest,
                _ => return None,
            },
            _ => return None,
        };
        let (is_negated, operator, file) = match words {
            [not, operator, file] if not.is("!") => (true, operator, file),
            [operator, file] => (false, operator, file),
            _ => return None,
        };
        // `-s` also fails for an empty file, which holds nothing to lose.
        matches!(operator.known(), Some("-e" | "-f" | "-s"))
            .then(|| Self { file: file.clone(), passes_if_absent: is_negated != link.negated })
    }

    /// The test that is all of an `if`'s condition.
    pub(super) fn of_condition(condition: &[Chain<'a>]) -> Option<Self> {
        match condition {
            [Chain { links, background: false }] if links.len() == 1 => Self::of(&links[0]),
            _ => None,
        }
    }
}

impl<'a> Walker<'a, '_> {
    /// The steps from `first` on run only if the test has passed, or only if it has failed. It was made in `at`.
    pub(super) fn note_absence(&mut self, test: Option<&FileTest<'a>>, has_passed: bool, first: usize, at: Places) {
        let Some(FileTest { file, .. }) = test.filter(|test| test.passes_if_absent == has_passed) else { return };
        let index = self.script.words.len();
        self.script.words.push(file.clone());
        for step in self.script.steps[first..].iter_mut().filter(|step| step.places == at) {
            step.absent_file.get_or_insert(index);
        }
    }
}
