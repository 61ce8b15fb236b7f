//! One call, as every layer sees it.

use std::cell::OnceCell;

use serde_json::Value;

use crate::call::{Call, Facts};
use crate::catalogue::{Catalogue, Reading, WordRole};
use crate::effect::{Effect, Effects};
use crate::effects::{self, Impact};
use crate::families::{Kind, ToolRole};
use crate::paths::{Location, Site, is_real, normalise};
use crate::searches::{named_by_patterns, names_files};
use crate::shell::{Action, Input, Limit, MAX_COMMAND, Script, Step};
use crate::tools::Tool;
use crate::word::Word;

pub(crate) struct Subject<'a> {
    pub call: &'a Call,
    pub tool: Tool<'a>,
    pub site: &'a Site<'a>,
    pub command: Option<&'a str>,
    /// The command's steps.
    pub script: Option<&'a Script<'a>>,
    /// The files that a read or an edit names, as written and as found.
    pub files: Vec<(String, Location)>,
    /// Where the fields lead that are named for paths, in a call of a tool that is neither a read nor an edit.
    pub paths_in_fields: Vec<Location>,
    /// The policy has the key `effects`.
    pub is_judged_by_effects: bool,
    /// The caller can confine, and the policy leaves confined code some files to work with.
    pub may_confine: bool,
    /// Confined code is granted the socket of a container engine.
    pub may_use_containers: bool,
    impacts: OnceCell<Vec<Impact>>,
    passes_names_on: OnceCell<bool>,
}

/// The most paths that a caller is asked to resolve for a command's arguments, and the longest.
const MAX_RESOLVED: usize = 2000;
const MAX_PATH: usize = 4096;

/// What may come before a path in a word, as in `--env-file=.env`, `-d @.env` and `HEAD:.env`.
const BEFORE_VALUE: [char; 3] = ['=', '@', ':'];

/// Reads a command with the reader for its tool's shell.
pub(crate) fn read<'a>(tool: Tool, command: &'a str, site: &Site) -> Result<Script<'a>, Limit> {
    if command.len() > MAX_COMMAND {
        Err(Limit::Length)
    } else if tool.has_role(ToolRole::ForeignShell) {
        Script::read_foreign(command, site)
    } else {
        Script::read(command, site)
    }
}

impl<'a> Subject<'a> {
    pub fn new(call: &'a Call, tool: Tool<'a>, site: &'a Site<'a>, script: Option<&'a Script<'a>>) -> Self {
        let command = call.text("command").filter(|_| tool.kind == Kind::Command);
        let files = named_files(call, tool).into_iter().map(|path| {
            let glob = tool.kind == Kind::Read && names_files(&path);
            let location = Location { glob, ..site.locate(&path) };
            (path, location)
        });
        Self {
            call,
            tool,
            site,
            command,
            script,
            files: files.collect(),
            paths_in_fields: paths_in_fields(call, tool).into_iter().map(|path| site.locate(path)).collect(),
            is_judged_by_effects: false,
            may_confine: false,
            may_use_containers: false,
            impacts: OnceCell::new(),
            passes_names_on: OnceCell::new(),
        }
    }

    /// What each step of the command does, or each file of the call, or else the call.
    pub fn impacts(&self) -> &[Impact] {
        self.impacts.get_or_init(|| match self.script {
            Some(script) => effects::of_script(script, self.site),
            None if self.files.is_empty() => vec![effects::of_tool(self.call, &self.paths_in_fields, self.site)],
            None => self.files.iter().map(|(_, file)| effects::of_file(self.tool, file, self.site)).collect(),
        })
    }

    /// Whether a step's `run` is only a signal, or a change to the agent's shell. Neither would work behind a wrapper.
    pub fn runs_no_code(&self, script: &Script, step: usize) -> bool {
        let (Action::Run(run), impact) = (&script.steps[step].action, &self.impacts()[step]) else { return false };
        let is_such =
            |reading: Reading| reading.form.changes_shell || reading.with_role(WordRole::Process).next().is_some();
        impact.needs_no_sandbox || (impact.effects == Effect::Run.into() && script.reading(run).is_some_and(is_such))
    }

    /// The part that an impact belongs to. `None` is the whole call.
    pub fn part(&self, impact: usize) -> Option<usize> {
        (self.script.is_some() || !self.files.is_empty()).then_some(impact)
    }

