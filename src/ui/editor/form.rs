//! The editor's island: one form, whose fields write to the draft and whose buttons go to the server.

use std::time::Duration;

use leptos::ev::{self, SubmitEvent};
use leptos::form::form_data_from_event;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement};

use super::action::{EditorAction, Sheet, edit_policy};
use super::assess::Assessment;
use super::draft::{Fields, key_in};
use super::fields::{Effects, OtherSettings, Rules};
use super::history::History;
use super::review::{Changes, Conflict, SaveBar, Summary};
use super::state::{Editor, EditorProps};
use super::tester::Tester;
use crate::ui::parts::{Html, shown};
use crate::ui::{browser, news};

/// Typing in one field is one step of the history, until it pauses for this long.
const PAUSE: Duration = Duration::from_secs(2);

/// Children are the starters, import and export, which the server draws.
#[island]
pub fn PolicyForm(
    fixed: EditorProps,
    sheet: Sheet,
    assessment: Assessment,
    trial: Fields,
    posted: History<(i64, Fields)>,
    problem: String,
    children: Children,
) -> impl IntoView {
    let (editor, trial, problem) =
        (Editor::new(fixed, sheet, assessment), RwSignal::new(trial), RwSignal::new(problem));
    // The action that the server is applying, and the field that was last typed in.
    let (running, last_typed) = (RwSignal::new(None::<EditorAction>), StoredValue::new(None));
    let look_again = cfg!(feature = "hydrate").then(|| {
        keep_early_typing(editor, trial);
        guard_window(editor);
        let look_again = editor.follow_saves(Signal::derive(move || running.read().is_some()));
        editor.follow_typing(trial, look_again);
        look_again
    });
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let Some((action, import)) = pressed(&event) else { return };
        last_typed.set_value(None);
        // A replay changes nothing and may take a while, so it holds up no other button.
        let is_replay = matches!(action, EditorAction::Replay(_));
        match (&action, running.get_untracked()) {
            (EditorAction::Check, _) => return,
            (_, Some(earlier)) if earlier == action => return,
            (_, Some(_)) => return news::say("The last button is still at work, so that was not done. Try it again."),
            (EditorAction::Undo | EditorAction::Redo, None) => return editor.step(action == EditorAction::Redo),
            (_, None) => running.set((!is_replay).then(|| action.clone())),
        }
        problem.set(String::new());
        let (project, based_on, sent) = (
            editor.props.read_value().project.clone(),
            editor.base.read_untracked().number,
            editor.draft.get_untracked(),
        );
        spawn_local(async move {
            match edit_policy(project, based_on, sent.clone(), import, action.clone()).await {
                Ok(sheet) => finish(editor, &action, &sent, sheet),
                Err(failure) => {
                    problem.set(shown(&failure.error));
                    // The stream may have missed the other person's save that a refusal is about.
                    look_again.inspect(|count| *count.write() += 1);
                }
            }
            if !is_replay {
                running.set(None);
            }
        });
    };
    let html = |signal: RwSignal<Html>| move || signal.get().into_string();
    view! {
        <form class="editor" id="policy" method="post" autocomplete="off" novalidate on:submit=submit on:input=move |event| typed(&event, editor, trial, last_typed)>
            // The first button is the one that Enter presses.
            <button name="do" value="\"check\"" hidden></button>
            <input type="hidden" name="based_on" value=move || editor.base.read().number />
            <div class="stack">
                <Summary editor />
                {children()}
                <div class="report" id="report" role="status" inner_html=move || html(editor.report)() + &html(editor.skipped)()></div>
                <Effects editor /><Rules editor /><OtherSettings editor />
            </div>
            <aside class="stack" aria-label="Before you save">
                <Conflict editor />
                <Tester editor trial />
                <div id="replay" role="status" inner_html=html(editor.replay)></div>
                <Changes editor />
            </aside>
            <SaveBar editor problem posted />
        </form>
    }
    .into_any()
}

