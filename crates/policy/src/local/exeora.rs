//! `exeora.toml`: the keys of the project half and `effects`, each of which may be left out.

use std::collections::{BTreeMap, HashSet};

use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Serialize};
use toml::de::DeTable;

use crate::config::{MAX_RULES, Mode, Policy, Shell};
use crate::effect::{Effect, Treatment};
use crate::matching::Grants;
use crate::text::{unknown, visible, without_bom};
use crate::tools::Tool;

pub(crate) const FILE: &str = "exeora.toml";
const KEYS: [&str; 8] = ["mode", "allow", "deny", "ask", "shell", "approve", "tools", "effects"];

#[derive(Debug, Default, Serialize)]
pub(crate) struct Exeora {
    pub mode: Option<Mode>,
    pub shell: Option<Shell>,
    pub approve: Option<bool>,
    pub allow: Option<Vec<String>>,
    pub deny: Option<Vec<String>>,
    pub ask: Option<Vec<String>>,
    pub tools: Option<Vec<String>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub effects: BTreeMap<Effect, Treatment>,
}

impl Exeora {
    /// A key that cannot be read goes to `report`, with its line and the cause, and the others hold.
    pub fn parse(text: &str, mut report: impl FnMut(&str, String)) -> Result<Self, String> {
        let text = without_bom(text);
        let newlines: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line = |at: usize| newlines.partition_point(|newline| *newline < at) + 1;
        let table = DeTable::parse(text).map_err(|error| {
            format!("line {}: {}", line(error.span().map_or(0, |span| span.start)), visible(error.message().trim()))
        })?;
        let mut file = Self::default();
        for (key, value) in table.into_inner() {
            let (name, value) = (&**key.get_ref(), toml::Value::deserialize(value.into_deserializer()).ok());
            let read = match name {
                "mode" => value
                    .as_ref()
                    .and_then(toml::Value::as_str)
                    .unwrap_or("")
                    .parse()
                    .map(|mode| file.mode = Some(mode))
                    .map_err(|error| format!("mode: {error}")),
                "shell" => fill(&mut file.shell, value, name, "false, \"parsed\" or true"),
                "approve" => fill(&mut file.approve, value, name, "true or false"),
                "allow" => fill(&mut file.allow, value, name, LIST),
                "deny" => fill(&mut file.deny, value, name, LIST),
                "ask" => fill(&mut file.ask, value, name, LIST),
                "tools" => fill(&mut file.tools, value, name, LIST),
                "effects" => file.read_effects(value),
                _ => Err(unknown("key", name, &KEYS)),
            };
            read.unwrap_or_else(|cause| report(name, format!("line {}: {cause}", line(key.span().start))));
        }
        let longest = [&file.allow, &file.deny, &file.ask, &file.tools].map(|list| rules(list).len()).into_iter().max();
        match longest.filter(|length| *length > MAX_RULES) {
            Some(length) => Err(format!("a list has {length} rules, but the limit is 10,000")),
            None => Ok(file),
        }
    }

    /// An entry that cannot be read is reported, and the others hold.
    fn read_effects(&mut self, value: Option<toml::Value>) -> Result<(), String> {
        let Some(toml::Value::Table(entries)) = value else {
            return Err("effects must be a table, such as { publish = \"deny\" }".into());
        };
        let mut outcome = Ok(());
        for (name, treatment) in entries {
            let names: Vec<&str> = Effect::ALL.iter().map(|effect| effect.as_str()).collect();
            match (name.parse(), treatment.as_str().unwrap_or("").parse()) {
                (Ok(effect), Ok(treatment)) => _ = self.effects.insert(effect, treatment),
                (Err(_), _) => outcome = Err(format!("effects: {}", unknown("effect", &name, &names))),
                (_, Err(error)) => outcome = Err(format!("effects.{name}: {error}")),
            }
        }
        outcome
    }

