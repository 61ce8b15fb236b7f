//! Relays MCP between stdio and a project's endpoint. The server keeps no session, so a client survives its restarts.

use std::io::{self, BufRead, BufReader, Write};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, bail};
use rmcp::model::ErrorCode;
use rmcp::transport::common::http_header::{
    HEADER_MCP_METHOD, HEADER_MCP_NAME, HEADER_MCP_PROTOCOL_VERSION, HEADER_SESSION_ID,
};
use sayso_machine::client::Api;
use sayso_model::{Problem, ProjectId};
use sayso_server::crypto::random_hex;
use serde_json::{Value, json};

/// How long to wait for answers after stdin has closed. The remaining calls are then withdrawn.
const PARTING: Duration = Duration::from_secs(2);

struct Bridge {
    api: Api,
    endpoint: String,
    session: String,
    /// The protocol version that `initialize` negotiated, for clients that do not send it with each request.
    version: OnceLock<String>,
}

/// Returns when stdin closes.
pub(super) fn run(api: Api, project: &ProjectId) -> io::Result<()> {
    let endpoint = project.mcp_endpoint(api.url());
    let bridge = Arc::new(Bridge { api, endpoint, session: random_hex(16), version: OnceLock::new() });
    let (busy, all_done) = mpsc::channel::<()>();
    for line in io::stdin().lock().split(b'\n') {
        let line = sayso_machine::project::decode(&line?);
        match serde_json::from_str::<Value>(&line) {
            Ok(message) => {
                // A call may wait minutes for a person, and must not block the other calls.
                let (bridge, busy) = (bridge.clone(), busy.clone());
                thread::spawn(move || {
                    if let Err(error) = bridge.relay(&message) {
                        fail(&message, &error);
                    }
                    drop(busy);
                });
            }
            Err(_) if line.trim().is_empty() => {}
            Err(error) => emit(&error_reply(&Value::Null, ErrorCode::PARSE_ERROR, &format!("Not JSON: {error}")))?,
        }
    }
    drop(busy);
    _ = all_done.recv_timeout(PARTING);
    Ok(())
}

impl Bridge {
    fn relay(&self, message: &Value) -> anyhow::Result<()> {
        let params = &message["params"];
        let named = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
        let agreed = self.version.get().map(String::as_str).filter(|_| message["method"] != "initialize");
        let mut request = (self.api.post_to(&self.endpoint))
            .content_type("application/json")
            .header("Accept", "application/json, text/event-stream")
            .header(HEADER_SESSION_ID, &self.session);
        for (name, value) in [
            (HEADER_MCP_PROTOCOL_VERSION, named.or(agreed)),
            (HEADER_MCP_METHOD, message["method"].as_str()),
            (HEADER_MCP_NAME, params["name"].as_str()),
        ] {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let response = (request.send(message.to_string())).with_context(|| {
            format!("Cannot reach the Sayso server at {}. Start it with `sayso serve`", self.api.url())
        })?;

        let (status, body) = (response.status(), response.into_body());
        let streamed = body.mime_type() == Some("text/event-stream");
        for line in BufReader::new(body.into_reader()).lines() {
            let line = line.context("The connection to the Sayso server broke")?;
            // The server writes each message on one line.
            let Some(text) = (if streamed { line.strip_prefix("data:") } else { Some(line.as_str()) }) else {
                continue;
            };
            let Some(mut reply) = serde_json::from_str::<Value>(text).ok().filter(|reply| reply["jsonrpc"] == "2.0")
            else {
                let cause = serde_json::from_str::<Problem>(text).map_or_else(|_| text.into(), |problem| problem.error);
                bail!("The Sayso server refused ({status}): {cause}");
            };
            if let Some(version) = reply["result"]["protocolVersion"].as_str() {
                _ = self.version.set(version.into());
            }
            if reply.get("method").is_some() {
                emit(&reply)?;
            } else {
                // An error that the server could not tie to a request still answers this one.
                reply["id"] = message["id"].clone();
                return Ok(emit(&reply)?);
            }
        }
        bail!("The Sayso server ended the call without an answer ({status})")
    }
}

fn fail(message: &Value, error: &anyhow::Error) {
    // Only a request is answered.
    if let (Some(id), Some(_)) = (message.get("id"), message.get("method")) {
        _ = emit(&error_reply(id, ErrorCode::INTERNAL_ERROR, &format!("{error:#}")));
    }
}

fn error_reply(id: &Value, code: ErrorCode, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}

fn emit(message: &Value) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{message}")
}
