//! Reading the log.

use sayso_model::{Entry, Filter, Page, Role};

use super::Insight;
use crate::accounts::Caller;
use crate::error::{Error, Result};
use crate::store::LongRows;

const USUAL_PAGE: u32 = 50;
const LARGEST_PAGE: u32 = 1000;

impl Insight {
    /// One page of the rows that the caller may read, newest first. A page of very long rows ends early.
    pub async fn history(&self, caller: &Caller, filter: &Filter) -> Result<Page> {
        self.page(caller, filter, LongRows::Whole).await
    }

    /// One page for a list, with each long row clipped.
    pub async fn history_in_brief(&self, caller: &Caller, filter: &Filter) -> Result<Page> {
        self.page(caller, filter, LongRows::Clipped).await
    }

    async fn page(&self, caller: &Caller, filter: &Filter, long_rows: LongRows) -> Result<Page> {
        let reader = caller.reader(filter.project.as_ref())?;
        let limit = filter.limit.unwrap_or(USUAL_PAGE);
        if !(1..=LARGEST_PAGE).contains(&limit) {
            return Err(Error::invalid(format!("limit must be 1 to {LARGEST_PAGE}")));
        }
        let before = filter.cursor.as_deref().map(str::parse).transpose();
        let before = before.map_err(|_| Error::invalid("cursor is not the next_cursor of a page"))?;
        Ok(self.store.page(filter, &reader, before, limit as usize, long_rows).await?)
    }

    pub async fn entry(&self, caller: &Caller, id: i64) -> Result<Entry> {
        caller.person()?;
        let entry = self.store.entry(id).await?.ok_or_else(|| Error::no_such("decision"))?;
        caller.over(&entry.readership(), Role::Viewer)?;
        Ok(entry)
    }
}
