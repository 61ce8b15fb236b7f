//! Help with writing a policy. None of it bears on a verdict.

mod import;
mod lint;
mod reach;
mod starters;
mod suggest;

pub use import::{Import, Skipped, import_settings, import_toml};
pub use lint::lint;
pub use starters::{Starter, starter, starters};
pub use suggest::{suggest_rules, suggest_widths};
