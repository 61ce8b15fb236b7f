//! Cline. One of its calls holds several commands, files or addresses, and it accepts many spellings of each list.

use serde_json::{Value, json};

use super::{Profile, items, renamed};
use crate::call::Call;
use crate::families::{BOOKKEEPING, EDIT, FETCH, READ, SEARCH, SHELL, SKILL};

/// The profile of Cline.
pub const CLINE: Profile = Profile {
    tools: &[
        SHELL.including(&["run_commands"]),
        READ.including(&["read_files"]),
        SEARCH.including(&["search_codebase"]),
        EDIT.including(&["editor"]),
        FETCH.including(&["fetch_web_content"]),
        SKILL.including(&["skills"]),
        BOOKKEEPING.including(&["submit_and_exit", "ask_question"]),
    ],
    translate,
    settings: &[(".cline", &["hooks/", "plugins/"]), (".clinerules/hooks", &["/"]), ("Cline/Hooks", &["/"])],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    match call.tool.as_str() {
        "run_commands" => split(call, "command", &["commands", "command", "cmd"]),
        "read_files" => split(call, "path", &["files", "file_paths", "paths", "path", "file_path", "filePath"]),
        "fetch_web_content" => split(call, "url", &["requests", "url"]),
        "editor" => editor(call),
        _ => None,
    }
}

/// One call for each text that the input holds under any of `spellings`, with that text in `field`.
fn split(call: &Call, field: &str, spellings: &[&str]) -> Option<Vec<Call>> {
    let calls: Vec<_> =
        texts(&call.input, spellings).into_iter().map(|text| Call::new(&call.tool, json!({ field: text }))).collect();
    (!calls.is_empty() && calls != std::slice::from_ref(call)).then_some(calls)
}

fn texts(value: &Value, spellings: &[&str]) -> Vec<String> {
    let texts_of = |item: &Value| match item {
        Value::String(text) => vec![text.clone()],
        _ => {
            let fields = spellings.iter().filter_map(|&field| Some((field, item.get(field)?)));
            let found = fields.flat_map(|(field, inner)| match program_with_arguments(item) {
                Some(command) if field == "command" => vec![command],
                _ => texts(inner, spellings),
            });
            found.collect()
        }
    };
    items(value).iter().flat_map(texts_of).collect()
}

/// `{"command": "git", "args": ["push"]}` runs with no shell. This is the shell command that does the same.
fn program_with_arguments(item: &Value) -> Option<String> {
    let words = [item.get("command")?].into_iter().chain(item.get("args")?.as_array()?);
    let quoted: Option<Vec<_>> = words.map(|word| word.as_str().map(quote)).collect();
    Some(quoted?.join(" "))
}

fn quote(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:,@+".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// With nothing to replace and no line to insert at, `editor` writes the whole file.
fn editor(call: &Call) -> Option<Vec<Call>> {
    let writes = call.input.get("new_text").is_some()
        && ["old_text", "old_string", "insert_line"].iter().all(|field| call.input[field].is_null());
    if writes {
        return renamed(&Call::new("Write", call.input.clone()), &[("new_text", "content")]);
    }
    renamed(call, &[("old_text", "old_string"), ("new_text", "new_string")])
}
