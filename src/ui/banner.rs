//! What every page says above its heading: that the gate is only watching, or that the reader is or was away.

use super::live::Row;
use super::{Failure, Visit, away, watch};

pub(super) async fn rows(visit: &Visit) -> Result<Vec<Row>, Failure> {
    Ok(watch::banner(visit).await?.into_iter().chain(away::banner(visit).await?).collect())
}
