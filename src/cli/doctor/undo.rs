//! Whether the journal works, and what undo does not cover in this project.

use std::path::Path;

use sayso_machine::client::{Config, Stored};
use sayso_machine::journal::Journal;

use super::report::Report;
use crate::cli::output::mebibytes;

impl Report {
    pub(super) fn undo(&mut self, root: &Path) -> anyhow::Result<()> {
        let config = Config::path()?;
        let found = Journal::existing(&config)
            .and_then(|journal| journal.map(|open| Ok((open.limit(), open.gaps(root)?))).transpose());
        match found {
            Ok(None) => self.fine("undo", "nothing is saved yet, as no call has changed a file".into()),
            Ok(Some((limit, gaps))) => {
                let size = mebibytes(Journal::stored(&config).iter().map(|(_, size)| size).sum());
                self.fine(
                    "undo",
                    format!(
                        "the journal takes {size} of {} in {}",
                        mebibytes(limit),
                        Journal::directory(&config).display()
                    ),
                );
                for gap in gaps {
                    self.doubtful("undo", &gap, gap.remedy());
                }
            }
            Err(error) => {
                let fix = "Free some space, or start the journal anew with `sayso undo --clear`.";
                self.broken("undo", format!("no call is being saved: {error:#}"), fix);
            }
        }
        Ok(())
    }
}
