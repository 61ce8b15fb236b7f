//! Text that is safe to show.

use std::borrow::Cow;

/// Writes control, bidirectional and invisible characters as escapes, so that what a person reads is what runs.
///
/// Newlines and tabs stay as they are.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        if is_hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

fn is_hidden(c: char) -> bool {
    match c {
        ' '..='~' | '\n' | '\t' => false,
        // Unicode's default-ignorable code points, the blank Braille cell and the annotation marks.
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{2800}' => true,
        '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => true,
        '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' => true,
        '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}' => true,
        _ => c.is_control() || c.is_whitespace(),
    }
}

/// Drops the byte-order mark that some editors save.
pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Says that `found` is not a known `what`, and names the nearest that is.
pub(crate) fn unknown(what: &str, found: &str, known: &[&str]) -> String {
    let shown = visible(found);
    match nearest(found, known.iter().copied()) {
        Some(near) => format!("unknown {what} \"{shown}\". Did you mean \"{near}\"?"),
        None => format!("unknown {what} \"{shown}\". Use one of: {}", known.join(", ")),
    }
}

/// The one of `known` that `found` is probably a misspelling of.
pub(crate) fn nearest<'a>(found: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let found = found.get(..found.floor_char_boundary(64))?.to_lowercase();
    let distances = known.map(|name| (strsim::damerau_levenshtein(&found, &name.to_lowercase()), name));
    distances.min().filter(|(distance, name)| *distance <= (name.len() / 3).min(2)).map(|(_, name)| name)
}

/// The most of a command or a rule that a sentence quotes, in bytes.
const MAX_QUOTED: usize = 200;

/// Text in backticks, cut short and on one line. It ends before a here-document, whose body may be private.
pub(crate) fn quoted(text: &str) -> String {
    let document = text.find("<<").and_then(|operator| Some(operator + text[operator..].find('\n')? + 1));
    let start = &text[..text.floor_char_boundary(document.unwrap_or(MAX_QUOTED).min(MAX_QUOTED))];
    // It is cut between words, so that no secret is left in part where masking would not know it.
    let shown = if start.len() == text.len() {
        text
    } else {
        start.rsplit_once(char::is_whitespace).map_or("", |(words, _)| words)
    };
    let shown = visible(shown);
    let line = if shown.contains('\n') { shown.replace('\n', "\\n").into() } else { shown };
    ["`", &line, if start.len() == text.len() { "`" } else { " …`" }].concat()
}

/// The words of `db:reset` or `publishToMaven`, in lower case.
pub(crate) fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len());
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
        previous = character;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
