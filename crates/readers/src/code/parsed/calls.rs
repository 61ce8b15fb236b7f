//! The functions that are known, and what calls of them return.

use super::values::{self, Value, Values, unknown};
use super::{Call, Program, Shape, lists};
use crate::holes::{self, ANY, STAR};

/// What a function, a method or a name of a standard library does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Known {
    Read,
    Write,
    Append,
    /// Opens a file as its mode says.
    Open,
    MakeDirectory,
    Delete,
    DeleteTree,
    /// Deletes, and goes into directories if its options say `recursive`.
    Remove,
    Move,
    Copy,
    /// Lists a directory, and returns something other than its names.
    Walk,
    /// Returns the names in a directory.
    Names,
    /// Returns the paths in a directory.
    Children,
    /// Returns the paths that match a pattern, which is its only argument, or follows a directory.
    Glob,
    GlobIn,
    GlobBelow,
    /// Runs a command of the shell.
    Shell,
    /// Runs a list of words, or a string.
    Words,
    /// Runs a program with a list of arguments.
    Spawn,
    ChangeDirectory,
    Print,
    Require,
    Connect,
    NewPath,
    /// Joins paths, of which an absolute one starts anew.
    Join,
    /// Joins paths as text, and tidies the result.
    Concatenate,
    Resolve,
    Parent,
    ExpandUser,
    Home,
    WorkingDirectory,
    ToText,
    /// Returns a collection with the same items.
    Collect,
    /// Returns the same data in another form.
    Convert,
    Split,
    ParseJson,
    /// Returns the object that it is a method of.
    Chain,
    Variable,
    Environment,
    OwnFile,
    OwnDirectory,
}

impl Known {
    /// Whether a call of it has findings, or would if its paths were known.
    pub fn touches_files(self) -> bool {
        use Known::*;
        matches!(self, Read | Write | Append | Open | MakeDirectory | Delete | DeleteTree | Remove | Move | Copy)
            || matches!(self, Walk | Names | Children | Glob | GlobIn | GlobBelow)
    }

    /// Looks a name up in a table of lists of names.
    pub fn among(table: &[(Self, &str)], name: &str) -> Option<Self> {
        table.iter().find(|(_, names)| lists(names, name)).map(|(known, _)| *known)
    }
}

/// The methods of `pathlib`'s paths.
const PATH_METHODS: &[(Known, &str)] = &[
    (Known::Read, "read_text read_bytes"),
    (Known::Write, "write_text write_bytes"),
    (Known::Append, "touch"),
    (Known::Open, "open"),
    (Known::MakeDirectory, "mkdir"),
    (Known::Delete, "unlink rmdir"),
    (Known::Move, "rename replace"),
    (Known::Children, "iterdir"),
    (Known::GlobIn, "glob"),
    (Known::GlobBelow, "rglob"),
    (Known::NewPath, "joinpath"),
    (Known::Resolve, "resolve absolute"),
    (Known::ExpandUser, "expanduser"),
    (Known::ToText, "as_posix"),
];

/// A call of something known. A method's object is its first argument.
pub(super) struct Resolved {
    pub known: Known,
    pub arguments: Vec<Values>,
    /// It is a method or a class method of `pathlib`, so the paths that it returns are no strings.
    is_of_path: bool,
}

impl Resolved {
    pub fn argument(&self, position: usize) -> Values {
        self.arguments.get(position).cloned().unwrap_or_else(unknown)
    }
}

