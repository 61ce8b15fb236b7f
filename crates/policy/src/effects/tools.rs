//! The effects of a call that is not a command.

use super::{Impact, address, files, mcp};
use crate::call::Call;
use crate::effect::Effect;
use crate::families::{Kind, ToolRole};
use crate::paths::{Location, Site};
use crate::tools::Tool;

/// What a call does that has no command and names no file to read or edit. `paths` are those in its fields.
pub(crate) fn of_tool(call: &Call, paths: &[Location], site: &Site) -> Impact {
    let tool = Tool::named(&call.tool);
    let has = |role| tool.has_role(role);
    let (effect, says) = match tool.kind {
        _ if has(ToolRole::Fetches) && call.hosts().iter().flatten().any(|host| address::serves_credentials(host)) => {
            (Effect::Secret, Some(address::SHOWS_CREDENTIALS))
        }
        _ if has(ToolRole::Fetches) || tool.answers_to("WebSearch") => (Effect::Fetch, Some("looks at the web")),
        _ if has(ToolRole::Uploads) => (Effect::Publish, Some("uploads files")),
        // A subagent's calls, and those that a skill leads to, are each judged by themselves.
        _ if has(ToolRole::StartsSubagent) || has(ToolRole::LoadsSkill) => {
            (Effect::Read, Some("changes nothing by itself"))
        }
        _ if has(ToolRole::ReadsResource) => (Effect::Read, None),
        _ if has(ToolRole::MovesToWorktree) && call.text("action") == Some("remove") => {
            (Effect::Discard, Some("deletes a work tree, with its uncommitted changes"))
        }
        _ if has(ToolRole::MovesToWorktree) => (Effect::Edit, Some("moves the session to another work tree")),
        _ if call.types_text() => (Effect::Unknown, Some("types into a running process")),
        Kind::Process if !has(ToolRole::Types) && !has(ToolRole::Polls) => {
            (Effect::Run, Some("stops a command of the agent's own"))
        }
        Kind::Read | Kind::Info | Kind::Process => (Effect::Read, None),
        Kind::Edit => (Effect::Unknown, Some("changes a file that it does not name")),
        Kind::Command | Kind::Unknown => (Effect::Unknown, Some("is a tool that Sayso does not know")),
    };
    let mut impact = mcp::impact(call, site).unwrap_or_else(|| {
        let mut impact = Impact::default();
        impact.add(effect, says);
        impact
    });
    paths.iter().for_each(|location| files::read(&mut impact, location, site));
    impact.finished()
}

/// What a tool that reads or edits does to one file.
pub(crate) fn of_file(tool: Tool, location: &Location, site: &Site) -> Impact {
    let mut impact = Impact::default();
    if tool.has_role(ToolRole::Creates) {
        files::replace(&mut impact, location.clone(), Vec::new(), site);
    } else if tool.kind == Kind::Edit {
        files::write(&mut impact, location.clone(), site);
    } else if !tool.has_role(ToolRole::Lists) {
        files::read(&mut impact, location, site);
    }
    if tool.has_role(ToolRole::Searches) && !site.facts.exposed.is_empty() {
        impact.add(Effect::Secret, Some(super::search::EXPOSES));
    }
    impact.finished()
}
