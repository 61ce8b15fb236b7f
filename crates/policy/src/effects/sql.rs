//! What SQL does. `sqlparser` splits it into tokens, and each statement is judged by its keywords and the functions
//! that it calls. That is the same in every dialect, where their grammars are not.

use sqlparser::dialect::Dialect;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

use crate::catalogue::Program;
use crate::effect::{Effect, Effects};
use crate::wildcard;

/// Functions that only compute, besides those whose names are keywords of SQL.
#[rustfmt::skip]
const PURE_FUNCTIONS: &[&str] = &[
    "json*", "array_*", "regexp_*", "to_*", "date*", "*_agg", "string_*", "group_concat", "strftime", "julianday",
    "unixepoch", "now", "age", "length", "substr", "instr", "ifnull", "iif", "concat*", "split_part", "ltrim", "rtrim",
    "lpad", "rpad", "printf", "typeof", "hex", "md5", "round", "total", "greatest", "least", "random", "bool_*",
    "generate_series", "version", "sqlite_version", "current_*", "pg_size_pretty", "pg_*_size", "pg_get_*", "pg_typeof",
    "pg_is_in_recovery", "pragma_*_info", "pragma_*_list", "from_unixtime", "unix_timestamp", "curdate", "read_csv*",
    "read_json*", "read_parquet",
];

/// Keywords that some database also has as a function that acts, or reaches beyond it.
const ACTING_FUNCTIONS: &[&str] =
    &["nextval", "file", "url", "system", "exec", "execute", "call", "load", "checkpoint"];

/// SQLite's pragmas that only report, even with an argument.
const REPORTS: &[&str] = &["*_info", "*_xinfo", "*_list", "*_check", "*_count", "compile_options"];

/// Its pragmas that report a setting when they have no argument.
const SETTINGS: &[&str] = &["*_version", "*_mode", "*_size", "foreign_keys", "encoding", "synchronous", "auto_vacuum"];

/// What all dialects share.
#[derive(Debug)]
struct Common;

impl Dialect for Common {
    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || character == '_'
    }
}

/// The effects of a client's input, in which `edit` is a change to the database.
pub(super) fn effects(text: &str, client: &Program) -> Effects {
    let (mut effects, mut pending) = (Effects::NONE, String::new());
    for line in text.lines() {
        let starts_a_statement = pending.trim_end().chars().next_back().is_none_or(|last| last == ';');
        if starts_a_statement && line.trim_start().starts_with(['.', '\\']) {
            effects |= of_statements(&std::mem::take(&mut pending)) | of_client_command(line.trim(), client);
        } else {
            // MySQL's client ends a statement with `\G` too.
            let line = line.trim_end();
            pending.extend(line.strip_suffix("\\G").map_or([line, "\n"], |statement| [statement, ";\n"]));
        }
    }
    effects | of_statements(&pending)
}

fn of_client_command(line: &str, client: &Program) -> Effects {
    let line = line.trim_end_matches(';');
    let name = line.split_whitespace().next().unwrap_or(line);
    let holds_more = line[1..].contains(['\\', '`', '|', ';']);
    client.client_commands.find(name).next().filter(|_| !holds_more).map_or(Effect::Unknown.into(), |form| form.effects)
}

fn of_statements(text: &str) -> Effects {
    let tokens = Tokenizer::new(&Common, text).tokenize().ok();
    let Some(mut tokens) = tokens.filter(|tokens| !text.contains('\\') && tokens.iter().all(is_read_alike)) else {
        return Effect::Unknown.into();
    };
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let statements = tokens.split(|token| *token == Token::SemiColon).filter(|statement| !statement.is_empty());
    statements.fold(Effects::NONE, |effects, statement| effects | of_statement(statement))
}

/// Whether every database reads a token the same way. They differ on quotes and comments, which could hide a statement.
fn is_read_alike(token: &Token) -> bool {
    let hides_none = |text: &str| text.split_once(';').is_none_or(|(_, after)| !after.contains(char::is_alphabetic));
    match token {
        Token::Whitespace(Whitespace::MultiLineComment(text)) => hides_none(text) && !text.starts_with(['!', 'M']),
        Token::Whitespace(Whitespace::SingleLineComment { comment, .. }) => {
            hides_none(comment) && (comment.starts_with(char::is_whitespace) || !comment.contains('('))
        }
        Token::Word(word) => hides_none(&word.value),
        Token::SingleQuotedString(text) | Token::NationalStringLiteral(text) | Token::EscapedStringLiteral(text) => {
            hides_none(text)
        }
        Token::HexStringLiteral(text) => hides_none(text),
        Token::DollarQuotedString(_) | Token::Sharp => false,
        _ => true,
    }
}

