//! Puts the services and their routes together behind one listener, with the sign-in flows that need a page.

mod oauth;
mod oidc;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use sayso_server::accounts::{Accounts, Projects};
use sayso_server::error::Result;
use sayso_server::gate::Gate;
use sayso_server::insight::Insight;
use sayso_server::notify::Notifier;
use sayso_server::store::Store;
use sayso_server::web::connections::Capacity;
use sayso_server::web::guard::guarded;
use sayso_server::web::{Provider, Server, Services};
use url::Url;

use crate::assets;

/// Starts the services on a database.
pub(crate) async fn start(store: Store, public_url: Url, oidc: Option<Provider>, capacity: Capacity) -> Result<Server> {
    let accounts = Arc::new(Accounts::new(store.clone(), public_url.clone()));
    let (projects, secret) = (Projects::new(store.clone()), store.signing_key().await?);
    let notifier = Arc::new(Notifier::new(accounts.clone(), projects, public_url.clone(), secret.as_bytes()));
    Ok(Server::new(Services {
        gate: Gate::start(store.clone(), accounts.clone(), notifier.clone(), capacity.waiting_calls()).await?,
        accounts,
        projects: Projects::new(store.clone()),
        insight: Insight::new(store),
        notifier,
        public_url,
        oidc: oidc.map(Arc::new),
    }))
}

pub(crate) fn router(server: &Server) -> Router {
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/metrics", get(metrics))
        .merge(oidc::routes())
        .with_state(server.clone())
        .merge(sayso_server::api::routes(server))
        .merge(assets::routes())
        .merge(oauth::routes(server))
        .merge(sayso_server::mcp::routes(server))
        .merge(crate::ui::routes(server));
    guarded(routes, server)
}

async fn metrics(State(server): State<Server>, headers: HeaderMap) -> Result<Response> {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    server.admit_anyone_but_agents(&headers).await?;
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], server.notifier.metrics.text(&server.gate.load())).into_response())
}
