//! Whether each agent is gated in this directory: its hook, the settings that could turn it off, and its token.

use std::path::Path;

use sayso_machine::agents::hook::Gating;
use sayso_machine::agents::{AGENTS, Agent, HookSettings};
use sayso_machine::client::{Api, Config, Stored};
use sayso_model::{Credential, Items};

use super::report::Report;
use crate::cli::access::Holder;
use crate::cli::output::local_time;
use crate::cli::program::is_this_version;
use crate::cli::version::{is_older, version_of};

/// An agent, the version that Sayso was tried with, and what an older one is known to get wrong.
const FAULTS_OF_OLD_VERSIONS: [(&str, &str, &str); 1] =
    [("codex", "0.177.3", "may give the hook the wrong directory, so that relative paths are misjudged")];

impl Report {
    pub(super) fn agents(&mut self, config: &Config, directory: &Path, person: Option<&Api>) -> anyhow::Result<()> {
        let tokens = person.and_then(|api| api.get::<Items<Credential>>("/tokens").ok()).map(|tokens| tokens.items);
        let mut is_any_gated = false;
        for agent in AGENTS {
            match Gating::find(agent, config, &Config::path()?, directory)? {
                Some(gating) => {
                    is_any_gated = true;
                    let is_machine_wide = gating.project.is_some() || gating.first_sight.is_some();
                    let install =
                        if is_machine_wide { "sayso install".into() } else { format!("sayso install {}", agent.name) };
                    self.hook(agent, &gating.checkout.root, &install);
                    self.age(agent);
                    self.token(agent, &gating, tokens.as_deref().unwrap_or_default(), &install);
                }
                None if agent.is_on_this_machine() => {
                    self.doubtful(agent.name, "it is on this machine, and not gated here", "Run `sayso install`.");
                }
                None => {}
            }
        }
        if !is_any_gated {
            let fix = "Run `sayso install` for every agent and directory, or `sayso install claude` for one of each.";
            self.broken("hooks", "no agent is gated in this directory", fix);
        }
        Ok(())
    }

    fn hook(&mut self, agent: &'static Agent, root: &Path, install: &str) {
        let settings = match HookSettings::open(agent) {
            Ok(settings) => settings,
            Err(error) => {
                return self.broken(agent.name, format!("{error:#}"), format!("Repair the file. Run `{install}`."));
            }
        };
        if let Some(fault) = settings.fault() {
            return self.broken(agent.name, fault, format!("Run `{install}`."));
        }
        if settings.lacks_after_hook() {
            let text = "the hook does not run after a call, so a loss is not told until the next one";
            self.doubtful(agent.name, text, format!("Run `{install}`."));
        }
        let switches = settings.switches(root);
        if switches.iter().all(|switch| !switch.is_certain) {
            let skipped = Some(agent.skipped_by.join(", ")).filter(|options| !options.is_empty());
            let skipped = skipped.map(|options| format!(". These options skip it: {options}")).unwrap_or_default();
            self.fine(agent.name, format!("the hook is in {}{skipped}", settings.path().display()));
        }
        for switch in switches {
            if switch.is_certain {
                self.broken(agent.name, switch.effect, switch.fix);
            } else {
                self.doubtful(agent.name, switch.effect, switch.fix);
            }
        }
        let Some(command) = settings.command() else { return };
        if command.program.is_absolute() && !is_this_version(&command.program) {
            let text = format!("the hook runs {}, which is not this version of Sayso", command.program.display());
            self.doubtful(agent.name, text, format!("Run `{install}`."));
        }
        if let Some(other) = command.config.filter(|config| Config::path().is_ok_and(|ours| ours != *config)) {
            let text = format!("the hook reads {}, and this report is about another file", other.display());
            self.doubtful(agent.name, text, format!("Run `{install}`."));
        }
    }

    fn age(&mut self, agent: &Agent) {
        let Some((_, tried, fault)) = FAULTS_OF_OLD_VERSIONS.iter().find(|(name, ..)| *name == agent.name) else {
            return;
        };
        if let Some(version) = version_of(agent.name).filter(|version| is_older(version, tried)) {
            let text = format!("it is version {version}, and Sayso was tried with {tried}. An older one {fault}");
            self.doubtful(agent.name, text, format!("Upgrade {}.", agent.title));
        }
    }

    fn token(&mut self, agent: &Agent, gating: &Gating, known: &[Credential], install: &str) {
        let id = gating.installation.as_ref().and_then(|installation| installation.id.as_ref());
        let record = known.iter().find(|credential| Some(&credential.id) == id);
        match (Holder::of(&gating.api), record.and_then(|record| record.last_used_at.as_ref())) {
            (Err(error), _) => {
                let fix = format!("If the server has moved, run `{install}`.");
                self.broken(agent.name, format!("every call is denied: {error}"), fix);
            }
            (Ok(Holder::Nobody | Holder::Person(_)), _) => {
                self.broken(agent.name, "every call is denied: its token is refused", format!("Run `{install}`."));
            }
            (Ok(Holder::Agent), Some(time)) => {
                self.fine(agent.name, format!("its token works, and its last call was at {}", local_time(time)));
            }
            (Ok(Holder::Agent), None) => {
                let restart = format!("Restart {} if it is running.", agent.title);
                let fix = agent.to_activate.unwrap_or(&restart);
                self.doubtful(agent.name, "its token works, but no call from it is known", fix);
            }
        }
    }
}
