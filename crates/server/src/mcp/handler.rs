//! Lists the tools, and takes a call from the client through the gate to the executor.

use std::sync::Arc;
use std::time::Duration;

use rmcp::handler::server::common::reject_cursor;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, RequestId, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use sayso_machine::executor::Failure;
use sayso_machine::executor::tools::Tool;
use sayso_machine::executor::wire::Journalled;
use sayso_model::{CallResult, DecideRequest, Outcome, Pipe, ProjectId};
use sayso_policy::{Call, Facts};
use serde_json::Value;

use super::calls::CallKey;
use super::catalog::TOOLS;
use super::executors::Connection;
use super::{McpState, conversation};
use crate::accounts::Caller;
use crate::error::{Error, Fault};
use crate::gate::{Conversation, Decided};

const INSTRUCTIONS: &str = "These tools work in one project on the user's machine, with paths from its root. Each call \
                            is checked against the project's policy, and may wait for a person. If one is refused, \
                            read the reason and do not look for a way round it.";
const PROGRESS_EVERY: Duration = Duration::from_secs(10);

/// Serves one request of one agent.
#[derive(Clone)]
pub(super) struct Handler {
    pub(super) mcp: Arc<McpState>,
    pub(super) caller: Caller,
    pub(super) project: ProjectId,
    pub(super) session: String,
}

/// Why a call has no result.
enum Stop {
    /// For the model to read.
    Tool(Failure),
    /// The client broke the protocol.
    Protocol(ErrorData),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Tool(failure)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Tool(Failure(format!("Sayso could not decide this call, so it did not run: {error}.")))
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("sayso", env!("CARGO_PKG_VERSION")).with_title("Sayso"))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        reject_cursor(page.as_ref())?;
        // With no executor, the account's policy alone says what exists.
        let files = async { self.executor()?.files().await }.await.unwrap_or_default();
        let names = Vec::from_iter(TOOLS.iter().map(|tool| &*tool.name));
        let offered =
            (self.mcp.server.gate.offered_tools(&self.caller, &names, &Facts { files, ..Facts::default() }).await)
                .map_err(|error| ErrorData::internal_error(error.message, None))?;
        let tools = TOOLS.iter().filter(|tool| offered.contains(&&*tool.name)).cloned().collect();
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !TOOLS.iter().any(|tool| tool.name == params.name) {
            return Err(ErrorData::invalid_params(format!("There is no tool named {}.", params.name), None));
        }
        let cancel = self.mcp.calls.enter(self.key(context.id.clone()), context.ct.child_token());
        // Dropping the call withdraws its ask, or kills its command.
        let ended = tokio::select! {
            ended = self.call(params, &context) => ended,
            () = cancel.cancelled() => Err(Failure("The call was cancelled.".into()).into()),
            () = keep_alive(&context) => Err(Failure("The client has gone.".into()).into()),
        };
        match ended {
            Ok(response) => Ok(response),
            Err(Stop::Tool(Failure(why))) => Ok(CallToolResult::error(vec![ContentBlock::text(why)]).into()),
            Err(Stop::Protocol(error)) => Err(error),
        }
    }
}

impl Handler {
    pub(super) fn key(&self, request: RequestId) -> CallKey {
        CallKey { credential: self.caller.credential().id.clone(), session: self.session.clone(), request }
    }

    fn executor(&self) -> Result<Arc<Connection>, Failure> {
        self.mcp.executors.of(&self.project, &self.caller.credential().person_id)
    }

    async fn call(
        &self,
        params: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, Stop> {
        let (gate, codec, caller) = (&self.mcp.server.gate, &self.mcp.codec, &self.caller);
        let call = Call::new(params.name, Value::Object(params.arguments.unwrap_or_default()));
        Tool::parse(&call)?;
        let executor = self.executor()?;
        let facts = executor.inspect(&call).await?;
        let binding = conversation::binding(caller, &call, &facts);
        let request = DecideRequest {
            session_id: Some(self.session.clone()),
            ..sayso_machine::project::request(call.clone(), facts)
        };

        let decided = if let Some(state) = params.request_state {
            let ask = conversation::open(codec, &binding, &state).map_err(Stop::Protocol)?;
            let yes = conversation::says_yes(params.input_responses.as_ref());
            gate.answer_in_conversation(caller, &ask, request, yes).await.map_err(|error| match error.fault {
                Fault::Conflict | Fault::Forbidden => Stop::Protocol(conversation::refusal(&error.message)),
                _ => error.into(),
            })?
        } else if conversation::is_possible(context) && caller.credential().pipe == Pipe::Off {
            match while_connected(&executor, gate.decide_in_conversation(caller, request)).await?? {
                Conversation::Decided(decided) => *decided,
                Conversation::Ask(ask) => {
                    return conversation::question(codec, &binding, &call, &ask)
                        .map(Into::into)
                        .map_err(Stop::Protocol);
                }
            }
        } else {
            while_connected(&executor, gate.decide_for_executor(caller, request)).await??
        };
        tokio::select! {
            biased;
            result = self.run(&executor, decided) => Ok(result?.into()),
            () = gate.until_revoked(caller) => Err(Failure("The call was stopped: its token was revoked, or Sayso stopped.".into()).into()),
        }
    }

    /// Runs a call if it is allowed, and records what came of it.
    async fn run(&self, executor: &Connection, decided: Decided) -> Result<CallToolResult, Failure> {
        let denied = |outcome: Outcome| Failure(format!("Denied by Sayso ({}): {}", outcome.code, outcome.reason));
        let decision = Some(decided.outcome.id);
        let mut value = executor.run(decided.permit().map_err(|outcome| denied(*outcome))?).await?;
        let Journalled { changes, notice } = Journalled::take_from(&mut value);
        if changes.is_some() {
            let exit_status = value["exitCode"].as_i64().and_then(|status| status.try_into().ok());
            let failed = exit_status.is_some_and(|status| status != 0);
            // The call has run, so its result must reach the client even if this cannot be stored.
            _ = self
                .mcp
                .server
                .gate
                .report(&self.caller, CallResult { decision, exit_status, failed, changes, ..CallResult::default() })
                .await;
        }
        let mut result = CallToolResult::structured(value);
        result.content.extend(notice.map(ContentBlock::text));
        Ok(result)
    }
}

/// Nobody should be left approving a call that can no longer run.
async fn while_connected<T>(executor: &Connection, deciding: impl Future<Output = T>) -> Result<T, Failure> {
    tokio::select! {
        biased;
        decided = deciding => Ok(decided),
        () = executor.lost() => Err(Failure("The executor disconnected while this call waited. Nothing ran.".into())),
    }
}

/// Reports progress, if the client wants it, so that it does not give up on a call that waits for a person.
async fn keep_alive(context: &RequestContext<RoleServer>) {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    for beat in 1.. {
        tokio::time::sleep(PROGRESS_EVERY).await;
        if context.peer.notify_progress(ProgressNotificationParam::new(token.clone(), f64::from(beat))).await.is_err() {
            return;
        }
    }
}
