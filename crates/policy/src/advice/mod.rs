//! Help with writing a policy. None of it bears on a verdict.

mod import;
mod lint;
mod reach;
mod starters;
mod suggest;

pub use import::{Import, Skipped, import_settings, import_toml};
pub use lint::{Lint, LintKind, lint};
pub use starters::{Starter, starter, starters};
pub use suggest::{Width, WidthKind, suggest_rules, suggest_widths};
