//! The settings of git that Sayso needs: where a repository fetches from and pushes to, and how it commits.

use std::path::{Path, PathBuf};
use std::{env, fs};

use gix_config::file::{Metadata, includes, init};
use gix_config::{File, Source};

use super::git::Worktree;
use super::{decode, home, real_path};

/// The person's settings and then the repository's, in the order in which git reads them.
pub(super) struct GitConfig(Vec<File>);

impl GitConfig {
    /// A conditional include is not followed, and a file that git could not parse is left out.
    pub(super) fn of(worktree: &Worktree) -> Self {
        let home = home().unwrap_or_default();
        let shared = env::var_os("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from);
        let includes = includes::Options::follow_without_conditional(Some(&home));
        let includes = includes::Options { err_on_max_depth_exceeded: false, ..includes };
        let options = init::Options { includes, lossy: true, ignore_io_errors: true };
        let read = |path: PathBuf| {
            let mut text = decode(&fs::read(&path).ok()?).into_bytes();
            File::from_bytes_owned(&mut text, Metadata::from(Source::Local).at(path), options).ok()
        };
        let paths = [shared.join("git/config"), home.join(".gitconfig"), worktree.common.join("config")];
        Self(paths.into_iter().filter_map(read).collect())
    }

    /// The value that counts, which is the last.
    pub(super) fn get(&self, name: &str) -> Option<String> {
        self.0.iter().rev().find_map(|file| file.string(name)).map(|value| value.to_string())
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.0.iter().rev().find_map(|file| file.boolean(name).ok().flatten()).unwrap_or(false)
    }

    /// The directory of the repository's hooks.
    pub(super) fn hooks(&self, worktree: &Worktree) -> PathBuf {
        self.get("core.hooksPath").map_or_else(|| worktree.common.join("hooks"), |path| located(&path, &worktree.top))
    }

    /// The further files of settings that these name, under any condition.
    fn included(&self) -> impl Iterator<Item = PathBuf> {
        let sections = self.0.iter().flat_map(|file| ["include", "includeIf"].map(|name| file.sections_by_name(name)));
        sections.flatten().flatten().flat_map(|section| {
            let base = section.meta().path.as_deref().and_then(Path::parent);
            section.values("path").into_iter().filter_map(move |path| Some(located(&path.to_string(), base?)))
        })
    }

    /// The address of the remote `origin`, else of the first one.
    pub(super) fn main_remote(&self) -> Option<String> {
        let first = || self.subsections("remote", "url").next().map(|(_, address)| address);
        Some(self.expanded(self.first_address("origin").or_else(first)?))
    }

    /// The address that a push to that remote goes to.
    pub(super) fn push_address(&self, remote: &str) -> Option<String> {
        Some(self.expanded(self.get(&format!("remote.{remote}.pushurl")).or_else(|| self.first_address(remote))?))
    }

    /// A remote may have several addresses, and git fetches from the first.
    fn first_address(&self, remote: &str) -> Option<String> {
        self.subsections("remote", "url").find(|(name, _)| name == remote).map(|(_, address)| address)
    }

    /// An address with the longest `url.BASE.insteadOf` that fits it applied.
    fn expanded(&self, address: String) -> String {
        let fitting = self.subsections("url", "insteadOf").filter(|(_, short)| address.starts_with(short));
        match fitting.max_by_key(|(_, short)| short.len()) {
            Some((base, short)) => base + &address[short.len()..],
            None => address,
        }
    }

    /// Each subsection that sets a key, with the value.
    fn subsections(&self, section: &'static str, key: &'static str) -> impl Iterator<Item = (String, String)> {
        let sections = self.0.iter().filter_map(move |file| file.sections_by_name(section)).flatten();
        sections.flat_map(move |section| {
            let name = section.header().subsection_name().map(ToString::to_string);
            section.values(key).into_iter().filter_map(move |value| Some((name.clone()?, value.to_string())))
        })
    }
}

/// Where a path in a setting leads.
fn located(path: &str, base: &Path) -> PathBuf {
    path.strip_prefix("~/").zip(home()).map_or_else(|| base.join(path), |(rest, home)| home.join(rest))
}

/// The real paths of the hooks' directory, and of the further files of settings, that git uses in a project.
pub(crate) fn named_by_git_settings(root: &Path) -> Vec<PathBuf> {
    let Some(worktree) = Worktree::of_project(root) else { return Vec::new() };
    let config = GitConfig::of(&worktree);
    config.included().chain([config.hooks(&worktree)]).map(|path| real_path(&path)).collect()
}