    /// The words of a step that at most name a file, with their roles.
    ///
    /// A name that is printed may be read by another step, so there are none if any step could be given one.
    pub fn unread_words<'s>(&self, script: &'s Script<'s>, step: &Step) -> Vec<(&'s Word<'s>, WordRole)> {
        let Action::Run(run) = &step.action else { return Vec::new() };
        let is_known =
            script.argv(run).first().is_some_and(|program| program.known().is_some_and(|name| !name.contains('/')));
        let reading = script
            .reading(run)
            .filter(|reading| is_known && !reading.has_unknown_word && !self.may_pass_names_on(script));
        let values = reading.iter().flat_map(|reading| &reading.values).filter(|value| value.role.only_names());
        values.map(|value| (&script.arguments(run)[value.at], value.role)).collect()
    }

    fn may_pass_names_on(&self, script: &Script) -> bool {
        let takes_names = |(step, impact): (&Step, &Impact)| match &step.action {
            Action::Run(run) => {
                // A program that is told to read `-` may take its input for a list of files, as `tar -T -` does.
                let is_filled_in =
                    |word: &Word| word.is_expanded() || word.text.contains(['…', '{']) || word.text.ends_with('-');
                script.arguments(run).iter().any(is_filled_in)
                    || (run.input != Input::Nothing && impact.effects != Effect::Read.into())
            }
            Action::Read { source, .. } => script.word(*source).is_expanded(),
            Action::Write { .. } => false,
            Action::Opaque(_) => true,
        };
        *self
            .passes_names_on
            .get_or_init(|| script.steps.len() > 1 && script.steps.iter().zip(self.impacts()).any(takes_names))
    }

    /// Reads a call and hands it to `inspect`. A command that is past a limit gives `None`, and so does a call
    /// that stands for several.
    pub fn inspect<T>(
        call: &Call,
        facts: &Facts,
        catalogue: &Catalogue,
        inspect: impl FnOnce(&Subject) -> Option<T>,
    ) -> Option<T> {
        let calls = call.in_common_form();
        let [call] = &*calls else { return None };
        let (tool, site) = (Tool::named(&call.tool), Site::new(call, facts, &[]).knowing(catalogue));
        let script = call.command().map(|command| read(tool, command, &site)).transpose().ok()?;
        inspect(&Subject::new(call, tool, &site, script.as_ref()))
    }

    /// Where a step's word leads, as a path.
    pub fn locate(&self, script: &Script, step: &Step, word: usize) -> Location {
        let word = script.word(word);
        self.site.locate_word(word, &word.text, script.directories(step, self.site))
    }

    /// Gives `visit` each text in a step that may be a path: its word, the text, and whether it surely is one.
    pub fn each_mention(&self, script: &Script, step: &Step, mut visit: impl FnMut(&Word, &str, bool)) {
        match &step.action {
            Action::Read { source, held: true } => {
                let word = script.word(*source);
                visit(word, word.assignment().map_or(&word.text, |(_, value)| value), false);
            }
            Action::Read { source: word, held: false } | Action::Write { target: word, .. } => {
                visit(script.word(*word), &script.word(*word).text, true)
            }
            Action::Run(run) => {
                let Some(program) = script.argv(run).first() else { return };
                if program.text.contains('/') {
                    visit(program, &program.text, false);
                }
                let walker = run.record().filter(|record| record.walks);
                let is_searcher = walker.is_some_and(|record| record.form.first == Some(WordRole::Text));
                let (walks, mut awaits_pattern, mut previous) = (walker.is_some(), is_searcher, "");
                for word in script.arguments(run) {
                    let (text, option) = (&*word.text, std::mem::replace(&mut previous, &word.text));
                    let is_message =
                        || matches!(option, "-m" | "-am" | "--message" | "--title" | "--body") && text.contains(' ');
                    if text.is_empty() || text.len() > MAX_PATH || text.contains('\n') || is_message() {
                        continue;
                    } else if !text.starts_with('-') {
                        let is_pattern = std::mem::take(&mut awaits_pattern);
                        visit(word, text, text.contains('/') || (walks && !is_pattern));
                    }
                    let value = text
                        .strip_prefix("file:")
                        .map(|url| url.trim_start_matches("//localhost"))
                        .map(|path| path.strip_prefix("//").unwrap_or(path));
                    let value = value.or_else(|| text.rsplit_once(BEFORE_VALUE).map(|(_, value)| value));
                    if let Some(value) = value.filter(|value| !value.is_empty() && !value.starts_with("//")) {
                        visit(word, value, value.contains('/'));
                    }
                }
            }
            Action::Opaque(_) => {}
        }
    }
}

