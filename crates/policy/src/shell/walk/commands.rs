//! Simple commands.

use std::mem;
use std::ops::Range;

use super::super::parse::is_keyword;
use super::super::syntax::Joint;
use super::super::{Action, Doubt, Need, Run, is_risky};
use super::places::Flow;
use super::{Places, Walked, Walker};
use crate::catalogue::Reader;
use crate::word::Word;

/// A command being walked: a simple command, or one that a wrapper starts.
#[derive(Clone)]
pub(super) struct Invocation<'i, 'a> {
    pub words: Range<usize>,
    pub wrapped_from: usize,
    pub span: Range<usize>,
    /// Its standard input, if the command spells it out.
    pub input: Option<&'i Word<'a>>,
    /// The shell runs it itself, so its name may be a builtin's.
    pub same_shell: bool,
    pub at: Places,
}

impl<'a> Walker<'a, '_> {
    pub(super) fn simple(
        &mut self,
        assignments: Vec<Word<'a>>,
        mut words: Vec<Word<'a>>,
        span: Range<usize>,
        input: Option<Word<'a>>,
        at: Places,
    ) -> Walked {
        let was_leading = self.context.leading;
        self.context.leading |= !mem::replace(&mut self.led, true);
        let inherited = self.context.environment.len();
        let mut flow = Flow::either(at);
        if words.is_empty() {
            for assignment in assignments {
                if assignment.known().is_some() {
                    self.hold(&assignment, at);
                }
                self.remember(&assignment, at);
                self.assign(assignment, false, true);
            }
        } else {
            for assignment in assignments {
                let index = self.store(assignment);
                self.export(index);
            }
            if let Some(path) = self.program_in(&words[0], at) {
                words[0] = path;
            }
            let first = self.script.words.len();
            if first == 0 {
                self.script.words = words
            } else {
                self.script.words.extend(words)
            }
            let words = first..self.script.words.len();
            self.follow_all(first + 1..words.end, at);
            flow = self.invoke(&Invocation {
                words,
                wrapped_from: first,
                span,
                input: input.as_ref(),
                same_shell: true,
                at,
            })?;
        }
        self.context.environment.truncate(inherited);
        self.context.leading = was_leading;
        Ok(flow)
    }

    /// The path that a variable holds, where it is used as the program, as in `PY=.venv/bin/python; $PY -m pytest`.
    fn program_in(&mut self, word: &Word, at: Places) -> Option<Word<'static>> {
        word.variable().filter(|_| self.script_shell.is_none())?;
        let [path] = <[Word; 1]>::try_from(self.follow(word, at)?).ok()?;
        path.known().filter(|path| path.contains('/'))?;
        self.values.program.get_or_insert(word.span.clone());
        Some(path)
    }

    /// Adds an assignment to the environment of the command being walked.
    pub(super) fn export(&mut self, assignment: usize) {
        self.note(&self.script.word(assignment).clone(), false);
        self.context.environment.push(assignment);
    }

    pub(super) fn invoke(&mut self, call: &Invocation<'_, 'a>) -> Walked {
        let first = self.script.steps.len();
        let is_noted = self.site.facts.can_confine && call.same_shell && !self.is_reread && !self.context.quoted;
        let flow = self.start(call)?;
        if is_noted {
            self.script.started.push(first..self.script.steps.len());
        }
        Ok(flow)
    }

    fn start(&mut self, call: &Invocation<'_, 'a>) -> Walked {
        let inherited: usize = self.context.environment.iter().map(|index| self.size(*index..*index + 1)).sum();
        self.spend(self.size(call.words.clone()) + inherited)?;
        let step = self.script.steps.len();
        let program = self.script.word(call.words.start).clone();
        let name = program.program();
        let record = name.as_deref().and_then(|name| self.site.catalogue.program(name));
        let run = Run {
            environment: self.context.environment.clone(),
            words: call.words.clone(),
            wrapped_from: call.wrapped_from,
            own_end: call.words.end,
            need: Need::Rule,
            program: record.cloned(),
            input: self.context.input,
        };
        self.emit(Action::Run(run), call.span.clone(), call.at);
        self.script.steps[step].joint = mem::replace(&mut self.joint, Joint::Wraps);
        let Some(name) = name else {
            self.doubt(Doubt::Program, call.span.clone());
            return Ok(Flow::either(call.at));
        };
        // After `coproc`, `time --` or a redirection in a substitution, bash still takes it for a keyword.
        let names_coprocess =
            program.is("coproc") && self.arguments(call).get(1).is_some_and(|word| is_keyword(&word.text));
        if names_coprocess || (is_keyword(&program.text) && name != "time") {
            self.doubt(Doubt::Syntax, call.span.clone());
        }
        // A program of the same name in some other directory could be anything.
        let genuine =
            program.known().is_some_and(|path| matches!(path.strip_suffix(&*name), Some("" | "/bin/" | "/usr/bin/")));
        if program.is(&name)
            && let Some(flow) = self.builtin(&name, call, step)?
        {
            return Ok(flow);
        }
        let Some(record) = record.map(|record| &**record) else {
            self.files(None, call, step);
            return Ok(Flow::either(call.at));
        };
        if let Some(wrapper) = record.wrapper(self.arguments(call).first().and_then(Word::known)) {
            let flow = self.wrapped(&name, (record, wrapper), genuine, call, step)?;
            if self.script.steps.len() > step + 1 {
                return Ok(flow);
            }
        }
        // A package's script wins over a program of the same name, as in `pnpm lint`.
        let has_recipe = self.recipes(&name, record, call, step);
        match record.reader {
            Some(reader @ (Reader::Shell | Reader::Bash)) => self.shell(reader == Reader::Bash, genuine, call, step)?,
            Some(Reader::Find) => self.find(record, call)?,
            Some(Reader::Patch) => self.patch(genuine, call, step),
            _ if record.runs_commands() && !has_recipe => self.inner_commands(record, call, step)?,
            Some(Reader::Python | Reader::JavaScript) | None => {}
        }
        self.files(Some(record), call, step);
        if name == "git" {
            self.commit_hooks(record, call, step);
        }
        Ok(Flow::either(call.at))
    }

    /// Changes the step that `invoke` added.
    pub(super) fn amend(&mut self, step: usize, change: impl FnOnce(&mut Run)) {
        if let Action::Run(run) = &mut self.script.steps[step].action {
            change(run);
        }
    }

    pub(super) fn has_harmless_environment(&self) -> bool {
        !self.context.environment.iter().any(|index| is_risky(self.script.word(*index)))
    }

    pub(super) fn arguments(&self, call: &Invocation) -> &[Word<'a>] {
        self.script.words(call.words.start + 1..call.words.end)
    }

    fn patch(&mut self, genuine: bool, call: &Invocation<'_, 'a>, step: usize) {
        let patch = match self.arguments(call) {
            [] => call.input,
            [patch] => Some(patch),
            _ => None,
        };
        let Some(patch) = patch.and_then(Word::known) else { return self.doubt(Doubt::Script, call.span.clone()) };
        let paths: Vec<String> = crate::tools::patch_paths(patch).map(str::to_owned).collect();
        if genuine && !paths.is_empty() && self.has_harmless_environment() {
            self.amend(step, |run| (run.need, run.own_end) = (Need::Nothing, run.words.start + 1));
        }
        let quoted = mem::replace(&mut self.context.quoted, true);
        for path in paths {
            let target = self.store(Word::literal(path, call.span.clone()));
            self.emit(Action::Write { target, tool: "apply_patch" }, call.span.clone(), call.at);
        }
        self.context.quoted = quoted;
    }
}
