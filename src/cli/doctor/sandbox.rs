//! Whether what the policy confines would run in the sandbox.

use std::fs;
use std::path::Path;

use sayso_machine::agents::AGENTS;
use sayso_machine::agents::confine::spec_for;
use sayso_machine::client::{Config, Stored};
use sayso_machine::project::Checkout;
use sayso_machine::sandbox::{self, Purpose};
use sayso_policy::{Call, Policy, Treatment};

use super::report::Report;

const TO_GET_IT: &str = "On Linux, install bubblewrap 0.5 or later (`apt install bubblewrap`, `dnf install bubblewrap` or \
    `conda install -c conda-forge bubblewrap`), and let it make user namespaces. See docs/sandbox.md.";

/// Holds 1 where a program may make user namespaces only if its AppArmor profile says so, as on Ubuntu since 24.04.
const APPARMOR_RESTRICTS: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

impl Report {
    pub(super) fn sandbox(&mut self, config: &Config, checkout: &Checkout, policy: &Policy) -> anyhow::Result<()> {
        let has = |wanted| policy.effects.values().any(|treatment| *treatment == wanted);
        let instead = match (has(Treatment::Confine), has(Treatment::ConfineOrAllow)) {
            (false, false) => return Ok(()),
            (true, false) => "what the policy confines asks instead",
            (false, true) => "what the policy would confine runs unconfined",
            (true, true) => "what is `confine_or_allow` runs unconfined, and what is `confine` asks instead",
        };
        // A local file that cannot be read has a finding of its own.
        let Ok(facts) = checkout.facts(&Call::default(), None) else { return Ok(()) };
        let spec = spec_for(Purpose::OwnCode, None, &facts, &Config::path()?);
        let is_restricted = fs::read_to_string(APPARMOR_RESTRICTS).is_ok_and(|setting| setting.trim() == "1");
        let profile = spec.as_ref().ok().filter(|_| is_restricted).and_then(|spec| adding_a_profile(&spec.bubblewrap));
        match spec.and_then(|spec| sandbox::check(&spec)) {
            Ok(()) => self.fine("sandbox", "bubblewrap works, so what the policy confines runs with no prompt".into()),
            Err(error) => {
                self.doubtful("sandbox", format!("{instead}: {error:#}"), profile.as_deref().unwrap_or(TO_GET_IT))
            }
        }
        for agent in AGENTS.iter().filter(|agent| config.gates(agent.name)) {
            if let Err(error) = agent.check_rewriting(&checkout.root) {
                let fix = "See \"Where there is no sandbox\" in docs/sandbox.md.";
                self.doubtful(agent.name, format!("{instead}: {error:#}"), fix);
            }
        }
        Ok(())
    }
}

/// How to let this very program make user namespaces. The usual profile names only `/usr/bin/bwrap`.
fn adding_a_profile(bubblewrap: &Path) -> Option<String> {
    let profile = format!("abi <abi/4.0>, profile sayso-bwrap {bubblewrap:?} flags=(unconfined) {{ userns, }}");
    let (profile, file) = (shlex::try_quote(&profile).ok()?, "/etc/apparmor.d/sayso-bwrap");
    let command = format!("echo {profile} | sudo tee {file} && sudo apparmor_parser -r {file}");
    Some(format!("AppArmor needs a profile for bubblewrap. Run: {command}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_apparmor_profile_names_the_bubblewrap_that_is_used() {
        let advice = super::adding_a_profile("/opt/my conda/bin/bwrap".as_ref()).unwrap();
        let words = shlex::split(advice.split_once("Run: ").unwrap().1).unwrap();
        assert_eq!(
            words[1],
            r#"abi <abi/4.0>, profile sayso-bwrap "/opt/my conda/bin/bwrap" flags=(unconfined) { userns, }"#
        );
    }
}
