//! The policy as people write it.

use std::collections::BTreeMap;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::effect::{Effect, Treatment};
use crate::grant::Grant;
use crate::hints::MAX_RECORD;
use crate::named::named_enum;
use crate::rules::ToolRule;
use crate::text::{quoted, unknown, without_bom};

/// The most rules that one list may hold.
pub const MAX_RULES: usize = 10_000;

/// The most records that a policy may hold.
pub const MAX_RECORDS: usize = 200;

const MAX_ALL_RECORDS: usize = 512 << 10;

/// Each grant is a mount or a listener in every sandbox.
const MAX_GRANTS: usize = 200;

const DEFAULT_TIMEOUT: u32 = 90;
const MAX_TIMEOUT: u32 = 3600;

/// One project's policy. The default allows everything.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a policy: a JSON object such as {\"deny\": [\"sudo\"]}")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Policy {
    /// Which commands may run at all.
    #[serde(skip_serializing_if = "is_default")]
    pub mode: Mode,
    /// Command rules for what may run under [`Mode::AllowList`].
    #[serde(skip_serializing_if = "is_default")]
    pub allow: Vec<String>,
    /// Command rules for what never runs.
    #[serde(skip_serializing_if = "is_default")]
    pub deny: Vec<String>,
    /// Command rules for what needs a person's answer.
    #[serde(skip_serializing_if = "is_default")]
    pub ask: Vec<String>,
    /// How the command rules treat shell syntax.
    #[serde(skip_serializing_if = "is_default")]
    pub shell: Shell,
    /// Ask before anything that edits, writes or runs.
    #[serde(skip_serializing_if = "is_default")]
    pub approve: bool,
    /// The only tools that exist. `None` is all of them.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Option<Vec<String>>,
    /// What happens to a call by what it does, where no tool rule says.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "each_effect_once")]
    pub effects: BTreeMap<Effect, Treatment>,
    /// Tool rules and a default mode.
    #[serde(skip_serializing_if = "is_default")]
    pub permissions: Permissions,
    /// An approved plan lifts `permissions.deny` too.
    #[serde(skip_serializing_if = "is_default")]
    pub phase_lifts_deny: bool,
    /// In pipe mode, allow what would be asked.
    #[serde(skip_serializing_if = "is_default")]
    pub approve_in_pipe_mode: bool,
    /// Seconds that an ask waits, from 1 to 3,600.
    #[serde(skip_serializing_if = "is_default_timeout")]
    pub approval_timeout: u32,
    /// More directories that count as the project.
    #[serde(skip_serializing_if = "is_default")]
    pub directories: Vec<String>,
    /// The team's own records of programs and MCP servers, as TOML, by name. They count only in the baseline.
    #[serde(skip_serializing_if = "is_default")]
    pub records: BTreeMap<String, String>,
    /// What confined code may reach, beyond what every sandbox allows.
    #[serde(skip_serializing_if = "is_default")]
    pub grants: Vec<Grant>,
    /// For how many seconds after its last contact with the server a hook may judge calls by itself.
    #[serde(skip_serializing_if = "is_default")]
    pub offline: Option<u32>,
    /// A message for the agent, by the text of the rule that it goes with.
    #[serde(skip_serializing_if = "is_default")]
    pub notes: BTreeMap<String, String>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            allow: Vec::new(),
            deny: Vec::new(),
            ask: Vec::new(),
            shell: Shell::default(),
            approve: false,
            tools: None,
            effects: BTreeMap::new(),
            permissions: Permissions::default(),
            phase_lifts_deny: false,
            approve_in_pipe_mode: false,
            approval_timeout: DEFAULT_TIMEOUT,
            directories: Vec::new(),
            records: BTreeMap::new(),
            grants: Vec::new(),
            offline: None,
            notes: BTreeMap::new(),
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_default_timeout(seconds: &u32) -> bool {
    *seconds == DEFAULT_TIMEOUT
}

/// A map keeps only the last of two equal keys, which could turn a `deny` into an `allow`.
fn each_effect_once<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Effect, Treatment>, D::Error> {
    struct Entries;

    impl<'de> Visitor<'de> for Entries {
        type Value = BTreeMap<Effect, Treatment>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object such as {\"discard\": \"ask\"}")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut effects = BTreeMap::new();
            while let Some((effect, treatment)) = entries.next_entry::<Effect, _>()? {
                if effects.insert(effect, treatment).is_some() {
                    return Err(serde::de::Error::duplicate_field(effect.as_str()));
                }
            }
            Ok(effects)
        }
    }

    deserializer.deserialize_map(Entries)
}

