//! Which files a call can change, and what it discards, for the journal that saves them and weighs what is at stake.

use crate::call::{Call, Facts};
use crate::catalogue::{Catalogue, WordRole};
use crate::effect::{Effect, Effects};
use crate::effects::{Changed, Impact, Place, Touch, Worth, stake_key, worth};
use crate::families::{Kind, ToolRole};
use crate::git::{GitDiscard, GitUse};
use crate::paths::{Site, is_real};
use crate::shell::{Action, Script, Step};
use crate::subject::Subject;
use crate::word::Word;

/// These change no file.
const LOOKS: Effects = Effects::of(&[Effect::Read, Effect::Secret]);

/// All that a call can change.
#[derive(Debug, Clone, Default)]
pub struct Footprint {
    /// The files that it names.
    pub targets: Vec<Target>,
    /// It can change files that it does not name.
    pub is_open: bool,
    /// It may leave a process running.
    pub has_background: bool,
    /// What it discards, besides its targets.
    pub discards: Vec<Discard>,
}

/// A file or directory that a call changes.
#[derive(Debug, Clone)]
pub struct Target {
    /// Absolute. It is also the target's key in [`Facts::stakes`].
    pub path: String,
    /// The shell matches it against files.
    pub is_glob: bool,
    /// What the call does to it.
    pub touch: Touch,
    /// The files that are copied or moved into it, if it is a directory. They may be globs.
    pub sources: Vec<String>,
    /// What its name says of it.
    pub worth: Worth,
    /// It is in the project, and not in git's own directory.
    pub is_in_project: bool,
    /// The call has the effect `discard` on its account.
    pub is_discarded: bool,
    /// No earlier step could put work there, so what the disk holds now is what the step would find.
    pub may_be_harmless: bool,
}

/// A step that discards something other than the files that it names.
#[derive(Debug, Clone)]
pub enum Discard {
    /// A git command that changes a repository on this machine.
    Git {
        /// Its key in [`Facts::stakes`].
        key: String,
        /// Where git runs.
        directory: String,
        /// What it discards, if its words tell that exactly.
        form: Option<GitDiscard>,
        /// No earlier step could add to that.
        may_be_harmless: bool,
    },
    /// Something on another machine, in a container or a database server, at a path that only run time tells, or whatever
    /// a program with no record may discard.
    Elsewhere,
}

/// Tells what files are worth, by their names and places.
pub struct Appraiser<'a>(Site<'a>);

impl<'a> Appraiser<'a> {
    /// For the project that these facts are about.
    pub fn new(facts: &'a Facts) -> Self {
        Self(Site::new(&Call::default(), facts, &[]))
    }

    /// The worth of the file at an absolute path.
    pub fn worth(&self, path: &str) -> Worth {
        worth(path, &self.0)
    }
}

/// What a call can change. One that cannot be read can change anything.
pub fn footprint(call: &Call, facts: &Facts) -> Footprint {
    let found = Subject::inspect(call, facts, Catalogue::BUILT_IN, |subject| {
        Some(subject.script.map_or_else(|| of_tool(subject), |script| of_script(script, subject)))
    });
    let mut footprint = found.unwrap_or_else(|| Footprint { is_open: true, ..Footprint::default() });
    footprint.has_background |= call.has_role(ToolRole::RunsInBackground)
        || ["run_in_background", "is_background"].iter().any(|field| call.input[field] == true);
    footprint
}

fn of_tool(subject: &Subject) -> Footprint {
    let mut footprint = Footprint::default();
    for impact in subject.impacts() {
        footprint.is_open |= subject.tool.kind != Kind::Info && !(impact.unnamed - LOOKS).is_empty();
        impact.changed.iter().for_each(|changed| footprint.add(changed, true, false, subject.site));
        footprint.discards.extend(impact.unnamed.contains(Effect::Discard).then_some(Discard::Elsewhere));
    }
    footprint
}

