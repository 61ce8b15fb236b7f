//! The files in a checkout, which can only narrow a policy.

pub(crate) mod exeora;
pub(crate) mod settings;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::exeora::{Exeora, rules, united};
use self::settings::Settings;
use crate::config::{Mode, Permissions, Policy};
use crate::rules::not_understood;

/// The files in a project's root that can narrow its policy. A later one's `defaultMode` wins.
pub const LOCAL_FILES: [&str; 4] =
    [exeora::FILE, ".claude/settings.json", ".claude/settings.local.json", ".ona/settings.json"];

/// The most warnings that are spelled out, since each verdict carries them.
const MAX_WARNINGS: usize = 100;

pub(crate) fn capped(mut warnings: Vec<String>) -> Vec<String> {
    if let Some(more @ 1..) = warnings.len().checked_sub(MAX_WARNINGS) {
        warnings.truncate(MAX_WARNINGS);
        warnings.push(format!("and {more} more"));
    }
    warnings
}

#[derive(Debug, Default)]
pub(crate) struct ParsedFiles {
    exeora: Exeora,
    pub settings: Permissions,
    ignored: Vec<String>,
    pub warnings: Vec<String>,
}

impl ParsedFiles {
    pub fn read(account: &Policy, files: &BTreeMap<String, String>) -> Self {
        let mut local = Self::default();
        for (name, text) in LOCAL_FILES.into_iter().filter_map(|name| Some((name, files.get(name)?))) {
            let read =
                if name == exeora::FILE { local.read_exeora(account, text) } else { local.read_settings(name, text) };
            if let Err(cause) = read {
                local.warnings.insert(0, format!("{name} is ignored: {cause}"));
                local.ignored.push(name.into());
            }
        }
        Self { warnings: capped(local.warnings), ..local }
    }

    fn read_exeora(&mut self, account: &Policy, text: &str) -> Result<(), String> {
        self.exeora = Exeora::parse(text, |_, problem| self.warnings.push(format!("{}, {problem}", exeora::FILE)))?;
        if self.exeora.allow.is_some() && account.mode.max(self.exeora.mode.unwrap_or_default()) != Mode::AllowList {
            self.warnings
                .push(format!("{}: `allow` has no effect, since the mode is not \"allow_list\"", exeora::FILE));
        }
        Ok(())
    }

    fn read_settings(&mut self, name: &str, text: &str) -> Result<(), String> {
        let Settings { permissions: own, refused, problems, .. } = Settings::parse(text)?;
        self.warnings.extend(problems.iter().map(|(key, cause)| format!("{name}, permissions.{key}: {cause}")));
        self.warnings.extend(refused.iter().map(|(rule, why)| not_understood(name, rule, why)));
        let merged = &self.settings;
        self.settings = Permissions {
            default_mode: own.default_mode.or(merged.default_mode),
            allow: united(&merged.allow, &own.allow),
            ask: united(&merged.ask, &own.ask),
            deny: united(&merged.deny, &own.deny),
        };
        Ok(())
    }

    /// What `exeora.toml` adds to the account, which is judged beside it.
    /// The policy's own rules are left out, so that their asks are not attributed to the local file.
    pub fn layer(&self, account: &Policy) -> Policy {
        let (file, merged) = (&self.exeora, self.exeora.narrow(account));
        let own = Policy {
            approve: file.approve == Some(true),
            tools: file.tools.clone(),
            effects: file.effects.clone(),
            shell: merged.shell,
            ..Policy::default()
        };
        let Policy { mode, allow, deny, ask, .. } = merged;
        if own.shell != account.shell {
            // The account's own rules see more of a command under the file's `shell`.
            return Policy { mode, allow, deny, ask, ..own };
        }
        let own = Policy { deny: rules(&file.deny).to_vec(), ask: rules(&file.ask).to_vec(), ..own };
        if mode == account.mode && file.allow.is_none() { own } else { Policy { mode, allow, ..own } }
    }
}

/// A policy as a checkout's files narrow it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Effective {
    /// The account's policy, narrowed by `exeora.toml`.
    pub policy: Policy,
    /// The settings files, merged. They are judged beside `policy`, as one more layer.
    pub settings: Permissions,
    /// The files that could not be parsed.
    pub ignored: Vec<String>,
    /// Every problem in the files.
    pub warnings: Vec<String>,
}

/// Shows what a checkout's files make of a policy.
pub fn effective(policy: &Policy, files: &BTreeMap<String, String>) -> Effective {
    let ParsedFiles { exeora, settings, ignored, warnings } = ParsedFiles::read(policy, files);
    Effective { policy: exeora.narrow(policy), settings, ignored, warnings }
}
