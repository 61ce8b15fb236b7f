//! What the engine is asked: a call, and the facts around it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::destinations::Destinations;
use crate::named::named_enum;
use crate::sources::Sources;

/// One use of a tool by an agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Call {
    /// The tool's name, as the agent's client spells it.
    pub tool: String,
    /// The tool's arguments.
    pub input: Value,
}

impl Call {
    /// A call of any tool.
    pub fn new(tool: impl Into<String>, input: Value) -> Self {
        Self { tool: tool.into(), input }
    }

    /// A call of `Bash`.
    pub fn bash(command: &str) -> Self {
        Self::new("Bash", serde_json::json!({ "command": command }))
    }

    pub(crate) fn text(&self, field: &str) -> Option<&str> {
        self.input.get(field)?.as_str()
    }
}

/// The key in [`Facts::files`] for the `scripts` of the package that a call is made in.
pub const PACKAGE_FILE: &str = "package.json";

/// The context of a call. The engine reads no disk, so the caller supplies this.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Facts {
    /// The project's root, as an absolute path.
    pub root: Option<String>,
    /// Where the call is made. The root by default.
    pub cwd: Option<String>,
    /// What `~` stands for.
    pub home: Option<String>,
    /// The text of each of [`LOCAL_FILES`](super::LOCAL_FILES) that exists, by its path from the root, and
    /// under `package.json` that file, of which only the `scripts` are read.
    pub files: BTreeMap<String, String>,
    /// What the scripts and recipes that the command runs contain. Without it, those among `files` are read.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Sources::is_empty")]
    pub sources: Sources,
    /// Where each of [`paths_to_resolve`](super::paths_to_resolve) really leads, if a symlink is on the way.
    pub real_paths: BTreeMap<String, String>,
    /// The databases and the branch that the command is aimed at.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Destinations::is_empty")]
    pub destinations: Destinations,
    /// The project's other git worktrees.
    pub worktrees: Vec<String>,
    /// Sayso's own files and directories on the caller's machine.
    pub protected: Vec<String>,
    /// The session's phase.
    pub phase: Phase,
    /// Nobody is at a terminal.
    pub pipe: bool,
    /// The caller can run a changed command, in a sandbox. Without this, `confine` means `ask`.
    pub can_confine: bool,
    /// Why the caller cannot confine, for the verdict's reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_sandbox: Option<String>,
    /// The files of credentials whose secrets a search in the call would show, since the caller cannot mask them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exposed: Vec<String>,
    /// The call is a confined program's request for a host, and this is the program's name.
    pub reached_by: Option<String>,
    /// That host is a package mirror, by the person's own settings.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_mirror: bool,
    /// What the call's deletions and overwrites would really lose, by the absolute path. Without a stake, a path is
    /// judged by its name alone.
    pub stakes: BTreeMap<String, Stake>,
}

named_enum! {
    /// What a deletion, an overwrite or a git command would lose, as the caller has found on its disk.
    Stake {
        /// Git has it all, a build makes it again, the session made it, or it does not exist.
        Nothing = "nothing",
        /// It is one ordinary file, which the caller can put back.
        OneFile = "one_file",
        /// It holds work or data that git does not have.
        Work = "work",
        /// The same, and the caller cannot save it.
        Unsaved = "unsaved",
    }
}

impl Facts {
    /// The facts of a call in the project at that absolute path, with nothing else known.
    pub fn at(root: impl Into<String>) -> Self {
        Self { root: Some(root.into()), ..Self::default() }
    }
}

named_enum! {
    /// Where an agent's session stands in its work.
    #[derive(Default)]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Phase {
        /// The policy holds as written.
        #[default]
        Idle = "idle",
        /// The same, while the agent looks around.
        Explore = "explore",
        /// The agent may only hand in its plan.
        Planning = "planning",
        /// A person approved the plan, so the permissions half allows what it does not deny.
        Implement = "implement",
        /// The same, while the agent tests its work.
        Test = "test",
    }
}

impl Phase {
    /// Whether only a person's approval of a plan leads here.
    #[doc(hidden)]
    pub const fn is_approved(self) -> bool {
        matches!(self, Self::Implement | Self::Test)
    }
}
