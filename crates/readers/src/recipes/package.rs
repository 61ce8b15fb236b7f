//! The scripts of `package.json`, as npm, pnpm, Yarn, Bun and npm-run-all run them.

use super::json::Manifest;
use super::options::Arguments;
use super::reading::{Reading, Setting, as_arguments};
use super::tree;
use crate::{holes, paths};

const FILE: &str = "package.json";

/// The package's own scripts that an install with no operand runs.
const INSTALL: &[&str] = &["install", "prepublish", "prepare"];

/// What a command runs in each package that it chooses.
#[derive(Default)]
struct Request<'a> {
    /// Each runs with its `pre` and `post` scripts.
    scripts: Vec<&'a str>,
    arguments: &'a [String],
    /// The command fails without the script. Otherwise it has work of its own, or runs a program of that name.
    is_required: bool,
    /// The names, globs or directories of the workspace's packages to run in. With none, it is the nearest package.
    filters: Vec<&'a str>,
    /// The workspace's root is among the packages.
    with_root: bool,
}

/// The scripts that a package manager's own command runs, if it is one of those that run any.
fn lifecycle(command: &str, has_operands: bool) -> Option<Vec<&'static str>> {
    Some(match command {
        "install" | "i" | "ci" | "clean-install" if !has_operands => INSTALL.to_vec(),
        "install-test" | "it" | "install-ci-test" | "cit" => [INSTALL, &["test"]].concat(),
        "rebuild" | "rb" => vec!["install", "prepare"],
        "pack" => vec!["pack", "prepare"],
        "publish" => vec!["prepublishOnly", "pack", "prepare", "publish"],
        "version" if has_operands => vec!["version"],
        _ => return None,
    })
}

pub(super) fn npm(reading: &mut Reading, words: &[String], directory: &str) -> Option<()> {
    const VALUED: &str = "-w --workspace -C --prefix --loglevel --registry --script-shell --cache --userconfig --tag \
                          --omit --include --access --otp --node-options";
    // `-ws` is one option to npm, and not `-w s`.
    let words: Vec<String> =
        words.iter().map(|word| if word == "-ws" { "--workspaces" } else { word }.into()).collect();
    let split = Arguments::split(&words, VALUED);
    let operands = [&split.operands[..], &split.rest].concat();
    let (command, operands) = operands.split_first().filter(|_| !split.has("-h --help -v --version"))?;
    let mut request = Request { is_required: !split.has("--if-present"), arguments: operands, ..Request::default() };
    match command.as_str() {
        "run" | "run-script" | "rum" | "urn" => {
            let (name, arguments) = operands.split_first()?;
            (request.scripts, request.arguments) = (vec![name.as_str()], arguments);
        }
        "test" | "t" | "tst" => request.scripts = vec!["test"],
        "start" | "stop" => request.scripts = vec![command],
        "restart" => (request.scripts, request.is_required) = (vec!["stop", "restart", "start"], false),
        _ if split.has("--ignore-scripts -g --global") => return None,
        _ => request = Request { scripts: lifecycle(command, !operands.is_empty())?, ..Request::default() },
    }
    request.filters = split.values("-w --workspace").chain(split.has("--workspaces").then_some("*")).collect();
    request.with_root = split.has("--include-workspace-root");
    request.run(reading, &paths::join(directory, split.value("-C --prefix").unwrap_or(".")))
}

pub(super) fn pnpm(reading: &mut Reading, words: &[String], directory: &str) -> Option<()> {
    const VALUED: &str =
        "-C --dir -F --filter --filter-prod --reporter --loglevel --workspace-concurrency --resume-from";
    const OWN: &str = "add audit bin config create dedupe deploy dlx doctor env exec fetch import init licenses link \
                       list ls outdated patch prune remove rm root setup store uninstall unlink up update why";
    let split = split_at_script(words, VALUED, &["run", "run-script", "recursive"]);
    let mut request = Request::of(&split, OWN)?;
    let is_recursive = split.has("-r --recursive") || split.operands[0] == "recursive";
    request.filters = split.values("-F --filter --filter-prod").collect();
    request.with_root = !request.filters.is_empty() || split.has("--include-workspace-root");
    if is_recursive && request.filters.is_empty() {
        request.filters.push("*");
    }
    let mut directory = paths::join(directory, split.value("-C --dir").unwrap_or("."));
    if split.has("-w --workspace-root") {
        directory = workspace(reading, &directory).map_or(directory, |(root, _)| root);
    }
    request.run(reading, &directory)
}

