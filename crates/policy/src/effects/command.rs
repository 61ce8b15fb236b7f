//! The effects of one step of a command.

use std::borrow::Cow;

use super::places::{Place, holds_programs, is_a_skill};
use super::{Impact, address, files, scripts, signals};
use crate::catalogue::{Inside, Program, Reader, Reading, WordRole};
use crate::effect::{Effect, Effects};
use crate::paths::{Location, Site};
use crate::shell::{Action, Doubt, Input, Need, PIPE, Run, Script, Step, find};
use crate::word::{Shape, Word};

/// The most programs that one command is followed through, as from `python` to `manage.py`.
const MAX_DEPTH: usize = 3;

/// How many steps before one are searched for what made the file that it runs.
const LOOKED_BACK: usize = 8;

/// One step, with the context that it is judged in.
#[derive(Clone)]
pub(super) struct Scene<'s> {
    pub script: &'s Script<'s>,
    pub index: usize,
    pub step: &'s Step,
    pub site: &'s Site<'s>,
    /// The directories that an option has moved the program to. `None` is one that only run time tells.
    moved: Option<Vec<Option<String>>>,
    /// How many files of code lie between the step's program and the one being judged.
    pub depth: usize,
}

impl<'s> Scene<'s> {
    pub fn new(script: &'s Script<'s>, index: usize, site: &'s Site<'s>) -> Self {
        Self { script, index, step: &script.steps[index], site, moved: None, depth: 0 }
    }

    /// Whether the step runs only if this file does not exist.
    pub(super) fn is_absent(&self, file: &Location) -> bool {
        let absent = self.step.absent_file.map(|word| self.locate(&self.script.words(word..word + 1)[0]));
        absent.is_some_and(|absent| !absent.uncertain && !file.uncertain && absent.forms == file.forms)
    }

    pub fn impact(&self) -> Impact {
        let mut impact = Impact::default();
        let each = |word: &usize| self.script.values(*word).iter().map(|value| self.locate(value));
        match &self.step.action {
            Action::Run(run) => {
                self.judge_run(&mut impact, run);
                signals::lift_own(&mut impact, self.script, self.index, self.site);
                files::lift_harmless_discard(&mut impact, self.script, self.step, self.site);
            }
            Action::Write { target, .. } if self.script.appended.binary_search(target).is_ok() => {
                each(target).for_each(|file| files::write(&mut impact, file, self.site))
            }
            Action::Write { target, .. } => {
                for file in each(target) {
                    let change = if self.is_absent(&file) { files::write } else { files::overwrite };
                    change(&mut impact, file, self.site);
                }
            }
            Action::Read { source, held: false } => {
                each(source).for_each(|file| files::read(&mut impact, &file, self.site))
            }
            Action::Read { held: true, .. } | Action::Opaque(Doubt::Splitting) => {}
            Action::Opaque(Doubt::Option) => impact.add(Effect::Unknown, Some(UNKNOWN_WORD)),
            Action::Opaque(_) => impact.add_code("cannot be read before it runs"),
        }
        if self.step.inside == Inside::Remote {
            move_to_another_machine(&mut impact);
        }
        self.trust(&mut impact);
        self.judge_unread(&mut impact);
        impact
    }

    fn judge_run(&self, impact: &mut Impact, run: &Run) {
        if let Some(program) = self.script.argv(run).first() {
            let may_be_script = self.script.may_be_scripts.binary_search(&self.index).is_ok();
            if may_be_script && run.program.is_none() {
                // The step before it has judged it as a script.
                return impact.add(Effect::Run, None);
            }
            if self.is_filler(program) && run.words.len() > 1 {
                return;
            }
            match self.script.followed(run.words.start + 1..run.own_end) {
                Some(lists) => lists.iter().for_each(|arguments| self.judge_program(impact, run, program, arguments)),
                None => self.judge_program(impact, run, program, self.script.arguments(run)),
            }
        }
        if impact.effects.contains(Effect::Run) {
            self.judge_target(impact, run);
        }
        if !run.environment.is_empty() {
            self.judge_environment(impact, run);
        }
    }

