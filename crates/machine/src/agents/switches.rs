//! The settings that disable Sayso's hook although it is installed.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::client::variable;
use crate::project::{JsonFile, read_text};

/// A setting that keeps an agent from running the hook.
pub struct Switch {
    /// What the setting does, worded as the end of a sentence about the agent.
    pub effect: String,
    pub fix: String,
    /// Whether the hook is certainly off. If not, the agent asks the person about the hook at startup.
    pub is_certain: bool,
}

impl Switch {
    /// A setting that a person has to take out of a file.
    pub(super) fn in_file(setting: impl Display, file: &Path) -> Self {
        let fix = format!("Take {setting} out of {}.", file.display());
        Self { effect: "its hooks are turned off".to_owned(), fix, is_certain: true }
    }

    /// A variable that turns hooks off, if this process has it.
    pub(super) fn by_variable(name: &str) -> Option<Self> {
        let is_on = |value: &String| !matches!(value.to_lowercase().as_str(), "0" | "false" | "no" | "off");
        variable(name).filter(is_on).map(|_| Self {
            effect: format!("it runs no hooks while {name} is set"),
            fix: format!("Unset {name}."),
            is_certain: true,
        })
    }

    /// A boolean that turns hooks off when it is `off`. Of the files that set it, the last one wins.
    pub(super) fn by_setting(files: &[PathBuf], pointer: &str, off: bool) -> Option<Self> {
        let (value, file) = last_setting(files, pointer)?;
        (value == off).then(|| Self::in_file(pointer[1..].replace('/', "."), file))
    }
}

/// Where to look for switches.
pub(super) struct Scene<'a> {
    /// The directory of the person's own settings.
    pub(super) directory: &'a Path,
    /// The root of the checkout.
    pub(super) root: &'a Path,
    /// The commands of Sayso's entries.
    pub(super) commands: &'a [String],
}

/// The value at a JSON pointer in the last of the files that has one, and that file.
pub(super) fn last_setting<'a>(files: &'a [PathBuf], pointer: &str) -> Option<(Value, &'a Path)> {
    files.iter().rev().find_map(|file| Some((settings(file)?.pointer_mut(pointer)?.take(), file.as_path())))
}

/// The content of a JSON or TOML file, if it can be read.
pub(super) fn settings(file: &Path) -> Option<Value> {
    if file.extension().is_some_and(|extension| extension == "toml") {
        toml::from_str(&read_text(file).ok()?).ok()
    } else {
        JsonFile::open(file.to_owned(), true).ok()?.object.to_serde_value()
    }
}

/// The files with that extension in a directory, in order.
pub(super) fn files_in(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let files = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = files.filter(|file| file.extension().is_some_and(|own| own == extension)).collect();
    files.sort();
    files
}

/// A setting that is one text or a list of them.
pub(super) fn texts(setting: &Value) -> Vec<String> {
    let items = setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}
