//! Serves the server functions, to islands as JSON and to plain forms as pages.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{REFERER, SET_COOKIE};
use axum::http::Uri;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::post;
use leptos::prelude::*;
use sayso_server::web::Server;
use sayso_server::web::session::local_path;

use super::visit::{explain, wants_html};
use super::parts::{ControlButton, Html, Reason};
use super::{Done, Failure, Visit, signin, standalone};

const GO_BACK: &str = "Go back to the form; what you typed is still there.";

pub(super) fn routes() -> Router<Server> {
    let paths = leptos::server_fn::axum::server_fn_paths();
    paths.fold(Router::new(), |router, (path, _)| router.route(path, post(serve)))
}

async fn serve(State(server): State<Server>, request: Request) -> Response {
    let browsing = wants_html(request.headers());
    let referer = request.headers().get(REFERER).and_then(|value| Uri::try_from(value.as_bytes()).ok());
    let from = referer.as_ref().and_then(Uri::path_and_query).map(|path| path.as_str());
    // A plain form's undo is posted from a function's answer, which is no page to go back to.
    let back = local_path(from.filter(|path| !path.starts_with("/ui/"))).to_owned();
    match call(server, request).await {
        Ok(response) if browsing => follow(response, back).await,
        Ok(response) => response,
        Err(failure) if browsing => explain(failure, GO_BACK).await,
        Err(failure) => failure.into_response(),
    }
}

async fn call(server: Server, request: Request) -> Result<Response, Failure> {
    let visit = if signin::OPEN_FUNCTIONS.contains(&request.uri().path()) {
        signin::signed_in_as(&server, request.headers()).await?;
        None
    } else {
        Some(Visit::begin(server.clone(), request.headers()).await?)
    };
    let provide = move || {
        provide_context(server.clone());
        if let Some(visit) = &visit {
            provide_context(visit.clone());
        }
    };
    Ok(leptos_axum::handle_server_fns_with_context(provide, request).await.into_response())
}

/// Turns a server function's answer into what a plain form needs: a redirect, or a page.
async fn follow(response: Response, back: String) -> Response {
    let (head, body) = response.into_parts();
    if head.status.is_client_error() || head.status.is_server_error() {
        return explain(read(body).await.unwrap_or_else(Failure::unanswered), GO_BACK).await;
    }
    let cookies: Vec<_> = head.headers.get_all(SET_COOKIE).iter().map(|value| (SET_COOKIE, value.clone())).collect();
    let Done { notice, undo, location, panel } = read(body).await.unwrap_or_default();
    let next = location.unwrap_or(back);
    if panel.is_none() && undo.is_none() {
        return (AppendHeaders(cookies), Redirect::to(&next)).into_response();
    }
    let body = move || {
        view! {
            {panel.map(Html::into_string).map(|html| view! { <div inner_html=html></div> })}
            {notice.map(|text| view! { <p><Reason text /></p> })}
            {undo.map(|control| view! { <ControlButton control /> })}
            <a class="button" href=next>"Close"</a>
        }
        .into_any()
    };
    standalone("Done", None, body).await
}

async fn read<T: serde::de::DeserializeOwned>(body: Body) -> Option<T> {
    serde_json::from_slice(&to_bytes(body, usize::MAX).await.ok()?).ok()
}
