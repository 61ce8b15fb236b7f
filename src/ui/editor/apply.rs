//! What each of the editor's buttons does.

use leptos::prelude::*;
use sayso_model::{ProjectId, Revision};
use sayso_policy::{Import, Policy, PolicyError, Starter, import_settings, import_toml, starter};

use super::action::{EditorAction, ActionButton, Saved, Sheet};
use super::draft::Fields;
use super::merge::merge;
use super::{replay, revisions};
use crate::ui::parts::{Code, Html, LocalTime, Notice, Reason, Tone, count, shown};
use crate::ui::{Failure, Visit};

impl From<Revision> for Saved {
    fn from(Revision { number, policy, author, created_at }: Revision) -> Self {
        let byline = view! { {format!("Revision {number}, saved by {} ", shown(&author))}<LocalTime time=created_at relative=true /> };
        Self { number, policy, byline: Html::of(byline) }
    }
}

impl Sheet {
    /// Around a draft and the number of the revision that it began from, or else around the policy in force.
    pub(super) async fn load(visit: &Visit, project: &ProjectId, editing: Option<(i64, Fields)>) -> Result<Self, Failure> {
        let current = Saved::from(visit.projects().policy(&visit.caller, project).await?);
        let (base, draft) = match editing {
            Some((based_on, draft)) => (revisions::numbered(visit, project, based_on).await?.into(), draft),
            None => (current.clone(), Fields::from(&current.policy)),
        };
        Ok(Self { base, current, draft, report: Html::default(), replay: Html::default() })
    }

    /// After a failure the sheet is as it was.
    pub(super) async fn apply(&mut self, visit: &Visit, project: &ProjectId, action: EditorAction, import: &Fields) -> Result<(), Failure> {
        let policy = self.draft.policy().map_err(Failure::invalid);
        match action {
            EditorAction::Check => {}
            EditorAction::Save => {
                let number = visit.projects().save_policy(&visit.caller, project, &policy?, Some(self.base.number)).await?;
                self.base = revisions::numbered(visit, project, number).await?.into();
                self.current = self.base.clone();
            }
            EditorAction::Replay(all) => self.replay = Html::of(replay::view(visit.insight().replay(&visit.caller, project, policy?).await?, all)),
            EditorAction::Discard => self.replace(&self.base.policy.clone(), "Your edits are discarded.", ()),
            EditorAction::Undo(draft) => {
                self.report = Html::of(undoable("The earlier draft is back.", std::mem::replace(&mut self.draft, draft)));
            }
            EditorAction::Merge => {
                let merged = merge(&self.base.policy, &policy?, &self.current.policy).map_err(Failure::invalid)?;
                let text = format!("Your edits are now on top of revision {}. Review them, then save.", self.current.number);
                (self.base, self.draft) = (self.current.clone(), Fields::from(&merged));
                self.report = Html::of(view! { <Notice tone=Tone::Accent>{text}</Notice> });
            }
            EditorAction::Starter(id) => {
                let Starter { name, policy, .. } = starter_named(&id)?;
                self.replace(&policy, &format!("The draft is now “{name}”. Change what you like, then save."), ());
            }
            EditorAction::RecommendedEffects => {
                let policy = Policy { effects: starter_named("recommended")?.policy.effects, ..policy? };
                self.replace(&policy, "The recommended effects now decide what no rule does. Review them, then save.", ());
            }
            EditorAction::Import => self.import(policy, import)?,
            EditorAction::Fix(list, old, new) => {
                let mut policy = policy?;
                policy.list_mut(list).iter_mut().filter(|rule| **rule == old).for_each(|rule| rule.clone_from(&new));
                self.draft = Fields::from(&policy);
            }
        }
        Ok(())
    }

    /// Puts another policy in the draft's place, and offers to put the draft back.
    fn replace(&mut self, policy: &Policy, text: &str, more: impl IntoView) {
        let before = std::mem::replace(&mut self.draft, Fields::from(policy));
        self.report = Html::of(view! { {undoable(text, before)}{more} });
    }

    fn import(&mut self, draft: Result<Policy, Failure>, import: &Fields) -> Result<(), Failure> {
        let refused = |error: PolicyError| Failure::invalid(format!("Nothing was imported: {error}"));
        let text = import.text("text");
        if text.trim().is_empty() {
            return Err(Failure::invalid("Nothing was imported: choose a file, or paste its text."));
        }
        let imported = match Some(import.text("format")).filter(|format| !format.is_empty()).unwrap_or_else(|| format_of(text)) {
            "settings" => import_settings(&draft?, text).map_err(refused)?,
            "toml" => import_toml(&draft?, text).map_err(refused)?,
            _ => {
                let policy = Policy::from_json(text).map_err(refused)?;
                self.replace(&policy, "The draft is now the imported policy. Review it, then save.", ());
                return Ok(());
            }
        };
        let text = format!("Imported {} into the draft. Review it, then save.", count(imported.added.len(), "new rule"));
        self.replace(&imported.policy, &text, (left_open(&imported.policy), left_out(&imported)));
        Ok(())
    }
}

fn starter_named(id: &str) -> Result<Starter, Failure> {
    starter(id).ok_or_else(|| Failure::invalid("There is no such starter."))
}

/// JSON is a whole policy if it reads as one and has more than `permissions`, which is all that a settings file shares.
fn format_of(text: &str) -> &'static str {
    let has_more = |policy: Policy| Policy { permissions: Default::default(), ..policy } != Policy::default();
    match text.trim_start_matches('\u{feff}').trim_start().chars().next() {
        Some('{' | '/') if Policy::from_json(text).is_ok_and(has_more) => "json",
        Some('{' | '/') => "settings",
        _ => "toml",
    }
}

fn undoable(text: &str, before: Fields) -> AnyView {
    let text = text.to_owned();
    view! { <Notice tone=Tone::Accent><span>{text}</span><ActionButton action=EditorAction::Undo(before)>"Undo"</ActionButton></Notice> }.into_any()
}

/// Claude Code asks about what its settings leave out. A policy with the same rules and no mode allows it.
fn left_open(policy: &Policy) -> Option<AnyView> {
    let is_open = policy.permissions.default_mode.is_none() && policy.effects.is_empty() && !policy.approve && policy.mode == Default::default();
    is_open.then(|| {
        view! {
            <Notice tone=Tone::Ask>
                <span>"Nothing says what happens to a call that no rule matches, so all of those are allowed."</span>
                <ActionButton action=EditorAction::RecommendedEffects>"Use the recommended effects"</ActionButton>
            </Notice>
        }
        .into_any()
    })
}

fn left_out(Import { skipped, .. }: &Import) -> Option<AnyView> {
    let rows = skipped.iter().map(|left| view! { <li><Code text=left.item.clone() />": "<Reason text=left.why.clone() /></li> }).collect_view();
    (!skipped.is_empty()).then(|| {
        view! { <Notice tone=Tone::Ask><div><p class="font-semibold">"Not carried over"</p><ul class="bullets">{rows}</ul></div></Notice> }.into_any()
    })
}
