//! "Try a call": from what a person types to the call that an agent would make, and the gate's verdict on it.

use sayso_model::PersonId;
use sayso_policy::{Call, Decision, FAMILIES, Facts, Kind, LOCAL_FILES, Verdict};
use sayso_server::judge::{Asker, Judge};
use serde_json::{Value, json};

use super::draft::Fields;

/// Tools that act on something other than a command or a path, and the field that names it.
const SUBJECT_FIELDS: [(&str, &str); 8] = [
    ("Agent", "subagent_type"),
    ("Task", "subagent_type"),
    ("Skill", "skill"),
    ("SlashCommand", "command"),
    ("WebSearch", "query"),
    ("Grep", "path"),
    ("Glob", "path"),
    ("apply_patch", "command"),
];

/// The verdict on the tester's fields for an agent of `person`, or why there can be none. `None` while they are empty.
/// `latest` holds the facts of the project's latest call.
pub(super) fn judge(judge: &Judge, person: &PersonId, trial: &Fields, latest: &Facts) -> Option<Result<Verdict, String>> {
    let (tool, text) = (trial.text("tool").trim(), trial.text("text").replace("\r\n", "\n"));
    if text.trim().is_empty() && (tool.is_empty() || Kind::of(known_as(tool)) == Kind::Command) {
        return None;
    }
    let facts = facts(trial, latest);
    Some(call(if tool.is_empty() { "Bash" } else { tool }, &text).and_then(|call| {
        let (verdict, _) = judge.judge(&call, &facts, Asker::imagined(person));
        if verdict.decision == Decision::Allow && facts.root.is_none() && names_absolute_path(&text) {
            return Err(
                "An absolute path can be judged only against the project’s directory. Fill that in above.".to_owned()
            );
        }
        Ok(verdict)
    }))
}

fn names_absolute_path(text: &str) -> bool {
    text.split(|c: char| c.is_whitespace() || "\"'=<>".contains(c))
        .any(|word| word.starts_with('/') && !word.starts_with("/dev/"))
}

fn facts(trial: &Fields, latest: &Facts) -> Facts {
    let root = Some(trial.text("root").trim())
        .filter(|root| root.starts_with('/'))
        .map(str::to_owned)
        .or_else(|| latest.root.clone());
    Facts {
        home: latest.home.clone().or_else(|| home_around(root.as_deref()?)),
        root,
        phase: trial.parse("phase").unwrap_or_default(),
        pipe: trial.is_on("pipe"),
        can_confine: latest.can_confine && !trial.is_on("without_sandbox"),
        files: latest.files.clone().into_iter().filter(|(name, _)| !trial.is_on("without_files") || !LOCAL_FILES.contains(&name.as_str())).collect(),
        ..latest.clone()
    }
}

/// The home directory that a project is in, where Linux and macOS keep them.
fn home_around(root: &str) -> Option<String> {
    match root.split('/').collect::<Vec<_>>()[..] {
        ["", homes @ ("home" | "Users"), name, ..] => Some(format!("/{homes}/{name}")),
        ["", "root", ..] => Some("/root".to_owned()),
        _ => None,
    }
}

/// The names to offer, one for each family of tools.
pub(super) fn known_tools() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().filter_map(|family| family.names.last().copied()).chain(SUBJECT_FIELDS.map(|(tool, _)| tool))
}

/// The tool that a person means: `bash` is `Bash`.
fn known_as(typed: &str) -> &str {
    known_tools()
        .find(|tool| tool.eq_ignore_ascii_case(typed))
        .filter(|_| Kind::of(typed) == Kind::Unknown)
        .unwrap_or(typed)
}

/// The text is the one field that the tool acts on, or else its whole input as JSON.
pub(super) fn call(tool: &str, text: &str) -> Result<Call, String> {
    let (tool, word) = (known_as(tool), text.trim());
    let field = SUBJECT_FIELDS.iter().find(|(name, _)| *name == tool).map(|(_, field)| *field);
    let is_fetch = FAMILIES
        .iter()
        .any(|family| family.names.contains(&"WebFetch") && [family.names, family.aliases].concat().contains(&tool));
    let input = match (Kind::of(tool), field) {
        (Kind::Command, _) => json!({ "command": text }),
        _ if word.starts_with('{') => {
            serde_json::from_str::<Value>(word).map_err(|error| format!("The input is not JSON: {error}"))?
        }
        _ if word.is_empty() => json!({}),
        (_, Some(field)) => json!({ field: word }),
        (Kind::Read | Kind::Edit, None) => json!({ "file_path": word }),
        _ if is_fetch => {
            json!({ "url": if word.contains("://") { word.to_owned() } else { format!("https://{word}") } })
        }
        _ => {
            return Err(format!(
                "Sayso does not know which field of {tool} that is. Write the input as JSON, or leave it empty."
            ));
        }
    };
    Ok(Call::new(tool, input))
}
