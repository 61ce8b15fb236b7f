//! Registers a directory with a project, and stores the agent tokens of a directory or of the whole machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use sayso_machine::client::{Api, Config, Installation, Registration};
use sayso_machine::project::{Checkout, Origin, host_name, real_path};
use sayso_model::{Issued, NewMachineToken, NewOrigin, NewToken, Pipe, Project, ProjectId, ProjectSetup};

use super::access::{Access, Holder, find, owner_of, projects};
use super::arguments::RECOMMENDED;
use super::output::warn;

/// The project that a checkout is to be registered as.
pub(super) enum Destination {
    Existing(Project),
    /// A project to create, with this name.
    New(String),
}

/// What a token is for.
#[derive(Clone)]
pub(super) enum Scope {
    /// A registered directory. Its project is unknown if an agent token is all that there is.
    Directory(PathBuf, Option<ProjectId>),
    Machine,
}

impl Scope {
    pub(super) fn of(checkout: &Checkout, project: &Project) -> Self {
        Self::Directory(checkout.lasting_root(), Some(project.id.clone()))
    }

    fn take_from(&self, config: &mut Config) -> Option<Registration> {
        match self {
            Self::Directory(root, _) => config.projects.remove(root),
            Self::Machine => config.everywhere.take(),
        }
    }

    fn issue(&self, api: &Api, agent: &str, pipe: Pipe) -> anyhow::Result<Installation> {
        let name = agent.to_owned();
        let issued = match self {
            Self::Directory(_, project) => {
                let project = project.as_ref().context("the directory has no project")?;
                api.post(&format!("/projects/{project}/tokens"), &NewToken { name, pipe })
            }
            Self::Machine => {
                let version = Some(env!("CARGO_PKG_VERSION").to_owned());
                api.post("/machine-tokens", &NewMachineToken { name, pipe, host: host_name(), version })
            }
        };
        let Issued { id, token } = issued.context("cannot make a token for the agent")?;
        Ok(Installation { token, id: Some(id), pipe })
    }
}

impl Access {
    /// The project that `--project` names, else the one that the checkout is registered as, else the one that owns
    /// its remote, else one of its folder's name.
    pub(super) fn destination(&self, api: &Api, checkout: &Checkout) -> anyhow::Result<Destination> {
        if let Some(project) = self.named_project(api)? {
            return Ok(Destination::Existing(project));
        }
        let (config, projects) = (Config::load()?, projects(api)?);
        let (root, origin) = (checkout.lasting_root(), Origin::of(checkout));
        let registered = config.projects.get(&root).and_then(|registration| registration.id.as_ref());
        let current = projects.iter().find(|project| Some(&project.id) == registered);
        Ok(match current.or_else(|| owner_of(&projects, &origin.to_string())) {
            Some(project) => Destination::Existing(project.clone()),
            None => by_folder_name(&root, &origin, &projects, &config),
        })
    }

    /// Finds or makes the checkout's project, and remembers it.
    pub(super) fn register(&self, api: &Api, checkout: &Checkout) -> anyhow::Result<Project> {
        self.register_as(api, checkout, self.destination(api, checkout)?, None)
    }

    /// Registers the checkout with that project. A new project starts with the policy `starter`.
    pub(super) fn register_as(
        &self,
        api: &Api,
        checkout: &Checkout,
        destination: Destination,
        starter: Option<&str>,
    ) -> anyhow::Result<Project> {
        let config = Config::load()?;
        let project = match destination {
            Destination::Existing(project) => project,
            Destination::New(name) => {
                // A directory that was under the catch-all must not get a new project that allows everything.
                let starter = starter.or(config.everywhere.as_ref().map(|_| RECOMMENDED)).map(str::to_owned);
                api.post("/projects", &ProjectSetup { name, starter, origin: None })
                    .context("cannot add the project")?
            }
        };
        let scope = Scope::of(checkout, &project);
        let before = config.projects.get(&checkout.lasting_root());
        let is_same = before.is_some_and(|before| before.id.as_ref() == Some(&project.id));
        // A remote that changed after the registration is not claimed, since an agent may have changed it.
        if !is_same || project.origins.is_empty() {
            claim(api, &project, checkout);
        }

        // Agents that were gated stay gated when their directory moves to another project or server.
        let mut moved = BTreeMap::new();
        if let Some(before) = before.filter(|_| !is_same) {
            for (agent, installation) in &before.agents {
                moved.insert(agent.clone(), scope.issue(api, agent, installation.pipe)?);
            }
            warn(format!("{} belonged to another project, at {}", checkout.lasting_root().display(), before.url))?;
        }
        self.remember(api, &scope, moved)?;
        Ok(project)
    }

