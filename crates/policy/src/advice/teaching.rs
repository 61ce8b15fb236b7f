//! Help with a team's own records: checking one against its examples, and drafting one from a call.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use crate::call::{Call, Facts};
use crate::catalogue::{Catalogue, SERVER_PREFIX, Taught, built_in, is_a_name, server_name};
use crate::config::PolicyError;
use crate::effect::{Effect, Effects};
use crate::effects::mcp;
use crate::hints::{Draft, RecordError};
use crate::shell::Action;
use crate::subject::Subject;
use crate::text::quoted;
use crate::verdict::Part;

/// The most subcommands that a draft takes from a command.
const MAX_SUBCOMMANDS: usize = 2;

/// Reads a record and judges its examples. Returns its name.
pub fn check_record(text: &str) -> Result<String, RecordError> {
    Ok(checked_names(text)?.swap_remove(0))
}

/// Checks each of a policy's `records`, and that no two have the same name.
pub(super) fn check_records(records: &BTreeMap<String, String>) -> Result<(), PolicyError> {
    let mut owners = HashMap::new();
    for (key, text) in records {
        let fail = |cause: String| Err(PolicyError(RecordError::whole(cause).under(key)));
        let names = checked_names(text).map_err(|error| PolicyError(error.under(key)))?;
        if names[0] != *key {
            return fail(format!("its key must be the first of its `names`, which is {}", quoted(&names[0])));
        }
        for name in names {
            if let Some(other) = owners.insert(name.clone(), key).filter(|other| *other != key) {
                return fail(format!("the record {} is also named {}", quoted(other), quoted(&name)));
            }
        }
    }
    Ok(())
}

fn checked_names(text: &str) -> Result<Vec<String>, RecordError> {
    let mut record = Taught::read(text)?;
    let (names, examples) = (record.names.clone(), std::mem::take(&mut record.examples));
    let catalogue = Catalogue::of([record]);
    if examples.is_empty() {
        let cause =
            format!("it has no example. End it with [examples] and a line such as read = [\"{} list\"]", names[0]);
        return Err(RecordError::whole(cause));
    }
    for (wanted, example, line) in examples {
        let fail = |cause| RecordError { line: Some(line), cause };
        if !names.iter().any(|name| example.to_lowercase().contains(name)) {
            return Err(fail(format!("the example {} does not name {}", quoted(&example), quoted(&names[0]))));
        }
        check_in(&catalogue, wanted, &example).map_err(|mut cause| {
            if !names[0].starts_with(SERVER_PREFIX) && built_in(&names[0]).is_some() {
                cause += ". Sayso knows this program, so a record can only add discard, system, publish or secret";
            }
            fail(cause)
        })?;
    }
    Ok(names)
}

/// Checks one example of Sayso's own records. The error says what its effects are instead.
pub fn check_example(wanted: Effect, example: &str) -> Result<(), String> {
    check_in(Catalogue::BUILT_IN, wanted, example)
}

fn check_in(catalogue: &Catalogue, wanted: Effect, example: &str) -> Result<(), String> {
    let facts = Facts { home: Some("/home/dev".into()), ..Facts::at("/home/dev/shop") };
    let of_all = |subject: &Subject| Some(subject.impacts().iter().flat_map(|impact| impact.effects.iter()).collect());
    let found: Effects =
        Subject::inspect(&call_of(example)?, &facts, catalogue, of_all).unwrap_or_else(|| Effect::Unknown.into());
    let fits = match wanted {
        Effect::Read => found == wanted.into(),
        _ if wanted.is_ordinary() => found.contains(wanted) && found.are_ordinary(),
        _ => found.contains(wanted),
    };
    if fits { Ok(()) } else { Err(format!("the example {} is under `{wanted}`, but it is: {found}", quoted(example))) }
}

