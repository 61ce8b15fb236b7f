//! The project's own scripts and targets, which are judged by their names and, in `package.json`, by their text.

use std::cell::{Cell, OnceCell};

use serde_json::Value;

use super::Impact;
use super::command::Scene;
use crate::call::{Facts, PACKAGE_FILE};
use crate::effect::{Effect, Effects};
use crate::jsonc::read_settings;
use crate::paths::Site;
use crate::shell::Script;
use crate::word::Word;

/// The most scripts that one call is followed through, and the longest.
const MAX_SCRIPTS: usize = 64;
const MAX_LENGTH: usize = 8 * 1024;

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

/// The scripts of the package that a call is made in.
pub(super) struct Package<'a> {
    text: Option<&'a String>,
    scripts: OnceCell<Value>,
    followed: Cell<usize>,
}

impl<'a> Package<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        Self { text: facts.files.get(PACKAGE_FILE), scripts: OnceCell::new(), followed: Cell::new(0) }
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        // Bun takes comments in the file, and no package manager runs the scripts of one that is otherwise not valid.
        let read = || read_settings(self.text?).ok()?.shift_remove("scripts");
        self.scripts.get_or_init(|| read().unwrap_or_default()).get(name)?.as_str()
    }

    /// Adds what a script does, with those that run before and after it.
    pub fn run(&self, impact: &mut Impact, name: &str, arguments: &[Word], site: &Site) {
        if self.text.is_none() {
            return;
        }
        for (name, arguments) in [(&*format!("pre{name}"), &[][..]), (name, arguments), (&format!("post{name}"), &[])] {
            if let Some(text) = self.script(name) {
                impact.merge(self.impact_of(&with_arguments(text, arguments), site));
            }
        }
    }

    fn impact_of(&self, text: &str, site: &Site) -> Impact {
        let has_room = self.followed.replace(self.followed.get() + 1) < MAX_SCRIPTS && text.len() <= MAX_LENGTH;
        let mut whole = Impact::of(Effect::Run);
        let Some(script) = has_room.then(|| Script::read(text, site).ok()).flatten() else {
            whole.add_hidden(Effects::HARMFUL, "runs scripts that are too many or too long to follow");
            return whole;
        };
        for step in 0..script.steps.len() {
            let part = Scene::new(&script, step, site, self).impact();
            // What cannot be told of the project's own script is still the project's own code.
            let is_past_limit = self.followed.get() > MAX_SCRIPTS;
            let effects = if is_past_limit { part.effects } else { part.effects - Effect::Unknown };
            let says = part.says.filter(|(effect, _)| effects.contains(*effect));
            whole.merge(Impact {
                effects,
                says,
                changed: part.changed,
                is_system_anyway: part.is_system_anyway,
                ..Impact::default()
            });
        }
        whole
    }
}

fn with_arguments(script: &str, arguments: &[Word]) -> String {
    let quoted = |word: &Word| {
        word.known().map_or_else(|| " \"$1\"".into(), |text| format!(" '{}'", text.replace('\'', "'\\''")))
    };
    [script.to_owned()].into_iter().chain(arguments.iter().map(quoted)).collect()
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

/// The words of `db:reset` or `publishToMaven`, in lower case.
pub(super) fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len());
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
        previous = character;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
