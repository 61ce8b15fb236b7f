//! Turns a view into an HTML document, under a content security policy.

use std::sync::LazyLock;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY};
use axum::http::{HeaderValue, Request};
use axum::response::Response;
use futures::{StreamExt, stream};
use leptos::config::{LeptosOptions, get_config_from_str};
use leptos::nonce::Nonce;
use leptos::prelude::*;
use sayso_model::{PersonId, Time};
use sayso_policy::visible;

use super::layout::Standalone;
use super::overlays::Overlays;
use crate::assets;

static OPTIONS: LazyLock<LeptosOptions> = LazyLock::new(|| {
    let mut options = get_config_from_str(include_str!("../../Leptos.toml")).expect("Leptos.toml is valid");
    options.site_pkg_dir = format!("{}/{}", options.site_pkg_dir, assets::version()).into();
    options
});

/// A document, less its body.
#[derive(Default)]
pub(super) struct Document {
    pub(super) title: String,
    /// Who is signed in. Their page listens for events.
    pub(super) person: Option<PersonId>,
    /// A source that its forms may be redirected to, beside this server.
    pub(super) form_target: Option<String>,
    /// On loopback, the page moves to the browser's private host name. `public/private-host.js` says why.
    pub(super) moves: Option<Move>,
}

/// Where on the private host a page goes.
pub(super) enum Move {
    SamePage,
    To(String),
}

/// A small page with no navigation, for someone who may not be signed in.
///
/// `form_target` is a CSP source, such as an origin, that a form on it may be redirected to.
pub(crate) async fn standalone(
    title: &str,
    form_target: Option<&str>,
    body: impl FnOnce() -> AnyView + Send + 'static,
) -> Response {
    let form_target = form_target.filter(|source| source.bytes().all(|b| b.is_ascii_graphic() && !b";,'".contains(&b)));
    Document { title: title.to_owned(), form_target: form_target.map(str::to_owned), ..Document::default() }.standalone(body).await
}

impl Document {
    pub(super) async fn standalone(self, body: impl FnOnce() -> AnyView + Send + 'static) -> Response {
        let heading = visible(&self.title).into_owned();
        self.render(Box::new(move || view! { <Standalone heading>{body()}</Standalone> }.into_any())).await
    }
    pub(super) async fn render(self, body: Box<dyn FnOnce() -> AnyView + Send>) -> Response {
        let nonce = Nonce::new();
        let policy = format!(
            "default-src 'none'; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; style-src 'self'; \
             img-src 'self'{}; connect-src 'self'; manifest-src 'self'; base-uri 'none'; frame-ancestors 'none'; form-action 'self' {}",
            if self.moves.is_some() { " http://*.localhost:*" } else { "" },
            self.form_target.as_deref().unwrap_or_default()
        );
        let mut response = leptos_axum::handle_response_inner(
            move || provide_context(nonce.clone()),
            move || self.view(body),
            Request::new(Body::empty()),
            |page, scripts, _| {
                Box::pin(async move {
                    let html: String = page.to_html_stream_in_order().collect().await;
                    stream::iter([html]).chain(scripts()).boxed()
                })
            },
        )
        .await;
        let policy = HeaderValue::from_str(policy.trim_end()).expect("the policy is printable ASCII");
        response.headers_mut().insert(CONTENT_SECURITY_POLICY, policy);
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
    }

    fn view(self, body: Box<dyn FnOnce() -> AnyView + Send>) -> AnyView {
        let wasm = assets::has_wasm();
        let mover = self.moves.map(|to| {
            let path = if let Move::To(path) = to { Some(path) } else { None };
            view! { <script src=assets::url("private-host.js") data-path=path data-probe=assets::url("icon.svg")></script> }
        });
        let (person, state) = (self.person.map(|id| id.to_string()), if wasm { "loading" } else { "absent" });
        view! {
            <!DOCTYPE html>
            <html lang="en" data-now=Time::now().to_string() data-person=person data-wasm=state>
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover" />
                    <title>{format!("{} · Sayso", visible(&self.title))}</title>
                    <link rel="icon" href=assets::url("icon.svg") />
                    // An iPhone gives push notifications only to a page with a manifest that is on its Home Screen.
                    <link rel="manifest" href=assets::url("manifest.json") />
                    <link rel="stylesheet" href=assets::url("sayso.css") />
                    <script src=assets::url("theme.js")></script>
                    {mover}
                    <script type="module" src=assets::url("app.js")></script>
                    {wasm.then(|| view! { <HydrationScripts options=OPTIONS.clone() islands=true /> })}
                </head>
                <body>{body()}<Overlays /></body>
            </html>
        }
        .into_any()
    }
}
