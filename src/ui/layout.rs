//! What surrounds a page: the menu, the state of the connection, and a project's tabs.

use leptos::prelude::*;
use sayso_model::{Person, Project, Role};
use sayso_policy::visible;

use super::attention::WaitingCount;
use super::live::{Listing, Live};
use super::parts::{Notice, PageHeader, Tone};
use crate::assets;

/// An entry of the menu.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Section {
    Inbox,
    History,
    Sessions,
    Standing,
    Projects,
    Baseline,
    Machines,
    People,
    Account,
}

/// Each entry's address, label and icon, as a path on a 16 by 16 grid.
const MENU: [(Section, &str, &str, &str); 9] = [
    (Section::Inbox, "/", "Inbox", "M2 9l1.7-6h8.6L14 9v4H2zM2 9h3.5l1 1.7h3l1-1.7H14"),
    (Section::History, "/history", "History", "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 4.8V8l2.2 1.5"),
    (Section::Sessions, "/sessions", "Sessions", "M2 3h12v10H2zM4.8 6.2l2 1.8-2 1.8M8.5 10h2.7"),
    (Section::Standing, "/standing", "Standing", "M8 2l5 1.8V8c0 3-2.2 5-5 6-2.8-1-5-3-5-6V3.8zM6 8l1.5 1.5L10.2 6.5"),
    (Section::Projects, "/projects", "Projects", "M2 3.5h4.2L7.7 5H14v7.5H2z"),
    (Section::Baseline, "/projects/baseline/policy", "Baseline", "M8 2.5l6 3-6 3-6-3zM2 8.3l6 3 6-3M2 11l6 3 6-3"),
    (Section::Machines, "/machines", "Machines", "M3 3.5h10V11H3zM1.5 13h13"),
    (
        Section::People,
        "/people",
        "People",
        "M6 3a2.2 2.2 0 1 0 0 4.4A2.2 2.2 0 0 0 6 3zM1.8 13c.4-4.4 8-4.4 8.4 0M10.5 3.2c2 .7 2 3.3 0 4M12 10c1.3.5 2 1.5 2.2 3",
    ),
    (
        Section::Account,
        "/account",
        "Account",
        "M8 2.5a2.6 2.6 0 1 0 0 5.2 2.6 2.6 0 0 0 0-5.2zM3 13.5c.5-4.6 9.5-4.6 10 0",
    ),
];

/// A phone's menu has no room for these, so the pages of Projects and Account link to them.
const DESK_ONLY: [Section; 3] = [Section::Baseline, Section::Machines, Section::People];

#[component]
pub(super) fn Frame(person: Person, section: Option<Section>, banner: Listing, children: Children) -> impl IntoView {
    let manages_people = person.roles.everywhere == Some(Role::Owner);
    let entries = MENU.into_iter().filter(|(entry, ..)| *entry != Section::People || manages_people);
    let links = entries.map(|(entry, href, label, icon)| {
        view! {
            <a href=href aria-current=(Some(entry) == section).then_some("page") data-desk-only=DESK_ONLY.contains(&entry)>
                <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=icon /></svg>
                {label}
                {(entry == Section::Inbox).then(|| view! { <WaitingCount reader=person.id.clone() /> })}
            </a>
        }
        .into_any()
    });
    let links = links.collect_view();
    view! {
        <div class="frame">
            <header class="sidebar">
                <a class="button skip" href="#main">"Skip to the content"</a>
                <Brand />
                <nav class="menu" aria-label="Main">{links}</nav>
                <p class="connection" id="connection"><span data-when="live">"Live"</span><span data-when="lost">"Offline"</span></p>
            </header>
            <main class="content stack" id="main" tabindex="-1"><WithoutWasm /><div class="banner"><Live listing=banner /></div>{children()}</main>
        </div>
        <p class="offline" role="alert" data-when="lost">"Connection lost, so this page may be out of date. Retrying…"</p>
        <p class="offline" role="alert" data-when="signed-out">
            <span>"You are signed out. Your draft is still here: "<a href="/signin" target="_blank">"sign in in a new tab"</a>", then save it."</span>
        </p>
    }
    .into_any()
}

/// Shown if the binary has no wasm, or the browser cannot run it.
#[component]
fn WithoutWasm() -> impl IntoView {
    let remedy = if assets::has_wasm() {
        "This browser did not load Sayso’s WebAssembly. Allow it, then reload.".into_any()
    } else {
        view! { "This Sayso was built without WebAssembly. To get the rest, install it with "<code>"scripts/install"</code>"." }.into_any()
    };
    view! {
        <p class="notice text-sm wasm-absent" data-tone="plain">
            "Forms work and new asks appear, but keys, notifications and live pages are off. "{remedy}
        </p>
    }
    .into_any()
}

#[component]
fn Brand() -> impl IntoView {
    view! { <a class="brand" href="/"><img src=assets::url("icon.svg") alt="" width="22" height="22" />"Sayso"</a> }
        .into_any()
}

#[component]
pub(super) fn Standalone(heading: String, children: Children) -> impl IntoView {
    view! {
        <main class="standalone">
            <Brand />
            <div class="panel stack p-6">
                <h1>{heading}</h1>
                {children()}
            </div>
        </main>
    }
    .into_any()
}

/// A page of a project.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum ProjectTab {
    Overview,
    Agents,
    Policy,
    Suggestions,
    Settings,
}

/// The project's name and its tabs. Children go beside the name.
#[component]
pub(super) fn ProjectHeader(
    project: Project,
    tab: ProjectTab,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let id = &project.id;
    let mut tabs = vec![
        (Some(ProjectTab::Overview), format!("/projects/{id}"), "Overview"),
        (Some(ProjectTab::Policy), format!("/projects/{id}/policy"), "Policy"),
        (Some(ProjectTab::Suggestions), format!("/projects/{id}/suggestions"), "Suggestions"),
        (Some(ProjectTab::Agents), format!("/projects/{id}/agents"), "Agents"),
        (None, format!("/history?project={id}"), "History"),
    ];
    if project.role == Role::Owner {
        tabs.push((Some(ProjectTab::Settings), format!("/projects/{id}/settings"), "Settings"));
    }
    let links = tabs.into_iter().map(|(entry, href, label)| {
        view! { <a href=href aria-current=(entry == Some(tab)).then_some("page")>{label}</a> }
    });
    let links = links.collect_view();
    let title = visible(&project.name).into_owned();
    view! {
        <div class="flex flex-col gap-2">
            <PageHeader title>{children.map(|children| children())}</PageHeader>
            <nav class="tabs" aria-label="Project">{links}</nav>
            {project.archived_at.is_some().then(|| view! { <Notice tone=Tone::Ask>"This project is archived, so it takes no calls."</Notice> })}
        </div>
    }
    .into_any()
}
