//! Taskfiles, as Task reads them.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::options::Arguments;
use super::reading::{Place, Reading, Setting, as_arguments};
use super::template::{self, Tag, Texts};
use super::tree::{self, Node};
use crate::holes::{self, ANY};
use crate::paths;

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml",
    "Taskfile.dist.yml", "taskfile.dist.yml", "Taskfile.dist.yaml", "taskfile.dist.yaml",
];

const VALUED: &str = "-d --dir -t --taskfile -C --concurrency -o --output -I --interval --timeout --sort";
const RUNS_NOTHING: &str = "-l --list -a --list-all -i --init -h --help --version --completion --experiments";

type Variables = BTreeMap<String, Texts>;

/// A Taskfile, as it is included.
struct Taskfile {
    place: Place,
    top: Node,
    /// What the names of its tasks start with, by the include's name and then by each alias.
    prefixes: Vec<String>,
    directory: String,
    variables: Variables,
}

struct Task<'r, 'f> {
    reading: &'r mut Reading<'f>,
    files: Vec<Rc<Taskfile>>,
    /// The variables of the command line, which win over a file's.
    given: Variables,
    is_dry: bool,
    started: HashSet<String>,
}

pub(super) fn read(reading: &mut Reading, words: &[String], directory: &str) -> Option<()> {
    let split = Arguments::split(words, VALUED);
    if split.has(RUNS_NOTHING) {
        return None;
    }
    if split.has("-g --global") {
        reading.untold("what the global Taskfile runs");
        return Some(());
    }
    let start = paths::join(directory, split.value("-d --dir").unwrap_or("."));
    let found = match split.value("-t --taskfile") {
        Some(named) => open(reading, &paths::join(directory, named), false),
        None => reading.find(paths::ancestors(&start), NAMES),
    };
    let Some((path, text)) = found else { return Some(()) };
    let is_moved = split.has("-d --dir") && split.has("-t --taskfile");
    let root = if is_moved { &start } else { paths::parent(&path) };
    let (assignments, mut names): (Vec<_>, Vec<_>) =
        split.operands.iter().map(String::as_str).partition(|word| word.contains('='));
    let arguments = as_arguments(&split.rest);
    let special = [
        ("ROOT_DIR", root),
        ("USER_WORKING_DIR", directory),
        ("CLI_ARGS", arguments.trim_start()),
        ("TASK_EXE", "task"),
    ];
    let given = special.into_iter().chain(assignments.iter().filter_map(|word| word.split_once('=')));
    let given: Variables = given.map(|(name, value)| (name.into(), value.into())).collect();
    let is_dry = split.has("-n --dry --status --summary");
    let mut task = Task { reading, files: Vec::new(), given: given.clone(), is_dry, started: HashSet::new() };
    task.load(&path, &text, vec![String::new()], root, given);
    if names.is_empty() {
        names.push("default");
    }
    for name in names {
        task.reading.place = Place::new(&path, 0);
        task.run(name, &Variables::new());
    }
    Some(())
}

/// The Taskfile that a path names, which may be its directory's.
fn open(reading: &mut Reading, path: &str, is_optional: bool) -> Option<(String, String)> {
    let is_file = path.ends_with(".yml") || path.ends_with(".yaml");
    let (directory, names) = if is_file { (paths::parent(path), &[paths::name(path)][..]) } else { (path, NAMES) };
    match is_optional {
        true => reading.first_of(names.iter().map(|name| paths::join(directory, name))).ok(),
        false => reading.find([directory], names),
    }
}

impl Task<'_, '_> {
    fn load(&mut self, path: &str, text: &str, prefixes: Vec<String>, directory: &str, mut variables: Variables) {
        let Some(top) = tree::yaml(self.reading, path, text).filter(|_| self.reading.enter()) else { return };
        let place = Place::new(path, 0);
        variables.insert("TASKFILE_DIR".into(), paths::parent(path).into());
        let setting = Setting::new("", directory);
        self.load_dotenv(&top, &mut variables, directory);
        self.assign(&top.get("env"), &mut variables, &setting, true);
        self.assign(&top.get("vars"), &mut variables, &setting, true);
        let file = Rc::new(Taskfile { place, top, prefixes, directory: directory.into(), variables });
        self.files.push(file.clone());
        for (name, include) in file.top.get("includes").entries() {
            self.reading.place = file.place.at(include.line);
            self.include(&file, name, include);
        }
        self.reading.leave();
    }

