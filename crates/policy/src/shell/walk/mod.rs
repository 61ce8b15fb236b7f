//! Walks the syntax tree and lists every step. Each kind of node is matched by name, so that none can be skipped.

mod absence;
mod builtins;
mod commands;
mod expanding;
pub(crate) mod find;
mod inner;
mod output;
mod places;
mod redirects;
mod script_shell;
mod shells;
mod sources;
mod values;
mod variables;
mod wrapped;

use std::mem;
use std::ops::Range;
use std::rc::Rc;

pub(crate) use places::Places;

use self::absence::FileTest;
use self::places::Flow;
use self::script_shell::ScriptShell;
use self::values::{Substitution, Values};
use self::variables::Numbers;
use super::excerpt::{Citation, Excerpt, Trust};
use super::names::RELIED_ON;
use super::parse::{self, Fault};
use super::syntax::{Chain, Command, Form, Joint, List, SideEffect};
use super::{Action, Doubt, Input, Limit, MAX_DEPTH, Script, Step};
use crate::catalogue::Inside;
use crate::paths::Site;
use crate::word::Word;

/// The most work that judging a script may take, in bytes of words and of the directories that they are read in.
const MAX_WORK: usize = 12 << 20;

/// The most work that the files which a command runs may take, and how much deeper than the command they may nest.
const MAX_FILE_WORK: usize = 4 << 20;
const MAX_FILE_DEPTH: usize = 32;

type Walked<T = Flow> = Result<T, Limit>;

pub(super) fn command<'a>(command: &'a str, site: &Site) -> Walked<Script<'a>> {
    match parse::command(command) {
        Ok(list) => {
            let mut walker = Walker::new(site);
            walker.script.words.reserve(16);
            walker.list(list, Places::START)?;
            walker.finish()
        }
        Err(Fault::Syntax) => Ok(opaque(command, Doubt::Syntax)),
        Err(Fault::Past(limit)) => Err(limit),
    }
}

/// Walks one simple command that is already split into words.
pub(super) fn words<'a>(mut words: Vec<Word<'a>>, site: &Site) -> Walked<Script<'a>> {
    let span = words.first().map_or(0, |word| word.span.start)..words.last().map_or(0, |word| word.span.end);
    let assignments = words.drain(..words.iter().take_while(|word| word.assignment().is_some()).count()).collect();
    let mut walker = Walker::new(site);
    walker.simple(assignments, words, span, None, Places::START)?;
    walker.finish()
}

pub(super) fn opaque<'a>(command: &str, doubt: Doubt) -> Script<'a> {
    Script {
        steps: vec![Context::default().step(Action::Opaque(doubt), 0..command.len(), Places::START)],
        ..Script::default()
    }
}

/// What a step inherits from the commands around it.
#[derive(Clone, Default)]
struct Context {
    environment: Vec<usize>,
    depth: usize,
    /// The step of the outermost runner, which needs the allow rule for all that it starts.
    owner: Option<usize>,
    leading: bool,
    quoted: bool,
    /// The shell may not be bash.
    posix: bool,
    /// The number of enclosing quoted scripts. Each may run in another shell, with its own variables.
    shell: usize,
    inside: Inside,
    is_unseen: bool,
    input: Input,
    /// The passage of a file that is being walked, and whether a substitution takes the output.
    citation: Option<(Rc<Excerpt>, bool)>,
}

impl Context {
    fn step(&self, action: Action, span: Range<usize>, at: Places) -> Step {
        let places = self.settled(at);
        let (span, citation) = match self.citation.clone() {
            Some((excerpt, is_captured)) => {
                (excerpt.span.clone(), Some(Citation { excerpt, offset: span.start, is_captured }))
            }
            None => (span, None),
        };
        let Self { owner, leading, quoted, inside, is_unseen, .. } = *self;
        Step {
            action,
            absent_file: None,
            span,
            places,
            joint: Joint::Then,
            delegated: owner.is_some(),
            leading,
            quoted,
            inside,
            is_unseen,
            owner,
            citation,
        }
    }

    /// The directories that a step is judged in.
    fn settled(&self, at: Places) -> Places {
        match &self.citation {
            Some((excerpt, _)) if excerpt.trust == Trust::Inline => excerpt.start,
            // A script that goes to a directory which cannot be told most likely stays near where it began.
            Some((excerpt, _)) if at.known() == Places::NONE => excerpt.start,
            Some(_) => at.known(),
            // Code that cannot be reached is judged all the same.
            None if at == Places::NONE => Places::START,
            None => at,
        }
    }
}

