//! The plain data that the server, the dashboard and the command line exchange.

mod ask;
mod away;
mod clip;
#[cfg(feature = "server")]
pub mod column;
mod decide;
mod exact;
mod history;
mod ids;
mod notice;
mod offline;
mod people;
mod project;
mod readership;
mod results;
mod session;
mod summary;

pub use ask::*;
pub use away::*;
pub use clip::*;
pub use decide::*;
pub use exact::*;
pub use history::*;
pub use ids::*;
pub use notice::*;
pub use offline::*;
pub use people::*;
pub use project::*;
pub use readership::*;
pub use results::*;
pub use session::*;
pub use summary::*;