pub(super) fn yarn(reading: &mut Reading, words: &[String], directory: &str) -> Option<()> {
    const VALUED: &str = "--cwd --include --exclude --from -j --jobs";
    const OWN: &str = "add audit bin cache config create dedupe dlx exec explain global info init link list node npm \
                       outdated plugin remove set unlink up upgrade why";
    let mut split = split_at_script(words, VALUED, &["run", "workspaces", "foreach"]);
    let directory = paths::join(directory, split.value("--cwd").unwrap_or("."));
    let mut filter = split.operands.first().is_some_and(|first| first == "workspaces").then(|| "*".to_owned());
    if split.operands == ["workspace"] {
        let (name, rest) = split.rest.split_first()?;
        (filter, split) = (Some(name.clone()), split_at_script(rest, VALUED, &["run"]));
    }
    if split.operands.is_empty() && !split.has("-v --version") {
        split.operands.push("install".into());
    }
    let request = Request::of(&split, OWN)?;
    let with_root = split.operands.iter().any(|operand| operand == "foreach");
    Request { filters: filter.as_deref().into_iter().collect(), with_root, ..request }.run(reading, &directory)
}

pub(super) fn bun(reading: &mut Reading, words: &[String], directory: &str) -> Option<()> {
    const VALUED: &str = "--cwd -F --filter --env-file -r --preload -c --config -e --eval -p --print --shell";
    const OWN: &str = "a add audit build create exec init link outdated patch pm remove repl rm test unlink update \
                       upgrade x";
    let split = split_at_script(words, VALUED, &["run"]);
    let filters = split.values("-F --filter").chain(split.has("--workspaces").then_some("*")).collect();
    // Without such a script, Bun runs a file or a program of that name.
    let request = Request { filters, is_required: false, ..Request::of(&split, OWN)? };
    request.run(reading, &paths::join(directory, split.value("--cwd").unwrap_or(".")))
}

pub(super) fn run_all(reading: &mut Reading, words: &[String], directory: &str) -> Option<()> {
    let split = Arguments::split(words, "--max-parallel --npm-path");
    let Some(package) = nearest(reading, directory) else { return Some(()) };
    for task in &split.operands {
        let (pattern, arguments) = task.split_once(' ').unwrap_or((task, ""));
        // A single star does not match a colon.
        let is_as_deep = |name: &str| pattern.contains("**") || name.split(':').count() == pattern.split(':').count();
        reading.spend(package.scripts.len() * pattern.len());
        let is_chosen = |name: &&String| paths::may_match(pattern, name) && is_as_deep(name);
        let names: Vec<&String> = package.scripts.keys().filter(is_chosen).collect();
        if names.is_empty() {
            reading.no_target(pattern);
        }
        let arguments = format!(" {}", arguments.trim_start_matches("-- ").replace("{@}", &as_arguments(&split.rest)));
        names.into_iter().for_each(|name| run_script(reading, &package, name, &arguments));
    }
    Some(())
}

/// Splits the arguments of a runner that hands all that follows the script's name to the script.
fn split_at_script(words: &[String], valued: &str, leading: &[&str]) -> Arguments {
    Arguments::split_until(words, valued, |operands| operands.last().is_some_and(|last| !leading.contains(&&**last)))
}

impl<'a> Request<'a> {
    /// The request of a runner that takes a script's name as a command, unless it is among its `own`.
    fn of(split: &'a Arguments, own: &str) -> Option<Self> {
        let name = split.operands.last().filter(|_| !split.has("-h --help"))?;
        let is_explicit = split.operands.iter().rev().skip(1).any(|operand| operand.starts_with("run"));
        if !is_explicit {
            let has_operands = split.rest.iter().any(|word| !word.starts_with('-'));
            if let Some(scripts) = lifecycle(name, has_operands) {
                let ignores_scripts = split.rest.iter().any(|word| word == "--ignore-scripts");
                return (!ignores_scripts).then(|| Self { scripts, ..Self::default() });
            }
            if own.split(' ').any(|command| command == name) {
                return None;
            }
        }
        let name = if name == "t" && !is_explicit { "test" } else { name };
        let arguments =
            if split.rest.first().is_some_and(|first| first == "--") { &split.rest[1..] } else { &split.rest };
        let is_required = is_explicit && !split.has("--if-present");
        Some(Self { scripts: vec![name], arguments, is_required, ..Self::default() })
    }

