//! What `sayso doctor` has found, and how it is printed.

use std::fmt::Display;
use std::io::{self, Write};

use sayso_policy::Decision;

use crate::cli::output::{one_line, style_of};

struct Finding {
    /// Fine, worth a look, or broken.
    grade: Decision,
    topic: &'static str,
    text: String,
    fix: Option<String>,
}

#[derive(Default)]
pub(super) struct Report(Vec<Finding>);

impl Report {
    pub(super) fn fine(&mut self, topic: &'static str, text: String) {
        self.0.push(Finding { grade: Decision::Allow, topic, text, fix: None });
    }

    pub(super) fn doubtful(&mut self, topic: &'static str, text: impl Display, fix: impl Display) {
        self.0.push(Finding { grade: Decision::Ask, topic, text: text.to_string(), fix: Some(fix.to_string()) });
    }

    pub(super) fn broken(&mut self, topic: &'static str, text: impl Display, fix: impl Display) {
        self.0.push(Finding { grade: Decision::Deny, topic, text: text.to_string(), fix: Some(fix.to_string()) });
    }

    pub(super) fn has_failure(&self) -> bool {
        self.0.iter().any(|finding| finding.grade == Decision::Deny)
    }

    pub(super) fn print(&self) -> io::Result<()> {
        let mut stdout = anstream::stdout();
        for Finding { grade, topic, text, fix } in &self.0 {
            let word = match grade {
                Decision::Allow => "ok",
                Decision::Ask => "note",
                Decision::Deny => "FAIL",
            };
            let style = style_of(*grade);
            writeln!(stdout, "{style}{word:<4}{style:#}  {topic:<8}  {}", one_line(text))?;
            if let Some(fix) = fix {
                writeln!(stdout, "{:16}{}", "", one_line(fix))?;
            }
        }
        Ok(())
    }
}