/// What a call does, under any policy. One that cannot be read is `unknown`.
pub fn effects_of(call: &Call, facts: &Facts) -> Effects {
    let all = |subject: &Subject| Some(subject.impacts().iter().flat_map(|impact| impact.effects.iter()).collect());
    Subject::inspect(call, facts, &Catalogue::default(), all).unwrap_or(Effect::Unknown.into())
}

/// The files that a read or an edit is about. A search with no path is about the directory that it is made in.
fn named_files(call: &Call, tool: Tool) -> Vec<String> {
    if !matches!(tool.kind, Kind::Read | Kind::Edit) {
        return Vec::new();
    }
    // Claude Code trims a path, and other clients do not.
    let spellings =
        call.paths().into_iter().flat_map(|path| [Some(path), Some(path.trim()).filter(|trimmed| *trimmed != path)]);
    let mut files: Vec<String> = spellings.flatten().map(str::to_owned).collect();
    let lists = tool.has_role(ToolRole::Lists);
    if tool.kind == Kind::Read {
        files.extend(named_by_patterns(call, lists, files.first().map(String::as_str)));
    }
    if files.is_empty() && (lists || tool.has_role(ToolRole::Searches)) {
        files.push(".".into());
    }
    files
}

/// The texts in fields that are named for paths, such as `path`, `outputFile` or `file_paths`, at any depth.
fn paths_in_fields<'c>(call: &'c Call, tool: Tool) -> Vec<&'c str> {
    const ENDS: [&str; 7] = ["path", "file", "filename", "dir", "directory", "source", "destination"];
    let is_named_so =
        |name: &str| ENDS.iter().any(|end| name.to_ascii_lowercase().trim_end_matches('s').ends_with(end));
    let (mut paths, mut pending) = (Vec::new(), Vec::new());
    pending.extend((tool.kind == Kind::Unknown).then_some((&call.input, false)));
    while let Some((value, is_path)) = pending.pop() {
        match value {
            Value::String(text) if text.len() <= MAX_PATH => {
                paths.extend(text.strip_prefix("file://").or(is_path.then_some(text)))
            }
            Value::Array(items) => pending.extend(items.iter().map(|item| (item, is_path))),
            Value::Object(fields) => pending.extend(fields.iter().map(|(name, value)| (value, is_named_so(name)))),
            _ => {}
        }
    }
    paths
}

/// The absolute paths whose symlinks the caller should resolve into [`Facts::real_paths`].
///
/// A path need not exist. One that holds `..` is to be resolved as the system would, from left to right.
pub fn paths_to_resolve(call: &Call, facts: &Facts) -> Vec<String> {
    let Facts { root, cwd, home, files, sources, .. } = facts.clone();
    let unresolved = Facts { root, cwd, home, files, sources, ..Facts::default() };
    let named = |subject: &Subject| {
        let site = subject.site;
        let written = subject.files.iter().map(|(path, _)| &**path).chain(paths_in_fields(subject.call, subject.tool));
        let mut paths: Vec<String> = written.map(|path| site.joined(site.cwd(), path, true)).collect();
        for (script, step) in
            subject.script.iter().flat_map(|script| script.steps.iter().map(move |step| (script, step)))
        {
            subject.each_mention(script, step, |word, text, _| {
                if word.known().is_some() && (paths.len() < MAX_RESOLVED || !matches!(step.action, Action::Run(_))) {
                    let home = word.home || text.len() < word.text.len();
                    paths.extend(
                        script.directories(step, site).flatten().map(|directory| site.joined(directory, text, home)),
                    );
                }
            });
        }
        if !paths.is_empty() {
            paths.extend(site.roots().iter().chain(site.homes()).cloned().chain(["/tmp".into()]));
        }
        Some(paths)
    };
    let calls = call.in_common_form();
    let found = calls.iter().filter_map(|call| Subject::inspect(call, &unresolved, Catalogue::BUILT_IN, named));
    let spellings =
        |path: String| [Some(normalise(&path)), path.split('/').any(|segment| segment == "..").then_some(path)];
    let mut paths: Vec<String> = found.flatten().filter(|path| is_real(path)).flat_map(spellings).flatten().collect();
    paths.sort_unstable();
    paths.dedup();
    paths
}
