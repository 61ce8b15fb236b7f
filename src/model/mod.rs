//! The plain data that the server, the dashboard and the command line exchange.

// The browser uses only some of it.
#![cfg_attr(not(feature = "ssr"), allow(dead_code, unused_imports))]

mod ask;
mod clip;
mod decide;
mod history;
mod ids;
mod notice;
mod people;
mod project;
mod session;

pub(crate) use ask::*;
pub(crate) use clip::*;
pub(crate) use decide::*;
pub(crate) use history::*;
pub(crate) use ids::*;
pub(crate) use notice::*;
pub(crate) use people::*;
pub(crate) use project::*;
pub(crate) use session::*;
