//! A hook that is an entry in a JSON file, beside the person's own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};
use jsonc_parser::json;
use serde_json::Value;

use super::{HookCommand, HookFile, NOT_RUN};
use crate::agents::{Agent, claude, ending};
use crate::project::JsonFile;

/// An agent runs the call if its hook times out, so it must wait this much longer than the hook ever does.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(30);

/// How one agent's file lays its entries out.
#[derive(Clone, Copy)]
pub(in crate::agents) struct Entries {
    /// The key that holds the events, unless they are at the top.
    pub section: Option<&'static str>,
    /// The events at which the hook can stop a call.
    pub events: &'static [&'static str],
    /// The events after a call, and the tools for which the hook runs at those.
    pub after_events: &'static [&'static str],
    pub after_matcher: &'static str,
    /// Whether an event lists groups of hooks, each with a matcher, and not the hooks themselves.
    pub has_groups: bool,
    /// Whether the file must say `"version": 1`.
    pub has_version: bool,
    pub timeout_field: &'static str,
    pub timeout_units_per_second: u64,
    /// A field of the entry that must be true.
    pub required_flag: Option<&'static str>,
    pub takes_comments: bool,
    /// Whether the agent skips an entry whose text has changed. Then one that works is never rewritten.
    pub is_trusted_by_text: bool,
    pub is_deleted_when_empty: bool,
}

impl Entries {
    pub const AS_CLAUDES: Self = Self {
        section: Some("hooks"),
        events: &[claude::CALL_EVENT],
        after_events: ending::CLAUDES_EVENTS,
        after_matcher: "*",
        has_groups: true,
        has_version: false,
        timeout_field: "timeout",
        timeout_units_per_second: 1,
        required_flag: None,
        takes_comments: false,
        is_trusted_by_text: false,
        is_deleted_when_empty: false,
    };

    pub const FLAT: Self =
        Self { has_groups: false, has_version: true, is_deleted_when_empty: true, ..Self::AS_CLAUDES };
}

pub(super) struct EntriesFile {
    agent: &'static Agent,
    form: Entries,
    file: JsonFile,
    as_opened: String,
    was_emptied: bool,
}

/// One hook that runs Sayso, and its place in the file.
struct Entry {
    command: HookCommand,
    /// The command as it is written, with its fallback.
    text: String,
    fields: Value,
    matcher: Value,
    /// What to take out of the file to remove it: its group, if that holds nothing else.
    node: CstNode,
}

impl EntriesFile {
    pub(super) fn open(agent: &'static Agent, path: PathBuf, form: Entries) -> anyhow::Result<Self> {
        let file = JsonFile::open(path, form.takes_comments)?;
        Ok(Self { agent, form, as_opened: file.object.to_string(), file, was_emptied: false })
    }

    /// What is wrong if a key on the way to the hook is there twice. An agent reads only the last of them.
    fn repeated_key(&self) -> Option<String> {
        let repeated = |object: &CstObject, key: &str| {
            let names = object.properties().into_iter().filter_map(|property| property.name()?.decoded_value().ok());
            names.filter(|name| name == key).count() > 1
        };
        let of_section = self.form.section.filter(|key| repeated(&self.file.object, key));
        let key = of_section
            .or_else(|| self.section().and_then(|section| self.all_events().find(|event| repeated(&section, event))))?;
        let (path, title) = (self.path().display(), self.agent.title);
        Some(format!("{path} has the key \"{key}\" twice, and {title} reads only the last. Merge the two"))
    }

    /// Bytes that are not text were read as U+FFFD, and saving would put that in their place.
    fn ensure_nothing_is_lost(&self) -> anyhow::Result<()> {
        let is_lossy = self.as_opened.contains(char::REPLACEMENT_CHARACTER)
            && fs::read(self.path()).is_ok_and(|bytes| str::from_utf8(&bytes).is_err());
        ensure!(
            !(is_lossy && self.has_changed()),
            "{} is not UTF-8. Save it as UTF-8, and try again",
            self.path().display()
        );
        Ok(())
    }

    /// The object that holds the events.
    fn section(&self) -> Option<CstObject> {
        self.form.section.map_or_else(|| Some(self.file.object.clone()), |key| self.file.object.object_value(key))
    }

    fn entries(&self, event: &str) -> Vec<Entry> {
        let list = self.section().and_then(|section| section.array_value(event));
        let mut entries = Vec::new();
        for item in list.iter().flat_map(CstArray::elements) {
            let group = item.as_object().and_then(|group| group.array_value("hooks"));
            let hooks = group.map_or_else(|| vec![item.clone()], |hooks| hooks.elements());
            entries.extend(hooks.iter().filter_map(|hook| {
                let fields = hook.to_serde_value()?;
                let text = fields["command"].as_str()?.to_owned();
                let command = HookCommand::from_words(&shlex::split(&text)?, self.agent)?;
                let node = if hooks.len() == 1 { item.clone() } else { hook.clone() };
                Some(Entry { command, text, fields, matcher: item.to_serde_value()?["matcher"].clone(), node })
            }));
        }
        entries
    }

    fn timeout(&self) -> u64 {
        (self.agent.longest_wait + TIMEOUT_MARGIN).as_secs() * self.form.timeout_units_per_second
    }