    /// Whether it is a word of the runner before it, such as the `proxy` of `rtk proxy`. Rules take that for a program
    /// too.
    fn is_filler(&self, program: &Word) -> bool {
        let runner = self
            .index
            .checked_sub(1)
            .filter(|before| self.script.wraps(*before))
            .map(|before| &self.script.steps[before].action);
        let Some(Action::Run(runner)) = runner else { return false };
        runner
            .record()
            .and_then(|record| record.wraps.as_ref())
            .is_some_and(|wrapper| wrapper.fillers.has(&program.text))
    }

    fn judge_program(&self, impact: &mut Impact, run: &Run, program: &Word, arguments: &[Word]) {
        // A runner may be given a file of code, as in `uv run main.py`.
        let is_file =
            self.step.delegated && [".py", ".js", ".mjs", ".ts", ".rb"].iter().any(|end| program.text.ends_with(end));
        if is_file || program.text.contains('/') || program.known().is_none() {
            self.judge_path(impact, program, run.record(), arguments);
        } else if let Some(record) = run.record() {
            self.judge_by_record(impact, record, arguments);
        } else if !self.script.functions.contains(&program.text) {
            // A function's body has steps of its own.
            impact.add(Effect::Unknown, Some("starts a program that Sayso does not know"));
        }
        let wraps = self.script.wraps(self.index);
        let is_alone = run.own_end == run.words.end && run.need != Need::Nothing && !wraps;
        if let Some(wrapper) = run.record().and_then(|record| record.wraps.as_ref()).filter(|_| is_alone) {
            let asks_for_help = arguments.iter().any(|word| word.is("--help") || word.is("--version"));
            impact.add(if asks_for_help { Effects::NONE } else { wrapper.alone }, None);
        }
    }

    /// Judges a file that is run, as a program or by an interpreter.
    pub(super) fn judge_path(&self, impact: &mut Impact, file: &Word, record: Option<&Program>, arguments: &[Word]) {
        let location = self.locate(file);
        if !location.uncertain && !location.forms.is_empty() && location.forms.iter().all(|path| names_the_system(path))
        {
            return impact.add(Effect::Read, None);
        }
        // The last form is the path as it is written. A virtual environment's programs are links that lead out of it.
        let written = location.forms.last().map_or("", String::as_str);
        let (directory, name) = written.rsplit_once('/').unwrap_or_default();
        let is_installed = holds_programs(directory) && record.is_some();
        let place = if is_installed && !location.uncertain {
            Place::of_path(written, self.site)
        } else {
            Place::of(&location, self.site)
        };
        // After `cd /tmp;` the file may be in either place, and the temporary one is the less trusted.
        let may_be_temporary = || location.forms.iter().any(|path| Place::of_path(path, self.site) == Place::Temporary);
        let place =
            if place == Place::Project && !is_installed && may_be_temporary() { Place::Temporary } else { place };
        match place {
            _ if address::is_remote(file) => impact.add_code("runs code from another machine"),
            Place::Project if self.is_downloaded(name) => impact.add_code("runs a file that it has just downloaded"),
            Place::Project => impact.add(Effect::Run, None),
            Place::Beyond if is_installed => {}
            // Its text has become steps of their own.
            Place::Temporary if self.script.read_files.contains(&self.index) && !self.is_downloaded(name) => {
                impact.add(Effect::Run, None)
            }
            Place::Temporary if self.is_built(&location) => impact.add(Effect::Run, None),
            Place::Beyond if location.forms.iter().all(|path| is_a_skill(path, self.site)) => {
                impact.add(Effect::Run, None)
            }
            _ => impact.add_code("runs code that is not the project's"),
        }
        match record {
            Some(record) => self.judge_by_record(impact, record, arguments),
            None => {
                scripts::judge_name(impact, name);
                let subcommand = arguments.first().and_then(Word::known).filter(|word| !word.contains(['/', '.', ' ']));
                scripts::judge_name(impact, subcommand.unwrap_or_default());
            }
        }
    }

    /// Judges a file of code that an interpreter is given.
    pub(super) fn judge_file_of_code(&self, impact: &mut Impact, file: &Word, arguments: &[Word]) {
        let record = file.program().and_then(|name| self.site.catalogue.program(&name));
        let record = record.filter(|_| self.depth < MAX_DEPTH).map(|record| &**record);
        Self { depth: self.depth + 1, ..self.clone() }.judge_path(impact, file, record, arguments);
    }

