//! The button that subscribes this browser to push notifications. `public/push.js` shows them.

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos::wasm_bindgen::{JsCast, JsValue};
use sayso_model::Subscription;
use web_sys::js_sys::{Array, Function, JSON, Promise, Reflect};

use super::news::{self, News};
use super::parts::{Problem, shown};
use super::{Done, Failure};

const UNSUPPORTED: &str = "This browser offers no push notifications here. They need HTTPS, and on an iPhone, Sayso must \
    be opened from the Home Screen.";

/// `server_key` is the public key that the server signs its messages with.
#[island]
pub fn PushSwitch(server_key: String) -> impl IntoView {
    let problem = RwSignal::new(String::new());
    let press = move |_| {
        let server_key = server_key.clone();
        spawn_local(
            async move { problem.set(turn_on(&server_key).await.err().map(|why| shown(&why)).unwrap_or_default()) },
        );
    };
    view! {
        <div class="form">
            <p><button class="button" type="button" on:click=press>"Turn on in this browser"</button></p>
            <Problem text=problem />
        </div>
    }
    .into_any()
}

async fn turn_on(server_key: &str) -> Result<(), String> {
    if Reflect::has(&window(), &"PushManager".into()) != Ok(true) {
        return Err(UNSUPPORTED.into());
    }
    let refusal = |error| format!("The browser did not subscribe: {}", text(&error, "message").unwrap_or_default());
    let subscription = subscribe(server_key).await.map_err(refusal)?;
    news::tell(&News::Done(turn_on_push(subscription).await.map_err(|failure| failure.error)?));
    Ok(())
}

async fn subscribe(server_key: &str) -> Result<Subscription, JsValue> {
    // Safari asks for permission only in direct answer to a click, so this comes before anything that waits.
    web_sys::Notification::request_permission()?.await?;
    let workers = field(&window().navigator(), "serviceWorker")?;
    call(&workers, "register", &["/push.js".into()]).await?;
    let manager = field(&Promise::resolve(&field(&workers, "ready")?).await?, "pushManager")?;
    let options = serde_json::json!({ "userVisibleOnly": true, "applicationServerKey": server_key });
    let subscription = call(&manager, "subscribe", &[JSON::parse(&options.to_string())?]).await?;
    let json = call(&subscription, "toJSON", &[]).await?;
    let keys = field(&json, "keys")?;
    Ok(Subscription { endpoint: text(&json, "endpoint")?, p256dh: text(&keys, "p256dh")?, auth: text(&keys, "auth")? })
}

fn field(object: &JsValue, name: &str) -> Result<JsValue, JsValue> {
    Reflect::get(object, &name.into())
}

fn text(object: &JsValue, name: &str) -> Result<String, JsValue> {
    Ok(field(object, name)?.as_string().unwrap_or_default())
}

/// Calls a method, and waits for its answer.
async fn call(object: &JsValue, method: &str, arguments: &[JsValue]) -> Result<JsValue, JsValue> {
    let answer = field(object, method)?.dyn_into::<Function>()?.apply(object, &arguments.iter().collect::<Array>())?;
    Promise::resolve(&answer).await
}

#[server(prefix = "/ui", endpoint = "turn_on_push")]
async fn turn_on_push(subscription: Subscription) -> Result<Done, Failure> {
    let visit = super::Visit::current()?;
    visit.server.notifier.subscribe(&visit.caller, &subscription).await?;
    Ok(Done::notice("Your agents’ asks now reach this browser."))
}
