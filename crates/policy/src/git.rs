//! The git commands in a call, for code that looks at the repository to tell what they would do.

use crate::call::{Call, Facts};
use crate::shell::{Action, Script, Step};
use crate::subject::Subject;

/// One use of git.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitCommand {
    /// Such as `push`.
    pub subcommand: String,
    /// The words after the subcommand that are options or their values.
    pub options: Vec<String>,
    /// The other words after the subcommand.
    pub operands: Vec<String>,
    /// These words tell all that it does: each is literal, and no variable, wrapper or option of git's own comes first.
    pub is_plain: bool,
}

/// An entry for each step of a call's command that starts a program, in order. One that is not git is `None`.
pub fn git_commands(call: &Call, facts: &Facts) -> Vec<Option<GitCommand>> {
    let found = Subject::inspect(call, facts, &[], |subject| {
        let script = subject.script?;
        let programs = script.steps.iter().filter(|step| matches!(step.action, Action::Run(_) | Action::Opaque(_)));
        Some(programs.map(|step| git_command(script, step)).collect())
    });
    found.unwrap_or_default()
}

fn git_command(script: &Script, step: &Step) -> Option<GitCommand> {
    let Action::Run(run) = &step.action else { return None };
    let reading = script.reading(run).filter(|reading| reading.program.form.names.has("git"))?;
    let arguments = script.arguments(run);
    let places: Vec<usize> = reading.operands().map(|value| value.at).collect();
    let (operands, options) = (reading.named_by..arguments.len()).partition(|at| places.binary_search(at).is_ok());
    let texts = |places: Vec<usize>| places.into_iter().map(|at| arguments[at].text.to_string()).collect();
    Some(GitCommand {
        subcommand: arguments[reading.named_by.checked_sub(1)?].text.to_string(),
        options: texts(options),
        operands: texts(operands),
        is_plain: reading.named_by == 1
            && run.environment.is_empty()
            && !step.delegated
            && arguments.iter().all(|word| word.known().is_some()),
    })
}
