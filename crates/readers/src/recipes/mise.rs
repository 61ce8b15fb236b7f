//! The tasks of mise, in its TOML files and as scripts in its directories of tasks.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::options::Arguments;
use super::reading::{Place, Reading, Setting, as_arguments};
use super::template::{self, Tag, Texts};
use super::tree::{self, Node};
use crate::{holes, paths};

/// The files of one directory, with the one that wins first.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    ".mise.local.toml", "mise.local.toml", ".mise.toml", "mise.toml", ".mise/config.toml", "mise/config.toml",
    ".config/mise.toml", ".config/mise/config.toml",
];

const TASK_DIRECTORIES: &[&str] = &["mise-tasks", ".mise-tasks", ".mise/tasks", "mise/tasks", ".config/mise/tasks"];

const VALUED: &str = "-C --cd -E --env -j --jobs -o --output -s --shell -t --tool --timeout";

/// The commands of mise itself. Any other word is the name of a task.
const OWN: &str = "activate alias backends bin-paths cache cfg completion config current deactivate doctor dr e edit \
                   en env exec fmt gen generate help hook-env i implode install install-into latest link list lock ls \
                   ls-remote mcp outdated p plugins prune registry reshim rm search self-update set settings sh shell \
                   sync t tasks tool trust u uninstall unset unuse up upgrade use v version where which x";

/// A file that defines tasks.
struct Config {
    place: Place,
    top: Node,
    tasks: Node,
    root: String,
}

struct Mise<'r, 'f> {
    reading: &'r mut Reading<'f>,
    directory: String,
    /// The nearest comes first.
    configs: Vec<Rc<Config>>,
    /// The directories of scripts, each with the root that its scripts run in.
    script_directories: Vec<(String, String)>,
    /// What a template may name, such as `vars.name`.
    names: BTreeMap<String, Texts>,
    environment: BTreeMap<String, String>,
    started: HashSet<String>,
}

pub(super) fn read(reading: &mut Reading, words: &[String], directory: &str) -> Option<()> {
    let is_leading = |word: &String| ["run", "r", "tasks", "watch", "w"].contains(&&**word);
    let split = Arguments::split_until(words, VALUED, |operands| operands.last().is_some_and(|last| !is_leading(last)));
    let is_run = split.operands.iter().any(|word| is_leading(word) && word != "tasks");
    let is_own = OWN.split(' ').any(|own| split.operands.first().is_none_or(|first| first == own));
    if (is_own && !is_run) || split.has("-n --dry-run -h --help") {
        return None;
    }
    let first = split.operands.last().filter(|last| !is_leading(last)).map_or("default", String::as_str);
    let mut mise = Mise {
        directory: paths::join(directory, split.value("-C --cd").unwrap_or(".")),
        configs: Vec::new(),
        script_directories: Vec::new(),
        names: BTreeMap::new(),
        environment: BTreeMap::new(),
        started: HashSet::new(),
        reading,
    };
    let profile = split.value("-E --env").map(str::to_owned).or_else(|| mise.reading.variable("MISE_ENV"));
    mise.load(profile);
    for call in [&[first.to_owned()], &split.rest[..]].concat().split(|word| word == ":::") {
        let Some((name, arguments)) = call.split_first() else { continue };
        let arguments = if arguments.first().is_some_and(|first| first == "--") { &arguments[1..] } else { arguments };
        mise.reading.place =
            mise.configs.first().map_or_else(|| Place::new("mise.toml", 0), |first| first.place.clone());
        mise.run(name, &as_arguments(arguments));
    }
    Some(())
}

