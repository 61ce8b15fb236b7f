//! Whether a `sed` script could write a file or run a command, as its `w` and `e` do.

use crate::word::Word;

/// The commands that take no argument, and what may stand between commands.
const PLAIN: &str = " \t\n;,$~+!{}=pPdDqQnNgGhHxlIM";

/// Whether a deny or ask rule for editing in place could apply to these arguments though they lack that option.
///
/// False only if every script is in the command and holds nothing but commands that print.
pub(crate) fn may_write(arguments: &[Word]) -> bool {
    let (mut scripts, mut first_operand) = (Vec::new(), None);
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        match word.head().strip_prefix('-').map(|option| option.trim_start_matches(['n', 'E', 'r', 's', 'u', 'z'])) {
            None => first_operand = first_operand.or(Some(word)),
            Some(
                "" | "-" | "-quiet" | "-silent" | "-regexp-extended" | "-posix" | "-sandbox" | "-version" | "-help",
            ) => {}
            Some("e" | "-expression") => scripts.extend(words.next()),
            Some(_) => return true,
        }
    }
    let scripts = if scripts.is_empty() { first_operand.into_iter().collect() } else { scripts };
    !scripts.iter().all(|script| script.known().and_then(after_printing) == Some(""))
}

/// Whether a script could do more than change the text that goes through it.
pub(super) fn may_act(mut script: &str) -> bool {
    loop {
        let Some(rest) = after_printing(script) else { return true };
        let mut characters = rest.chars();
        script = match characters.next() {
            None => return false,
            Some('a' | 'i' | 'c') => after_text(characters.as_str()),
            // Where a label ends at a `;` or a blank and where it does not, what follows is read as commands.
            Some(':' | 'b' | 't' | 'T') => characters
                .as_str()
                .trim_start_matches(' ')
                .trim_start_matches(|c: char| c.is_alphanumeric() || c == '_'),
            Some('z' | 'F') => characters.as_str(),
            Some('#') => characters.as_str().split_once('\n').map_or("", |(_, rest)| rest),
            Some('\\') => match characters.next().and_then(|delimiter| after(characters.as_str(), delimiter, true)) {
                Some(rest) => rest,
                None => return true,
            },
            Some(_) => return true,
        };
    }
}

/// What follows the text of `a`, `i` or `c`, which ends with the first line that is not continued.
fn after_text(text: &str) -> &str {
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '\n' => break,
            _ => {}
        }
    }
    characters.as_str()
}

/// What follows the addresses, substitutions and plain commands at the start of a script.
fn after_printing(mut script: &str) -> Option<&str> {
    loop {
        script = script.trim_start_matches(|c: char| c.is_ascii_digit() || PLAIN.contains(c));
        let mut chars = script.chars();
        script = match chars.next() {
            Some('/') => after(chars.as_str(), '/', true)?,
            Some(command @ ('s' | 'y')) => {
                let delimiter = chars.next().filter(|c| c.is_ascii_punctuation() && !"\\[]".contains(*c))?;
                let flags = after(after(chars.as_str(), delimiter, command == 's')?, delimiter, false)?;
                // An `i` among the flags is no command, so the `w` of `s/a/b/pi w FILE` is not its text.
                flags.trim_start_matches(|c: char| c.is_ascii_digit() || "gipmIM \t".contains(c))
            }
            Some(_) | None => return Some(script),
        };
    }
}

/// What follows the next `delimiter`. Versions of sed differ on one inside brackets, so that gives `None`.
fn after(text: &str, delimiter: char, is_pattern: bool) -> Option<&str> {
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '\\' => _ = chars.next()?,
            '[' if is_pattern => {
                let set = chars.as_str().strip_prefix('^').unwrap_or(chars.as_str());
                let end = if set.starts_with("[:") { set.find(":]]")? + 2 } else { set.get(1..)?.find(']')? + 1 };
                if set[..end].contains(delimiter) || set.get(1..end)?.contains('[') {
                    return None;
                }
                chars = set[end + 1..].chars();
            }
            found if found == delimiter => return Some(chars.as_str()),
            _ => {}
        }
    }
}