impl Policy {
    /// Reads and checks a policy. The error names the key or value at fault.
    pub fn from_json(text: &str) -> Result<Self, PolicyError> {
        let text = without_bom(text);
        let value: Value = serde_json::from_str(text).map_err(|e| PolicyError(format!("not valid JSON: {e}")))?;
        // The text is read again because a `Value` keeps only the last of two equal keys, which would drop rules.
        Self::read(&value, &mut serde_json::Deserializer::from_str(text))
    }

    /// The same for JSON that is already parsed.
    pub fn from_value(value: Value) -> Result<Self, PolicyError> {
        Self::read(&value, &value)
    }

    fn read<'de>(value: &Value, source: impl Deserializer<'de>) -> Result<Self, PolicyError> {
        // Serde would also fill a struct from an array, by position.
        if !value.is_object() {
            return Err(PolicyError("a policy is a JSON object, such as {\"deny\": [\"sudo\"]}".into()));
        }
        if value.get("permissions").is_some_and(|half| !half.is_object()) {
            return Err(PolicyError("permissions: must be an object, such as {\"deny\": [\"WebFetch\"]}".into()));
        }
        let policy: Self = serde_path_to_error::deserialize(source).map_err(PolicyError::at)?;
        policy.validate()?;
        Ok(policy)
    }

    /// Checks the limits that the types cannot hold.
    pub fn validate(&self) -> Result<(), PolicyError> {
        if !(1..=MAX_TIMEOUT).contains(&self.approval_timeout) {
            let seconds = self.approval_timeout;
            return Err(PolicyError(format!("approval_timeout: {seconds} is not between 1 and 3,600 seconds")));
        }
        self.validate_records()?;
        if self.grants.len() > MAX_GRANTS {
            return Err(PolicyError(format!("grants: {} grants, but the limit is {MAX_GRANTS}", self.grants.len())));
        }
        let others = [("tools", self.tools.as_deref().unwrap_or_default()), ("directories", &self.directories)];
        let lists = List::ALL.iter().map(|list| (list.as_str(), self.list(*list)));
        match lists.chain(others).find(|(_, rules)| rules.len() > MAX_RULES) {
            Some((key, rules)) => Err(PolicyError(format!("{key}: {} rules, but the limit is 10,000", rules.len()))),
            None => Ok(()),
        }
    }

    fn validate_records(&self) -> Result<(), PolicyError> {
        let (count, bytes) = (self.records.len(), self.records.iter().map(|(key, text)| key.len() + text.len()).sum());
        let fault = match self.records.iter().find(|(_, text)| text.len() > MAX_RECORD) {
            Some((key, text)) => format!("{} is {} bytes long, but the limit is 32 KiB", quoted(key), text.len()),
            None if count > MAX_RECORDS => format!("{count} records, but the limit is {MAX_RECORDS}"),
            None if MAX_ALL_RECORDS < bytes => format!("{bytes} bytes in all, but the limit is 512 KiB"),
            None => return Ok(()),
        };
        Err(PolicyError(format!("records: {fault}")))
    }

    /// Whether nothing in it could ask about a call or deny one.
    #[doc(hidden)]
    pub fn allows_everything(&self) -> bool {
        let Permissions { default_mode, ask, deny, .. } = &self.permissions;
        self.mode == Mode::AllowAll
            && !(self.has_list_in_force() || self.approve || self.tools.is_some())
            && !ask.iter().chain(deny).any(|rule| ToolRule::parse(rule, true).is_ok())
            && self.effects.values().all(|treatment| *treatment == Treatment::Allow)
            && (self.effects.len() == Effect::ALL.len()
                || default_mode.is_none_or(|mode| mode == DefaultMode::BypassPermissions))
    }

    /// One of the six lists of rules.
    #[doc(hidden)]
    pub fn list(&self, list: List) -> &[String] {
        match list {
            List::Allow => &self.allow,
            List::Deny => &self.deny,
            List::Ask => &self.ask,
            List::PermissionsAllow => &self.permissions.allow,
            List::PermissionsDeny => &self.permissions.deny,
            List::PermissionsAsk => &self.permissions.ask,
        }
    }

    /// One of the six lists of rules, to change.
    #[doc(hidden)]
    pub fn list_mut(&mut self, list: List) -> &mut Vec<String> {
        match list {
            List::Allow => &mut self.allow,
            List::Deny => &mut self.deny,
            List::Ask => &mut self.ask,
            List::PermissionsAllow => &mut self.permissions.allow,
            List::PermissionsDeny => &mut self.permissions.deny,
            List::PermissionsAsk => &mut self.permissions.ask,
        }
    }

    /// Whether command rules are in force, and so whether `shell` matters.
    #[doc(hidden)]
    pub fn has_list_in_force(&self) -> bool {
        self.mode == Mode::AllowList || self.deny.iter().chain(&self.ask).any(|rule| !rule.trim().is_empty())
    }
}

