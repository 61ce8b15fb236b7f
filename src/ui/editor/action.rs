//! The editor's buttons, and what the server gives back for one.

use std::collections::BTreeMap;

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sayso_model::ProjectId;
use sayso_policy::{List, Policy};
use serde::{Deserialize, Serialize};

use super::draft::Fields;
use crate::ui::Failure;
use crate::ui::parts::{Html, Tone};

/// It travels as JSON, in the value of the button that was pressed. Only `Save` changes anything but the draft.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditorAction {
    #[default]
    Check,
    Save,
    Discard,
    /// For each key where both people's edits clash, whether this person's is kept.
    Merge(BTreeMap<String, bool>),
    /// Lists the first few changes of each kind, or all of them.
    Replay(bool),
    Starter(String),
    /// Takes the effects of the starter `recommended`, and keeps the rules.
    RecommendedEffects,
    Import,
    Fix(List, String, String),
    Undo,
    Redo,
}

/// A revision, as the editor needs it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    pub(super) number: i64,
    pub(super) policy: Policy,
    /// Its number, author and time.
    pub(super) byline: Html,
}

/// The editor's state after an action.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sheet {
    /// The revision that the draft began from.
    pub(super) base: Saved,
    pub(super) current: Saved,
    pub(super) draft: Fields,
    /// What the action did, or why it could not.
    pub(super) report: Html,
    /// What an import could not carry over.
    pub(super) skipped: Html,
    pub(super) replay: Html,
}

#[component]
pub(super) fn ActionButton(action: EditorAction, #[prop(optional)] tone: Tone, children: Children) -> impl IntoView {
    let value = serde_json::to_string(&action).unwrap_or_default();
    view! { <button class="button" name="do" value=value data-tone=tone.as_str()>{children()}</button> }.into_any()
}

#[server(prefix = "/ui", endpoint = "edit_policy", input = Json)]
pub(super) async fn edit_policy(
    project: ProjectId,
    based_on: i64,
    draft: Fields,
    import: Fields,
    action: EditorAction,
) -> Result<Sheet, Failure> {
    let visit = crate::ui::Visit::current()?;
    let mut sheet = Sheet::load(&visit, &project, Some((based_on, draft))).await?;
    sheet.apply(&visit, &project, action, &import).await?;
    Ok(sheet)
}

#[server(prefix = "/ui", endpoint = "saved_policy")]
pub(super) async fn saved_policy(project: ProjectId) -> Result<Saved, Failure> {
    let visit = crate::ui::Visit::current()?;
    Ok(visit.projects().policy(&visit.caller, &project).await?.into())
}
