//! A policy as the text of a form's fields.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use sayso_policy::{Decision, Effect, Mode, Permissions, Policy, Shell};
use serde::{Deserialize, Serialize};

use super::lines::{read_line, read_lines, read_rules, write_line, write_lines, write_rules};

/// Set while the policy has no command rule and nobody has chosen `shell`.
pub(super) const SHELL_UNCHOSEN: &str = "shell_unchosen";

/// The mode that the Allow box was written under. A bare command there is a command rule only under `allow_list`.
pub(super) const ALLOW_MODE: &str = "allow_mode";

/// The baseline's records as JSON. The form only carries them.
pub(super) const RECORDS: &str = "records";

/// The fields named `group[key]`, by key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fields(BTreeMap<String, String>);

/// The key of a field named `group[key]`.
pub(super) fn key_in<'a>(group: &str, name: &'a str) -> Option<&'a str> {
    name.strip_prefix(group)?.strip_prefix('[')?.strip_suffix(']')
}

pub(super) fn effect_key(effect: Effect) -> String {
    format!("effects.{effect}")
}

/// The keys of a note's rule and of its text.
pub(super) fn note_keys(row: usize) -> [String; 2] {
    ["rule", "text"].map(|field| format!("note.{row}.{field}"))
}

impl Fields {
    pub(super) fn of_group(group: &str, form: &[(String, String)]) -> Self {
        Self(form.iter().filter_map(|(name, value)| Some((key_in(group, name)?.to_owned(), value.clone()))).collect())
    }

