//! People, their roles and their credentials.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CredentialId, PersonId, ProjectId, Time};

/// What a person may do. Each role holds the ones before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Reads policies, asks and the history.
    Viewer,
    /// Also answers asks, steers sessions and makes tokens for their own agents.
    Approver,
    /// Also changes policies, settings and people.
    Owner,
}

impl Role {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Approver => "approver",
            Self::Owner => "owner",
        }
    }
}

/// A person's roles. In a project, the higher of the two counts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    /// The role in every project. Only such an owner adds projects and manages people.
    pub everywhere: Option<Role>,
    pub projects: BTreeMap<ProjectId, Role>,
}

impl Roles {
    pub fn in_project(&self, project: &ProjectId) -> Option<Role> {
        // The baseline holds in every project, so anyone may read it.
        let here = if project.is_baseline() { Some(Role::Viewer) } else { self.projects.get(project).copied() };
        self.everywhere.max(here)
    }

    /// Whether they may run agents in the project, or with `None` in one that has yet to be made. Anyone who may run them
    /// somewhere may run them in the catch-all, or they could not work in a new directory.
    pub fn may_run_agents(&self, project: Option<&ProjectId>) -> bool {
        let role = match project {
            Some(project) if project.is_catch_all() => self.highest(),
            Some(project) => self.in_project(project),
            None => self.everywhere,
        };
        role >= Some(Role::Approver)
    }

    /// The highest role that they have in any project.
    pub fn highest(&self) -> Option<Role> {
        self.everywhere.max(self.projects.values().max().copied())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Person {
    pub id: PersonId,
    /// Unique, and what the log calls them.
    pub name: String,
    /// What they sign in with, by password or OpenID Connect.
    pub email: Option<String>,
    pub roles: Roles,
    pub has_password: bool,
    /// They are bound to an account at the identity provider.
    #[serde(default)]
    pub has_single_sign_on: bool,
    /// They have a way to sign in, a browser or a token. Otherwise they have yet to use their invitation.
    #[serde(default)]
    pub has_joined: bool,
}

impl Person {
    /// A person who has never signed in.
    pub const fn new(id: PersonId, name: String, email: Option<String>, roles: Roles) -> Self {
        Self { id, name, email, roles, has_password: false, has_single_sign_on: false, has_joined: false }
    }
}

#[cfg(feature = "server")]
crate::from_row!(Person { id, name, email, roles, has_password as i64, has_single_sign_on as i64, has_joined as i64 });

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewPerson {
    pub name: String,
    pub email: String,
    pub roles: Roles,
}

/// A new person, and the one-time link that lets them in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Invitation {
    pub person: Person,
    pub link: String,
}

/// A password, exchanged for a personal token.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub email: String,
    pub password: String,
    /// What to call the token.
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum CredentialKind {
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
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Pipe {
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
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Credential {
    pub id: CredentialId,
    pub kind: CredentialKind,
    pub name: String,
    pub person_id: PersonId,
    pub person: String,
    pub project_id: Option<ProjectId>,
    pub pipe: Pipe,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    /// It may be a minute behind.
    pub last_used_at: Option<Time>,
    /// For an agent token: the host that it was made for, or last called from.
    #[serde(default)]
    pub machine: Option<String>,
}

#[cfg(feature = "server")]
crate::from_row!(Credential {
    id,
    kind,
    name,
    person_id,
    person,
    project_id,
    pipe,
    created_at,
    expires_at,
    last_used_at,
    machine
});

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    #[serde(default)]
    pub pipe: Pipe,
}

/// A token for one agent in every directory of a machine.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewMachineToken {
    /// The agent's name.
    pub name: String,
    #[serde(default)]
    pub pipe: Pipe,
    pub host: String,
    /// The version of Sayso on the machine.
    pub version: Option<String>,
}

/// One person's agents on one host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Machine {
    pub person_id: PersonId,
    pub person: String,
    pub host: String,
    pub agents: Vec<String>,
    /// The version of Sayso that it last reported.
    pub version: Option<String>,
    pub last_seen_at: Time,
    /// An agent token of that person's was made for this host or last called from it, and still works.
    pub has_tokens: bool,
}

/// A new token. Only its hash is kept, so this is the one time that it is seen.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Issued {
    pub id: CredentialId,
    pub token: String,
}
