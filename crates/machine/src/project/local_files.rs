//! The files in a checkout that narrow its policy.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use sayso_policy::{LOCAL_FILES, read_settings};
use serde_json::{Value, json};

use super::read_optional;

pub(super) fn read(root: &Path) -> io::Result<BTreeMap<String, String>> {
    let mut files = BTreeMap::new();
    for name in LOCAL_FILES {
        let path = root.join(name);
        // An empty directory holds no rules, and 0.2.0's sandbox could leave one under such a name.
        let is_empty = path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if !is_empty && let Some(text) = read_optional(&path)? {
            files.insert(name.to_owned(), if name.ends_with(".json") { permissions_only(&text) } else { text });
        }
    }
    Ok(files)
}

/// A settings file can hold API keys, so only its `permissions` leave the machine; of a broken one, only the cause.
fn permissions_only(text: &str) -> String {
    match read_settings(text) {
        Ok(mut settings) => {
            settings.retain(|key, _| key == "permissions");
            Value::Object(settings).to_string()
        }
        Err(cause) => json!({ "sayso_error": cause }).to_string(),
    }
}

/// Drops `defaultMode` from Claude Code's own files. To that client it is only the mode that a session starts in.
pub(crate) fn without_claude_modes(files: &mut BTreeMap<String, String>) {
    for (_, text) in files.iter_mut().filter(|(name, _)| name.starts_with(".claude/")) {
        if let Ok(mut settings) = serde_json::from_str::<Value>(text)
            && let Some(permissions) = settings.get_mut("permissions").and_then(Value::as_object_mut)
            && permissions.shift_remove("defaultMode").is_some()
        {
            *text = settings.to_string();
        }
    }
}
