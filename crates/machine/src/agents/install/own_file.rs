//! A hook that is a whole file of Sayso's: a script that the agent runs, or a module that it loads.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::{HookCommand, HookFile, NOT_RUN};
use crate::agents::Agent;
use crate::agents::payload::{Moment, Reply};
use crate::project::{read_optional, write_executable};

/// Starts the comment by which Sayso knows its own file. The hook's command follows, as JSON.
const MARK: &str = "Written by `sayso install`, which replaces any change. It runs ";

/// Makes a file's text from the line to put in a comment, and the words of the hook's command.
pub(super) type Text = fn(&str, &[String]) -> anyhow::Result<String>;

pub(in crate::agents) struct OwnFile {
    agent: &'static Agent,
    path: PathBuf,
    make: Text,
    as_read: Option<String>,
    text: Option<String>,
}

impl OwnFile {
    pub(super) fn open(agent: &'static Agent, path: PathBuf, make: Text) -> anyhow::Result<Self> {
        let text = read_optional(&path)?;
        Ok(Self { agent, path, make, as_read: text.clone(), text })
    }

    /// Whether there is a file at that path which Sayso did not write.
    pub(in crate::agents) fn is_someone_elses(path: &Path) -> bool {
        !read_optional(path).is_ok_and(|text| text.is_none_or(|text| text.contains(MARK)))
    }

    fn command(&self) -> Option<HookCommand> {
        let (_, rest) = self.text.as_ref()?.split_once(MARK)?;
        HookCommand::from_words(&serde_json::from_str::<Vec<String>>(rest.lines().next()?).ok()?, self.agent)
    }

    fn text_for(&self, command: &HookCommand) -> anyhow::Result<String> {
        let words = command.words(self.agent)?;
        (self.make)(&format!("{MARK}{}", json!(words)), &words)
    }
}

impl HookFile for OwnFile {
    fn path(&self) -> &Path {
        &self.path
    }

    fn add(&mut self, command: &HookCommand) -> anyhow::Result<()> {
        ensure!(!Self::is_someone_elses(&self.path), "{} is not Sayso's. Rename it and try again", self.path.display());
        self.text = Some(self.text_for(command)?);
        Ok(())
    }

    fn remove(&mut self) {
        self.text.take_if(|text| text.contains(MARK));
    }

    fn has_changed(&self) -> bool {
        self.text != self.as_read
    }

    fn save(&self) -> anyhow::Result<bool> {
        match &self.text {
            _ if !self.has_changed() => return Ok(false),
            Some(text) => write_executable(&self.path, text)?,
            None => fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", self.path.display()))?,
        }
        Ok(true)
    }

    fn hooks(&self) -> Vec<(HookCommand, String)> {
        self.command().map(|command| (command, self.path.display().to_string())).into_iter().collect()
    }

    fn fault(&self) -> Option<String> {
        let path = self.path.display();
        match self.command() {
            None => Some(format!("{path} does not hold Sayso's hook")),
            Some(command) if self.text_for(&command).ok() != self.text => {
                Some(format!("{path} was changed, or is from another version of Sayso"))
            }
            Some(_) => None,
        }
    }
}

/// A JavaScript module: the hook's command, the function that runs it, and then the agent's own part.
pub(in crate::agents) fn module(mark: &str, words: &[String], own_part: &str) -> anyhow::Result<String> {
    let (command, not_run, runner) = (json!(words), json!(NOT_RUN), include_str!("../modules/hook.js"));
    Ok(format!("// {mark}\nconst COMMAND = {command};\nconst NOT_RUN = {not_run};\n\n{runner}\n{own_part}"))
}

/// The answer that such a module reads. It takes silence for a failure.
pub(in crate::agents) fn module_answer(_: Moment, reply: &Reply, notice: Option<&str>) -> Option<Value> {
    Some(match reply {
        Reply::Deny(reason) => json!({ "block": true, "reason": reason, "notice": notice }),
        Reply::Changed { input, .. } => json!({ "block": false, "command": input["command"], "notice": notice }),
        Reply::Allow { .. } | Reply::Silent => json!({ "block": false, "notice": notice }),
    })
}

/// Adds text for the model, which such a module appends to the tool's result.
pub(in crate::agents) fn module_tell(answer: &mut Value, _: Option<&str>, text: &str) {
    answer["context"] = text.into();
}
