//! The policy engine: a pure function from a policy, a call and some facts to a verdict.
//!
//! It does no I/O and reads no clock, so the server, the command line and the browser all run the same code.
//! The API is what is documented here; hidden items are Sayso's own.
//!
//! ```
//! use sayso_policy::{Call, Code, Decision, Engine, Facts, Policy};
//!
//! let policy = Policy::from_json(r#"{"shell": "parsed", "deny": ["sudo"]}"#)?;
//! let verdict = Engine::new(&policy).judge(&Call::bash("make && sudo make install"), &Facts::at("/home/dev/shop"));
//! assert_eq!((verdict.decision, verdict.code), (Decision::Deny, Code::DenyRule));
//! # Ok::<(), sayso_policy::PolicyError>(())
//! ```

#![warn(missing_docs)]

mod advice;
mod agents;
mod call;
mod catalogue;
mod config;
mod confine;
mod discards;
mod effect;
mod effects;
mod judge;
mod lifting;
mod local;
mod named;
mod paths;
mod rules;
mod searches;
mod shell;
mod standing;
mod subject;
mod text;
mod tools;
mod verdict;

pub use call::{Call, Facts, Phase};
pub use config::{DefaultMode, Mode, Permissions, Policy, PolicyError, Shell};
pub use effect::{Effect, Effects, Treatment};
pub use judge::Engine;
pub use local::LOCAL_FILES;
pub use named::UnknownName;
pub use subject::paths_to_resolve;
pub use verdict::{Code, Decision, Layer, Part, Verdict};

// What the dashboard, the tests and the fuzzers share. It is no part of the API, and may change in any release.
#[doc(hidden)]
pub use self::{
    advice::{
        Import, Lint, LintKind, Skipped, Starter, Width, WidthKind, import_settings, import_toml, lint, starter,
        starters, suggest_rules, suggest_widths,
    },
    agents::protected_settings,
    call::PACKAGE_FILE,
    config::{List, MAX_RULES},
    confine::{ASSIGNED_PREFIX, Confinement, Fence, Guard, PathLimits, RUN_OUTSIDE},
    discards::{Discard, discards},
    effects::is_secret_variable,
    local::{
        Effective, effective,
        exeora::to_toml,
        settings::{SETTINGS_SYNTAX, read_settings},
    },
    shell::MAX_COMMAND,
    standing::Standings,
    text::visible,
    tools::{FAMILIES, Family, Kind, PLAN_TOOL, ToolRole, families},
};
