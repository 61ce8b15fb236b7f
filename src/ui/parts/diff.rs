//! Changes to text, line by line.

use std::ops::Range;

use imara_diff::{Algorithm, InternedInput};
use leptos::prelude::*;

use super::Tone;
use super::code::{marked, push_code};

/// What changes from `old` to `new`.
#[component]
pub(crate) fn Diff(#[prop(into)] old: String, #[prop(into)] new: String) -> impl IntoView {
    view! { <div class="diff" inner_html=diff(&old, &new)></div> }.into_any()
}

/// A patch that is already written as one.
#[component]
pub(crate) fn Patch(text: String) -> impl IntoView {
    view! { <div class="diff" inner_html=patch(&text)></div> }.into_any()
}

fn patch(text: &str) -> String {
    let lines: Vec<_> = text.split_terminator('\n').collect();
    // In Codex's format, which has headers of its own, such a pair is a removed line and an added one.
    let is_unified = !text.trim_start().starts_with("*** ");
    let names_files = |at: usize| match lines.get(at..at + 2) {
        Some([old, new]) => is_unified && old.starts_with("--- ") && new.starts_with("+++ "),
        _ => false,
    };
    let mut html = String::new();
    for (at, line) in lines.iter().enumerate() {
        let is_header = line.trim_start().starts_with("***") || line.starts_with("@@") || line.starts_with("diff ");
        match line.split_at_checked(1) {
            _ if is_header || names_files(at) || at.checked_sub(1).is_some_and(names_files) => {
                push_line(&mut html, "b", line)
            }
            Some(("+", rest)) => push_line(&mut html, "ins", rest),
            Some(("-", rest)) => push_line(&mut html, "del", rest),
            _ => push_line(&mut html, "div", line.strip_prefix(' ').unwrap_or(line)),
        }
    }
    html
}

fn diff(old: &str, new: &str) -> String {
    // Only a line feed ends a line here, so that a carriage return shows as an escape.
    // A last line break that only one side has joins or parts two lines of the file, so it shows as an empty line.
    let uneven = !old.is_empty() && !new.is_empty() && old.ends_with('\n') != new.ends_with('\n');
    let [old, new] = [old, new].map(|text| -> Vec<_> {
        if uneven { text.split('\n').collect() } else { text.split_terminator('\n').collect() }
    });
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let (mut html, mut shown) = (String::new(), 0);
    for change in imara_diff::Diff::compute(Algorithm::Myers, &input).hunks() {
        let [before, after] = [change.before, change.after].map(|lines| lines.start as usize..lines.end as usize);
        old[shown..before.start].iter().for_each(|line| push_line(&mut html, "div", line));
        shown = before.end;
        let (before, after) = (&old[before], &new[after]);
        push_side(&mut html, "del", Tone::Deny, before, after);
        push_side(&mut html, "ins", Tone::Allow, after, before);
    }
    old[shown..].iter().for_each(|line| push_line(&mut html, "div", line));
    html
}

/// One side of a change. Where the lines pair up with the other side's, what differs in each is marked.
fn push_side(html: &mut String, element: &str, tone: Tone, lines: &[&str], others: &[&str]) {
    for (index, line) in lines.iter().enumerate() {
        let span = (lines.len() == others.len()).then(|| differing(line, others[index]));
        let marks = span.filter(|span| span.len() < line.trim().len()).map(|span| (span, tone));
        html.extend(["<", element, ">", &marked(line, Vec::from_iter(marks)), "</", element, ">"]);
    }
}

/// The bytes of `line` between the start and the end that it shares with `other`.
fn differing(line: &str, other: &str) -> Range<usize> {
    fn shared(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let start = shared(line.chars(), other.chars());
    start..line.len() - shared(line[start..].chars().rev(), other[start..].chars().rev())
}

fn push_line(html: &mut String, element: &str, line: &str) {
    html.extend(["<", element, ">"]);
    push_code(html, line);
    html.extend(["</", element, ">"]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_only_a_last_line_break_is_a_change() {
        assert_eq!(diff("# note\n", "# note"), "<div># note</div><del></del>");
    }

    #[test]
    fn the_headers_of_a_unified_patch_are_not_changed_lines() {
        assert_eq!(patch("--- a/x\n+++ b/x\n-old"), "<b>--- a/x</b><b>+++ b/x</b><del>old</del>");
        assert_eq!(patch("*** Begin Patch\n--- a\n+++ b"), "<b>*** Begin Patch</b><del>-- a</del><ins>++ b</ins>");
    }

    #[test]
    fn the_part_of_a_line_that_changed_is_marked() {
        assert_eq!(
            diff("x = é;", "x = è + 1;"),
            r#"<del>x = <mark data-tone="deny">é</mark>;</del><ins>x = <mark data-tone="allow">è + 1</mark>;</ins>"#
        );
    }

    #[test]
    fn a_diff_keeps_unchanged_lines_and_shows_a_carriage_return() {
        assert_eq!(
            diff("a\n<b>\n", "a\nc\r\n"),
            r#"<div>a</div><del>&lt;b&gt;</del><ins>c<span class="escape">\r</span></ins>"#
        );
    }
}
