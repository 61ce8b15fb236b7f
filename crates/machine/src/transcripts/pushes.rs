//! Where a past push went. The repository has moved to another branch since, or is gone, so the transcript must tell.

use sayso_policy::{Call, Facts, GitCommand, git_commands};

/// The names that a default branch usually has, and what git calls no branch at all.
const NOT_SPARED: [&str; 6] = ["main", "master", "trunk", "develop", "HEAD", ""];

/// Whether a command's one push went to a branch other than the default one, if its words and the branch that was
/// checked out tell that.
pub(super) fn spares_default_branch(call: &Call, checked_out: Option<&str>) -> Option<bool> {
    call.command().filter(|command| command.contains("push"))?;
    let is =
        |step: &Option<GitCommand>, names: &[&str]| step.as_ref().is_some_and(|git| names.contains(&&*git.subcommand));
    let steps = git_commands(call, &Facts::default());
    let mut steps = steps.into_iter().skip_while(|step| is(step, &["add", "commit", "status"]));
    let push = steps.next().filter(|step| is(step, &["push"]))??;
    let is_plain = push.is_plain && push.options.iter().all(|option| matches!(&**option, "-u" | "--set-upstream"));
    if !is_plain || steps.any(|step| is(&step, &["push"])) {
        return None;
    }
    let branch = match push.operands.get(1..).unwrap_or_default() {
        [] => checked_out?,
        [name] if name == "HEAD" => checked_out?,
        [name] if checked_out == Some(name) || is_like_a_branch(name) => name,
        _ => return None,
    };
    Some(!NOT_SPARED.contains(&branch))
}

/// Whether a word is neither a refspec nor named as tags are.
fn is_like_a_branch(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_/".contains(c));
    let is_a_version = name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    is_plain && !is_a_version && !["refs/", "heads/", "tags/"].iter().any(|start| name.starts_with(start))
}
