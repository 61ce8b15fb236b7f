//! What each of the editor's buttons does.

use std::collections::BTreeMap;

use leptos::prelude::*;
use sayso_model::{ProjectId, Revision};
use sayso_policy::{Decision, DefaultMode, Import, Policy, PolicyError, Starter, import_settings, import_toml, read_settings, starter};
use serde_json::Value;

use super::action::{EditorAction, ActionButton, Saved, Sheet};
use super::draft::Fields;
use super::lines::{lists_of, looks_like_tool_rule};
use super::merge::{Clash, merge};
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
        Ok(Self { base, current, draft, report: Html::default(), skipped: Html::default(), replay: Html::default() })
    }

    /// After a failure the sheet is as it was.
    pub(super) async fn apply(&mut self, visit: &Visit, project: &ProjectId, action: EditorAction, import: &Fields) -> Result<(), Failure> {
        let policy = self.draft.policy().map_err(Failure::invalid);
        match action {
            // Whoever holds the history takes those steps.
            EditorAction::Check | EditorAction::Undo | EditorAction::Redo => {}
            EditorAction::Save => {
                let number = visit.projects().save_policy(&visit.caller, project, &policy?, Some(self.base.number)).await?;
                self.base = revisions::numbered(visit, project, number).await?.into();
                self.current = self.base.clone();
            }
            EditorAction::Replay(all) => self.replay = Html::of(replay::view(visit.insight().replay(&visit.caller, project, policy?).await?, all)),
            EditorAction::Discard => {
                (self.base, self.draft) = (self.current.clone(), Fields::from(&self.current.policy));
                self.report = notice("Your edits are discarded.");
            }
            EditorAction::Merge(choices) => match merge(&self.base.policy, &policy?, &self.current.policy, &choices) {
                Ok(merged) => {
                    (self.draft, self.base) = (Fields::from(&Policy::from_value(merged).map_err(Failure::invalid)?), self.current.clone());
                    self.report = notice(&format!("Your edits are now on top of revision {}. Review them, then save.", self.current.number));
                }
                Err(clash) => self.report = question(&clash, &choices),
            },
            EditorAction::Starter(id) => {
                let Starter { name, policy, .. } = starter_named(&id)?;
                self.replace(project, policy, &format!("The draft is now “{name}”. Change what you like, then save."));
            }
            EditorAction::RecommendedEffects => {
                let policy = Policy { effects: starter_named("recommended")?.policy.effects, ..policy? };
                self.replace(project, policy, "The recommended effects now decide what no rule does. Review them, then save.");
            }
            EditorAction::Import => self.import(project, policy, import)?,
            EditorAction::Fix(list, old, new) => {
                let mut policy = policy?;
                // A path that was typed as a command becomes a tool rule, which is in the box's other list.
                match Decision::ALL.iter().map(|decision| lists_of(*decision)).find(|[commands, _]| *commands == list) {
                    Some([commands, tools]) if looks_like_tool_rule(&new) => {
                        policy.list_mut(commands).retain(|rule| *rule != old);
                        policy.list_mut(tools).push(new);
                    }
                    _ => policy.list_mut(list).iter_mut().filter(|rule| **rule == old).for_each(|rule| rule.clone_from(&new)),
                }
                self.draft = Fields::from(&policy);
            }
        }
        Ok(())
    }

    /// Puts another policy in the draft's place, and offers effects if it would allow whatever no rule matches.
    fn replace(&mut self, project: &ProjectId, policy: Policy, text: &str) {
        let mut policy = if project.is_baseline() { without_project_keys(policy) } else { policy };
        // Only the baseline has records. They have a page of their own, so a policy that brings none leaves them alone.
        if !project.is_baseline() || policy.records.is_empty() {
            policy.records = self.draft.records().unwrap_or_else(|_| self.base.policy.records.clone());
        }
        self.draft = Fields::from(&policy);
        let text = text.to_owned();
        self.report = Html::of(view! { <Notice tone=Tone::Accent>{text}</Notice>{left_open(&policy)} });
    }

    fn import(&mut self, project: &ProjectId, draft: Result<Policy, Failure>, import: &Fields) -> Result<(), Failure> {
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
                self.replace(project, policy, "The draft is now the imported policy. Review it, then save.");
                return Ok(());
            }
        };
        let text = format!("Imported {} into the draft. Review it, then save.", count(imported.added.len(), "new rule"));
        self.skipped = left_out(&imported).map(Html::of).unwrap_or_default();
        self.replace(project, imported.policy, &text);
        Ok(())
    }
}

fn starter_named(id: &str) -> Result<Starter, Failure> {
    starter(id).ok_or_else(|| Failure::invalid("There is no such starter."))
}

/// Resets the keys that have no effect in the baseline.
pub(super) fn without_project_keys(mut policy: Policy) -> Policy {
    (policy.approval_timeout, policy.approve_in_pipe_mode, policy.phase_lifts_deny) = (Policy::default().approval_timeout, false, false);
    policy
}

/// JSON is a policy, valid or not, if it has any key of a policy but `permissions`, which a settings file shares.
fn format_of(text: &str) -> &'static str {
    const POLICY_KEYS: [&str; 16] = [
        "mode", "allow", "deny", "ask", "shell", "approve", "tools", "effects", "phase_lifts_deny", "approve_in_pipe_mode", "approval_timeout",
        "directories", "grants", "offline", "notes", "records",
    ];
    match text.trim_start_matches('\u{feff}').trim_start().chars().next() {
        Some('{' | '/') if read_settings(text).is_ok_and(|keys| POLICY_KEYS.iter().any(|key| keys.contains_key(*key))) => "json",
        Some('{' | '/') => "settings",
        _ => "toml",
    }
}

fn notice(text: &str) -> Html {
    let text = text.to_owned();
    Html::of(view! { <Notice tone=Tone::Accent>{text}</Notice> })
}

/// Asks which side of a clash to keep. Each button merges again, with that choice added to the earlier ones.
fn question(Clash { key, mine, theirs }: &Clash, earlier: &BTreeMap<String, bool>) -> Html {
    let button = |(whose, value, is_mine): (&'static str, &Value, bool)| {
        let action = EditorAction::Merge(earlier.clone().into_iter().chain([(key.clone(), is_mine)]).collect());
        let text = if value.is_null() { "not set".to_owned() } else { value.to_string() };
        view! { <ActionButton action>{format!("Keep {whose}: ")}<Code text /></ActionButton> }
    };
    let (buttons, text) = ([("mine", mine, true), ("theirs", theirs, false)].into_iter().map(button).collect_view(), key.clone());
    Html::of(view! { <Notice tone=Tone::Ask><span>"You both changed "<Code text />"."</span><div class="flex flex-wrap gap-2">{buttons}</div></Notice> })
}

/// Claude Code asks about what its settings leave out. A policy with the same rules and no mode allows it.
fn left_open(policy: &Policy) -> Option<AnyView> {
    let is_open = matches!(policy.permissions.default_mode, None | Some(DefaultMode::BypassPermissions)) && policy.effects.is_empty() && !policy.approve && policy.mode == Default::default();
    is_open.then(|| {
        view! {
            <Notice tone=Tone::Ask>
                <span>"Nothing holds back calls that no rule matches, so all of those are allowed."</span>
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
