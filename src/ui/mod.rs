//! The dashboard.
//!
//! A page is an axum handler that reads through the services and renders with Leptos on the server. What changes while
//! it is open is an island, which is built for the browser too. Islands hear of changes through `news`, and make them
//! through server functions, which plain forms can also post to.

/// Declares modules that the browser's build leaves out.
macro_rules! server_only {
    ($($item:item)*) => { $(#[cfg(feature = "ssr")] $item)* };
}

mod attention;
mod browser;
mod done;
mod editor;
mod failure;
mod history;
mod inbox;
mod live;
mod news;
mod overlays;
pub(crate) mod parts;
mod provider_link;
mod push;
mod theme;

use self::done::Done;
use self::failure::Failure;

server_only! {
    mod account;
    mod away;
    mod banner;
    mod credentials;
    mod deliveries;
    mod devices;
    mod functions;
    mod layout;
    mod machines;
    mod page;
    mod people;
    mod projects;
    mod sessions;
    mod signin;
    mod standing;
    mod suggestions;
    mod visit;
    mod watch;

    pub(crate) use self::page::standalone;
    use self::{layout::Section, visit::Visit};
}

/// Every page and server function.
#[cfg(feature = "ssr")]
pub(crate) fn routes(server: &sayso_server::web::Server) -> axum::Router {
    // Leptos renders on a global executor. Setting it fails only if it is set already.
    let _ = any_spawner::Executor::init_tokio();
    axum::Router::new()
        .merge(account::routes())
        .merge(away::routes())
        .merge(editor::routes())
        .merge(history::routes())
        .merge(inbox::routes())
        .merge(machines::routes())
        .merge(people::routes())
        .merge(projects::routes())
        .merge(sessions::routes())
        .merge(standing::routes())
        .merge(suggestions::routes())
        .merge(watch::routes())
        .fallback(async || Failure::not_found("There is no page at this address."))
        .layer(axum::middleware::from_fn_with_state(server.clone(), visit::admit))
        .merge(signin::routes().merge(functions::routes()).with_state(server.clone()))
}

/// Called by the page's script once the wasm has loaded; it then hydrates each island.
#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    leptos::mount::hydrate_islands();
    // The islands are hydrated before any timer fires, so all of them are listening by then.
    leptos::prelude::set_timeout(news::start, std::time::Duration::ZERO);
}
