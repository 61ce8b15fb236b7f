//! The history of decisions.

mod browse;

server_only! {
    mod chart;
    mod decision;
    mod export;
    mod filters;
    mod list;
    mod search;

    pub(super) use self::chart::chart;
    pub(super) use self::decision::decision;
    pub(super) use self::list::rows;
    pub(super) use self::search::Search;

    pub(super) fn routes() -> axum::Router {
        use axum::routing::get;

        axum::Router::new()
            .route("/history", get(list::page))
            .route("/history/{id}", get(decision::page))
            .route("/history/export.csv", get(export::csv))
            .route("/history/export.jsonl", get(export::jsonl))
    }
}
