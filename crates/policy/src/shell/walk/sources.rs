//! Finds the scripts, recipes and code that a command runs, and walks them as further steps.

use std::mem;
use std::rc::Rc;

use sayso_readers::code::Language;
use sayso_readers::recipes::is_runner;

use super::super::excerpt::{Excerpt, Trust};
use super::super::syntax::{Joint, Redirect, Target};
use super::super::{Action, Input, Run};
use super::commands::Invocation;
use super::places::Flow;
use super::script_shell::ScriptShell;
use super::{Places, Walker};
use crate::catalogue::{Inside, Prints, Program, Reader, Reading, WordRole};
use crate::loading::{Loader, Wanted, Written, proven};
use crate::paths::normalise;
use crate::sources::{Content, MAX_SCRIPT, Passage, Source, Unread};
use crate::word::Word;

/// How deeply files may run each other, how many one command may run, and how many steps they may come to.
const MAX_CHAIN: usize = 8;
const MAX_SOURCES: usize = 128;
pub(super) const MAX_STEPS: usize = 10_000;

/// The most bytes of files that one command may run.
const MAX_TEXT: usize = 1 << 20;

/// How a file is run.
type Kind = for<'w> fn(&'w str) -> Wanted<'w>;

/// What the walk keeps about the files that a command runs.
#[derive(Default)]
pub(super) struct Reads {
    written: Written,
    /// How many times the command has written a file so far.
    writes: usize,
    /// The key of each file that is being walked, outermost first.
    chain: Vec<String>,
    count: usize,
    bytes: usize,
    /// The work of walking those files, which has a budget apart from the command's.
    pub work: usize,
}

impl Reads {
    /// Whether most of the files and bytes that one command may run are still left.
    pub fn has_room(&self) -> bool {
        self.count < MAX_SOURCES / 4 && self.bytes < MAX_TEXT / 4
    }
}

