//! The mcp for remote agents: a project's MCP endpoint, and the socket that its executors dial.

mod calls;
mod catalog;
mod conversation;
mod endpoint;
mod executors;
mod handler;

use std::sync::Arc;

use axum::Router;
use axum::routing::{any, get};
use rmcp::model::RequestStateCodec;

use self::calls::Calls;
use self::executors::Executors;
use crate::web::Server;

/// What this module's handlers share.
struct McpState {
    server: Server,
    executors: Executors,
    calls: Calls,
    /// Signs request states.
    codec: RequestStateCodec,
}

pub fn routes(server: &Server) -> Router {
    let codec = server.codec();
    let mcp = McpState { server: server.clone(), executors: Executors::default(), calls: Calls::default(), codec };
    Router::new()
        .route("/p/{id}/mcp", any(endpoint::serve))
        .route("/p/{id}/executor", get(executors::accept))
        .with_state(Arc::new(mcp))
}
