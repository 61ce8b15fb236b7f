//! Finds the calls that touch files, start programs, destroy data or print the environment.

use std::collections::HashSet;

use super::calls::{Known, Resolved};
use super::values::{self, Value};
use super::{Call, Program, Shape, children, lists};
use crate::code::{Act, Finding};
use crate::holes::{self, ANY, STAR};

const MAX_FINDINGS: usize = 1_000;

/// The methods by which database drivers take SQL.
const SQL_METHODS: &str = "execute executescript executemany exec exec_driver_sql query run prepare raw unsafe \
                           $executeRawUnsafe $queryRawUnsafe";

/// What a call does to one path.
type Verb = fn(String) -> Act;

impl<'t> Program<'t> {
    /// Says whether all findings were kept.
    pub(super) fn find_all(&mut self) -> bool {
        for node in std::mem::take(&mut self.names.calls) {
            let Shape::Call(call) = self.shape(node) else { continue };
            let line = node.start_position().row as u32 + 1;
            let mut acts = Vec::new();
            let is_exact = match self.resolve(&call) {
                Some(resolved) => self.find_in(&call, &resolved, &mut acts),
                None => self.find_sql(&call, &mut acts),
            };
            if is_exact && !call.has_spread {
                self.exact.insert(node.id());
            }
            self.findings.extend(acts.into_iter().map(|act| Finding { line, act }));
            if self.findings.len() > MAX_FINDINGS {
                self.findings.truncate(MAX_FINDINGS);
                return false;
            }
        }
        self.tidy_findings();
        true
    }

    /// Drops repeats, and takes a write to a file that is also read for an edit.
    fn tidy_findings(&mut self) {
        let acts: HashSet<Act> = self.findings.iter().map(|finding| finding.act.clone()).collect();
        for finding in &mut self.findings {
            if let Act::Write(path) = &finding.act
                && acts.contains(&Act::Read(path.clone()))
            {
                finding.act = Act::Append(path.clone());
            }
        }
        let mut seen = HashSet::new();
        self.findings.retain(|finding| seen.insert(finding.act.clone()));
    }

    /// Adds what a call does, and says whether that is all of it.
    fn find_in(&mut self, call: &Call<'t>, resolved: &Resolved, acts: &mut Vec<Act>) -> bool {
        let mut paths: Vec<String> = resolved.argument(0).iter().map(Value::text).collect();
        let is_recursive =
            call.keywords.iter().any(|(name, value)| *name == "recursive" && self.source(*value) != "false");
        let verbs: Vec<Verb> = match resolved.known {
            Known::Read => vec![Act::Read],
            Known::Write => vec![Act::Write],
            Known::Append => vec![Act::Append],
            Known::MakeDirectory => vec![Act::MakeDirectory],
            Known::DeleteTree => vec![Act::DeleteTree],
            Known::Remove if is_recursive => vec![Act::DeleteTree],
            Known::Delete | Known::Remove => vec![Act::Delete],
            Known::Open => {
                let modes =
                    resolved.arguments.get(1).map_or(vec!["r".into()], |modes| modes.iter().map(Value::text).collect());
                if !modes.iter().all(|mode| holes::is_certain(mode)) {
                    return false;
                }
                let verbs: [(&[char], Verb); 3] =
                    [(&['r', '+'], Act::Read), (&['w', 'x'], Act::Write), (&['a', '+'], Act::Append)];
                verbs
                    .into_iter()
                    .filter(|(letters, _)| modes.concat().contains(*letters))
                    .map(|(_, verb)| verb)
                    .collect()
            }
            Known::Walk | Known::Names | Known::Children | Known::GlobIn | Known::GlobBelow | Known::Glob => {
                if resolved.arguments.is_empty() {
                    paths = vec![".".into()];
                } else if !matches!(resolved.known, Known::Walk | Known::Names | Known::Children) {
                    paths = self.matches(resolved);
                }
                vec![Act::List]
            }
            Known::Require => {
                self.names.imports.extend(paths.iter().filter(|module| holes::is_certain(module)).cloned());
                if !paths.iter().all(|path| path.starts_with(['.', '/']) && path.ends_with(".json")) {
                    return false;
                }
                // In a file, the path is from that file's directory.
                let beside = self.path.map_or("", crate::paths::parent);
                paths = paths.iter().map(|path| values::join(beside, path)).collect();
                vec![Act::Read]
            }
            Known::Move | Known::Copy => return self.find_transfer(resolved, acts),
            _ => {
                self.find_other(call, resolved, acts);
                return false;
            }
        };
        let words: Vec<String> = paths.iter().filter_map(|path| self.path_word(path)).collect();
        acts.extend(verbs.iter().flat_map(|verb| words.iter().cloned().map(verb)));
        words.len() == paths.len() && paths.iter().all(|path| !path.contains(ANY))
    }

    fn find_transfer(&mut self, resolved: &Resolved, acts: &mut Vec<Act>) -> bool {
        let verb = if resolved.known == Known::Move { Act::Move } else { Act::Copy };
        let mut is_exact = true;
        for from in resolved.argument(0).iter().map(Value::text) {
            for to in resolved.argument(1).iter().map(Value::text) {
                is_exact &= !from.contains(ANY) && !to.contains(ANY);
                acts.extend(match (self.path_word(&from), self.path_word(&to)) {
                    (Some(from), Some(to)) => Some(verb(from, to)),
                    (from, to) => {
                        is_exact = false;
                        to.map(Act::Append).or(from.map(Act::Read))
                    }
                });
            }
        }
        is_exact
    }