fn of_script(script: &Script, subject: &Subject) -> Footprint {
    let mut footprint = Footprint { has_background: script.has_background, ..Footprint::default() };
    let mut earlier = Earlier::default();
    for (step, impact) in script.steps.iter().zip(subject.impacts()) {
        let (program, git) = match &step.action {
            Action::Run(run) => (run.record(), GitUse::of(script, step, subject.site)),
            Action::Read { .. } | Action::Write { .. } | Action::Opaque(_) => (None, None),
        };
        let is_exact =
            matches!(step.action, Action::Write { .. }) || program.is_some_and(|program| program.only_operands);
        let unnamed = impact.unnamed - LOOKS - if is_exact { Effects::HARMFUL | Effect::Edit } else { Effects::NONE };
        footprint.is_open |= !unnamed.is_empty() || (!is_exact && !impact.changed.is_empty());

        // With such a program, or with SQL for a file, whatever is discarded is among the files that it names.
        let is_in_files = step.is_here() && !impact.changed.is_empty() && (is_exact || names_a_database(script, step));
        let discards = impact.unnamed.contains(Effect::Discard) && impact.effects.contains(Effect::Discard);
        for changed in impact.changed.iter().filter(|_| step.is_here()) {
            footprint.add(changed, !earlier.has_moved_files, discards && is_in_files, subject.site);
        }
        let form = git.as_ref().filter(|_| impact.unnamed.contains(Effect::Discard)).and_then(GitUse::discard);
        let is_local = step.is_here() && !impact.effects.contains(Effect::Publish);
        match git.as_ref().zip(stake_key(script, step, subject.site)) {
            Some((git, key)) if discards && is_local => footprint.discards.push(Discard::Git {
                key,
                directory: git.directory.clone(),
                may_be_harmless: earlier.leaves_alone(form.as_ref()),
                form: form.clone(),
            }),
            _ if (discards && !is_in_files) || (impact.effects.contains(Effect::Discard) && !step.is_here()) => {
                footprint.discards.push(Discard::Elsewhere);
            }
            _ if may_be_taught(script, step, impact) => footprint.discards.push(Discard::Elsewhere),
            _ => {}
        }
        earlier.add(impact, git.as_ref(), form.as_ref());
    }
    footprint
}

/// Whether a team's record, which only the gate has, could say that a step discards something.
fn may_be_taught(script: &Script, step: &Step, impact: &Impact) -> bool {
    let Action::Run(run) = &step.action else { return false };
    let is_a_stranger = |program: &Word| run.program.is_none() && !script.functions.contains(&program.text);
    impact.effects.contains(Effect::Unknown) || script.argv(run).first().is_some_and(is_a_stranger)
}

fn names_a_database(script: &Script, step: &Step) -> bool {
    let Action::Run(run) = &step.action else { return false };
    script.reading(run).is_some_and(|reading| reading.with_role(WordRole::Database).next().is_some())
}

impl Footprint {
    fn add(&mut self, changed: &Changed, may_be_harmless: bool, is_discarded: bool, site: &Site) {
        let Changed { location, touch, sources, .. } = changed;
        let is_discarded = is_discarded || changed.is_discarded;
        if location.uncertain || !location.forms.iter().all(|path| is_real(path)) {
            self.is_open = true;
            return self.discards.extend(is_discarded.then_some(Discard::Elsewhere));
        }
        self.targets.extend(location.forms.iter().map(|path| Target {
            path: path.clone(),
            is_glob: location.glob,
            touch: *touch,
            sources: sources.clone(),
            worth: worth(path, site),
            is_in_project: Place::of_path(path, site) == Place::Project,
            is_discarded,
            may_be_harmless,
        }));
    }
}

/// What the steps so far may have done to what a later step would discard.
#[derive(Default)]
struct Earlier {
    has_moved_files: bool,
    may_have_changed_files: bool,
    may_have_committed: bool,
}

impl Earlier {
    fn add(&mut self, impact: &Impact, git: Option<&GitUse>, form: Option<&GitDiscard>) {
        let is_git = |subcommands: &[&str]| git.is_some_and(|git| subcommands.contains(&&*git.subcommand));
        let only_removes = matches!(form, Some(GitDiscard::Checkout { source: None, .. } | GitDiscard::Clean { .. }));
        let changes = !(impact.effects - LOOKS).is_empty() && !only_removes;
        self.has_moved_files |=
            impact.changed.iter().any(|changed| changed.touch == Touch::Move) || (changes && is_git(&["mv", "stash"]));
        self.may_have_changed_files |= changes;
        self.may_have_committed |= changes && !is_git(&["checkout", "switch", "fetch", "pull"]);
    }

    const fn leaves_alone(&self, form: Option<&GitDiscard>) -> bool {
        if matches!(form, Some(GitDiscard::Branches(_))) {
            !self.may_have_committed
        } else {
            !self.may_have_changed_files
        }
    }
}