fn of_statement(tokens: &[Token]) -> Effects {
    let keyword = |token: &Token| match token {
        Token::Word(word) if word.quote_style.is_none() => Some(word.value.to_ascii_lowercase()),
        _ => None,
    };
    let words: Vec<String> = tokens.iter().filter_map(keyword).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    // `FOR UPDATE` locks, and `ON DELETE` is part of a definition.
    let loses = |pair: &[&str]| {
        matches!(pair[1], "delete" | "update" | "drop" | "truncate" | "merge") && !matches!(pair[0], "for" | "on")
    };
    let loses_rows = words.windows(2).any(|pair| loses(pair) || pair == ["or", "replace"]);
    let calls = if calls_only_pure_functions(tokens) { Effects::NONE } else { Effect::Unknown.into() };
    match words[..] {
        _ if has(&["outfile", "dumpfile", "program"]) => Effect::Unknown.into(),
        ["delete" | "update" | "drop" | "truncate" | "merge" | "replace", ..] => calls | Effect::Edit | Effect::Discard,
        ["show", ..] => calls,
        ["select" | "with" | "values" | "table" | "from" | "describe" | "desc" | "explain" | "summarize", ..] => {
            let changes = has(&["into", "insert", "create", "alter", "execute", "refresh", "copy"]);
            match (loses_rows, changes) {
                (true, _) => calls | Effect::Edit | Effect::Discard,
                (false, true) => calls | Effect::Edit,
                (false, false) => calls,
            }
        }
        ["create", ..]
            if has(&["function", "procedure", "trigger", "extension", "event", "rule", "virtual", "server"]) =>
        {
            Effect::Unknown.into()
        }
        ["insert" | "create" | "alter", ..] if loses_rows => calls | Effect::Edit | Effect::Discard,
        ["vacuum", ..] if has(&["into"]) => Effect::Unknown.into(),
        ["insert" | "create" | "alter" | "grant" | "revoke" | "comment" | "analyze" | "vacuum" | "reindex", ..] => {
            calls | Effect::Edit
        }
        ["pragma", name, ..] if is_among(REPORTS, name) || (tokens.len() == 2 && is_among(SETTINGS, name)) => {
            Effects::NONE
        }
        ["pragma", ..] => Effect::Edit.into(),
        ["begin" | "commit" | "rollback" | "end"] | ["begin" | "start", "transaction"] | ["use", _] => Effects::NONE,
        ["set", "search_path" | "statement_timeout" | "timezone" | "names", ..] => calls,
        _ => Effect::Unknown.into(),
    }
}

fn calls_only_pure_functions(tokens: &[Token]) -> bool {
    let names_a_table = |at: usize| {
        let before = tokens[..at].iter().rev().find_map(|token| match token {
            Token::Word(word) => Some(word.keyword),
            _ => None,
        });
        let is_adjacent = at > 0 && matches!(tokens[at - 1], Token::Word(_));
        let is_index =
            before == Some(Keyword::ON) && matches!(&tokens[0], Token::Word(first) if first.keyword == Keyword::CREATE);
        is_adjacent
            && (is_index
                || matches!(
                    before,
                    Some(Keyword::INTO | Keyword::TABLE | Keyword::EXISTS | Keyword::REFERENCES | Keyword::AS)
                ))
    };
    tokens.windows(2).enumerate().all(|(at, pair)| match pair {
        [Token::Word(function), Token::LParen] => {
            let name = function.value.to_ascii_lowercase();
            let is_keyword = function.keyword != Keyword::NoKeyword && !ACTING_FUNCTIONS.contains(&&*name);
            is_keyword || is_among(PURE_FUNCTIONS, &name) || names_a_table(at)
        }
        _ => true,
    })
}

fn is_among(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| wildcard::matches(pattern, name))
}
