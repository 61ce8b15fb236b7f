//! Signing in, by a one-time link, a password or OpenID Connect, and signing out.

use axum::Router;
use axum::extract::{Query, State};
use axum::http::header::SET_COOKIE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use leptos_axum::ResponseOptions;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use sayso_model::{Login, Person};
use sayso_server::accounts::LinkPurpose;
use sayso_server::web::Server;
use sayso_server::web::session::{browser_name, local_path};

use super::page::{Document, Move};
use super::parts::{Button, Field, Form, Notice, Tone, shown};
use super::provider_link::ProviderLink;
use super::{Done, Failure, Visit};

/// The server functions that someone who is not signed in may call.
pub(super) const OPEN_FUNCTIONS: [&str; 2] = [SignInByLink::PATH, SignInByPassword::PATH];

pub(super) fn routes() -> Router<Server> {
    Router::new().route("/signin", get(page))
}

/// The sign-in page that leads on to `next`.
pub(super) fn url(next: &str) -> String {
    if next == "/" { "/signin".to_owned() } else { format!("/signin?next={}", utf8_percent_encode(next, NON_ALPHANUMERIC)) }
}

#[derive(Deserialize)]
struct Params {
    token: Option<String>,
    next: Option<String>,
}

/// Only shows the form: a chat app that previews the link must not spend it.
async fn page(
    State(server): State<Server>,
    headers: HeaderMap,
    Query(Params { token, next }): Query<Params>,
) -> Result<Response, Failure> {
    let signed_in = signed_in_as(&server, &headers).await?.map(|name| (name, local_path(next.as_deref()).to_owned()));
    let link = match &token {
        Some(token) => server.accounts.purpose_of_link(token).await?,
        None => None,
    };
    let provider = server.oidc.is_some().then(|| local_path(next.as_deref()).to_owned());
    // A provider returns to the public address, so with single sign-on the browser must stay there.
    let to = if token.is_some() { Move::SamePage } else { Move::To(local_path(next.as_deref()).to_owned()) };
    let document = Document { title: "Sign in".into(), moves: server.oidc.is_none().then_some(to), ..Document::default() };
    let next = next.unwrap_or_default();
    let body = move || {
        let form = match token {
            Some(token) => by_link(token, next, link),
            None => by_password(next, provider),
        };
        (signed_in.map(already), form).into_any()
    };
    Ok(document.standalone(body).await)
}

/// The name of whoever is signed in, if anyone is. An agent's token is refused here too.
pub(super) async fn signed_in_as(server: &Server, headers: &HeaderMap) -> Result<Option<String>, Failure> {
    let Ok(caller) = server.caller(headers).await else { return Ok(None) };
    Ok(Some(caller.person()?.name.clone()))
}

fn already((name, href): (String, String)) -> AnyView {
    let text = format!("This browser is already signed in as {}. ", shown(&name));
    view! { <Notice tone=Tone::Accent>{text}<a href=href>"Carry on"</a></Notice> }.into_any()
}

fn by_link(token: String, next: String, link: Option<(Person, LinkPurpose)>) -> AnyView {
    let about = link.map_or("This link has been used, or has expired.".to_owned(), |(Person { name, .. }, purpose)| match purpose {
        LinkPurpose::Invitation => format!("This is an invitation for {name}. It works once, and then you choose how to sign in."),
        LinkPurpose::Password => format!("This link lets {name} set a new password. It ends their old way to sign in, and signs their other browsers out."),
        LinkPurpose::Pairing => format!("This link pairs this browser with the account of {name}, once."),
        LinkPurpose::SignIn => format!("This link signs one browser in as {name}, once."),
    });
    view! {
        <p class="muted">{shown(&about)}</p>
        <Form action=SignInByLink::PATH with=[("token", token), ("next", next)]>
            <Button tone=Tone::Accent>"Sign in"</Button>
        </Form>
        <p class="hint">
            "For a new link, run "<code>"sayso open"</code>" on the server or ask an owner. Or "
            <a href="/signin">"sign in another way"</a>"."
        </p>
    }
    .into_any()
}

/// `provider` is the page that single sign-on leads to, if the server has it.
fn by_password(next: String, provider: Option<String>) -> AnyView {
    view! {
        {provider.map(|next| view! { <ProviderLink next /> })}
        <Form action=SignInByPassword::PATH with=[("next", next)]>
            <Field label="Email"><input type="email" name="email" autocomplete="username" required /></Field>
            <Field label="Password">
                <input type="password" name="password" autocomplete="current-password" required />
            </Field>
            <Button tone=Tone::Accent>"Sign in"</Button>
        </Form>
        <p class="hint">
            "Forgot your password, or have none? An owner can give you a link to set one. On the server, "
            <code>"sayso open"</code>" makes a sign-in link."
        </p>
    }
    .into_any()
}

#[server(prefix = "/ui", endpoint = "sign_in_by_link")]
async fn sign_in_by_link(token: String, next: Option<String>) -> Result<Done, Failure> {
    let server: Server = expect_context();
    let secret = server.accounts.sign_in_with_link(&token, &browser_name(&headers())).await?.token;
    set_cookie(server.sign_in_cookie(&headers(), &secret));
    let caller = server.accounts.authenticate(&secret).await?;
    let person = caller.person()?;
    let next = next.filter(|next| !next.is_empty());
    let invited = next.is_none() && person.email.is_some() && !person.has_password;
    Ok(Done::go(if invited { "/welcome" } else { local_path(next.as_deref()) }))
}

#[server(prefix = "/ui", endpoint = "sign_in_by_password")]
async fn sign_in_by_password(email: String, password: String, next: Option<String>) -> Result<Done, Failure> {
    let server: Server = expect_context();
    let secret =
        server.accounts.sign_in_with_password(&Login { email, password, name: browser_name(&headers()) }).await?.token;
    set_cookie(server.sign_in_cookie(&headers(), &secret));
    Ok(Done::go(local_path(next.as_deref())))
}

#[server(prefix = "/ui", endpoint = "sign_out")]
pub(super) async fn sign_out() -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.accounts().revoke(&visit.caller, &visit.caller.credential().id).await?;
    set_cookie(visit.server.sign_out_cookie(&headers()));
    Ok(Done::go("/signin"))
}

fn set_cookie(cookie: HeaderValue) {
    expect_context::<ResponseOptions>().append_header(SET_COOKIE, cookie);
}

fn headers() -> HeaderMap {
    expect_context::<Parts>().headers
}