struct Walker<'a, 's> {
    script: Script<'a>,
    site: &'s Site<'s>,
    context: Context,
    /// What joins the next command to the last.
    joint: Joint,
    /// A simple command has been seen, so no later one is the leading one.
    led: bool,
    /// The simple command that was begun last has no exact place in the text.
    is_reread: bool,
    /// An expansion or assignment may have failed. Bash then drops the rest of the line, so an `exit` in it may not
    /// run.
    may_abort: bool,
    /// `set -a` is on.
    exports_all: bool,
    work: usize,
    numbers: Numbers,
    values: Values,
    /// The step of the last command, if that was a simple one whose output goes where the shell's does.
    last_simple: Option<usize>,
    /// Every place that the shell may have been, and how often it has moved.
    visited: Places,
    moves: usize,
    /// The steps of functions and traps, which run wherever the shell is by then.
    deferred: Vec<Range<usize>>,
    /// The step from which a function or trap may move the shell.
    adrift_from: Option<usize>,
    streams: redirects::Streams,
    reads: sources::Reads,
    /// The shell of the script that is being walked. It is `None` in the command itself.
    script_shell: Option<ScriptShell>,
}

impl<'a, 's> Walker<'a, 's> {
    fn new(site: &'s Site<'s>) -> Self {
        Self {
            script: Script::default(),
            site,
            context: Context::default(),
            joint: Joint::Then,
            led: false,
            is_reread: false,
            may_abort: false,
            exports_all: false,
            work: 0,
            numbers: Numbers::default(),
            values: Values::default(),
            last_simple: None,
            visited: Places::NONE,
            moves: 0,
            deferred: Vec::new(),
            adrift_from: None,
            streams: redirects::Streams::default(),
            reads: sources::Reads::default(),
            script_shell: None,
        }
    }

