//! Tells what a call does, part by part, from the catalogue and the places that the call names.

mod address;
mod awk;
mod command;
mod environment;
mod files;
mod places;
mod roles;
mod scripts;
mod secrets;
pub(crate) mod sed;
mod sql;

pub(crate) use self::places::Place;
pub use self::secrets::is_secret_variable;
pub(crate) use self::secrets::{
    credential_places, expands_a_secret, holds_credentials, is_credential, names_a_credential,
};

use self::command::Scene;
use self::scripts::Package;
use super::effect::{Effect, Effects};
use super::paths::{Location, Site};
use super::shell::Script;
use super::subject::Subject;
use super::tools::{Kind, ToolRole};

/// What one part of a call does.
#[derive(Debug, Default)]
pub(crate) struct Impact {
    pub effects: Effects,
    /// The catalogue's words for the weightiest effect that it has words for.
    says: Option<(Effect, &'static str)>,
    /// What its `unknown` could turn out to be, where that comes of a word known only at run time.
    pub hidden: Effects,
    /// Its `unknown` comes of code that it runs, and not of a gap in the catalogue.
    pub runs_code: bool,
    /// The effects that an option, or code that it is given, adds to its form's own.
    pub added: Effects,
    /// The files that it changes.
    pub changed: Vec<Location>,
    /// It would be `system` even if those files were the project's.
    pub is_system_anyway: bool,
}

impl Impact {
    fn of(effect: Effect) -> Self {
        Self { effects: effect.into(), ..Self::default() }
    }

    fn add(&mut self, effects: impl Into<Effects>, says: Option<&'static str>) {
        let effects = effects.into();
        self.is_system_anyway |= effects.contains(Effect::System);
        self.add_by_path(effects, says);
    }

    /// Adds effects that come of where a file is.
    fn add_by_path(&mut self, effects: Effects, says: Option<&'static str>) {
        self.effects |= effects;
        if let (Some(says), Some(effect)) = (says, says.and_then(|_| effects.weightiest()))
            && self.says.is_none_or(|(said, _)| said.weight() <= effect.weight())
        {
            self.says = Some((effect, says));
        }
    }

    fn add_code(&mut self, says: &'static str) {
        self.add(Effect::Unknown, Some(says));
        self.added |= Effect::Unknown;
        self.runs_code = true;
    }

    /// Adds the doubt of a run-time word that could have these effects.
    fn add_hidden(&mut self, possible: Effects, says: &'static str) {
        self.add(Effect::Unknown, Some(says));
        self.hidden |= possible - Effect::Unknown;
    }

    fn merge(&mut self, other: Self) {
        if let Some((effect, says)) = other.says {
            self.add_by_path(effect.into(), Some(says));
        }
        self.effects |= other.effects;
        self.hidden |= other.hidden;
        self.runs_code |= other.runs_code;
        self.added |= other.added;
        self.changed.extend(other.changed);
        self.is_system_anyway |= other.is_system_anyway;
    }

    /// A part that does nothing else is `read`, and one that does more is not.
    fn finished(mut self) -> Self {
        let more = self.effects - Effect::Read;
        self.effects = if more.is_empty() { Effect::Read.into() } else { more };
        self
    }

    /// One of its effects, in words that follow the part's text.
    pub fn words_for(&self, effect: Effect) -> &'static str {
        self.says.filter(|(said, _)| *said == effect).map_or(effect.summary(), |(_, says)| says)
    }
}

/// The impact of each step of a command, or of each file of a call, or else of the call.
pub(crate) fn of_call(subject: &Subject) -> Vec<Impact> {
    match subject.script {
        Some(script) => of_script(script, subject.site),
        None if subject.files.is_empty() => vec![of_tool(subject)],
        None => subject.files.iter().map(|(_, location)| of_file(subject, location).finished()).collect(),
    }
}

pub(crate) fn of_script(script: &Script, site: &Site) -> Vec<Impact> {
    let package = Package::of(site.facts);
    (0..script.steps.len())
        .map(|step| {
            let impact = Scene::new(script, step, site, &package).impact();
            // A wrapper or an assignment that does nothing of its own is not even a read.
            if impact.effects.is_empty() && script.only_leads_on(step) { impact } else { impact.finished() }
        })
        .collect()
}

fn of_tool(subject: &Subject) -> Impact {
    let tool = subject.tool;
    let has = |role| tool.has_role(role);
    let (effect, says) = match tool.kind {
        _ if has(ToolRole::Fetches)
            && subject.hosts().iter().flatten().any(|host| address::serves_credentials(host)) =>
        {
            (Effect::Secret, Some(address::SHOWS_CREDENTIALS))
        }
        _ if has(ToolRole::Fetches) || tool.answers_to("WebSearch") => (Effect::Fetch, Some("looks at the web")),
        _ if has(ToolRole::Uploads) => (Effect::Publish, Some("uploads files")),
        // A subagent's calls, and those that a skill leads to, are each judged by themselves.
        _ if has(ToolRole::StartsSubagent) || has(ToolRole::LoadsSkill) => {
            (Effect::Read, Some("changes nothing by itself"))
        }
        _ if subject.types_text() => (Effect::Unknown, Some("types into a running process")),
        Kind::Process if !has(ToolRole::Types) && !has(ToolRole::Polls) => {
            (Effect::Run, Some("stops a command of the agent's own"))
        }
        Kind::Read | Kind::Info | Kind::Process => (Effect::Read, None),
        Kind::Edit => (Effect::Unknown, Some("changes a file that it does not name")),
        Kind::Command | Kind::Unknown => (Effect::Unknown, Some("is a tool that Sayso does not know")),
    };
    let mut impact = Impact::default();
    impact.add(effect, says);
    subject.paths_in_fields.iter().for_each(|location| files::read(&mut impact, location, subject.site));
    impact
}

fn of_file(subject: &Subject, location: &Location) -> Impact {
    let mut impact = Impact::default();
    match subject.tool.kind {
        Kind::Edit => files::write(&mut impact, location.clone(), subject.site),
        _ if subject.tool.has_role(ToolRole::Lists) => {}
        Kind::Read => files::read(&mut impact, location, subject.site),
        Kind::Command | Kind::Process | Kind::Info | Kind::Unknown => impact = of_tool(subject),
    }
    impact
}
