//! Justfiles, as just reads them.

mod evaluate;
mod syntax;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use self::evaluate::Scope;
use self::syntax::{Expression, Item, Recipe};
use super::options::Arguments;
use super::reading::{Place, Reading, Setting, is_shell};
use super::template::Texts;
use crate::{holes, paths};

const NAMES: &[&str] = &["justfile", "Justfile", ".justfile", "JUSTFILE"];

const VALUED: &str = "-f --justfile -d --working-directory --shell --shell-arg --color --dotenv-filename -E \
                      --dotenv-path --chooser --command-color --timestamp-format --tempdir --set";
const RUNS_NOTHING: &str = "-l --list --summary -s --show --dump --fmt --init --variables --groups -e --edit -h --help \
                            -V --version -n --dry-run --completions --changelog --man --usage --json";

/// A justfile with all that it imports.
#[derive(Default)]
struct Module {
    place: Place,
    directory: String,
    /// Each variable's place and expression, and whether it is exported.
    assignments: BTreeMap<String, (Place, Expression, bool)>,
    values: RefCell<Scope>,
    settings: BTreeMap<String, Vec<Expression>>,
    /// A name has a recipe for each system.
    recipes: BTreeMap<String, Vec<(Place, Recipe)>>,
    default: Option<String>,
    aliases: BTreeMap<String, String>,
    modules: BTreeMap<String, Rc<Module>>,
    /// The variables of its `.env`, each with the hole for its value.
    secrets: BTreeMap<String, String>,
    imported: HashSet<String>,
}

impl Module {
    fn is_set(&self, name: &str) -> bool {
        let is_false = |value: &Vec<Expression>| matches!(&value[..], [Expression::Variable(word)] if word == "false");
        self.settings.get(name).is_some_and(|value| !is_false(value))
    }
}

struct Just<'r, 'f> {
    reading: &'r mut Reading<'f>,
    path: String,
    invoked_in: String,
    started: HashSet<String>,
}

pub(super) fn read(reading: &mut Reading, words: &[String], directory: &str) -> Option<()> {
    // `--set` takes two words, which mean the same as one assignment.
    let mut words = words.to_vec();
    while let Some(at) = words.iter().position(|word| word == "--set").filter(|at| at + 2 < words.len()) {
        let assignment = format!("{}={}", words[at + 1], words[at + 2]);
        words.splice(at..at + 3, [assignment]);
    }
    let is_assignment = |word: &String| word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
    let split = Arguments::split_until(&words, VALUED, |operands| !operands.last().is_some_and(is_assignment));
    if split.has(RUNS_NOTHING) {
        return None;
    }
    if split.has("-g --global-justfile --choose -c --command") {
        reading.untold("what just is asked to run");
        return Some(());
    }
    let (assignments, first): (Vec<_>, Vec<_>) = split.operands.iter().cloned().partition(is_assignment);
    let mut calls = [first, split.rest.clone()].concat();
    let mut start = directory.to_owned();
    // A slash in the first recipe's name says where to look for the justfile.
    if let Some((inside, name)) = calls.first().and_then(|first| first.rsplit_once('/')) {
        start = paths::join(directory, inside);
        calls.splice(..1, Some(name.to_owned()).filter(|name| !name.is_empty()));
    }
    let found = match split.value("-f --justfile").map(|named| paths::join(directory, named)) {
        Some(path) => reading.find([paths::parent(&path)], &[paths::name(&path)]),
        None => reading.find(paths::ancestors(&start), NAMES),
    };
    let Some((path, text)) = found else { return Some(()) };
    let working =
        split.value("-d --working-directory").map_or(paths::parent(&path).into(), |to| paths::join(directory, to));
    let given = assignments.iter().filter_map(|word| word.split_once('='));
    let given = given.map(|(name, value)| (name.into(), value.into())).collect();
    let mut just = Just { reading, path: path.clone(), invoked_in: directory.into(), started: HashSet::new() };
    let root = just.load(&path, &text, working, given);
    if !split.has("--evaluate") {
        just.run_all(&root, &calls);
    }
    Some(())
}

impl Just<'_, '_> {
    fn load(&mut self, path: &str, text: &str, directory: String, given: Scope) -> Module {
        let mut module = Module { place: Place::new(path, 0), directory, values: given.into(), ..Module::default() };
        self.add_file(&mut module, path, text, true);
        if let Some(named) = self.setting(&module, "working-directory") {
            module.directory = paths::join(&module.directory, &named);
        }
        let named = self.setting(&module, "dotenv-path").or_else(|| self.setting(&module, "dotenv-filename"));
        if named.is_some() || module.is_set("dotenv-load") || module.is_set("dotenv-required") {
            let path = paths::join(&module.directory, named.as_deref().unwrap_or(".env"));
            module.secrets = self.reading.dotenv(&path).into_iter().collect();
        }
        // Every variable is evaluated before any recipe runs, and so is each command in one.
        for name in module.assignments.keys() {
            self.variable(name, &module);
        }
        module
    }