    /// An agent token for the checkout's project, made and stored on first use.
    pub(super) fn agent(&self, checkout: &Checkout, name: &str) -> anyhow::Result<(Api, ProjectId)> {
        let api = self.person()?;
        if Holder::of(&api)? == Holder::Agent {
            let registered = Config::load()?.registration(checkout).and_then(|registration| registration.id.clone());
            let project = self.project.clone().map(ProjectId::from).or(registered);
            let project = project.context("SAYSO_TOKEN is an agent token, so give its project's id with --project")?;
            return Ok((api, project));
        }
        let project = self.register(&api, checkout)?;
        let token = self.install(&api, &Scope::of(checkout, &project), name, None)?;
        Ok((Api::new(api.url(), token), project.id))
    }

    /// Stores a token for that agent, unless the one it has still works. Returns the token.
    pub(super) fn install(&self, api: &Api, scope: &Scope, agent: &str, pipe: Option<Pipe>) -> anyhow::Result<String> {
        let before = scope.take_from(&mut Config::load()?);
        // A token is only ever sent to the server that issued it.
        let old = before.filter(|before| before.url == api.url()).and_then(|mut before| before.agents.remove(agent));
        let pipe = pipe.or(old.as_ref().map(|old| old.pipe)).unwrap_or_default();
        if let Some(old) = old.as_ref().filter(|old| old.pipe == pipe)
            && Holder::of(&Api::new(api.url(), &old.token))? == Holder::Agent
        {
            return Ok(old.token.clone());
        }
        let new = scope.issue(api, agent, pipe)?;
        let token = new.token.clone();
        self.remember(api, scope, [(agent.to_owned(), new)].into())?;
        if let Some(id) = old.and_then(|old| old.id) {
            // A failure is expected: the old token was usually replaced because it had been revoked.
            let _ = api.delete(&format!("/tokens/{id}"));
        }
        Ok(token)
    }

    /// Stores the agent token that `api` holds, for a machine where no person is signed in.
    pub(super) fn adopt(&self, api: &Api, scope: &Scope, agent: &str) -> anyhow::Result<()> {
        let installation = Installation { token: api.token().to_owned(), id: None, pipe: Pipe::default() };
        self.remember(api, scope, [(agent.to_owned(), installation)].into())
    }

    /// Records the scope's server, and adds these tokens to those that it has.
    fn remember(&self, api: &Api, scope: &Scope, tokens: BTreeMap<String, Installation>) -> anyhow::Result<()> {
        let directory = real_path(&std::path::absolute(self.data.dir())?);
        let data = self.is_local(api).then_some(directory);
        Config::update(|config| {
            let (known_data, mut agents) =
                scope.take_from(config).map(|old| (old.data, old.agents)).unwrap_or_default();
            agents.extend(tokens);
            let registration = Registration { url: api.url().to_owned(), id: None, data: data.or(known_data), agents };
            match scope.clone() {
                Scope::Directory(root, id) => config.projects.insert(root, Registration { id, ..registration }),
                Scope::Machine => config.everywhere.replace(registration),
            };
        })
    }
}

/// Claims the checkout's remote for the project, so that other clones join the same project.
pub(super) fn claim(api: &Api, project: &Project, checkout: &Checkout) {
    if !project.catch_all {
        // This is refused if another project owns the origin, or if the person is no owner. The checkout itself is
        // registered all the same.
        let origin = NewOrigin { origin: Origin::of(checkout).to_string() };
        let _ = api.submit(&format!("/projects/{}/origins", project.id), &origin);
    }
}

/// The project named after the folder. The name gets a number if that project belongs to another repository.
fn by_folder_name(root: &Path, origin: &Origin, projects: &[Project], config: &Config) -> Destination {
    let is_another = |project: &Project| {
        let mut registered = config.projects.iter().filter(|(_, other)| other.id.as_ref() == Some(&project.id));
        let has_other_remote = project.origins.iter().any(|other| Origin::names_a_remote(other));
        project.catch_all
            || registered.any(|(other, _)| other.exists())
            || (matches!(origin, Origin::Remote(_)) && has_other_remote)
    };
    let base = root.file_name().map_or("project".into(), |name| name.to_string_lossy());
    let mut name = base.to_string();
    for number in 2.. {
        match find(projects, &name) {
            Some(project) if is_another(project) => name = format!("{base}-{number}"),
            Some(project) => return Destination::Existing(project.clone()),
            None => break,
        }
    }
    Destination::New(name)
}
