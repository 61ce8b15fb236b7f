//! Puts the sandbox's command in front of the programs that are confined.
//!
//! The agent's shell still expands the words, opens the redirections and joins the pipes, so a confined program gets
//! what it would have got, and the rest of the command runs as usual.

use std::ops::Range;

use crate::catalogue::Dependency;
use crate::confinement::{Confinement, RUN_OUTSIDE};
use crate::effect::{Effect, Effects};
use crate::effects::expands_a_secret;
use crate::shell::{Action, Script};
use crate::subject::Subject;
use crate::word::Word;

/// Why a step cannot go into the sandbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// The caller has none, or the call is no command.
    NoSandbox,
    /// The command asks to run outside.
    RunOutside,
    /// The agent's shell would hand a secret to code that is not the project's.
    Secret,
    Needs(Dependency),
    /// It signs a commit.
    Signing,
    /// It runs on another machine or in a container, or is a server's client.
    Elsewhere,
    /// The same program does something that needs a person, and an approval would come to nothing in the sandbox.
    Approval,
    /// The agent's own shell runs it, and must keep its directory.
    Shell,
}

/// A command whose steps could be put into the sandbox.
pub(crate) struct Confinable<'s> {
    subject: &'s Subject<'s>,
    command: &'s str,
    script: &'s Script<'s>,
    /// For each step, those of the program that the agent's shell starts for it, if the sandbox can go in front of
    /// that.
    programs: Vec<Option<Range<usize>>>,
    /// For each step, why it or its program may not run in the sandbox.
    obstacles: Vec<Option<Obstacle>>,
    /// Where the text starts that could go into the sandbox whole.
    rest: Option<usize>,
    /// For each step, whether its program runs code that is not the project's.
    is_unknown: Vec<bool>,
    expands_a_secret: bool,
}

impl<'s> Confinable<'s> {
    /// `stopped` are the effects that need a person or are denied.
    pub fn new(subject: &'s Subject<'s>, stopped: Effects) -> Result<Self, Obstacle> {
        let (command, script) =
            subject.command.zip(subject.script).filter(|_| subject.may_confine).ok_or(Obstacle::NoSandbox)?;
        if script.may_hide_a_wrapper() || command.contains(RUN_OUTSIDE) {
            return Err(Obstacle::RunOutside);
        }
        let impacts = subject.impacts();
        let obstacles: Vec<_> = (0..impacts.len()).map(|step| obstacle(subject, script, step, stopped)).collect();
        let mut this = Self {
            subject,
            command,
            script,
            programs: vec![None; impacts.len()],
            rest: script.start_of_rest(command).filter(|_| obstacles.iter().all(Option::is_none)),
            obstacles,
            is_unknown: impacts.iter().map(|impact| impact.effects.contains(Effect::Unknown)).collect(),
            expands_a_secret: expands_a_secret(command),
        };
        // An inner command comes before its wrapper, as `make` does in `time make`.
        for steps in &script.started {
            if let Some(obstacle) = this.obstacles[steps.clone()].iter().flatten().next().copied() {
                this.obstacles[steps.clone()].fill(Some(obstacle));
            } else if this.programs[steps.clone()].iter().all(Option::is_none) && this.is_a_program(steps.start) {
                this.programs[steps.clone()].fill(Some(steps.clone()));
                let is_unknown = this.is_unknown[steps.clone()].contains(&true);
                this.is_unknown[steps.clone()].fill(is_unknown);
            }
        }
        Ok(this)
    }

    /// How one step would enter the sandbox.
    pub fn of_step(&self, step: usize) -> Result<Confinement, Obstacle> {
        if self.is_unknown[step] && self.expands_a_secret {
            return Err(Obstacle::Secret);
        }
        let mut confinement = Confinement::default();
        let place = match self.programs[step].as_ref().map(|steps| &self.script.steps[steps.start].action) {
            Some(Action::Run(run)) => {
                let place = self.script.word(run.words.start).span.start;
                confinement.programs.insert(place);
                confinement.assignments.extend(self.script.environment(run).map(|word| word.span.start));
                place
            }
            _ => *confinement.rest.insert(self.rest.ok_or(self.obstacles[step].unwrap_or(Obstacle::Shell))?),
        };
        confinement.unknown.extend(self.is_unknown[step].then_some(place));
        Ok(confinement)
    }

    pub fn runs_no_code(&self, step: usize) -> bool {
        self.subject.runs_no_code(self.script, step)
    }

    /// Whether a step is the activation of a virtual environment, or a part of its script.
    pub fn activates_an_environment(&self, step: usize) -> bool {
        self.script.activates_an_environment(self.script.owner(step))
    }

    fn is_a_program(&self, step: usize) -> bool {
        let Action::Run(run) = &self.script.steps[step].action else { return false };
        let assignments: Vec<&Word> = self.script.environment(run).collect();
        let can_be_renamed = |(at, word): (usize, &&Word)| {
            let name = word.assignment().map_or("", |(name, _)| name);
            // A later assignment may use this variable, as in `A=1 B=$A`.
            let is_used = |later: &&Word| later.is_expanded() && self.command[later.span.clone()].contains(name);
            self.command[word.span.start..].strip_prefix(name).is_some_and(|rest| rest.starts_with('='))
                && !word.array
                && !assignments[at + 1..].iter().any(is_used)
        };
        self.script.is_external(run) && assignments.iter().enumerate().all(can_be_renamed)
    }
}

fn obstacle(subject: &Subject, script: &Script, index: usize, stopped: Effects) -> Option<Obstacle> {
    let step = &script.steps[index];
    let record = match &step.action {
        Action::Run(run) => run.record(),
        Action::Read { .. } | Action::Write { .. } | Action::Opaque(_) => None,
    };
    // A script's use of a database's client is part of the project's code, which the policy confines.
    let is_elsewhere = !step.is_here() || record.is_some_and(|record| record.confinable == Some(false));
    let effects = subject.impacts()[index].effects;
    let is_lacking = |dependency: &Dependency| match dependency {
        Dependency::Containers => !subject.may_use_containers,
        // Otherwise one `terraform show` would take a whole script out of the sandbox.
        Dependency::Daemon | Dependency::Login => effects.contains(Effect::Run) || effects.contains(Effect::Install),
    };
    if !(effects & stopped).is_empty() {
        Some(Obstacle::Approval)
    } else if let Some(dependency) = record.and_then(|record| record.needs).filter(is_lacking) {
        Some(Obstacle::Needs(dependency))
    } else if script.signing.contains(&index) {
        Some(Obstacle::Signing)
    } else {
        (is_elsewhere && !step.is_in_a_file()).then_some(Obstacle::Elsewhere)
    }
}
