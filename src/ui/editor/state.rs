//! The editor's state in the browser: the draft, the revisions around it, and what follows from them.

use leptos::prelude::*;
use sayso_model::{Event, ProjectId};
use sayso_policy::Policy;
use serde::{Deserialize, Serialize};

use super::action::{Saved, Sheet, saved_policy};
use super::assess::{Assessment, assess_draft};
use super::draft::Fields;
use super::history::History;
use crate::ui::news;
use crate::ui::parts::Html;

/// What does not change while the page is open.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EditorProps {
    pub(super) project: ProjectId,
    pub(super) may_save: bool,
    /// The tools that "Try a call" offers.
    pub(super) tools: Vec<String>,
    /// The directory of the project's latest call.
    pub(super) root: Option<String>,
    pub(super) has_local_files: bool,
    pub(super) can_confine: bool,
    /// Last week's calls with each of `Effect::ALL`.
    pub(super) effect_counts: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Editor {
    pub(super) props: StoredValue<EditorProps>,
    pub(super) draft: RwSignal<Fields>,
    /// The revision that the draft began from.
    pub(super) base: RwSignal<Saved>,
    pub(super) current: RwSignal<Saved>,
    pub(super) report: RwSignal<Html>,
    pub(super) skipped: RwSignal<Html>,
    pub(super) replay: RwSignal<Html>,
    pub(super) history: RwSignal<History<(Saved, Fields)>>,
    /// The draft as a policy, or why it is none.
    pub(super) policy: Memo<Result<Policy, String>>,
    pub(super) assessment: RwSignal<Assessment>,
    /// The draft means something other than its base does. How it is spelled does not count.
    pub(super) dirty: Memo<bool>,
}

impl Editor {
    pub(super) fn new(props: EditorProps, sheet: Sheet, assessment: Assessment) -> Self {
        let Sheet { base, current, draft, report, skipped, replay } = sheet;
        let (props, draft, base) = (StoredValue::new(props), RwSignal::new(draft), RwSignal::new(base));
        let (policy, assessment) = (Memo::new(move |_| draft.read().policy()), RwSignal::new(assessment));
        let dirty = Memo::new(move |_| policy.read().as_ref() != Ok(&base.read().policy));
        let (current, report, replay) = (RwSignal::new(current), RwSignal::new(report), RwSignal::new(replay));
        let (skipped, history) = (RwSignal::new(skipped), RwSignal::default());
        Self { props, draft, base, current, report, skipped, replay, history, policy, assessment, dirty }
    }

    /// Asks the server for a new assessment after each edit, and whenever `changes` grows.
    pub(super) fn follow_typing(self, trial: RwSignal<Fields>, changes: RwSignal<u32>) {
        let typed = move || (self.draft.get(), trial.get());
        let answer = LocalResource::new(move || {
            changes.track();
            let (project, sent) = (self.props.read_value().project.clone(), typed());
            async move { (assess_draft(project, sent.0.clone(), sent.1.clone()).await, sent) }
        });
        Effect::new(move || {
            // An answer about text that has changed since is dropped. The resource asks again.
            let Some((result, _)) = answer.get().filter(|(_, sent)| *sent == untrack(typed)) else { return };
            self.assessment
                .set(result.unwrap_or_else(|failure| Assessment { problem: failure.error, ..Assessment::default() }));
        });
    }

    fn state(self) -> (Saved, Fields) {
        (self.base.get_untracked(), self.draft.get_untracked())
    }

    /// Makes the present draft a step that Undo comes back to.
    pub(super) fn record(self) {
        self.history.write().record(self.state());
    }

    /// Undoes the last edit or, with `forward`, redoes it.
    pub(super) fn step(self, forward: bool) {
        let (base, draft) = self.history.write().step(self.state(), forward);
        self.base.set(base);
        self.draft.set(draft);
        self.report.set(Html::default());
        self.replay.set(Html::default());
    }

    /// Follows saves made elsewhere, except while `busy`. With no edits here the draft follows too.
    ///
    /// Incrementing the returned signal makes it fetch the saved policy again.
    pub(super) fn follow_saves(self, busy: Signal<bool>) -> RwSignal<u32> {
        let changes = news::changes(|event| matches!(event, Event::Changed));
        let latest = LocalResource::new(move || {
            let (project, changes) = (self.props.read_value().project.clone(), changes.get());
            async move { if changes > 0 { saved_policy(project).await.ok() } else { None } }
        });
        Effect::new(move || {
            let is_newer = |latest: &Saved| !busy.get() && latest.number > self.current.read_untracked().number;
            let Some(latest) = latest.get().flatten().filter(is_newer) else { return };
            if !self.dirty.get_untracked() {
                self.draft.set(Fields::from(&latest.policy));
                self.base.set(latest.clone());
                self.report.set(Html::default());
            }
            self.current.set(latest);
        });
        changes
    }
}
