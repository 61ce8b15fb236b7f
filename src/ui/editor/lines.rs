//! Rules as the lines of a text box. One box holds both a policy's command rules and its tool rules.

use sayso_policy::{Decision, FAMILIES, List, Mode, Policy, visible};

/// A line that starts with one of these is that kind of rule, whatever it looks like.
const COMMAND: &str = "command: ";
const TOOL: &str = "tool: ";

/// A box's two lists: that of command rules, then that of tool rules.
pub(super) const fn lists_of(decision: Decision) -> [List; 2] {
    match decision {
        Decision::Allow => [List::Allow, List::PermissionsAllow],
        Decision::Ask => [List::Ask, List::PermissionsAsk],
        Decision::Deny => [List::Deny, List::PermissionsDeny],
    }
}

/// `Name(..)`, or one word that names a tool: capitalised, an MCP tool's, or a known one such as `run_command`.
pub(super) fn looks_like_tool_rule(rule: &str) -> bool {
    let name = rule.split_once('(').map_or(rule, |(name, _)| name);
    let is_known = || {
        name.contains('_')
            && FAMILIES.iter().any(|family| family.names.contains(&name) || family.aliases.contains(&name))
    };
    !name.is_empty()
        && name.chars().all(|c| c.is_alphanumeric() || "_-.*".contains(c))
        && (name != rule || name.starts_with(char::is_uppercase) || name.starts_with("mcp__") || is_known())
}

/// Command rules allow only under an allow list. Elsewhere, a command that is typed there becomes a tool rule.
fn takes_commands(policy: &Policy, decision: Decision) -> bool {
    decision != Decision::Allow || policy.mode == Mode::AllowList
}

/// The tool rule that covers what a command rule does. In a command rule, one word stands for all its commands.
fn as_tool_rule(command: &str) -> String {
    let is_program = !command.contains(char::is_whitespace) && command != "*";
    format!("Bash({command}{})", if is_program { " *" } else { "" })
}

/// Adds each line of a box to the list that it belongs in. The policy's mode must be set already.
pub(super) fn read_rules(policy: &mut Policy, decision: Decision, text: &str) {
    let [commands, tools] = lists_of(decision);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (list, rule) = match (line.strip_prefix(COMMAND), line.strip_prefix(TOOL), read_line(line)) {
            (Some(rule), ..) => (commands, read_line(rule)),
            (_, Some(rule), _) => (tools, read_line(rule)),
            (.., rule) if looks_like_tool_rule(&rule) => (tools, rule),
            (.., rule) if takes_commands(policy, decision) => (commands, rule),
            (.., rule) => (tools, as_tool_rule(&rule)),
        };
        policy.list_mut(list).push(rule);
    }
}

/// The text that `read_rules` reads back as exactly these rules.
pub(super) fn write_rules(policy: &Policy, decision: Decision) -> String {
    let [commands, tools] = lists_of(decision);
    let line = |prefix: &str, needed: bool, rule: &str| {
        let needed = needed || rule.starts_with(COMMAND) || rule.starts_with(TOOL);
        format!("{}{}\n", if needed { prefix } else { "" }, write_line(rule))
    };
    let commands = policy
        .list(commands)
        .iter()
        .map(|rule| line(COMMAND, looks_like_tool_rule(rule) || !takes_commands(policy, decision), rule));
    commands.chain(policy.list(tools).iter().map(|rule| line(TOOL, !looks_like_tool_rule(rule), rule))).collect()
}

pub(in crate::ui) fn read_lines(text: &str) -> Vec<String> {
    text.lines().filter(|line| !line.trim().is_empty()).map(read_line).collect()
}

pub(in crate::ui) fn write_lines(items: &[String]) -> String {
    items.iter().map(|item| write_line(item) + "\n").collect()
}

/// A line that is one JSON string stands for that string.
pub(super) fn read_line(line: &str) -> String {
    let line = line.trim();
    serde_json::from_str(line).unwrap_or_else(|_| line.to_owned())
}

/// Quotes text that a line would change or hide: a rule with a line break in it must not become two rules.
pub(super) fn write_line(text: &str) -> String {
    let is_plain = |text: &str| !text.contains('\n') && visible(text) == text;
    if !text.is_empty() && is_plain(text) && read_line(text) == text {
        return text.to_owned();
    }
    let escape = |c: char| match c.to_string() {
        plain if is_plain(&plain) => plain,
        hidden => hidden.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    serde_json::Value::from(text).to_string().chars().map(escape).collect()
}
