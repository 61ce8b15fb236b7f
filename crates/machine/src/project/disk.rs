//! The disk, as the engine sees it when it asks for the scripts and recipes that a command runs.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use globset::Glob;
use sayso_policy::{Committing, Content, Disk, Processes};

use super::committing::committing;
use super::{decode, processes, real_path};

/// How much of a file is read to tell text from a compiled program.
const START: usize = 1024;

/// The most paths that a glob is expanded to, and how many directories a `**` in one stands for.
const MOST_MATCHES: usize = 2000;
const DEEPEST_GLOB: usize = 3;

pub(crate) struct LocalDisk;

impl Disk for LocalDisk {
    fn read(&self, path: &str, limit: usize) -> Content {
        text_of(path, limit).unwrap_or(Content::Nothing)
    }

    fn real_path(&self, path: &str) -> String {
        real_path(Path::new(path)).to_string_lossy().into_owned()
    }

    fn glob(&self, pattern: &str) -> Vec<String> {
        let mut paths = vec![PathBuf::from("/")];
        for name in pattern.split('/').filter(|name| !name.is_empty()) {
            if name == "**" {
                let mut level = paths.clone();
                for _ in 0..DEEPEST_GLOB {
                    level = children(&level, "*");
                    paths.extend(level.iter().cloned());
                }
            } else if name.contains(['*', '?', '[']) {
                paths = children(&paths, name);
            } else {
                paths.iter_mut().for_each(|path| path.push(name));
            }
        }
        paths.iter().filter(|path| path.exists()).map(|path| path.to_string_lossy().into_owned()).collect()
    }

    fn untracked(&self, path: &str) -> Vec<String> {
        let path = Path::new(path);
        let directory = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        // A file system monitor is a program that the repository's settings choose.
        let listed = Command::new("git")
            .args([
                "-c",
                "core.fsmonitor=false",
                "--literal-pathspecs",
                "ls-files",
                "-z",
                "--others",
                "--exclude-standard",
                "--",
            ])
            .arg(path)
            .current_dir(directory)
            .stdin(Stdio::null())
            .output();
        let listed = listed.map(|output| output.stdout).unwrap_or_default();
        let names = listed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        names.map(|name| directory.join(&*String::from_utf8_lossy(name)).to_string_lossy().into_owned()).collect()
    }

    fn environment(&self) -> Vec<(String, String)> {
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
    }

    fn committing(&self, directory: &str) -> Option<Committing> {
        committing(Path::new(directory))
    }

    fn are_own(&self, picked: &Processes, root: &str) -> bool {
        processes::are_own(picked, root)
    }
}

fn text_of(path: &str, limit: usize) -> Option<Content> {
    // Opening a named pipe would block.
    let length = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len();
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.by_ref().take(START as u64).read_to_end(&mut bytes).ok()?;
    let start = decode(&bytes);
    // Bash takes a file for a compiled program by its first line, and skips a NUL anywhere else.
    if start.lines().next().is_some_and(|first| first.contains('\0')) {
        return None;
    } else if length > limit as u64 {
        return Some(Content::TooLong(start));
    }
    file.take(limit as u64).read_to_end(&mut bytes).ok()?;
    Some(Content::Text(decode(&bytes).replace('\0', "")))
}

/// The entries of some directories that match a pattern, apart from hidden ones and installed packages.
fn children(directories: &[PathBuf], pattern: &str) -> Vec<PathBuf> {
    let Ok(matcher) = Glob::new(pattern).map(|glob| glob.compile_matcher()) else { return Vec::new() };
    let is_wanted = |name: &str| {
        name != "node_modules" && (pattern.starts_with('.') || !name.starts_with('.')) && matcher.is_match(name)
    };
    let entries = directories.iter().filter_map(|directory| fs::read_dir(directory).ok()).flatten().flatten();
    let matching = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_wanted));
    matching.map(|entry| entry.path()).take(MOST_MATCHES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_nul_in_the_first_line_makes_a_file_binary() {
        let read = |bytes: &[u8]| {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, bytes).unwrap();
            LocalDisk.read(&file.path().to_string_lossy(), START)
        };
        assert_eq!(read(b"#!/bin/sh\ngit push\0\n"), Content::Text("#!/bin/sh\ngit push\n".into()));
        assert_eq!(read(b"\x7fELF\x02\x01\x01\0\n"), Content::Nothing);
    }
}