    fn setting(&mut self, module: &Module, name: &str) -> Option<String> {
        Some(self.words(module.settings.get(name)?, module))
    }

    fn words(&mut self, expressions: &[Expression], module: &Module) -> String {
        let words: Vec<_> =
            expressions.iter().map(|word| self.evaluate(word, module, &Scope::new()).single()).collect();
        words.join(" ")
    }

    fn add_file(&mut self, module: &mut Module, path: &str, text: &str, is_first: bool) {
        if !module.imported.insert(path.into()) || !self.reading.enter() {
            return;
        }
        let items = syntax::parse(text).unwrap_or_else(|line| {
            self.reading.place = Place::new(path, line);
            self.reading.untold("what a line of a justfile means");
            Vec::new()
        });
        let file = Place::new(path, 0);
        for (line, item) in items {
            self.reading.place = file.at(line);
            match item {
                Item::Alias(name, recipe) => drop(module.aliases.insert(name, recipe)),
                Item::Setting(name, value) => drop(module.settings.insert(name, value)),
                Item::Assignment { name, value, is_exported } => {
                    // What a file defines wins over what it imports.
                    if is_first || !module.assignments.contains_key(&name) {
                        module.assignments.insert(name, (file.at(line), value, is_exported));
                    }
                }
                Item::Import { path: named, is_optional } => {
                    let named = paths::join(paths::parent(path), &self.words(&[named], module));
                    let text = match is_optional {
                        true => self.reading.text(&named),
                        false => {
                            self.reading.find([paths::parent(&named)], &[paths::name(&named)]).map(|(_, text)| text)
                        }
                    };
                    text.into_iter().for_each(|text| self.add_file(module, &named, &text, false));
                }
                Item::Module(name, named) => {
                    let named = named.map(|named| self.words(&[named], module));
                    let loaded = self.load_module(paths::parent(path), &name, named);
                    module.modules.extend(loaded.map(|loaded| (name, loaded.into())));
                }
                Item::Recipe(recipe) if is_for_windows(&recipe) => {}
                Item::Recipe(recipe) => {
                    if (is_first && module.default.is_none()) || recipe.attribute("default").is_some() {
                        module.default = Some(recipe.name.clone());
                    }
                    module.recipes.entry(recipe.name.clone()).or_default().push((file.clone(), recipe));
                }
            }
        }
        self.reading.leave();
    }

    fn load_module(&mut self, beside: &str, name: &str, named: Option<String>) -> Option<Module> {
        let (file, directory) =
            named.map_or_else(|| (format!("{name}.just"), name.into()), |named| (named.clone(), named));
        let inside = ["mod.just"].iter().chain(NAMES).map(|file| format!("{directory}/{file}"));
        let (path, text) =
            self.reading.first_of([file].into_iter().chain(inside).map(|path| paths::join(beside, &path))).ok()?;
        Some(self.load(&path, &text, paths::parent(&path).into(), Scope::new()))
    }

    /// Runs the recipes of a command line, each of which takes as many words as it has parameters.
    fn run_all(&mut self, root: &Module, words: &[String]) {
        let mut words = words;
        loop {
            let mut path = Vec::new();
            while let Some((first, rest)) = words.split_first().filter(|_| module_at(root, &path).is_some()) {
                path.extend(first.split("::"));
                words = rest;
            }
            path.extend(module_at(root, &path).map(|module| module.default.as_deref().unwrap_or("default")));
            self.reading.place = root.place.clone();
            let Some((module, recipes)) = self.resolve(root, &path.join("::")) else { return };
            let parameters = &recipes[0].1.parameters;
            let count = if parameters.iter().any(|one| one.is_variadic) { words.len() } else { parameters.len() };
            let (arguments, rest) = words.split_at(count.min(words.len()));
            self.run(module, recipes, &arguments.iter().map(|word| word.as_str().into()).collect::<Vec<_>>());
            if rest.is_empty() {
                return;
            }
            words = rest;
        }
    }