    pub(super) fn text(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    pub(super) fn set(&mut self, key: &str, text: String) {
        if key == "shell" {
            self.0.remove(SHELL_UNCHOSEN);
        }
        // The Allow box is rewritten for a new mode, so that each line keeps its meaning.
        if key == "mode"
            && let (Ok(old), Ok(new)) = (self.allow_mode(), text.parse::<Mode>())
        {
            if (old == Mode::AllowList) != (new == Mode::AllowList) {
                let mut rules = Policy { mode: old, ..Policy::default() };
                read_rules(&mut rules, Decision::Allow, self.text("allow"));
                rules.mode = new;
                self.0.insert("allow".to_owned(), write_rules(&rules, Decision::Allow));
            }
            self.0.insert(ALLOW_MODE.to_owned(), text.clone());
        }
        self.0.insert(key.to_owned(), text);
    }

    fn allow_mode(&self) -> Result<Mode, String> {
        self.parse(if self.is_on(ALLOW_MODE) { ALLOW_MODE } else { "mode" })
    }

    pub(super) fn is_on(&self, key: &str) -> bool {
        !self.text(key).is_empty()
    }

    pub(super) fn parse<T: FromStr<Err: Display>>(&self, key: &str) -> Result<T, String> {
        self.text(key).parse().map_err(|error| format!("{key}: {error}"))
    }

    fn parse_if_on<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, String> {
        self.is_on(key).then(|| self.parse(key)).transpose()
    }

    /// The row, rule and text of each note that is not blank.
    pub(super) fn notes(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        let rows = (0..)
            .map(|row| (row, note_keys(row)))
            .take_while(|(_, keys)| keys.iter().any(|key| self.0.contains_key(key)));
        let notes = rows.map(|(row, [rule, text])| (row, self.text(&rule), self.text(&text)));
        notes.filter(|(_, rule, text)| !rule.trim().is_empty() || !text.trim().is_empty())
    }

    /// The policy that the fields spell out. The error names the key at fault.
    pub(super) fn policy(&self) -> Result<Policy, String> {
        let timeout = self.text("approval_timeout").trim();
        let treatment = |&effect: &Effect| {
            self.parse_if_on(&effect_key(effect)).map(|set| set.map(|set| (effect, set))).transpose()
        };
        // Every key is named, so that a new one cannot be left out of the form and reset by each save.
        let mut policy = Policy {
            mode: self.parse("mode")?,
            allow: Vec::new(),
            deny: Vec::new(),
            ask: Vec::new(),
            shell: self.parse("shell")?,
            approve: self.is_on("approve"),
            tools: self.is_on("only_tools").then(|| read_lines(self.text("tools"))),
            permissions: Permissions {
                default_mode: self.parse_if_on("permissions.defaultMode")?,
                ..Permissions::default()
            },
            effects: Effect::ALL.iter().filter_map(treatment).collect::<Result<_, _>>()?,
            phase_lifts_deny: self.is_on("phase_lifts_deny"),
            approve_in_pipe_mode: self.is_on("approve_in_pipe_mode"),
            approval_timeout: timeout
                .parse()
                .map_err(|_| format!("approval_timeout: \"{timeout}\" is not a number of seconds from 1 to 3,600"))?,
            directories: read_lines(self.text("directories")),
            grants: read_lines(self.text("grants"))
                .iter()
                .map(|grant| grant.parse())
                .collect::<Result<_, _>>()
                .map_err(|cause| format!("grants: {cause}"))?,
            offline: Some(self.text("offline").trim())
                .filter(|seconds| !seconds.is_empty())
                .map(|seconds| {
                    seconds.parse().map_err(|_| format!("offline: \"{seconds}\" is not a number of seconds"))
                })
                .transpose()?,
            notes: self.read_notes()?,
            records: self.records()?,
        };
        let mode = std::mem::replace(&mut policy.mode, self.allow_mode()?);
        for &decision in Decision::ALL {
            read_rules(&mut policy, decision, self.text(decision.as_str()));
        }
        policy.mode = mode;
        if self.is_on(SHELL_UNCHOSEN) {
            choose_shell(&mut policy);
        }
        policy.validate().map_err(|error| error.to_string())?;
        Ok(policy)
    }

    pub(super) fn records(&self) -> Result<BTreeMap<String, String>, String> {
        let json = if self.is_on(RECORDS) { self.text(RECORDS) } else { "{}" };
        serde_json::from_str(json).map_err(|error| format!("{RECORDS}: {error}"))
    }

    fn read_notes(&self) -> Result<BTreeMap<String, String>, String> {
        let mut notes = BTreeMap::new();
        for (_, rule, text) in self.notes() {
            if rule.trim().is_empty() {
                return Err(format!("notes: \"{text}\" needs the rule that it goes with"));
            }
            if notes.insert(read_line(rule), read_line(text)).is_some() {
                return Err(format!("notes: \"{rule}\" has two notes. Keep one"));
            }
        }
        Ok(notes)
    }
}

impl From<&Policy> for Fields {
    fn from(policy: &Policy) -> Self {
        let flag = |on: bool| if on { "on" } else { "" }.to_owned();
        let fields = [
            ("mode", policy.mode.to_string()),
            (ALLOW_MODE, policy.mode.to_string()),
            ("shell", policy.shell.to_string()),
            (SHELL_UNCHOSEN, flag(is_shell_unchosen(policy))),
            ("approve", flag(policy.approve)),
            ("only_tools", flag(policy.tools.is_some())),
            ("tools", write_lines(policy.tools.as_deref().unwrap_or_default())),
            (
                "permissions.defaultMode",
                policy.permissions.default_mode.map(|mode| mode.to_string()).unwrap_or_default(),
            ),
            ("phase_lifts_deny", flag(policy.phase_lifts_deny)),
            ("approve_in_pipe_mode", flag(policy.approve_in_pipe_mode)),
            ("approval_timeout", policy.approval_timeout.to_string()),
            (RECORDS, serde_json::to_string(&policy.records).unwrap_or_default()),
            ("directories", write_lines(&policy.directories)),
            ("grants", write_lines(&Vec::from_iter(policy.grants.iter().map(ToString::to_string)))),
            ("offline", policy.offline.map(|seconds| seconds.to_string()).unwrap_or_default()),
        ];
        let rules = Decision::ALL.iter().map(|&decision| (decision.as_str(), write_rules(policy, decision)));
        let effects = policy.effects.iter().map(|(effect, treatment)| (effect_key(*effect), treatment.to_string()));
        let notes = policy
            .notes
            .iter()
            .enumerate()
            .flat_map(|(row, (rule, text))| note_keys(row).into_iter().zip([write_line(rule), write_line(text)]));
        Self(
            fields
                .into_iter()
                .chain(rules)
                .map(|(key, text)| (key.to_owned(), text))
                .chain(effects)
                .chain(notes)
                .collect(),
        )
    }
}

/// `shell` is false by default, and means nothing until there is a command rule.
pub(super) fn is_shell_unchosen(policy: &Policy) -> bool {
    policy.shell == Shell::Off && !policy.has_list_in_force()
}

/// A first command rule selects "parsed", since `shell` false would deny every command with a quote in it.
pub(super) fn choose_shell(policy: &mut Policy) {
    if policy.shell == Shell::Off && policy.has_list_in_force() {
        policy.shell = Shell::Parsed;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edited(policy: &Policy, edits: &[(&str, &str)]) -> Result<Policy, String> {
        let mut fields = Fields::from(policy);
        fields.0.extend(edits.iter().map(|&(key, text)| (key.to_owned(), text.to_owned())));
        fields.policy()
    }

    #[test]
    fn every_key_and_every_odd_rule_survives_the_form() {
        let policy = Policy::from_value(json!({
            "mode": "allow_list", "shell": true, "approve": true, "tools": [], "approval_timeout": 5,
            "allow": ["echo\nsudo", " padded ", "\"quoted\"", "", "a\u{202e}b", "\u{e0041}"], "deny": ["rm", "Rscript", "tool: x"], "ask": ["git"],
            "permissions": {"defaultMode": "plan", "allow": ["Read"], "ask": ["Edit", "grep", "*"], "deny": ["WebFetch"]},
            "effects": {"read": "allow", "run": "confine_or_allow", "unknown": "confine", "secret": "deny"},
            "grants": ["write:~/my data", "host:db.example.com:5432"], "offline": 0,
            "phase_lifts_deny": true, "approve_in_pipe_mode": true, "directories": ["/srv"],
            "notes": {"rm": "Two\nlines", "": ""},
            "records": {"acmectl": "names = [\"acmectl\"]\n"},
        }))
        .unwrap();
        for policy in [Policy { mode: Mode::AllowAll, ..policy.clone() }, policy] {
            assert_eq!(edited(&policy, &[]), Ok(policy));
        }
    }

    #[test]
    fn each_line_goes_to_the_list_where_it_works() {
        let lines = [("allow", "npm\ngit status *\nEdit(src/**)"), ("deny", "grep\nWebFetch\nmcp__*\nrun_command")];
        let policy = edited(&Policy::default(), &lines).unwrap();
        assert_eq!(policy.permissions.allow, ["Bash(npm *)", "Bash(git status *)", "Edit(src/**)"]);
        assert_eq!((policy.deny, policy.permissions.deny.len()), (vec!["grep".to_owned()], 3));
        let listed = edited(&Policy { mode: Mode::AllowList, ..Policy::default() }, &lines).unwrap();
        assert_eq!(listed.allow, ["npm", "git status *"]);
    }

    #[test]
    fn a_line_under_allow_keeps_its_meaning_when_the_mode_changes() {
        for (before, after) in [("allow_list", "allow_all"), ("allow_all", "allow_list")] {
            let mut fields = Fields::from(&Policy::default());
            fields.set("mode", before.into());
            fields.set("allow", "npm".into());
            let typed = fields.policy().unwrap();
            let posted = edited(&typed, &[("mode", after)]).unwrap();
            fields.set("mode", after.into());
            for changed in [fields.policy().unwrap(), posted] {
                assert_eq!((&changed.allow, &changed.permissions), (&typed.allow, &typed.permissions));
            }
        }
    }

    #[test]
    fn pasted_lines_lose_their_padding_and_carriage_returns() {
        let policy = edited(&Policy::default(), &[("deny", "sudo \r\n\r\n\tgit push *")]).unwrap();
        assert_eq!(policy.deny, ["sudo", "git push *"]);
    }

    #[test]
    fn the_first_rule_selects_parsed_unless_false_was_chosen() {
        let shell = |policy: &Policy, edits| edited(policy, edits).unwrap().shell;
        assert_eq!(shell(&Policy::default(), &[]), Shell::Off);
        assert_eq!(shell(&Policy::default(), &[("deny", "sudo")]), Shell::Parsed);
        assert_eq!(shell(&Policy::default(), &[("deny", "sudo"), (SHELL_UNCHOSEN, "")]), Shell::Off);
        assert_eq!(
            shell(&Policy { deny: vec!["rm".into()], ..Policy::default() }, &[("deny", "rm\nsudo")]),
            Shell::Off
        );
    }

    #[test]
    fn a_form_with_fields_missing_is_not_the_policy_that_allows_everything() {
        assert!(Fields::default().policy().unwrap_err().starts_with("mode: "));
    }
}
