//! What a command prints, as far as its record tells: for a substitution, and for the next command of a pipe.

use super::super::{Action, Input};
use super::{Places, Walker, find};
use crate::catalogue::{Prints, Reader, Reading, WordRole};
use crate::paths::is_real;
use crate::word::{Shape, Word};

/// Stands for the path that `mktemp` makes.
pub(super) const TEMPORARY: &str = "/tmp/tmp.XXXXXXXXXX";

/// Stands for a directory where a toolchain keeps its packages.
const INSTALLED: &str = "/opt/installed";

/// The most commands of a pipe that are followed back.
const LONGEST_PIPE: usize = 8;

impl Walker<'_, '_> {
    /// The words that a step may print. `at` is where they are used.
    pub(super) fn printed(&self, mut step: usize, at: Places) -> Option<Vec<Word<'static>>> {
        for _ in 0..LONGEST_PIPE {
            let printer = self.script.steps.get(step)?;
            let Action::Run(run) = &printer.action else { return None };
            let program = run.record().filter(|program| program.wraps.is_none())?;
            if self.script.argv(run).first()?.known()?.contains('/') || printer.places != at {
                return None;
            }
            let followed = self.script.followed(run.words.start + 1..run.own_end);
            let arguments = match followed.as_deref() {
                Some([only]) => only,
                Some(_) | None => self.script.arguments(run),
            };
            if program.reader == Some(Reader::Find) {
                return find::printed(program, arguments);
            }
            let reading = Reading::of(program, arguments);
            let literal = |text: &str| Some(vec![Word::literal(text.to_owned(), 0..0)]);
            let printed_by = u32::try_from(step).ok();
            match (reading.prints()?, run.input) {
                (Prints::Temporary, _) => return literal(TEMPORARY),
                (Prints::Directory, _) => return literal("."),
                (Prints::Root, _) => return self.root_around(at, &reading).and_then(literal),
                (Prints::Repository, _) => return literal(&format!("{}/.git", self.root_around(at, &reading)?)),
                (Prints::Installed, _) => return literal(INSTALLED),
                (Prints::Word, _) => return Some(vec![Word { printed_by, ..Word::any_name() }]),
                (Prints::Paths, _) => return paths_beneath(&reading),
                (Prints::Input, Input::Pipe(before)) if reading.with_role(WordRole::Read).next().is_none() => {
                    step = before
                }
                (Prints::Input, _) if matches!(arguments, [file] if file.text.to_lowercase().contains("pid")) => {
                    return Some(vec![Word { printed_by, shape: Shape::Split, ..Word::unknown("pid") }]);
                }
                (Prints::Input | Prints::Arguments, _) => return None,
            }
        }
        None
    }

    /// The project's root, if the command is surely made in the project.
    fn root_around(&self, at: Places, reading: &Reading) -> Option<&str> {
        let is_in_project =
            |directory: Option<&str>| directory.is_some_and(|directory| self.site.in_project(directory));
        let stays = reading.with_role(WordRole::Directory).next().is_none();
        let is_inside = stays && at.directories(&self.script.directories, self.site).all(is_in_project);
        Some(self.site.root()).filter(|root| is_inside && is_real(root))
    }
}

/// The paths that a program lists: those that it is given, and any beneath them.
pub(super) fn paths_beneath(reading: &Reading) -> Option<Vec<Word<'static>>> {
    if reading.with_role(WordRole::Directory).next().is_some() {
        return None;
    }
    let starts =
        reading.values.iter().filter(|value| matches!(value.role, WordRole::Read | WordRole::List | WordRole::Name));
    let mut paths = Vec::new();
    for start in starts {
        if start.word.shape != Shape::Literal && start.word.text.contains(['$', '`']) {
            return None;
        }
        paths.extend([Word { operand: true, ..start.word.owned() }, start.word.beneath("*")]);
    }
    if paths.is_empty() {
        paths.push(Word::literal(".", 0..0).beneath("*"));
    }
    Some(paths)
}
