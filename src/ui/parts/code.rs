//! An agent's text, shown so that what a person reads is what runs.

use std::borrow::Cow;
use std::ops::Range;

use leptos::prelude::*;
use sayso_policy::visible;

use super::Tone;

/// A run of blanks with this many line breaks, or this many bytes, could push what follows out of sight.
const PADDING_LINES: usize = 6;
const PADDING_BYTES: usize = 160;

/// Bytes of the text to highlight.
pub(crate) type Mark = (Range<usize>, Tone);

/// A name or sentence that someone else wrote, with its hidden characters escaped.
pub(crate) fn shown(text: &str) -> String {
    visible(text).into_owned()
}

/// Text in full, with hidden characters as escapes.
#[component]
pub(crate) fn Code(
    #[prop(into)] text: String,
    #[prop(optional)] marks: Vec<Mark>,
    /// In a box of its own, and not in the line.
    #[prop(optional)]
    block: bool,
) -> impl IntoView {
    let class = if block { "code code-block" } else { "code" };
    view! { <code class=class inner_html=marked(&text, marks)></code> }.into_any()
}

/// A verdict's reason, with what it quotes in backticks set as code.
#[component]
pub(crate) fn Reason(#[prop(into)] text: String) -> impl IntoView {
    view! { <span class="reason" inner_html=quoted(&text)></span> }.into_any()
}

/// If the backticks do not pair up as quotes, some are the command's own, and the text is left as it is.
fn quoted(text: &str) -> String {
    let pieces: Vec<_> = text.split('`').collect();
    let opens = |before: &&str| before.is_empty() || before.ends_with([' ', '(']);
    let closes = |after: &&str| after.is_empty() || after.starts_with([' ', '.', ',', ':', ';', ')', '?']);
    let outside: Vec<_> = pieces.iter().step_by(2).copied().collect();
    let paired = pieces.len() % 2 == 1 && outside.windows(2).all(|pair| opens(&pair[0]) && closes(&pair[1]));
    let mut html = String::new();
    if !paired {
        push_code(&mut html, text);
        return html;
    }
    for (index, piece) in pieces.into_iter().enumerate() {
        let (open, close) = if index % 2 == 1 { ("<code class=\"code\">", "</code>") } else { ("", "") };
        html.push_str(open);
        push_code(&mut html, piece);
        html.push_str(close);
    }
    html
}

/// The HTML of `text`. It is built as a string, as a view for each of 100,000 escapes would be slow.
pub(super) fn marked(text: &str, mut marks: Vec<Mark>) -> String {
    marks.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let mut html = String::with_capacity(text.len());
    let mut done = 0;
    for (span, tone) in marks {
        let start = span.start.max(done);
        let Some(inside) = text.get(start..span.end).filter(|inside| !inside.is_empty()) else { continue };
        push_code(&mut html, &text[done..start]);
        html.extend(["<mark data-tone=\"", tone.as_str(), "\">"]);
        push_code(&mut html, inside);
        html.push_str("</mark>");
        done = span.end;
    }
    push_code(&mut html, &text[done..]);
    html
}

/// Appends `text` as HTML, with hidden characters spelled out and padding counted.
pub(super) fn push_code(html: &mut String, mut text: &str) {
    const BLANKS: [char; 3] = [' ', '\t', '\n'];
    while !text.is_empty() {
        let (word, rest) = text.split_at(text.find(BLANKS).unwrap_or(text.len()));
        text = rest.trim_start_matches(BLANKS);
        let blanks = &rest[..rest.len() - text.len()];
        push_word(html, word);
        match blanks.matches('\n').count() {
            0 if blanks.len() >= PADDING_BYTES => push_escape(html, &format!("[{} blanks]", blanks.len())),
            lines if lines >= PADDING_LINES || blanks.len() >= PADDING_BYTES => {
                push_escape(html, &format!("[{} blanks, {lines} of them line breaks]", blanks.len()));
                html.push('\n');
            }
            _ => html.push_str(blanks),
        }
    }
}

fn push_word(html: &mut String, mut word: &str) {
    let hidden = |c: char| matches!(visible(c.encode_utf8(&mut [0; 4])), Cow::Owned(_));
    while !word.is_empty() {
        let (plain, rest) = word.split_at(word.find(hidden).unwrap_or(word.len()));
        word = rest.trim_start_matches(hidden);
        for c in plain.chars() {
            match c {
                '&' => html.push_str("&amp;"),
                '<' => html.push_str("&lt;"),
                '>' => html.push_str("&gt;"),
                _ => html.push(c),
            }
        }
        if word.len() < rest.len() {
            push_escape(html, &visible(&rest[..rest.len() - word.len()]));
        }
    }
}

fn push_escape(html: &mut String, text: &str) {
    html.extend(["<span class=\"escape\">", text, "</span>"]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text_and_hidden_characters_are_spelled_out() {
        assert_eq!(
            marked("<b>&\u{202e}\u{1b} x", Vec::new()),
            r#"&lt;b&gt;&amp;<span class="escape">\u{202e}\u{1b}</span> x"#
        );
    }

    #[test]
    fn padding_cannot_push_text_out_of_sight() {
        let html = marked(&format!("ls{}; rm x{}y", " ".repeat(500), "\n".repeat(900)), Vec::new());
        assert_eq!(
            html,
            "ls<span class=\"escape\">[500 blanks]</span>; rm x\
             <span class=\"escape\">[900 blanks, 900 of them line breaks]</span>\ny"
        );
    }

    #[test]
    fn a_reason_sets_its_quotes_as_code_unless_a_backtick_is_the_commands() {
        assert_eq!(quoted("`a <b>` is denied."), r#"<code class="code">a &lt;b&gt;</code> is denied."#);
        assert_eq!(quoted("`echo `id`` is denied."), "`echo `id`` is denied.");
    }

    #[test]
    fn overlapping_or_broken_marks_lose_no_text() {
        let marks = [2..6, 3..4, 7..8, 40..50].map(|span| (span, Tone::Ask)).to_vec();
        assert_eq!(marked("a $(b) é", marks), r#"a <mark data-tone="ask">$(b)</mark> é"#);
    }
}
