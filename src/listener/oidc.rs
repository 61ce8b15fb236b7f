//! Sign-in through an OpenID Connect provider, by the code flow with PKCE.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::get;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use leptos::prelude::{ElementChild, GlobalAttributes, IntoAny, view};
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata, CoreUserInfoClaims,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenResponse,
};
use sayso_policy::visible;
use sayso_server::accounts::VerifiedIdentity;
use sayso_server::error::{Error, Fault, Result};
use sayso_server::web::extract::Query;
use sayso_server::web::{Provider, Server, session};
use serde::{Deserialize, Serialize};
use url::Url;

const CALLBACK: &str = "/auth/oidc/callback";
const ATTEMPT_SECONDS: i64 = 600;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// What the browser keeps while it is with the provider. In a cookie, any replica can finish the sign-in.
#[derive(Serialize, Deserialize)]
struct Attempt {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
    next: String,
    /// The proof that a signed-in person began it, to bind the provider's account to their own.
    bind: Option<String>,
}

#[derive(Deserialize)]
struct Start {
    next: Option<String>,
    bind: Option<String>,
}

#[derive(Deserialize)]
struct Callback {
    state: Option<String>,
    code: Option<AuthorizationCode>,
    error: Option<String>,
}

pub(super) fn routes() -> Router<Server> {
    let start = async |server, headers, query| explained(start(server, headers, query).await).await;
    let finish = async |server, headers, query| explained(finish(server, headers, query).await).await;
    Router::new().route("/auth/oidc/start", get(start)).route(CALLBACK, get(finish))
}

/// Only browsers come here, so a refusal is a page.
async fn explained(step: Result<Response>) -> Response {
    match step {
        Ok(response) => response,
        Err(error) => {
            let (status, cause) = (error.status(), format!("Sayso cannot sign you in: {}.", visible(&error.message)));
            let body = move || {
                view! { <p role="alert">{cause}</p><p><a class="button" href="/signin">"Try again"</a></p> }.into_any()
            };
            (status, crate::ui::standalone("Not signed in", None, body).await).into_response()
        }
    }
}

async fn start(State(server): State<Server>, headers: HeaderMap, Query(query): Query<Start>) -> Result<Response> {
    let client = with_provider(&server, client_of).await?;
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let (url, state, nonce) = client
        .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
        .add_scope(Scope::new("email".into()))
        .set_pkce_challenge(challenge)
        .url();
    let next = session::local_path(query.next.as_deref()).into();
    let attempt = Attempt { state, nonce, verifier, next, bind: query.bind };
    let attempt = BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(attempt).to_string());
    let cookie = server.set_cookie(&headers, "oidc", &attempt, ATTEMPT_SECONDS);
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to(url.as_str())).into_response())
}

async fn finish(State(server): State<Server>, headers: HeaderMap, Query(query): Query<Callback>) -> Result<Response> {
    let refused = |message: String| Error::new(Fault::Unauthenticated, message);
    let attempt = server.cookie(&headers, "oidc").and_then(|cookie| BASE64_URL_SAFE_NO_PAD.decode(cookie).ok());
    let attempt = attempt.and_then(|json| serde_json::from_slice::<Attempt>(&json).ok());
    let Attempt { nonce, verifier, next, bind, .. } = attempt
        .filter(|attempt| query.state.as_ref() == Some(attempt.state.secret()))
        .ok_or_else(|| refused("this sign-in was not started in this browser, or took too long; start again".into()))?;
    let code = query
        .code
        .ok_or_else(|| refused(format!("the identity provider said: {}", query.error.unwrap_or_default())))?;

    let identity =
        with_provider(&server, move |provider, public_url| vouch(provider, public_url, code, verifier, &nonce)).await?;
    let mut cookies = vec![server.set_cookie(&headers, "oidc", "", 0)];
    if let Some(proof) = bind {
        let caller = server.caller(&headers).await.ok().filter(|caller| server.binding_proof(caller) == proof);
        let caller = caller.ok_or_else(|| refused("this link was not made for this browser's session".into()))?;
        server.accounts.bind_to_provider(&caller, &identity).await?;
    } else {
        let issued = server.accounts.sign_in_with_provider(&identity, &session::browser_name(&headers)).await?;
        cookies.push(server.sign_in_cookie(&headers, &issued.token));
    }
    let cookies = AppendHeaders(cookies.into_iter().map(|cookie| (header::SET_COOKIE, cookie)));
    Ok((cookies, Redirect::to(session::local_path(Some(&next)))).into_response())
}

