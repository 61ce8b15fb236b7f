//! Whether an `awk` program could write a file or run a command.
//!
//! Versions of awk differ on where a `/` starts a pattern, so the program is not parsed. Each `print` is followed only
//! for as long as that is sure, and any doubt counts as a write.

/// False only if the program does nothing but read its input and print.
pub(super) fn may_act(program: &str) -> bool {
    // `ARGV` can name more files to read, and a line that is continued can hide a word.
    let has_a_door =
        ["system", "getline", "@load", "@include", "ARGV", "SYMTAB", "\\\n"].iter().any(|word| program.contains(word));
    let calls_by_name = program.match_indices('@').any(|(at, _)| is_call(&program[at + 1..]));
    let mut rest = program;
    while let Some((_, after)) = rest.split_once("print") {
        if redirects(after) {
            return true;
        }
        rest = after;
    }
    has_a_door || calls_by_name
}

fn is_call(text: &str) -> bool {
    let after = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == ':' || c == ' ');
    after.len() < text.len() && after.starts_with('(')
}

/// Whether the `print` before this text could send its output to a file or a command.
fn redirects(statement: &str) -> bool {
    /// A statement longer than this is not followed, which keeps the time linear.
    const LONGEST: usize = 1024;
    let (mut depth, mut in_text, mut previous) = (0_i32, false, ' ');
    let mut characters = statement.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            _ if at > LONGEST => return true,
            '\\' if in_text => _ = characters.next(),
            '"' => in_text = !in_text,
            _ if in_text => {}
            '/' | '#' => return statement.len() > LONGEST || statement[at..].contains(['>', '|']),
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            '>' | '|' if depth <= 0 => return true,
            ';' | '}' => return false,
            '\n' if !",&|?:".contains(previous) && depth <= 0 => return false,
            _ => {}
        }
        previous = if character.is_whitespace() { previous } else { character };
    }
    false
}