/// Someone may have typed before the wasm arrived. Hydrating resets the fields, so they are read first.
fn keep_early_typing(editor: Editor, trial: RwSignal<Fields>) {
    let form = browser::read_form("#policy");
    Effect::new(move || {
        let (typed, served) = (Fields::of_group("draft", &form), editor.policy.get_untracked());
        if typed.policy() != served {
            editor.record();
        }
        editor.draft.set(typed);
        trial.set(Fields::of_group("try", &form));
    });
}

fn typed(
    event: &web_sys::Event,
    editor: Editor,
    trial: RwSignal<Fields>,
    last: StoredValue<Option<(String, Duration)>>,
) {
    let field = event_target::<Element>(event);
    let is_off =
        field.dyn_ref::<HtmlInputElement>().is_some_and(|input| input.type_() == "checkbox" && !input.checked());
    let (name, text) = (
        field.get_attribute("name").unwrap_or_default(),
        if is_off { String::new() } else { event_target_value(event) },
    );
    if let Some(key) = key_in("draft", &name) {
        if last.get_value().is_none_or(|(field, at)| field != key || browser::now() > at + PAUSE) {
            editor.record();
        }
        last.set_value(Some((key.to_owned(), browser::now())));
        editor.draft.write().set(key, text);
        editor.replay.set(Html::default());
    } else if let Some(key) = key_in("try", &name) {
        trial.write().set(key, text);
    }
}

/// The action of the button that was pressed, and the import drawer's fields.
fn pressed(event: &SubmitEvent) -> Option<(EditorAction, Fields)> {
    let form = browser::fields_of(&form_data_from_event(event).ok()?);
    let action = serde_json::from_str(&form.iter().find(|(name, _)| name == "do")?.1).ok()?;
    Some((action, Fields::of_group("import", &form)))
}

/// Shows the server's answer to an action. `sent` is the draft that it was applied to.
fn finish(
    editor: Editor,
    action: &EditorAction,
    sent: &Fields,
    Sheet { base, current, draft, report, skipped, replay }: Sheet,
) {
    match action {
        // The fields stay as they were typed, and so does whatever was typed since.
        EditorAction::Save => {
            news::say(format!("Saved as revision {}. It decides the next call.", current.number));
            editor.history.set(History::default());
        }
        _ if editor.draft.read_untracked() != *sent => {
            return news::say("The draft changed meanwhile, so that was not done. Try it again.");
        }
        EditorAction::Replay(_) => {
            editor.replay.set(replay);
            return request_animation_frame(|| browser::reveal("#replay > *"));
        }
        _ if draft == *sent => {}
        _ => {
            editor.record();
            editor.draft.set(draft);
        }
    }
    editor.base.set(base);
    editor.current.set(current);
    editor.report.set(report);
    editor.replay.set(replay);
    // These actions refine an import, so its list of what was left out is still true.
    if !matches!(action, EditorAction::RecommendedEffects | EditorAction::Fix(..) | EditorAction::Merge(_)) {
        editor.skipped.set(skipped);
    }
    browser::find("#policy [popover]:popover-open").inspect(|drawer| drawer.hide_popover().unwrap_or_default());
    browser::find(".starters[open]").inspect(|starters| starters.remove_attribute("open").unwrap_or_default());
    request_animation_frame(|| browser::reveal("#report > *"));
}

/// Saves on Ctrl+S, and warns before unsaved edits are left.
fn guard_window(editor: Editor) {
    browser::on_window(ev::keydown, |event| {
        if event.key() == "s" && (event.ctrl_key() || event.meta_key()) {
            event.prevent_default();
            browser::find("#save").inspect(|save| save.click());
        }
    });
    browser::on_window(ev::beforeunload, move |event| {
        if editor.dirty.get_untracked() {
            event.prevent_default();
        }
    });
}