impl<'t> Program<'t> {
    pub(super) fn resolve(&mut self, call: &Call<'t>) -> Option<Resolved> {
        let global = self.values(call.callee).into_iter().find_map(|callee| match callee {
            Value::Global(name) => Some(((self.dialect.known)(&name)?, name.starts_with("pathlib."))),
            _ => None,
        });
        let ((known, is_of_path), mut arguments) = match (global, self.shape(call.callee)) {
            (Some(global), _) => (global, Vec::new()),
            (None, Shape::Member(object, name)) => {
                let known = Known::among(PATH_METHODS, name)?;
                let only_paths = |value| if let Value::Path(_) = value { value } else { Value::Unknown };
                let paths: Values = self.values(object).into_iter().map(only_paths).collect();
                paths.iter().any(|path| *path != Value::Unknown).then_some(((known, true), vec![paths]))?
            }
            (None, _) => return None,
        };
        arguments.extend(call.arguments.iter().map(|argument| self.values(*argument)));
        for (position, names) in
            ["file path name src args cmd database pathname", "mode dst target pattern"].iter().enumerate()
        {
            let keyword = self.keyword(call, names).filter(|_| arguments.len() == position && known != Known::NewPath);
            arguments.extend(keyword);
        }
        if call.has_spread {
            arguments.push(unknown());
        }
        Some(Resolved { known, arguments, is_of_path })
    }

    pub(super) fn keyword(&mut self, call: &Call<'t>, names: &str) -> Option<Values> {
        call.keywords.iter().find(|(name, _)| lists(names, name)).map(|(_, value)| self.values(*value))
    }

    pub(super) fn result(&mut self, call: &Call<'t>) -> Values {
        let Some(resolved) = self.resolve(call) else { return self.result_of_method(call) };
        let first = resolved.argument(0);
        let wrap = |text: String| if resolved.is_of_path { values::path(&text) } else { Value::Text(text) };
        let each = |change: &dyn Fn(String) -> String| first.iter().map(|value| wrap(change(value.text()))).collect();
        let (home, here) = (self.holes.variable("HOME").to_string(), self.holes.variable("PWD").to_string());
        let mut joined = |start: &str, join: fn(&str, &str) -> String| {
            let add =
                |all: Values, next: &Values| self.pairs(&all, next, |all, next| wrap(join(&all.text(), &next.text())));
            resolved.arguments.iter().fold(vec![wrap(start.into())], add)
        };
        match resolved.known {
            Known::NewPath | Known::Join => joined("", values::join),
            // A path that is not known may be absolute, so it is not placed in the working directory.
            Known::Resolve if first.iter().all(|path| path.text().starts_with(ANY)) => vec![wrap(ANY.into())],
            Known::Resolve => joined(&here, |start, next| tidy(&values::join(start, next))),
            Known::Concatenate => joined("", concatenate),
            // For a plain name, Python's `dirname` gives the empty string where the others give a dot.
            Known::Parent => each(&|path| {
                if path.contains('/') || !holes::is_certain(&path) { self.parent(&path) } else { ANY.into() }
            }),
            Known::ExpandUser => each(&|path| match path.strip_prefix('~') {
                Some(rest) if rest.is_empty() || rest.starts_with('/') => [&home, rest].concat(),
                Some(_) => ANY.into(),
                None => path,
            }),
            Known::Home => vec![wrap(home)],
            Known::WorkingDirectory => vec![wrap(self.directory.clone().unwrap_or(here))],
            Known::ToText | Known::Collect | Known::Convert if first.contains(&Value::Environment) => {
                vec![Value::Environment]
            }
            Known::ToText => first.iter().map(|value| Value::Text(value.text())).collect(),
            Known::Collect => {
                first.into_iter().map(|value| if let Value::List(_) = value { value } else { Value::Unknown }).collect()
            }
            Known::Split => first.iter().map(|value| split(&value.text())).collect(),
            Known::ParseJson if resolved.arguments.len() == 1 => vec![Value::Fresh],
            Known::Names => vec![values::list([names_like(&STAR.to_string()).map(Value::Text).collect()])],
            Known::Children | Known::Glob | Known::GlobIn | Known::GlobBelow => {
                vec![values::list([self.matches(&resolved).into_iter().map(wrap).collect()])]
            }
            Known::Variable => self.variable(&first, resolved.arguments.get(1)),
            Known::Connect => first.iter().map(|file| Value::Database(file.text())).collect(),
            Known::Require => first.iter().map(|module| self.required(&module.text())).collect(),
            Known::Chain => match self.shape(call.callee) {
                Shape::Member(object, _) => self.values(object),
                _ => unknown(),
            },
            _ => unknown(),
        }
    }

