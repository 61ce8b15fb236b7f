//! `list_files` and `grep`. The walk goes by directory handles, so a symlink cannot lead it out of the project.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use globset::GlobBuilder;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::review::Cleared;
use super::root::{Root, open_dir, open_file};
use super::tools::{Entry, EntryType, Grep, ListFiles, Listing, MAX_MATCHES, Match, Matches};

const MAX_ENTRIES: usize = 1_000;
const MAX_MATCH_BYTES: usize = 1_000;
const MAX_LINE_BYTES: usize = 16 << 20;
const MAX_IGNORE_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 100;

pub(super) struct Search<'a> {
    root: &'a Root,
    call: &'a Cleared,
}

/// A directory entry that git does not ignore.
struct Found<'a> {
    dir: &'a Dir,
    name: &'a OsStr,
    path: &'a Path,
    kind: EntryType,
}

type Visit<'a> = dyn FnMut(&Found) -> ControlFlow<()> + 'a;

impl<'a> Search<'a> {
    pub(super) fn new(root: &'a Root, call: &'a Cleared) -> Self {
        Self { root, call }
    }

    pub(super) fn list(&self, input: &ListFiles) -> io::Result<Listing> {
        let wanted = self.filter(input.glob.as_deref())?;
        let recursive = input.recursive.unwrap_or(input.glob.as_ref().is_some_and(|glob| glob.contains('/')));
        let mut entries = Vec::new();
        let walked = self.walk(recursive, &mut |found| {
            if wanted(found.path) && !self.call.withholds(self.root, found.path) {
                if entries.len() == MAX_ENTRIES {
                    return ControlFlow::Break(());
                }
                let metadata = found.dir.symlink_metadata(found.name).ok().filter(|metadata| metadata.is_file());
                let path = found.path.to_string_lossy().into();
                entries.push(Entry { path, r#type: found.kind, size: metadata.map(|metadata| metadata.len()) });
            }
            ControlFlow::Continue(())
        })?;
        Ok(Listing { path: input.path.clone().unwrap_or_else(|| ".".into()), entries, truncated: walked.is_break() })
    }

    pub(super) fn grep(&self, input: &Grep) -> io::Result<Matches> {
        let wanted = self.filter(input.glob.as_deref())?;
        let matcher = RegexMatcherBuilder::new()
            .case_insensitive(input.case_insensitive.unwrap_or(false))
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&input.pattern)
            .map_err(|error| io::Error::other(format!("the pattern is not valid: {error}")))?;
        let mut searcher =
            SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES)).build();
        let most = input.max_results.unwrap_or(MAX_MATCHES);
        let mut matches = Vec::new();
        let walked = self.walk(true, &mut |found| {
            if found.kind != EntryType::File || !wanted(found.path) {
                return ControlFlow::Continue(());
            }
            let earlier = matches.len();
            let sink = sinks::Lossy(|line, text: &str| {
                let text = text.trim_end_matches(['\r', '\n']);
                let (kept, rest) = text.split_at(text.floor_char_boundary(MAX_MATCH_BYTES));
                let text = if rest.is_empty() { kept.into() } else { format!("{kept} [line cut]") };
                matches.push(Match { path: found.path.to_string_lossy().into(), line, text });
                Ok(matches.len() <= most)
            });
            // As in ripgrep, a file that cannot be read does not end the search.
            _ = open_file(found.dir, found.name).and_then(|file| searcher.search_file(&matcher, &file, sink));
            // Few files match, so a file is judged only after it has. The result shows no trace of a withheld match.
            if matches.len() > earlier && self.call.withholds(self.root, found.path) {
                matches.truncate(earlier);
            }
            if matches.len() > most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        matches.truncate(most);
        Ok(Matches { matches, truncated: walked.is_break() })
    }

    /// A glob with no slash matches a name at any depth. Any other glob matches the path relative to the search's
    /// starting directory or to the root.
    fn filter(&self, glob: Option<&str>) -> io::Result<impl Fn(&Path) -> bool + use<>> {
        let glob = glob.filter(|glob| !glob.is_empty()).unwrap_or("*");
        let anchored = if glob.contains('/') { glob.trim_start_matches("./").into() } else { format!("**/{glob}") };
        let matcher = GlobBuilder::new(&anchored).literal_separator(true).build().map_err(io::Error::other)?;
        let (matcher, start) = (matcher.compile_matcher(), self.call.target.path().to_owned());
        Ok(move |path: &Path| {
            matcher.is_match(path) || path.strip_prefix(&start).is_ok_and(|rest| matcher.is_match(rest))
        })
    }

    /// The starting directory is never ignored: a caller who names `node_modules/x` wants it searched.
    fn walk(&self, recursive: bool, visit: &mut Visit) -> io::Result<ControlFlow<()>> {
        let mut dir = self.root.handle().try_clone()?;
        let exclude = [".git", "info"].iter().try_fold(dir.try_clone()?, |dir, name| open_dir(&dir, name.as_ref()));
        let mut ignores = Vec::from_iter(exclude.map(|info| ignore_file(&info, "exclude", Path::new(""))));
        let mut path = PathBuf::new();
        for name in self.call.target.path() {
            ignores.push(ignore_file(&dir, ".gitignore", &path));
            path.push(name);
            if path == self.call.target.path() && dir.symlink_metadata(name)?.is_file() {
                return Ok(visit(&Found { dir: &dir, name, path: &path, kind: EntryType::File }));
            }
            dir = open_dir(&dir, name)?;
        }
        Ok(self.descend(&dir, &path, if recursive { MAX_DEPTH } else { 0 }, &mut ignores, visit))
    }

    fn descend(
        &self,
        dir: &Dir,
        at: &Path,
        depth: usize,
        ignores: &mut Vec<Gitignore>,
        visit: &mut Visit,
    ) -> ControlFlow<()> {
        let mut entries: Vec<_> = (dir.entries().into_iter().flatten().flatten())
            .filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?)))
            .collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        ignores.push(ignore_file(dir, ".gitignore", at));
        for (name, kind) in entries {
            if self.call.cancelled.is_cancelled() {
                return ControlFlow::Break(());
            }
            let path = at.join(&name);
            let mut opinions = ignores.iter().rev().map(|ignore| ignore.matched(&path, kind.is_dir()));
            if name == ".git" || opinions.find(|opinion| !opinion.is_none()).is_some_and(|nearest| nearest.is_ignore())
            {
                continue;
            }
            let kind = match kind {
                _ if kind.is_dir() => EntryType::Directory,
                _ if kind.is_symlink() => EntryType::Symlink,
                _ => EntryType::File,
            };
            visit(&Found { dir, name: &name, path: &path, kind })?;
            if kind == EntryType::Directory
                && depth > 0
                && let Ok(inner) = open_dir(dir, &name)
            {
                self.descend(&inner, &path, depth - 1, ignores, visit)?;
            }
        }
        ignores.pop();
        ControlFlow::Continue(())
    }
}

/// As in git, a file that cannot be read and a line that is not a pattern ignore nothing.
fn ignore_file(dir: &Dir, name: &str, base: &Path) -> Gitignore {
    let mut bytes = Vec::new();
    _ = open_file(dir, name.as_ref()).and_then(|file| file.take(MAX_IGNORE_BYTES).read_to_end(&mut bytes));
    let mut builder = GitignoreBuilder::new(if base.as_os_str().is_empty() { Path::new(".") } else { base });
    for line in crate::project::decode(&bytes).lines() {
        _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
