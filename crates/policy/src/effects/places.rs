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
    let is_harmless = inside.ends_with("/.git/info/exclude") || inside.ends_with(".lock");
    !is_harmless && segments(inside).any(|name| name.eq_ignore_ascii_case(".git"))
}

/// The rest of a path, beneath the temporary directory that it is in.
pub(super) fn inside_temporary(path: &str) -> Option<&str> {
    TEMPORARY.iter().find_map(|directory| beneath(directory, path))
}

/// Whether programs are installed in this directory, so that one's name says what it is.
pub(super) fn holds_programs(directory: &str) -> bool {
    matches!(segments(directory).next_back(), Some("bin" | "sbin" | ".bin" | "shims"))
}