    /// Whether a step shortly before this one fetches an address and names this file.
    pub(super) fn is_downloaded(&self, name: &str) -> bool {
        let earlier = &self.script.steps[self.index.saturating_sub(LOOKED_BACK)..self.index];
        let words = || earlier.iter().flat_map(|step| self.script.words_of(step));
        words().any(|word| word.text.rsplit('/').next() == Some(name))
            && earlier.iter().any(|step| self.downloads(step))
    }

    /// Whether the last step to name this file builds it from the project's code, as `go build -o FILE .` does.
    fn is_built(&self, file: &Location) -> bool {
        let is_the_file = |scene: &Scene, word: &Word| !file.uncertain && scene.locate(word).forms == file.forms;
        let earlier = (self.index.saturating_sub(LOOKED_BACK)..self.index).rev();
        let mut scenes = earlier.map(|index| Scene::new(self.script, index, self.site));
        let names_it = |scene: &Scene| self.script.words_of(scene.step).iter().any(|word| is_the_file(scene, word));
        let Some(builder) = scenes.find(names_it) else { return false };
        let Action::Run(run) = &builder.step.action else { return false };
        let is_in_project = |word: &Word| Place::of(&builder.locate(word), self.site) == Place::Project;
        self.script.reading(run).is_some_and(|reading| {
            reading.form.effects == Effect::Run.into()
                && run.input == Input::Nothing
                && builder.moved_by(&reading).is_none()
                && is_in_project(&Word::literal(".", 0..0))
                && reading.operands().all(|source| is_in_project(&source.word))
                && reading.with_role(WordRole::Write).any(|output| is_the_file(&builder, &output.word))
        })
    }

    pub(super) fn downloads(&self, step: &Step) -> bool {
        match &step.action {
            Action::Run(run) => self.script.reading(run).is_some_and(|reading| {
                reading.with_role(WordRole::Url).next().is_some() && !reading.talks_only_to_loopback()
            }),
            Action::Read { .. } | Action::Write { .. } | Action::Opaque(_) => false,
        }
    }

    fn judge_by_record(&self, impact: &mut Impact, record: &Program, arguments: &[Word]) {
        for addition in self.site.catalogue.additions_to(record) {
            let mut added = Impact::default();
            self.judge_by_record(&mut added, addition, arguments);
            impact.add_harm_of(&added);
        }
        let is_find = record.reader == Some(Reader::Find);
        let own = if is_find { Cow::Owned(find::own_arguments(arguments)) } else { Cow::Borrowed(arguments) };
        let reading = Reading::before_a_command(record, &own, record.wraps.is_some() && self.script.wraps(self.index));
        if reading.is_help {
            return;
        }
        let moved = self.moved_by(&reading);
        let scene = moved.as_ref().unwrap_or(self);
        scene.judge_form(impact, &reading);
        scene.judge_values(impact, &reading);
        if reading.with_role(WordRole::Process).next().is_some() && signals::names_a_group(arguments) {
            impact.add(Effect::System, Some("signals a group of processes"));
        }
        if is_find && find::deletes(&own) {
            let anywhere = || vec![Location { uncertain: true, ..Location::default() }];
            let found = find::found(arguments)
                .map_or_else(anywhere, |paths| paths.iter().map(|path| self.locate(path)).collect());
            found.into_iter().for_each(|path| files::delete(impact, path, false, self.site));
            impact.added |= impact.effects;
        }
    }

    fn judge_form(&self, impact: &mut Impact, reading: &Reading) {
        let is_local = reading.talks_only_to_loopback();
        let kept = |effects: Effects| match (reading.is_dry_run, is_local) {
            (true, _) => effects & Effect::Unknown,
            (false, true) if effects.contains(Effect::Publish) => {
                effects - Effect::Publish - Effect::Discard - Effect::Secret
            }
            (false, _) => effects,
        };
        if reading.outcomes.iter().all(|outcome| outcome.becomes.is_none()) {
            self.add_here(impact, kept(reading.form.effects), reading.form.says.as_deref());
        }
        for outcome in &reading.outcomes {
            let effects = kept(outcome.adds | outcome.becomes.unwrap_or_default());
            self.add_here(impact, effects, outcome.says.as_deref());
            impact.added |= effects;
            impact.runs_code |= effects.contains(Effect::Unknown);
        }
        if reading.has_unknown_word {
            impact.add(Effect::Unknown, Some(UNKNOWN_WORD));
        }
        if !reading.hidden.is_empty() {
            impact
                .add_hidden(reading.hidden, "has a word that is only known at run time, and could change what it does");
        }
    }

