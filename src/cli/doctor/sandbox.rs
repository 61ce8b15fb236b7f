//! Whether what the policy confines would run in the sandbox, or ask.

use sayso_machine::agents::AGENTS;
use sayso_machine::agents::confine::spec_for;
use sayso_machine::client::{Config, Stored};
use sayso_machine::project::Checkout;
use sayso_machine::sandbox::{self, Purpose};
use sayso_policy::{Call, Policy};

use super::report::Report;

const TO_GET_IT: &str = "On Linux, install bubblewrap 0.5 or later (`apt install bubblewrap`, `dnf install bubblewrap` or \
    `conda install -c conda-forge bubblewrap`), and let it make user namespaces. See docs/sandbox.md.";

impl Report {
    pub(super) fn sandbox(&mut self, config: &Config, checkout: &Checkout, policy: &Policy) -> anyhow::Result<()> {
        if !policy.effects.values().any(|treatment| treatment.confines()) {
            return Ok(());
        }
        // A local file that cannot be read has a finding of its own.
        let Ok(facts) = checkout.facts(&Call::default(), None) else { return Ok(()) };
        match spec_for(Purpose::Confined, None, &facts, &Config::path()?).and_then(|spec| sandbox::check(&spec)) {
            Ok(()) => self.fine("sandbox", "bubblewrap works, so what the policy confines runs with no prompt".into()),
            Err(error) => {
                self.doubtful("sandbox", format!("what the policy confines asks instead: {error:#}"), TO_GET_IT)
            }
        }
        for agent in AGENTS.iter().filter(|agent| config.gates(agent.name)) {
            if let Err(error) = agent.check_rewriting(&checkout.root) {
                let fix = "See \"When it asks instead\" in docs/sandbox.md.";
                self.doubtful(agent.name, format!("what the policy confines asks instead: {error:#}"), fix);
            }
        }
        Ok(())
    }
}
