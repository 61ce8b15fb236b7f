//! The effects of reading, writing and deleting a file: by where it is, what it is called, and what is at stake.

use super::Impact;
use super::places::{Place, inside_temporary, matches_others_files};
use super::secrets::is_credential;
use super::worth::{file_name, is_data, is_leftover, is_remade};
use crate::call::Stake;
use crate::effect::Effect;
use crate::paths::{Location, Site, beneath, segments};
use crate::shell::{Action, Script, Step};
use crate::wildcard::is_glob;

/// What a call does to a file that it changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    /// It makes, edits or adds to the file.
    Modify,
    /// It writes the file anew.
    Replace,
    /// It moves the file elsewhere.
    Move,
    /// It deletes or empties the file.
    Delete,
}

/// A file that a part of a call changes.
#[derive(Debug, Clone)]
pub(crate) struct Changed {
    pub location: Location,
    pub touch: Touch,
    /// The paths that are copied or moved into it, if it is a directory and they are all known.
    pub sources: Vec<String>,
    /// The part has the effect `discard` on its account.
    pub is_discarded: bool,
}

impl Impact {
    /// Where the files are that it changes.
    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        self.changed.iter().map(|changed| &changed.location)
    }
}

const UNSAVED: &str = "destroys a file that cannot be saved for undo";

/// Extensions that a file has and a directory hardly ever does.
#[rustfmt::skip]
const FILE_EXTENSIONS: &[&str] = &[
    "ts", "tsx", "jsx", "mjs", "json", "md", "txt", "py", "go", "rs", "rb", "java", "c", "h", "css", "html", "yml", "yaml",
    "toml", "sh", "png", "zip", "tgz", "gz",
];

pub(super) fn read(impact: &mut Impact, location: &Location, site: &Site) {
    if location.forms.iter().any(|path| is_credential(path, site)) {
        impact.add(Effect::Secret, Some("reads a file that holds credentials"));
    } else if location.uncertain {
        impact.add_hidden(Effect::Secret.into(), "reads a file that is only known at run time");
    }
}

pub(super) fn write(impact: &mut Impact, location: Location, site: &Site) {
    change(impact, location, Touch::Modify, Vec::new(), None, site);
}

pub(super) fn move_away(impact: &mut Impact, location: Location, site: &Site) {
    change(impact, location, Touch::Move, Vec::new(), None, site);
}

/// Writes a file anew, as a tool or a copy does. Only a stake shows that this loses anything, as the file is often new.
pub(super) fn replace(impact: &mut Impact, location: Location, sources: Vec<String>, site: &Site) {
    let loss = stake(&location, site).and_then(loss_by_overwriting);
    change(impact, location, Touch::Replace, sources, loss, site);
}

/// Writes a file anew by a redirection. Without a stake, a file of data is taken to exist.
pub(super) fn overwrite(impact: &mut Impact, location: Location, site: &Site) {
    let is_data = Place::of(&location, site) == Place::Project && location.forms.iter().any(|path| is_data(path, site));
    let by_name = is_data.then_some("overwrites a file that git is unlikely to have a copy of");
    let loss = stake(&location, site).map_or(by_name, loss_by_overwriting);
    change(impact, location, Touch::Replace, Vec::new(), loss, site);
}

/// With `tree`, a directory goes with all that it holds.
pub(super) fn delete(impact: &mut Impact, location: Location, tree: bool, site: &Site) {
    let by_name = |tree| location.forms.iter().find_map(|path| loss_in_project(path, tree, site));
    let loss = match Place::of(&location, site) {
        Place::Stream => None,
        Place::Temporary => {
            location.forms.iter().any(|path| is_shared(path, site)).then_some("deletes other programs' temporary files")
        }
        Place::Project => match stake(&location, site) {
            None => by_name(tree),
            Some(Stake::Nothing) => None,
            Some(Stake::OneFile) => by_name(false),
            Some(Stake::Work) if location.forms.iter().all(|path| is_leftover(path)) => None,
            Some(Stake::Work) => by_name(tree).or(Some("deletes files that git does not have")),
            Some(Stake::Unsaved) => Some(UNSAVED),
        },
        Place::Repository => Some("deletes git's own files, which hold the history"),
        Place::Beyond => Some("deletes files beyond the project"),
        Place::Anywhere => Some("deletes a path that is only known at run time, and could be anywhere"),
    };
    change(impact, location, Touch::Delete, Vec::new(), loss, site);
}

