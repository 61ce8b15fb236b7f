//! The branch that a call is made on, and where its push would go.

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

const USUAL_DEFAULTS: [&str; 3] = ["main", "master", "trunk"];

/// The branch that is checked out in a directory.
pub fn branch(directory: &Path) -> Option<String> {
    Worktree::of_project(directory)?.branch()
}

/// Where a `git push` goes.
struct Push {
    worktree: Worktree,
    config: GitConfig,
    remote: String,
    branches: Vec<String>,
    /// It may send a tag, or another reference that is no branch.
    sends_more: bool,
}

/// Where the `git push` in a command goes, as `origin/main (github.com/acme/shop)`.
pub fn push_target(call: &Call, directory: &Path) -> Option<String> {
    let Push { config, remote, branches, .. } = push_of(call, directory)?;
    let branches: Vec<_> = branches.iter().map(|name| format!("{remote}/{name}")).collect();
    let address = config.push_address(&remote)?;
    Some(format!("{} ({})", branches.join(", "), canonical(&address).unwrap_or(address)))
}

/// Whether the `git push` in a command surely goes only to branches other than its remote's default one.
pub(super) fn spares_default_branch(call: &Call, directory: &Path) -> bool {
    let Some(Push { worktree, config, remote, branches, sends_more }) = push_of(call, directory) else { return false };
    // Only a clone records the default branch, and that record may be stale, so the usual names always count.
    let recorded = worktree.default_branch(&remote);
    let is_default = |name: &String| {
        recorded.as_ref() == Some(name)
            || USUAL_DEFAULTS.contains(&name.as_str())
            || (recorded.is_none() && name == "develop")
    };
    let is_plain = |name: &String| !name.is_empty() && !name.starts_with("refs/") && !name.starts_with("heads/");
    !sends_more
        && config.push_address(&remote).is_some()
        && branches.iter().all(|name| is_plain(name) && !is_default(name))
}

/// A wrong answer would mislead whoever approves the push, so there is none unless the push is plain and nothing
/// before it in the command could change its meaning.
fn push_of(call: &Call, directory: &Path) -> Option<Push> {
    let GitCommand { operands, options, .. } = only_push(call)?;
    let worktree = Worktree::around(directory).next()?;
    let (config, current) = (GitConfig::of(&worktree), worktree.branch()?);
    let of_branch = |key: &str| config.get(&format!("branch.{current}.{key}"));
    let usual_remote = of_branch("pushremote").or(config.get("remote.pushdefault")).or(of_branch("remote"));
    let remote = operands.first().map(String::as_str).or(usual_remote.as_deref()).unwrap_or("origin");
    if config.get(&format!("remote.{remote}.push")).is_some() {
        return None;
    }

    let follows_upstream = matches!(config.get("push.default").as_deref(), Some("upstream" | "tracking"));
    // Under that setting, a branch that is named with no destination goes to its upstream too.
    if follows_upstream && operands.iter().skip(1).any(|refspec| !refspec.contains(':')) {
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
    let is_on = |key: &str| config.get(key).is_some_and(|value| value != "false");
    let sends_more = options.iter().any(|option| option == "--follow-tags")
        || is_on("push.followtags")
        || is_on(&format!("remote.{remote}.mirror"))
        || operands.iter().skip(1).any(|refspec| {
            refspec == "tag"
                || refspec
                    .trim_start_matches('+')
                    .split(':')
                    .any(|name| name.contains("tags/") || worktree.has_tag(name))
        });
    let branches = branches.iter().map(|name| name.trim_start_matches("refs/heads/").to_owned()).collect();
    let remote = remote.to_owned();
    Some(Push { remote, worktree, config, branches, sends_more })
}

/// A command's only push, if only `git add`, `commit` and `status` come before it.
fn only_push(call: &Call) -> Option<GitCommand> {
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
    (is_plain && !steps.any(|step| is(&step, &["push"]))).then_some(push)
}
