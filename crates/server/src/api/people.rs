//! People, with their tokens and machines.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use sayso_model::{
    self, Credential, CredentialId, Invitation, Issued, Items, Login, Machine, NewMachineToken, NewPerson, NewToken,
    PersonId, ProjectId, Roles, Status,
};

use super::{Created, Person, Reply, created, done, items};
use crate::error::Result;
use crate::web::Server;
use crate::web::extract::{Body, Id};

/// Makes a token for one of the caller's agents.
#[utoipa::path(post, path = "/projects/{id}/tokens", params(("id" = String, Path)), request_body = NewToken, responses((status = 201, body = Issued)))]
pub(super) async fn add_token(
    Person(server, caller): Person,
    Id(id): Id<ProjectId>,
    Body(new): Body<NewToken>,
) -> Created<Issued> {
    server.accounts.add_agent_token(&caller, &id, &new, None).await.map(created)
}

/// Makes a token for one of the caller's agents in every directory of a machine.
#[utoipa::path(post, path = "/machine-tokens", request_body = NewMachineToken, responses((status = 201, body = Issued)))]
pub(super) async fn add_machine_token(
    Person(server, caller): Person,
    Body(new): Body<NewMachineToken>,
) -> Created<Issued> {
    server.accounts.add_machine_token(&caller, &new).await.map(created)
}

/// The machines that agents run on: everyone's for a person with a role in every project, and otherwise their own.
#[utoipa::path(get, path = "/machines", responses((status = 200, body = Items<Machine>)))]
pub(super) async fn machines(Person(server, caller): Person) -> Reply<Items<Machine>> {
    server.accounts.machines(&caller).await.map(items)
}

/// The tokens, browser sessions and links that the caller may revoke.
#[utoipa::path(get, path = "/tokens", responses((status = 200, body = Items<Credential>)))]
pub(super) async fn tokens(Person(server, caller): Person) -> Reply<Items<Credential>> {
    server.accounts.credentials(&caller).await.map(items)
}

/// Revokes one, which ends its open streams and pending asks.
#[utoipa::path(delete, path = "/tokens/{id}", params(("id" = String, Path)), responses((status = 204)))]
pub(super) async fn revoke(Person(server, caller): Person, Id(id): Id<CredentialId>) -> Result<StatusCode> {
    server.accounts.revoke(&caller, &id).await.map(done)
}

/// Undoes a revocation that the caller made in the last ten minutes.
#[utoipa::path(post, path = "/tokens/{id}/restore", params(("id" = String, Path)), responses((status = 204)))]
pub(super) async fn restore(Person(server, caller): Person, Id(id): Id<CredentialId>) -> Result<StatusCode> {
    server.accounts.restore(&caller, &id).await.map(done)
}

/// Exchanges a password for a personal token.
#[utoipa::path(post, path = "/login", security(()), request_body = Login, responses((status = 201, body = Issued)))]
pub(super) async fn log_in(
    State(server): State<Server>,
    headers: HeaderMap,
    Body(login): Body<Login>,
) -> Created<Issued> {
    server.admit_anyone_but_agents(&headers).await?;
    server.accounts.log_in(&login).await.map(created)
}

/// Whose token this is.
#[utoipa::path(get, path = "/me", responses((status = 200, body = sayso_model::Person)))]
pub(super) async fn me(Person(_, caller): Person) -> Reply<sayso_model::Person> {
    caller.person().cloned().map(Json)
}

/// Who reads this token's calls, which of its projects are only watched, and whether its person is away. An agent
/// token may ask too.
#[utoipa::path(get, path = "/status", responses((status = 200, body = Status)))]
pub(super) async fn status(State(server): State<Server>, headers: HeaderMap) -> Reply<Status> {
    server.projects.status(&server.caller(&headers).await?).await.map(Json)
}

/// Everyone, by name.
#[utoipa::path(get, path = "/people", responses((status = 200, body = Items<sayso_model::Person>)))]
pub(super) async fn everyone(Person(server, caller): Person) -> Reply<Items<sayso_model::Person>> {
    server.accounts.people(&caller).await.map(items)
}

/// Adds a person, with a link that signs them in once.
#[utoipa::path(post, path = "/people", request_body = NewPerson, responses((status = 201, body = Invitation)))]
pub(super) async fn invite(Person(server, caller): Person, Body(new): Body<NewPerson>) -> Created<Invitation> {
    server.accounts.invite(&caller, new).await.map(created)
}

/// Makes a new invitation for someone with no password or single sign-on, and ends the old one.
#[utoipa::path(post, path = "/people/{id}/invitation", params(("id" = String, Path)), responses((status = 201, body = Invitation)))]
pub(super) async fn invite_again(Person(server, caller): Person, Id(id): Id<PersonId>) -> Created<Invitation> {
    server.accounts.invite_again(&caller, &id).await.map(created)
}

/// Makes a link with which a person sets a password that they have forgotten.
#[utoipa::path(post, path = "/people/{id}/password-link", params(("id" = String, Path)), responses((status = 201, body = Invitation)))]
pub(super) async fn password_link(Person(server, caller): Person, Id(id): Id<PersonId>) -> Created<Invitation> {
    server.accounts.password_link(&caller, &id).await.map(created)
}

/// Removes a person, with their sessions, their agents' tokens and their standing approvals.
#[utoipa::path(delete, path = "/people/{id}", params(("id" = String, Path)), responses((status = 204)))]
pub(super) async fn remove(Person(server, caller): Person, Id(id): Id<PersonId>) -> Result<StatusCode> {
    server.accounts.remove_person(&caller, &id).await.map(done)
}

/// Replaces a person's roles.
#[utoipa::path(put, path = "/people/{id}/roles", params(("id" = String, Path)), request_body = Roles, responses((status = 204)))]
pub(super) async fn set_roles(
    Person(server, caller): Person,
    Id(id): Id<PersonId>,
    Body(roles): Body<Roles>,
) -> Result<StatusCode> {
    server.accounts.set_roles(&caller, &id, &roles, None).await.map(done)
}
