//! The branch that a call is made on, and where its push would go. These are for a person to read, and decide nothing.

use std::path::Path;

use sayso_policy::{Call, Facts, GitCommand, git_commands};

use super::git::Worktree;
use super::git_config::GitConfig;
use super::origin::canonical;

/// The options of `git push` that change neither the remote nor the branches, and take no value.
const PLAIN_OPTIONS: &[&str] = &[
    "-u",
    "--set-upstream",
    "-f",
    "--force",
    "--force-with-lease",
    "--force-if-includes",
    "--no-verify",
    "--follow-tags",
    "-q",
    "--quiet",
    "-v",
    "--verbose",
    "-n",
    "--dry-run",
    "--atomic",
    "-d",
    "--delete",
];

/// The branch that is checked out in a directory.
pub fn branch(directory: &Path) -> Option<String> {
    Worktree::of_project(directory)?.branch()
}

/// Where the `git push` in a command goes, as `origin/main (github.com/acme/shop)`.
///
/// A wrong answer would mislead whoever approves it, so there is none unless the push is plain and nothing before it
/// in the command could change its meaning.
pub fn push_target(call: &Call, directory: &Path) -> Option<String> {
    let operands = push_operands(call)?;
    let worktree = Worktree::around(directory).next()?;
    let (config, current) = (GitConfig::of(&worktree), worktree.branch()?);
    let of_branch = |key: &str| config.get(&format!("branch.{current}.{key}"));
    let usual_remote = of_branch("pushremote").or(config.get("remote.pushdefault")).or(of_branch("remote"));
    let remote = operands.first().map(String::as_str).or(usual_remote.as_deref()).unwrap_or("origin");
    if config.get(&format!("remote.{remote}.push")).is_some() {
        return None;
    }

    let usual_branch = match config.get("push.default").as_deref() {
        Some("upstream" | "tracking") => of_branch("merge")?,
        Some("matching" | "nothing") => return None,
        _ => current.clone(),
    };
    let destination = |refspec: &'_ String| match refspec.trim_start_matches('+').rsplit(':').next() {
        Some("HEAD" | "@") | None => current.clone(),
        Some(name) => name.to_owned(),
    };
    let mut branches: Vec<String> = operands.iter().skip(1).map(destination).collect();
    if branches.is_empty() {
        branches.push(usual_branch);
    }
    let branches: Vec<_> =
        branches.iter().map(|name| format!("{remote}/{}", name.trim_start_matches("refs/heads/"))).collect();
    let address = config.push_address(remote)?;
    Some(format!("{} ({})", branches.join(", "), canonical(&address).unwrap_or(address)))
}

/// The remote and the refspecs of a command's only push, if only `git add`, `commit` and `status` come before it.
fn push_operands(call: &Call) -> Option<Vec<String>> {
    // Most commands hold no push, and need not be parsed for one.
    call.command().filter(|command| command.contains("push"))?;
    let is =
        |step: &Option<GitCommand>, names: &[&str]| step.as_ref().is_some_and(|git| names.contains(&&*git.subcommand));
    let mut steps =
        git_commands(call, &Facts::default()).into_iter().skip_while(|step| is(step, &["add", "commit", "status"]));
    let push = steps.next().filter(|step| is(step, &["push"]))??;
    let is_plain = push.is_plain
        && push.options.iter().all(|option| PLAIN_OPTIONS.contains(&option.as_str()))
        && !push.operands.iter().any(|operand| operand.contains('*'));
    (is_plain && !steps.any(|step| is(&step, &["push"]))).then_some(push.operands)
}
