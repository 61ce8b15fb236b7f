//! The ten tools: what each takes and what it returns. The comments on the fields are what a model reads.

use rmcp::schemars::{self, JsonSchema};
use sayso_policy::Call;
use serde::{Deserialize, Serialize};

use super::Failure;

/// A call whose input has been checked.
pub enum Tool {
    ReadFile(ReadFile),
    ListFiles(ListFiles),
    Grep(Grep),
    EditFile(EditFile),
    WriteFile(WriteFile),
    RunCommand(RunCommand),
    StartCommand(StartCommand),
    GetCommandOutput(GetCommandOutput),
    SendCommandInput(SendCommandInput),
    KillCommand(KillCommand),
}

impl Tool {
    /// Unknown keys are refused: the policy also reads `file_path` and the like, and must judge the path that is used.
    pub fn parse(call: &Call) -> Result<Self, Failure> {
        fn input<'a, T: Deserialize<'a>>(call: &'a Call) -> Result<T, Failure> {
            serde_path_to_error::deserialize(&call.input)
                .map_err(|error| Failure(format!("The input of {} is not valid: {error}.", call.tool)))
        }
        let tool = match call.tool.as_str() {
            "read_file" => Self::ReadFile(input(call)?),
            "list_files" => Self::ListFiles(input(call)?),
            "grep" => Self::Grep(input(call)?),
            "edit_file" => Self::EditFile(input(call)?),
            "write_file" => Self::WriteFile(input(call)?),
            "run_command" => Self::RunCommand(input(call)?),
            "start_command" => Self::StartCommand(input(call)?),
            "get_command_output" => Self::GetCommandOutput(input(call)?),
            "send_command_input" => Self::SendCommandInput(input(call)?),
            "kill_command" => Self::KillCommand(input(call)?),
            other => return Err(Failure(format!("There is no tool named {other}."))),
        };
        let (key, value, most) = match &tool {
            Self::ReadFile(ReadFile { offset: Some(0), .. }) => ("offset", 0, None),
            Self::ReadFile(ReadFile { limit: Some(0), .. }) => ("limit", 0, None),
            Self::Grep(Grep { max_results: Some(value), .. }) => {
                ("maxResults", *value as u64, Some(MAX_MATCHES as u64))
            }
            Self::RunCommand(RunCommand { timeout_ms: Some(value), .. }) => ("timeoutMs", *value, Some(MAX_TIMEOUT_MS)),
            _ => return Ok(tool),
        };
        match most {
            _ if value == 0 => Err(Failure(format!("{key} must be at least 1."))),
            Some(most) if value > most => Err(Failure(format!("{key} must be at most {most}."))),
            _ => Ok(tool),
        }
    }

    /// The file or directory that the tool works on.
    pub(super) fn path(&self) -> Option<&str> {
        match self {
            Self::ReadFile(ReadFile { path, .. })
            | Self::EditFile(EditFile { path, .. })
            | Self::WriteFile(WriteFile { path, .. }) => Some(path),
            Self::ListFiles(ListFiles { path, .. }) | Self::Grep(Grep { path, .. }) => path.as_deref(),
            _ => None,
        }
    }

    /// The working directory of the tool's command.
    pub(super) fn cwd(&self) -> Option<&str> {
        match self {
            Self::RunCommand(RunCommand { cwd, .. }) | Self::StartCommand(StartCommand { cwd, .. }) => cwd.as_deref(),
            _ => None,
        }
    }
}

pub(super) const MAX_MATCHES: usize = 200;
const MAX_TIMEOUT_MS: u64 = 300_000;

macro_rules! inputs {
    ($($item:item)*) => {$(
        #[derive(Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        $item
    )*};
}