/// An example is a command, or `mcp__SERVER TOOL` and then the tool's address or its input as JSON, if it needs either.
fn call_of(example: &str) -> Result<Call, String> {
    let Some((server, rest)) = example.split_once(' ').filter(|(server, _)| server.starts_with(SERVER_PREFIX)) else {
        return Ok(Call::bash(example));
    };
    let (tool, input) = rest.split_once(' ').unwrap_or((rest, "{}"));
    let input = match input.starts_with('{') {
        true => serde_json::from_str(input)
            .map_err(|error| format!("the input in the example {} is not valid JSON: {error}", quoted(example)))?,
        false => json!({ "url": input }),
    };
    Ok(Call::new(format!("{server}__{tool}"), input))
}

/// A record to begin from, for the first program or MCP tool of a call that Sayso's own records lack.
///
/// With the `parts` of the call's verdict, only those that are `unknown` count, and they may be in a script.
pub fn draft_record(call: &Call, parts: &[Part]) -> Option<Draft> {
    if let Some((server, tool)) = mcp::split(&call.tool) {
        let name = server_name(server);
        let is_new = mcp::built_in_form(server, tool).is_none() && is_a_name(&name) && name != SERVER_PREFIX;
        return (is_new && is_a_name(tool)).then(|| draft(&name, &[tool]));
    }
    let calls = call.in_common_form();
    let mut commands = calls.iter().filter(|call| call.command().is_some()).peekable();
    commands.peek()?;
    if parts.is_empty() {
        return commands.find_map(of_command);
    }
    let unknown = parts.iter().filter(|part| part.effects.contains(Effect::Unknown));
    unknown.map(|part| Call::bash(&part.text)).find_map(|call| of_command(&call))
}

fn of_command(call: &Call) -> Option<Draft> {
    Subject::inspect(call, &Facts::default(), Catalogue::BUILT_IN, |subject| {
        let script = subject.script?;
        script.steps.iter().find_map(|step| {
            let Action::Run(run) = &step.action else { return None };
            let program = script.argv(run).first().filter(|word| !script.functions.contains(&word.text))?;
            let name = program.program().filter(|name| run.program.is_none() && is_a_name(name))?;
            let is_a_subcommand = |word: &&str| {
                word.starts_with(|c: char| c.is_ascii_lowercase())
                    && word.chars().all(|c| c.is_ascii_lowercase() || "-_:".contains(c))
                    && is_a_name(word)
            };
            let words = script.arguments(run).iter().map_while(|word| word.known().filter(is_a_subcommand));
            Some(draft(&name, &words.take(MAX_SUBCOMMANDS).collect::<Vec<_>>()))
        })
    })
}

/// A form with no effects would be `read`, so every form of a draft is `unknown` until a person says otherwise.
fn draft(name: &str, path: &[&str]) -> Draft {
    let named = mcp::effects_of_name(&path.join(" "), false) & Effects::HARMFUL;
    let effects: Vec<String> = (named | Effect::Unknown).iter().map(|effect| format!("\"{effect}\"")).collect();
    let effects = format!("effects = [{}]", effects.join(", "));
    let mut text = String::from(
        "# Replace each \"unknown\" with what the command does, and move its example under that effect.\n\
         # The effects are read, edit, run, install, fetch, discard, system, publish and secret.\n",
    );
    if !name.starts_with(SERVER_PREFIX) {
        text += "# An option is unknown unless it is listed: flags = [\"-v\"], valued = [\"--env\"].\n";
    }
    text += &format!("names = [\"{name}\"]\n");
    let around = "effects = [\"unknown\"], commands = [";
    text += &match path {
        [] => format!("{effects}\n"),
        [only] => format!("effects = [\"unknown\"]\ncommands = [\n  {{ names = [\"{only}\"], {effects} }},\n]\n"),
        [outer, inner, ..] => format!(
            "effects = [\"unknown\"]\ncommands = [\n  {{ names = [\"{outer}\"], {around}\n    \
             {{ names = [\"{inner}\"], {effects} }},\n  ] }},\n]\n"
        ),
    };
    let example = [&[name], path].concat().join(" ");
    text += &format!("\n[examples]\n{} = [\"{example}\"]\n", named.most_serious().unwrap_or(Effect::Unknown));
    Draft { name: name.to_owned(), text }
}
