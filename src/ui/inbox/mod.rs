//! The approval inbox.

mod answers;
mod card;
mod deck;
mod keys;
mod list;
mod waiting;

pub(super) use self::card::Card;
pub(super) use self::waiting::{Whose, follow_waiting};

server_only! {
    mod describe;
    mod losses;
    mod missed;
    mod page;
    mod plan;
    mod remember;
    mod side;
    mod stream;

    pub(super) use self::losses::loss_rows;
    pub(super) use self::missed::missed_rows;
    pub(super) use self::side::{guide, latest_decisions};

    pub(super) fn routes() -> axum::Router {
        axum::Router::new().route("/", axum::routing::get(page::page)).route("/ui/events", axum::routing::get(stream::events))
    }
}
