//! The effects of reading, writing and deleting a file, by where it is and what it is called.

use super::Impact;
use super::places::{Place, inside_temporary};
use super::secrets::is_credential;
use crate::effect::{Effect, Effects};
use crate::paths::{Location, Site, beneath, segments};
use crate::wildcard::{self, is_glob};

/// Directories that a build or an install makes again, wherever they are.
#[rustfmt::skip]
const CACHES: &[&str] = &[
    "node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".venv",
    "venv", "*.egg-info", ".eggs", "htmlcov", ".next", ".nuxt", ".output", ".svelte-kit", ".astro", ".angular", ".expo",
    ".turbo", ".vite", ".parcel-cache", ".docusaurus", ".nyc_output", ".cache", ".gradle", ".dart_tool", ".build",
    "_build", "_site", "DerivedData", "Pods", ".zig-cache", "zig-out", "cmake-build-*", "CMakeFiles", "storybook-static",
    "test-results", "playwright-report", ".pio", ".terraform",
];

/// Directories that a build makes, unless they are among the sources.
const OUTPUTS: &[&str] = &["dist", "build", "target", "out", "obj", "coverage", "tmp", ".tmp", "temp"];

/// Files that a build makes again, or that are left over.
#[rustfmt::skip]
const LEFTOVERS: &[&str] = &[
    "*.pyc", "*.pyo", "*.o", "*.class", "*.log", "*.tmp", "*.orig", "*.rej", "*.bak", "*.swp", "*~", "*.tsbuildinfo",
    "*.profraw", "*.pid", ".DS_Store", ".coverage", ".coverage.*", "coverage.*", ".eslintcache", "CMakeCache.txt",
    "*.lock", "package-lock.json", "pnpm-lock.yaml", "bun.lockb",
];

/// Files that hold data, which git seldom has a copy of.
const DATA: &[&str] = &["*.db", "*.sqlite", "*.sqlite3", "*.duckdb", "*.rdb", "*.dump", "*.db-wal", "*.tfstate"];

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
    impact.changed.push(location);
}

/// Writes a file anew, so that what it held is gone.
pub(super) fn overwrite(impact: &mut Impact, location: Location, site: &Site) {
    let is_data = |path: &String| is_among(DATA, file_name(path)) || is_credential(path, site);
    if Place::of(&location, site) == Place::Project && location.forms.iter().any(is_data) {
        impact.add(Effect::Discard, Some("overwrites a file that git is unlikely to have a copy of"));
    }
    write(impact, location, site);
}

/// With `tree`, a directory goes with all that it holds.
pub(super) fn delete(impact: &mut Impact, location: Location, tree: bool, site: &Site) {
    let loss = match Place::of(&location, site) {
        Place::Stream => None,
        Place::Temporary => {
            location.forms.iter().any(|path| is_shared(path, site)).then_some("deletes other programs' temporary files")
        }
        Place::Project => location.forms.iter().find_map(|path| loss_in_project(path, tree, site)),
        Place::Repository => Some("deletes git's own files, which hold the history"),
        Place::Beyond => Some("deletes files beyond the project"),
        Place::Anywhere => Some("deletes a path that is only known at run time, and could be anywhere"),
    };
    write(impact, location, site);
    if loss.is_some() {
        impact.add(Effects::from(Effect::Discard), loss);
    }
}

/// Whether it is all of a temporary directory, or a part that holds the project or the home.
fn is_shared(path: &str, site: &Site) -> bool {
    let Some(inside) = inside_temporary(path) else { return false };
    let fixed = path.find(['*', '?', '[']).map_or(path, |at| &path[..at]);
    let holds = |other: &String| if fixed == path { beneath(path, other).is_some() } else { other.starts_with(fixed) };
    segments(inside).all(|name| name.bytes().all(|b| b"*.".contains(&b)))
        || site.roots().iter().chain(site.homes()).any(holds)
}

/// What deleting a path of the project loses, if anything.
fn loss_in_project(path: &str, tree: bool, site: &Site) -> Option<&'static str> {
    let (inside, name) = (site.inside_project(path).unwrap_or(path), file_name(path));
    if !inside.is_empty() && is_remade(inside) {
        None
    } else if is_among(DATA, name) || is_credential(path, site) {
        Some("deletes a file that git is unlikely to have a copy of")
    } else if is_glob(name) {
        Some("deletes many files at once")
    } else {
        let is_file =
            !inside.is_empty() && name.rsplit_once('.').is_some_and(|(_, end)| FILE_EXTENSIONS.contains(&end));
        (tree && !is_file).then_some("deletes a directory that no build makes again")
    }
}

fn is_remade(inside: &str) -> bool {
    let mut outside_sources = segments(inside).take_while(|name| !matches!(*name, "src" | "lib" | "internal" | "pkg"));
    segments(inside).any(|name| is_among(CACHES, name))
        || outside_sources.any(|name| OUTPUTS.contains(&name))
        || is_among(LEFTOVERS, file_name(inside))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_among(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| wildcard::matches(pattern, name))
}
