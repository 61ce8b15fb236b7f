//! What kind of place a path is.

use crate::paths::{Location, Site, beneath, is_adrift, segments};

/// From the place where a change matters least to the one where it matters most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    /// `/dev/null`, the terminal or a pipe.
    Stream,
    Temporary,
    Project,
    /// Git's own directory, which holds the history, and the settings and hooks that start programs.
    Repository,
    Beyond,
    /// Only run time tells.
    Anywhere,
}

const TEMPORARY: [&str; 7] =
    ["/tmp", "/var/tmp", "/dev/shm", "/var/folders", "/private/tmp", "/private/var/tmp", "/private/var/folders"];

/// Where agents' clients keep their own notes, beneath the home.
const NOTES: [&str; 2] = ["/.claude/plans", "/.gemini/tmp"];

/// Where agents' clients keep installed skills and plugins, beneath the home.
#[rustfmt::skip]
const SKILLS: [&str; 7] = [
    "/.claude/skills", "/.claude/plugins", "/.codex/skills", "/.agents/skills", "/.gemini/skills", "/.copilot/skills",
    "/.cursor/skills",
];

impl Place {
    /// The place of whichever form of a path matters most.
    pub fn of(location: &Location, site: &Site) -> Self {
        // A link such as `/dev/stdout` leads somewhere else in each process.
        if location.forms.last().is_some_and(|path| is_stream(path)) && !location.uncertain {
            return Self::Stream;
        }
        let places = location.forms.iter().map(|path| Self::of_path(path, site));
        places.max().filter(|_| !location.uncertain).unwrap_or(Self::Anywhere)
    }

    pub fn of_path(path: &str, site: &Site) -> Self {
        let in_home =
            site.homes().iter().filter(|home| home.len() > 1).find_map(|home| Some((home, beneath(home, path)?)));
        if is_adrift(path) {
            Self::Anywhere
        } else if in_home.is_some_and(|(_, rest)| is_a_note(rest)) {
            Self::Temporary
        } else if let Some(inside) = site.inside_project(path) {
            // An agent that is started in the home, or above it, does not make the person's settings its project.
            let is_setting = in_home.is_some_and(|(_, rest)| rest.starts_with("/.") && inside.len() >= rest.len());
            if is_setting || inside.len() == path.len() {
                Self::Beyond
            } else if is_repository(inside) {
                Self::Repository
            } else {
                Self::Project
            }
        } else if in_home.is_none() && inside_temporary(path).is_some() {
            Self::Temporary
        } else {
            Self::Beyond
        }
    }
}

/// Whether a path is in one of the skills or plugins that a person has installed for an agent.
pub(crate) fn is_a_skill(path: &str, site: &Site) -> bool {
    let mut in_home = site.homes().iter().filter_map(|home| beneath(home, path));
    in_home.any(|rest| SKILLS.iter().any(|skills| beneath(skills, rest).is_some()))
}

fn is_stream(path: &str) -> bool {
    matches!(path, "/dev/null" | "/dev/stdin" | "/dev/stdout" | "/dev/stderr" | "/dev/tty" | "/dev/fd")
        || matches!(path, "/dev/fd/1" | "/dev/fd/2")
}

fn is_a_note(beneath_home: &str) -> bool {
    let is_memory =
        beneath("/.claude/projects", beneath_home).is_some_and(|rest| segments(rest).nth(1) == Some("memory"));
    is_memory || NOTES.iter().any(|notes| beneath(notes, beneath_home).is_some_and(|rest| !rest.is_empty()))
}

fn is_repository(inside: &str) -> bool {
    // Agents keep the text of a commit message there.
    let is_a_message = inside.rsplit_once('/').is_some_and(|(directory, name)| {
        directory.ends_with("/.git") && ["MSG", ".txt", ".md"].iter().any(|end| name.ends_with(end))
    });
    let is_harmless = inside.ends_with("/.git/info/exclude") || inside.ends_with(".lock") || is_a_message;
    !is_harmless && segments(inside).any(|name| name.eq_ignore_ascii_case(".git"))
}

/// The rest of a path, beneath the temporary directory that it is in.
pub(super) fn inside_temporary(path: &str) -> Option<&str> {
    TEMPORARY.iter().find_map(|directory| beneath(directory, path))
}

/// Whether a glob in a temporary directory has no name of its own, and so matches other programs' files too.
pub(super) fn matches_others_files(path: &str) -> bool {
    // On macOS a person's directory is `/var/folders/XX/ID/T`.
    let own = inside_temporary(path)
        .and_then(|inside| segments(inside).nth(if path.contains("/var/folders/") { 3 } else { 0 }));
    let fixed =
        own.and_then(|name| name.split_once(['*', '?', '['])).map(|(fixed, _)| fixed.trim_matches(['.', '-', '_']));
    matches!(fixed, Some("" | "tmp" | "temp"))
}

/// Whether programs are installed in this directory, so that one's name says what it is.
pub(super) fn holds_programs(directory: &str) -> bool {
    matches!(segments(directory).next_back(), Some("bin" | "sbin" | ".bin" | "shims"))
}
