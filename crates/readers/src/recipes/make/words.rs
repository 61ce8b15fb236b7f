//! Make's functions on lists of words, which may have holes or be absent.

use crate::holes::{self, ANY, MAYBE};
use crate::paths;

/// Changes each word. A word that may be absent gives one that may be absent.
pub(super) fn map(text: &str, mut change: impl FnMut(&str) -> String) -> String {
    let changed = text.split_whitespace().map(|word| match word.contains(MAYBE) {
        false => change(word),
        true if word.chars().all(|character| character == MAYBE) => MAYBE.into(),
        true => Some(change(&word.replace(MAYBE, ""))).filter(|word| !word.is_empty()).map(maybe).unwrap_or_default(),
    });
    changed.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

pub(super) fn maybe(word: impl AsRef<str>) -> String {
    format!("{}{MAYBE}", word.as_ref())
}

/// Whether the text is not blank, if that can be told.
pub(super) fn truth(text: &str) -> Option<bool> {
    let is_there = |word: &str| !word.contains(MAYBE) && !word.chars().all(holes::is_hole);
    if text.trim().is_empty() { Some(false) } else { text.split_whitespace().any(is_there).then_some(true) }
}

/// What the `%` of a pattern matches in a word. A pattern with none matches only itself.
pub(super) fn stem<'w>(pattern: &str, word: &'w str) -> Option<&'w str> {
    match pattern.split_once('%') {
        Some((prefix, suffix)) => word.strip_prefix(prefix)?.strip_suffix(suffix),
        None => (pattern == word).then_some(""),
    }
}

pub(super) fn substitute(pattern: &str, replacement: &str, text: &str) -> String {
    map(text, |word| match stem(pattern, word) {
        Some(stem) if pattern.contains('%') => replacement.replacen('%', stem, 1),
        Some(_) => replacement.into(),
        None if holes::has_hole(word) || holes::has_hole(pattern) => ANY.into(),
        None => word.into(),
    })
}

/// The words that match one of the patterns or, without `keeps`, those that match none.
pub(super) fn filter(patterns: &str, text: &str, keeps: bool) -> String {
    let are_certain = holes::is_certain(patterns);
    let kept = text.split_whitespace().filter_map(|word| {
        if !are_certain || !holes::is_certain(word) {
            return Some(maybe(word));
        }
        (patterns.split_whitespace().any(|pattern| stem(pattern, word).is_some()) == keeps).then(|| word.into())
    });
    kept.collect::<Vec<_>>().join(" ")
}

/// The words from one position to another, which count from 1.
pub(super) fn range(first: &str, last: &str, text: &str) -> String {
    let (Ok(first), Ok(last)) = (first.trim().parse::<usize>(), last.trim().parse::<usize>()) else {
        return ANY.into();
    };
    let words: Vec<&str> = text.split_whitespace().take(last).collect();
    if words.iter().all(|word| holes::is_certain(word)) {
        words.get(first.saturating_sub(1)..).unwrap_or_default().join(" ")
    } else {
        ANY.into()
    }
}

/// Splits a path after its last slash, unless a hole may hold a later one.
fn split_path(word: &str) -> Option<(&str, &str)> {
    let name = paths::name(word);
    (!holes::has_hole(name)).then(|| word.split_at(word.len() - name.len()))
}

pub(super) fn directory(word: &str) -> String {
    split_path(word).map_or(ANY.into(), |(directory, _)| if directory.is_empty() { "./" } else { directory }.into())
}

pub(super) fn parent(word: &str) -> String {
    let directory = directory(word);
    directory.strip_suffix('/').unwrap_or(&directory).into()
}

pub(super) fn file_name(word: &str) -> String {
    holes::blur(paths::name(word))
}

pub(super) fn suffix(word: &str) -> String {
    let name = file_name(word);
    name.rfind(['.', ANY]).map_or("", |dot| &name[dot..]).into()
}

pub(super) fn without_suffix(word: &str) -> String {
    let suffix = suffix(word);
    if holes::has_hole(&suffix) { holes::blur(word) } else { word[..word.len() - suffix.len()].into() }
}
