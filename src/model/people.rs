//! People, their roles and their credentials.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CredentialId, PersonId, ProjectId, Time};

/// What a person may do. Each role holds the ones before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema, clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// Reads policies, asks and the history.
    Viewer,
    /// Also answers asks, steers sessions and makes tokens for their own agents.
    Approver,
    /// Also changes policies, settings and people.
    Owner,
}

impl Role {
    pub(crate) const fn as_str(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Approver => "approver",
            Self::Owner => "owner",
        }
    }
}

/// A person's roles. In a project, the higher of the two counts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Roles {
    /// The role in every project. Only such an owner adds projects and manages people.
    pub(crate) everywhere: Option<Role>,
    pub(crate) projects: BTreeMap<ProjectId, Role>,
}

impl Roles {
    pub(crate) fn in_project(&self, project: &ProjectId) -> Option<Role> {
        // The baseline holds in every project, so anyone may read it.
        let here = if project.is_baseline() { Some(Role::Viewer) } else { self.projects.get(project).copied() };
        self.everywhere.max(here)
    }

    /// The highest role that they have in any project.
    pub(crate) fn highest(&self) -> Option<Role> {
        self.everywhere.max(self.projects.values().max().copied())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema, sqlx::FromRow))]
pub(crate) struct Person {
    pub(crate) id: PersonId,
    /// Unique, and what the log calls them.
    pub(crate) name: String,
    /// What they sign in with, by password or OpenID Connect.
    pub(crate) email: Option<String>,
    pub(crate) roles: Roles,
    #[cfg_attr(feature = "ssr", sqlx(try_from = "i64"))]
    pub(crate) has_password: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct NewPerson {
    pub(crate) name: String,
    pub(crate) email: String,
    pub(crate) roles: Roles,
}

/// A new person, and the one-time link that lets them in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
pub(crate) struct Invitation {
    pub(crate) person: Person,
    pub(crate) link: String,
}

/// A password, traded for a personal token.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Login {
    pub(crate) email: String,
    pub(crate) password: String,
    /// What to call the token.
    pub(crate) name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum CredentialKind {
    /// Submits calls, and nothing else: one project's or, with no project, those of a whole machine.
    Agent,
    /// Acts as a person, from a script or the command line.
    Personal,
    /// A signed-in browser.
    Browser,
    /// A one-time sign-in link or invitation.
    Link,
}

/// Whether a person sits at the agent's terminal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema, clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Pipe {
    /// Not pipe mode.
    #[default]
    Off,
    /// Pipe mode; an ask still goes to the dashboard.
    Ask,
    /// Pipe mode; an ask is denied at once.
    Deny,
}

/// A credential, without its secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema, sqlx::FromRow))]
pub(crate) struct Credential {
    pub(crate) id: CredentialId,
    pub(crate) kind: CredentialKind,
    pub(crate) name: String,
    pub(crate) person_id: PersonId,
    pub(crate) person: String,
    pub(crate) project_id: Option<ProjectId>,
    pub(crate) pipe: Pipe,
    pub(crate) created_at: Time,
    pub(crate) expires_at: Option<Time>,
    /// It may be a minute behind.
    pub(crate) last_used_at: Option<Time>,
    /// For an agent token: the host that it was made for, or last called from.
    #[serde(default)]
    pub(crate) machine: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct NewToken {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) pipe: Pipe,
}

/// A token for one agent in every directory of a machine.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct NewMachineToken {
    /// The agent's name.
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) pipe: Pipe,
    pub(crate) host: String,
    /// The version of Sayso on the machine.
    pub(crate) version: Option<String>,
}

/// One person's agents on one host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
pub(crate) struct Machine {
    pub(crate) person: String,
    pub(crate) host: String,
    pub(crate) agents: Vec<String>,
    /// The version of Sayso that it last reported.
    pub(crate) version: Option<String>,
    pub(crate) last_seen_at: Time,
}

/// A new token. Only its hash is kept, so this is the one time that it is seen.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "ssr", derive(utoipa::ToSchema))]
pub(crate) struct Issued {
    pub(crate) id: CredentialId,
    pub(crate) token: String,
}