    fn include(&mut self, file: &Taskfile, name: &str, include: &Node) {
        let Some(mut variables) = self.copy(&file.variables, include) else { return };
        let written = if include.text().is_some() { include.clone() } else { include.get("taskfile") };
        let named = self.render(written.text().unwrap_or_default(), &variables).single();
        if named.contains("://") || named.starts_with('~') {
            return self.reading.untold("what a Taskfile from outside the project runs");
        }
        let beside = paths::parent(&file.place.file);
        let directory = match include.get("dir").text() {
            Some(written) => paths::join(beside, &self.render(written, &variables).single()),
            None => file.directory.clone(),
        };
        self.assign(&include.get("vars"), &mut variables, &Setting::new("", &directory), false);
        let aliases = include.get("aliases");
        self.reading
            .spend((aliases.items().len() + 1) * file.prefixes.iter().map(|outer| outer.len() + 64).sum::<usize>());
        let Some((path, text)) = open(self.reading, &paths::join(beside, &named), include.get("optional").is_true())
        else {
            return;
        };
        let nested = |name| file.prefixes.iter().map(move |outer| format!("{outer}{name}:"));
        let prefixes = match include.get("flatten").is_true() {
            true => file.prefixes.clone(),
            false => [name].into_iter().chain(aliases.texts()).flat_map(nested).collect(),
        };
        self.load(&path, &text, prefixes, &directory, variables);
    }

    /// A copy of the variables to read a node with, if the limits allow it.
    fn copy(&mut self, variables: &Variables, node: &Node) -> Option<Variables> {
        let size: usize = variables.iter().map(|(name, value)| name.len() + value.size() + 16).sum();
        self.reading.spend(size + node.size()).then(|| variables.clone())
    }

    /// The values in these files are secrets, so each is left for the shell to expand.
    fn load_dotenv(&mut self, owner: &Node, variables: &mut Variables, directory: &str) {
        for name in owner.get("dotenv").texts() {
            let path = paths::join(directory, &self.render(name, variables).single());
            let secrets = self.reading.dotenv(&path);
            variables.extend(secrets.into_iter().map(|(name, hole)| (name, hole.into())));
        }
    }

    /// Evaluates a mapping of variables in order, and returns them.
    fn assign(&mut self, map: &Node, variables: &mut Variables, setting: &Setting, is_global: bool) -> Variables {
        let mut assigned = Variables::new();
        for (name, node) in map.entries() {
            if !self.reading.spend(node.size() + name.len()) {
                break;
            }
            self.reading.place.line = node.line;
            let value = match (node.text(), node.get("sh").text()) {
                (Some(text), _) => self.render(text, variables),
                (_, Some(command)) => {
                    self.render(command, variables).map(|command| self.reading.output(command, setting))
                }
                _ => Texts::unknown(),
            };
            let value = self.given.get(&**name).filter(|_| is_global).cloned().unwrap_or(value);
            variables.insert(name.to_string(), value.clone());
            assigned.insert(name.to_string(), value);
        }
        assigned
    }

    /// Runs the task of that full name.
    fn run(&mut self, name: &str, passed: &Variables) {
        let key = format!("{name} {passed:?}");
        if !self.reading.spend(key.len()) || !self.started.insert(key) || !self.reading.enter() {
            return;
        }
        match self.find(name).or_else(|| self.find(&format!("{name}:default"))) {
            Some((file, task)) => self.run_task(&file, name, &task, passed),
            None => self.reading.no_target(name),
        }
        self.reading.leave();
    }

    fn find(&mut self, name: &str) -> Option<(Rc<Taskfile>, Node)> {
        let mut by_pattern = None;
        for file in &self.files {
            self.reading.spend(file.top.size() + file.prefixes.len()).then_some(())?;
            let tasks = file.top.get("tasks");
            for own in file.prefixes.iter().filter_map(|prefix| name.strip_prefix(prefix)) {
                for (key, task) in tasks.entries() {
                    let aliases = task.get("aliases");
                    self.reading.spend(task.entries().len() + aliases.items().len()).then_some(())?;
                    if **key == *own || aliases.texts().any(|alias| alias == own) {
                        return Some((file.clone(), task.clone()));
                    } else if by_pattern.is_none() && key.contains('*') && paths::may_match(key, own) {
                        by_pattern = Some((file.clone(), task.clone()));
                    }
                }
            }
        }
        by_pattern
    }

