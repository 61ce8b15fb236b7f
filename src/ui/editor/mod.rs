//! The policy editor, for a project or for the baseline.
//!
//! It is one real form around a draft. The island holds the draft, and the server assesses it as it is typed. Each button
//! is an `EditorAction`, which the server applies: through a server function if the wasm runs, and otherwise by
//! rendering the page again.

mod action;
mod assess;
mod controls;
mod difference;
mod draft;
mod fields;
mod form;
mod history;
mod lines;
mod review;
mod state;
mod tester;

server_only! {
    mod advice;
    mod apply;
    mod config_set;
    mod explain;
    mod local;
    mod merge;
    mod page;
    mod records;
    mod replay;
    mod revisions;
    mod sentence;
    mod shelf;
    mod trial;
    mod usage;
    mod views;

    pub(super) use self::explain::Explanation;
    pub(super) use self::lines::{read_lines, write_lines};
    pub(super) use self::local::local_files;
    pub(super) use self::records::{records, teaching_link};
    pub(super) use self::revisions::{restore_control, revisions};
    pub(super) use self::sentence::sentence_under;

    pub(super) fn routes() -> axum::Router {
        use axum::routing::get;

        axum::Router::new()
            .route("/projects/{id}/policy", get(page::open).post(page::redraw))
            .route("/projects/{id}/policy/export/{file}", get(shelf::export))
            .route("/projects/{id}/policy/local", get(local::page))
            .route(records::PATH, get(records::page))
            .route("/projects/{id}/policy/revisions", get(revisions::page))
            .route("/projects/{id}/policy/usage", get(usage::page))
    }
}
