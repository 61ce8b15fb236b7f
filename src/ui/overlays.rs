//! The overlays that follow an action: a toast with its undo, or a dialog.

use std::time::Duration;

use leptos::prelude::*;
use web_sys::js_sys::Reflect;

use super::news::{self, News};
use super::parts::{Control, ControlButton, Html, Reason};
use super::{Done, browser};

const NOTICE_TIME: Duration = Duration::from_secs(5);
const UNDO_TIME: Duration = Duration::from_secs(20);
/// The key under which a notice waits in the tab's storage for the next page.
const CARRIED_NOTICE: &str = "notice";

#[island]
pub fn Overlays() -> impl IntoView {
    let (notice, undo, panel) = (RwSignal::new(None), RwSignal::new(None::<Control>), RwSignal::new(Html::default()));
    let dialog = NodeRef::<leptos::html::Dialog>::new();
    let timer = StoredValue::new(None::<TimeoutHandle>);
    let show_notice = move |text: Option<String>, control: Option<Control>| {
        timer.get_value().inspect(TimeoutHandle::clear);
        let time = if control.is_some() { UNDO_TIME } else { NOTICE_TIME };
        timer.set_value(set_timeout_with_handle(move || notice.set(None), time).ok());
        notice.set(text);
        undo.set(control);
    };
    news::listen(move |news| match news {
        News::Done(Done { location: Some(path), notice, .. }) => go(path, notice.as_deref()),
        News::Done(Done { panel: Some(html), .. }) => {
            panel.set(html.clone());
            dialog.get_untracked().inspect(|dialog| dialog.show_modal().unwrap_or_default());
        }
        News::Done(Done { notice: Some(text), undo, .. }) => show_notice(Some(text.clone()), undo.clone()),
        News::Done(_) | News::Joined | News::Event(_) | News::Card(_) => {}
    });
    Effect::new(move || show_notice(take_carried_notice(), None));
    browser::on_window(leptos::ev::click, |click| copy_snippet(&click).unwrap_or_default());

    let toast = move || {
        let (text, control) = (notice.get()?, undo.get());
        Some(view! { <Reason text />{control.map(|control| view! { <ControlButton control /> })} })
    };
    view! {
        <div class="toast" role="status">{toast}</div>
        // A panel holds a secret that is shown once, so it is emptied when it closes.
        <dialog node_ref=dialog aria-labelledby="dialog-title" on:close=move |_| panel.set(Html::default())>
            <div inner_html=move || panel.get().into_string()></div>
            <form method="dialog" class="flex justify-end mt-4"><button class="button">"Close"</button></form>
        </dialog>
    }
    .into_any()
}

fn go(path: &str, notice: Option<&str>) {
    if let (Some(notice), Ok(Some(storage))) = (notice, window().session_storage()) {
        let _ = storage.set_item(CARRIED_NOTICE, notice);
    }
    // The fragment names a card, and must outlive a detour through the sign-in page.
    let signing_in = location().pathname().is_ok_and(|here| here == "/signin") && !path.contains('#');
    let fragment = if signing_in { location().hash().unwrap_or_default() } else { String::new() };
    let _ = location().assign(&format!("{path}{fragment}"));
}

fn take_carried_notice() -> Option<String> {
    let storage = window().session_storage().ok()??;
    let notice = storage.get_item(CARRIED_NOTICE).ok()?;
    storage.remove_item(CARRIED_NOTICE).ok().and(notice)
}

/// Serves the button of every `Snippet`, since one in a panel arrives as plain markup.
fn copy_snippet(click: &web_sys::Event) -> Option<()> {
    let text = browser::within(click, "[data-copy]")?.get_attribute("data-copy")?;
    let navigator = window().navigator();
    if Reflect::has(&navigator, &"clipboard".into()).ok()? {
        let _ = navigator.clipboard().write_text(&text);
        news::say("Copied.");
    } else {
        news::say("A browser copies only over HTTPS or on localhost. Select the text instead.");
    }
    Some(())
}
