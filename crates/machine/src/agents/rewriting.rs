//! Whether a hook may change a command: the agent must run the changed one, and its own rules must lose nothing by that.

use std::path::Path;

use anyhow::{bail, ensure};
use sayso_policy::{Call, Code, Engine, Facts, Permissions, Policy, Shell};
use serde_json::Value;

use super::switches::settings;
use super::{Agent, HOOK_PROGRAM};

/// The files that hold hooks, in the person's settings and in a checkout's.
const FILES: [&str; 3] = ["settings.json", "settings.local.json", "hooks.json"];

/// The JSON pointers at which those files list the hooks that run before a call.
const LISTS: [&str; 4] = ["/hooks/PreToolUse", "/hooks/preToolUse", "/hooks/BeforeTool", "/PreToolUse"];

impl Agent {
    /// Fails unless this agent takes a changed command from Sayso's hook in that checkout.
    pub fn check_rewriting(&self, root: &Path) -> anyhow::Result<()> {
        let Some(tool) = self.rewritable_tool else { bail!("{} takes no changed command from a hook", self.title) };
        let directory = self.directory()?;
        let in_checkout = self.project_directories.iter().map(|directory| root.join(directory));
        let usual = in_checkout.chain([directory.clone()]).flat_map(|directory| FILES.map(|name| directory.join(name)));
        for file in usual.chain((self.more_hook_files)(&directory, root)) {
            let settings = settings(&file).unwrap_or_default();
            let mut groups = LISTS.iter().filter_map(|list| settings.pointer(list)?.as_array()).flatten();
            // Agents give every hook the original input, and keep only one hook's change.
            ensure!(
                !groups.any(|group| may_match(&group["matcher"], tool) && holds_anothers_hook(group)),
                "another hook in {} could replace the changed command",
                file.display()
            );
        }
        Ok(())
    }

    /// Fails if one of the agent's own deny or ask rules matches the call. It would not match the changed command.
    pub(super) fn check_own_rules(&self, call: &Call, facts: &Facts) -> anyhow::Result<()> {
        let root = Path::new(facts.root.as_deref().unwrap_or_default());
        let deny = (self.own_rules)(&self.directory()?, root);
        if deny.is_empty() {
            return Ok(());
        }
        let permissions = Permissions { deny, ..Permissions::default() };
        let engine = Engine::new(&Policy { shell: Shell::Parsed, permissions, ..Policy::default() });
        // The agent matches its rules against the command's own text, and reads no script.
        let facts = Facts { files: Default::default(), sources: Default::default(), ..facts.clone() };
        let verdict = engine.judge(call, &facts);
        let rule = verdict.rule.unwrap_or_default();
        ensure!(
            verdict.code != Code::DenyRule,
            "{}'s own rule {rule} would no longer match the changed command",
            self.title
        );
        Ok(())
    }
}

/// The tool rule for the commands that start with these words.
pub(super) fn starting_with(words: &str) -> String {
    format!("Bash({}*)", words.trim())
}

/// A matcher is a regular expression, and nearly always a list of names.
fn may_match(matcher: &Value, tool: &str) -> bool {
    matcher.as_str().unwrap_or_default().split('|').map(str::trim).any(|name| {
        let plain = name.strip_suffix(".*").unwrap_or(name);
        tool.to_lowercase().contains(&plain.to_lowercase())
            || plain.contains(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
    })
}

fn holds_anothers_hook(group: &Value) -> bool {
    let is_ours = |hook: &Value| {
        hook["command"].as_str().or(hook["bash"].as_str()).is_some_and(|command| {
            command.contains(HOOK_PROGRAM) || (command.contains("sayso") && command.contains(" hook "))
        })
    };
    !group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice).iter().all(is_ours)
}