    /// The recipes that a name stands for, with their module. It is reported if there are none.
    fn resolve<'m>(&mut self, from: &'m Module, path: &str) -> Option<(&'m Module, &'m [(Place, Recipe)])> {
        let locate = |from: &'m Module, path: &str| {
            let mut names: Vec<&str> = path.split("::").collect();
            let name = names.pop()?.to_owned();
            Some((module_at(from, &names)?, name))
        };
        let found = locate(from, path).and_then(|(module, name)| {
            let (module, name) = module.aliases.get(&name).map_or(Some((module, name)), |to| locate(module, to))?;
            Some((module, &module.recipes.get(&name)?[..]))
        });
        if found.is_none() {
            self.reading.no_target(path);
        }
        found
    }

    fn run(&mut self, module: &Module, recipes: &[(Place, Recipe)], arguments: &[Texts]) {
        let key = format!("{} {} {arguments:?}", module.place.file, recipes[0].1.name);
        if !self.reading.spend(key.len()) || !self.started.insert(key) || !self.reading.enter() {
            return;
        }
        for (file, recipe) in recipes {
            self.reading.place = file.at(recipe.line);
            let scope = self.bind(module, recipe, arguments);
            let (priors, subsequents) = recipe.dependencies.split_at(recipe.priors);
            self.run_dependencies(module, priors, &scope);
            self.run_body(module, file, recipe, &scope);
            self.run_dependencies(module, subsequents, &scope);
        }
        self.reading.leave();
    }

    fn bind(&mut self, module: &Module, recipe: &Recipe, arguments: &[Texts]) -> Scope {
        let mut scope = Scope::new();
        // With `[arg]`, an argument may be an option, so its position does not tell its parameter.
        let has_options = recipe.attribute("arg").is_some() && !arguments.is_empty();
        for (index, parameter) in recipe.parameters.iter().enumerate() {
            self.reading.spend(parameter.name.len());
            let value = match (arguments.get(index..).unwrap_or_default(), &parameter.default) {
                _ if has_options => Texts::unknown(),
                ([], Some(default)) => self.evaluate(default, module, &scope),
                ([], None) => "".into(),
                ([first, ..], _) if !parameter.is_variadic => first.clone(),
                ([first, rest @ ..], _) => rest
                    .iter()
                    .fold(first.clone(), |all, next| all.then(&" ".into(), self.reading).then(next, self.reading)),
            };
            scope.insert(parameter.name.clone(), value);
        }
        scope
    }

    fn run_dependencies(&mut self, module: &Module, dependencies: &[(String, Vec<Expression>)], scope: &Scope) {
        for (name, arguments) in dependencies {
            let arguments: Vec<Texts> =
                arguments.iter().map(|argument| self.evaluate(argument, module, scope)).collect();
            if let Some((module, recipes)) = self.resolve(module, name) {
                self.run(module, recipes, &arguments);
            }
        }
    }

    fn setting_of(&mut self, module: &Module, recipe: &Recipe, scope: &Scope) -> Setting {
        let start = if recipe.attribute("no-cd").is_some() { &self.invoked_in } else { &module.directory }.clone();
        let named = self.words(recipe.attribute("working-directory").unwrap_or_default(), module);
        let mut setting = Setting::new(&recipe.name, &paths::join(&start, &named));
        let exports_all = module.is_set("export");
        self.reading.spend(module.assignments.len() * 8);
        for (name, _) in module.assignments.iter().filter(|(_, assigned)| exports_all || assigned.2) {
            let value = self.variable(name, module).single();
            self.reading.spend(value.len());
            setting.environment.push((name.clone(), value));
        }
        let exported = recipe.parameters.iter().filter(|parameter| exports_all || parameter.is_exported);
        setting.environment.extend(exported.map(|parameter| (parameter.name.clone(), scope[&parameter.name].single())));
        setting
    }

    fn run_body(&mut self, module: &Module, file: &Place, recipe: &Recipe, scope: &Scope) {
        let setting = self.setting_of(module, recipe, scope);
        let interpreter = match recipe.attribute("script") {
            Some([]) => self.setting(module, "script-interpreter").or_else(|| Some("sh".into())),
            named => named.map(|words| self.words(words, module)),
        };
        let shell = self.setting(module, "shell").filter(|shell| !is_shell(shell));
        let (mut is_script, mut pending) = (interpreter.is_some(), None);
        for (index, (line, expression)) in recipe.body.iter().enumerate() {
            self.reading.place = file.at(*line);
            let text = self.evaluate(expression, module, scope);
            is_script |= index == 0 && text.each()[0].starts_with("#!");
            let goes_on = is_script || text.each()[0].ends_with('\\');
            let (first, start) = pending.take().unwrap_or_else(|| (*line, Texts::from("")));
            let text = if is_script {
                text.map(|text| format!("{text}\n"))
            } else {
                text.map(|text| text.strip_suffix('\\').unwrap_or(text).trim_start().into())
            };
            let whole = start.then(&text, self.reading);
            if goes_on && index + 1 < recipe.body.len() {
                pending = Some((first, whole));
                continue;
            }
            self.reading.place = file.at(first);
            for text in whole.each() {
                let command = text.trim_start_matches(['@', '-']);
                match &shell {
                    _ if is_script => self.reading.run_script(text, interpreter.as_deref(), &setting),
                    _ if command.trim().is_empty() || command.starts_with('#') => {}
                    Some(shell) => self.reading.run(&format!("{shell} {}", holes::quote(command)), &setting),
                    None => self.reading.run(command, &setting),
                }
            }
        }
    }
}

fn module_at<'m>(from: &'m Module, names: &[&str]) -> Option<&'m Module> {
    names.iter().try_fold(from, |module, name| module.modules.get(*name).map(|inner| &**inner))
}

fn is_for_windows(recipe: &Recipe) -> bool {
    recipe.attribute("windows").is_some()
        && ["unix", "linux", "macos"].iter().all(|name| recipe.attribute(name).is_none())
}
