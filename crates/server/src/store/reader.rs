//! Which rows a person may read, as SQL. Every query that lists calls, or anything that tells of them, takes a [`Reader`].
//!
//! `Caller::role_over` is the same rule for one thing that has been read by its id.

use sayso_model::{Person, PersonId, ProjectId};

use super::sql::{Param, json};
use super::{Dialect, Store};

/// A person who reads, and the part of what they may read that they want.
#[derive(Debug, Clone)]
pub(crate) struct Reader {
    person: PersonId,
    /// The projects where they have a role, or none if that is all of them.
    projects: Option<Vec<ProjectId>>,
    /// Other people's private calls are kept from them.
    is_on_team: bool,
    only_project: Option<ProjectId>,
    only_own: bool,
}

impl Reader {
    pub(crate) fn new(person: &Person, is_on_team: bool) -> Self {
        let projects = person.roles.everywhere.is_none().then(|| person.roles.projects.keys().cloned().collect());
        Self { person: person.id.clone(), projects, is_on_team, only_project: None, only_own: false }
    }

    /// Leaves out every other project, if one is given.
    pub(crate) fn within(self, project: Option<&ProjectId>) -> Self {
        Self { only_project: project.cloned(), ..self }
    }

    /// Leaves out the calls of other people's agents.
    pub(crate) fn of_own_agents(self) -> Self {
        Self { only_own: true, ..self }
    }

    /// Takes in other people's private calls, for a query that only counts them.
    pub(super) fn counting(self) -> Self {
        Self { is_on_team: false, ..self }
    }
}

/// A table's expressions for a row's readership.
pub(super) struct Columns {
    project: String,
    person: String,
    is_shared: String,
}

impl Columns {
    /// For a table with the columns `project_id` and `is_shared`. `table` is its name in the query.
    pub(super) fn of(table: &str, person: &str) -> Self {
        Self {
            project: format!("{table}.project_id"),
            person: person.into(),
            is_shared: format!("{table}.is_shared = 1"),
        }
    }

    pub(super) fn of_log(dialect: Dialect) -> Self {
        // SQLite keeps no statistics, so the `+` keeps it from choosing an index for this condition.
        let project = if dialect == Dialect::Sqlite { "+project_id" } else { "project_id" };
        let field = |key| dialect.json_field("context_json", key);
        let by_name = format!("(SELECT person_id FROM earlier_names WHERE name = {})", field("person"));
        Self {
            project: project.into(),
            person: format!("COALESCE({}, {by_name})", field("person_id")),
            is_shared: format!("{} IS NOT NULL", field("shared")),
        }
    }
}

/// A condition that holds for the rows that a reader may read.
pub(super) struct Readable {
    pub(super) text: String,
    pub(super) values: Vec<String>,
}

impl Readable {
    /// The query's own parameters, and then the condition's.
    pub(super) fn after<'a>(&'a self, own: &[&'a dyn Param]) -> Vec<&'a dyn Param> {
        own.iter().copied().chain(self.values.iter().map(|value| value as &dyn Param)).collect()
    }
}

impl Store {
    /// `taken` is how many parameters the query has of its own.
    pub(super) fn readable(&self, reader: &Reader, columns: &Columns, taken: usize) -> Readable {
        let Columns { project, person, is_shared } = columns;
        let mut values = Vec::new();
        let mut bind = |value: String| {
            values.push(value);
            format!("${}", taken + values.len())
        };
        let in_catch_all = format!("{project} = '{}'", ProjectId::catch_all());
        let mut by_role = Vec::new();
        if let Some(projects) = &reader.projects {
            by_role.push(format!("{project} IN ({})", self.dialect.items_of(&bind(json(projects)))));
        }
        if reader.is_on_team {
            by_role.push(format!("(NOT ({in_catch_all}) OR {is_shared})"));
        }
        let mut all = vec!["1 = 1".to_owned()];
        if !by_role.is_empty() {
            let is_own = format!("{in_catch_all} AND {person} = {}", bind(reader.person.to_string()));
            all.push(format!("(({is_own}) OR ({}))", by_role.join(" AND ")));
        }
        all.extend(reader.only_project.as_ref().map(|only| format!("{project} = {}", bind(only.to_string()))));
        all.extend(reader.only_own.then(|| format!("{person} = {}", bind(reader.person.to_string()))));
        Readable { text: all.join(" AND "), values }
    }
}
