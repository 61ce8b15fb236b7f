//! The dashboard's CSS, scripts and wasm, which `build.rs` puts inside the binary.

use axum::Router;
use axum::extract::Path;
use axum::http::header::{ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, VARY};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

struct Asset {
    name: &'static str,
    plain: &'static [u8],
    gzip: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub(crate) fn routes() -> Router {
    // A browser knows a service worker by its address, so that must be the same in every version.
    let worker = async |headers| serve(Path((String::new(), "push.js".into())), headers).await;
    Router::new().route("/assets/{version}/{*name}", get(serve)).route("/push.js", get(worker))
}

/// A hash of all the assets. It is a directory in their URLs, so a browser can keep them for ever.
pub(crate) fn version() -> &'static str {
    VERSION
}

pub(crate) fn url(name: &str) -> String {
    format!("/assets/{VERSION}/{name}")
}

/// False if the toolchain that built this binary had no wasm target.
pub(crate) fn has_wasm() -> bool {
    ASSETS.iter().any(|asset| asset.name.ends_with(".wasm"))
}

async fn serve(Path((version, name)): Path<(String, String)>, headers: HeaderMap) -> Response {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let media_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("json") => "application/json",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        _ => "application/octet-stream",
    };
    // During an upgrade, a page from one replica may fetch its assets from another.
    let cache = if version == VERSION { "public, max-age=31536000, immutable" } else { "no-store" };
    let common = [(CONTENT_TYPE, media_type), (CACHE_CONTROL, cache), (VARY, "accept-encoding")];
    let accepted = headers.get(ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if accepted.contains("gzip") {
        (common, [(CONTENT_ENCODING, "gzip")], asset.gzip).into_response()
    } else {
        (common, asset.plain).into_response()
    }
}
