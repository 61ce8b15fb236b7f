//! Shows an ask to the person in the client's own conversation, and reads the answer that comes with the repeated call.

use std::time::Duration;

use rmcp::model::{
    InputRequiredResult, InputResponses, ProtocolVersion, RequestStateCodec, RequestStateError, SealOptions,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use sayso_model::{Ask, AskId};
use sayso_policy::{Call, Facts, visible};
use serde_json::{Value, json};

use crate::accounts::Caller;

const QUESTION: &str = "approval";
const FIELD: &str = "approve";
/// How much of a file's text a question quotes. A command, a path and a process's input are always whole.
const QUOTED_BYTES: usize = 2_000;

/// Whether the client can show a form without being sent a request.
pub(super) fn is_possible(context: &RequestContext<RoleServer>) -> bool {
    let recent =
        context.meta.protocol_version().is_some_and(|it| it.as_str() >= ProtocolVersion::V_2026_07_28.as_str());
    let elicitation = context.meta.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    // Naming neither mode means forms.
    recent && elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

pub(super) fn question(
    codec: &RequestStateCodec,
    binding: &[u8],
    call: &Call,
    ask: &Ask,
) -> Result<InputRequiredResult, ErrorData> {
    let requests = json!({ QUESTION: {
        "method": "elicitation/create",
        "params": {
            "mode": "form",
            "message": wording(call, ask),
            "requestedSchema": {
                "type": "object",
                "properties": { FIELD: { "type": "boolean", "title": "Allow this call", "default": false } },
                "required": [FIELD],
            },
        },
    }});
    let requests =
        serde_json::from_value(requests).map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
    let left =
        Duration::try_from(ask.expires_at.timestamp().duration_since(jiff::Timestamp::now())).unwrap_or_default();
    let state =
        codec.seal_with(json!(ask.id).to_string().as_bytes(), &SealOptions::new().associated_data(binding).ttl(left));
    Ok(InputRequiredResult::new(Some(requests), Some(state)))
}

/// The agent's words come last and indented, so that they cannot pass for Sayso's.
fn wording(call: &Call, ask: &Ask) -> String {
    let mut text = format!("Allow {} in {}? {}\n", call.tool, ask.project, ask.verdict.reason.replace('\n', " "));
    for (key, value) in call.input.as_object().into_iter().flatten() {
        let mut value = value.as_str().map_or_else(|| value.to_string(), String::from);
        if value.len() > QUOTED_BYTES && matches!(key.as_str(), "content" | "oldString" | "newString") {
            let rest = value.split_off(value.floor_char_boundary(QUOTED_BYTES));
            value += &format!("\n[and {} more bytes]", rest.len());
        }
        text += &format!("\n{key}: {}", value.replace('\n', "\n    "));
    }
    visible(&text).into_owned()
}

/// The ask that a request state stands for, if it was made under this binding.
pub(super) fn open(codec: &RequestStateCodec, binding: &[u8], state: &str) -> Result<AskId, ErrorData> {
    codec.open_json_with(state, binding).map_err(|error| match error {
        RequestStateError::Expired => refusal("it has expired"),
        _ => refusal("it has been altered, or belongs to another client or call"),
    })
}

pub(super) fn refusal(why: &str) -> ErrorData {
    ErrorData::invalid_params(format!("The requestState is refused: {why}. Nothing ran."), None)
}

pub(super) fn says_yes(responses: Option<&InputResponses>) -> bool {
    let answer = responses.and_then(|responses| responses.get(QUESTION));
    answer.is_some_and(|answer| answer["action"] == "accept" && answer["content"][FIELD] == Value::Bool(true))
}

/// What a request state is bound to: one token, one exact call, and where that call's symlinks led.
pub(super) fn binding(caller: &Caller, call: &Call, facts: &Facts) -> Vec<u8> {
    let mut bound = json!(["request state", caller.credential().id, call.tool, call.input, facts.real_paths]);
    bound.sort_all_objects();
    bound.to_string().into_bytes()
}