    /// The account's policy, made as strict as the file is.
    pub fn narrow(&self, account: &Policy) -> Policy {
        let mode = account.mode.max(self.mode.unwrap_or_default());
        let allow = match &self.allow {
            Some(own) if mode == Mode::AllowList && account.mode == Mode::AllowList => intersect(&account.allow, own),
            Some(own) if mode == Mode::AllowList => own.clone(),
            Some(_) | None => account.allow.clone(),
        };
        let shell = match self.shell {
            Some(Shell::Parsed) if !account.has_list_in_force() => Shell::Parsed,
            Some(own) => own.min(account.shell),
            None => account.shell,
        };
        let tools = match (&account.tools, &self.tools) {
            (Some(ours), Some(theirs)) => Some(united(&answering(ours, theirs), &answering(theirs, ours))),
            (ours, theirs) => ours.clone().or_else(|| theirs.clone()),
        };
        let (deny, ask) = (united(&account.deny, rules(&self.deny)), united(&account.ask, rules(&self.ask)));
        let mut effects = account.effects.clone();
        for (effect, own) in self.effects.iter().filter(|(_, own)| **own != Treatment::Allow) {
            effects.entry(*effect).and_modify(|treatment| *treatment = (*treatment).max(*own)).or_insert(*own);
        }
        Policy {
            effects,
            mode,
            allow,
            deny,
            ask,
            shell,
            approve: account.approve || self.approve == Some(true),
            tools,
            ..account.clone()
        }
    }
}

const LIST: &str = "a list of strings, such as [\"git push *\"]";

fn fill<T: DeserializeOwned>(
    slot: &mut Option<T>,
    value: Option<toml::Value>,
    key: &str,
    wanted: &str,
) -> Result<(), String> {
    *slot = value.and_then(|value| value.try_into().ok());
    if slot.is_some() { Ok(()) } else { Err(format!("{key} must be {wanted}")) }
}

pub(crate) fn rules(list: &Option<Vec<String>>) -> &[String] {
    list.as_deref().unwrap_or_default()
}

/// Both lists, with each rule once.
pub(crate) fn united(first: &[String], second: &[String]) -> Vec<String> {
    let mut seen = HashSet::new();
    first.iter().chain(second).filter(|rule| seen.insert(*rule)).cloned().collect()
}

/// Two command rules are nested or disjoint, so the intersection is every rule that the other list covers.
fn intersect(first: &[String], second: &[String]) -> Vec<String> {
    let covered = |rules: &[String], by: &[String]| -> Vec<String> {
        let by = Grants::of_command_rules(by);
        rules.iter().filter(|rule| by.covers(rule).is_some()).cloned().collect()
    };
    united(&covered(first, second), &covered(second, first))
}

fn answering(tools: &[String], names: &[String]) -> Vec<String> {
    let names: HashSet<&str> = names.iter().map(String::as_str).collect();
    tools.iter().filter(|tool| Tool::named(tool).names().any(|name| names.contains(name))).cloned().collect()
}

/// Writes the keys of a policy that `exeora.toml` takes, and that differ from the default.
pub fn to_toml(policy: &Policy) -> String {
    let listed = |rules: &Vec<String>| Some(rules.clone()).filter(|rules| !rules.is_empty());
    let file = Exeora {
        mode: Some(policy.mode).filter(|mode| *mode != Mode::AllowAll),
        shell: Some(policy.shell).filter(|shell| *shell != Shell::Off || policy.has_list_in_force()),
        approve: policy.approve.then_some(true),
        // Left out, the list would be the account's.
        allow: if policy.mode == Mode::AllowList { Some(policy.allow.clone()) } else { listed(&policy.allow) },
        deny: listed(&policy.deny),
        ask: listed(&policy.ask),
        tools: policy.tools.clone(),
        effects: policy.effects.clone(),
    };
    toml::to_string_pretty(&file).expect("strings, booleans and lists of strings are all valid TOML")
}