    /// How an entry would let a call run unjudged, if it would.
    fn flaw(&self, entry: &Entry) -> Option<&'static str> {
        let Entry { fields, matcher, .. } = entry;
        let sees_every_call = (matcher.is_null() || matcher == "*" || matcher == "") && fields["if"].is_null();
        let flaws = [
            (!sees_every_call, "misses some calls"),
            (fields["async"] == true || fields["asyncRewake"] == true, "is async, so no call waits for it"),
            (fields[self.form.timeout_field].as_u64() < Some(self.timeout()), "times out too soon"),
            (
                !entry.text.ends_with("exit 2") || self.form.required_flag.is_some_and(|flag| fields[flag] != true),
                "lets the call run when it fails",
            ),
        ];
        flaws.into_iter().find_map(|(applies, flaw)| applies.then_some(flaw))
    }

    fn does_the_same(&self, entry: &Entry, command: &HookCommand, text: &str) -> bool {
        let runs_the_same = entry.command.config == command.config
            && entry.command.program.parent() == command.program.parent()
            && !entry.command.is_gone();
        entry.text == text || (self.form.is_trusted_by_text && runs_the_same)
    }

    fn all_events(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.form.events.iter().chain(self.form.after_events).copied()
    }

    fn new_entry(&self, text: &str, is_after: bool) -> CstInputValue {
        let mut fields: Vec<(String, CstInputValue)> = vec![
            ("type".into(), "command".into()),
            ("command".into(), text.into()),
            (self.form.timeout_field.into(), self.timeout().into()),
        ];
        fields.extend(self.form.required_flag.filter(|_| !is_after).map(|flag| (flag.into(), true.into())));
        let hook = CstInputValue::Object(fields);
        let matcher = if is_after { self.form.after_matcher } else { "*" };
        if self.form.has_groups { json!({ "matcher": matcher, "hooks": [hook] }) } else { hook }
    }
}

impl HookFile for EntriesFile {
    fn path(&self) -> &Path {
        &self.file.path
    }

    fn add(&mut self, command: &HookCommand) -> anyhow::Result<()> {
        if let Some(fault) = self.repeated_key() {
            bail!(fault);
        }
        // An agent runs the call if its hook is missing or killed, and stops it on exit status 2 with a message. The
        // fallback has no braces, because some agents run it in the person's own shell, which may be fish.
        let words = shlex::try_join(command.words(self.agent)?.iter().map(String::as_str))?;
        let guarded = format!("{words} || ! echo '{NOT_RUN}' >&2 || exit 2");
        if self.form.has_version && self.file.object.get("version").is_none() {
            self.file.object.append("version", json!(1));
        }
        for event in self.all_events() {
            // After a call there is nothing to stop.
            let is_after = self.form.after_events.contains(&event);
            let (ours, text) = (self.entries(event), if is_after { &words } else { &guarded });
            if matches!(&ours[..], [entry] if (is_after || self.flaw(entry).is_none()) && self.does_the_same(entry, command, text))
            {
                continue;
            }
            let section =
                self.form.section.map_or_else(|| Ok(self.file.object.clone()), |key| self.file.section(key))?;
            let list = section.array_value_or_create(event);
            let list = list.with_context(|| format!("{}: \"{event}\" is not a list", self.path().display()))?;
            ours.into_iter().for_each(|entry| entry.node.remove());
            list.append(self.new_entry(text, is_after));
        }
        self.ensure_nothing_is_lost()
    }

    /// Also takes out the lists that held nothing else.
    fn remove(&mut self) {
        let Some(section) = self.section() else { return };
        for event in self.all_events() {
            let ours = self.entries(event);
            if ours.is_empty() {
                continue;
            }
            ours.into_iter().for_each(|entry| entry.node.remove());
            if section.array_value(event).is_some_and(|list| list.elements().is_empty()) {
                section.get(event).into_iter().for_each(|property| property.remove());
            }
            if section.properties().is_empty() {
                let holder = self.form.section.and_then(|key| self.file.object.get(key));
                holder.into_iter().for_each(|property| property.remove());
                self.was_emptied =
                    self.file.object.properties().len() == usize::from(self.file.object.get("version").is_some());
            }
        }
    }

    fn has_changed(&self) -> bool {
        self.file.object.to_string() != self.as_opened
    }

    fn save(&self) -> anyhow::Result<bool> {
        if self.was_emptied && self.form.is_deleted_when_empty && !self.path().is_symlink() {
            fs::remove_file(self.path()).with_context(|| format!("cannot remove {}", self.path().display()))?;
            return Ok(true);
        }
        Ok(self.file.save()?)
    }

    fn hooks(&self) -> Vec<(HookCommand, String)> {
        let entries = self.form.events.iter().flat_map(|event| self.entries(event));
        entries.map(|entry| (entry.command, entry.text)).collect()
    }

    fn lacks_after_hook(&self) -> bool {
        self.form.after_events.iter().any(|event| self.entries(event).is_empty())
    }

    fn fault(&self) -> Option<String> {
        let path = self.path().display();
        let of_event = |event: &&str| match &self.entries(event)[..] {
            [] => Some(format!("{path} has no {event} hook for Sayso")),
            [entry] => Some(format!("the {event} hook in {path} {}", self.flaw(entry)?)),
            _ => Some(format!("{path} runs Sayso more than once for each call")),
        };
        self.repeated_key().or_else(|| self.form.events.iter().find_map(of_event))
    }
}