/// Runs blocking talk with the provider.
async fn with_provider<T: Send + 'static>(
    server: &Server,
    talk: impl FnOnce(&Provider, &Url) -> anyhow::Result<T> + Send + 'static,
) -> Result<T> {
    let provider: Arc<Provider> = server.oidc.clone().ok_or_else(|| Error::no_such("identity provider"))?;
    let public_url = server.public_url.clone();
    let talked = async { tokio::task::spawn_blocking(move || talk(&provider, &public_url)).await? }.await;
    talked.map_err(|error| {
        Error::new(Fault::Unauthenticated, format!("sign-in through the identity provider failed: {error:#}"))
    })
}

/// Exchanges the authorization code for a verified ID token.
fn vouch(
    provider: &Provider,
    public_url: &Url,
    code: AuthorizationCode,
    verifier: PkceCodeVerifier,
    nonce: &Nonce,
) -> anyhow::Result<VerifiedIdentity> {
    let client = client_of(provider, public_url)?;
    let tokens = client.exchange_code(code)?.set_pkce_verifier(verifier).request(&fetch)?;
    let claims = tokens.id_token().context("it sent no ID token")?.claims(&client.id_token_verifier(), nonce)?;
    // A provider may keep the address out of the ID token. Only a first sign-in needs it, so a failure ends nothing.
    let from_user_info = || {
        let request = client.user_info(tokens.access_token().clone(), Some(claims.subject().clone())).ok()?;
        let info: CoreUserInfoClaims =
            request.request(&fetch).inspect_err(|error| tracing::warn!(%error, "cannot read UserInfo")).ok()?;
        info.email().filter(|_| info.email_verified() == Some(true)).cloned()
    };
    let email = claims.email().filter(|_| claims.email_verified() == Some(true)).cloned().or_else(from_user_info);
    let (issuer, subject) = (provider.issuer.to_string(), claims.subject().to_string());
    Ok(VerifiedIdentity { issuer, subject, verified_email: email.map(|email| email.to_string()) })
}

/// Runs discovery each time, so the provider's keys are never stale.
fn client_of(provider: &Provider, public_url: &Url) -> anyhow::Result<Client> {
    let metadata = CoreProviderMetadata::discover(&provider.issuer, &fetch)?;
    let (id, secret) =
        (ClientId::new(provider.client_id.clone()), provider.client_secret.clone().map(ClientSecret::new));
    // A provider that lists no methods takes Basic.
    let takes = |method| metadata.token_endpoint_auth_methods_supported().is_some_and(|all| all.contains(&method));
    let in_body = takes(CoreClientAuthMethod::ClientSecretPost) && !takes(CoreClientAuthMethod::ClientSecretBasic);
    Ok(CoreClient::from_provider_metadata(metadata, id, secret)
        .set_auth_type(if in_body { AuthType::RequestBody } else { AuthType::BasicAuth })
        .set_redirect_uri(RedirectUrl::from_url(public_url.join(CALLBACK)?)))
}

fn fetch(request: HttpRequest) -> std::result::Result<HttpResponse, ureq::Error> {
    let config = sayso_machine::outbound::config().timeout_global(Some(Duration::from_secs(10)));
    let agent = config.http_status_as_error(false).build().new_agent();
    let response = if request.body().is_empty() { agent.run(request.map(drop)) } else { agent.run(request) };
    let (parts, mut body) = response?.into_parts();
    Ok(HttpResponse::from_parts(parts, body.read_to_vec()?))
}
