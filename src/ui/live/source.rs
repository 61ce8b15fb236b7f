//! Every live list: when it changes, how its rows are ordered, and which page draws them.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sayso_model::{Event, PersonId, ProjectId};
use sayso_policy::Code;
use serde::{Deserialize, Serialize};

use super::row::{Order, Row};
use crate::ui::Failure;
use crate::ui::inbox::Whose;

/// It displays as the name that the style sheet knows it by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum Source {
    /// What every page says above its heading.
    Banner,
    /// What an empty inbox shows.
    Guide,
    LatestDecisions,
    Missed(Whose),
    Losses(Whose),
    /// The rows that a query string selects.
    History(String),
    Chart(String),
    Decision(i64),
    /// The sessions that have those words.
    Sessions(String),
    /// One session's state and buttons.
    Session(ProjectId, String),
    SessionCalls(ProjectId, String),
    Standing,
    Projects,
    /// The checkouts that have fallen to the catch-all project.
    Unclaimed,
    Suggestions(ProjectId),
    Revisions(ProjectId, Option<i64>),
    LocalFiles(ProjectId),
    /// The baseline's records.
    Records,
    AgentTokens(ProjectId),
    OwnBrowsers,
    OwnTokens,
    OwnDevices,
    /// How notices to a project's webhook have succeeded or failed.
    Deliveries(ProjectId),
    CredentialsOf(PersonId),
    People,
    Machines,
    /// The projects that are only watched, each with the calls that the gate would have stopped.
    Watched,
}

impl Source {
    /// Whether the event may have changed its rows.
    pub(super) fn follows(&self, event: &Event, is_empty: bool) -> bool {
        match self {
            Self::Standing | Self::Revisions(..) | Self::Records | Self::OwnBrowsers | Self::People => {
                matches!(event, Event::Changed)
            }
            // Studying the log is too slow to repeat at every call, and only answers affect it.
            Self::Suggestions(_) | Self::Decision(_) => matches!(event, Event::Changed | Event::Settled(_)),
            // The calls of watched projects are slow to list too, so they wait for the timer.
            Self::Losses(_) | Self::Banner | Self::Watched => matches!(event, Event::Changed),
            Self::Missed(_) => match event {
                Event::Settled(settled) => settled.code == Code::Timeout || !is_empty,
                // A new ask for the same call takes a missed one's place.
                Event::Asked(_) => !is_empty,
                _ => !matches!(event, Event::Logged),
            },
            _ => true,
        }
    }

    pub(super) const fn order(&self) -> Order {
        match self {
            Self::LatestDecisions | Self::History(_) | Self::SessionCalls(..) | Self::Revisions(..) => Order::Served,
            Self::Banner | Self::Watched => Order::Served,
            _ => Order::Arrived,
        }
    }

    /// The page is sent without it, so that the rest need not wait for the counting.
    pub(super) const fn is_deferred(&self) -> bool {
        matches!(self, Self::Chart(_))
    }

    /// What covers the buttons of a row that is gone.
    pub(super) const fn when_gone(&self) -> &'static str {
        match self {
            Self::Standing => "No longer in force",
            Self::Suggestions(_) => "No longer suggested",
            Self::Missed(_) => "No longer listed",
            Self::Losses(_) => "Dismissed",
            Self::Banner | Self::Watched => "Done",
            Self::Records => "Removed",
            Self::OwnDevices => "Turned off",
            Self::Unclaimed => "In a project",
            Self::AgentTokens(_) | Self::OwnBrowsers | Self::OwnTokens | Self::CredentialsOf(_) => "Revoked",
            _ => "Gone",
        }
    }

    #[cfg(feature = "ssr")]
    pub(super) async fn rows(&self, visit: &crate::ui::Visit) -> Result<Vec<Row>, Failure> {
        use crate::ui::{
            banner, credentials, devices, editor, history, inbox, machines, people, projects, sessions, standing,
            suggestions, watch,
        };

        match self {
            Self::Banner => banner::rows(visit).await,
            Self::Watched => watch::rows(visit).await,
            Self::Guide => inbox::guide(visit).await,
            Self::LatestDecisions => inbox::latest_decisions(visit).await,
            Self::Missed(whose) => inbox::missed_rows(visit, *whose).await,
            Self::Losses(whose) => inbox::loss_rows(visit, *whose).await,
            Self::History(query) => history::rows(visit, query).await,
            Self::Chart(query) => history::chart(visit, query).await,
            Self::Decision(id) => history::decision(visit, *id).await,
            Self::Sessions(filter) => sessions::rows(visit, filter).await,
            Self::Session(project, id) => sessions::state(visit, project, id).await,
            Self::SessionCalls(project, id) => sessions::calls(visit, project, id).await,
            Self::Standing => standing::rows(visit).await,
            Self::Projects => projects::rows(visit).await,
            Self::Unclaimed => projects::unclaimed(visit).await,
            Self::Suggestions(project) => suggestions::rows(visit, project).await,
            Self::Revisions(project, newest) => editor::revisions(visit, project, *newest).await,
            Self::LocalFiles(project) => editor::local_files(visit, project).await,
            Self::Records => editor::records(visit).await,
            Self::AgentTokens(project) => credentials::of_project(visit, project).await,
            Self::OwnBrowsers => credentials::own_browsers(visit).await,
            Self::OwnTokens => credentials::own_tokens(visit).await,
            Self::OwnDevices => devices::rows(visit).await,
            Self::Deliveries(project) => projects::deliveries(visit, project).await,
            Self::CredentialsOf(person) => credentials::of_person(visit, person).await,
            Self::People => people::rows(visit).await,
            Self::Machines => machines::rows(visit).await,
        }
    }
}

#[server(prefix = "/ui", endpoint = "rows", input = Json)]
pub(super) async fn rows_of(source: Source) -> Result<Vec<Row>, Failure> {
    source.rows(&crate::ui::Visit::current()?).await
}
