//! Help with writing a policy. None of it bears on a verdict.

mod import;
mod lint;
mod reach;
mod saving;
mod starters;
mod suggest;
mod teaching;

pub use import::{Import, Skipped, import_settings, import_toml};
pub use lint::{lint, lint_under};
pub use starters::{Starter, starter, starters};
pub use suggest::{suggest_rules, suggest_widths};
pub use teaching::{check_example, check_record, draft_record};
