//! The files that a search or a listing names by its patterns.

use serde_json::Value;

use crate::call::Call;
use crate::wildcard::is_glob;

/// The most patterns that one pattern's braces are spelled out into.
const MAX_ALTERNATIVES: usize = 256;

/// The paths that a call's patterns name. `base` is the directory that it is made in, if it names one.
pub(crate) fn named_by_patterns(call: &Call, lists: bool, base: Option<&str>) -> Vec<String> {
    let fields: &[&str] = if lists { &["pattern", "glob"] } else { &["glob", "include", "include_pattern", "paths"] };
    let values = fields.iter().filter_map(|field| call.input.get(field));
    let texts = values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let mut paths = Vec::new();
    for text in texts.filter_map(Value::as_str) {
        add_paths(text, lists, base, &mut paths);
        for pattern in spelled_out(text).iter().filter(|pattern| *pattern != text && !pattern.starts_with('!')) {
            add_paths(pattern, lists, base, &mut paths);
        }
    }
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    paths
}

/// Splits a list of patterns at whitespace and at commas outside braces, and expands the braces.
fn spelled_out(list: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let parts_them = |character: char| {
        depth = match character {
            '{' => depth + 1,
            '}' => depth.saturating_sub(1),
            _ => depth,
        };
        character.is_whitespace() || (character == ',' && depth == 0)
    };
    let (mut pending, mut patterns): (Vec<String>, _) =
        (list.split(parts_them).map(str::to_owned).collect(), Vec::new());
    let mut room = MAX_ALTERNATIVES;
    while let Some(pattern) = pending.pop() {
        let innermost = pattern.split_once('}').and_then(|(before, after)| Some((before.rsplit_once('{')?, after)));
        match innermost {
            Some(((before, choices), after)) if let Some(left) = room.checked_sub(choices.split(',').count()) => {
                room = left;
                pending.extend(choices.split(',').map(|choice| [before, choice, after].concat()));
            }
            // A pattern with too many alternatives to expand could name any file, hidden files included.
            Some(_) => patterns.extend(pattern.split(['{', ',', '}']).chain([".*"]).map(str::to_owned)),
            None => patterns.push(pattern),
        }
    }
    patterns.retain(|pattern| !pattern.is_empty());
    patterns
}

fn add_paths(pattern: &str, lists: bool, base: Option<&str>, paths: &mut Vec<String>) {
    let beneath_base = |path: &str| {
        base.filter(|_| !path.starts_with(['/', '~'])).map_or_else(|| path.to_owned(), |base| format!("{base}/{path}"))
    };
    // A search reads the files that its pattern matches, and its `*.env` matches `.env` too.
    if !lists && is_glob(pattern) {
        paths.push(beneath_base(pattern));
        let (directory, name) = pattern.split_at(pattern.rfind('/').map_or(0, |at| at + 1));
        let bare = name.trim_start_matches('*');
        paths.extend(
            (bare != name && bare.starts_with('.') && bare.len() > 2)
                .then(|| beneath_base(&[directory, bare].concat())),
        );
    }
    let fixed: Vec<&str> =
        pattern.split('/').take_while(|segment| !is_glob(segment) && !segment.contains('{')).collect();
    // A `..` after a wildcard can lead anywhere.
    let leaves = pattern.split('/').skip(fixed.len()).any(|segment| segment == "..");
    let start = if leaves { "/".into() } else { fixed.join("/") };
    match base {
        _ if pattern.starts_with('/') && start.is_empty() => paths.push("/".into()),
        Some(_) if start.is_empty() => {}
        None if start.is_empty() => paths.push(".".into()),
        Some(_) | None => paths.push(beneath_base(&start)),
    }
}

/// Whether a pattern is about some files by name, as `.env*` is, and not about a kind of file, as `*.json` is.
pub(crate) fn names_files(pattern: &str) -> bool {
    pattern.rsplit('/').next().is_some_and(|name| is_glob(name) && !name.starts_with('*'))
}
