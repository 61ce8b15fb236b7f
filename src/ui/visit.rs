//! Who is asking. Every page and server function starts from a `Visit`, and hands its `Caller` to a service.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{ACCEPT, AUTHORIZATION};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use leptos::prelude::*;
use sayso_server::accounts::{Accounts, Caller, Projects};
use sayso_server::error::Fault;
use sayso_server::gate::Gate;
use sayso_server::insight::Insight;
use sayso_model::{Person, Role};
use sayso_server::web::Server;

use super::layout::{Frame, Section};
use super::live::{Listing, Source};
use super::page::Document;
use super::parts::{PageHeader, shown};
use super::{Failure, signin, standalone};

/// One request by a signed-in person.
#[derive(Clone)]
pub(super) struct Visit {
    pub(super) server: Server,
    pub(super) caller: Caller,
    pub(super) person: Person,
}

impl Visit {
    /// Refuses a request with no credential, and one with an agent's token.
    pub(super) async fn begin(server: Server, headers: &HeaderMap) -> Result<Self, Failure> {
        let caller = server.caller(headers).await.map_err(|error| match error.fault {
            Fault::Unauthenticated if !headers.contains_key(AUTHORIZATION) => Failure::signed_out(),
            _ => error.into(),
        })?;
        let person = caller.person()?.clone();
        Ok(Self { server, caller, person })
    }

    /// The visit that a server function is serving.
    pub(super) fn current() -> Result<Self, Failure> {
        use_context().ok_or_else(Failure::signed_out)
    }

    pub(super) fn gate(&self) -> &Gate {
        &self.server.gate
    }

    pub(super) fn accounts(&self) -> &Accounts {
        &self.server.accounts
    }

    pub(super) fn projects(&self) -> &Projects {
        &self.server.projects
    }

    pub(super) fn insight(&self) -> &Insight {
        &self.server.insight
    }

    /// Whether they own every project, and so may add projects, manage people and change the baseline.
    pub(super) fn owns_all(&self) -> bool {
        self.person.roles.everywhere == Some(Role::Owner)
    }

    /// A whole page, with the menu.
    pub(super) async fn page(
        &self,
        section: Section,
        title: &str,
        body: impl FnOnce() -> AnyView + Send + 'static,
    ) -> Response {
        self.render(Some(section), title, Box::new(body)).await
    }

    async fn render(
        &self,
        section: Option<Section>,
        title: &str,
        body: Box<dyn FnOnce() -> AnyView + Send>,
    ) -> Response {
        let person = self.person.clone();
        // A page that says why the database has failed must still be drawn.
        let banner = Listing::read(self, Source::Banner).await.unwrap_or_else(|_| Listing::of(Source::Banner, Vec::new()));
        let document =
            Document { title: title.to_owned(), person: Some(person.id.clone()), ..Document::default() };
        document.render(Box::new(move || view! { <Frame person section banner>{body()}</Frame> }.into_any())).await
    }
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        parts.extensions.get().cloned().ok_or_else(Failure::signed_out)
    }
}

/// The layer around the pages: lets a person in, sends anyone else to sign in, and shows a `Failure` as a page.
pub(super) async fn admit(State(server): State<Server>, mut request: Request, next: Next) -> Response {
    let browsing = wants_html(request.headers());
    let visit = match Visit::begin(server, request.headers()).await {
        Ok(visit) => visit,
        Err(failure) if !browsing => return failure.into_response(),
        Err(failure) if failure.status() == StatusCode::UNAUTHORIZED => {
            let here = request.uri().path_and_query().map_or("/", |here| here.as_str());
            return Redirect::to(&signin::url(here)).into_response();
        }
        Err(failure) => return explain(failure, "Reload the page to try again.").await,
    };
    request.extensions_mut().insert(visit.clone());
    let mut response = next.run(request).await;
    let Some(failure) = response.extensions_mut().remove::<Failure>().filter(|_| browsing) else { return response };
    let (status, title) = (failure.status(), heading(&failure));
    let body = move || {
        view! {
            <PageHeader title about=shown(&failure.error) />
            <p><a class="button" href="/">"Go to the inbox"</a></p>
        }
        .into_any()
    };
    (status, visit.render(None, title, Box::new(body)).await).into_response()
}

/// A failure as a page of its own.
pub(super) async fn explain(failure: Failure, advice: &'static str) -> Response {
    let (status, title) = (failure.status(), heading(&failure));
    let body = move || view! { <p role="alert">{shown(&failure.error)}</p><p class="muted">{advice}</p> }.into_any();
    (status, standalone(title, None, body).await).into_response()
}

fn heading(failure: &Failure) -> &'static str {
    match failure.status() {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::FORBIDDEN => "Not allowed",
        status if status.is_server_error() => "Sayso is unavailable",
        _ => "That did not work",
    }
}

/// Whether the browser will show the answer as it is, and no script will read it.
pub(super) fn wants_html(headers: &HeaderMap) -> bool {
    headers.get(ACCEPT).and_then(|value| value.to_str().ok()).is_some_and(|types| types.contains("text/html"))
}
