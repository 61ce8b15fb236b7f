//! What a file or a directory is worth, by its name.

use super::places::Place;
use super::secrets::is_credential;
use crate::paths::{Site, segments};
use crate::wildcard;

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
const OUTPUTS: &[&str] = &["dist", "build", "target", "out", "obj", "coverage"];

/// Directories of throwaway files, which nothing makes again.
const SCRATCH: &[&str] = &["tmp", ".tmp", "temp"];

/// Files that a build makes again, or that are left over.
#[rustfmt::skip]
const LEFTOVERS: &[&str] = &[
    "*.pyc", "*.pyo", "*.o", "*.class", "*.log", "*.tmp", "*.orig", "*.rej", "*.bak", "*.swp", "*~", "*.tsbuildinfo",
    "*.profraw", "*.pid", ".DS_Store", ".coverage", ".coverage.*", "coverage.*", ".eslintcache", "CMakeCache.txt",
    "*.lock", "package-lock.json", "pnpm-lock.yaml", "bun.lockb",
];

/// Files that hold data, which git seldom has a copy of.
const DATA: &[&str] = &["*.db", "*.sqlite", "*.sqlite3", "*.duckdb", "*.rdb", "*.dump", "*.db-wal", "*.tfstate"];

/// What a file is worth, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    /// It is in a temporary directory.
    Temporary,
    /// A build or a tool left it.
    Leftover,
    /// Any other file.
    Ordinary,
    /// It holds credentials or a database.
    Data,
}

/// What a directory's name says of how it comes back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remade {
    /// An install or a tool makes it, and nothing else has this name.
    Cache,
    /// A build makes it, unless it holds source.
    Output,
    /// It holds throwaway files.
    Scratch,
}

impl Remade {
    /// What a directory of that name is, if it is any of these.
    pub fn named(name: &str) -> Option<Self> {
        let kinds = [(CACHES, Self::Cache), (OUTPUTS, Self::Output), (SCRATCH, Self::Scratch)];
        kinds.into_iter().find_map(|(names, kind)| is_among(names, name).then_some(kind))
    }
}

pub(crate) fn worth(path: &str, site: &Site) -> Worth {
    if Place::of_path(path, site) <= Place::Temporary {
        Worth::Temporary
    } else if is_data(path, site) {
        Worth::Data
    } else if is_leftover(path) {
        Worth::Leftover
    } else {
        Worth::Ordinary
    }
}

pub(super) fn is_data(path: &str, site: &Site) -> bool {
    is_among(DATA, file_name(path)) || is_credential(path, site)
}

pub(super) fn is_leftover(path: &str) -> bool {
    is_among(LEFTOVERS, file_name(path))
}

/// Whether a path, from the project's root, is named as something that a build makes again.
pub(super) fn is_remade(inside: &str) -> bool {
    let mut outside_sources = segments(inside).take_while(|name| !matches!(*name, "src" | "lib" | "internal" | "pkg"));
    segments(inside).any(|name| is_among(CACHES, name))
        || outside_sources.any(|name| Remade::named(name).is_some())
        || is_leftover(inside)
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_among(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| wildcard::matches(pattern, name))
}
