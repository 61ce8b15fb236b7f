//! The effects of an MCP server's tool: by the server's record if it has one, and otherwise by the verbs in its name.

use serde_json::Value;

use super::{Impact, address, sql};
use crate::call::Call;
use crate::catalogue::{Form, Program, SERVER_PREFIX, WordRole, built_in, server_name};
use crate::effect::{Effect, Effects};
use crate::paths::Site;
use crate::text::words_of;
use crate::word::Word;

#[rustfmt::skip]
const READING: &[&str] = &[
    "get", "list", "search", "read", "find", "fetch", "describe", "show", "view", "lookup", "count", "retrieve", "inspect",
    "explain", "whoami",
];

#[rustfmt::skip]
const DELETING: &[&str] = &[
    "delete", "remove", "drop", "destroy", "purge", "wipe", "truncate", "erase", "clear", "reset", "terminate", "prune",
    "flush", "empty", "revoke", "del", "rm", "trash",
];

#[rustfmt::skip]
const CHANGING: &[&str] = &[
    "create", "add", "update", "edit", "write", "set", "put", "send", "replace", "modify", "insert", "upsert", "move",
    "rename", "upload", "publish", "apply", "approve", "reject", "assign", "cancel", "close", "reopen", "mark", "save",
    "submit", "invite", "enable", "disable", "restart", "restore", "rollback", "revert", "rotate", "install", "uninstall",
    "append", "dismiss", "acknowledge", "ack", "pay", "buy", "sell", "grant", "pause", "resume", "kill", "pop", "claim",
];

/// Verbs of change that are nouns too, as in `get_commit` and `list_merge_requests`.
#[rustfmt::skip]
const CHANGING_OR_NOUNS: &[&str] = &[
    "post", "merge", "commit", "push", "comment", "reply", "deploy", "release", "archive", "patch", "transfer", "refund",
    "charge", "schedule", "trigger", "fork", "request", "label", "tag", "share", "sync", "import", "order", "book", "start",
    "stop", "scale", "lock",
];

/// Verbs that do whatever the input says.
const RUNNING: &[&str] = &["run", "execute", "exec", "eval", "evaluate", "invoke", "call", "query"];

const CREDENTIALS: &[&str] = &["secret", "credential", "password", "token", "key", "env", "kubeconfig", "cookie"];

/// The fields in which one tool takes the name of what it is to do.
const VERB_FIELDS: &[&str] = &["action", "method", "operation", "op", "command", "verb"];

/// What a call of an MCP tool does, or `None` if the tool is not one.
pub(super) fn impact(call: &Call, site: &Site) -> Option<Impact> {
    let (server, tool) = split(&call.tool)?;
    let taught = site.catalogue.taught(&server_name(server)).and_then(|record| record.form.commands.find(tool).next());
    let hosts: Vec<Option<String>> = ["url", "uri"]
        .iter()
        .filter_map(|field| call.text(field))
        .map(|url| address::host(&Word::literal(url, 0..0)))
        .collect();
    let by_form = |form| by_record(form, call, &hosts, site);
    let mut impact = built_in_form(server, tool).or(taught).map_or_else(|| by_verbs(tool, call), by_form);
    taught.into_iter().for_each(|form| impact.add_harm_of(&by_form(form)));
    if hosts.iter().flatten().any(|host| address::serves_credentials(host)) {
        impact.add(Effect::Secret, Some(address::SHOWS_CREDENTIALS));
    } else if !hosts.is_empty() && impact.effects.is_empty() {
        impact.add(Effect::Fetch, None);
    }
    Some(impact.finished())
}

/// The server and the tool in a call's name for an MCP tool.
pub(crate) fn split(tool: &str) -> Option<(&str, &str)> {
    tool.strip_prefix(SERVER_PREFIX)?.split_once("__")
}

/// A person names a server as they like, and a plugin adds its own name, so any word of the name may find the record.
pub(crate) fn built_in_server(server: &str) -> Option<&'static Program> {
    words_of(server).iter().find_map(|word| built_in(&server_name(word))).map(|record| &**record)
}

pub(crate) fn built_in_form(server: &str, tool: &str) -> Option<&'static Form> {
    built_in_server(server)?.form.commands.find(tool).next()
}

