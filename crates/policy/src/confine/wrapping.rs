//! Puts the sandbox's command in front of the programs that are confined.
//!
//! The agent's shell still expands the words, opens the redirections and joins the pipes, so a confined program gets
//! what it would have got, and the rest of the command runs as usual.

use std::ops::Range;

use crate::confinement::{Confinement, RUN_OUTSIDE};
use crate::effect::Effects;
use crate::effects::{Impact, expands_a_secret};
use crate::shell::{Action, Script, Step, is_builtin};
use crate::word::Word;

/// A command whose steps could be put into the sandbox.
pub(crate) struct Confinable<'s> {
    command: &'s str,
    script: &'s Script<'s>,
    impacts: &'s [Impact],
    /// The effects that need a person or are denied. Nothing that has one goes into the sandbox, where an approval of
    /// it would come to nothing.
    stopped: Effects,
    /// For each step, those of the program that the agent's shell starts for it, if the sandbox can go in front of
    /// that.
    programs: Vec<Option<Range<usize>>>,
    /// Where the text starts that could go into the sandbox whole.
    rest: Option<usize>,
}

impl<'s> Confinable<'s> {
    pub fn new(command: &'s str, script: &'s Script<'s>, impacts: &'s [Impact], stopped: Effects) -> Option<Self> {
        // A function could take the name of the sandbox's command.
        let hides_the_sandbox = script.functions.iter().any(|name| name.contains('/') || name.contains("sayso"));
        // The agent's shell would hand a secret to the confined code.
        if hides_the_sandbox || command.contains(RUN_OUTSIDE) || expands_a_secret(command) {
            return None;
        }
        let mut this = Self { command, script, impacts, stopped, programs: vec![None; impacts.len()], rest: None };
        // An inner command comes before its wrapper, as `make` does in `time make`.
        for steps in &script.started {
            if this.programs[steps.clone()].iter().all(Option::is_none) && this.is_a_program(steps.clone()) {
                this.programs[steps.clone()].fill(Some(steps.clone()));
            }
        }
        this.rest = this.start_of_rest();
        Some(this)
    }

    /// How one step would enter the sandbox, if it can.
    pub fn of_step(&self, step: usize) -> Option<Confinement> {
        let Some(steps) = &self.programs[step] else {
            return self.rest.map(|start| Confinement { rest: Some(start), ..Confinement::default() });
        };
        let Action::Run(run) = &self.script.steps[steps.start].action else { return None };
        Some(Confinement {
            programs: [self.script.word(run.words.start).span.start].into(),
            assignments: self.script.environment(run).map(|word| word.span.start).collect(),
            rest: None,
        })
    }

    fn is_a_program(&self, steps: Range<usize>) -> bool {
        let Action::Run(run) = &self.script.steps[steps.start].action else { return false };
        let program = self.script.word(run.words.start);
        let assignments: Vec<&Word> = self.script.environment(run).collect();
        let can_be_renamed = |(at, word): (usize, &&Word)| {
            let name = word.assignment().map_or("", |(name, _)| name);
            // A later assignment may use this variable, as in `A=1 B=$A`.
            let is_used = |later: &&Word| later.is_expanded() && self.command[later.span.clone()].contains(name);
            self.command[word.span.start..].strip_prefix(name).is_some_and(|rest| rest.starts_with('='))
                && !word.array
                && !assignments[at + 1..].iter().any(is_used)
        };
        !is_builtin(&program.text)
            && !self.script.functions.contains(&program.text)
            && assignments.iter().enumerate().all(can_be_renamed)
            && self.fit(steps)
    }

    /// Whether all of these steps may run in the sandbox.
    fn fit(&self, mut steps: Range<usize>) -> bool {
        steps.all(|index| {
            let step = &self.script.steps[index];
            let refuses = matches!(&step.action, Action::Run(run) if run.record().is_some_and(|record| record.confinable == Some(false)));
            // A script's use of a container or a database is part of the project's code, which the policy confines.
            (step.is_in_a_file() || (step.is_here() && !refuses)) && (self.impacts[index].effects & self.stopped).is_empty()
        })
    }

    /// A `cd DIRECTORY &&` at the start stays outside. Any other would no longer move the agent's shell.
    fn start_of_rest(&self) -> Option<usize> {
        let moves = |step: &Step| {
            !step.quoted && self.script.words_of(step).first().is_some_and(|word| word.is("cd") || word.is("pushd"))
        };
        let leading = self.script.steps.first().filter(|step| {
            moves(step) && step.span.start == 0 && self.script.words_of(step).iter().all(|word| word.known().is_some())
        });
        let rest = leading.and_then(|step| self.command[step.span.end..].trim_start_matches(' ').strip_prefix("&&"));
        let others = &self.script.steps[usize::from(rest.is_some())..];
        (!others.iter().any(moves) && self.fit(0..self.impacts.len()))
            .then(|| rest.map_or(0, |rest| self.command.len() - rest.trim_start_matches(' ').len()))
    }
}
