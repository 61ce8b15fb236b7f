//! Tool families, so that one policy covers every agent.
//!
//! This file has the tools that policies are written in: Claude Code's, and Sayso's own for MCP. Each other agent's
//! file in `agents` adds its tools to these families.

use crate::named::named_enum;

/// The tool that hands in a plan.
pub const PLAN_TOOL: &str = "ExitPlanMode";

named_enum! {
    /// What a tool does.
    Kind {
        /// Reads files or a command's output.
        Read = "read",
        /// Changes files.
        Edit = "edit",
        /// Runs a shell command.
        Command = "command",
        /// Acts on a running process.
        Process = "process",
        /// Looks something up, or changes nothing outside the agent.
        Info = "info",
        /// Anything else, such as a subagent or a tool that Sayso does not know.
        Unknown = "unknown",
    }
}

impl Kind {
    pub(crate) const fn only_looks(self) -> bool {
        matches!(self, Self::Read | Self::Info)
    }
}

/// What sets a tool apart from others of its [`Kind`]. The engine asks for these, and never for a tool's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolRole {
    /// Its command is for a shell other than bash.
    ForeignShell,
    /// It lists the names of files, and reads none.
    Lists,
    /// It searches the text of files.
    Searches,
    /// It writes a whole file.
    Creates,
    /// Its input is a patch in Codex's format, which names the files.
    Patches,
    /// It edits a notebook, which `acceptEdits` does not cover.
    EditsNotebook,
    /// Its command goes on after the call has ended.
    RunsInBackground,
    /// It types into a running process.
    Types,
    /// When its `chars` is empty, it only waits for output.
    Polls,
    /// It opens its `url`.
    Fetches,
    /// It also opens each address in its `prompt`.
    FetchesFromPrompt,
    /// It sends the files that it names to another machine.
    Uploads,
    /// It starts the subagent that its `subagent_type` names.
    StartsSubagent,
    /// It loads the skill that its `skill`, `command` or `name` names.
    LoadsSkill,
    /// It runs the slash command in its `command`.
    RunsSlashCommand,
    /// It reads the resource of an MCP server that its `uri` names.
    ReadsResource,
    /// It enters or leaves a git worktree that the client makes.
    MovesToWorktree,
    /// It begins a new plan.
    StartsPlan,
    /// It hands in a plan for approval.
    HandsInPlan,
}

/// Tools that do the same thing.
#[derive(Debug)]
pub struct Family {
    /// What they do.
    pub kind: Kind,
    /// The names that stand for the whole family in a policy.
    pub names: &'static [&'static str],
    /// The other members, each of which a policy can also name alone.
    pub aliases: &'static [&'static str],
    pub(crate) roles: &'static [ToolRole],
}

impl Family {
    pub(crate) const fn new(kind: Kind, names: &'static [&'static str]) -> Self {
        Self { kind, names, aliases: &[], roles: &[] }
    }

    /// More members of this family.
    pub(crate) const fn including(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// The same members, with these roles in place of the family's.
    pub(crate) const fn with_roles(self, roles: &'static [ToolRole]) -> Self {
        Self { roles, ..self }
    }
}

pub(crate) const SHELL: Family = Family::new(Kind::Command, &["run_command", "Bash"]);
pub(crate) const BACKGROUND_SHELL: Family =
    Family::new(Kind::Command, &["start_command", "Bash"]).with_roles(&[ToolRole::RunsInBackground]);
