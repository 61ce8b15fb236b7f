//! The policy editor, for a project or for the baseline.
//!
//! It is one real form around a draft. The island judges the draft as it is typed. Each button is an `Action`, which
//! the server applies: through a server function if the wasm runs, and else by drawing the page again.

mod action;
mod advice;
mod controls;
mod difference;
mod draft;
mod explain;
mod fields;
mod form;
mod lines;
mod review;
mod sentence;
mod state;
mod tester;
mod trial;

server_only! {
    mod apply;
    mod config_set;
    mod local;
    mod merge;
    mod page;
    mod replay;
    mod revisions;
    mod shelf;
    mod usage;
    mod views;

    pub(super) use self::explain::Explanation;
    pub(super) use self::lines::{read_lines, write_lines};
    pub(super) use self::local::local_files;
    pub(super) use self::revisions::{restore_control, revisions};
    pub(super) use self::sentence::sentence;

    pub(super) fn routes() -> axum::Router {
        use axum::routing::get;

        axum::Router::new()
            .route("/projects/{id}/policy", get(page::open).post(page::redraw))
            .route("/projects/{id}/policy/export/{file}", get(shelf::export))
            .route("/projects/{id}/policy/local", get(local::page))
            .route("/projects/{id}/policy/revisions", get(revisions::page))
            .route("/projects/{id}/policy/usage", get(usage::page))
    }
}
