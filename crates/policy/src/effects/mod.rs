//! Tells what a call does, part by part, from the catalogue and the places that the call names.

mod address;
mod awk;
mod command;
mod databases;
mod environment;
mod files;
pub(crate) mod mcp;
mod perl;
mod places;
mod roles;
mod scripts;
mod search;
mod secrets;
pub(crate) mod sed;
mod signals;
mod sql;
mod tools;
mod worth;

pub(crate) use self::address::is_loopback;
pub(crate) use self::databases::{database_files, database_host};
pub use self::files::Touch;
pub(crate) use self::files::{Changed, stake_key};
pub(crate) use self::places::{Place, is_a_skill};
pub use self::search::Search;
pub(crate) use self::search::{search_of_step, search_of_tool};
pub use self::secrets::is_secret_variable;
pub(crate) use self::secrets::{
    credential_places, expands_a_secret, holds_credentials, is_credential, names_a_credential,
};
pub(crate) use self::signals::signalled;
pub(crate) use self::tools::{of_file, of_tool};
pub(crate) use self::worth::worth;
pub use self::worth::{Remade, Worth};

use std::borrow::Cow;

use self::command::Scene;
use crate::effect::{Effect, Effects};
use crate::paths::Site;
use crate::shell::Script;
use crate::text::visible;

/// What one part of a call does.
#[derive(Debug, Default)]
pub(crate) struct Impact {
    pub effects: Effects,
    /// The catalogue's words for the most serious effect that it has words for.
    says: Option<(Effect, String)>,
    /// The effects that its `unknown` could turn out to be, if a run-time word causes it.
    pub hidden: Effects,
    /// Its `unknown` is caused by code that it runs, and not by a gap in the catalogue.
    pub runs_code: bool,
    /// The effects that an option, or code that it is given, adds to its form's own.
    pub added: Effects,
    /// The files that it changes.
    pub changed: Vec<Changed>,
    /// Its effects that do not follow from the location of one of those files.
    pub unnamed: Effects,
    /// It would be `system` even if those files were the project's.
    pub is_system_anyway: bool,
    /// The host of its database, if that is the cause of its `publish`.
    pub database: Option<String>,
    /// It runs no code, and only signals processes that it could not see from a sandbox.
    pub needs_no_sandbox: bool,
}

impl Impact {
    fn of(effect: Effect) -> Self {
        Self { effects: effect.into(), unnamed: effect.into(), ..Self::default() }
    }

    fn add(&mut self, effects: impl Into<Effects>, says: Option<&str>) {
        let effects = effects.into();
        self.is_system_anyway |= effects.contains(Effect::System);
        self.unnamed |= effects;
        self.add_by_path(effects, says);
    }

    /// Adds effects that follow from a file's location.
    fn add_by_path(&mut self, effects: Effects, says: Option<&str>) {
        self.effects |= effects;
        if let (Some(says), Some(effect)) = (says, says.and_then(|_| effects.most_serious()))
            && self.says.as_ref().is_none_or(|(said, _)| said.weight() <= effect.weight())
        {
            self.says = Some((effect, says.to_owned()));
        }
    }

    fn add_code(&mut self, says: &'static str) {
        self.add(Effect::Unknown, Some(says));
        self.added |= Effect::Unknown;
        self.runs_code = true;
    }

    /// Adds `unknown` for a run-time word that could have these effects.
    fn add_hidden(&mut self, possible: Effects, says: &'static str) {
        self.add(Effect::Unknown, Some(says));
        self.hidden |= possible - Effect::Unknown;
    }

    /// Adds the harmful effects that a team's record finds in a call that Sayso's own record describes too.
    fn add_harm_of(&mut self, other: &Self) {
        for effect in (other.effects & Effects::HARMFUL).iter() {
            self.add(effect, Some(&other.words_for(effect)));
        }
        self.added |= other.added & Effects::HARMFUL;
    }

    fn merge(&mut self, other: Self) {
        if let Some((effect, says)) = other.says {
            self.add_by_path(effect.into(), Some(&says));
        }
        self.effects |= other.effects;
        self.hidden |= other.hidden;
        self.runs_code |= other.runs_code;
        self.added |= other.added;
        self.changed.extend(other.changed);
        self.unnamed |= other.unnamed;
        self.is_system_anyway |= other.is_system_anyway;
    }

    /// Sets `read` on a part that has no other effect, and removes it from any other part.
    fn finished(mut self) -> Self {
        let more = self.effects - Effect::Read;
        self.effects = if more.is_empty() { Effect::Read.into() } else { more };
        self
    }

    /// One of its effects, in words that follow the part's text.
    pub fn words_for(&self, effect: Effect) -> Cow<'_, str> {
        if let Some(host) = self.database.as_ref().filter(|_| effect == Effect::Publish) {
            return format!("is aimed at the database on {}", visible(host)).into();
        }
        self.says.as_ref().filter(|(said, _)| *said == effect).map_or(effect.summary(), |(_, says)| &**says).into()
    }
}

pub(crate) fn of_script(script: &Script, site: &Site) -> Vec<Impact> {
    let mut chosen = databases::Chosen::default();
    (0..script.steps.len())
        .map(|step| {
            let scene = Scene::new(script, step, site);
            let mut impact = scene.impact();
            scene.judge_database(&mut impact, &mut chosen);
            if !site.facts.exposed.is_empty()
                && search_of_step(script, step, &impact, site)
                    .is_some_and(|search| site.facts.exposed.iter().any(|file| search.may_read(file)))
            {
                impact.add(Effect::Secret, Some(search::EXPOSES));
            }
            if script.steps[step].citation.is_some() {
                // The step that runs the file has an effect already, so a mere read in the file adds none.
                return Impact { effects: impact.effects - Effect::Read, ..impact };
            }
            // A wrapper or an assignment that does nothing of its own is not even a read.
            if impact.effects.is_empty() && script.only_leads_on(step) { impact } else { impact.finished() }
        })
        .collect()
}
