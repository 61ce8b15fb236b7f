//! Posting a form to a server function without leaving the page, so that an error loses nothing that was typed.
//!
//! An `ActionForm` is compiled anew for each server function. Every function that answers with `Done` shares this
//! one instead, which keeps the wasm small.

use leptos::ev::SubmitEvent;
use leptos::form::form_data_from_event;
use leptos::prelude::*;
use leptos::server_fn::client::Client;
use leptos::server_fn::client::browser::BrowserClient;
use leptos::server_fn::request::ClientReq;
use leptos::server_fn::request::browser::BrowserRequest;
use leptos::server_fn::response::ClientRes;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};
use web_sys::HtmlFormElement;

use super::{Tone, shown};
use crate::ui::news::{self, News};
use crate::ui::{Done, Failure, browser};

/// Where a form is posted, and its hidden fields.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Post {
    /// The server function's `PATH`.
    pub(super) action: String,
    pub(super) hidden: Vec<(String, String)>,
    /// A confirmation to ask for before sending.
    pub(super) confirm: Option<String>,
    /// Lays the fields out in a row.
    pub(super) inline: bool,
    /// Empties the fields after a success.
    pub(super) clear: bool,
}

/// A form that is one button. Its fields name the object and the state to leave it in, so a second press is harmless.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Control {
    label: String,
    tone: Tone,
    disabled: bool,
    post: Post,
}

#[cfg(feature = "ssr")]
impl Control {
    pub(crate) fn new(label: &str, action: &str, fields: &[(&str, &str)]) -> Self {
        let hidden = fields.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        let post = Post { action: action.to_owned(), hidden, inline: true, ..Post::default() };
        Self { label: label.to_owned(), tone: Tone::Plain, disabled: false, post }
    }

    pub(crate) fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    /// A control that does not apply keeps its place, so that no other takes it.
    pub(crate) fn enabled(self, enabled: bool) -> Self {
        Self { disabled: !enabled, ..self }
    }

    pub(crate) fn confirmed_by(self, question: String) -> Self {
        Self { post: Post { confirm: Some(question), ..self.post }, ..self }
    }
}

#[component]
pub(crate) fn ControlButton(control: Control) -> impl IntoView {
    let Control { label, tone, disabled, post } = control;
    form(post, view! { <button class="button" data-tone=tone.as_str() disabled=disabled>{label}</button> }.into_any())
}

/// A form whose fields the server draws.
#[island]
pub fn PostedForm(post: Post, children: Children) -> impl IntoView {
    form(post, children())
}

fn form(Post { action, hidden, confirm, inline, clear }: Post, fields: AnyView) -> AnyView {
    let (busy, problem) = (ArcRwSignal::new(false), ArcRwSignal::new(String::new()));
    let (path, is_busy, the_problem) = (action.clone(), busy.clone(), problem.clone());
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let declined = |question: &String| window().confirm_with_message(question) != Ok(true);
        if busy.get_untracked() || confirm.as_ref().is_some_and(declined) {
            return;
        }
        let fields = form_data_from_event(&event).as_ref().map(browser::fields_of).unwrap_or_default();
        let (form, path, busy, problem) =
            (event_target::<HtmlFormElement>(&event), path.clone(), busy.clone(), problem.clone());
        busy.set(true);
        spawn_local(async move {
            let result = send(&path, &fields).await;
            // It stays busy until its page has gone.
            busy.set(result.as_ref().is_ok_and(|done| done.location.is_some()));
            problem.set(result.as_ref().err().map(|failure| shown(&failure.error)).unwrap_or_default());
            let Ok(done) = result else { return };
            if clear {
                form.reset();
            }
            news::tell(&News::Done(done));
        });
    };
    let hidden = hidden.into_iter().map(|(name, value)| view! { <input type="hidden" name=name value=value /> });
    view! {
        <form class="form" method="post" action=action data-inline=inline data-busy=is_busy on:submit=submit>
            {hidden.collect_view()}
            {fields}
            <Problem text=the_problem />
        </form>
    }
    .into_any()
}

async fn send(path: &str, fields: &[(String, String)]) -> Result<Done, Failure> {
    const FORM: &str = "application/x-www-form-urlencoded";
    let request =
        <BrowserRequest as ClientReq<Failure>>::try_new_post(path, FORM, "application/json", browser::encoded(fields))?;
    let response = <BrowserClient as Client<Failure>>::send(request).await?;
    let succeeded = ClientRes::<Failure>::status(&response) < 400;
    let body = ClientRes::<Failure>::try_into_bytes(response).await?;
    let reply = if succeeded { serde_json::from_slice(&body).map(Ok) } else { serde_json::from_slice(&body).map(Err) };
    reply.unwrap_or_else(|_| Err(Failure::unanswered()))
}

/// Why a form was refused, if it was.
#[component]
pub(crate) fn Problem(#[prop(into)] text: Signal<String>) -> impl IntoView {
    view! { <p class="problem" role="alert" hidden=move || text.read().is_empty()>{move || text.get()}</p> }.into_any()
}
