//! Whether a Perl one-liner does more than `sed` would: substitute in lines, and print them.

/// Whether the code is anything but substitutions and `print`s of matching lines.
pub(super) fn may_act(code: &str) -> bool {
    let mut rest = code.trim_start();
    while !rest.is_empty() {
        let Some(after) = after_statement(rest).map(str::trim_start) else { return true };
        match after.strip_prefix(';') {
            Some(next) => rest = next.trim_start(),
            None => return !after.is_empty(),
        }
    }
    false
}

fn after_statement(code: &str) -> Option<&str> {
    let flags = match code.strip_prefix("print") {
        Some(condition) => match condition.strip_prefix(" if /").or(condition.strip_prefix(" unless /")) {
            Some(pattern) => after_text(pattern, '/', true)?,
            None => return Some(condition),
        },
        None => {
            let mut characters = code.strip_prefix('s')?.chars();
            let delimiter = characters.next().filter(|c| "/|#!~%".contains(*c))?;
            after_text(after_text(characters.as_str(), delimiter, true)?, delimiter, false)?
        }
    };
    // The flag `e` would run the replacement.
    Some(flags.trim_start_matches(['g', 'i', 'm', 's', 'x']))
}

/// What follows a pattern or a replacement, if Perl would run no code and read no variable but a capture in it.
fn after_text(text: &str, delimiter: char, is_pattern: bool) -> Option<&str> {
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            // `\c` takes the next character too, even a backslash, and `\p` may name a subroutine.
            '\\' => _ = characters.next().filter(|c| !"cpPN".contains(*c))?,
            found if found == delimiter => return Some(characters.as_str()),
            '@' => return None,
            '?' | '*' if characters.as_str().starts_with('{') => return None,
            '$' if is_pattern && characters.as_str().starts_with([')', '|', delimiter]) => {}
            '$' => characters = after_capture(characters.as_str())?.chars(),
            _ => {}
        }
    }
}

/// What follows the `1` of `$1`, or the `{1}` of `${1}`, unless that is a subscript.
fn after_capture(text: &str) -> Option<&str> {
    let after_digits =
        |text| Some(str::trim_start_matches(text, |c: char| c.is_ascii_digit())).filter(|rest| *rest != text);
    let rest = match text.strip_prefix('{') {
        Some(braced) => after_digits(braced)?.strip_prefix('}')?,
        None => after_digits(text).or(text.strip_prefix('&'))?,
    };
    (!rest.starts_with(['[', '{']) && !rest.starts_with("->")).then_some(rest)
}
