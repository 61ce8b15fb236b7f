//! Codex: `sessions/YEAR/MONTH/DAY/rollout-*.jsonl`, which it may archive or compress later.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Conversation, Format, USUAL, take, text};
use crate::agents::mcp_tool;

pub(super) const FORMAT: Format = Format {
    agent: "codex",
    places: |directory| vec![directory.join("sessions"), directory.join("archived_sessions")],
    knows: |kind| KINDS.contains(&kind),
    markers: &["_call\"", "\"turn_context\"", "\"exec-"],
    read,
    ..USUAL
};

#[rustfmt::skip]
const KINDS: &[&str] = &[
    "session_meta", "turn_context", "response_item", "event_msg", "compacted", "world_state", "dynamic_tools_updated",
    "inter_agent_communication", "inter_agent_communication_metadata", "token_usage_record", "security_risk_score",
    "realtime_item",
];

/// In code mode, the tool `exec` runs a script that calls the other tools. The ids of those calls start so.
const BY_SCRIPT: &str = "exec-";

fn read(mut line: Value, conversation: &mut Conversation) -> Option<()> {
    let mut payload = take(&mut line, "/payload");
    match (line["type"].as_str()?, payload["type"].as_str()) {
        // A fork's own comes first, and then a copy of its parent's.
        ("session_meta", _) if conversation.session.is_none() => begin(&payload, conversation),
        ("turn_context", _) => {
            conversation.move_to(&payload["cwd"]);
            conversation.mark = text(&payload["turn_id"]);
        }
        ("response_item", Some("function_call")) => {
            let arguments = serde_json::from_str(payload["arguments"].as_str()?).ok()?;
            return request(&payload, arguments, conversation);
        }
        ("response_item", Some("custom_tool_call")) => {
            return request(&payload, json!({ "command": payload["input"].as_str()? }), conversation);
        }
        ("response_item", Some("local_shell_call")) => {
            let action = take(&mut payload, "/action");
            return run(payload["call_id"].as_str(), &action["command"], &action["working_directory"], conversation);
        }
        ("event_msg", Some("item_completed"))
            if payload["item"]["id"].as_str().is_some_and(|id| id.starts_with(BY_SCRIPT)) =>
        {
            return call_of_script(take(&mut payload, "/item"), conversation);
        }
        _ => {}
    }
    Some(())
}

fn begin(meta: &Value, conversation: &mut Conversation) {
    let parent = &meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"];
    conversation.session = [&meta["session_id"], parent, &meta["id"]].into_iter().find_map(text);
    conversation.records_commands = meta["history_mode"] == "paginated";
    conversation.move_to(&meta["cwd"]);
    conversation.check_out(&meta["git"]["branch"]);
}

/// A call that the model asked for.
fn request(payload: &Value, input: Value, conversation: &mut Conversation) -> Option<()> {
    let (id, name) = (&payload["call_id"], payload["name"].as_str()?);
    match (payload["namespace"].as_str().and_then(|namespace| namespace.strip_prefix("mcp__")), name) {
        (Some(server), _) => conversation.add(id, &mcp_tool(server.trim_end_matches('_'), name), input),
        (None, "exec_command") => run(id.as_str(), &input["cmd"], &input["workdir"], conversation),
        (None, "shell" | "shell_command" | "container.exec") => {
            run(id.as_str(), &input["command"], &input["workdir"], conversation)
        }
        (None, "apply_patch") if input["input"].is_string() => {
            conversation.add(id, name, json!({ "command": input["input"] }))
        }
        // Codex runs no hook when it types into a running process, or for a script as a whole.
        (None, "write_stdin" | "wait") => Some(()),
        (None, "exec") if conversation.records_commands => Some(()),
        (None, "exec") => {
            let script = input["command"].as_str().unwrap_or_default();
            literal_commands(script).enumerate().try_for_each(|(number, command)| {
                run(Some(&format!("{}/{number}", id.as_str()?)), &command, &Value::Null, conversation)
            })
        }
        _ => conversation.add(id, name, input),
    }
}

/// A call that a script made, from the record of its end.
fn call_of_script(mut item: Value, conversation: &mut Conversation) -> Option<()> {
    match item["type"].as_str()? {
        "CommandExecution" => run(item["id"].as_str(), &item["command"], &item["cwd"], conversation),
        "FileChange" => conversation.add(&item["id"], "apply_patch", json!({ "command": patch_of(&item["changes"])? })),
        "McpToolCall" => {
            let tool = mcp_tool(item["server"].as_str()?, item["tool"].as_str()?);
            let input = Some(take(&mut item, "/arguments")).filter(Value::is_object).unwrap_or_else(|| json!({}));
            conversation.add(&item["id"], &tool, input)
        }
        _ => Some(()),
    }
}

/// The commands that a script spells out. They are all that an older transcript has of its calls.
fn literal_commands(script: &str) -> impl Iterator<Item = Value> {
    script.split("tools.exec_command(").skip(1).filter_map(|call| {
        let (_, value) = call.split_once("cmd")?.1.split_once(':')?;
        serde_json::Deserializer::from_str(value).into_iter::<Value>().next()?.ok().filter(Value::is_string)
    })
}

/// A patch that names the same files as these changes.
fn patch_of(changes: &Value) -> Option<String> {
    let mut patch = "*** Begin Patch\n".to_owned();
    for (path, change) in changes.as_object()? {
        let verb = match change["type"].as_str()? {
            "add" => "Add",
            "delete" => "Delete",
            _ => "Update",
        };
        patch += &format!("*** {verb} File: {path}\n");
        patch.extend(change["move_path"].as_str().map(|path| format!("*** Move to: {path}\n")));
    }
    Some(patch + "*** End Patch\n")
}

/// Adds a command, which is a text or a program with its arguments. The hook knows each shell tool as `Bash`.
fn run(id: Option<&str>, command: &Value, directory: &Value, conversation: &mut Conversation) -> Option<()> {
    let words = || command.as_array()?.iter().map(Value::as_str).collect::<Option<Vec<_>>>();
    let command = match (command.as_str(), words().as_deref()) {
        (Some(text), _) => text.to_owned(),
        (_, Some([shell, "-c" | "-lc", script])) if shell.ends_with("sh") => (*script).to_owned(),
        (_, Some(["apply_patch", patch])) => {
            return conversation.add_in(conversation.cwd.clone(), id, "apply_patch", json!({ "command": patch }));
        }
        (_, words) => shlex::try_join(words?.iter().copied()).ok()?,
    };
    let directory = directory.as_str().map(|text| {
        url::Url::parse(text).ok().and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| PathBuf::from(text))
    });
    let cwd = conversation.cwd.iter().cloned().chain(directory).reduce(|cwd, directory| cwd.join(directory));
    conversation.add_in(cwd, id, "Bash", json!({ "command": command }))
}