fn by_record(form: &Form, call: &Call, hosts: &[Option<String>], site: &Site) -> Impact {
    let mut impact = Impact::default();
    let is_local = !hosts.is_empty() && hosts.iter().all(|host| host.as_deref().is_some_and(address::is_loopback));
    match form.first {
        Some(WordRole::Url) if is_local => impact.add(Effect::Run, Some("opens a page of this machine")),
        _ if form.on_page && site.facts.destinations.is_on_a_local_page => {
            impact.add(Effect::Run, Some("acts on a page of this machine"))
        }
        _ => impact.add(form.effects - Effect::Read, form.says.as_deref()),
    }
    match form.input.filter(|role| *role == WordRole::Sql).map(|_| statement_in(call, true)) {
        Some(Some(statement)) => add_statement(&mut impact, statement),
        Some(None) => impact.add(Effect::Unknown, Some("runs SQL that the call does not show")),
        None => {}
    }
    impact
}

fn by_verbs(tool: &str, call: &Call) -> Impact {
    let mut impact = Impact::default();
    let runs_sql = words_of(tool).iter().any(|word| matches!(word.as_str(), "sql" | "query" | "execute" | "migration"));
    let statement = statement_in(call, runs_sql);
    let named = effects_of_name(tool, statement.is_some());
    let actions = VERB_FIELDS.iter().filter_map(|field| call.text(field));
    let effects = actions.fold(named, |effects, action| effects | effects_of_name(action, false));
    impact.add(effects & Effect::Unknown, Some("is a tool that Sayso does not know"));
    impact.add(effects & Effect::Publish, Some("is named for changing something"));
    impact.add(effects & Effect::Secret, Some("is named for showing a credential"));
    impact.add(effects & Effect::Discard, Some("is named for deleting something"));
    statement.into_iter().for_each(|statement| add_statement(&mut impact, statement));
    impact
}

fn add_statement(impact: &mut Impact, statement: &str) {
    let effects = sql::effects(statement, &Program::default());
    impact.add(effects & Effect::Unknown, Some("runs SQL that Sayso cannot judge"));
    if effects.contains(Effect::Edit) {
        impact.add(Effect::Publish, Some("changes a database"));
    }
    impact.add(effects & Effect::Discard, Some("deletes or overwrites data in a database"));
}

/// What the words of a name say that a tool does. A tool that only reads has no effects here.
pub(crate) fn effects_of_name(name: &str, has_sql: bool) -> Effects {
    let words = words_of(name);
    let is = |at: usize, verbs: &[&str]| verbs.contains(&&*words[at]);
    let has = |verbs: &[&str]| (0..words.len()).any(|at| is(at, verbs));
    // A verb comes first, or after the server's name, or last as in `issue_read`.
    let reads = (0..words.len()).any(|at| (at < 2 || at + 1 == words.len()) && is(at, READING));
    let starts_a_clause = |at: &usize| *at == 0 || is(at - 1, &["and", "or", "then"]);
    let has_as_verb =
        |verbs: &[&str]| (0..words.len()).filter(|at| !reads || starts_a_clause(at)).any(|at| is(at, verbs));
    let has_unknown_clause = (1..words.len()).filter(starts_a_clause).any(|at| !is(at, READING));
    if has(DELETING) {
        Effects::of(&[Effect::Discard, Effect::Publish])
    } else if has(CHANGING) || has_as_verb(CHANGING_OR_NOUNS) {
        Effect::Publish.into()
    } else if has_sql {
        Effects::NONE
    } else if !reads || has_unknown_clause || has_as_verb(RUNNING) {
        Effect::Unknown.into()
    } else if words.iter().any(|word| CREDENTIALS.contains(&word.trim_end_matches('s'))) {
        Effect::Secret.into()
    } else {
        Effects::NONE
    }
}

/// The SQL in a call's input. The `query` of a search is not SQL, whatever it says.
fn statement_in(call: &Call, runs_sql: bool) -> Option<&str> {
    let fields: &[&str] = if runs_sql { &["sql", "query", "statement"] } else { &["sql"] };
    // With more than one, there is no telling which the server runs.
    let mut given = fields.iter().filter_map(|field| call.input.get(field));
    given.next().filter(|_| given.next().is_none()).and_then(Value::as_str).filter(|text| !text.trim().is_empty())
}
