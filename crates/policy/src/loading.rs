//! Turns a file that a command runs into passages of shell, with the reader for its kind.

use std::collections::HashMap;

use sayso_readers::code::{self, Act, Language};
use sayso_readers::recipes::{self, Cause, Files, Found, Line};
use sayso_readers::{MAX_FILE, UNKNOWN};

use crate::call::PACKAGE_FILE;
use crate::paths::{Site, beneath, segments};
use crate::rewrite::prefix;
use crate::sources::{Committing, Content, MAX_SCRIPT, Passage, Source, Unread};
use crate::text::without_bom;

/// The most files of Python or JavaScript that are read for one command, with those that they import.
const MAX_CODE_FILES: usize = 16;

/// Directories of installed packages. Their programs are judged by their records, and not by their text.
const INSTALLED: &[&str] = &["node_modules", "site-packages", "vendor", ".venv", "venv", ".tox", ".nox", ".yarn"];

/// Scripts that a tool generates, and that do what that tool's record says.
const GENERATED: &[&str] = &["configure", "config.status", "gradlew", "mvnw", "activate", "libtool"];

const SHELLS: &[&str] = &["sh", "bash", "dash", "ksh", "zsh", "ash"];

/// Something that a command runs. Paths are absolute.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Wanted<'w> {
    /// A file that is given to a shell.
    Script(&'w str),
    /// A file that is run, in the language that its first line or its extension names.
    Program(&'w str),
    /// A file that is given to another interpreter.
    Code(&'w str),
    Sql(&'w str),
    /// A task runner's command. An argument of `None` is only known at run time.
    Recipe {
        program: &'w str,
        arguments: &'w [Option<&'w str>],
        directory: &'w str,
    },
    /// The tests that git does not track yet, which a test runner in this directory finds by itself.
    NewTests(&'w str),
    /// The hooks that `git commit` runs in this directory.
    CommitHooks(&'w str),
}

impl Wanted<'_> {
    /// Its key in the facts.
    pub fn key(&self) -> String {
        match self {
            Self::Script(path) => format!("script {path}"),
            Self::Program(path) => format!("program {path}"),
            Self::Code(path) => format!("code {path}"),
            Self::Sql(path) => format!("sql {path}"),
            Self::NewTests(directory) => format!("tests {directory}"),
            Self::CommitHooks(directory) => format!("hooks {directory}"),
            Self::Recipe { program, arguments, directory } => {
                let arguments: Vec<&str> = arguments.iter().map(|word| word.unwrap_or("…")).collect();
                format!("recipe {directory}: {program} {arguments:?}")
            }
        }
    }
}

/// The text of each file that the command has written so far, by its path. `None` is text that it does not show.
pub(crate) type Written = HashMap<String, Option<String>>;

/// The files as they will be when a step runs: those that the command has written, over those of the caller.
pub(crate) struct Loader<'l> {
    pub site: &'l Site<'l>,
    pub written: &'l Written,
}

impl Loader<'_> {
    /// What something comes to, or `None` if there is nothing to read.
    pub fn load(&self, wanted: Wanted) -> Option<Source> {
        match wanted {
            Wanted::Recipe { program, arguments, directory } => self.recipe(program, arguments, directory),
            Wanted::NewTests(directory) => {
                let tests = self.site.disk.map(|disk| disk.untracked(directory)).unwrap_or_default();
                let written = self.written.keys().filter(|path| beneath(directory, path).is_some()).cloned();
                let mut tests: Vec<String> = tests.into_iter().chain(written).filter(|path| is_a_test(path)).collect();
                tests.sort();
                let source = Source { is_new: true, ..self.code(tests, None) };
                (!source.passages.is_empty()).then_some(source)
            }
            Wanted::CommitHooks(directory) => {
                let Committing { top, hooks, is_signed } = self.site.disk?.committing(directory)?;
                let passage = |words: Vec<String>| {
                    let file = words.last().cloned().unwrap_or_default();
                    Passage { text: prefix(&words), file, line: 1, directory: Some(top.clone()) }
                };
                let passages: Vec<Passage> = hooks.into_iter().map(passage).collect();
                (is_signed || !passages.is_empty()).then(|| Source { passages, is_signed, ..Source::default() })
            }
            Wanted::Script(path) | Wanted::Program(path) | Wanted::Code(path) | Wanted::Sql(path) => {
                self.file(path, wanted)
            }
        }
    }

    fn file(&self, path: &str, wanted: Wanted) -> Option<Source> {
        let name = segments(path).next_back()?;
        let inside = self.site.inside_project(path).unwrap_or(path);
        let is_third_party = GENERATED.contains(&name) || segments(inside).any(|name| INSTALLED.contains(&name));
        match self.written.get(path) {
            Some(None) => return Some(Source { unread: Some(Unread::Written), ..Source::default() }),
            None if is_third_party => return None,
            Some(Some(_)) | None => {}
        }
        let (text, is_whole) = match self.content(path, MAX_SCRIPT) {
            Content::Text(text) => (text, true),
            Content::TooLong(start) => (start, false),
            Content::Private(_) | Content::Nothing => return None,
        };
        let text = without_bom(&text).replace("\r\n", "\n");
        let language = match wanted {
            Wanted::Program(_) => language_of(path, &text)?,
            Wanted::Code(_) => Some(language_of(path, &text)??),
            _ => None,
        };
        let source = match language {
            Some(language) => self.code(vec![path.to_owned()], Some(language)),
            None if !is_whole => return Some(Source { unread: Some(Unread::Limit), ..Source::default() }),
            None => {
                let passage = Passage { text, file: path.to_owned(), line: 1, directory: None };
                Source { passages: vec![passage], ..Source::default() }
            }
        };
        // Asking git takes longer than all the rest, so it is asked only when the answer can matter.
        let matters = !source.passages.is_empty() && !matches!(wanted, Wanted::Sql(_));
        Some(Source { is_new: matters && self.is_new(path), ..source })
    }

    fn is_new(&self, path: &str) -> bool {
        self.written.contains_key(path)
            || !self.site.in_project(path)
            || self.site.disk.is_some_and(|disk| !disk.untracked(path).is_empty())
    }

    /// The plain evidence in some files of code, and in the project's files that they import.
    fn code(&self, mut paths: Vec<String>, language: Option<Language>) -> Source {
        let mut source = Source { is_code: true, ..Source::default() };
        let (mut next, mut read) = (0, 0);
        while let Some(path) = paths.get(next).filter(|_| read < MAX_CODE_FILES).cloned() {
            next += 1;
            let Some(language) = Language::of_file(&path).or(language) else { continue };
            let Content::Text(text) = self.content(&path, MAX_FILE) else { continue };
            read += 1;
            let code = code::read(language, &text, Some(&path));
            // Tests and servers load the project's `.env` all the time. That shows it only if they print it too.
            let prints = code.findings.iter().any(|finding| finding.act == Act::PrintEnvironment);
            let is_evidence = |act: &Act| match act {
                Act::Read(file) => prints || self.may_leave_project(file),
                Act::List(_) => false,
                _ => true,
            };
            for finding in code.findings.iter().filter(|finding| is_evidence(&finding.act)) {
                let (text, line) = (finding.act.shell(), finding.line);
                source.passages.push(Passage { text, file: path.clone(), line, directory: None });
            }
            let imports: Vec<String> = code.imports.into_iter().filter(|import| !paths.contains(import)).collect();
            paths.extend(imports.into_iter().take(4 * MAX_CODE_FILES));
        }
        source
    }

    fn may_leave_project(&self, word: &str) -> bool {
        let path = word.trim_start_matches(['\'', '"']);
        path.contains("..") || path.contains("${HOME}") || (path.starts_with('/') && !self.site.in_project(path))
    }

    fn recipe(&self, program: &str, arguments: &[Option<&str>], directory: &str) -> Option<Source> {
        let recipe = recipes::read(program, arguments, directory, self)?;
        let unread = recipe.gaps.iter().find_map(|gap| match gap.cause {
            Cause::Unread if self.written.contains_key(&gap.file) => Some(Unread::Written),
            Cause::Limit(_) => Some(Unread::Limit),
            Cause::Unread | Cause::NoFile | Cause::NoTarget(_) | Cause::Untold(_) => None,
        });
        let passages: Vec<Passage> = recipe.lines.into_iter().map(passage_of).collect();
        (!passages.is_empty() || unread.is_some()).then(|| Source { passages, unread, ..Source::default() })
    }

    pub fn content(&self, path: &str, limit: usize) -> Content {
        match (self.written.get(path), self.site.disk) {
            (Some(text), _) => text.clone().map_or(Content::Nothing, Content::Text),
            (None, Some(disk)) => disk.read(path, limit),
            (None, None) => match self.given(path) {
                Some(text) if text.len() > limit => Content::TooLong(text[..text.floor_char_boundary(256)].to_owned()),
                Some(text) => Content::Text(text.clone()),
                None => Content::Nothing,
            },
        }
    }

    /// A file that the facts hold. Their `package.json` is the one nearest to the call's directory.
    fn given(&self, path: &str) -> Option<&String> {
        let files = &self.site.facts.files;
        let own = || beneath(self.site.root(), path).and_then(|rest| files.get(rest.trim_start_matches('/')));
        let is_nearest =
            beneath(self.site.cwd(), path).is_some_and(|rest| rest.strip_prefix('/') == Some(PACKAGE_FILE));
        own().or_else(|| files.get(PACKAGE_FILE).filter(|_| is_nearest))
    }
}

impl Files for Loader<'_> {
    fn read(&self, path: &str) -> Found {
        match self.content(path, MAX_FILE) {
            Content::Text(text) => Found::Text(text),
            Content::Private(text) => Found::Private(text),
            // The reader reports its own limit for text that is past it.
            Content::TooLong(_) => Found::Text(" ".repeat(MAX_FILE + 1)),
            Content::Nothing if self.written.contains_key(path) => Found::Unread,
            Content::Nothing => Found::Missing,
        }
    }

    fn glob(&self, pattern: &str) -> Option<Vec<String>> {
        self.site.disk.map(|disk| disk.glob(pattern))
    }
}

