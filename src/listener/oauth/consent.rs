//! The page where a person lets a client into a project.
//!
//! A faulty request is shown here and not sent back to the client. Anyone can register an address, so that would make
//! Sayso an open redirector.

use std::sync::Arc;

use axum::Form;
use axum::extract::rejection::FormRejection;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use leptos::prelude::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sayso_model::{Project, ProjectId, Role, Ruling};
use sayso_server::accounts::{Caller, Consent};
use sayso_server::web::resource::{is_loopback, issuer};
use serde::Deserialize;
use url::Url;

use super::client::Client;
use super::{Authority, Refusal, project_of};
use crate::ui::parts::{Field, Notice, Tone, shown};
use crate::ui::standalone;

/// The length of a SHA-256 in base64url.
const CHALLENGE_LENGTH: usize = 43;

#[derive(Deserialize)]
struct Params {
    response_type: String,
    client_id: String,
    redirect_uri: Option<String>,
    code_challenge: String,
    code_challenge_method: String,
    state: Option<String>,
    resource: Option<String>,
}

/// A checked request, from someone who may grant it.
struct Proposal {
    params: Params,
    client: Client,
    redirect: Url,
    caller: Caller,
    /// The one that the client named, else all that the person may choose from. Never empty.
    projects: Vec<Project>,
}

#[derive(Deserialize)]
pub(super) struct Choice {
    decision: Ruling,
    project: ProjectId,
}

pub(super) async fn page(State(authority): State<Arc<Authority>>, uri: Uri, headers: HeaderMap) -> Response {
    let proposal = match propose(&authority, &uri, &headers).await {
        Ok(proposal) => proposal,
        Err(refusal) => return explain(refusal, &uri).await,
    };
    let title = match &proposal.projects[..] {
        [project] => format!("Let {} work in {}?", proposal.client.name, project.name),
        _ => format!("Let {} work in a project?", proposal.client.name),
    };
    // A browser holds every redirect after the form to this source, and the client's page may send it anywhere.
    let scheme = proposal.redirect.scheme();
    let target = if matches!(scheme, "http" | "https") { "*".into() } else { format!("{scheme}:") };
    standalone(&title, Some(&target), move || form(&proposal)).await
}

/// The form posts to the page's own address, so the request is checked again as it was shown.
pub(super) async fn answer(
    State(authority): State<Arc<Authority>>,
    uri: Uri,
    headers: HeaderMap,
    choice: Result<Form<Choice>, FormRejection>,
) -> Response {
    let answered = async { conclude(&authority, propose(&authority, &uri, &headers).await?, choice?.0).await };
    match answered.await {
        Ok(back) => Redirect::to(back.as_str()).into_response(),
        Err(refusal) => explain(refusal, &uri).await,
    }
}

async fn propose(authority: &Authority, uri: &Uri, headers: &HeaderMap) -> Result<Proposal, Refusal> {
    let denied = |status, why: String| Refusal { status, ..Refusal::new("access_denied", why) };
    let caller = authority.server.caller(headers).await.map_err(|error| denied(error.status(), error.message))?;
    let mut projects =
        authority.server.projects.active(&caller).await.map_err(|error| denied(error.status(), error.message))?;

    let invalid = |why: &str| Refusal::new("invalid_request", why);
    let Query(params) = Query::<Params>::try_from_uri(uri).map_err(|rejection| invalid(&rejection.body_text()))?;
    let client = Client::from_id(&params.client_id, &authority.codec)?;
    let redirect = client.redirect(params.redirect_uri.as_deref());
    let redirect = redirect.ok_or_else(|| invalid("redirect_uri is not one that this client registered."))?;
    if params.response_type != "code" {
        return Err(invalid("response_type must be code."));
    }
    if params.code_challenge_method != "S256" || params.code_challenge.len() != CHALLENGE_LENGTH {
        return Err(invalid("PKCE with an S256 challenge is required."));
    }

    let named = params.resource.as_deref().map(|resource| project_of(&authority.server, resource)).transpose()?;
    projects.retain(|project| project.role >= Role::Approver && named.as_ref().is_none_or(|id| *id == project.id));
    if projects.is_empty() {
        let why = "Only an approver or an owner of the project can connect a client to it.";
        return Err(denied(StatusCode::FORBIDDEN, why.into()));
    }
    Ok(Proposal { params, client, redirect, caller, projects })
}

/// Where to send the browser.
async fn conclude(authority: &Authority, proposal: Proposal, choice: Choice) -> Result<Url, Refusal> {
    let Proposal { params, client, mut redirect, caller, projects } = proposal;
    if !projects.iter().any(|project| project.id == choice.project) {
        return Err(Refusal::new("invalid_target", "That is not the project that the client asked for."));
    }
    let consent = Consent {
        project: &choice.project,
        client_id: &params.client_id,
        client_name: &client.name,
        redirect_uri: params.redirect_uri.as_deref().unwrap_or(&client.redirect_uris[0]),
        challenge: &params.code_challenge,
    };
    let (key, value) = match choice.decision {
        Ruling::Allow => ("code", authority.server.accounts.consent(&caller, consent).await?),
        Ruling::Deny => ("error", "access_denied".into()),
    };
    (redirect.query_pairs_mut().append_pair(key, &value))
        .extend_pairs(params.state.map(|state| ("state", state)))
        .append_pair("iss", &issuer(&authority.server));
    Ok(redirect)
}

fn form(proposal: &Proposal) -> AnyView {
    let Proposal { redirect, caller, projects, .. } = proposal;
    let destination = match redirect.scheme() {
        _ if is_loopback(redirect) => format!("a program on this computer ({})", redirect.authority()),
        "https" => redirect.authority().into(),
        scheme => format!("the application that opens {scheme}: links"),
    };
    let project = match &projects[..] {
        [only] => view! { <input type="hidden" name="project" value=only.id.to_string() /> }.into_any(),
        _ => {
            let option =
                |project: &Project| view! { <option value=project.id.to_string()>{shown(&project.name)}</option> };
            let options = projects.iter().map(option).collect_view();
            view! { <Field label="Project"><select name="project">{options}</select></Field> }.into_any()
        }
    };
    let person = shown(&caller.credential().person);
    view! {
        <p>"It can then read and change the project's files and run commands there, as far as the policy allows."</p>
        <Notice>
            "Access goes to "<strong>{destination}</strong>
            ". A client chooses its own name, so allow this only if you have just started it there."
        </Notice>
        <form class="form" method="post">
            {project}
            <div class="flex gap-2">
                <button class="button" name="decision" value="allow" data-tone=Tone::Accent.as_str()>"Allow"</button>
                <button class="button" name="decision" value="deny">"Deny"</button>
            </div>
        </form>
        <p class="hint">"It will be an agent of "{person}". You can revoke it on the project's page."</p>
    }
    .into_any()
}

async fn explain(refusal: Refusal, uri: &Uri) -> Response {
    if refusal.status == StatusCode::UNAUTHORIZED {
        let here = uri.path_and_query().map_or("/", |here| here.as_str());
        return Redirect::to(&format!("/signin?next={}", utf8_percent_encode(here, NON_ALPHANUMERIC))).into_response();
    }
    let body = move || view! { <p role="alert">{shown(&refusal.description)}</p> }.into_any();
    (refusal.status, standalone("This client cannot be connected", None, body).await).into_response()
}
