//! Relative paths in the rules of standing approvals.
//!
//! A rule records no directory, so `Bash(rm -rf data)` means the `data` in the checkout's root, and no other.

use crate::catalogue::WordRole;
use crate::paths::Site;
use crate::shell::{Action, Script, Step};

/// What separates the words of a rule.
const SEPARATORS: [char; 5] = [' ', '(', ')', '\'', '"'];

/// Whether `rule` spells out a relative path of a step that runs anywhere but in the root.
pub(crate) fn follows_a_cd(rule: &str, script: &Script, site: &Site) -> bool {
    let is_elsewhere = |step: &&Step| !script.directories(step, site).all(|directory| is_root(directory, site));
    script.steps.iter().filter(is_elsewhere).any(|step| names_a_relative_path(rule, script, step))
}

/// The same for a rule that is the command's whole text. It includes every `cd`, so only where it starts matters.
pub(crate) fn starts_elsewhere(rule: &str, script: &Script, site: &Site) -> bool {
    !is_root(Some(site.cwd()), site) && script.steps.iter().any(|step| names_a_relative_path(rule, script, step))
}

fn is_root(directory: Option<&str>, site: &Site) -> bool {
    directory.is_some_and(|directory| directory == site.root() || site.roots().iter().any(|root| root == directory))
}

fn names_a_relative_path(rule: &str, script: &Script, step: &Step) -> bool {
    let is_relative = |path: &&str| !path.starts_with(['/', '~']) && !path.contains("://");
    paths_of(script, step).into_iter().filter(is_relative).any(|path| {
        let start = path.split(SEPARATORS).next().unwrap_or(path);
        rule.split(SEPARATORS).skip(1).any(|word| match word.split_once('*') {
            Some((fixed, _)) => !fixed.is_empty() && start.starts_with(fixed),
            None => word == start,
        })
    })
}

/// The words of a step that name files. Any operand of an unknown program may.
fn paths_of<'s>(script: &'s Script, step: &Step) -> Vec<&'s str> {
    let Action::Run(run) = &step.action else { return Vec::new() };
    let arguments = script.arguments(run);
    let mut paths: Vec<&str> = match script.reading(run) {
        Some(reading) => {
            reading.values.iter().filter(|value| is_path(value.role)).map(|value| &*arguments[value.at].text).collect()
        }
        None => arguments.iter().map(|word| &*word.text).filter(|word| !word.starts_with('-')).collect(),
    };
    paths.extend(script.argv(run).first().map(|program| &*program.text).filter(|program| program.contains('/')));
    paths
}

const fn is_path(role: WordRole) -> bool {
    use WordRole::{
        Data, Database, Delete, DeleteTree, Destination, Directory, Instructions, Mount, Move, Read, Run, Send, Source,
        SqlFile, Write,
    };

    matches!(
        role,
        Read | Write
            | Move
            | Delete
            | DeleteTree
            | Directory
            | Mount
            | Send
            | Data
            | Source
            | Destination
            | Run
            | Instructions
            | Database
            | SqlFile
    )
}