impl Mise<'_, '_> {
    fn load(&mut self, profile: Option<String>) {
        let profiled =
            profile.iter().flat_map(|profile| [format!(".mise.{profile}.toml"), format!("mise.{profile}.toml")]);
        let names: Vec<String> = profiled.chain(NAMES.iter().map(|name| (*name).into())).collect();
        let directory = self.directory.clone();
        for root in paths::ancestors(&directory) {
            let mut includes: Vec<String> = TASK_DIRECTORIES.iter().map(|name| (*name).into()).collect();
            for name in &names {
                let Some(top) = self.add_config(&paths::join(root, name), root, false) else { continue };
                includes.extend(top.get("task_config").get("includes").texts().map(str::to_owned));
            }
            for path in includes.iter().map(|name| paths::join(root, name)) {
                if path.ends_with(".toml") {
                    self.add_config(&path, root, true);
                } else {
                    self.script_directories.push((path, root.into()));
                }
            }
        }
        for config in self.configs.clone().iter().rev() {
            self.reading.place = config.place.clone();
            for (name, node) in config.top.get("vars").entries() {
                let value = node.text().map_or_else(Texts::unknown, |text| self.render(text, &config.root));
                self.names.insert(format!("vars.{name}"), value);
            }
            for (name, value) in self.variables(&config.top.get("env"), &config.root) {
                self.names.insert(format!("env.{name}"), value.as_str().into());
                self.environment.insert(name, value);
            }
        }
    }

    fn add_config(&mut self, path: &str, root: &str, has_only_tasks: bool) -> Option<Node> {
        let text = self.reading.text(path)?;
        let top = tree::toml(self.reading, path, &text)?;
        let (top, tasks) = if has_only_tasks { (Node::default(), top) } else { (top.clone(), top.get("tasks")) };
        self.configs.push(Rc::new(Config { place: Place::new(path, 0), top: top.clone(), tasks, root: root.into() }));
        Some(top)
    }

    /// The variables of an `env` table. The scripts that it sources are added as lines.
    fn variables(&mut self, table: &Node, root: &str) -> Vec<(String, String)> {
        for script in table.get("_").get("source").texts() {
            let path = paths::join(root, &self.render(script, root).single());
            self.reading.run(&format!(". {}", holes::quote(&path)), &Setting::new("", root));
        }
        let texts = table.entries().iter().filter_map(|(name, value)| Some((name, value.text()?)));
        texts.map(|(name, text)| (name.to_string(), self.render(text, root).single())).collect()
    }

    /// Runs each task that a name or a pattern chooses.
    fn run(&mut self, pattern: &str, arguments: &str) {
        let key = [pattern, arguments].concat();
        if !self.reading.spend(key.len()) || !self.started.insert(key) || !self.reading.enter() {
            return;
        }
        let (place, mut found) = (self.reading.place.clone(), HashSet::new());
        for config in self.configs.clone() {
            for (name, task) in config.tasks.entries() {
                let aliases = task.get("alias");
                if !self.reading.spend(task.entries().len() + aliases.items().len()) {
                    break;
                }
                let is_chosen = paths::may_match(pattern, name) || aliases.texts().any(|alias| alias == pattern);
                if is_chosen && found.insert(name.clone()) {
                    self.run_task(&config, name, task, arguments);
                }
            }
        }
        if !self.run_scripts(pattern, arguments) && found.is_empty() {
            self.reading.place = place;
            self.reading.no_target(pattern);
        }
        self.reading.leave();
    }

    /// Runs the tasks that are scripts, and says whether there are any.
    fn run_scripts(&mut self, pattern: &str, arguments: &str) -> bool {
        let mut is_found = false;
        for (directory, root) in self.script_directories.clone() {
            let named = paths::join(&directory, &pattern.replace(':', "/"));
            let candidates = match paths::is_glob(&named) {
                true => self.reading.matches(&named),
                false => ["", ".sh", "/_default"].map(|ending| [&named, ending].concat()).into(),
            };
            for path in candidates {
                let Some(text) = self.reading.text(&path) else { continue };
                // Comments that start with `#MISE` hold the task's settings, as TOML.
                let setting = |line: &str| {
                    ["#MISE ", "# [MISE] ", "//MISE "]
                        .iter()
                        .find_map(|mark| line.strip_prefix(mark))
                        .map(str::to_owned)
                };
                let header: Vec<String> = text.lines().map(|line| setting(line).unwrap_or_default()).collect();
                let task = tree::toml(self.reading, &path, &header.join("\n")).unwrap_or_default();
                let config = Config {
                    place: Place::new(&path, 1),
                    top: Node::default(),
                    tasks: Node::default(),
                    root: root.clone(),
                };
                self.around(&config, pattern, &task, |mise, setting| {
                    mise.reading.place = config.place.clone();
                    mise.reading.run(&format!("{}{arguments}", holes::quote(&path)), setting);
                });
                is_found = true;
            }
        }
        is_found
    }