    /// A path as a shell word, unless nothing is known of where it is.
    fn path_word(&mut self, path: &str) -> Option<String> {
        let path = values::join(self.directory.as_deref().unwrap_or_default(), path);
        let anchors = [self.holes.variable("HOME"), self.holes.variable("PWD"), STAR];
        let is_placed = path.chars().next().is_some_and(|first| !holes::is_hole(first) || anchors.contains(&first));
        // To a program, a lone dash is no file.
        is_placed.then(|| self.holes.word(if path == "-" { "./-" } else { &path }))
    }

    fn find_other(&mut self, call: &Call<'t>, resolved: &Resolved, acts: &mut Vec<Act>) {
        match resolved.known {
            Known::Shell | Known::Words | Known::Spawn => {
                let moved = self.keyword(call, "cwd").map(|directories| directories[0].text());
                let moved = moved.map(|to| values::join(self.directory.as_deref().unwrap_or_default(), &to));
                let start = moved.or(self.directory.clone()).map(|to| format!("cd {} && ", holes::quote(&to)));
                for command in commands(call, resolved) {
                    if command.trim_start_matches([' ', '\'']).starts_with(|first| !holes::is_hole(first)) {
                        acts.push(Act::Run(self.holes.fill(&(start.clone().unwrap_or_default() + &command))));
                    }
                }
            }
            Known::ChangeDirectory => {
                let to = if let [to] = &resolved.argument(0)[..] { to.text() } else { ANY.into() };
                let from = self.directory.as_deref().filter(|from| !to.starts_with(ANY) && from.len() < 1024);
                self.directory = Some(values::join(from.unwrap_or_default(), &to));
            }
            Known::Print => {
                let printed = || resolved.arguments.iter().flatten();
                acts.extend(printed().any(|value| *value == Value::Environment).then_some(Act::PrintEnvironment));
                let ordinary = [self.holes.variable("HOME"), self.holes.variable("PWD")];
                let texts: String = printed().map(Value::text).collect();
                let variables = texts.chars().filter(|hole| *hole > STAR && !ordinary.contains(hole));
                acts.extend(variables.map(|hole| Act::Run(format!("echo {}", self.holes.word(&hole.to_string())))));
            }
            _ => {}
        }
    }

    /// No SQL is ever all that a call does.
    fn find_sql(&mut self, call: &Call<'t>, acts: &mut Vec<Act>) -> bool {
        let (Shape::Member(object, method), Some(mut first)) =
            (self.shape(call.callee), call.arguments.first().copied())
        else {
            return false;
        };
        if !lists(SQL_METHODS, method) {
            return false;
        }
        // SQLAlchemy takes its SQL as `text("...")`.
        if matches!(self.shape(first), Shape::Call(inner) if self.source(inner.callee).ends_with("text")) {
            first = children(first).last().and_then(|list| children(*list).first().copied()).unwrap_or(first);
        }
        for text in self.values(first).iter().map(Value::text).filter(|text| destroys(text)) {
            for connection in self.values(object) {
                let database = match connection {
                    Value::Database(file) if file == ":memory:" => continue,
                    Value::Database(file) => match self.path_word(&file) {
                        None => continue,
                        file => file,
                    },
                    _ => None,
                };
                acts.push(Act::Sql { text: holes::quote(&text.replace(holes::is_hole, "x")), database });
            }
        }
        false
    }
}

fn destroys(sql: &str) -> bool {
    sql.to_ascii_lowercase().split(';').any(|statement| {
        let words: Vec<&str> = statement.split_whitespace().take(2).collect();
        matches!(words[..], ["truncate", _] | ["delete", "from"] | ["drop", "table" | "database" | "schema"])
    })
}

/// Each shell command that a call may run.
fn commands(call: &Call, resolved: &Resolved) -> Vec<String> {
    const MAX_COMMANDS: usize = 32;
    let uses_shell = resolved.known == Known::Shell || call.keywords.iter().any(|(name, _)| *name == "shell");
    let spell = |start: Vec<String>, item: &Vec<Value>| {
        let word = |value: &Value| {
            if uses_shell && resolved.known == Known::Spawn { value.text() } else { holes::quote(&value.text()) }
        };
        let longer = start.iter().flat_map(|start| item.iter().map(move |value| format!("{start} {}", word(value))));
        longer.take(MAX_COMMANDS).collect()
    };
    let mut commands = Vec::new();
    for first in resolved.argument(0) {
        let lists: Vec<Vec<Vec<Value>>> = match (first, resolved.known) {
            (Value::List(words), _) => vec![words.to_vec()],
            (program, Known::Spawn) => {
                let after = |arguments: &Value| match arguments {
                    Value::List(words) => [&[vec![program.clone()]], &words[..]].concat(),
                    Value::Fresh | Value::Function => vec![vec![program.clone()]],
                    _ => vec![vec![program.clone()], values::unknown()],
                };
                resolved.arguments.get(1).map_or(&[Value::Fresh][..], Vec::as_slice).iter().map(after).collect()
            }
            (command, _) if uses_shell => {
                commands.push(command.text());
                continue;
            }
            (program, _) => vec![vec![vec![program]]],
        };
        for words in lists.iter().take(MAX_COMMANDS.saturating_sub(commands.len())) {
            commands
                .extend(words.iter().fold(vec![String::new()], spell).iter().map(|command| command.trim().to_owned()));
        }
    }
    commands
}
