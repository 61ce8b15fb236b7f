//! The editor's state in the browser: the draft, the revisions around it, and what follows from them.

use std::sync::Arc;

use leptos::prelude::*;
use sayso_model::{Event, ProjectId};
use sayso_policy::{Engine, Policy};
use serde::{Deserialize, Serialize};

use super::action::{Saved, Sheet, saved_policy};
use super::advice::{Advice, advise};
use super::draft::Fields;
use super::trial::Surroundings;
use crate::ui::news;
use crate::ui::parts::Html;

/// What does not change while the page is open.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setting {
    pub(super) project: ProjectId,
    pub(super) may_save: bool,
    /// `None` while the baseline itself is being edited.
    pub(super) baseline: Option<Policy>,
    pub(super) around: Surroundings,
    /// Last week's calls with each of `Effect::ALL`.
    pub(super) effect_counts: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Editor {
    pub(super) setting: StoredValue<Setting>,
    pub(super) draft: RwSignal<Fields>,
    /// The revision that the draft began from.
    pub(super) base: RwSignal<Saved>,
    pub(super) current: RwSignal<Saved>,
    pub(super) report: RwSignal<Html>,
    pub(super) replay: RwSignal<Html>,
    /// The draft as a policy, or why it is none.
    pub(super) policy: Memo<Result<Policy, String>>,
    /// Compiling costs more than judging, so typing a call to try does not repeat it.
    pub(super) engine: Memo<Option<Arc<Engine>>>,
    pub(super) advice: Memo<Vec<Advice>>,
    /// The draft means something other than its base does. How it is spelled does not count.
    pub(super) dirty: Memo<bool>,
}

impl Editor {
    pub(super) fn new(setting: Setting, Sheet { base, current, draft, report, replay }: Sheet) -> Self {
        let (setting, draft, base) = (StoredValue::new(setting), RwSignal::new(draft), RwSignal::new(base));
        let policy = Memo::new(move |_| draft.read().policy());
        let compile = move |policy: &Policy| match &setting.read_value().baseline {
            Some(baseline) => Engine::with_baseline(policy, baseline),
            None => Engine::with_baseline(&Policy::default(), policy),
        };
        let engine =
            Memo::new_with_compare(move |_| policy.read().as_ref().ok().map(compile).map(Arc::new), |_, _| true);
        let advice = Memo::new(move |_| match (&*policy.read(), engine.get()) {
            (Ok(policy), Some(engine)) => advise(policy, &engine, &setting.read_value().around.facts),
            _ => Vec::new(),
        });
        let dirty = Memo::new(move |_| policy.read().as_ref() != Ok(&base.read().policy));
        let (current, report, replay) = (RwSignal::new(current), RwSignal::new(report), RwSignal::new(replay));
        Self { setting, draft, base, current, report, replay, policy, engine, advice, dirty }
    }

    /// Takes the answer to an action other than saving.
    pub(super) fn take(self, Sheet { base, current, draft, report, replay }: Sheet) {
        self.base.set(base);
        self.current.set(current);
        self.draft.set(draft);
        self.report.set(report);
        self.replay.set(replay);
    }

    /// Follows saves made elsewhere, except while `busy`. With no edits here the draft follows too.
    ///
    /// Raising the number that it gives makes it look again.
    pub(super) fn follow_saves(self, busy: Memo<bool>) -> RwSignal<u32> {
        let changes = news::changes(|event| matches!(event, Event::Changed));
        let latest = LocalResource::new(move || {
            let (project, changes) = (self.setting.read_value().project.clone(), changes.get());
            async move { if changes > 0 { saved_policy(project).await.ok() } else { None } }
        });
        Effect::new(move || {
            let is_newer = |latest: &Saved| !busy.get() && latest.number > self.current.read_untracked().number;
            let Some(latest) = latest.get().flatten().filter(is_newer) else { return };
            if !self.dirty.get_untracked() {
                self.draft.set(Fields::from(&latest.policy));
                self.base.set(latest.clone());
                // Its undo would bring back a draft that never saw this revision.
                self.report.set(Html::default());
            }
            self.current.set(latest);
        });
        changes
    }
}
