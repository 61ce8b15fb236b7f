//! Who may read a call. That goes by roles in its project, except in the catch-all, where it belongs to its person.

use serde::{Deserialize, Serialize};

use super::{Ask, Entry, Person, PersonId, ProjectId, Reach, Role, Session, Standing, Time};

/// What the rights to a call depend on. Its ask, its result and its session have the same readership.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Readership {
    pub project: ProjectId,
    /// The person whose agent made the call, if that is known.
    pub person: Option<PersonId>,
    /// On a team's server, only that person may read it.
    pub is_private: bool,
}

impl Readership {
    /// `is_shared` says that the catch-all was open to the team when the call was made. Whatever lacks that mark there
    /// is private, including all that version 0.2.0 stored.
    pub fn new(project: &ProjectId, person: Option<&PersonId>, is_shared: bool) -> Self {
        Self { project: project.clone(), person: person.cloned(), is_private: project.is_catch_all() && !is_shared }
    }

    /// Everyone with a role in the project.
    pub fn of_project(project: &ProjectId) -> Self {
        Self::new(project, None, true)
    }

    /// Whether that person reads and answers the call whatever their roles.
    pub fn belongs_to(&self, person: &PersonId) -> bool {
        (self.is_private || self.project.is_catch_all()) && self.person.as_ref() == Some(person)
    }
}

impl Person {
    /// Their role over a call that the server has shown them.
    pub fn role_over(&self, readership: &Readership) -> Option<Role> {
        self.roles.in_project(&readership.project).max(readership.belongs_to(&self.id).then_some(Role::Approver))
    }
}

impl Entry {
    pub fn readership(&self) -> Readership {
        Readership::new(&self.project_id, self.context.person_id.as_ref(), self.context.shared)
    }
}

impl Ask {
    pub fn readership(&self) -> Readership {
        Readership::new(&self.project_id, self.person_id.as_ref(), self.shared)
    }
}

impl Session {
    pub fn readership(&self) -> Readership {
        Readership::new(&self.project_id, self.person_id.as_ref(), self.shared)
    }
}

impl Standing {
    /// A rule tells much about the call that it was made for.
    pub fn readership(&self) -> Readership {
        let person =
            if self.reach == Reach::Person { self.person_id.clone() } else { Some(self.created_by_id.clone()) };
        Readership { project: self.project_id.clone(), person, is_private: self.private }
    }
}

/// Who reads the calls that are made from now on in directories that no project owns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Privacy {
    /// The server is one person's: nobody has been invited, and only `owner` runs agents in such directories.
    Alone,
    /// Only the person whose agent made the call.
    Private,
    /// That person, and everyone with a role in the catch-all.
    Shared,
}

impl Privacy {
    /// Who can read what, for the person whose agents make the calls.
    pub const fn in_words(self) -> &'static str {
        match self {
            Self::Alone => {
                "Only you use this server. If you invite people, they read the calls of the projects where you give them \
                 a role, and your calls in other directories stay yours."
            }
            Self::Private => {
                "Calls in a project's checkout are read by everyone with a role in that project. Calls in any other \
                 directory are read and answered only by you, and the bodies of files are not kept. Owners see how many \
                 there are, and their git remotes."
            }
            Self::Shared => {
                "Calls in a project's checkout are read by everyone with a role in that project. An owner has opened \
                 every other directory to the team too: everyone with a role in the catch-all reads those calls, with \
                 the text that they write to files."
            }
        }
    }
}

/// How the calls of a token's person are treated at this moment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Status {
    /// The name of the token's person.
    pub person: String,
    pub privacy: Privacy,
    /// The names of the projects that are only watched, among those that the token can reach.
    pub watching: Vec<String>,
    pub away_until: Option<Time>,
}

/// How many calls one person's agents have made in directories that no project owns.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct CallCount {
    pub person: String,
    pub calls: usize,
    pub asked: usize,
    pub denied: usize,
}
