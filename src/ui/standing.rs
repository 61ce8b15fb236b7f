//! The standing approvals in force, and revoking them.

use std::collections::BTreeSet;

use axum::Router;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{ExactRule, Project, ProjectId, Reach, Role, Standing, StandingId, Time};

use super::live::{Listing, Live, Row, Source};
use super::parts::{Badge, Button, Code, Control, Field, Form, LocalTime, PageHeader, Tone, count, shown};
use super::{Done, Failure, Section, Visit, sessions};

const UNUSED_DAYS: i64 = 30;

pub(super) fn routes() -> Router {
    Router::new().route("/standing", get(page))
}

/// Those in force, in each project that the reader sees and that takes calls.
async fn all(visit: &Visit) -> Result<Vec<(Standing, Project)>, Failure> {
    let mut all = Vec::new();
    for project in visit.projects().active(&visit.caller).await? {
        all.extend(visit.gate().standing(&visit.caller, &project.id).await?.into_iter().map(|approval| (approval, project.clone())));
    }
    Ok(all)
}

async fn revocable(visit: &Visit) -> Result<Vec<(Standing, Project)>, Failure> {
    Ok(all(visit).await?.into_iter().filter(|(approval, _)| may_revoke(visit, approval)).collect())
}

fn may_revoke(visit: &Visit, approval: &Standing) -> bool {
    visit.caller.role_over(&approval.readership()) >= Some(Role::Approver)
}

/// The groups that an approval can be revoked with, each as its value in the form and its label. The values sort in
/// the order that they are offered in.
fn groups_of((approval, project): &(Standing, Project)) -> Vec<(String, String)> {
    let is_idle = *approval.last_used_at.as_ref().unwrap_or(&approval.created_at) < Time::in_seconds(-UNUSED_DAYS * 86_400);
    let by_use = [
        is_idle.then(|| ("1 idle".to_owned(), format!("Those not used for {UNUSED_DAYS} days"))),
        (approval.reach == Reach::Project).then(|| ("2 wide".to_owned(), "Those for everyone’s agents".to_owned())),
    ];
    let by_name = [
        (format!("3 by {}", approval.created_by), format!("Those made by {}", shown(&approval.created_by))),
        (format!("4 in {}", project.id), format!("Those in {}", shown(&project.name))),
        ("5 all".to_owned(), "All of them".to_owned()),
    ];
    by_use.into_iter().flatten().chain(by_name).collect()
}

async fn page(visit: Visit) -> Result<Response, Failure> {
    let listing = Listing::read(&visit, Source::Standing).await?;
    let groups: BTreeSet<_> = revocable(&visit).await?.iter().flat_map(groups_of).collect();
    let about = "Rules that answer routine asks for you. They never outrank a deny or ask rule.";
    let body = move || {
        let many = (!groups.is_empty()).then(|| many_form(groups));
        view! { <PageHeader title="Standing approvals" about /><div class="panel"><Live listing /></div>{many} }.into_any()
    };
    Ok(visit.page(Section::Standing, "Standing approvals", body).await)
}

fn many_form(groups: BTreeSet<(String, String)>) -> AnyView {
    let options = groups.into_iter().map(|(value, label)| view! { <option value=value>{label}</option> }).collect_view();
    view! {
        <div class="narrow">
            <Form action=RevokeGroup::PATH inline=true clear=true>
                <Field label="Many at once"><select name="group" autocomplete="off" required><option value="">"Choose which"</option>{options}</select></Field>
                <Button tone=Tone::Deny>"End them"</Button>
            </Form>
        </div>
    }
    .into_any()
}

pub(super) async fn rows(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let rows = all(visit).await?.into_iter().map(|(approval, project)| row(visit, approval, &project)).collect();
    let advice = "Choose “Approve, and stop asking” in the inbox, or accept a project’s suggestion.";
    Ok(Row::or_empty(rows, "No standing approvals", advice))
}

