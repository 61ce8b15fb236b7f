//! Puts a wrapper, such as the sandbox's command, in front of programs in a command's text, and takes it out again.

/// Goes before the name of each variable that is assigned for a confined program, until it is inside the sandbox. So
/// `LD_PRELOAD=..` reaches that program, and not the one that starts the sandbox.
pub const ASSIGNED_PREFIX: &str = "SAYSO_SET_";

/// Inserts each text at its offset. The offsets must be in order, and in the command.
pub(crate) fn insert(command: &str, insertions: impl Iterator<Item = (usize, String)>) -> Option<String> {
    let (mut changed, mut done) = (String::new(), 0);
    for (place, text) in insertions {
        changed += command.get(done..place)?;
        changed += &text;
        done = place;
    }
    Some(changed + &command[done..])
}

/// Gives all the text from `start` on to a shell of its own, behind the wrapper.
pub(crate) fn wrap_rest(command: &str, start: usize, wrapper: &[String]) -> Option<String> {
    let (before, rest) = command.split_at_checked(start)?;
    Some(format!("{before}{}bash -c -- {}", prefix(wrapper), quoted(rest)))
}

/// The command as it was before that wrapper was put in, if it was.
pub fn without_wrapper(wrapped: &str, wrapper: &[String]) -> Option<String> {
    let wrapper = prefix(wrapper);
    let (before, after) = wrapped.split_once(&wrapper)?;
    let script = after.strip_prefix("bash -c -- ");
    let rest = script.and_then(|script| Some(script.strip_prefix('\'')?.strip_suffix('\'')?.replace(r"'\''", "'")));
    Some(match rest.filter(|rest| script == Some(&quoted(rest))) {
        Some(rest) => format!("{before}{rest}"),
        None => wrapped.replace(&wrapper, "").replace(ASSIGNED_PREFIX, ""),
    })
}

/// A wrapper's words as they stand in front of a program.
pub(crate) fn prefix(wrapper: &[String]) -> String {
    wrapper.iter().map(|word| quoted(word) + " ").collect()
}

/// Text as one word of a shell.
fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"/._-".contains(&b));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
