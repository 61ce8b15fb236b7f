//! The agents that Sayso hooks into. Each has a file here: its payload, its form of answer, and where its hook goes.
//!
//! What the engine knows of an agent, its tools and its protected files, is the file of the same name in
//! `policy::agents`, since the engine also runs where there is no hook.

mod claude;
mod cline;
mod codex;
mod copilot;
mod cursor;
mod droid;
mod gemini;
mod opencode;
mod pi;
mod qwen;

pub mod confine;
mod ending;
pub mod hook;
mod install;
mod payload;
mod protected;
mod rewriting;
mod switches;
mod transcript;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use sayso_policy::{Profile, profiles};
use serde_json::Value;

pub use install::{HOOK_PROGRAM, HookCommand, HookSettings};
pub(crate) use payload::mcp_tool;
pub use protected::protect_settings;

use self::install::HookPlace;
use self::payload::{Moment, Payload, Reply};
use self::switches::{Scene, Switch};
use crate::{gateway, masking, sandbox};

/// Every agent that has a hook.
pub const AGENTS: &[&Agent] = &[
    &claude::AGENT,
    &codex::AGENT,
    &gemini::AGENT,
    &copilot::AGENT,
    &opencode::AGENT,
    &qwen::AGENT,
    &droid::AGENT,
    &pi::AGENT,
    &cline::AGENT,
    &cursor::AGENT,
];

/// The deadline for any hook's answer, which is a little longer than the longest `approval_timeout`.
const LONGEST_WAIT: Duration = Duration::from_secs(3630);

/// All that differs between one agent and the next.
pub struct Agent {
    /// The name that the command line and the log use. It is also the name of the agent's program.
    pub name: &'static str,
    pub title: &'static str,
    /// What a person must do before the agent runs a new hook, beyond restarting it.
    pub to_activate: Option<&'static str>,
    /// What a person should know before they rely on the hook.
    pub limits: &'static [&'static str],
    /// The options that start the agent with no hook. Nothing on disk shows that they were used.
    pub skipped_by: &'static [&'static str],

    /// What the engine knows of the agent: its tools, and where its settings are.
    profile: &'static Profile,
    /// The environment variable that moves the person's settings directory, and that directory's path from its value.
    moved_by: Option<(&'static str, &'static str)>,
    /// The directories of its settings in a checkout.
    project_directories: &'static [&'static str],
    /// Where the hook is installed in the settings directory. It goes in the first place, and is removed from the
    /// others.
    places: fn(&Path) -> Vec<HookPlace>,
    /// The settings that keep the agent from running the hook.
    switches: fn(&Scene) -> Vec<Switch>,

    /// The environment variable that holds the directory where the agent was started. An agent with no such variable
    /// runs the hook in that directory.
    start_variable: Option<&'static str>,
    /// How long the hook may take before it must deny.
    longest_wait: Duration,
    /// Whether the agent reads `.claude/settings.json` itself.
    pub(crate) reads_claude_settings: bool,
    /// The agent whose hook this one runs as well as its own, and how to recognise its payload there.
    borrows_hook_of: Option<(&'static str, Recognises)>,
    /// The agent's shell tool, if the real agent has been seen to run a command that the hook changed.
    rewritable_tool: Option<&'static str>,
    /// Whether the agent takes a changed command from an answer that leaves the decision to it.
    takes_a_change_without_an_allow: bool,
    /// The agent's own deny and ask rules, as tool rules, from its settings directory and the checkout's root.
    own_rules: fn(&Path, &Path) -> Vec<String>,
    /// The files that can hold hooks, besides the usual ones in those two places.
    more_hook_files: fn(&Path, &Path) -> Vec<PathBuf>,
    /// Whether the version that sent a payload runs changed commands.
    takes_changes_in: fn(&Payload) -> bool,
    /// Whether the session that sent a payload lets a sandbox start.
    can_confine: fn(&Payload) -> bool,
    read: fn(&Value) -> anyhow::Result<Payload>,
    /// What the person last asked the agent to do.
    latest_prompt: fn(&Payload) -> Option<String>,
    /// The hook's output, if it has anything to say. The last argument is a notice for the person, not the model.
    answer: fn(Moment, &Reply, Option<&str>) -> Option<Value>,
    /// Whether it runs the hook after a call too. If not, its next call shows what the last one changed.
    has_after_hook: bool,
    /// A command's exit status, from the after-call hook's input.
    exit_status: fn(&Value) -> Option<i32>,
    /// Adds text for the model to the hook's output, if the agent takes any at that after-call event, or before a call.
    tell: fn(&mut Value, Option<&str>, &str),
}