inputs! {
    pub struct ReadFile {
        /// From the project's root.
        pub(super) path: String,
        /// The first line to read, counted from 1.
        #[schemars(range(min = 1))]
        pub(super) offset: Option<u64>,
        /// How many lines to read.
        #[schemars(range(min = 1))]
        pub(super) limit: Option<u64>,
    }

    pub struct ListFiles {
        /// A directory, from the project's root. The root by default.
        pub(super) path: Option<String>,
        /// Also list what is in its directories.
        pub(super) recursive: Option<bool>,
        /// Only entries that match, such as `*.rs` or `src/**/*.ts`.
        pub(super) glob: Option<String>,
    }

    pub struct Grep {
        /// A regular expression, in ripgrep's syntax.
        pub(super) pattern: String,
        /// A file or directory, from the project's root. The root by default.
        pub(super) path: Option<String>,
        /// Only files that match, such as `*.rs` or `src/**/*.ts`.
        pub(super) glob: Option<String>,
        pub(super) case_insensitive: Option<bool>,
        #[schemars(range(min = 1, max = MAX_MATCHES))]
        pub(super) max_results: Option<usize>,
    }

    pub struct EditFile {
        /// From the project's root.
        pub(super) path: String,
        /// The exact text to replace. It must occur once in the file.
        pub(super) old_string: String,
        pub(super) new_string: String,
    }

    pub struct WriteFile {
        /// From the project's root.
        pub(super) path: String,
        pub(super) content: String,
    }

    pub struct RunCommand {
        /// A bash command.
        pub(super) command: String,
        /// Where to run it, from the project's root. The root by default.
        pub(super) cwd: Option<String>,
        /// 60,000 by default.
        #[schemars(range(min = 1, max = MAX_TIMEOUT_MS))]
        pub(super) timeout_ms: Option<u64>,
    }

    pub struct StartCommand {
        /// A bash command.
        pub(super) command: String,
        /// Where to run it, from the project's root. The root by default.
        pub(super) cwd: Option<String>,
    }

    pub struct GetCommandOutput {
        pub(super) process_id: String,
        /// The `nextCursor` of the last read. From the start by default.
        pub(super) cursor: Option<u64>,
    }

    pub struct SendCommandInput {
        pub(super) process_id: String,
        pub(super) data: String,
        /// End it with a newline. True by default.
        pub(super) newline: Option<bool>,
    }

    pub struct KillCommand {
        pub(super) process_id: String,
    }
}

macro_rules! results {
    ($($item:item)*) => {$(
        #[derive(Serialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

results! {
    pub struct FileRead {
        pub(super) path: String,
        pub(super) content: String,
        /// The file goes on after `content`.
        pub(super) truncated: bool,
        pub(super) total_lines: u64,
    }

    pub struct Listing {
        pub(super) path: String,
        pub(super) entries: Vec<Entry>,
        pub(super) truncated: bool,
    }

    pub(super) struct Entry {
        pub(super) path: String,
        pub(super) r#type: EntryType,
        /// In bytes, for a file.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub(super) size: Option<u64>,
    }

    #[derive(Clone, Copy, PartialEq)]
    pub(super) enum EntryType {
        File,
        Directory,
        Symlink,
    }

    pub struct Matches {
        pub(super) matches: Vec<Match>,
        pub(super) truncated: bool,
    }

    pub(super) struct Match {
        pub(super) path: String,
        pub(super) line: u64,
        pub(super) text: String,
    }

    pub struct FileEdited {
        pub(super) path: String,
        pub(super) replacements: u64,
        pub(super) diff: String,
    }

    pub struct FileWritten {
        pub(super) path: String,
        pub(super) bytes_written: usize,
        pub(super) created: bool,
    }

    pub struct CommandRun {
        pub(super) command: String,
        /// Null if a signal ended it.
        pub(super) exit_code: Option<i32>,
        pub(super) stdout: String,
        pub(super) stderr: String,
        /// The middle of the output was left out.
        pub(super) truncated: bool,
        pub(super) timed_out: bool,
    }

    pub struct CommandStarted {
        pub(super) process_id: String,
        pub(super) command: String,
        pub(super) pid: i32,
    }

    pub struct CommandOutput {
        pub(super) process_id: String,
        pub(super) chunk: String,
        pub(super) next_cursor: u64,
        /// How many bytes after the cursor were no longer kept.
        pub(super) skipped: u64,
        pub(super) running: bool,
        /// Null while it runs, or if a signal ended it.
        pub(super) exit_code: Option<i32>,
    }

    pub struct InputSent {
        pub(super) process_id: String,
        pub(super) bytes_written: usize,
    }

    pub struct CommandKilled {
        pub(super) process_id: String,
        /// False if it had already ended.
        pub(super) killed: bool,
        pub(super) exit_code: Option<i32>,
    }
}
