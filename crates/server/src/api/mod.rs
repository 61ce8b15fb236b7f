//! The JSON API under `/api/v1`. Handlers only translate: the services check rights and decide.

mod away;
mod calls;
mod people;
mod policies;
mod projects;
mod results;

use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::routing::{delete, get, post, put};
use axum::{Json, Router};
use sayso_model::{Items, Problem};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};

use crate::accounts::Caller;
use crate::error::{Error, Result};
use crate::web::{Server, session};

pub fn routes(server: &Server) -> Router {
    Router::new().nest("/api/v1", version_1()).with_state(server.clone())
}

fn version_1() -> Router<Server> {
    Router::new()
        .route("/decide", post(calls::decide))
        .route("/approvals", get(calls::pending))
        .route("/approvals/{id}", get(calls::whole_ask).post(calls::answer))
        .route("/missed", get(calls::missed))
        .route("/missed/{id}", post(calls::allow_missed).delete(calls::dismiss_missed))
        .route("/away", get(away::summary).put(away::start).delete(away::end))
        .route("/events", get(calls::events))
        .route("/decisions", get(calls::history))
        .route("/decisions/{id}", get(calls::entry))
        .route("/decisions/{id}/result", get(results::one))
        .route("/offline-calls", post(results::log_offline))
        .route("/results", post(results::report))
        .route("/losses", get(results::losses))
        .route("/losses/{id}", delete(results::dismiss))
        .route("/sessions", get(calls::sessions))
        .route("/projects/{id}/sessions", post(calls::change_session))
        .route("/projects", get(projects::list).post(projects::add))
        .route("/projects/{id}", get(projects::one).delete(projects::archive))
        .route("/projects/{id}/restore", post(projects::unarchive))
        .route("/projects/{id}/replay", post(policies::replay))
        .route("/projects/{id}/deliveries", get(projects::deliveries))
        .route("/projects/{id}/policy", get(policies::of_project).put(policies::save_for_project))
        .route("/baseline", get(policies::baseline).put(policies::save_baseline))
        .route("/projects/{id}/origins", post(projects::add_origin).delete(projects::remove_origin))
        .route("/unclaimed-origins", get(projects::unclaimed_origins))
        .route("/catch-all-counts", get(projects::catch_all_counts))
        .route("/projects/{id}/settings", get(projects::settings).put(projects::save_settings))
        .route("/projects/{id}/standing", get(projects::standing).post(projects::add_standing))
        .route("/standing/revoke", post(projects::revoke_many))
        .route("/standing/{id}", delete(projects::revoke_standing))
        .route("/projects/{id}/suggestions", get(projects::suggestions))
        .route("/projects/{id}/tokens", post(people::add_token))
        .route("/machine-tokens", post(people::add_machine_token))
        .route("/machines", get(people::machines))
        .route("/tokens", get(people::tokens))
        .route("/tokens/{id}", delete(people::revoke))
        .route("/tokens/{id}/restore", post(people::restore))
        .route("/login", post(people::log_in))
        .route("/status", get(people::status))
        .route("/me", get(people::me))
        .route("/people", get(people::everyone).post(people::invite))
        .route("/people/{id}", delete(people::remove))
        .route("/people/{id}/roles", put(people::set_roles))
        .route("/people/{id}/invitation", post(people::invite_again))
        .route("/people/{id}/password-link", post(people::password_link))
        .route("/openapi.json", get(description))
        .fallback(async || Error::no_such("route; /api/v1/openapi.json lists them"))
        .method_not_allowed_fallback(async |method: Method| {
            (StatusCode::METHOD_NOT_ALLOWED, Error::invalid(format!("this route does not take {method}")))
        })
}

/// The services, and the person who calls them.
struct Person(Server, Caller);

impl FromRequestParts<Server> for Person {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self> {
        // A browser's cookie only reads here; the dashboard changes things through its own functions.
        if !parts.method.is_safe() && session::bearer(&parts.headers).is_none() {
            return Err(session::nobody());
        }
        let caller = server.caller(&parts.headers).await?;
        caller.person()?;
        Ok(Self(server.clone(), caller))
    }
}

type Reply<T> = Result<Json<T>>;
type Created<T> = Result<(StatusCode, Json<T>)>;

fn items<T>(items: Vec<T>) -> Json<Items<T>> {
    Json(Items { items })
}

fn created<T>(value: T) -> (StatusCode, Json<T>) {
    (StatusCode::CREATED, Json(value))
}

fn done((): ()) -> StatusCode {
    StatusCode::NO_CONTENT
}

#[derive(OpenApi)]
#[openapi(
    info(title = "Sayso"),
    security(("token" = [])),
    components(schemas(Problem)),
    paths(
        results::report, results::log_offline, results::one, results::losses, results::dismiss,
        calls::decide, calls::pending, calls::whole_ask, calls::answer, calls::events, calls::history, calls::entry,
        calls::sessions, calls::change_session, projects::list, projects::add, projects::one, policies::of_project,
        policies::save_for_project, policies::baseline, policies::save_baseline, projects::add_origin,
        projects::remove_origin, projects::unclaimed_origins, projects::settings, projects::save_settings,
        projects::standing, projects::add_standing, projects::suggestions, projects::revoke_standing,
        people::add_token, people::add_machine_token, people::machines, people::tokens, people::revoke,
        people::restore, people::log_in, people::me, people::everyone, people::invite, people::remove,
        people::set_roles, people::invite_again, people::password_link, calls::missed, calls::allow_missed,
        calls::dismiss_missed, projects::archive, projects::unarchive, projects::deliveries, projects::revoke_many,
        policies::replay, away::start, away::summary, away::end, people::status, projects::catch_all_counts,
    )
)]
struct Description;

async fn description(State(server): State<Server>, headers: HeaderMap) -> Reply<openapi::OpenApi> {
    server.admit_anyone_but_agents(&headers).await?;
    let mut api = Description::openapi();
    api.servers = Some(vec![openapi::Server::new("/api/v1")]);
    api.components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal =
        ResponseBuilder::new().description("A refusal, with its cause").content("application/json", problem).build();
    for path in api.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), refusal.clone().into());
            operation.tags = None;
        }
    }
    Ok(Json(api))
}
