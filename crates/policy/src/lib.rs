//! The policy engine: a pure function from a policy, a call and some facts to a verdict.
//!
//! It does no I/O and reads no clock, so the server and the command line run the same code. The API is what is
//! documented here; hidden items are Sayso's own. Without the default feature `judge`, only the data types remain.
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
// The data modules have helpers that only the judge calls.
#![cfg_attr(not(feature = "judge"), allow(dead_code, unused_imports))]

// Plain data, which the dashboard's wasm has too.
mod agents;
mod call;
mod config;
mod confinement;
mod destinations;
mod effect;
mod families;
mod grant;
mod hints;
mod named;
mod paths;
mod rewrite;
mod rules;
mod sources;
mod text;
mod tools;
mod verdict;
mod wildcard;
mod word;

pub use call::{Call, Facts, Phase, Stake};
pub use config::{DefaultMode, Mode, Permissions, Policy, PolicyError, Shell};
pub use effect::{Effect, Effects, Treatment};
pub use grant::Grant;
pub use named::UnknownName;
pub use verdict::{Code, Decision, Layer, Part, PartSource, Verdict};

// Hidden items are shared by Sayso's other crates, the tests and the fuzzers. They may change in any release.
#[doc(hidden)]
pub use self::{
    agents::{Profile, profiles, protected_settings},
    call::PACKAGE_FILE,
    config::{List, MAX_RECORDS, MAX_RULES},
    confinement::{Confined, Confinement, PathLimits, RUN_OUTSIDE},
    destinations::{Destinations, Processes},
    families::{FAMILIES, Family, Kind, PLAN_TOOL, ToolRole},
    grant::ASK_FOR_GRANT,
    hints::{Draft, Lint, LintKind, MAX_RECORD, RecordError, Width, WidthKind},
    rewrite::{ASSIGNED_PREFIX, without_wrapper},
    sources::{Committing, Content, Disk, Passage, Source, Sources, Unread},
    text::visible,
    tools::families,
};

#[cfg(feature = "judge")]
mod advice;
#[cfg(feature = "judge")]
mod browsers;
#[cfg(feature = "judge")]
mod catalogue;
#[cfg(feature = "judge")]
mod confine;
#[cfg(feature = "judge")]
mod effects;
#[cfg(feature = "judge")]
mod footprint;
#[cfg(feature = "judge")]
mod gathering;
#[cfg(feature = "judge")]
mod git;
#[cfg(feature = "judge")]
mod jsonc;
#[cfg(feature = "judge")]
mod judge;
#[cfg(feature = "judge")]
mod lifting;
#[cfg(feature = "judge")]
mod loading;
#[cfg(feature = "judge")]
mod local;
#[cfg(feature = "judge")]
mod masking;
#[cfg(feature = "judge")]
mod matching;
#[cfg(feature = "judge")]
mod protected;
#[cfg(feature = "judge")]
mod relative;
#[cfg(feature = "judge")]
mod searches;
#[cfg(feature = "judge")]
mod shell;
#[cfg(feature = "judge")]
mod standing;
#[cfg(feature = "judge")]
mod subject;

#[cfg(feature = "judge")]
pub use self::{judge::Engine, local::LOCAL_FILES, subject::paths_to_resolve};

#[cfg(feature = "judge")]
#[doc(hidden)]
pub use self::{
    advice::{
        Import, Skipped, Starter, check_example, check_record, draft_record, import_settings, import_toml, lint,
        lint_under, starter, starters, suggest_rules, suggest_widths,
    },
    browsers::{PageUse, page_use, shows_a_local_page},
    catalogue::Catalogue,
    confine::{Guard, PathGuards},
    effects::{Remade, Search, Touch, Worth, is_secret_variable},
    footprint::{Appraiser, Discard, Footprint, Target, footprint},
    gathering::gather,
    git::{GitCommand, GitDiscard, git_commands},
    jsonc::{SETTINGS_SYNTAX, read_settings},
    judge::Audience,
    local::{Effective, effective, exeora::to_toml},
    masking::Masking,
    shell::{MAX_COMMAND, Shown, written_documents},
    standing::Standings,
    subject::effects_of,
};
