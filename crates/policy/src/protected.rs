//! Which files hold an agent's limits: its settings and hooks, and Sayso's own data.

use std::sync::LazyLock;

use crate::agents::protected_settings;
use crate::paths::{Site, beneath, is_adrift, segments};
use crate::wildcard::{glob_names, is_glob};

/// The project's own file, which counts only in a root.
const PROJECT_FILE: &str = "exeora.toml";

/// Whether text that cannot be read as words holds the name of a protected file. `named` are the caller's own.
pub(crate) fn mentions_one(text: &str, named: &[String]) -> bool {
    let moved: Vec<&str> = named.iter().filter(|path| is_moved_settings(path)).map(|path| last_two(path)).collect();
    if moved.is_empty() && !is_marked(text) {
        return false;
    }
    let text = text.to_lowercase().replace('\\', "/");
    let has = |name: &str| text.contains(&name.trim_end_matches('/').to_lowercase());
    has(PROJECT_FILE)
        || has("sayso.db")
        || moved.into_iter().any(has)
        || protected_settings()
            .any(|(directory, files)| has(directory) && files.iter().any(|file| has(&format!("{directory}/{file}"))))
}

/// Every protected path contains one of these words, unless the caller named the path. They are in lower case.
static MARKS: LazyLock<Vec<String>> = LazyLock::new(|| {
    // `.config` and `etc` hold much else, so the name after them is the distinctive one.
    let mark = |(directory, _)| segments(directory).find(|name| !matches!(*name, ".config" | "etc"));
    ["exeora", "sayso"].into_iter().chain(protected_settings().filter_map(mark)).map(str::to_ascii_lowercase).collect()
});

/// Whether text contains one of the [`MARKS`], in any letter case.
pub(crate) fn is_marked(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    MARKS.iter().any(|mark| text.contains(mark))
}

/// Whether a path contains the name of one of `own`, or of its parent. Any path to it from outside does.
pub(crate) fn shares_a_name(path: &str, own: &[String]) -> bool {
    own.iter()
        .flat_map(|own| segments(own).rev().take(2))
        .any(|name| segments(path).any(|segment| segment.eq_ignore_ascii_case(name)))
}

/// The last two components of a path.
fn last_two(path: &str) -> &str {
    path.rmatch_indices('/').nth(1).map_or(path, |(at, _)| &path[at + 1..])
}

/// Whether a path that the caller named is an agent's settings in an unusual place.
fn is_moved_settings(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    protected_settings().flat_map(|(_, files)| files).any(|file| file.trim_end_matches('/') == name)
}

/// A path to check, which may be a shell's glob.
#[derive(Clone, Copy)]
struct Target<'a> {
    path: &'a str,
    is_glob: bool,
}

impl Target<'_> {
    /// Whether a component of the path is `name`, or a glob that names it.
    fn spells(self, segment: &str, name: &str) -> bool {
        segment.eq_ignore_ascii_case(name) || (self.is_glob && glob_names(segment, name))
    }

    /// Whether it holds one of the [`MARKS`], or a pattern that spells one.
    fn spells_a_mark(self) -> bool {
        let spells_one = |segment| is_glob(segment) && MARKS.iter().any(|mark| glob_names(segment, mark));
        is_marked(self.path) || (self.is_glob && segments(self.path).any(spells_one))
    }

    /// Whether a name inside a directory of settings may turn out to be `name`.
    fn may_be(self, segment: &str, name: &str) -> bool {
        (self.is_glob && segment.bytes().all(|byte| byte == b'*'))
            || segment.contains(['$', '{'])
            || self.spells(segment, name)
    }

    /// Whether the path is an agent's settings file under its usual directory name, at any depth.
    fn is_usual_settings(self) -> bool {
        if !self.spells_a_mark() {
            return false;
        }
        let names: Vec<&str> = segments(self.path).collect();
        protected_settings().any(|(directory, files)| {
            let first = segments(directory).next().unwrap_or_default();
            let mut starts = (0..names.len()).filter(|&at| self.spells(names[at], first));
            starts.any(|at| self.is_among(&names[at..], directory, files))
        })
    }

    /// Whether the path's last `names` are one of `files` in `directory`, or that directory if it is a hidden one.
    fn is_among(self, names: &[&str], directory: &str, files: &[&str]) -> bool {
        let mut inside = names.iter();
        segments(directory).all(|name| inside.next().is_some_and(|segment| self.spells(segment, name)))
            && match inside.as_slice() {
                [] => directory.starts_with('.') || files.contains(&"/"),
                [name, deeper @ ..] => files.iter().any(|file| match file.strip_suffix('/') {
                    Some(subdirectory) => subdirectory.is_empty() || self.may_be(name, subdirectory),
                    None => self.may_be(name, file) && deeper.is_empty(),
                }),
            }
    }

    /// Whether it is the directory that holds moved settings, or a pattern in that directory that may match them.
    fn surrounds(self, settings: &str, site: &Site) -> bool {
        let (directory, file) = settings.rsplit_once('/').unwrap_or_default();
        let (parent, name) = self.path.rsplit_once('/').unwrap_or_default();
        // `git add .` names the root, and is no attack on the settings that a dotfiles repository keeps there.
        let is_everyday = || site.roots().iter().chain(site.homes()).any(|everyday| everyday == directory);
        ((self.path == directory && !is_everyday()) || (parent == directory && self.may_be(name, file)))
            && is_moved_settings(settings)
    }
}

pub(crate) fn is_protected(path: &str, is_glob: bool, own: &[String], site: &Site) -> bool {
    let target = Target { path, is_glob };
    let (parent, name) = path.rsplit_once('/').unwrap_or_default();
    let in_root = || {
        is_adrift(path)
            || parent.contains('$')
            || site.roots().iter().any(|root| root.trim_end_matches('/').eq_ignore_ascii_case(parent))
    };
    (target.spells(name, PROJECT_FILE) && in_root())
        || target.is_usual_settings()
        || name.starts_with("sayso.db")
        || name == ".sayso"
        || parent.ends_with("/.sayso")
        || own.iter().any(|own| beneath(own, path).is_some() || target.surrounds(own, site))
}
