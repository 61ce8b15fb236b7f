//! Some agents record a command as Sayso's hook changed it, and a scan judges it as the agent wrote it.

use std::sync::LazyLock;

use regex::Regex;
use sayso_policy::without_wrapper;

/// The words that a hook puts in front of a program. They may name any build and any project, as transcripts are old.
static WRAPPER: LazyLock<Regex> = LazyLock::new(|| {
    let word = |end: &str| format!(r"(?:'/(?:[^']|'\\'')*{end}'|/[\w/.-]*{end})");
    let pattern = format!(r"{} (?:confine {file}|mask {file} \w+) -- ", word("/sayso(?:-hook)?"), file = word(""));
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The command without those words, if it has any.
pub(super) fn as_written(command: &str) -> Option<String> {
    let wrapper = shlex::split(WRAPPER.find(Some(command).filter(|command| command.contains("/sayso"))?)?.as_str())?;
    let written = without_wrapper(command, &wrapper)?;
    as_written(&written).or(Some(written))
}

#[cfg(test)]
mod tests {
    use super::as_written;

    #[test]
    fn masks_and_sandboxes_are_taken_out_wherever_the_programs_are() {
        for hook in ["/usr/bin/sayso-hook", r"'/home/Kim'\''s bin/sayso-hook'"] {
            let (mask, confine) = (format!("{hook} mask /s/1f 12 --"), format!("{hook} confine '/a b/2e' --"));
            let changed = format!("echo 'a' && SAYSO_SET_A=1 {mask} {confine} npm test | {confine} acmectl");
            assert_eq!(as_written(&changed).unwrap(), "echo 'a' && A=1 npm test | acmectl");
            assert_eq!(as_written(&format!("cd a && {confine} bash -c -- '. b'")).unwrap(), "cd a && . b");
        }
        assert_eq!(as_written("cat /usr/bin/sayso-hook"), None);
    }
}
