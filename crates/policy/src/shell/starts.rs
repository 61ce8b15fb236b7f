//! Where a wrapper can go in a command's text: in front of a program that the agent's shell starts, or around the rest.

use super::{Run, Script, Step, is_builtin};

impl Script<'_> {
    /// Whether the agent's shell looks a command's name up on the PATH, so that a wrapper could start it instead.
    pub fn is_external(&self, run: &Run) -> bool {
        let program = self.word(run.words.start);
        !is_builtin(&program.text) && !self.functions.contains(&program.text)
    }

    /// Whether a step is `source .venv/bin/activate` or the like, whose whole purpose is to change the agent's shell.
    pub fn activates_an_environment(&self, step: usize) -> bool {
        matches!(self.words_of(&self.steps[step]), [program, file]
            if (program.is("source") || program.is(".")) && file.tail().ends_with("/bin/activate"))
    }

    /// Whether a function could take the name of one of Sayso's wrappers.
    pub fn may_hide_a_wrapper(&self) -> bool {
        self.functions.iter().any(|name| name.contains('/') || name.contains("sayso"))
    }

    /// Where the text starts that a shell of its own could run.
    ///
    /// A `cd DIRECTORY &&` at the start stays outside. Any other would no longer move the agent's shell.
    pub fn start_of_rest(&self, command: &str) -> Option<usize> {
        let moves = |step: &Step| {
            !step.quoted && self.words_of(step).first().is_some_and(|word| word.is("cd") || word.is("pushd"))
        };
        let leading = self.steps.first().filter(|step| {
            moves(step) && step.span.start == 0 && self.words_of(step).iter().all(|word| word.known().is_some())
        });
        let rest = leading.and_then(|step| command[step.span.end..].trim_start_matches(' ').strip_prefix("&&"));
        let others = &self.steps[usize::from(rest.is_some())..];
        (!others.iter().any(moves)).then(|| rest.map_or(0, |rest| command.len() - rest.trim_start_matches(' ').len()))
    }
}
