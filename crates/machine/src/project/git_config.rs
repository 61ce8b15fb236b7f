//! The settings of git that say where a repository fetches from and pushes to.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::git::Worktree;
use super::{decode, home};

/// Git's own limit on how deeply files may include each other.
const DEEPEST_INCLUDE: u32 = 10;

/// Each setting as `section.subsection.key`, with its value, in the order in which git reads them.
pub(super) struct GitConfig(Vec<(String, String)>);

impl GitConfig {
    /// The person's settings, and then the repository's. A conditional include is not followed.
    pub(super) fn of(worktree: &Worktree) -> Self {
        let home = home().unwrap_or_default();
        let shared = env::var_os("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from);
        let mut config = Self(Vec::new());
        for file in [shared.join("git/config"), home.join(".gitconfig"), worktree.common.join("config")] {
            config.read(&file, &home, 0);
        }
        config
    }

    /// The value that counts, which is the last.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The address of the remote `origin`, else of the first one.
    pub(super) fn main_remote(&self) -> Option<String> {
        let first = || self.subsections("remote.", ".url").next().map(|(_, address)| address);
        Some(self.expanded(self.first_address("origin").or_else(first)?))
    }

    /// The address that a push to that remote goes to.
    pub(super) fn push_address(&self, remote: &str) -> Option<String> {
        Some(self.expanded(self.get(&format!("remote.{remote}.pushurl")).or_else(|| self.first_address(remote))?))
    }

    /// A remote may have several addresses, and git fetches from the first.
    fn first_address(&self, remote: &str) -> Option<&str> {
        self.subsections("remote.", ".url").find(|(name, _)| *name == remote).map(|(_, address)| address)
    }

    /// An address with the longest `url.BASE.insteadOf` that fits it applied.
    fn expanded(&self, address: &str) -> String {
        let fitting = self.subsections("url.", ".insteadof").filter(|(_, short)| address.starts_with(short));
        let longest = fitting.max_by_key(|(_, short)| short.len());
        longest.map_or_else(|| address.to_owned(), |(base, short)| format!("{base}{}", &address[short.len()..]))
    }

    /// Each subsection that sets a key, with the value.
    fn subsections(&self, section: &str, key: &str) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(move |(name, value)| Some((name.strip_prefix(section)?.strip_suffix(key)?, &**value)))
    }

    fn read(&mut self, file: &Path, home: &Path, depth: u32) {
        let Ok(bytes) = fs::read(file) else { return };
        let mut section = String::new();
        for mut line in decode(&bytes).lines().map(str::trim) {
            if let Some((header, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
                (section, line) = (section_name(header), rest);
            }
            let Some((key, written)) = line.split_once('=').filter(|_| !line.starts_with(['#', ';'])) else { continue };
            let (name, value) = (format!("{section}.{}", key.trim().to_lowercase()), unquoted(written));
            if name == "include.path" && depth < DEEPEST_INCLUDE {
                let included =
                    value.strip_prefix("~/").map_or_else(|| file.with_file_name(&value), |rest| home.join(rest));
                self.read(&included, home, depth + 1);
            }
            self.0.push((name, value));
        }
    }
}

/// `remote "origin"` as `remote.origin`. Only the part in quotes keeps its letter case.
fn section_name(header: &str) -> String {
    match header.split_once('"') {
        Some((section, quoted)) => format!("{}.{}", section.trim().to_lowercase(), quoted.trim_end_matches('"')),
        None => header.trim().to_lowercase(),
    }
}

/// A value less its quotes, its escapes and any comment after it.
fn unquoted(written: &str) -> String {
    let (mut value, mut in_quotes, mut characters) = (String::new(), false, written.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => in_quotes = !in_quotes,
            '\\' => value.extend(characters.next()),
            '#' | ';' if !in_quotes => break,
            _ => value.push(character),
        }
    }
    value.trim().to_owned()
}
