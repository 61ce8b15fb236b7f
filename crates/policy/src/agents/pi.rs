//! pi. Its `bash`, `read`, `write` and `edit` have the same names as opencode's.

use url::Url;

use super::Profile;
use crate::call::Call;
use crate::families::{LIST, SHELL, ToolRole};

/// The profile of pi.
pub const PI: Profile = Profile {
    tools: &[SHELL.including(&["powershell"]).with_roles(&[ToolRole::ForeignShell]), LIST.including(&["ls", "find"])],
    translate,
    // Any extension can change a call after Sayso's has seen it, and the settings can turn extensions off.
    settings: &[(".pi/agent", &["extensions/", "settings.json"]), (".pi", &["extensions/", "settings.json"])],
};

fn translate(call: &Call) -> Option<Vec<Call>> {
    if !matches!(call.tool.as_str(), "read" | "write" | "edit" | "ls" | "find" | "grep") {
        return None;
    }
    let written = call.text("path")?;
    let meant = call.with_field("path", Some(as_pi_reads(written)).filter(|path| path != written)?);
    // Other agents have a `grep` too, and they take its path as it is written.
    let literal = (call.tool == "grep").then(|| call.with_field("path", without_prefix_meaning(written)));
    Some([meant].into_iter().chain(literal).collect())
}

/// pi drops a leading `@`, takes a `file:` URL for its path, and reads the unusual spaces as plain ones.
fn as_pi_reads(path: &str) -> String {
    let is_odd_space = |c: char| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    let path = path.strip_prefix('@').unwrap_or(path).replace(is_odd_space, " ");
    match Url::parse(&path) {
        Ok(url) if path.starts_with("file://") => percent_decoded(url.path()),
        _ => without_prefix_meaning(&path),
    }
}

/// The same relative path, written so that a second reading leaves its `@` alone.
fn without_prefix_meaning(path: &str) -> String {
    if path.starts_with('@') { format!("./{path}") } else { path.to_owned() }
}

fn percent_decoded(path: &str) -> String {
    // This decoder is for forms, where these three characters have a meaning of their own.
    let escaped = path.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    url::form_urlencoded::parse(escaped.as_bytes()).map(|(text, _)| text).collect()
}
