//! Follows a session's browser from call to call, to tell whether its open page is on loopback.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sayso_policy::{Call, PageUse, page_use, shows_a_local_page};
use serde_json::{Value, json};

use super::{digest, write_private};

/// What a page's file holds. With no file, nothing is known of the page.
const LOCAL: &str = "local";
const ACTED_ON: &str = "local, until a click whose result has not been seen";

const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// The page that a call of a browser's tool is about.
pub(crate) struct OpenPage {
    file: PathBuf,
    usage: PageUse,
}

impl OpenPage {
    /// `config` is Sayso's `config.json`. There is none for a call that is not a browser's, or is in no session.
    pub(crate) fn of(call: &Call, config: &Path, session: Option<&str>) -> Option<Self> {
        let (server, usage) = page_use(call)?;
        let key = json!([session?, server, call.input["pageId"]]).to_string();
        Some(Self { file: config.with_file_name("pages").join(digest(key.as_bytes())), usage })
    }

    /// Whether the page is on loopback before the call. A call that may leave the page makes that unknown until its
    /// result has been seen.
    pub(crate) fn before_call(&self) -> bool {
        let is_local = self.holds(LOCAL);
        match self.usage {
            PageUse::Looks => {}
            PageUse::Acts if is_local => self.set(Some(ACTED_ON)),
            PageUse::Acts | PageUse::Shows | PageUse::Moves => self.set(None),
        }
        is_local
    }

    /// `result` is null if the agent does not show it to its hook.
    pub(crate) fn after_call(&self, result: &Value) {
        match (shows_a_local_page(&text_of(result)), self.usage) {
            (Some(false), _) => self.set(None),
            (Some(true), PageUse::Shows) => self.set(Some(LOCAL)),
            (_, PageUse::Acts) if !result.is_null() && self.holds(ACTED_ON) => self.set(Some(LOCAL)),
            (_, PageUse::Shows | PageUse::Looks | PageUse::Acts | PageUse::Moves) => {}
        }
    }

    fn holds(&self, state: &str) -> bool {
        fs::read_to_string(&self.file).is_ok_and(|text| text == state)
    }

    /// The old state goes first, so a state that cannot be written leaves the page unknown.
    fn set(&self, state: Option<&str>) {
        _ = fs::remove_file(&self.file);
        let Some(state) = state else { return };
        let is_old = |entry: &fs::DirEntry| {
            entry
                .metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR))
        };
        let others = self.file.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        others.filter(is_old).for_each(|entry| _ = fs::remove_file(entry.path()));
        _ = write_private(&self.file, state);
    }
}

fn text_of(result: &Value) -> String {
    match result {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_of).collect(),
        Value::Object(fields) => fields.values().map(text_of).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_local_from_a_result_that_says_so_until_the_browser_may_have_left_it() {
        let home = tempfile::tempdir().unwrap();
        let play = |session: &str, tool: &str, result: Option<&str>| {
            let call = Call::new(format!("mcp__playwright__browser_{tool}"), json!({}));
            let page = OpenPage::of(&call, &home.path().join("config.json"), Some(session)).unwrap();
            let was_local = page.before_call();
            page.after_call(&result.map_or(Value::Null, |text| json!([{"type": "text", "text": text}])));
            was_local
        };
        let (local, foreign) = (Some("- Page URL: http://localhost:3000/"), Some("- Page URL: https://example.com/"));
        for (tool, result) in [("click", foreign), ("click", None), ("navigate", foreign), ("tabs", Some("done"))] {
            play("a", "navigate", local);
            assert!(!play("b", "click", local));
            assert!(play("a", "type", Some("typed")) && play("a", "console_messages", Some("none")));
            assert!(play("a", tool, result));
            // The page may have written this result itself.
            assert!(!play("a", "evaluate", local), "{tool}");
            assert!(!play("a", "click", local), "{tool}");
        }
    }
}