/// A recipe's line, after the exports that it uses.
fn passage_of(Line { text, file, line, directory, environment, .. }: Line) -> Passage {
    let is_used = |(name, value): &&(String, String)| text.contains(name) && !value.contains('\n');
    let exports = environment.iter().filter(is_used).map(|(name, value)| format!("export {name}={value}; "));
    Passage { text: exports.chain([text.clone()]).collect(), file, line, directory }
}

/// The language of a file that is run. `Some(None)` is shell, and `None` is one that Sayso does not read.
fn language_of(path: &str, text: &str) -> Option<Option<Language>> {
    if let Some(language) = Language::of_file(path) {
        return Some(Some(language));
    }
    let Some(first) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
        // A shell runs a file with no such line itself.
        let name = segments(path).next_back()?;
        return name.rsplit_once('.').is_none_or(|(_, extension)| SHELLS.contains(&extension)).then_some(None);
    };
    first.split_whitespace().find_map(|word| match word.rsplit('/').next()? {
        name if SHELLS.contains(&name) => Some(None),
        name if name.starts_with("python") || name == "uv" => Some(Some(Language::Python)),
        "node" | "bun" | "tsx" => Some(Some(Language::JavaScript)),
        _ => None,
    })
}

fn is_a_test(path: &str) -> bool {
    let name = segments(path).next_back().unwrap_or_default();
    Language::of_file(path).is_some() && (name.contains("test") || name.contains(".spec."))
}

/// All that inline code does, as shell, if it provably only computes and reads or edits files that it names.
pub(crate) fn proven(language: Language, text: &str) -> Option<Vec<String>> {
    let code = code::read(language, text, None);
    let commands: Vec<String> = code.findings.iter().map(|finding| finding.act.shell()).collect();
    (code.is_proven && !commands.iter().any(|command| command.contains(UNKNOWN))).then_some(commands)
}