    fn result_of_method(&mut self, call: &Call<'t>) -> Values {
        let Shape::Member(object, name) = self.shape(call.callee) else { return unknown() };
        let mut results = Values::new();
        for object in self.values(object) {
            match (object, name) {
                (Value::Environment, "get") if !call.arguments.is_empty() => {
                    let default = call.arguments.get(1).map(|default| self.values(*default));
                    let names = self.values(call.arguments[0]);
                    results.extend(self.variable(&names, default.as_ref()));
                }
                (same @ Value::Environment, "items" | "copy" | "values") | (same @ Value::Database(_), "cursor") => {
                    results.push(same)
                }
                (Value::Text(text), "split")
                    if call.arguments.is_empty() && call.keywords.is_empty() && !self.names.is_inline =>
                {
                    results.push(split(&text));
                }
                _ => results.push(Value::Unknown),
            }
        }
        results
    }

    fn variable(&mut self, names: &[Value], default: Option<&Values>) -> Values {
        let set = names.iter().map(|name| Value::Text(self.holes.variable(&name.text()).into()));
        set.chain(default.into_iter().flatten().cloned()).collect()
    }

    fn required(&self, module: &str) -> Value {
        match module.starts_with(['.', '/']) || !holes::is_certain(module) {
            true if module.ends_with(".json") => Value::Fresh,
            true => Value::Unknown,
            false => self.global(super::javascript::module_name(module)),
        }
    }

    /// The paths that a listing may return, with a star for each wildcard.
    pub(super) fn matches(&mut self, resolved: &Resolved) -> Vec<String> {
        let text = |text: &str| vec![Value::Text(text.into())];
        let (directories, patterns) = match resolved.known {
            Known::Glob => (text(""), resolved.argument(0)),
            Known::Children => (resolved.argument(0), text("*")),
            _ => (resolved.argument(0), resolved.argument(1)),
        };
        let below = if resolved.known == Known::GlobBelow { "**/" } else { "" };
        let globs = self.pairs(&directories, &patterns, |directory, pattern| {
            let pattern = [below, &pattern.text()].concat().replace('*', &STAR.to_string());
            Value::Text(values::join(&directory.text(), &pattern.replace(['?', '['], &ANY.to_string())))
        });
        let spell = |glob: &Value| match resolved.known {
            Known::Glob => vec![glob.text()],
            _ => names_like(&glob.text()).collect(),
        };
        globs.iter().flat_map(spell).collect()
    }
}

/// A star of the shell skips hidden files, so a second glob stands for those.
fn names_like(glob: &str) -> impl Iterator<Item = String> {
    let name = crate::paths::name(glob);
    let hidden = name.starts_with(STAR).then(|| format!("{}.{name}", &glob[..glob.len() - name.len()]));
    [glob.to_owned()].into_iter().chain(hidden)
}

/// A path in which each `..` has taken away the name before it, where that name is known.
fn tidy(path: &str) -> String {
    let mut names: Vec<&str> = Vec::new();
    for name in path.split('/').filter(|name| *name != ".") {
        match names.last() {
            Some(&last) if name == ".." && holes::is_certain(last) && !["", ".."].contains(&last) => {
                names.truncate(names.len() - 1)
            }
            Some(_) if name.is_empty() => {}
            _ => names.push(name),
        }
    }
    values::path(&if names == [""] && !path.is_empty() { "/".into() } else { names.join("/") }).text()
}

/// Joins paths as Node's `path.join` does.
fn concatenate(start: &str, next: &str) -> String {
    let whole = if start.is_empty() || next.is_empty() { [start, next].concat() } else { format!("{start}/{next}") };
    tidy(&whole) + if whole.ends_with('/') { "/" } else { "" }
}

fn split(text: &str) -> Value {
    let words = shlex::split(text).map(|words| words.into_iter().map(|word| vec![Value::Text(word)]));
    words.map_or(Value::Unknown, values::list)
}
