//! Tells a person who is looking elsewhere that an ask waits: in the menu, the tab's title and a notification.

use leptos::prelude::*;
use sayso_model::{Ask, AskId, Event, PersonId};
use web_sys::js_sys::{Function, Reflect};
use web_sys::wasm_bindgen::JsCast;
use web_sys::wasm_bindgen::closure::Closure;
use web_sys::{Notification, NotificationOptions, NotificationPermission};

use super::inbox::{Whose, follow_waiting};
use super::news::{self, News};
use super::parts::shown;

/// The number of waiting asks. It follows the view that the inbox last had open.
#[island]
pub fn WaitingCount(reader: PersonId) -> impl IntoView {
    let waiting = follow_waiting(Vec::new());
    let me = reader.clone();
    // The server starts it with no asks, and has no last view to read.
    let count = news::after_cards(move || {
        waiting.with(|asks| if asks.is_empty() { 0 } else { Whose::last_viewed().among(asks, &me).count() })
    });
    Effect::new(move |title: Option<String>| {
        let (title, now) = (title.unwrap_or_else(|| document().title()), count.get());
        document().set_title(&if now == 0 { title.clone() } else { format!("({now}) {title}") });
        title
    });
    keep_notifications(reader);
    view! { <span class="count" hidden=move || count.get() == 0>{move || count.get()}</span> }.into_any()
}

/// Raises a notification for each new ask, and closes it when the ask ends.
fn keep_notifications(reader: PersonId) {
    let open = std::cell::RefCell::new(Vec::<(AskId, Notification)>::new());
    news::listen(move |news| match news {
        News::Event(Event::Asked(ask)) if Whose::last_viewed().includes(ask.person_id.as_ref(), &reader) => {
            open.borrow_mut().extend(notify(ask).map(|notification| (ask.id.clone(), notification)));
        }
        News::Event(Event::Settled(settled)) => {
            open.borrow_mut().extract_if(.., |(id, _)| *id == settled.id).for_each(|(_, ended)| ended.close());
        }
        _ => {}
    });
}

fn notify(ask: &Ask) -> Option<Notification> {
    let in_inbox = location().pathname().ok()? == "/";
    // Reading the permission waits for another of the browser's processes, so it comes last.
    if in_inbox && document().has_focus().ok()? || permission()? != NotificationPermission::Granted {
        return None;
    }
    // A lock screen is no place for the command, and a part of one would mislead.
    let options = NotificationOptions::new();
    options.set_body(&shown(&format!("{} asks to use {}.", ask.agent, ask.tool)));
    // Every tab raises it, and the browser shows one of each tag.
    options.set_tag(&ask.id);
    let title = format!("{}: an agent is waiting", shown(&ask.project));
    let notification = Notification::new_with_options(&title, &options).ok()?;
    let fragment = format!("#ask-{}", ask.id);
    let open_card = Closure::once_into_js(move || {
        let _ = window().focus();
        let _ = if in_inbox {
            location().set_hash(&fragment)
        } else {
            window().open_with_url(&format!("/{fragment}")).map(drop)
        };
    });
    notification.set_onclick(open_card.dyn_ref::<Function>());
    Some(notification)
}

/// `None` in a browser that has no notifications.
fn permission() -> Option<NotificationPermission> {
    Reflect::has(&window(), &"Notification".into()).ok()?.then(Notification::permission)
}

/// The button that asks for the browser's permission, while it has been neither given nor refused.
#[island]
pub fn NotificationSwitch() -> impl IntoView {
    let undecided = RwSignal::new(false);
    let look = move || undecided.set(permission() == Some(NotificationPermission::Default));
    Effect::new(look);
    let answered = move |_| {
        look();
        news::say(if permission() == Some(NotificationPermission::Granted) {
            "Notifications are on while a Sayso tab is open. To get them with none, turn on push under Account."
        } else {
            "The browser did not allow notifications."
        });
    };
    let request = move |_| {
        let answered = Closure::<dyn FnMut(_)>::new(answered);
        let _ = Notification::request_permission().map(|answer| answer.then(&answered));
        answered.forget();
    };
    view! {
        <button class="button quiet" type="button" hidden=move || !undecided.get() on:click=request>"Turn on notifications"</button>
    }
    .into_any()
}
