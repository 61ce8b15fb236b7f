//! Whether an agent is gated in the directory where it was started, and by which project of which server.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use sayso_model::ProjectId;

use crate::agents::{Agent, HOOK_PROGRAM, protect_settings};
use crate::client::{Api, Config, FirstSight, Installation, Registration, Stored, server_url, variable};
use crate::gateway::{self, Gateway};
use crate::journal::Journal;
use crate::project::Checkout;

/// How one agent's calls from one directory reach their project.
pub struct Gating {
    /// The server, with the agent's token.
    pub api: Api,
    /// That token, if `sayso install` stored it.
    pub installation: Option<Installation>,
    pub checkout: Checkout,
    /// With a token for the whole machine: the project that the directory is registered as.
    pub project: Option<ProjectId>,
    /// With such a token and no registration: what the server finds the project by.
    pub first_sight: Option<FirstSight>,
    /// Sayso's `config.json`. What the sandbox and undo keep is beside it.
    pub config: PathBuf,
    /// Something that went wrong, but does not stop the call.
    pub warning: Option<String>,
}

impl Gating {
    /// By the configuration that was read from `path`. It writes nothing.
    pub fn find(agent: &Agent, config: &Config, path: &Path, start: &Path) -> anyhow::Result<Option<Self>> {
        let everywhere = config.everywhere.as_ref();
        for checkout in config.checkouts_around(start) {
            let Some(registration) = config.registration(&checkout) else { continue };
            let own = Self::through(registration, agent, checkout.clone());
            // A project's id means nothing to another server.
            let same_server = everywhere.filter(|machine| machine.url == registration.url && registration.id.is_some());
            let machines =
                || Some(Self { project: registration.id.clone(), ..Self::through(same_server?, agent, checkout)? });
            if let Some(gating) = own.or_else(machines) {
                return Ok(Some(gating));
            }
        }
        let Some(machine) = everywhere.filter(|machine| machine.agents.contains_key(agent.name)) else {
            return Ok(None);
        };
        let first_sight = FirstSight::of(start, path)?;
        let gating = Self::through(machine, agent, Checkout::at(first_sight.root.clone()));
        Ok(gating.map(|gating| Self { first_sight: Some(first_sight), ..gating }))
    }

    /// The same for a hook that was given that `--config`, or none. It remembers a directory that is new.
    pub(super) fn for_hook(agent: &Agent, installed: Option<&Path>, start: &Path) -> anyhow::Result<Option<Self>> {
        if installed.is_none()
            && let Some(token) = variable("SAYSO_TOKEN")
        {
            return Self::from_environment(token, start).map(Some);
        }
        let path = installed.map_or_else(Config::path, |path| Ok(std::path::absolute(path)?))?;
        let config = Config::read(&path)?.filter(|config| installed.is_some() || config.gates(agent.name));
        let config = config.with_context(|| {
            let (path, name) = (path.display(), agent.name);
            format!("it is not set up in {path}. Run `sayso install {name}`, or `sayso uninstall {name}`")
        })?;
        let Some(mut gating) = Self::find(agent, &config, &path, start)? else { return Ok(None) };

        if let Some(Err(error)) = gating.first_sight.as_ref().map(FirstSight::save) {
            gating.warning =
                Some(format!("a change of git remote could move this directory to another project: {error}"));
        }
        gating.config.clone_from(&path);
        match path.parent().filter(|directory| directory.ends_with("sayso")) {
            Some(directory) => gating.checkout.protect(directory),
            None => {
                let beside = [
                    FirstSight::directory(&path),
                    path.with_file_name("sandbox"),
                    path.with_file_name("undo"),
                    Journal::directory(&path),
                ];
                beside.into_iter().chain([path]).for_each(|own| gating.checkout.protect(own));
            }
        }
        gating.protected_by(&config).map(Some)
    }

    pub(super) fn gateway(&self) -> Gateway<'_> {
        let origin = self.first_sight.as_ref().map(|first_sight| &*first_sight.origin);
        Gateway::new(&self.api, &self.config, self.project.as_deref().or(origin))
    }

    fn from_environment(token: String, start: &Path) -> anyhow::Result<Self> {
        let url = server_url(&variable("SAYSO_URL").context("SAYSO_TOKEN is set, but SAYSO_URL is not")?)?;
        let config = Config::load()?;
        let checkout = config.checkouts_around(start).into_iter().next().unwrap_or_else(|| Checkout::around(start));
        Self { config: Config::path().unwrap_or_default(), ..Self::new(Api::new(url, token), checkout) }
            .protected_by(&config)
    }

    fn through(registration: &Registration, agent: &Agent, checkout: Checkout) -> Option<Self> {
        let installation = registration.agents.get(agent.name)?;
        let api = Api::new(&registration.url, &installation.token);
        Some(Self { installation: Some(installation.clone()), ..Self::new(api, checkout) })
    }

    fn new(api: Api, checkout: Checkout) -> Self {
        Self {
            api,
            installation: None,
            checkout,
            project: None,
            first_sight: None,
            config: PathBuf::new(),
            warning: None,
        }
    }

    fn protected_by(mut self, config: &Config) -> anyhow::Result<Self> {
        protect_settings(&mut self.checkout, config);
        self.checkout.protect(gateway::directory(&self.config));
        let running = env::current_exe()?;
        for program in ["sayso", HOOK_PROGRAM].map(|name| running.with_file_name(name)) {
            self.checkout.protect(program);
        }
        self.checkout.protect(running);
        Ok(self)
    }
}
