//! The people of this server: inviting them, their roles, and removing them.

use axum::Router;
use axum::extract::Path;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use serde::{Deserialize, Serialize};
use sayso_model::{Credential, CredentialKind, NewPerson, Person, PersonId, Project, ProjectId, Role, Roles};

use super::live::{Listing, Live, Row, Source};
use super::parts::{Badge, Button, Field, Form, Notice, PageHeader, Panel, Select, Snippet, Tone, listed, shown};
use super::{Done, Failure, Section, Visit};

const ROLES: &[(&str, &str)] = &[("", "No role"), ("viewer", "Viewer"), ("approver", "Approver"), ("owner", "Owner")];
const ABOUT_ROLES: &str = "A viewer reads. An approver also answers asks. An owner also changes policies.";

pub(super) fn routes() -> Router {
    Router::new().route("/people", get(list)).route("/people/{id}", get(one))
}

/// A role's value in a form.
fn value(role: Option<Role>) -> &'static str {
    role.map_or("", Role::as_str)
}

async fn list(visit: Visit) -> Result<Response, Failure> {
    let listing = Listing::read(&visit, Source::People).await?;
    let projects = visit.projects().active(&visit.caller).await?;
    let body = move || {
        let roles = role_fields(&Roles::default(), &projects);
        view! {
            <PageHeader title="People" about="Every answer and policy change is kept under its person’s name." />
            <div class="stack narrow">
                <div class="panel"><Live listing /></div>
                <Panel title="Invite someone" about=ABOUT_ROLES>
                    <div class="p-4">
                        <Form action=Invite::PATH clear=true>
                            <div class="flex flex-wrap gap-3">
                                <Field label="Name"><input name="name" autocomplete="off" required /></Field>
                                <Field label="Email">
                                    <input type="email" name="email" autocomplete="off" required />
                                </Field>
                            </div>
                            {roles}
                            <p><Button tone=Tone::Accent>"Make an invitation"</Button></p>
                        </Form>
                    </div>
                </Panel>
            </div>
        }
        .into_any()
    };
    Ok(visit.page(Section::People, "People", body).await)
}

pub(super) async fn rows(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let people = visit.accounts().people(&visit.caller).await?;
    let projects = visit.projects().list(&visit.caller).await?;
    Ok(people.into_iter().map(|person| row(person, &projects, &visit.person.id)).collect())
}

fn row(person: Person, projects: &[Project], me: &PersonId) -> Row {
    let everywhere = person.roles.everywhere.map(|role| format!("{} everywhere", role.as_str()));
    let by_project = projects.iter().filter_map(|project| {
        let role = person.roles.projects.get(&project.id)?;
        Some(format!("{} in {}", role.as_str(), shown(&project.name)))
    });
    let badges = everywhere.into_iter().chain(by_project).map(|text| view! { <Badge text /> }).collect_view();
    // Nobody changes their own roles, so that there is always an owner left.
    let href = if person.id == *me { "/account".to_owned() } else { format!("/people/{}", person.id) };
    let content = view! {
        <p class="flex flex-wrap items-center gap-2"><a class="font-medium" href=href>{shown(&person.name)}</a>{badges}{(!person.has_joined).then(|| view! { <Badge tone=Tone::Ask text="has not joined yet" /> })}</p>
        <p class="muted text-sm">{person.email.as_deref().map(shown)}</p>
    };
    Row::new(person.id, content)
}

fn role_fields(roles: &Roles, projects: &[Project]) -> AnyView {
    let fields = projects.iter().enumerate().map(|(index, project)| {
        let (label, chosen) = (format!("In {}", shown(&project.name)), value(roles.projects.get(&project.id).copied()));
        view! {
            <input type="hidden" name=format!("grants[{index}][project]") value=project.id.to_string() />
            <Field label><Select name=format!("grants[{index}][role]") options=ROLES chosen /></Field>
        }
    });
    let (fields, chosen) = (fields.collect_view(), value(roles.everywhere));
    view! {
        <div class="flex flex-wrap gap-3">
            <Field label="In every project"><Select name="everywhere" options=ROLES chosen /></Field>
            {fields}
        </div>
        <p class="hint">
            "In a project, the higher of the two roles counts. An owner in every project also manages people."
        </p>
    }
    .into_any()
}

async fn one(visit: Visit, Path(id): Path<PersonId>) -> Result<Response, Failure> {
    let person = visit.accounts().people(&visit.caller).await?.into_iter().find(|person| person.id == id);
    let person = person.ok_or_else(|| Failure::not_found("There is no such person. They may have been removed."))?;
    let mut projects = visit.projects().list(&visit.caller).await?;
    // The form replaces all of their roles, so it must carry those in archived projects too.
    projects.retain(|project| project.archived_at.is_none() || person.roles.projects.contains_key(&project.id));
    let credentials = Listing::read(&visit, Source::CredentialsOf(id.clone())).await?;
    let title = person.name.clone();
    let agents = agents_of(&id, visit.accounts().credentials(&visit.caller).await?);
    let body = move || {
        let with = [("id", id.to_string()), ("based_on", serde_json::json!(person.roles).to_string())];
        let roles = role_fields(&person.roles, &projects);
        let (access, details) = (access(&person, credentials, &agents), details(&person));
        view! {
            <PageHeader title=shown(&person.name) about=person.email.as_deref().map(shown).unwrap_or_default() />
            <div class="stack narrow">
                <Panel title="Roles" about=ABOUT_ROLES>
                    <div class="p-4">
                        <Form action=SaveRoles::PATH with>
                            {roles}<p><Button tone=Tone::Accent>"Save the roles"</Button></p>
                        </Form>
                    </div>
                </Panel>
                {details}{access}
            </div>
        }
        .into_any()
    };
    Ok(visit.page(Section::People, &title, body).await)
}

