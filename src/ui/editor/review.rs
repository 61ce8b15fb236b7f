//! What a person sees of the draft as a whole: its sentence, its changes, a rival revision, and the way to save.

use leptos::prelude::*;

use super::action::{ActionButton, EditorAction};
use super::difference::policy_diff;
use super::draft::Fields;
use super::history::History;
use super::state::Editor;
use crate::ui::browser;
use crate::ui::parts::{Html, Notice, Problem, Tone, shown};

#[component]
pub(super) fn Summary(editor: Editor) -> impl IntoView {
    // While a half-typed field makes the draft invalid, the last summary stays, so that the page does not jump.
    let summary = Memo::new(move |last: Option<&String>| {
        editor.assessment.read().summary.clone().map(Html::into_string).or_else(|| last.cloned()).unwrap_or_default()
    });
    view! { <div inner_html=summary></div> }.into_any()
}

#[component]
pub(super) fn Changes(editor: Editor) -> impl IntoView {
    let refusal = Memo::new(move |_| editor.assessment.read().refusal.clone());
    let changes = move || {
        match editor.policy.get().and_then(|policy| refusal.get().map_or(Ok(policy), Err)) {
            Err(problem) => Some(view! { <Notice tone=Tone::Deny>{format!("The draft cannot be saved. {}", shown(&problem))}</Notice> }.into_any()),
            Ok(policy) => editor.dirty.get().then(|| {
                let diff = policy_diff(&editor.base.read().policy, &policy);
                view! { <section class="panel"><header><h2>"Unsaved changes"</h2></header><div class="flush">{diff}</div></section> }.into_any()
            }),
        }
    };
    view! { <div id="changes">{changes}</div> }.into_any()
}

/// Someone saved while this person was editing.
#[component]
pub(super) fn Conflict(editor: Editor) -> impl IntoView {
    let conflict = move || {
        let (base, current) = (editor.base.read(), editor.current.read());
        let (byline, diff) = (base.number != current.number)
            .then(|| (current.byline.clone(), policy_diff(&base.policy, &current.policy)))?;
        Some(view! {
            <Notice tone=Tone::Ask>
                <p class="mb-2"><strong inner_html=byline.into_string()></strong>", while you were editing. Your edits are still here. This is what changed:"</p>
                {diff}
            </Notice>
        })
    };
    view! { <div id="conflict" role="alert">{conflict}</div> }.into_any()
}

#[component]
pub(super) fn SaveBar(editor: Editor, problem: RwSignal<String>, posted: History<(i64, Fields)>) -> impl IntoView {
    // Without the wasm nothing knows of a change, so the button is off only once the wasm runs.
    let running = RwSignal::new(false);
    Effect::new(move || running.set(true));
    let in_conflict = Memo::new(move |_| editor.base.read().number != editor.current.read().number);
    Effect::new(move || {
        if in_conflict.get() && !problem.read().is_empty() {
            request_animation_frame(|| browser::reveal("#conflict"));
        }
    });
    let step = |label: &'static str, value: &'static str, forward| {
        let as_posted = posted.can_step(forward);
        let is_off = move || !if running.get() { editor.history.read().can_step(forward) } else { as_posted };
        view! { <button class="button" name="do" value=value disabled=is_off>{label}</button> }
    };
    let steps = vec![step("Undo", "\"undo\"", false), step("Redo", "\"redo\"", true)];
    let save = if editor.props.read_value().may_save {
        let idle = move || running.get() && !editor.dirty.get();
        view! { <button class="button" id="save" name="do" value="\"save\"" data-tone="accent" disabled=idle aria-keyshortcuts="Control+S Meta+S">"Save policy"</button> }.into_any()
    } else {
        view! { <p class="hint">"Only an owner can save."</p> }.into_any()
    };
    view! {
        <div class="save-bar" data-dirty=editor.dirty>
            <Problem text=problem />
            <p class="muted text-sm when-clean" id="in-force" inner_html=move || editor.current.get().byline.into_string()></p>
            <p class="label dotted when-dirty" data-tone="ask">"Not saved yet"</p>
            // Without the wasm, the history travels with the form.
            <input type="hidden" name="history" value=serde_json::to_string(&posted).unwrap_or_default() />
            {steps}
            <span hidden=move || !in_conflict.get()><ActionButton action=EditorAction::Merge(Default::default()) tone=Tone::Accent>"Merge my edits"</ActionButton></span>
            <span class="when-dirty"><ActionButton action=EditorAction::Discard>"Discard"</ActionButton></span>
            <ActionButton action=EditorAction::Replay(false)>"Replay"</ActionButton>
            {save}
        </div>
    }
    .into_any()
}
