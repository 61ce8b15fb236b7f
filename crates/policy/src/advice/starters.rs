//! Policies to start from. Each is a file in `starters/`.

use serde::Serialize;

use crate::config::Policy;

/// A policy to start from.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Starter {
    /// `recommended`, `unattended`, `review`, `node`, `python`, `rust` or `guarded`.
    pub id: &'static str,
    /// Its title.
    pub name: &'static str,
    /// What it allows, in a sentence.
    pub summary: &'static str,
    /// The policy.
    pub policy: Policy,
}

/// The starter policies, the recommended one first.
pub fn starters() -> Vec<Starter> {
    let starter = |id, name, summary, json| {
        let policy = Policy::from_json(json).expect("a test reads every starter");
        Starter { id, name, summary, policy }
    };
    vec![
        starter(
            "recommended",
            "Recommended",
            "Works freely in the project, and runs code in a sandbox where there is one. Asks before what cannot be taken back.",
            include_str!("../../starters/recommended.json"),
        ),
        starter(
            "unattended",
            "Unattended",
            "All code runs in a sandbox, and changes to the machine are denied. What discards, publishes or shows a secret asks.",
            include_str!("../../starters/unattended.json"),
        ),
        starter(
            "review",
            "Read-only review",
            "Reads, searches and looks at git history. Edits and all other commands are denied.",
            include_str!("../../starters/review.json"),
        ),
        starter(
            "node",
            "Node development",
            "Edits the project, installs its packages, runs its scripts and tests, and commits. Anything else asks.",
            include_str!("../../starters/node.json"),
        ),
        starter(
            "python",
            "Python development",
            "Edits the project, installs its packages, runs its tests and linters, and commits. Anything else asks.",
            include_str!("../../starters/python.json"),
        ),
        starter(
            "rust",
            "Rust development",
            "Edits the project, adds crates, builds and tests with cargo, and commits. Anything else asks.",
            include_str!("../../starters/rust.json"),
        ),
        starter(
            "guarded",
            "Anything but the destructive",
            "Allows what it does not list. Deleting and publishing ask; sudo, force pushes and secrets are denied.",
            include_str!("../../starters/guarded.json"),
        ),
    ]
}

/// The starter with this id.
pub fn starter(id: &str) -> Option<Starter> {
    starters().into_iter().find(|starter| starter.id == id)
}
