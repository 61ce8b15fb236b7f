//! The JSON Schema of a policy. Its lists of values come from the engine's own.

use sayso_policy::{DefaultMode, Effect, MAX_RULES, Mode, Policy, Treatment};
use serde_json::{Map, Value, json};

pub(super) fn schema() -> Value {
    let list = |about: &str| json!({ "description": about, "type": "array", "items": { "type": "string" }, "maxItems": MAX_RULES });
    let flag = |about: &str| json!({ "description": about, "type": "boolean", "default": false });
    let object = |about: &str, properties: Value| json!({ "description": about, "type": "object", "additionalProperties": false, "properties": properties });
    let effect = |effect: &Effect| {
        (
            effect.to_string(),
            json!({ "description": format!("A call that {}.", effect.summary()), "enum": Treatment::ALL }),
        )
    };
    let mut tools = list("The only tools that exist. Null is all of them.");
    tools["type"] = json!(["array", "null"]);
    let default_modes = Vec::from_iter(DefaultMode::ALL.iter().map(Some).chain([None]));
    let permissions = json!({
        "defaultMode": { "description": "What happens to a call that no tool rule matches.", "enum": default_modes },
        "allow": list("Tool rules for what needs no answer, such as Bash(npm test *)."),
        "ask": list("Tool rules for what needs a person's answer."),
        "deny": list("Tool rules for what never runs, such as Read(.env)."),
    });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Sayso policy",
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "mode": { "description": "Which commands may run at all.", "enum": Mode::ALL, "default": Mode::default() },
            "allow": list("Command rules for what may run under the mode allow_list."),
            "deny": list("Command rules for what never runs, such as sudo."),
            "ask": list("Command rules for what needs a person's answer, such as git push *."),
            "shell": { "description": "How command rules treat shell syntax.", "enum": [false, "parsed", true], "default": false },
            "approve": flag("Ask before anything that edits, writes or runs."),
            "tools": tools,
            "effects": object("What happens to a call by what it does.", Map::from_iter(Effect::ALL.iter().map(effect)).into()),
            "permissions": object("Tool rules and a default mode, in Claude Code's forms.", permissions),
            "phase_lifts_deny": flag("An approved plan lifts permissions.deny too."),
            "approve_in_pipe_mode": flag("In pipe mode, allow what would be asked."),
            "approval_timeout": {
                "description": "Seconds that an ask waits.",
                "type": "integer", "minimum": 1, "maximum": 3600, "default": Policy::default().approval_timeout,
            },
            "directories": list("More directories that count as the project."),
            "records": {
                "description": "The team's own records of programs and MCP servers, as TOML, by name. Only the baseline's count.",
                "type": "object", "additionalProperties": { "type": "string" },
            },
            "grants": list("What confined code may also reach: read:PATH, write:PATH, socket:PATH or host:NAME:PORT."),
            "offline": {
                "description": "Seconds after its last contact with the server for which a hook may judge calls by itself.",
                "type": ["integer", "null"], "minimum": 0,
            },
            "notes": {
                "description": "A message for the agent, by the text of the rule that it goes with.",
                "type": "object", "additionalProperties": { "type": "string" },
            },
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use sayso_policy::Permissions;

    /// serde lists the keys that it knows when it refuses another.
    fn keys_of<T: serde::de::DeserializeOwned + std::fmt::Debug>() -> Vec<String> {
        let refusal = serde_json::from_str::<T>(r#"{"?": 1}"#).unwrap_err().to_string();
        refusal.split('`').skip(3).step_by(2).map(String::from).collect()
    }

    #[test]
    fn the_schema_has_exactly_the_keys_and_the_timeouts_that_the_engine_takes() {
        let (schema, listed) =
            (schema(), |of: &Value| Vec::from_iter(of["properties"].as_object().unwrap().keys().cloned()));
        assert_eq!(listed(&schema), keys_of::<Policy>());
        assert_eq!(listed(&schema["properties"]["permissions"]), keys_of::<Permissions>());
        let takes = |seconds: i64| Policy::from_value(json!({ "approval_timeout": seconds })).is_ok();
        let [least, most] =
            ["minimum", "maximum"].map(|end| schema["properties"]["approval_timeout"][end].as_i64().unwrap());
        assert_eq!([least - 1, least, most, most + 1].map(takes), [false, true, true, false]);
    }
}
