//! The hooks that `git commit` runs in a repository, and whether it signs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sayso_policy::Committing;

use super::git::Worktree;
use super::git_config::GitConfig;
use super::{read_text, real_path};

/// The hooks of a commit, in the order of githooks(5).
const HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];

pub(super) fn committing(directory: &Path) -> Option<Committing> {
    let worktree = Worktree::of_project(&real_path(directory))?;
    let config = GitConfig::of(&worktree);
    let hooks = config.hooks(&worktree);
    Some(Committing {
        top: worktree.top.to_str()?.to_owned(),
        hooks: HOOKS.iter().filter_map(|name| start_of(&hooks, name)).collect(),
        is_signed: config.is_on("commit.gpgSign"),
    })
}

/// The words that start a hook, if git would run it.
fn start_of(hooks: &Path, name: &str) -> Option<Vec<String>> {
    let hook = hooks.join(name);
    fs::metadata(&hook).ok().filter(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)?;
    // Husky has a stub for every hook, which gives `sh` the file of the same name in the directory above.
    if hooks.ends_with(".husky/_") {
        let own = hooks.with_file_name(name);
        return Some(vec!["sh".into(), own.to_str().filter(|_| own.is_file())?.into()]);
    }
    // Git LFS puts this one into every repository, and it runs none of the project's code.
    let is_lfs = name == "post-commit" && read_text(&hook).is_ok_and(|text| text.trim_end().ends_with(LFS_HOOK_END));
    Some(vec![hook.to_str().filter(|_| !is_lfs)?.into()])
}

const LFS_HOOK_END: &str = r#"git lfs post-commit "$@""#;
