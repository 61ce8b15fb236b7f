//! Whether the log lacks calls that a hook judged while its server was away.

use std::fs;
use std::path::{Path, PathBuf};

use sayso_machine::gateway;

use super::report::Report;
use crate::cli::output::counted;

impl Report {
    pub(super) fn offline(&mut self, config: &Path) {
        let directory = gateway::directory(config);
        let items: Vec<_> = children(&directory).flat_map(|server| children(&server.join("queue"))).collect();
        let count = |kind: &str| items.iter().filter(|item| item.extension().is_some_and(|own| own == kind)).count();
        let (waiting, refused) = (count("json"), count("refused"));
        if waiting > 0 {
            let text =
                format!("the log lacks {waiting} {}", if waiting == 1 { "call or result" } else { "calls or results" });
            self.doubtful("offline", text, "The next call that reaches the server sends them.");
        }
        if refused > 0 {
            let fix = format!(
                "The only record is each `.refused` file in {}. Read them, then delete them.",
                directory.display()
            );
            self.doubtful("offline", format!("the server refused to log {}", counted(refused, "call")), fix);
        }
    }
}

fn children(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}
