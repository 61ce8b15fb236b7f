//! Whether an agent would run the command that its hook has changed. If it might run the original, nothing is confined.

use std::path::Path;

use anyhow::{bail, ensure};
use serde_json::Value;

use super::switches::settings;
use super::{Agent, HOOK_PROGRAM};

/// The files that hold hooks, in the person's settings and in a checkout's.
const FILES: [&str; 3] = ["settings.json", "settings.local.json", "hooks.json"];

/// The JSON pointers at which those files list the hooks that run before a call.
const LISTS: [&str; 3] = ["/hooks/PreToolUse", "/hooks/BeforeTool", "/PreToolUse"];

impl Agent {
    /// Fails unless this agent takes a changed command from Sayso's hook in that checkout.
    pub fn check_rewriting(&self, root: &Path) -> anyhow::Result<()> {
        let Some(tool) = self.rewritable_tool else { bail!("{} takes no changed command from a hook", self.title) };
        let in_checkout = self.project_directories.iter().map(|directory| root.join(directory));
        for file in
            self.directory().into_iter().chain(in_checkout).flat_map(|directory| FILES.map(|name| directory.join(name)))
        {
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
}

/// A matcher is a regular expression, and nearly always a list of names.
fn may_match(matcher: &Value, tool: &str) -> bool {
    matcher.as_str().unwrap_or_default().split('|').map(str::trim).any(|name| {
        let plain = name.strip_suffix(".*").unwrap_or(name);
        tool.contains(plain) || plain.contains(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
    })
}

fn holds_anothers_hook(group: &Value) -> bool {
    let is_ours = |hook: &Value| {
        hook["command"].as_str().is_some_and(|command| {
            command.contains(HOOK_PROGRAM) || (command.contains("sayso") && command.contains(" hook "))
        })
    };
    !group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice).iter().all(is_ours)
}