named_enum! {
    /// The name of a list of rules in a [`Policy`].
    List {
        /// Command rules that allow.
        Allow = "allow",
        /// Command rules that deny.
        Deny = "deny",
        /// Command rules that ask.
        Ask = "ask",
        /// Tool rules that allow.
        PermissionsAllow = "permissions.allow",
        /// Tool rules that deny.
        PermissionsDeny = "permissions.deny",
        /// Tool rules that ask.
        PermissionsAsk = "permissions.ask",
    }
}

named_enum! {
    /// Which commands may run at all. The strictest of several is their `max`.
    #[derive(Default)]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Mode {
        /// Any that no rule denies.
        #[default]
        AllowAll = "allow_all",
        /// Only those that an allow rule matches.
        AllowList = "allow_list",
        /// None, and no edits either.
        ReadOnly = "read_only",
    }
}

named_enum! {
    /// How command rules treat shell syntax. The strictest of several is their `min`.
    #[derive(Default)]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Shell {
        /// A command that holds any is denied.
        #[default]
        Off = "false",
        /// Every simple command in it is judged.
        Parsed = "parsed",
        /// Rules see only the leading words.
        On = "true",
    }
    without serde
}

impl Serialize for Shell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Off => serializer.serialize_bool(false),
            Self::Parsed => serializer.serialize_str("parsed"),
            Self::On => serializer.serialize_bool(true),
        }
    }
}

impl<'de> Deserialize<'de> for Shell {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Bool(false) => Ok(Self::Off),
            Value::Bool(true) => Ok(Self::On),
            Value::String(text) if text == "parsed" => Ok(Self::Parsed),
            other => Err(serde::de::Error::custom(format!("unknown value {other}. Use false, \"parsed\" or true"))),
        }
    }
}

/// The permissions half: rules about tools, in Claude Code's forms.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Permissions {
    /// What happens when no rule matches. `None` allows.
    #[serde(skip_serializing_if = "is_default")]
    pub default_mode: Option<DefaultMode>,
    /// Tool rules for what needs no answer.
    #[serde(skip_serializing_if = "is_default")]
    pub allow: Vec<String>,
    /// Tool rules for what needs a person's answer.
    #[serde(skip_serializing_if = "is_default")]
    pub ask: Vec<String>,
    /// Tool rules for what never runs.
    #[serde(skip_serializing_if = "is_default")]
    pub deny: Vec<String>,
}

named_enum! {
    /// What happens to a call that no tool rule matches.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    DefaultMode {
        /// Reads pass, and the rest asks.
        Default = "default",
        /// Reads and edits pass, and the rest asks.
        AcceptEdits = "acceptEdits",
        /// Reads pass, and the rest is denied.
        DontAsk = "dontAsk",
        /// Edits and commands are denied, and the rest asks.
        Plan = "plan",
        /// Everything passes.
        BypassPermissions = "bypassPermissions",
    }
}

/// Why a policy, a file or a rule could not be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(pub(super) String);

impl PolicyError {
    /// Rewords serde's complaints, which quote the name at fault and then the known ones, all in backticks.
    fn at<E: std::fmt::Display>(error: serde_path_to_error::Error<E>) -> Self {
        let (path, cause) = (error.path().to_string(), error.inner().to_string());
        let names: Vec<&str> = cause.split('`').skip(1).step_by(2).collect();
        let (place, cause) = match names.split_first() {
            Some((found, known)) if cause.starts_with("unknown field") => {
                (path.strip_suffix(found).unwrap_or("").trim_end_matches('.'), unknown("key", found, known))
            }
            Some((found, known)) if cause.starts_with("unknown variant") => (&*path, unknown("value", found, known)),
            _ => (path.trim_matches('.'), cause.replace("a sequence", "a list").replace("u32", "a whole number")),
        };
        Self(if place.is_empty() { cause } else { format!("{place}: {cause}") })
    }
}