/// `loss` is the words for what the change discards, if it does.
fn change(
    impact: &mut Impact,
    location: Location,
    touch: Touch,
    sources: Vec<String>,
    loss: Option<&'static str>,
    site: &Site,
) {
    let (effect, says) = match Place::of(&location, site) {
        Place::Stream => return,
        Place::Temporary => (Effect::Edit, Some("changes a temporary file")),
        Place::Project => (Effect::Edit, None),
        Place::Repository => (Effect::System, Some("changes git's own files, which can start programs")),
        Place::Beyond => (Effect::System, Some("changes a file beyond the project")),
        Place::Anywhere => {
            (Effect::System, Some("changes a file that is only known at run time, and could be anywhere"))
        }
    };
    impact.add_by_path(effect.into(), says);
    if loss.is_some() {
        impact.add_by_path(Effect::Discard.into(), loss);
    }
    impact.changed.push(Changed { location, touch, sources, is_discarded: loss.is_some() });
}

/// The highest stake of a location's forms. A low one counts only if every form has one.
fn stake(location: &Location, site: &Site) -> Option<Stake> {
    let stakes = location.forms.iter().map(|path| site.facts.stakes.get(path).copied());
    let highest = stakes.clone().max()?.filter(|_| !location.uncertain)?;
    (highest >= Stake::Work || stakes.flatten().count() == location.forms.len()).then_some(highest)
}

const fn loss_by_overwriting(stake: Stake) -> Option<&'static str> {
    match stake {
        Stake::Nothing | Stake::OneFile => None,
        Stake::Work => Some("overwrites credentials or data that git does not have"),
        Stake::Unsaved => Some(UNSAVED),
    }
}

/// What a command is called in [`Facts::stakes`](crate::Facts::stakes), if it runs in one known directory.
pub(crate) fn stake_key(script: &Script, step: &Step, site: &Site) -> Option<String> {
    let Action::Run(run) = &step.action else { return None };
    let [Some(directory)] = script.directories(step, site).collect::<Vec<_>>()[..] else { return None };
    let words: Vec<&str> = script.environment(run).chain(script.argv(run)).map(|word| &*word.text).collect();
    step.is_here().then(|| format!("{words:?} in {directory}"))
}

/// Makes an `edit` of a command's `discard`, if the caller has found that it would lose nothing.
pub(super) fn lift_harmless_discard(impact: &mut Impact, script: &Script, step: &Step, site: &Site) {
    let stake = || site.facts.stakes.get(&stake_key(script, step, site)?);
    if impact.unnamed.contains(Effect::Discard) && stake() == Some(&Stake::Nothing) {
        impact.effects = (impact.effects - Effect::Discard) | Effect::Edit;
        impact.added = impact.added - Effect::Discard;
        impact.says = Some((Effect::Edit, "has nothing to discard".into()));
    }
}

/// Whether it is all of a temporary directory, or a part that holds the project or the home.
fn is_shared(path: &str, site: &Site) -> bool {
    let Some(inside) = inside_temporary(path) else { return false };
    let fixed = path.find(['*', '?', '[']).map_or(path, |at| &path[..at]);
    let holds = |other: &String| if fixed == path { beneath(path, other).is_some() } else { other.starts_with(fixed) };
    segments(inside).all(|name| name.bytes().all(|b| b"*.".contains(&b)))
        || matches_others_files(path)
        || site.roots().iter().chain(site.homes()).any(holds)
}

/// What deleting a path of the project loses, if anything.
fn loss_in_project(path: &str, tree: bool, site: &Site) -> Option<&'static str> {
    let (inside, name) = (site.inside_project(path).unwrap_or(path), file_name(path));
    if !inside.is_empty() && is_remade(inside) {
        None
    } else if is_data(path, site) {
        Some("deletes a file that git is unlikely to have a copy of")
    } else if is_glob(name) {
        Some("deletes many files at once")
    } else {
        let is_file =
            !inside.is_empty() && name.rsplit_once('.').is_some_and(|(_, end)| FILE_EXTENSIONS.contains(&end));
        (tree && !is_file).then_some("deletes a directory that no build makes again")
    }
}