    /// Runs a task's body between the tasks that it depends on.
    fn around(&mut self, config: &Config, name: &str, task: &Node, body: impl FnOnce(&mut Self, &Setting)) {
        self.call_all(config, &task.get("depends"));
        let written = [task.get("dir"), config.top.get("task_config").get("dir")];
        let named = self.render(written.iter().find_map(Node::text).unwrap_or("."), &config.root).single();
        let mut setting = Setting::new(name, &paths::join(&config.root, &named));
        if self.reading.spend(self.environment.iter().map(|(name, value)| name.len() + value.len() + 16).sum()) {
            let mut environment = self.environment.clone();
            environment.extend(self.variables(&task.get("env"), &config.root));
            setting.environment = environment.into_iter().collect();
            body(self, &setting);
        }
        self.call_all(config, &task.get("depends_post"));
    }

    fn run_task(&mut self, config: &Config, name: &str, task: &Node, arguments: &str) {
        self.around(config, name, task, |mise, setting| {
            let steps = if task.entries().is_empty() { task.clone() } else { task.get("run") };
            let shell = task.get("shell");
            // The shell's last word is the option that takes the script.
            let interpreter = shell.text().map(|shell| shell.rsplit_once(" -").map_or(shell, |(program, _)| program));
            for (index, step) in steps.items().iter().enumerate() {
                mise.reading.place = config.place.at(step.line);
                let Some(written) = step.text() else {
                    [step.get("task"), step.get("tasks")].iter().for_each(|called| mise.call_all(config, called));
                    continue;
                };
                let takes_arguments = index + 1 == steps.items().len() && !written.trim_start().starts_with("#!");
                for script in mise.render(written, &config.root).each() {
                    let script = [script.trim_end(), if takes_arguments { arguments } else { "" }].concat();
                    mise.reading.run_script(&script, interpreter, setting);
                }
            }
            if let Some(file) = task.get("file").text() {
                mise.reading.place = config.place.at(task.line);
                let path = mise.render(file, &config.root).single();
                if path.contains("://") {
                    return mise.reading.untold("what a script from another machine runs");
                }
                mise.reading.run(&format!("{}{arguments}", holes::quote(&paths::join(&config.root, &path))), setting);
            }
        });
    }

    /// Runs the tasks of a list, each of which may have arguments after its name.
    fn call_all(&mut self, config: &Config, calls: &Node) {
        for call in calls.items() {
            self.reading.place = config.place.at(call.line);
            let parts = [call.clone(), call.get("task"), call.get("args")];
            let written = parts.iter().flat_map(Node::texts).collect::<Vec<_>>().join(" ");
            for text in self.render(&written, &config.root).each() {
                let (name, arguments) = text.split_at(text.find(' ').unwrap_or(text.len()));
                self.run(name, arguments);
            }
        }
    }

    /// Renders a Tera template, of which only plain names are understood.
    fn render(&mut self, text: &str, root: &str) -> Texts {
        let marks = [("{{", "}}"), ("{%", "%}")];
        template::render(self.reading, text, &marks, |reading, tag| match tag.split(' ').next().unwrap_or_default() {
            "if" | "for" => Tag::If(None),
            "elif" => Tag::ElseIf(None),
            "else" => Tag::ElseIf(Some(true)),
            "endif" | "endfor" => Tag::End,
            _ => Tag::Value(match (tag, self.names.get(tag), tag.split_once("exec(command=")) {
                ("config_root", ..) => root.into(),
                ("cwd", ..) => self.directory.as_str().into(),
                (_, Some(value), _) => value.clone(),
                (.., Some((_, quoted))) => {
                    let command = quoted.chars().next().and_then(|quote| quoted.split(quote).nth(1));
                    reading.output(command.unwrap_or_default(), &Setting::new("", root)).into()
                }
                _ => tag
                    .strip_prefix("env.")
                    .and_then(|name| reading.variable(name))
                    .map_or_else(Texts::unknown, Texts::from),
            }),
        })
    }
}
