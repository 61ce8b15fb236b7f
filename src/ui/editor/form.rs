//! The editor's island: one form, whose fields write to the draft and whose buttons go to the server.

use leptos::ev::{self, SubmitEvent};
use leptos::form::form_data_from_event;
use leptos::prelude::*;
use web_sys::wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement};

use super::action::{EditPolicy, EditorAction, Sheet};
use super::assess::Assessment;
use super::draft::{Fields, key_in};
use super::fields::{Effects, OtherSettings, Rules};
use super::review::{Changes, Conflict, SaveBar, Summary};
use super::state::{Editor, EditorProps};
use super::tester::Tester;
use crate::ui::parts::{Html, shown};
use crate::ui::{browser, news};

/// Children are the starters, import and export, which the server draws.
#[island]
pub fn PolicyForm(
    fixed: EditorProps,
    sheet: Sheet,
    assessment: Assessment,
    trial: Fields,
    problem: String,
    children: Children,
) -> impl IntoView {
    let (editor, trial, problem) =
        (Editor::new(fixed, sheet, assessment), RwSignal::new(trial), RwSignal::new(problem));
    let edit = ServerAction::<EditPolicy>::new();
    let sent = StoredValue::new(None::<(EditorAction, Fields)>);
    if cfg!(feature = "hydrate") {
        keep_early_typing(editor, trial);
        let look_again = editor.follow_saves(edit.pending());
        editor.follow_typing(trial, look_again);
        Effect::new(move || match (edit.value().get(), sent.get_value()) {
            (Some(Ok(sheet)), Some((action, draft))) => untrack(|| finish(editor, &action, &draft, sheet)),
            (Some(Err(failure)), _) => {
                problem.set(shown(&failure.error));
                // The stream may have missed the rival save that a refusal is about.
                *look_again.write() += 1;
            }
            _ => {}
        });
        guard_window(editor);
    }
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let Some(request) = request(editor, &event).filter(|_| !edit.pending().get_untracked()) else { return };
        problem.set(String::new());
        sent.set_value(Some((request.action.clone(), request.draft.clone())));
        edit.dispatch(request);
    };
    let html = |signal: RwSignal<Html>| move || signal.get().into_string();
    view! {
        <form class="editor" id="policy" method="post" autocomplete="off" novalidate on:submit=submit on:input=move |event| typed(&event, editor, trial)>
            // The first button is the one that Enter presses.
            <button name="do" value="\"check\"" hidden></button>
            <input type="hidden" name="based_on" value=move || editor.base.read().number />
            <div class="stack">
                <Summary editor />
                {children()}
                <div class="report" id="report" role="status" inner_html=html(editor.report)></div>
                <Effects editor /><Rules editor /><OtherSettings editor />
            </div>
            <aside class="stack" aria-label="Before you save">
                <Conflict editor />
                <Tester editor trial />
                <div id="replay" role="status" inner_html=html(editor.replay)></div>
                <Changes editor />
            </aside>
            <SaveBar editor problem />
        </form>
    }
    .into_any()
}

/// Someone may have typed before the wasm arrived. Hydrating resets the fields, so they are read first.
fn keep_early_typing(editor: Editor, trial: RwSignal<Fields>) {
    let form = browser::read_form("#policy");
    Effect::new(move || {
        editor.draft.set(Fields::of_group("draft", &form));
        trial.set(Fields::of_group("try", &form));
    });
}

fn typed(event: &web_sys::Event, editor: Editor, trial: RwSignal<Fields>) {
    let field = event_target::<Element>(event);
    let is_off =
        field.dyn_ref::<HtmlInputElement>().is_some_and(|input| input.type_() == "checkbox" && !input.checked());
    let (name, text) = (
        field.get_attribute("name").unwrap_or_default(),
        if is_off { String::new() } else { event_target_value(event) },
    );
    if let Some(key) = key_in("draft", &name) {
        editor.draft.write().set(key, text);
        editor.replay.set(Html::default());
    } else if let Some(key) = key_in("try", &name) {
        trial.write().set(key, text);
    }
}

/// What to ask of the server for the button that was pressed. Check needs no request: the draft is assessed as it is typed.
fn request(editor: Editor, event: &SubmitEvent) -> Option<EditPolicy> {
    let form = browser::fields_of(&form_data_from_event(event).ok()?);
    let action = serde_json::from_str(&form.iter().find(|(name, _)| name == "do")?.1).ok()?;
    (action != EditorAction::Check).then(|| EditPolicy {
        project: editor.props.read_value().project.clone(),
        based_on: editor.base.read_untracked().number,
        draft: editor.draft.get_untracked(),
        import: Fields::of_group("import", &form),
        action,
    })
}

fn finish(editor: Editor, action: &EditorAction, sent: &Fields, sheet: Sheet) {
    if *action == EditorAction::Save {
        news::say(format!("Saved as revision {}. It decides the next call.", sheet.current.number));
        // The fields stay as they were typed, and so does whatever was typed since.
        return editor.take(Sheet { draft: editor.draft.get(), ..sheet });
    }
    if editor.draft.read() != *sent {
        return news::say("The draft changed meanwhile, so that was not done. Try it again.");
    }
    editor.take(sheet);
    browser::find("#policy [popover]:popover-open").inspect(|drawer| drawer.hide_popover().unwrap_or_default());
    browser::find(".starters[open]").inspect(|starters| starters.remove_attribute("open").unwrap_or_default());
    let outcome = if matches!(action, EditorAction::Replay(_)) { "#replay > *" } else { "#report > *" };
    request_animation_frame(move || browser::reveal(outcome));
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