    fn run(&self, reading: &mut Reading, directory: &str) -> Option<()> {
        let packages = match self.filters[..] {
            [] => nearest(reading, directory).into_iter().collect(),
            _ => self.members(reading, directory),
        };
        let arguments = as_arguments(self.arguments);
        for package in &packages {
            self.scripts.iter().for_each(|name| run_script(reading, package, name, &arguments));
        }
        let is_defined = |name: &str| packages.iter().any(|package| package.scripts.contains_key(name));
        for name in self.scripts.iter().filter(|name| !is_defined(name)) {
            if holes::has_hole(name) || (self.is_required && !packages.is_empty()) {
                reading.no_target(name);
            }
        }
        (self.is_required || reading.has_result()).then_some(())
    }

    /// The packages of the workspace that the filters may choose.
    fn members(&self, reading: &mut Reading, directory: &str) -> Vec<Manifest> {
        let Some((root, globs)) = workspace(reading, directory) else {
            return nearest(reading, directory).into_iter().collect();
        };
        let globs = globs.iter().map(String::as_str).filter(|glob| !glob.starts_with('!'));
        let mut members = Vec::new();
        for glob in globs.chain(self.with_root.then_some(".")) {
            for path in reading.matches(&paths::join(&root, &format!("{glob}/{FILE}"))) {
                let text = if path.contains("/node_modules/") { None } else { reading.text(&path) };
                members.extend(text.and_then(|text| Manifest::parse(reading, &path, &text)));
            }
        }
        members.retain(|member| self.filters.iter().any(|filter| may_choose(filter, member, directory)));
        if members.is_empty() {
            reading.untold("which package of the workspace is meant");
        }
        members
    }
}

fn may_choose(filter: &str, package: &Manifest, directory: &str) -> bool {
    // These choose by dependencies, by git's history or by exclusion, so any package may be among them.
    if filter.contains("...") || filter.starts_with(['!', '[', '{']) || holes::has_hole(filter) {
        return true;
    }
    let path = paths::join(directory, filter);
    paths::may_match(filter, &package.name)
        || paths::may_match(filter, paths::name(&package.name))
        || paths::ancestors(&package.directory).any(|above| paths::may_match(&path, above))
}

fn nearest(reading: &mut Reading, directory: &str) -> Option<Manifest> {
    let (path, text) = reading.find(paths::ancestors(directory), &[FILE])?;
    Manifest::parse(reading, &path, &text)
}

/// The root of the workspace that holds a directory, and the globs of its packages.
fn workspace(reading: &mut Reading, directory: &str) -> Option<(String, Vec<String>)> {
    paths::ancestors(directory).find_map(|root| {
        let names = ["pnpm-workspace.yaml", FILE].map(|name| paths::join(root, name));
        let (path, text) = reading.first_of(names).ok()?;
        let globs = if path.ends_with(FILE) {
            Manifest::parse(reading, &path, &text)?.workspaces
        } else {
            tree::yaml(reading, &path, &text)?.get("packages").texts().map(str::to_owned).collect()
        };
        (!globs.is_empty()).then(|| (root.to_owned(), globs))
    })
}

fn run_script(reading: &mut Reading, package: &Manifest, name: &str, arguments: &str) {
    for (name, arguments) in [(format!("pre{name}"), ""), (name.to_owned(), arguments), (format!("post{name}"), "")] {
        for (text, line) in package.scripts.get(&name).into_iter().flatten() {
            reading.place = package.place.at(*line);
            reading.run(&format!("{text}{arguments}"), &Setting::new(&name, &package.directory));
        }
    }
    reading.place = package.place.clone();
}
