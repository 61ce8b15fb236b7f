//! Which server a command talks to, as whom, and about which project.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use sayso_machine::agents::protect_settings;
use sayso_machine::client::{Api, ApiError, Config, FirstSight, Stored, StoredLogin, server_url, variable};
use sayso_machine::project::{Checkout, real_directory};
use sayso_model::{Items, Person, Project};

use super::local::Data;

#[derive(Debug, thiserror::Error)]
#[error(
    "no server has run with the data in {}. Run `sayso install` or `sayso serve`, name its directory with --data, \
     or join a team's with `sayso login URL`",
    .0.display()
)]
pub(super) struct NoServer(PathBuf);

#[derive(Clone, clap::Args)]
pub(super) struct Access {
    /// The project's name or id, if it is not the one that this directory is registered as
    #[arg(long, value_name = "NAME")]
    pub(super) project: Option<String>,
    #[command(flatten)]
    pub(super) data: Data,
}

impl Access {
    /// A client that acts as a person: by `SAYSO_TOKEN`, else by `sayso login`, else as the local server's owner.
    pub(super) fn person(&self) -> anyhow::Result<Api> {
        let (url, token) = self.server()?;
        Ok(Api::new(url, token.map_or_else(|| self.data.owner_token(), Ok)?))
    }

    /// The address of the server that [`Self::person`] talks to.
    pub(super) fn url(&self) -> anyhow::Result<String> {
        Ok(self.server()?.0)
    }

    /// The server's address and the token for it. The local server has no stored token.
    fn server(&self) -> anyhow::Result<(String, Option<String>)> {
        let wanted = variable("SAYSO_URL").map(|url| server_url(&url).context("SAYSO_URL")).transpose()?;
        let login = StoredLogin::read(&StoredLogin::path()?)?;
        if let Some(token) = variable("SAYSO_TOKEN") {
            let url = wanted.or(login.map(|login| login.url)).or_else(|| self.local_url());
            return Ok((url.context("SAYSO_TOKEN is set, but SAYSO_URL is not")?, Some(token)));
        }
        // A token is only ever sent to the server that issued it.
        let fits = |url: &str| wanted.as_deref().is_none_or(|wanted| wanted == url);
        if let Some(login) = login.filter(|login| fits(&login.url)) {
            return Ok((login.url, Some(login.token)));
        }
        match (self.local_url().filter(|url| fits(url)), &wanted) {
            (Some(url), _) => Ok((url, None)),
            (None, Some(url)) => bail!("no token for {url}. Set SAYSO_TOKEN, or run `sayso login {url}`"),
            (None, None) => bail!(NoServer(self.data.dir())),
        }
    }

    /// For a command that runs for hours: makes a request, with a new token if the local server's has expired.
    pub(super) fn renewing<T>(
        &self,
        api: &mut Api,
        request: impl Fn(&Api) -> Result<T, ApiError>,
    ) -> anyhow::Result<T> {
        match request(api) {
            Err(error) if error.status() == Some(401) => {
                *api = self.person()?;
                Ok(request(api)?)
            }
            answer => Ok(answer?),
        }
    }

    /// The project that `--project` names, if it was given.
    pub(super) fn named_project(&self, api: &Api) -> anyhow::Result<Option<Project>> {
        let Some(name) = &self.project else { return Ok(None) };
        let projects = projects(api)?;
        let names: Vec<_> = projects.iter().map(|project| project.name.as_str()).collect();
        let missing = || {
            let (url, names) = (api.url(), if names.is_empty() { "none".to_owned() } else { names.join(", ") });
            format!("no project \"{name}\" at {url}. It has: {names}. `sayso project add --project NAME` makes one")
        };
        Ok(Some(find(&projects, name).with_context(missing)?.clone()))
    }

