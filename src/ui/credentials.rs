//! Lists of tokens and browsers, each with the button that revokes it.

use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{Credential, CredentialId, CredentialKind, PersonId, Pipe, Project, ProjectId, Role};

use super::live::Row;
use super::parts::{Badge, Control, LocalTime, Tone, count, shown};
use super::{Done, Failure, Visit};

/// The credentials that the reader may see and `wanted` picks, each with a word on whose it is or what kind.
async fn rows(visit: &Visit, wanted: impl Fn(&Credential) -> bool, detail: fn(&Credential) -> &str) -> Result<Vec<Row>, Failure> {
    let (all, projects) = (visit.accounts().credentials(&visit.caller).await?, visit.projects().list(&visit.caller).await?);
    // Only a command on the server's machine makes a personal token that runs out, and it makes one each time.
    let is_fleeting = |token: &Credential| token.kind == CredentialKind::Personal && token.expires_at.is_some();
    let (fleeting, lasting): (Vec<_>, Vec<_>) = all.into_iter().filter(wanted).partition(is_fleeting);
    let current = &visit.caller.credential().id;
    let row = |credential: &Credential| row(credential, &format!("{}{}", detail(credential), place(credential, &projects)), credential.id == *current);
    Ok(lasting.iter().map(row).chain((!fleeting.is_empty()).then(|| fleeting_row(fleeting.len()))).collect())
}

/// The project that an agent's token works in, and its machine.
fn place(credential: &Credential, projects: &[Project]) -> String {
    let project = match (credential.kind, &credential.project_id) {
        (_, Some(id)) => Some(projects.iter().find(|project| project.id == *id).map_or("a project that you cannot see", |project| &project.name)),
        (CredentialKind::Agent, None) => Some("every directory"),
        (_, None) => None,
    };
    let (project, machine) = (project.map(|name| format!(" · in {name}")), credential.machine.as_ref().map(|host| format!(" · on {host}")));
    project.into_iter().chain(machine).collect()
}

fn fleeting_row(tokens: usize) -> Row {
    let about = format!("{} from commands on the server’s machine. Each ends five minutes after it was made.", count(tokens, "token"));
    Row::new("fleeting", view! { <p class="font-medium">"The command line"</p><p class="muted text-sm">{about}</p> })
}

const fn kind(credential: &Credential) -> &str {
    match credential.kind {
        CredentialKind::Agent => "Agent",
        CredentialKind::Personal => "Personal",
        CredentialKind::Browser => "Browser",
        CredentialKind::Link => "Sign-in link",
    }
}

/// Only an owner sees other people's tokens, so nobody else is told that there are none.
pub(super) async fn of_project(visit: &Visit, project: &ProjectId) -> Result<Vec<Row>, Failure> {
    let role = visit.projects().get(&visit.caller, project).await?.role;
    let wanted = |token: &Credential| token.kind == CredentialKind::Agent && token.project_id.as_ref() == Some(project);
    let rows = rows(visit, wanted, |token| &token.person).await?;
    let machines = view! { "Agents that are gated in every directory are listed under "<a href="/machines">"Machines"</a>"." };
    Ok(match role {
        Role::Owner => Row::or_empty(rows, "This project has no tokens of its own", machines),
        Role::Approver | Role::Viewer => Row::or_empty(rows, "You have no tokens here", "Only an owner sees other people’s."),
    })
}

pub(super) async fn own_browsers(visit: &Visit) -> Result<Vec<Row>, Failure> {
    rows(visit, |credential| credential.person_id == visit.person.id && credential.kind == CredentialKind::Browser, kind).await
}

pub(super) async fn own_tokens(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let is_token = |credential: &Credential| matches!(credential.kind, CredentialKind::Agent | CredentialKind::Personal);
    rows(visit, |credential| credential.person_id == visit.person.id && is_token(credential), kind).await
}

pub(super) async fn of_person(visit: &Visit, person: &PersonId) -> Result<Vec<Row>, Failure> {
    let rows = rows(visit, |credential| credential.person_id == *person, kind).await?;
    Ok(Row::or_empty(rows, "Not signed in anywhere", "Their browsers and tokens are listed here."))
}

/// The `current` one made this request, and signs out instead.
fn row(credential: &Credential, detail: &str, current: bool) -> Row {
    let name = shown(&credential.name);
    let badge = match credential.pipe {
        _ if current => Some("this browser"),
        Pipe::Off => None,
        Pipe::Ask => Some("pipe mode"),
        Pipe::Deny => Some("pipe mode, asks denied"),
    };
    let heard = match (credential.kind, credential.last_used_at.clone()) {
        (CredentialKind::Agent, Some(time)) => view! { " · last heard from "<LocalTime time relative=true /> }.into_any(),
        (CredentialKind::Agent, None) => " · never heard from".into_any(),
        (_, Some(time)) => view! { " · last used "<LocalTime time relative=true /> }.into_any(),
        (CredentialKind::Personal, None) => " · no use seen".into_any(),
        (CredentialKind::Browser | CredentialKind::Link, None) => ().into_any(),
    };
    let revoke = Control::new("Revoke", RevokeCredential::PATH, &[("id", &credential.id)]).toned(Tone::Deny);
    let revoke = revoke.confirmed_by(format!("Revoke “{name}”? It stops working at once."));
    let content = view! {
        <p class="font-medium">{name}" "{badge.map(|text| view! { <Badge tone=Tone::Accent text /> })}</p>
        <p class="muted text-sm">{format!("{} · made ", shown(detail))}<LocalTime time=credential.created_at.clone() relative=true />{heard}</p>
    };
    Row::new(&credential.id, content).with((!current).then_some(revoke))
}

#[server(prefix = "/ui", endpoint = "revoke_credential")]
async fn revoke_credential(id: CredentialId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let revoked = visit.accounts().credentials(&visit.caller).await?.into_iter().find(|credential| credential.id == id);
    visit.accounts().revoke(&visit.caller, &id).await?;
    let Some(Credential { name, kind, .. }) = revoked else { return Ok(Done::notice("Revoked.")) };
    let done = Done::notice(format!("Revoked “{name}”."));
    Ok(match kind {
        CredentialKind::Agent | CredentialKind::Personal => done.undone_by(Control::new("Undo", RestoreCredential::PATH, &[("id", &id)])),
        CredentialKind::Browser | CredentialKind::Link => done,
    })
}

#[server(prefix = "/ui", endpoint = "restore_credential")]
async fn restore_credential(id: CredentialId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.accounts().restore(&visit.caller, &id).await?;
    Ok(Done::notice("The token works again."))
}