    /// Adds a form's effects, as they are in the directories where it works.
    pub(super) fn add_here(&self, impact: &mut Impact, effects: Effects, says: Option<&str>) {
        const CHANGES: Effects = Effects::of(&[Effect::Edit, Effect::Install]);
        let depends_on_place = !(effects & (CHANGES | Effect::Run)).is_empty() && self.step.inside != Inside::Container;
        if !depends_on_place || Place::of(&self.locate(&Word::literal(".", 0..0)), self.site) <= Place::Project {
            return impact.add(effects, says);
        }
        let rest = effects - CHANGES - Effect::Run;
        impact.add(rest, says.filter(|_| !rest.are_ordinary()));
        if !(effects & CHANGES).is_empty() {
            impact.add(Effect::System, Some("changes files in a directory that may not be the project's"));
        }
        let is_a_neighbour = |directory: Option<&str>| {
            directory.is_some_and(|path| self.site.in_project(path) || self.site.is_beside_project(path))
        };
        if effects.contains(Effect::Run) && self.directories().all(is_a_neighbour) {
            impact.add(Effect::Run, Some("runs the code of a checkout next to the project"));
        } else if effects.contains(Effect::Run) {
            impact.add(Effect::Unknown, Some("runs code in a directory that may not be the project's"));
        }
    }

    fn moved_by(&self, reading: &Reading) -> Option<Self> {
        let mut moves = reading.with_role(WordRole::Directory).peekable();
        moves.peek()?;
        let mut directories: Vec<Option<String>> = self.directories().map(|path| path.map(str::to_owned)).collect();
        for value in moves {
            // As with `cd`, a directory that a script does not spell out is taken to be near where it began.
            if self.step.is_in_a_file() && value.word.is_expanded() {
                continue;
            }
            let reach = |from: &Option<String>| {
                self.site.directory(from.as_deref(), &value.word).filter(|_| !value.word.is_expanded())
            };
            directories = directories.iter().map(reach).collect();
        }
        Some(Self { moved: Some(directories), ..self.clone() })
    }

    fn directories(&self) -> impl Iterator<Item = Option<&str>> {
        let own = self.moved.is_none().then(|| self.script.directories(self.step, self.site));
        own.into_iter().flatten().chain(self.moved.iter().flatten().map(Option::as_deref))
    }

    /// Where a word leads. A glob stays where its fixed text is.
    pub(super) fn locate(&self, word: &Word) -> Location {
        if self.step.is_in_a_file() && (word.is_expanded() || word.text == "…") && word.known().is_none() {
            return self.locate_in_file(word, "…");
        }
        let mut location = self.site.locate_word(word, &word.text, self.directories());
        // A runner puts paths in for `{}`, and braces that are not spelled out may hold a `..`.
        let is_filled_in = self.step.delegated && word.text.contains('{');
        let hides_a_path = word.shape != Shape::Literal && word.text.contains('{') && word.text.contains("../");
        let is_glob = word.shape == Shape::Glob && !word.is_expanded() && (word.home || !word.text.starts_with('~'));
        if is_glob || word.text == PIPE {
            location.uncertain =
                !word.text.starts_with(['/', '~']) && self.directories().any(|directory| directory.is_none());
        }
        location.uncertain |= is_filled_in || hides_a_path;
        location
    }
}

const UNKNOWN_WORD: &str = "has an option or a subcommand that Sayso does not know";

/// Nothing on another machine is in the project, and a change there is to something shared.
fn move_to_another_machine(impact: &mut Impact) {
    const CHANGES: Effects = Effects::of(&[Effect::Edit, Effect::Install, Effect::System, Effect::Discard]);
    let here = impact.effects;
    impact.effects = here - (CHANGES - Effect::Discard) - Effect::Run;
    impact.changed.clear();
    if !(here & CHANGES).is_empty() {
        impact.add(Effect::Publish, Some("changes another machine"));
    }
    if here.contains(Effect::Run) {
        impact.add_code("runs code on another machine");
    }
}

/// Whether a file is one of those that say which system this is, as os-release(5) does. They only set variables.
fn names_the_system(path: &str) -> bool {
    matches!(path.rsplit_once('/'), Some(("/etc" | "/usr/lib", name)) if name.ends_with("-release"))
}