type Recognises = fn(&Value) -> bool;

/// What most agents have in common. An agent's file names only what differs.
const USUAL: Agent = Agent {
    name: "",
    title: "",
    to_activate: None,
    limits: &[],
    skipped_by: &[],
    profile: &profiles::CLAUDE,
    moved_by: None,
    project_directories: &[],
    places: |_| Vec::new(),
    switches: |_| Vec::new(),
    start_variable: None,
    longest_wait: LONGEST_WAIT,
    reads_claude_settings: false,
    borrows_hook_of: None,
    rewritable_tool: None,
    takes_a_change_without_an_allow: false,
    own_rules: |_, _| Vec::new(),
    more_hook_files: |_, _| Vec::new(),
    takes_changes_in: |_| true,
    can_confine: |_| true,
    read: |sent| Payload::in_claudes_form(sent, claude::CALL_EVENT),
    latest_prompt: |payload| payload.prompt.clone(),
    answer: claude::answer,
    has_after_hook: true,
    exit_status: |_| None,
    tell: ending::tell,
};

impl Agent {
    /// Whether its hook's answer to an allowed call has room for the approver's words.
    pub fn takes_a_message_with_an_allow(&self) -> bool {
        const MESSAGE: &str = "the approver's words";
        let reply = Reply::Allow { reason: MESSAGE.into(), call: sayso_policy::Call::default() };
        (self.answer)(Moment::BeforeCall, &reply, None).is_some_and(|answer| answer.to_string().contains(MESSAGE))
    }
    pub fn named(name: &str) -> Option<&'static Self> {
        AGENTS.iter().copied().find(|agent| agent.name == name)
    }

    /// Whether the agent's program is on the PATH, or its settings are in the home.
    pub fn is_on_this_machine(&self) -> bool {
        let path = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&path).any(|directory| directory.join(self.name).is_file())
            || self.directory().is_ok_and(|directory| directory.is_dir())
    }

    /// The directory of the person's own settings, if a variable has moved it.
    pub fn moved_directory(&self) -> Option<PathBuf> {
        let (name, rest) = self.moved_by?;
        std::path::absolute(path_variable(name)?.join(rest).components().as_path()).ok()
    }

    /// The directories where the person's own settings may be. The first is the one that the agent reads now.
    pub fn directories(&self) -> Vec<PathBuf> {
        self.moved_directory()
            .into_iter()
            .chain(env::home_dir().map(|home| home.join(self.profile.own_settings().0)))
            .collect()
    }

    fn directory(&self) -> anyhow::Result<PathBuf> {
        self.directories().into_iter().next().context("cannot find your home directory. Set HOME")
    }

    /// The agent that really sent a payload, since some agents also run another agent's hook.
    fn author_of(&'static self, sent: &Value) -> &'static Self {
        let is_author =
            |other: &&Self| other.borrows_hook_of.is_some_and(|(name, is_its)| name == self.name && is_its(sent));
        AGENTS.iter().copied().find(is_author).unwrap_or(self)
    }
}

/// If the arguments are those of a process that a hook starts, or puts in a command, becomes that process.
pub fn run_helper(arguments: &[OsString]) {
    match arguments.split_first().map(|(first, rest)| (first.to_str(), rest)) {
        Some((Some(sandbox::SUBCOMMAND), rest)) => confine::run(rest),
        Some((Some(masking::SUBCOMMAND), rest)) => masking::run(rest),
        Some((Some(gateway::SUBCOMMAND), rest)) => gateway::run(rest),
        _ => {}
    }
}

fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