pub(crate) const READ: Family = Family::new(Kind::Read, &["read_file", "Read"]);
pub(crate) const LIST: Family = Family::new(Kind::Read, &["list_files", "Glob"]).with_roles(&[ToolRole::Lists]);
pub(crate) const SEARCH: Family = Family::new(Kind::Read, &["grep", "Grep"]).with_roles(&[ToolRole::Searches]);
pub(crate) const OUTPUT: Family = Family::new(Kind::Read, &["get_command_output", "BashOutput"]);
pub(crate) const EDIT: Family = Family::new(Kind::Edit, &["edit_file", "Edit"]);
pub(crate) const WRITE: Family = Family::new(Kind::Edit, &["write_file", "Write"]).with_roles(&[ToolRole::Creates]);
pub(crate) const INPUT: Family = Family::new(Kind::Process, &["send_command_input"]).with_roles(&[ToolRole::Types]);
pub(crate) const KILL: Family = Family::new(Kind::Process, &["kill_command", "KillShell"]);
pub(crate) const FETCH: Family = Family::new(Kind::Info, &["WebFetch"]).with_roles(&[ToolRole::Fetches]);
pub(crate) const WEB_SEARCH: Family = Family::new(Kind::Info, &["WebSearch"]);
pub(crate) const SUBAGENT: Family = Family::new(Kind::Unknown, &["Agent"]).with_roles(&[ToolRole::StartsSubagent]);
pub(crate) const SKILL: Family = Family::new(Kind::Unknown, &["Skill"]).with_roles(&[ToolRole::LoadsSkill]);
/// Tools that change nothing outside the agent. No one name stands for them all.
pub(crate) const BOOKKEEPING: Family = Family::new(Kind::Info, &[]);

/// The tool that a call of Claude Code's `Monitor` becomes when it opens a WebSocket and runs no command.
pub(crate) const MONITOR_SOCKET: &str = "MonitorWebSocket";

/// The tools that policies are written in. A name in two rows belongs to the first.
pub const FAMILIES: &[Family] = &[
    SHELL,
    SHELL.including(&["PowerShell"]).with_roles(&[ToolRole::ForeignShell]),
    BACKGROUND_SHELL.including(&["Monitor"]),
    READ.including(&["NotebookRead", "LSP"]),
    LIST.including(&["LS"]),
    SEARCH,
    OUTPUT.including(&["TaskOutput"]),
    EDIT.including(&["MultiEdit"]),
    EDIT.including(&["NotebookEdit"]).with_roles(&[ToolRole::EditsNotebook]),
    EDIT.including(&["apply_patch"]).with_roles(&[ToolRole::Patches]),
    WRITE,
    INPUT,
    KILL.including(&["TaskStop"]),
    FETCH,
    Family { names: &["Monitor", "WebFetch"], ..FETCH.including(&[MONITOR_SOCKET]) },
    WEB_SEARCH,
    SUBAGENT.including(&["Task"]),
    SKILL,
    Family::new(Kind::Unknown, &["SlashCommand"]).with_roles(&[ToolRole::RunsSlashCommand]),
    Family::new(Kind::Unknown, &["Artifact"]).with_roles(&[ToolRole::Uploads]),
    BOOKKEEPING.including(&["EnterPlanMode"]).with_roles(&[ToolRole::StartsPlan]),
    BOOKKEEPING.including(&[PLAN_TOOL]).with_roles(&[ToolRole::HandsInPlan]),
    BOOKKEEPING.including(&["TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"]),
    BOOKKEEPING.including(&["AskUserQuestion", "ToolSearch", "ListAgents", "ReportFindings", "ScheduleWakeup"]),
    BOOKKEEPING.including(&["CronList", "ListMcpResourcesTool", "WaitForMcpServers"]),
    BOOKKEEPING.including(&["SendMessage", "PushNotification", "CronCreate", "CronDelete"]),
    BOOKKEEPING.including(&["StructuredOutput", "SubagentHandback"]),
    Family::new(Kind::Unknown, &[]).including(&["ReadMcpResourceTool"]).with_roles(&[ToolRole::ReadsResource]),
    Family::new(Kind::Unknown, &[])
        .including(&["EnterWorktree", "ExitWorktree"])
        .with_roles(&[ToolRole::MovesToWorktree]),
];

/// The name that a rule's tool has today. Claude Code renamed `Task` to `Agent`, and takes rules with either name.
pub(crate) fn current_name(tool: &str) -> &str {
    if tool == "Task" { SUBAGENT.names[0] } else { tool }
}