    /// The project that `--project` names, else the one that judges the checkout's calls.
    pub(super) fn project(&self, api: &Api, checkout: &Checkout) -> anyhow::Result<Project> {
        if let Some(project) = self.named_project(api)? {
            return Ok(project);
        }
        let (config, projects) = (Config::load()?, projects(api)?);
        let found = match config.registration(checkout) {
            Some(registration) => projects.iter().find(|project| Some(&project.id) == registration.id.as_ref()),
            None => {
                let catch_all = projects.iter().find(|project| project.catch_all && config.everywhere.is_some());
                owner_of(&projects, &FirstSight::of(&checkout.root, &Config::path()?)?.origin).or(catch_all)
            }
        };
        found.cloned().with_context(|| {
            let root = checkout.root.display();
            format!("{root} is not a project at {}. Run `sayso project add`, or name one with --project", api.url())
        })
    }

    /// Like [`Self::project`], for a change of policy. The catch-all's policy covers many directories, so it must be
    /// named.
    pub(super) fn project_to_change(&self, api: &Api, checkout: &Checkout) -> anyhow::Result<Project> {
        let project = self.project(api, checkout)?;
        ensure!(
            !project.catch_all || self.project.is_some(),
            "{} has no project of its own. Run `sayso project add` to give it one, or add --project {} to change the \
             policy of every such directory",
            checkout.root.display(),
            project.id
        );
        Ok(project)
    }

    /// Whether nothing points this command at a server other than the one on this machine.
    pub(super) fn is_for_local_server(&self) -> anyhow::Result<bool> {
        let has_login = StoredLogin::read(&StoredLogin::path()?)?.is_some();
        Ok(!has_login && variable("SAYSO_URL").is_none() && variable("SAYSO_TOKEN").is_none())
    }

    /// Whether that is the server whose data is on this machine.
    pub(super) fn is_local(&self, api: &Api) -> bool {
        self.local_url().as_deref() == Some(api.url())
    }

    fn local_url(&self) -> Option<String> {
        server_url(&self.data.server_url()?).ok()
    }
}

/// What kind of caller the server takes a token for.
#[derive(PartialEq, Eq)]
pub(super) enum Holder {
    Person(String),
    Agent,
    Nobody,
}

impl Holder {
    /// Probes the token without logging a decision: the server recognises an agent token, and refuses it this route.
    pub(super) fn of(api: &Api) -> Result<Self, ApiError> {
        match api.get::<Person>("/me") {
            Ok(person) => Ok(Self::Person(person.name)),
            Err(error) if error.status() == Some(403) => Ok(Self::Agent),
            Err(error) if error.status() == Some(401) => Ok(Self::Nobody),
            Err(error) => Err(error),
        }
    }
}

/// The checkout that the command was run in.
pub(super) fn here() -> anyhow::Result<Checkout> {
    checkout_at(Path::new("."))
}

/// The registered project that holds a directory, else the git worktree that does, else the directory itself.
pub(super) fn checkout_at(directory: &Path) -> anyhow::Result<Checkout> {
    let (config, directory) = (Config::load()?, real_directory(directory)?);
    let mut checkout = match config.checkouts_around(&directory).into_iter().next() {
        Some(registered) => registered,
        None => Checkout::at(FirstSight::of(&directory, &Config::path()?)?.root),
    };
    protect_settings(&mut checkout, &config);
    Ok(checkout)
}

/// Every project, including the archived ones, which still own their checkouts and names.
pub(super) fn projects(api: &Api) -> Result<Vec<Project>, ApiError> {
    Ok(api.get::<Items<Project>>("/projects?archived=true")?.items)
}

/// The project with that id, else with that name.
pub(super) fn find<'a>(projects: &'a [Project], name: &str) -> Option<&'a Project> {
    let by_name = || projects.iter().find(|project| project.name == name);
    projects.iter().find(|project| *project.id == *name).or_else(by_name)
}

/// The project that the checkouts of that origin belong to.
pub(super) fn owner_of<'a>(projects: &'a [Project], origin: &str) -> Option<&'a Project> {
    projects.iter().find(|project| project.origins.iter().any(|own| own == origin))
}