    fn run_task(&mut self, file: &Taskfile, name: &str, task: &Node, passed: &Variables) {
        let Some(mut variables) = self.copy(&file.variables, task).filter(|_| !is_for_windows(task)) else { return };
        variables.extend(passed.clone());
        variables.extend([("TASK".into(), name.into()), ("MATCH".into(), Texts::unknown())]);
        self.reading.place = file.place.at(task.line);
        let mut setting = Setting::new(name, &file.directory);
        // The directory may name the task's own variables, and their commands run in it.
        let written = task.get("dir");
        let mut directory = |task: &mut Self, variables: &Variables| {
            let named = task.render(written.text().unwrap_or("."), variables).single();
            setting.directory = paths::join(&file.directory, &named);
            setting.clone()
        };
        let early = directory(self, &variables);
        self.assign(&task.get("vars"), &mut variables, &early, false);
        let mut setting = directory(self, &variables);
        variables.insert("TASK_DIR".into(), setting.directory.as_str().into());
        for owner in [&self.files[0].top.clone(), &file.top, task] {
            let exported = self.assign(&owner.get("env"), &mut variables.clone(), &setting, false);
            setting.environment.retain(|(name, _)| !exported.contains_key(name));
            setting.environment.extend(exported.into_iter().map(|(name, value)| (name, value.single())));
        }
        for step in task.get("deps").items() {
            self.call(file, step, &variables, &setting);
        }
        for check in ["if", "preconditions", "status"].iter().flat_map(|key| task.get(key).items().to_vec()) {
            self.shell(file, &if check.text().is_some() { check } else { check.get("sh") }, &variables, &setting);
        }
        let commands = if task.entries().is_empty() {
            [task.clone(), Node::default()]
        } else {
            [task.get("cmds"), task.get("cmd")]
        };
        for step in commands.iter().flat_map(Node::items) {
            self.step(file, step, &variables, &setting);
        }
    }

    fn step(&mut self, file: &Taskfile, step: &Node, variables: &Variables, setting: &Setting) {
        if !self.reading.spend(step.size()) || is_for_windows(step) {
            return;
        }
        let deferred = step.get("defer");
        let step = if deferred.items().is_empty() { step } else { &deferred };
        self.shell(file, &step.get("if"), variables, setting);
        if step.get("task").text().is_some() {
            self.call(file, step, variables, setting);
        } else if !self.is_dry {
            let command = if step.text().is_some() { step.clone() } else { step.get("cmd") };
            self.for_each(step, variables, |task, variables| task.shell(file, &command, variables, setting));
        }
    }

    /// Reads a step once, or once for each item of its `for`.
    fn for_each(&mut self, step: &Node, variables: &Variables, mut read: impl FnMut(&mut Self, &Variables)) {
        let over = step.get("for");
        if over.items().is_empty() {
            return read(self, variables);
        }
        let is_list = over.text().is_none() && over.entries().is_empty();
        let listed =
            over.get("var").text().and_then(|name| variables.get(name)).filter(|_| over.get("split").text().is_none());
        let items: Vec<String> = match listed {
            _ if is_list => over.items().iter().map(|item| item.text().map_or(ANY.into(), str::to_owned)).collect(),
            Some(value) => value.each().join(" ").split_whitespace().map(str::to_owned).collect(),
            None => vec![ANY.into()],
        };
        let Some(mut variables) = self.copy(variables, &over) else { return };
        for item in items {
            if self.reading.spend(item.len() + over.size()) {
                variables.insert(over.get("as").text().unwrap_or("ITEM").into(), item.into());
                read(self, &variables);
            }
        }
    }

    fn call(&mut self, file: &Taskfile, step: &Node, variables: &Variables, setting: &Setting) {
        let written = if step.text().is_some() { step.clone() } else { step.get("task") };
        self.for_each(step, variables, |task, variables| {
            let Some(mut variables) = task.copy(variables, step) else { return };
            task.reading.place = file.place.at(step.line);
            let passed = task.assign(&step.get("vars"), &mut variables, setting, false);
            for name in task.render(written.text().unwrap_or_default(), &variables).each() {
                // A colon at the start names a task of the first Taskfile.
                let full = name.strip_prefix(':').map_or_else(|| format!("{}{name}", file.prefixes[0]), str::to_owned);
                task.run(&full, &passed);
            }
        });
    }