fn row(visit: &Visit, approval: Standing, project: &Project) -> Row {
    let may_revoke = may_revoke(visit, &approval);
    let Standing { id, rule, session_id, expires_at, reach, person, created_by, created_at, uses, last_used_at, .. } = approval;
    let whose = match reach {
        Reach::Own | Reach::Person => Some((Tone::Plain, shown(&format!("{}’s agents", person.as_ref().unwrap_or(&created_by))))),
        Reach::Project => session_id.is_none().then(|| (Tone::Ask, "everyone’s agents".to_owned())),
    };
    let span = match (session_id, expires_at) {
        (Some(session), _) => view! { "For "<a href=sessions::url(&project.id, &session)>{sessions::short_name(&session)}</a> }.into_any(),
        (None, Some(time)) => view! { "Ends "<LocalTime time relative=true /> }.into_any(),
        (None, None) => "Always".into_any(),
    };
    let used = match last_used_at {
        Some(time) => view! { {format!(" · used {}, last ", count(uses as usize, "time"))}<LocalTime time relative=true /> }.into_any(),
        None => " · never used".into_any(),
    };
    let origin = shown(&format!(" · in {} · made by {created_by} ", project.name));
    let content = view! {
        <p>{ExactRule::parse(&rule).map(|_| "Exactly ")}<Code text=label(&rule) />" "{whose.map(|(tone, text)| view! { <Badge tone text /> })}</p>
        <p class="muted text-sm">{span}{origin}<LocalTime time=created_at relative=true />{used}</p>
    };
    let revoke = Control::new("Revoke", RevokeStanding::PATH, &[("project", &project.id), ("id", &id)]).toned(Tone::Deny);
    Row::new(&id, content).with(may_revoke.then_some(revoke))
}

/// A rule as a person reads it: that of an exact call loses its digest.
fn label(rule: &str) -> String {
    ExactRule::parse(rule).map_or(rule, |exact| exact.label).to_owned()
}

fn undo(ids: &[StandingId]) -> Control {
    Control::new("Undo", RestoreStanding::PATH, &[("ids", &Vec::from_iter(ids.iter().map(|id| &**id)).join(" "))])
}

#[server(prefix = "/ui", endpoint = "revoke_standing")]
async fn revoke_standing(project: ProjectId, id: StandingId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let mut others = visit.gate().standing(&visit.caller, &project).await?;
    let revoked = others.extract_if(.., |approval| approval.id == id).last();
    let ids = [id];
    visit.gate().revoke_standing(&visit.caller, &ids).await?;
    let Some(revoked) = revoked else { return Ok(Done::notice("That approval had ended already.")) };
    let remains = match others.iter().any(|other| other.rule == revoked.rule) {
        true => "Another standing approval has the same rule, and still holds.",
        false if others.is_empty() => "It answers no more asks.",
        false => "Such calls ask again, unless another approval covers them.",
    };
    Ok(Done::notice(format!("Revoked `{}`. {remains}", label(&revoked.rule))).undone_by(undo(&ids)))
}

/// `group` is a value of [`groups_of`].
#[server(prefix = "/ui", endpoint = "revoke_standing_group")]
async fn revoke_group(group: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let members = revocable(&visit).await?.into_iter().filter(|member| groups_of(member).iter().any(|(value, _)| *value == group));
    let ids = Vec::from_iter(members.map(|(approval, _)| approval.id));
    if ids.is_empty() {
        return Ok(Done::notice("None of those is in force."));
    }
    let revoked = visit.gate().revoke_standing(&visit.caller, &ids).await?;
    Ok(Done::notice(format!("Revoked {}.", count(revoked, "standing approval"))).undone_by(undo(&ids)))
}

/// `ids` has spaces between them.
#[server(prefix = "/ui", endpoint = "restore_standing")]
async fn restore_standing(ids: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let ids = Vec::from_iter(ids.split_whitespace().map(|id| StandingId::from(id.to_owned())));
    let restored = visit.gate().restore_standing(&visit.caller, &ids).await?;
    let in_force = all(&visit).await?.into_iter().find(|(approval, _)| ids.contains(&approval.id));
    Ok(Done::notice(match in_force {
        Some(_) if restored > 1 => format!("{} are in force again.", count(restored, "standing approval")),
        Some((approval, _)) => format!("`{}` is in force again.", label(&approval.rule)),
        None => "It is too late to undo that.".to_owned(),
    }))
}
