//! The protected files that the engine cannot know by name: those moved by an environment variable, and symlinks'
//! targets.

use std::fs;
use std::path::{Path, PathBuf};

use sayso_policy::{LOCAL_FILES, protected_settings};

use super::{AGENTS, Agent};
use crate::client::Config;
use crate::project::{Checkout, home, real_path};

/// Protects Sayso's own directories and every agent's settings, since one agent could turn off another's hook.
pub fn protect_settings(checkout: &mut Checkout, config: &Config) {
    let moved_now = AGENTS.iter().filter_map(|&agent| Some((agent, agent.moved_directory()?)));
    let moved_then = config.moved_settings.iter().filter_map(|(name, to)| Some((Agent::named(name)?, to.clone())));
    let mut paths: Vec<PathBuf> = config.own_directories().collect();
    for (agent, directory) in moved_now.chain(moved_then) {
        let (usual, files) = agent.profile.own_settings();
        if !directory.ends_with(usual) {
            paths.extend(files.iter().map(|file| inside(&directory, file)));
        }
        paths.extend(links_in(&directory, files));
    }
    for base in home().iter().chain([&checkout.root]) {
        for (usual, files) in protected_settings().filter(|(usual, _)| usual.starts_with('.')) {
            paths.extend(links_in(&base.join(usual), files));
        }
    }
    paths.extend(LOCAL_FILES.iter().map(|name| checkout.root.join(name)).filter(|file| file.is_symlink()));
    paths.into_iter().for_each(|path| checkout.protect(path));
}

/// Finds which of a settings directory's protected `files` are reached through a symlink.
fn links_in(directory: &Path, files: &[&str]) -> Vec<PathBuf> {
    if fs::symlink_metadata(directory).is_err() {
        return Vec::new();
    }
    let is_linked = real_path(directory) != directory;
    let mut links = Vec::new();
    for file in files {
        let path = inside(directory, file);
        if file.ends_with('/') {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            links.extend(entries.map(|entry| entry.path()).filter(|path| path.is_symlink()));
        }
        if is_linked || path.is_symlink() {
            links.push(path);
        }
    }
    links
}

fn inside(directory: &Path, file: &str) -> PathBuf {
    directory.join(file.trim_end_matches('/')).components().collect()
}