    fn finish(mut self) -> Walked<Script<'a>> {
        self.settle_numbers();
        self.settle_streams();
        if !self.values.hold_true() {
            if let Some(span) = self.values.program.take() {
                self.doubt(Doubt::Program, span);
            }
            // The words of a file have their own values, which the command's assignments do not change.
            let unsound = &self.values.noted;
            self.script.values.retain(|word, _| !unsound.contains(word));
            self.adrift_from = self.adrift_from.into_iter().chain(self.values.moved_at).min();
        }
        for steps in mem::take(&mut self.deferred) {
            self.widen(steps, self.visited);
        }
        if let Some(from) = self.adrift_from {
            self.widen(from..self.script.steps.len(), self.visited | Places::UNKNOWN);
        }
        for index in 0..self.script.steps.len() {
            let step = &self.script.steps[index];
            let (count, bytes) = match &step.action {
                _ if step.citation.is_some() => continue,
                Action::Run(run) => (run.own_end - run.words.start, step.span.len().min(self.size(run.words.clone()))),
                Action::Write { target: word, .. } | Action::Read { source: word, .. } => {
                    (1, self.size(*word..*word + 1))
                }
                Action::Opaque(_) => continue,
            };
            let each = |directory: Option<&str>| count * directory.map_or(1, str::len) + bytes;
            self.spend(self.script.directories(step, self.site).map(each).sum())?;
        }
        Ok(self.script)
    }

    /// A checkpoint of what is known about variables, to roll back to with `forget`.
    fn mark(&self) -> (usize, usize) {
        (self.numbers.mark(), self.values.mark())
    }

    fn forget(&mut self, (numbers, values): (usize, usize)) {
        self.numbers.forget(numbers);
        self.values.forget(values);
    }

    fn size(&self, words: Range<usize>) -> usize {
        self.script.words(words).iter().map(|word| word.text.len() + 8).sum()
    }

    fn spend(&mut self, work: usize) -> Walked<()> {
        let (spent, limit) = match self.script_shell {
            Some(_) => (&mut self.reads.work, MAX_FILE_WORK),
            None => (&mut self.work, MAX_WORK),
        };
        *spent += work;
        if *spent > limit { Err(Limit::Work) } else { Ok(()) }
    }

    /// Whether a script may be walked again for other values, and still leave most of the limits to the rest of it.
    fn has_work_to_spare(&self) -> bool {
        self.reads.work < MAX_FILE_WORK / 8 && self.script.steps.len() < sources::MAX_STEPS / 8 && self.reads.has_room()
    }

    fn widen(&mut self, steps: Range<usize>, places: Places) {
        self.script.steps[steps].iter_mut().filter(|step| !step.is_in_a_file()).for_each(|step| step.places |= places);
    }

    fn emit(&mut self, action: Action, span: Range<usize>, at: Places) {
        self.script.steps.push(self.context.step(action, span, at));
    }

    fn doubt(&mut self, doubt: Doubt, span: Range<usize>) {
        // The other doubts are about what a hostile value could do, and every real script has some.
        if self.script_shell.is_none() || matches!(doubt, Doubt::Syntax | Doubt::Script | Doubt::Program) {
            self.emit(Action::Opaque(doubt), span, Places::START);
        }
    }

    fn store(&mut self, word: Word<'a>) -> usize {
        self.script.words.push(word);
        self.script.words.len() - 1
    }

    /// Walks one level deeper. What `walk` changes in the context, and the numbers that it learns, end with it.
    fn nested<T>(&mut self, walk: impl FnOnce(&mut Self) -> Walked<T>) -> Walked<T> {
        if self.context.depth >= MAX_DEPTH + self.script_shell.as_ref().map_or(0, |_| MAX_FILE_DEPTH) {
            return Err(Limit::Nesting);
        }
        self.spend(self.context.environment.len())?;
        let (outer, known) = (self.context.clone(), self.mark());
        self.context.depth += 1;
        let walked = walk(self);
        self.context = outer;
        self.forget(known);
        walked
    }

    /// Walks code that runs in a process of its own, and so does not move this shell.
    fn forked(&mut self, walk: impl FnOnce(&mut Self) -> Walked) -> Walked<()> {
        let moves = self.moves;
        walk(self)?;
        self.moves = moves;
        Ok(())
    }

    /// Walks code that runs later, any number of times.
    fn deferred(&mut self, walk: impl FnOnce(&mut Self) -> Walked) -> Walked<()> {
        let (first, moves, known) = (self.script.steps.len(), self.moves, self.mark());
        let input = mem::replace(&mut self.context.input, Input::Other);
        walk(self)?;
        self.context.input = input;
        self.forget(known);
        self.deferred.push(first..self.script.steps.len());
        if self.moves != moves {
            self.adrift_from = Some(self.adrift_from.map_or(first, |from| from.min(first)));
        }
        Ok(())
    }

    fn list(&mut self, list: List<'a>, at: Places) -> Walked {
        let mut flow = Flow::either(at);
        for chain in list {
            let (at, background) = (flow.any(), chain.background);
            flow = self.chain(chain, at)?;
            if background {
                self.script.has_background = true;
                flow = Flow::either(at);
            }
            self.joint = Joint::Then;
        }
        Ok(flow)
    }

    fn chain(&mut self, chain: Chain<'a>, at: Places) -> Walked {
        let (mut flow, mut entry, mut skipped) = (Flow::either(at), at, Flow::either(Places::NONE));
        let mut certain = self.mark();
        // After a later link, the one before it may have been skipped.
        let test = chain.links.first().and_then(FileTest::of);
        for (position, link) in chain.links.into_iter().enumerate() {
            match link.joint {
                Joint::Then | Joint::Pipe | Joint::Wraps => {}
                Joint::And => (entry, skipped) = (flow.passed, Flow { passed: Places::NONE, failed: flow.failed }),
                Joint::Or => (entry, skipped) = (flow.failed, Flow { passed: flow.passed, failed: Places::NONE }),
            }
            if link.joint != Joint::Then {
                self.joint = link.joint;
            }
            if link.joint == Joint::Or {
                self.forget(certain);
            }
            let known = self.mark();
            let input = self.context.input;
            if link.joint == Joint::Pipe {
                self.context.input = self.last_simple.map_or(Input::Other, Input::Pipe);
            }
            let first = self.script.steps.len();
            let mut after = match self.script_shell.is_some() && (link.feeds || chain.background) {
                // The command runs in a process of its own, so what it assigns is not sure afterwards.
                true => self.nested(|walker| walker.command(link.command, entry))?,
                false => self.command(link.command, entry)?,
            };
            self.note_absence(test.as_ref().filter(|_| position == 1), link.joint == Joint::And, first, at);
            self.context.input = input;
            if link.feeds || link.joint == Joint::Pipe {
                // zsh runs the last command of a pipeline in this shell, and bash does not.
                after = Flow::either(entry | after.any());
                self.forget(known);
            } else if link.joint == Joint::Or {
                self.forget(known);
            } else if link.joint == Joint::Then && !chain.background {
                certain = self.mark();
            }
            if link.negated {
                after = Flow { passed: after.failed, failed: after.passed };
            }
            flow = Flow { passed: after.passed | skipped.passed, failed: after.failed | skipped.failed };
        }
        self.forget(certain);
        Ok(flow)
    }

    fn command(&mut self, command: Command<'a>, at: Places) -> Walked {
        let Command { span, is_reread, effects, mut redirects, form } = command;
        let in_script = self.script_shell.is_some();
        if in_script && at == Places::NONE {
            return Ok(Flow::either(at));
        }
        self.script.repeats |= matches!(form, Form::Loop { .. } | Form::Function { .. });
        let known = self.mark();
        let leads = matches!(form, Form::Simple { .. }) && !mem::replace(&mut self.led, true);
        let is_literal = |words: &[Word]| words.iter().all(|word| word.known().is_some());
        self.may_abort |= !redirects.is_empty()
            || !matches!(&form, Form::Simple { assignments, words } if assignments.is_empty() && is_literal(words));
        let inherited = self.context.input;
        if redirects::may_feed_a_substitution(&form, &redirects) {
            self.context.input = Input::Other;
        }
        let substitutions = self.effects(effects, &span, at)?;
        self.context.input = inherited;
        let input = self.standard_input(&form, &mut redirects, at)?;
        let outer = mem::replace(&mut self.values.substitutions, substitutions);
        let is_simple = matches!(&form, Form::Simple { words, .. } if !words.is_empty());
        let first = self.script.steps.len();
        let counts = matches!(form, Form::Test(_)) || matches!(&form, Form::Simple { words, .. } if words.is_empty());
        let mut flow = match form {
            Form::Simple { assignments, words } => {
                (self.led, self.is_reread) = (!leads, is_reread);
                match in_script {
                    true => self.script_command(assignments, words, span, input, at)?,
                    false => self.simple(assignments, words, span, input, at)?,
                }
            }
            Form::Group(list) => self.nested(|walker| walker.list(list, at))?,
            Form::Subshell(list) => {
                self.forked(|walker| walker.nested(|walker| walker.list(list, at)))?;
                Flow::either(at)
            }
            Form::If { branches, otherwise } => self.conditional(branches, otherwise, at)?,
            Form::Loop { variable, values, body } if in_script => self.script_loop(variable, &values, body, at)?,
            Form::Loop { variable, values, body } => {
                values.iter().for_each(|value| self.hold(value, at));
                self.repeated(variable, &values, body, at)?
            }
            Form::Case { subject, mut arms } => {
                if in_script {
                    self.reachable_arms(&subject, &mut arms, at);
                }
                // An arm can fall through into the next.
                let after = |at, arm| Ok(at | self.nested(|walker| walker.list(arm, at))?.any());
                Flow::either(arms.into_iter().map(|arm| arm.body).try_fold(at, after)?)
            }
            Form::Test(words) if in_script => {
                let expanded: Vec<_> = words.iter().map(|word| self.expand(word, at)).collect();
                let is_sure = expanded.iter().all(|(values, is_guess)| values.len() == 1 && !is_guess);
                let words: Vec<Word> = expanded.into_iter().flat_map(|(values, _)| values).collect();
                if is_sure { self.tested(&words, at) } else { Flow::either(at) }
            }
            Form::Test(_) => Flow::either(at),
            // A body that was parsed from quoted text has no range in the file, so it is walked where it is defined.
            Form::Function { name, body } if in_script => {
                if body.is_reread {
                    self.command(*body, at).map(drop)?
                } else {
                    self.define(&name, body.span)
                }
                Flow::either(at)
            }
            Form::Function { name, body } => {
                self.values.spoiled = true;
                self.deferred(|walker| walker.command(*body, at))?;
                // One that calls itself may be `:(){ :|:& }`, which starts no program and still stops the machine.
                let calls_it = |step: &Step| match &step.action {
                    Action::Run(run) => self.script.argv(run).first().is_some_and(|program| program.is(&name)),
                    Action::Write { .. } | Action::Read { .. } | Action::Opaque(_) => false,
                };
                if RELIED_ON.contains(&&*name) || self.script.steps[first..].iter().any(calls_it) {
                    self.doubt(Doubt::Rebinding, span);
                }
                self.script.functions.push(name);
                Flow::either(at)
            }
        };
        self.context.input = inherited;
        self.last_simple = (is_simple && redirects.iter().all(|redirect| redirect.descriptor != 1)).then_some(first);
        self.note_writes(is_simple.then_some(first), &redirects, at);
        if !redirects.is_empty() {
            // If one fails, the command does not run.
            flow.failed |= at;
            self.redirects(redirects, at);
            self.forget(known);
        } else if !counts {
            self.forget(known);
        }
        self.values.substitutions = outer;
        Ok(flow)
    }

    fn conditional(&mut self, branches: Vec<(List<'a>, List<'a>)>, otherwise: List<'a>, mut at: Places) -> Walked {
        let (mut after, mut test) = (Places::NONE, None);
        for (condition, body) in branches {
            test = FileTest::of_condition(&condition);
            let tested = self.nested(|walker| walker.list(condition, at))?;
            let first = self.script.steps.len();
            after |= self.nested(|walker| walker.list(body, tested.passed))?.any();
            self.note_absence(test.as_ref(), true, first, at);
            at = tested.failed;
        }
        let first = self.script.steps.len();
        after |= self.nested(|walker| walker.list(otherwise, at))?.any();
        self.note_absence(test.as_ref(), false, first, at);
        Ok(Flow::either(after))
    }

    fn repeated(&mut self, variable: Option<Word<'a>>, values: &[Word], body: List<'a>, at: Places) -> Walked {
        let (first, moves) = (self.script.steps.len(), self.moves);
        if let Some(variable) = variable {
            if let Some((name, _)) = variable.assignment() {
                // A trap may run another loop in the middle of this one.
                if self.deferred.is_empty() {
                    self.values.start_loop(name);
                }
                self.remember_any(name, values, at);
            }
            self.assign(variable, false, true);
        } else {
            self.remember_lines(&body, at);
        }
        self.nested(|walker| walker.list(body, at))?;
        if self.moves == moves {
            return Ok(Flow::either(at));
        }
        // Each iteration starts in the directory where the last one ended.
        let anywhere = at | self.visited | Places::UNKNOWN;
        self.widen(first..self.script.steps.len(), anywhere);
        Ok(Flow::either(anywhere))
    }

    /// Walks what expanding some words does, and gives their substitutions.
    fn effects(&mut self, effects: Vec<SideEffect<'a>>, span: &Range<usize>, at: Places) -> Walked<Vec<Substitution>> {
        let mut substitutions = Vec::new();
        for effect in effects {
            match effect {
                SideEffect::Runs(list) => {
                    let joint = mem::replace(&mut self.joint, Joint::Then);
                    let (span, is_pipeline) = extent(&list);
                    let captured = |walker: &mut Self| {
                        walker.context.citation.iter_mut().for_each(|(_, is_captured)| *is_captured = true);
                        walker.list(list, at)
                    };
                    self.forked(|walker| walker.nested(captured))?;
                    // In a script, `$(cd DIR && pwd)` is taken for the output of its last command.
                    substitutions.push((span, self.last_simple.filter(|_| is_pipeline || self.script_shell.is_some())));
                    self.joint = joint;
                }
                SideEffect::Evaluates(name) => self.evaluate(&name, span.clone()),
                SideEffect::Assigns { variable, surely } => self.assign(variable, false, surely),
                SideEffect::RunsValue => self.doubt(Doubt::Value, span.clone()),
            }
        }
        Ok(substitutions)
    }

    /// Walks a script that a command holds as text.
    fn quoted(&mut self, text: &str, span: Range<usize>, at: Places) -> Walked {
        self.spend(text.len())?;
        let (depth, posix) =
            if self.script_shell.is_some() { (0, false) } else { (self.context.depth, self.context.posix) };
        match parse::quoted(text, span.clone(), depth, posix) {
            Ok(list) => self.nested(|walker| {
                walker.context.quoted = true;
                walker.context.shell += 1;
                walker.list(list, at)
            }),
            Err(Fault::Syntax) => {
                self.doubt(Doubt::Syntax, span);
                Ok(Flow::either(at))
            }
            Err(Fault::Past(limit)) => Err(limit),
        }
    }
}

/// Where a list is in the command, and whether it is one pipeline.
fn extent(list: &List) -> (Range<usize>, bool) {
    let mut links = list.iter().flat_map(|chain| &chain.links);
    let first = links.next().map_or(0..0, |link| link.command.span.clone());
    let is_pipeline = list.len() == 1 && links.clone().all(|link| link.joint == Joint::Pipe);
    (first.start..links.next_back().map_or(first.end, |link| link.command.span.end), is_pipeline)
}
