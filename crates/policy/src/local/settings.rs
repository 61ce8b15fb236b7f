//! The `permissions` object of a Claude Code or ona settings file.

use serde_json::{Map, Value};

use crate::config::{DefaultMode, MAX_RULES, Permissions};
use crate::jsonc::read_settings;
use crate::rules::ToolRule;
use crate::text::{unknown, visible};

/// What a client sends in place of a file that it could not parse, since the text may hold secrets.
const CLIENT_ERROR: &str = "sayso_error";

#[derive(Debug, Default)]
pub(crate) struct Settings {
    /// The mode, and the rules that are understood.
    pub permissions: Permissions,
    /// The rules that are not, and why.
    pub refused: Vec<(String, &'static str)>,
    /// Keys whose values cannot be read, and why.
    pub problems: Vec<(&'static str, String)>,
    /// The rest of the `permissions` object.
    pub others: Map<String, Value>,
    /// The keys beside `permissions`.
    pub other_keys: Vec<String>,
}

impl Settings {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut file = read_settings(text)?;
        let others = match (file.shift_remove("permissions"), file.get(CLIENT_ERROR).and_then(Value::as_str)) {
            (Some(Value::Object(permissions)), _) => permissions,
            (None, Some(cause)) => return Err(visible(cause).into_owned()),
            (None | Some(Value::Null), _) => Default::default(),
            (Some(_), _) => return Err("its `permissions` is not an object".into()),
        };
        let other_keys = file.into_iter().map(|(key, _)| key).filter(|key| key != "$schema").collect();
        let mut settings = Self { others, other_keys, ..Self::default() };
        settings.permissions = Permissions {
            default_mode: settings.mode(),
            allow: settings.list("allow")?,
            ask: settings.list("ask")?,
            deny: settings.list("deny")?,
        };
        Ok(settings)
    }

    fn mode(&mut self) -> Option<DefaultMode> {
        // Claude Code's own classifier decides under `auto`, which is no opinion here.
        let value = self.others.get("defaultMode").filter(|value| *value != "auto")?.clone();
        self.others.shift_remove("defaultMode");
        let name = value.as_str().map_or_else(|| value.to_string(), |name| name.replace("manual", "default"));
        let known: Vec<&str> = DefaultMode::ALL.iter().map(|mode| mode.as_str()).collect();
        name.parse().map_err(|_| self.problems.push(("defaultMode", unknown("value", &name, &known)))).ok()
    }

    fn list(&mut self, key: &'static str) -> Result<Vec<String>, String> {
        let values = match self.others.shift_remove(key) {
            Some(Value::Array(values)) if values.len() > MAX_RULES => {
                return Err(format!("permissions.{key} has {} rules, but the limit is 10,000", values.len()));
            }
            Some(Value::Array(values)) => values,
            None | Some(Value::Null) => Vec::new(),
            Some(_) => {
                self.problems.push((key, "it must be a list of rules".into()));
                Vec::new()
            }
        };
        let mut rules = Vec::new();
        for value in values {
            match value {
                Value::String(rule) if rule.trim().is_empty() => {}
                Value::String(rule) => match ToolRule::parse(&rule, key != "allow").err() {
                    None => rules.push(rule),
                    Some(why) => self.refused.push((rule, why)),
                },
                other => self.refused.push((other.to_string(), "it is not a string")),
            }
        }
        Ok(rules)
    }
}
