//! Takes the bodies of files out of a private call's input, before it is logged.

use sayso_policy::{Call, Kind, PLAN_TOOL, written_documents};
use serde_json::Value;

/// A field whose name has one of these in it holds a file's text, in any tool: `content`, `file_text`, `newString`.
const BODY_FIELDS: [&str; 8] = ["content", "text", "string", "_str", "source", "body", "data", "diff"];
/// Each header of a patch in Codex's format starts with this.
const PATCH_HEADER: &str = "*** ";

/// A plan and a search stay whole, since they are the call itself.
pub(super) fn without_bodies(tool: &str, input: Value) -> Value {
    let call = Call::new(tool, input);
    if call.kind() == Kind::Command {
        return replaced("", &call.input, &|_, text| without_documents(text));
    } else if tool == PLAN_TOOL || !matches!(call.kind(), Kind::Edit | Kind::Unknown) {
        return call.input;
    }
    let paths = call.paths();
    let is_body = |field: &str, text: &str| {
        let field = field.to_lowercase();
        let is_named_so = BODY_FIELDS.iter().any(|name| field.contains(name));
        let is_in_an_edit = call.kind() == Kind::Edit && !field.contains("path") && !field.contains("mode");
        !text.is_empty() && !paths.contains(&text) && (is_named_so || is_in_an_edit || text.contains('\n'))
    };
    let replace = |field: &str, text: &str| {
        is_body(field, text).then(|| {
            // The headers name the files, so the call can still be listed and judged again.
            let is_header = |line: &&str| {
                let is_edge = ["*** Begin Patch", "*** End Patch"].contains(line);
                is_edge || line.starts_with(PATCH_HEADER) && paths.iter().any(|path| line.ends_with(path))
            };
            let headers = Vec::from_iter(text.lines().map(str::trim).filter(is_header));
            if headers.is_empty() { format!("({} bytes were not kept)", text.len()) } else { headers.join("\n") }
        })
    };
    replaced("", &call.input, &replace)
}

/// Masks the here-documents that a command writes to files. It does so byte for byte, since the verdict points into the
/// command.
fn without_documents(command: &str) -> Option<String> {
    let bodies = command.contains("<<").then(|| written_documents(command))?;
    let mask = |line: &str| if line.starts_with(PATCH_HEADER) { line.to_owned() } else { "*".repeat(line.len()) };
    let mut masked = command.to_owned();
    for body in bodies {
        let lines = Vec::from_iter(command.get(body.clone())?.split('\n').map(mask));
        masked.replace_range(body, &lines.join("\n"));
    }
    Some(masked)
}

/// `replace` is given each text with the name of the nearest field around it.
fn replaced(field: &str, value: &Value, replace: &impl Fn(&str, &str) -> Option<String>) -> Value {
    match value {
        Value::String(text) => replace(field, text).map_or_else(|| value.clone(), Value::from),
        Value::Array(items) => items.iter().map(|item| replaced(field, item, replace)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, value)| (name, replaced(name, value, replace))).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_tool_that_writes_a_file_keeps_its_text_and_each_keeps_the_path() {
        let patch = "*** Begin Patch\n*** Add File: letter.txt\n+Dear Sam\n*** End Patch";
        for (tool, input) in [
            ("Write", json!({"file_path": "letter.txt", "content": "Dear Sam"})),
            ("Edit", json!({"file_path": "letter.txt", "old_string": "Dear Sam", "new_string": "Dear Sam,"})),
            ("MultiEdit", json!({"file_path": "letter.txt", "edits": [{"old_string": "", "new_string": "Dear Sam"}]})),
            ("NotebookEdit", json!({"notebook_path": "letter.txt", "new_source": "Dear Sam"})),
            ("apply_patch", json!({"command": patch})),
            ("Bash", json!({"command": format!("apply_patch <<'EOF'\n{patch}\nEOF")})),
            ("Bash", json!({"command": "cat > letter.txt <<EOF\nDear Sam\nEOF\nls"})),
            ("mcp__files__write_file", json!({"path": "letter.txt", "content": "Dear Sam"})),
            ("mcp__files__edit_file", json!({"path": "letter.txt", "edits": [{"newText": "Dear Sam"}]})),
            ("mcp__notes__save", json!({"name": "letter.txt", "note": "Dear Sam,\nI resign."})),
        ] {
            let kept = without_bodies(tool, input).to_string();
            assert!(kept.contains("letter.txt") && !kept.contains("Sam"), "{tool}: {kept}");
        }
    }

    #[test]
    fn any_other_command_and_a_search_stay_whole() {
        for (tool, input) in [
            ("Bash", json!({"command": "cd a\npython3 <<EOF\nprint(1)\nEOF"})),
            ("Grep", json!({"pattern": "a", "path": "b"})),
        ] {
            assert_eq!(without_bodies(tool, input.clone()), input);
        }
    }
}