impl<'a> Walker<'a, '_> {
    /// Walks the recipes that a task runner's command runs. Returns whether there are any.
    pub(super) fn recipes(&mut self, name: &str, record: &Program, call: &Invocation, step: usize) -> bool {
        if !is_runner(name) && !record.runs_scripts() {
            return false;
        }
        let words = self.resolved_arguments(call);
        let mut commands: Vec<Vec<Option<&str>>> = Vec::new();
        if is_runner(name) {
            commands.push(words.iter().map(Word::known).collect());
        } else {
            // A program such as `node --run` runs a script of the package as npm would.
            let reading = Reading::of(record, &words);
            let named = reading.with_role(WordRole::Script).map(|value| words[value.at].known());
            let scripts = named.chain(reading.form.scripts.iter().map(|script| Some(&**script)));
            commands.extend(scripts.map(|script| vec![Some("run"), script]));
        }
        let program = if is_runner(name) { name } else { "npm" };
        let mut found = false;
        for (directory, at) in self.known_directories(call.at) {
            for arguments in &commands {
                let wanted = Wanted::Recipe { program, arguments, directory: &directory };
                found |= self.run_source(wanted, None, &Invocation { at, ..call.clone() }, step);
            }
        }
        found
    }

    /// Walks the files and the inline code that a program is given, or that is the program itself.
    pub(super) fn files(&mut self, record: Option<&Program>, call: &Invocation, step: usize) {
        let program = self.script.word(call.words.start).owned();
        // A runner may be given a file of code, as in `uv run main.py`.
        let is_file = program.text.contains('/') || (!call.same_shell && Language::of_file(&program.text).is_some());
        if is_file {
            let arguments = self.resolved_arguments(call);
            self.run_file(&program, |path| Wanted::Program(path), &arguments, call, step);
        }
        let Some(record) = record.filter(|record| record.runs_files() && !record.form.names.has("source")) else {
            return;
        };
        let words = self.resolved_arguments(call);
        let reading = Reading::of(record, &words);
        if reading.is_help {
            return;
        }
        let kind: Kind = match record.reader {
            Some(Reader::Shell | Reader::Bash) => |path| Wanted::Script(path),
            _ => |path| Wanted::Code(path),
        };
        for value in &reading.values {
            if value.role == WordRole::Run
                || (value.role == WordRole::ScriptOrProgram && value.word.is_a_file_of_code())
            {
                self.run_file(&value.word, kind, reading.after(value), call, step);
            } else if value.role == WordRole::SqlFile {
                self.read_sql(&value.word, call.at, step);
            }
        }
        if reading.input() == Some(WordRole::Sql)
            && let Some(file) = self.input_file(step)
        {
            self.read_sql(&file, call.at, step);
        }
        if record.runs_tests
            || (record.reader == Some(Reader::JavaScript) && words.iter().any(|word| word.is("--test")))
        {
            for (directory, _) in self.known_directories(call.at) {
                self.run_source(Wanted::NewTests(&directory), None, call, step);
            }
        }
        self.inline_code(&reading, call, step);
    }

    /// Walks the hooks of a `git commit`.
    pub(super) fn commit_hooks(&mut self, git: &Program, call: &Invocation, step: usize) {
        if !self.arguments(call).iter().any(|word| word.is("commit")) {
            return;
        }
        let words = self.resolved_arguments(call);
        let reading = Reading::of(git, &words);
        if !reading.form.names.has("commit") || reading.is_help || reading.is_dry_run {
            return;
        }
        if reading.has_option(&["-S", "--gpg-sign"]) {
            self.script.signing.push(step);
        }
        let directories = match reading.with_role(WordRole::Directory).last() {
            Some(moved) => self.paths_of(&moved.word, call.at),
            None => self.known_directories(call.at).into_iter().map(|(directory, _)| directory).collect(),
        };
        for directory in &directories {
            self.run_source(Wanted::CommitHooks(directory), None, call, step);
        }
    }

    /// Walks a file that `source` runs in the present shell.
    pub(super) fn source(&mut self, call: &Invocation, step: usize) {
        let words = self.resolved_arguments(call);
        let Some((file, arguments)) = words.split_first() else { return };
        let was_read = match self.script_shell {
            None => self.run_file(file, |path| Wanted::Script(path), arguments, call, step),
            Some(_) => {
                self.paths_of(file, call.at).iter().any(|path| self.run_source(Wanted::Script(path), None, call, step))
            }
        };
        if let Some(shell) = self.script_shell.as_mut().filter(|_| !was_read) {
            shell.doubt_variables();
        }
    }

    fn inline_code(&mut self, reading: &Reading, call: &Invocation, step: usize) {
        let language = match reading.program.reader {
            Some(Reader::Python) => Language::Python,
            Some(Reader::JavaScript) => Language::JavaScript,
            _ => return,
        };
        // Another option's value may be code too, such as the module of `node --require`.
        let is_inline = |at: usize| {
            let option = at.checked_sub(1).map(|before| &self.arguments(call)[before]).and_then(Word::known);
            matches!(option, Some("-c" | "-e" | "--eval" | "-p" | "--print"))
        };
        let mut given = reading.with_role(WordRole::Code);
        let text = match (given.next(), given.next()) {
            (Some(code), None) if is_inline(code.at) => code.word.known(),
            (None, _) => call.input.filter(|_| reading.obeys_its_input()).and_then(Word::known),
            (Some(_), _) => None,
        };
        let Some(commands) = text.and_then(|text| proven(language, text)) else { return };
        let passages = commands.into_iter().map(|text| Passage { text, ..Passage::default() }).collect();
        self.script.proven.push(step);
        self.walk_source(&Source { passages, is_code: true, ..Source::default() }, Trust::Inline, None, call, step);
    }

    fn run_file(&mut self, file: &Word, kind: Kind, arguments: &[Word], call: &Invocation, step: usize) -> bool {
        let paths = self.paths_of(file, call.at);
        let mut all_read = !paths.is_empty();
        for path in &paths {
            all_read &= self.run_source(kind(path), Some(arguments), call, step);
        }
        if all_read {
            self.script.read_files.push(step);
        }
        all_read
    }

    fn read_sql(&mut self, file: &Word, at: Places, step: usize) {
        let text = match &self.paths_of(file, at)[..] {
            [path] => self.load(Wanted::Sql(path)).and_then(|source| Some(source.passages.into_iter().next()?.text)),
            _ => None,
        };
        self.script.sql.entry(step).or_default().push(text);
    }

    /// The file that a step's input comes from, by `< FILE` or `cat FILE |`.
    fn input_file(&self, step: usize) -> Option<Word<'static>> {
        match self.script.steps[step].action {
            Action::Run(Run { input: Input::File(word), .. }) => Some(self.script.word(word).owned()),
            Action::Run(Run { input: Input::Pipe(before), .. }) => {
                match self.script.words_of(self.script.steps.get(before)?) {
                    [cat, file] if cat.is("cat") => Some(file.owned()),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Looks something up in the facts, or else loads it.
    fn load(&mut self, wanted: Wanted) -> Option<Source> {
        let unread = Some(Source { unread: Some(Unread::Limit), ..Source::default() });
        if self.context.inside != Inside::ThisMachine {
            return None;
        } else if self.reads.count >= MAX_SOURCES {
            return unread;
        }
        // A file may differ after each write, so the key says how many came before.
        let key = match self.reads.writes {
            0 => wanted.key(),
            writes => format!("{} after {writes} writes", wanted.key()),
        };
        let known = self.site.facts.sources.get(&key).or(self.script.sources.get(&key)).cloned();
        let mut source = known.or_else(|| Loader { site: self.site, written: &self.reads.written }.load(wanted))?;
        self.reads.count += 1;
        self.reads.bytes +=
            source.passages.iter().map(|passage| passage.text.len() + passage.file.len()).sum::<usize>();
        if self.reads.bytes > MAX_TEXT {
            source = unread?;
        }
        if self.site.disk.is_some() {
            self.script.sources.insert(key, source.clone());
        }
        Some(source)
    }

    /// Walks a file or a recipe, if there is one to read. With no `arguments`, a script is sourced by the one around it.
    fn run_source(&mut self, wanted: Wanted, arguments: Option<&[Word]>, call: &Invocation, step: usize) -> bool {
        let key = wanted.key();
        // A script or a Makefile that runs itself does so under some condition, and would add no new step.
        let has_conditions = !matches!(wanted, Wanted::Recipe { program, .. } if !program.ends_with("make"));
        let key = arguments.iter().copied().flatten().fold(key, |key, word| key + " " + &word.text);
        if has_conditions && self.reads.chain.contains(&key) {
            return true;
        }
        let Some(mut source) = self.load(wanted) else { return false };
        if self.reads.chain.len() >= MAX_CHAIN {
            source = Source { unread: Some(Unread::Limit), ..Source::default() };
        }
        self.reads.chain.push(key);
        self.script.signing.extend(source.is_signed.then_some(step));
        let trust = if source.is_new { Trust::New } else { Trust::Committed };
        let is_sourced = matches!(wanted, Wanted::Script(_)) && arguments.is_none();
        let arguments = if is_sourced { None } else { Some(arguments.unwrap_or_default()) };
        self.walk_source(&source, trust, arguments, call, step);
        self.reads.chain.pop();
        true
    }

    fn walk_source(
        &mut self,
        source: &Source,
        trust: Trust,
        arguments: Option<&[Word]>,
        call: &Invocation,
        step: usize,
    ) {
        let span = self.script.steps[step].span.clone();
        let outer = self.context.clone();
        let state = (self.moves, self.visited, self.may_abort, self.exports_all, self.is_reread);
        let (streams, first_word) = (mem::take(&mut self.streams), self.script.words.len());
        self.context.owner.get_or_insert(step);
        (self.context.leading, self.context.quoted, self.context.posix) = (false, true, false);
        self.context.input = Input::Nothing;
        let mut unread = source.unread;
        for passage in &source.passages {
            let start = passage.directory.clone().map_or(call.at, |directory| self.place(directory));
            let (text, file, is_code) = (passage.text.clone(), passage.file.clone(), source.is_code);
            let excerpt = Excerpt { text, file, first_line: passage.line, trust, is_code, span: span.clone(), start };
            let excerpt = Rc::new(excerpt);
            let own = (arguments.is_some() || trust == Trust::Inline)
                .then(|| self.new_shell(&passage.file, arguments.unwrap_or_default()))
                .map(|shell: ScriptShell| self.script_shell.replace(shell));
            let walked = self.walk_excerpt(&excerpt, 0..passage.text.len(), start);
            let walked =
                walked.and_then(|flow: Flow| if own.is_some() { self.run_traps(flow.any() | start) } else { Ok(()) });
            if let Some(outer) = own {
                self.script_shell = outer;
            }
            if walked.is_err() {
                unread = Some(Unread::Limit);
                break;
            }
        }
        if let Some(unread) = unread {
            // The command's own step is the one to show, since the file has no step to point at.
            self.script.unread.entry(self.context.owner.unwrap_or(step)).or_insert(unread);
        }
        if outer.citation.is_none() {
            // A later check may cite one of these words, and only spans in the command can be shown.
            self.script.words[first_word..].iter_mut().for_each(|word| word.span = span.clone());
        }
        (self.context, self.streams, self.joint) = (outer, streams, Joint::Then);
        (self.moves, self.visited, self.may_abort, self.exports_all, self.is_reread) = state;
    }

    /// Remembers what a simple command writes to files, in case a later one runs them. `step` is its first step.
    pub(super) fn note_writes(&mut self, step: Option<usize>, redirects: &[Redirect], at: Places) {
        let run = step.and_then(|step| match &self.script.steps.get(step)?.action {
            Action::Run(run) => Some(run.clone()),
            _ => None,
        });
        let mut files: Vec<(Word, bool)> = Vec::new();
        for redirect in redirects.iter().filter(|redirect| redirect.descriptor == 1) {
            if let Target::Write { file, appends } = &redirect.target {
                files.push((file.owned(), *appends));
            }
        }
        if let Some([tee, arguments @ ..]) = run.as_ref().map(|run| self.script.argv(run))
            && tee.is("tee")
        {
            let appends = arguments.iter().any(|word| word.is("-a"));
            files.extend(
                arguments.iter().filter(|word| !word.text.starts_with('-')).map(|word| (word.owned(), appends)),
            );
        }
        files.retain(|(file, _)| !file.text.starts_with("/dev/"));
        let output = run.filter(|_| !files.is_empty()).and_then(|run| self.output_of(&run, 0));
        for (file, appends) in files {
            for path in self.paths_of(&file, at) {
                // A script's unknown output is the project's own, as the script is.
                if output.is_none() && self.script_shell.is_some() {
                    self.reads.written.remove(&path);
                    continue;
                }
                let loader = Loader { site: self.site, written: &self.reads.written };
                let before = match appends.then(|| loader.content(&path, MAX_SCRIPT)) {
                    Some(Content::Text(text)) => Some(text),
                    Some(Content::Nothing) if self.reads.written.contains_key(&path) => None,
                    Some(Content::Nothing) | None => Some(String::new()),
                    Some(Content::Private(_) | Content::TooLong(_)) => None,
                };
                let text = before.zip(output.as_ref()).map(|(before, output)| before + output);
                // The hook counted only the writes that it saw.
                self.reads.writes += usize::from(!self.context.is_unseen);
                self.reads.written.insert(path, text.filter(|text| text.len() <= MAX_SCRIPT));
            }
        }
    }

    /// What a command prints, if its own words show that.
    fn output_of(&self, run: &Run, pipes: usize) -> Option<String> {
        let reading = self.script.reading(run)?;
        match (reading.prints()?, run.input) {
            (Prints::Input, _) if reading.with_role(WordRole::Read).next().is_some() => None,
            (Prints::Input, Input::Text(word))
                if reading.program.form.names.has("cat") || reading.program.form.names.has("tee") =>
            {
                Some(format!("{}\n", self.script.word(word).text))
            }
            (Prints::Input, Input::Pipe(before)) if pipes == 0 && reading.program.form.names.has("tee") => {
                let Action::Run(before) = &self.script.steps.get(before)?.action else { return None };
                self.output_of(before, pipes + 1)
            }
            (Prints::Arguments, _) => {
                let words = self.script.arguments(run).iter().skip_while(|word| word.is("-n") || word.is("-e"));
                let texts: Vec<&str> = words.map(|word| &*word.text).collect();
                let text = match texts.split_first() {
                    Some((&"%s\\n", lines)) => lines.join("\n"),
                    Some((format, [_, ..])) if format.contains('%') => return None,
                    _ => texts.join(" ").replace("\\n", "\n"),
                };
                Some(text + "\n")
            }
            _ => None,
        }
    }

    /// A command's arguments, with each variable replaced that has one known value.
    fn resolved_arguments(&self, call: &Invocation) -> Vec<Word<'static>> {
        let resolved = |index| match self.script.values(index) {
            [only] => only.owned(),
            _ => self.script.word(index).owned(),
        };
        (call.words.start + 1..call.words.end).map(resolved).collect()
    }

    /// Each known directory that the shell may be in.
    pub(super) fn known_directories(&mut self, at: Places) -> Vec<(String, Places)> {
        let at = self.context.settled(at);
        let known: Vec<String> =
            at.directories(&self.script.directories, self.site).flatten().map(Into::into).collect();
        known.into_iter().map(|directory| (directory.clone(), self.place(directory))).collect()
    }

    /// The absolute paths that a literal word may name.
    fn paths_of(&mut self, word: &Word, at: Places) -> Vec<String> {
        let Some(text) = word.known().filter(|text| *text != "-") else { return Vec::new() };
        let directories = self.known_directories(at);
        let mut paths: Vec<String> =
            directories.iter().map(|(directory, _)| normalise(&self.site.joined(directory, text, word.home))).collect();
        paths.dedup();
        paths
    }
}