    fn shell(&mut self, file: &Taskfile, command: &Node, variables: &Variables, setting: &Setting) {
        let Some(text) = command.text() else { return };
        self.reading.place = file.place.at(command.line);
        for text in self.render(text, variables).each() {
            self.reading.run(text, setting);
        }
    }

    fn render(&mut self, text: &str, variables: &Variables) -> Texts {
        template::render(self.reading, text, &[("{{", "}}")], |reading, tag| {
            let (keyword, rest) = tag.split_once(' ').unwrap_or((tag, ""));
            match keyword {
                "if" => Tag::If(condition(reading, rest, variables)),
                "range" | "with" => Tag::If(None),
                "else" if rest.is_empty() => Tag::ElseIf(Some(true)),
                "else" => Tag::ElseIf(rest.strip_prefix("if ").and_then(|rest| condition(reading, rest, variables))),
                "end" => Tag::End,
                _ if tag.starts_with("/*") || (tag.starts_with('$') && tag.contains(":=")) => Tag::Value("".into()),
                _ => Tag::Value(pipeline(reading, tag, variables)),
            }
        })
    }
}

fn is_for_windows(node: &Node) -> bool {
    let platforms = node.get("platforms");
    !platforms.items().is_empty() && platforms.texts().all(|platform| platform.starts_with("windows"))
}

fn condition(reading: &mut Reading, text: &str, variables: &Variables) -> Option<bool> {
    let words = words(text);
    let mut value = |word| operand(reading, word, variables);
    match words[..] {
        // The text `false` may have been a boolean.
        [word] => value(word)
            .map(|text| if text == "false" { ANY.into() } else { text.clone() })
            .test(|text| !text.is_empty()),
        [test @ ("eq" | "ne"), left, right] => {
            value(left).equals(&value(right)).map(|are_equal| are_equal == (test == "eq"))
        }
        _ => None,
    }
}

/// The value of an action such as `.NAME | default "x"`.
fn pipeline(reading: &mut Reading, text: &str, variables: &Variables) -> Texts {
    let mut piped: Option<Texts> = None;
    for command in words(text).split(|word| *word == "|") {
        let Some((function, rest)) = command.split_first() else { return Texts::unknown() };
        let arguments: Vec<Texts> =
            rest.iter().map(|word| operand(reading, word, variables)).chain(piped.take()).collect();
        piped = Some(match (*function, &arguments[..]) {
            (word, []) => operand(reading, word, variables),
            ("default", [fallback, value]) | ("or", [value, fallback]) => {
                value.clone().or_if_empty(fallback.clone(), reading)
            }
            ("shellQuote" | "q", [value]) => value.map(|text| holes::quote(text)),
            ("toSlash" | "fromSlash", [value]) => value.clone(),
            _ => Texts::unknown(),
        });
    }
    piped.unwrap_or_else(Texts::unknown)
}

fn operand(reading: &mut Reading, word: &str, variables: &Variables) -> Texts {
    if let Some(name) = word.strip_prefix('.').filter(|name| holes::is_name(name)) {
        let known = variables.get(name).filter(|value| reading.spend(value.size())).cloned();
        return known.unwrap_or_else(|| reading.variable(name).unwrap_or_default().into());
    }
    let quoted = |quote: char| word.strip_prefix(quote)?.strip_suffix(quote);
    match (word, quoted('"').filter(|text| !text.contains('\\')).or_else(|| quoted('`'))) {
        (_, Some(text)) => text.into(),
        ("exeExt", _) => "".into(),
        ("OS", _) => Texts::from("linux").or("darwin".into(), reading),
        _ if word.chars().all(|digit| digit.is_ascii_digit()) => word.into(),
        _ => Texts::unknown(),
    }
}

/// The words of an action, in which a quoted string is one word and so is a bar.
fn words(action: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), action.trim_start());
    while let Some(first) = rest.chars().next() {
        let end = match first {
            '"' | '`' => rest[1..].find(first).map(|end| end + 2),
            '|' => Some(1),
            _ => rest.find(|character: char| character.is_whitespace() || character == '|'),
        };
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        words.push(word);
        rest = after.trim_start();
    }
    words
}
