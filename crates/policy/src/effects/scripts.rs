//! The project's own scripts and recipes: what their names say, and how much their steps are trusted.

use super::Impact;
use super::command::Scene;
use super::places::Place;
use crate::effect::{Effect, Effects};
use crate::paths::Location;
use crate::shell::{Action, Doubt, Trust};
use crate::sources::Unread;
use crate::text::words_of;
use crate::word::{Shape, Word};

const DEPLOYING: &[&str] = &["deploy", "redeploy", "undeploy", "publish", "unpublish"];
const SHIPPING: &[&str] = &["release", "ship", "push", "upload", "promote", "rollout", "provision", "apply"];
#[rustfmt::skip]
const RESETTING: &[&str] = &[
    "reset", "resetdb", "drop", "dropdb", "nuke", "wipe", "purge", "destroy", "teardown", "truncate", "flush", "fresh",
    "rollback", "erase", "delete",
];

/// A name that starts with one of these only tests something, as `test:release` does.
const TRYING: &[&str] =
    &["test", "tests", "check", "lint", "build", "bench", "verify", "validate", "assemble", "bundle"];

impl Scene<'_> {
    /// Adds the doubt of a step that runs a file which was not read.
    pub(super) fn judge_unread(&self, impact: &mut Impact) {
        if self.step.is_unseen && !self.step.is_in_a_file() && impact.effects.contains(Effect::Run) {
            impact.add_code("runs the project's code through a program that the hook cannot follow");
        }
        match self.script.unread.get(&self.index) {
            Some(Unread::Written) => {
                impact.add_code("runs a file that it writes first, with text that it does not show")
            }
            Some(Unread::Limit) => impact.add_hidden(
                Effects::HARMFUL,
                "runs more than Sayso reads: at most 128 scripts and recipes, 8 deep, with 256 KiB in a script, \
                 2,000 lines in a recipe, and 1 MiB or 10,000 steps in all",
            ),
            None => {}
        }
    }

    /// Takes from a step of a file the doubts and effects that are part of running the project's own code.
    pub(super) fn trust(&self, impact: &mut Impact) {
        let Some(citation) = self.step.citation.as_ref().filter(|_| self.step.is_in_a_file()) else { return };
        let is_new = citation.excerpt.trust == Trust::New;
        if impact.effects.contains(Effect::Unknown)
            && !self.runs_a_download()
            && !(is_new && self.is_unknown_code(impact))
        {
            impact.effects = (impact.effects - Effect::Unknown) | Effect::Run;
            (impact.added, impact.hidden, impact.runs_code) = (impact.added - Effect::Unknown, Effects::NONE, false);
        }
        // `export $(grep -v '^#' .env)` loads a file of credentials, and shows it to nobody.
        if citation.is_captured && !impact.effects.contains(Effect::Fetch) && !impact.effects.contains(Effect::Publish)
        {
            impact.effects = impact.effects - Effect::Secret;
        }
        // A committed program's edits in the project are its ordinary work, and may be in a function that never runs.
        let stays = |file: &Location| Place::of(file, self.site) <= Place::Project;
        if citation.excerpt.is_code && !is_new && !impact.changed.is_empty() && impact.locations().all(stays) {
            *impact = Impact::of(Effect::Run);
        }
    }

    /// Whether the step starts a program that Sayso does not know, or gives an interpreter code that was not read.
    fn is_unknown_code(&self, impact: &Impact) -> bool {
        match &self.step.action {
            Action::Run(run) => match &run.program {
                Some(record) => {
                    record.interprets && impact.runs_code && self.script.risky_environment(run).next().is_none()
                }
                None => self.script.argv(run).first().is_some_and(|program| program.known().is_some()),
            },
            Action::Opaque(doubt) => *doubt == Doubt::Syntax,
            Action::Read { .. } | Action::Write { .. } => false,
        }
    }

    /// Whether the step runs what a step just before it downloads, as in `curl URL | sh`.
    fn runs_a_download(&self) -> bool {
        const LOOKED_BACK: usize = 3;
        let (takes_text, names) = match &self.step.action {
            Action::Opaque(doubt) => (*doubt == Doubt::Script, &[][..]),
            Action::Run(run) => {
                (self.script.reading(run).is_some_and(|reading| reading.obeys_its_input()), self.script.argv(run))
            }
            Action::Read { .. } | Action::Write { .. } => return false,
        };
        let earlier = &self.script.steps[self.index.saturating_sub(LOOKED_BACK)..self.index];
        let is_file = |word: &&Word| word.text.contains(['/', '.']);
        let downloaded = |word: &Word| word.text.rsplit('/').next().is_some_and(|name| self.is_downloaded(name));
        (takes_text && earlier.iter().any(|step| self.downloads(step)))
            || names.iter().take(2).filter(is_file).any(downloaded)
    }

    /// Where a word of a file leads, on the assumption that its unknown part is a plain name in the project.
    pub(super) fn locate_in_file(&self, word: &Word, stand_in: &str) -> Location {
        let text = [word.head(), stand_in, word.tail()].concat();
        let shape = if stand_in == "*" { Shape::Glob } else { Shape::Literal };
        let unknown = word.head().len()..word.head().len() + stand_in.len();
        self.locate(&Word { shape, unknown, home: word.home, ..Word::literal(text, 0..0) })
    }

    /// Where a directory is that a step deletes with all that it holds.
    pub(super) fn locate_tree(&self, word: &Word) -> Location {
        if !self.step.is_in_a_file() || !word.is_expanded() {
            return self.locate(word);
        }
        // With no fixed part, or with an empty variable before `/*`, it could be any directory at all.
        let has_a_name = [word.head(), word.tail()].iter().any(|text| text.contains(char::is_alphanumeric));
        match has_a_name {
            true => self.locate_in_file(word, "*"),
            false => Location { uncertain: true, ..Location::default() },
        }
    }
}

/// Adds what a script, a target or a file of code is named for.
pub(super) fn judge_name(impact: &mut Impact, name: &str) {
    let words = words_of(name);
    let has = |among: &[&str]| words.iter().any(|word| among.contains(&&**word));
    let is_trial = words.first().is_some_and(|first| TRYING.contains(&&**first));
    let is_a_test = is_trial && !words.iter().any(|word| word == "and") && !has(&["build"]);
    let changes_production = has(&["prod", "production"]) && has(&["migrate", "seed", "db", "sync"]);
    if (has(DEPLOYING) && !is_a_test) || (has(SHIPPING) && (!is_trial || has(&["push"]))) || changes_production {
        impact.add(Effect::Publish, Some("is named for deploying or publishing"));
    }
    let cleans_data = has(&["clean", "clear", "down", "remove", "rm"]) && has(&["db", "database", "volumes"]);
    if (has(RESETTING) || cleans_data) && !is_trial {
        impact.add(Effect::Discard, Some("is named for resetting or deleting"));
    }
}