/// The form that changes a person's name and address. A built-in account has none.
pub(super) fn details(person: &Person) -> Option<AnyView> {
    let (with, name, email) = ([("id", person.id.to_string())], person.name.clone(), person.email.clone()?);
    let view = view! {
        <Panel title="Name and address" about="The history keeps the name that each of its rows was written under.">
            <div class="p-4">
                <Form action=SaveDetails::PATH with inline=true>
                    <Field label="Name"><input name="name" value=name autocomplete="off" required /></Field>
                    <Field label="Email"><input type="email" name="email" value=email autocomplete="off" required /></Field>
                    <Button>"Change"</Button>
                </Form>
            </div>
        </Panel>
    };
    Some(view.into_any())
}

/// A person's agents, each with its machine.
fn agents_of(person: &PersonId, all: Vec<Credential>) -> Vec<String> {
    let tokens = all.into_iter().filter(|token| token.kind == CredentialKind::Agent && token.person_id == *person);
    tokens.map(|token| shown(&token.machine.map_or(token.name.clone(), |host| format!("{} on {host}", token.name)))).collect()
}

fn access(person: &Person, listing: Listing, agents: &[String]) -> AnyView {
    let [link, remove] = [(); 2].map(|()| [("id", person.id.to_string())]);
    let (action, label) =
        if person.has_password || person.has_single_sign_on { (MakePasswordLink::PATH, "Make a password link") } else { (InviteAgain::PATH, "Make a new invitation") };
    let invite = view! { <Form action with=link inline=true><Button>{label}</Button></Form> };
    let warning = (!agents.is_empty()).then(|| {
        format!("Removing them ends the tokens of {}. Those agents’ calls are then denied, until someone else runs “sayso login” and “sayso install” there.", listed(agents))
    });
    let confirm = format!("Remove {}? Their browsers, tokens and standing approvals stop working at once. {}", shown(&person.name), warning.as_deref().unwrap_or_default());
    view! {
        <Panel title="Browsers and tokens">
            <Live listing />
            {warning.map(|text| view! { <div class="px-4 pb-4"><Notice tone=Tone::Ask>{text}</Notice></div> })}
            <footer class="flex flex-wrap justify-between gap-2">
                {invite}
                <Form action=RemovePerson::PATH with=remove confirm inline=true>
                    <Button tone=Tone::Deny>"Remove this person"</Button>
                </Form>
            </footer>
        </Panel>
    }
    .into_any()
}

/// A person's role in one project, as a form sends it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Grant {
    project: ProjectId,
    role: Option<Role>,
}

fn roles(everywhere: Option<Role>, grants: Vec<Grant>) -> Roles {
    Roles { everywhere, projects: grants.into_iter().filter_map(|grant| Some((grant.project, grant.role?))).collect() }
}

fn show_link(title: String, link: String, lasts: &str) -> Done {
    let body = view! {
        <p class="muted">{format!("Send them this link yourself. It works once within {lasts}, for whoever opens it. Any earlier link has ended.")}</p>
        <Snippet text=link />
    };
    Done::show(title, body.into_any())
}

#[server(prefix = "/ui", endpoint = "invite")]
async fn invite(
    name: String,
    email: String,
    everywhere: Option<Role>,
    #[server(default)] grants: Vec<Grant>,
) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let person = NewPerson { name, email, roles: roles(everywhere, grants) };
    let invitation = visit.accounts().invite(&visit.caller, person).await?;
    Ok(show_link(format!("The invitation for {}", shown(&invitation.person.name)), invitation.link, "a week"))
}

#[server(prefix = "/ui", endpoint = "invite_again")]
async fn invite_again(id: PersonId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    Ok(show_link("A new invitation".to_owned(), visit.accounts().invite_again(&visit.caller, &id).await?.link, "a week"))
}

#[server(prefix = "/ui", endpoint = "password_link")]
async fn make_password_link(id: PersonId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let made = visit.accounts().password_link(&visit.caller, &id).await?;
    Ok(show_link(format!("A link for {} to set a new password", shown(&made.person.name)), made.link, "a day"))
}

/// `based_on` is the JSON of the roles that the form was drawn with. If they have changed since, nothing is saved.
#[server(prefix = "/ui", endpoint = "save_roles")]
async fn save_roles(
    id: PersonId,
    based_on: Option<String>,
    everywhere: Option<Role>,
    #[server(default)] grants: Vec<Grant>,
) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let based_on: Option<Roles> = based_on.as_deref().map(serde_json::from_str).transpose().map_err(Failure::invalid)?;
    visit.accounts().set_roles(&visit.caller, &id, &roles(everywhere, grants), based_on.as_ref()).await?;
    Ok(Done::notice("Saved.").then_go(format!("/people/{id}")))
}

#[server(prefix = "/ui", endpoint = "save_details")]
async fn save_details(id: PersonId, name: String, email: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.accounts().set_details(&visit.caller, &id, &name, &email).await?;
    Ok(Done::notice("Changed.").then_go(if id == visit.person.id { "/account".to_owned() } else { format!("/people/{id}") }))
}

#[server(prefix = "/ui", endpoint = "remove_person")]
async fn remove_person(id: PersonId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.accounts().remove_person(&visit.caller, &id).await?;
    Ok(Done::notice("Removed, with their tokens and standing approvals.").then_go("/people"))
}
