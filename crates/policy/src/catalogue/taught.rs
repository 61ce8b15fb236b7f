//! Reads a record that a team has written.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::record::{Form, Program};
use crate::effect::Effect;
use crate::hints::{MAX_RECORD, RecordError};
use crate::text::{quoted, unknown, visible, without_bom, words_of};
use crate::word::program_name;

/// How the name of an MCP server's record starts.
pub(crate) const SERVER_PREFIX: &str = "mcp__";

/// The keys about a program as a whole that a team's record may have. The rest of it is its form.
#[rustfmt::skip]
const PROGRAM_KEYS: [&str; 9] = [
    "style", "help", "versioned", "ignore_case", "variables", "client_commands", "walks", "interprets",
    "confinable",
];

/// The keys and the roles that tell the hook which files to read or to save. The hook has only Sayso's own records, so
/// the gate would trust files that nobody had read.
const HOOKS_KEYS: [&str; 7] = ["wraps", "reader", "scripts", "prints", "runs_tests", "only_operands", "on_page"];
const HOOKS_ROLES: [&str; 3] = ["run", "script", "script_or_program"];
const ROLE_KEYS: [&str; 5] = ["first", "operands", "last", "value", "input"];

const MAX_NAMES: usize = 16;
const MAX_NAME: usize = 128;
const MAX_SAYS: usize = 200;

/// A team's record of one program or MCP server.
pub(crate) struct Taught {
    /// There is at least one.
    pub names: Vec<String>,
    pub program: Arc<Program>,
    /// Each example's effect, its text, and its line.
    pub examples: Vec<(Effect, String, usize)>,
}

impl Taught {
    pub fn read(text: &str) -> Result<Self, RecordError> {
        if text.len() > MAX_RECORD {
            return Err(RecordError::whole(format!("it is {} bytes long, but the limit is 32 KiB", text.len())));
        }
        let source = Source(without_bom(text));
        let mut form = DeTable::parse(source.0).map_err(|error| source.reworded(&error))?.into_inner();
        let examples: BTreeMap<Effect, Vec<Spanned<String>>> =
            form.remove("examples").map(|examples| source.decode(examples)).transpose()?.unwrap_or_default();
        source.check_table(&form)?;
        let names = source.names(form.get("names"))?;
        let mut whole = DeTable::new();
        whole.extend(PROGRAM_KEYS.iter().filter_map(|key| form.remove_entry(*key)));

        let table = |table| Spanned::new(0..0, DeValue::Table(table));
        let mut program: Program = source.decode(table(whole))?;
        program.form = source.decode::<Form>(table(form))?;
        program.is_taught = true;
        let examples = examples.into_iter().flat_map(|(effect, all)| all.into_iter().map(move |one| (effect, one)));
        let examples = examples.map(|(effect, one)| (effect, one.get_ref().clone(), source.line(one.span().start)));
        Ok(Self { names, program: Arc::new(program), examples: examples.collect() })
    }
}

/// The name of the record for the MCP server that an agent calls so.
pub(crate) fn server_name(server: &str) -> String {
    format!("{SERVER_PREFIX}{}", words_of(server).join("_"))
}

/// Whether a record could have this name, or a draft this subcommand.
pub(crate) fn is_a_name(name: &str) -> bool {
    name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "-_.:+".contains(c))
}

/// A record's text, to find the lines of errors in.
struct Source<'t>(&'t str);

impl Source<'_> {
    fn line(&self, offset: usize) -> usize {
        1 + self.0.bytes().take(offset).filter(|byte| *byte == b'\n').count()
    }

    fn fail<T>(&self, at: &Spanned<impl Sized>, cause: String) -> Result<T, RecordError> {
        Err(RecordError { line: Some(self.line(at.span().start)), cause })
    }

    fn decode<T: DeserializeOwned>(&self, value: Spanned<DeValue>) -> Result<T, RecordError> {
        T::deserialize(value.into_deserializer()).map_err(|error| self.reworded(&error))
    }

    /// Serde quotes the name at fault and then the known ones, all in backticks.
    fn reworded(&self, error: &toml::de::Error) -> RecordError {
        let message = error.message().trim();
        let names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        let cause = match &names[..] {
            [found] if message.starts_with("unknown field") => format!("unknown key \"{}\"", visible(found)),
            [found, known @ ..] if message.starts_with("unknown field") => unknown("key", found, known),
            [found, known @ ..] if message.starts_with("unknown variant") => unknown("value", found, known),
            _ => visible(message).replace("a sequence", "a list").replace("usize", "a whole number"),
        };
        RecordError { line: error.span().map(|span| self.line(span.start)), cause }
    }

    fn names(&self, value: Option<&Spanned<DeValue>>) -> Result<Vec<String>, RecordError> {
        let Some(value) = value else {
            return Err(RecordError::whole("it has no `names`. Begin with a line such as names = [\"acmectl\"]"));
        };
        let names: Vec<String> = self.decode(value.clone())?;
        if !(1..=MAX_NAMES).contains(&names.len()) {
            return self.fail(value, format!("`names` must hold from 1 to {MAX_NAMES} names"));
        }
        for name in &names {
            let usual = name.strip_prefix(SERVER_PREFIX).map_or_else(|| program_name(name).into_owned(), server_name);
            if !is_a_name(&usual) || usual == SERVER_PREFIX {
                return self.fail(value, format!("{} is not the name of a program or an MCP server", quoted(name)));
            } else if usual != *name {
                return self.fail(value, format!("write the name {} as {}", quoted(name), quoted(&usual)));
            }
        }
        Ok(names)
    }

    /// Refuses what only Sayso's own records may say, and words that could not be shown on a card.
    fn check_table(&self, table: &DeTable) -> Result<(), RecordError> {
        for (key, value) in table {
            let name = &**key.get_ref();
            if HOOKS_KEYS.contains(&name) {
                let instead = if name == "wraps" { ". For a wrapper, write first = \"command\"" } else { "" };
                return self.fail(key, format!("only Sayso's own records may have the key `{name}`{instead}"));
            }
            let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| &items[..]);
            for item in items {
                match item.get_ref() {
                    DeValue::Table(inner) => self.check_table(inner)?,
                    DeValue::String(role) if ROLE_KEYS.contains(&name) && HOOKS_ROLES.contains(&&**role) => {
                        let cause = format!("only Sayso's own records may use the role `{role}`. Use `code` or `task`");
                        return self.fail(item, cause);
                    }
                    DeValue::String(words) if name == "says" && !is_one_short_line(words) => {
                        return self.fail(item, format!("`says` must be one line of at most {MAX_SAYS} bytes"));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

fn is_one_short_line(words: &str) -> bool {
    words.len() <= MAX_SAYS && !words.contains('\n') && visible(words) == words
}
