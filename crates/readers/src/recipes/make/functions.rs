//! Make's built-in functions.

use super::variables::Origin;
use super::{Make, syntax, words};
use crate::holes::{self, ANY, MAYBE};
use crate::paths;
use crate::recipes::reading::Setting;

/// The most files that a wildcard is spelled out into. With more, it stays a glob.
const MAX_MATCHES: usize = 64;

/// The most arguments that a function takes, or `None` if the name is no function's.
fn arity(name: &str) -> Option<usize> {
    Some(match name {
        "strip" | "sort" | "words" | "firstword" | "lastword" | "dir" | "notdir" | "suffix" | "basename"
        | "abspath" | "realpath" | "wildcard" | "shell" | "eval" | "value" | "origin" | "flavor" | "error"
        | "warning" | "info" | "guile" => 1,
        "findstring" | "filter" | "filter-out" | "word" | "addsuffix" | "addprefix" | "join" | "file" => 2,
        "subst" | "patsubst" | "wordlist" | "if" | "foreach" | "let" => 3,
        "or" | "and" | "call" | "intcmp" => usize::MAX,
        _ => return None,
    })
}

impl Make<'_, '_> {
    /// The result of a function, or `None` if the name is no function's.
    pub(super) fn function(&mut self, name: &str, arguments: &str, open: u8) -> Option<String> {
        let arguments = syntax::split_arguments(arguments, open, arity(name)?);
        Some(match (name, &arguments[..]) {
            ("if", [condition, branches @ ..]) => {
                let condition = self.expand(condition.trim());
                let branch = branches.get(usize::from(!self.holds(&condition)));
                self.expand(branch.unwrap_or(&""))
            }
            ("or" | "and", _) => self.short_circuit(&arguments, name == "or"),
            ("foreach", [variable, list, body]) => self.for_each(variable, list, body),
            _ => {
                let arguments: Vec<String> = arguments.iter().map(|argument| self.expand(argument)).collect();
                self.apply(name, &arguments)
            }
        })
    }

    /// Whether a condition holds under the current choices.
    fn holds(&mut self, condition: &str) -> bool {
        self.reading.spend(self.choices.count());
        match words::truth(condition) {
            // To make, a condition that expands to blanks holds.
            Some(_) => !condition.is_empty(),
            // Two texts of which nothing is known look the same, and need not be.
            None if condition.contains(ANY) => self.choices.pick(&self.choices.count().to_string(), 2) == 0,
            None => self.choices.pick(condition, 2) == 0,
        }
    }

    fn short_circuit(&mut self, arguments: &[&str], stops_at: bool) -> String {
        let mut result = String::new();
        for argument in arguments {
            result = self.expand(argument.trim());
            let holds = self.holds(&result);
            if !holds {
                result.clear();
            }
            if holds == stops_at {
                break;
            }
        }
        result
    }

    fn for_each(&mut self, variable: &str, list: &str, body: &str) -> String {
        let (variable, list) = (self.expand(variable), self.expand(list));
        let mut results = Vec::new();
        for word in list.split_whitespace().filter(|word| word.chars().any(|character| character != MAYBE)) {
            self.variables.locals.push((variable.trim().into(), word.into()));
            results.push(self.expand(body));
            self.variables.locals.pop();
        }
        results.join(" ")
    }

    fn call(&mut self, arguments: &[String]) -> String {
        let name = arguments[0].trim();
        if arity(name).is_some() && name != "call" {
            return self.apply(name, &arguments[1..]);
        }
        let outer = self.variables.locals.len();
        // The arguments of an enclosing call do not show through.
        let numbers = self.variables.locals.iter().filter_map(|(local, _)| local.parse::<usize>().ok());
        let count = numbers.map(|last| last.min(outer) + 1).fold(arguments.len(), usize::max);
        let argument = |at: usize| (at.to_string(), arguments.get(at).map_or("", String::as_str).into());
        self.variables.locals.extend((0..count).map(argument));
        let result = self.variable(name);
        self.variables.locals.truncate(outer);
        result
    }

    /// Applies a function to arguments that are expanded.
    fn apply(&mut self, name: &str, arguments: &[String]) -> String {
        match (name, arguments) {
            ("call", [_, ..]) => self.call(arguments),
            ("shell", [command]) => self.shell(command),
            ("eval", [text]) => {
                self.evaluate(text);
                String::new()
            }
            ("error" | "warning" | "info", _) => String::new(),
            ("value" | "origin" | "flavor", [variable]) if holes::is_certain(variable) => self.describe(name, variable),
            ("wildcard", [patterns]) => words::map(patterns, |pattern| self.wildcard(pattern)),
            ("abspath" | "realpath", [text]) => words::map(text, |path| {
                if path.starts_with(holes::is_hole) { path.into() } else { paths::join(&self.directory, path) }
            }),
            ("file", [operation, ..]) => self.file(operation.trim()),
            _ => self.text_function(name, arguments).unwrap_or_else(|| {
                self.reading.untold(&format!("what `$({name})` gives"));
                ANY.into()
            }),
        }
    }

