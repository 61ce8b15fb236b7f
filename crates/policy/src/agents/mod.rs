//! What the engine knows of each agent: its tools, how its calls differ from Claude Code's, and its settings files.
//!
//! The other half of an agent, which talks to its hook and installs it, is the file of the same name in
//! `sayso-machine`.

mod claude;
mod cline;
mod codex;
mod copilot;
mod cursor;
mod droid;
mod gemini;
mod opencode;
mod pi;
mod qwen;
mod vscode;

use std::borrow::Cow;

use serde_json::Value;

use crate::call::Call;
use crate::families::Family;

/// The profile of each agent.
pub mod profiles {
    pub use crate::agents::claude::CLAUDE;
    pub use crate::agents::cline::CLINE;
    pub use crate::agents::codex::CODEX;
    pub use crate::agents::copilot::COPILOT;
    pub use crate::agents::cursor::CURSOR;
    pub use crate::agents::droid::DROID;
    pub use crate::agents::gemini::GEMINI;
    pub use crate::agents::opencode::OPENCODE;
    pub use crate::agents::pi::PI;
    pub use crate::agents::qwen::QWEN;
}

pub(crate) const PROFILES: &[Profile] = {
    use profiles::*;
    &[CLAUDE, CODEX, GEMINI, COPILOT, OPENCODE, QWEN, DROID, PI, CLINE, CURSOR, vscode::VSCODE]
};

/// What the engine knows of one agent.
pub struct Profile {
    /// Its tools, apart from those that have Claude Code's names.
    pub(crate) tools: &'static [Family],
    /// The calls in the common form that one of its calls stands for, or `None` if it is in that form already.
    translate: fn(&Call) -> Option<Vec<Call>>,
    /// Each of its directories, and the files in it that hold rules or hooks, or can turn a hook off. A name that ends
    /// in `/` is a directory of such files, and `/` alone is all of it. They count wherever they are, in a home or in a
    /// checkout.
    /// The first is the directory of the person's own settings, relative to their home.
    settings: &'static [Settings],
}

/// A directory of settings, and the protected files in it.
type Settings = (&'static str, &'static [&'static str]);

impl Profile {
    /// The directory of the person's own settings, relative to their home, and the protected files in it.
    pub const fn own_settings(&self) -> Settings {
        self.settings[0]
    }
}

/// The settings that Sayso reads and no agent does.
const ONA_SETTINGS: Settings = (".ona", &["settings.json"]);

/// Each directory of settings, and the files in it that no agent may change unasked.
pub fn protected_settings() -> impl Iterator<Item = Settings> {
    PROFILES.iter().flat_map(|profile| profile.settings).copied().chain([ONA_SETTINGS])
}

impl Call {
    /// This call as one or more calls in the common form: one command each, with the fields that Claude Code would use.
    ///
    /// A call does not say which agent made it, so each agent that has a tool of its name gets a turn.
    #[doc(hidden)]
    pub fn in_common_form(&self) -> Cow<'_, [Self]> {
        let mut calls = Cow::Borrowed(std::slice::from_ref(self));
        for Profile { translate, .. } in PROFILES {
            if calls.iter().any(|call| translate(call).is_some()) {
                calls = calls.iter().flat_map(|call| translate(call).unwrap_or_else(|| vec![call.clone()])).collect();
            }
        }
        calls
    }

    /// The same call with another value in one field.
    fn with_field(&self, field: &str, value: impl Into<Value>) -> Self {
        let mut call = self.clone();
        if let Some(fields) = call.input.as_object_mut() {
            fields.insert(field.to_owned(), value.into());
        }
        call
    }

    /// The same call less one field, and that field's value.
    fn without_field(&self, field: &str) -> Option<(Self, Value)> {
        self.input.get(field)?;
        let mut call = self.clone();
        let value = call.input.as_object_mut()?.shift_remove(field)?;
        Some((call, value))
    }
}

/// Gives fields their common names. Each pair is the agent's name for a field, and the common one.
///
/// If a call has a different value under each of the two names, either could be the one that the agent uses. So both
/// readings are returned, and a decoy hides nothing.
fn renamed(call: &Call, fields: &[(&str, &str)]) -> Option<Vec<Call>> {
    let rename = |call: Call, own: &str, common: &str| {
        let Some((rest, value)) = call.without_field(own) else { return vec![call] };
        let is_contested = rest.input.get(common).is_some_and(|other| *other != value);
        [rest.with_field(common, value)].into_iter().chain(is_contested.then_some(rest)).collect()
    };
    fields.iter().any(|(own, _)| call.input.get(own).is_some()).then(|| {
        fields.iter().fold(vec![call.clone()], |calls, (own, common)| {
            calls.into_iter().flat_map(|call| rename(call, own, common)).collect()
        })
    })
}

/// The items of a list, or a lone value as a list of one.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
