//! The messages between the server and the executor, which are JSON text on a WebSocket.

use std::time::Duration;

use sayso_model::FileChanges;
use sayso_policy::{Call, Code, Facts, Policy};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Failure;

/// The WebSocket subprotocol. It changes when an older side could not read these messages.
pub const PROTOCOL: &str = "sayso-executor.2";
/// How often the server pings.
pub const HEARTBEAT: Duration = Duration::from_secs(10);
/// Either side closes the connection after this long with no message.
pub const SILENCE: Duration = Duration::from_secs(35);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToExecutor {
    /// From now on the project's calls come here.
    Welcome,
    Request {
        id: u64,
        request: Box<Request>,
    },
    /// The caller no longer waits for this request's reply.
    Cancel {
        id: u64,
    },
    /// Another executor, run by this person, has taken over, so this executor must not reconnect.
    Replaced {
        by: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Answered with the text of the local files.
    Files,
    /// Answered with the [`Facts`] that the gate needs for this call.
    Inspect(Call),
    /// Answered with the tool's result.
    Run(Box<Order>),
}

/// A call that the gate has allowed, and on what grounds.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub call: Call,
    pub facts: Facts,
    pub policy: Policy,
    pub baseline: Policy,
    pub code: Code,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToServer {
    Reply(Reply),
    /// A fresh token for the same person. The token of a local server's owner expires within minutes.
    Renew {
        token: String,
    },
}

/// What the journal has to say of a call. It travels in a field of the tool's result, which the server takes out.
#[derive(Default, Serialize, Deserialize)]
pub struct Journalled {
    pub changes: Option<FileChanges>,
    /// For the model: what the call lost, or why undo does not cover it.
    pub notice: Option<String>,
}

impl Journalled {
    const FIELD: &str = "journal";

    pub(super) fn put_in(self, result: &mut Value) {
        result[Self::FIELD] = serde_json::json!(self);
    }

    pub fn take_from(result: &mut Value) -> Self {
        let field = result.as_object_mut().and_then(|fields| fields.shift_remove(Self::FIELD));
        field.and_then(|field| serde_json::from_value(field).ok()).unwrap_or_default()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub id: u64,
    pub result: Result<Value, Failure>,
}

pub fn encode(message: &impl Serialize) -> String {
    serde_json::to_string(message).expect("plain data with text keys serialises")
}