    fn describe(&mut self, function: &str, variable: &str) -> String {
        let Some(value) = self.value(variable) else {
            return if function == "value" { "" } else { "undefined" }.into();
        };
        match (function, value.origin) {
            ("value", _) => &value.text,
            ("flavor", _) if value.is_recursive => "recursive",
            ("flavor", _) => "simple",
            (_, Origin::Default) => "default",
            (_, Origin::Environment) => "environment",
            (_, Origin::File) => "file",
            (_, Origin::EnvironmentOverride) => "environment override",
            (_, Origin::CommandLine) => "command line",
            (_, Origin::Override) => "override",
            (_, Origin::Automatic) => "automatic",
        }
        .into()
    }

    fn wildcard(&mut self, pattern: &str) -> String {
        let absolute = paths::join(&self.directory, pattern);
        let is_listable = !pattern.starts_with('~') && !pattern.ends_with(['/', '.']);
        let found = is_listable.then(|| self.reading.glob(&absolute)).flatten();
        let Some(found) = found.filter(|found| found.len() <= MAX_MATCHES) else { return words::maybe(pattern) };
        // Make keeps the pattern's own spelling of the directories before its first wildcard.
        let fixed = pattern.find(['*', '?', '[']).map_or(pattern, |first| &pattern[..first]);
        let written = &fixed[..fixed.rfind('/').map_or(0, |slash| slash + 1)];
        let base = paths::join(&self.directory, written);
        let respell = |path: &String| Some([written, path.strip_prefix(&base)?.trim_start_matches('/')].concat());
        found.iter().map(respell).collect::<Option<Vec<_>>>().map_or_else(|| words::maybe(pattern), |all| all.join(" "))
    }

    /// `$(file)` reads or writes as a redirection does.
    fn file(&mut self, operation: &str) -> String {
        let path = operation.trim_start_matches(['<', '>']);
        let (sign, path) = (&operation[..operation.len() - path.len()], holes::quote(path.trim()));
        if sign == "<" {
            return self.shell(&format!("cat {path}"));
        }
        self.reading.run(&format!(": {sign} {path}"), &Setting::new(&self.target, &self.directory));
        String::new()
    }

    /// The result of a function that depends on nothing but its arguments.
    pub(super) fn text_function(&mut self, name: &str, arguments: &[String]) -> Option<String> {
        let (text, others) = arguments.split_last()?;
        let repeats =
            if name == "subst" { text.matches(others.first()?).count() } else { text.split_whitespace().count() };
        // The result may hold another argument once for each word, so that is counted before it is made.
        if !self.reading.spend((others.iter().map(String::len).sum::<usize>() + 8).saturating_mul(repeats)) {
            return Some(String::new());
        }
        let is_certain = arguments.iter().all(|argument| holes::is_certain(argument));
        Some(match (name, others) {
            ("subst", [from, to]) if from.is_empty() => [text.as_str(), to].concat(),
            ("subst", [from, _]) if holes::has_hole(from) => ANY.into(),
            ("subst", [from, to]) => holes::blur(text).replace(from, to),
            ("patsubst", [pattern, replacement]) => words::substitute(pattern, replacement, text),
            ("strip", []) => words::map(text, str::to_owned),
            ("findstring", [part]) if !is_certain => words::maybe(part.trim()),
            ("findstring", [part]) => if text.contains(part) { part } else { "" }.into(),
            ("filter" | "filter-out", [patterns]) => words::filter(patterns, text, name == "filter"),
            ("sort", []) => {
                Vec::from_iter(text.split_whitespace().collect::<std::collections::BTreeSet<_>>()).join(" ")
            }
            ("word", [position]) => words::range(position, position, text),
            ("wordlist", [first, last]) => words::range(first, last, text),
            ("firstword" | "lastword", []) if repeats == 1 => text.trim().into(),
            ("firstword", []) => words::range("1", "1", text),
            ("lastword", []) => words::range("1", "1", text.split_whitespace().last().unwrap_or_default()),
            ("words" | "join", _) if !is_certain => ANY.into(),
            ("words", []) => repeats.to_string(),
            ("join", [firsts]) => {
                let mut seconds = text.split_whitespace();
                let joined = words::map(firsts, |first| [first, seconds.next().unwrap_or_default()].concat());
                seconds.fold(joined, |all, second| all + " " + second).trim_start().into()
            }
            ("dir", []) => words::map(text, words::directory),
            ("notdir", []) => words::map(text, words::file_name),
            ("suffix", []) => words::map(text, words::suffix),
            ("basename", []) => words::map(text, words::without_suffix),
            ("addsuffix", [suffix]) => words::map(text, |word| [word, suffix].concat()),
            ("addprefix", [prefix]) => words::map(text, |word| [prefix, word].concat()),
            _ => return None,
        })
    }
}
