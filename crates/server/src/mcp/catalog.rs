//! The tools as `tools/list` describes them.

use std::sync::LazyLock;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use rmcp::schemars::generate::SchemaSettings;
use rmcp::schemars::transform::RecursiveTransform;
use rmcp::schemars::{JsonSchema, Schema};
use sayso_machine::executor::tools::*;
use sayso_policy::Kind;

pub(super) static TOOLS: LazyLock<[Tool; 10]> = LazyLock::new(|| {
    [
        tool::<ReadFile, FileRead>(
            "read_file",
            "Read a file",
            "Reads a text file of the project, up to 500,000 bytes at a time. If the result is truncated, go on with \
             `offset`.",
        ),
        tool::<ListFiles, Listing>(
            "list_files",
            "List files",
            "Lists a directory, up to 1,000 entries. Leaves out what git ignores and what the policy keeps from being \
             read.",
        ),
        tool::<Grep, Matches>(
            "grep",
            "Search in files",
            "Finds the lines that match a regular expression, up to 200. Leaves out binary files, what git ignores and \
             what the policy keeps from being read.",
        ),
        tool::<EditFile, FileEdited>(
            "edit_file",
            "Edit a file",
            "Replaces one exact piece of text in a file, and returns the diff.",
        ),
        tool::<WriteFile, FileWritten>(
            "write_file",
            "Write a file",
            "Creates a file, with any missing directories, or replaces all of its text.",
        ),
        tool::<RunCommand, CommandRun>(
            "run_command",
            "Run a command",
            "Runs a bash command with no input and waits for it. Returns up to 200,000 bytes of output. Whatever it \
             leaves running is killed, so use start_command for a server or a watcher.",
        ),
        tool::<StartCommand, CommandStarted>(
            "start_command",
            "Start a process",
            "Starts a bash command and returns at once. Up to 8 run at a time.",
        ),
        tool::<GetCommandOutput, CommandOutput>(
            "get_command_output",
            "Read a process's output",
            "Returns what a started command has written to stdout and stderr since the cursor. Its last 256,000 bytes \
             are kept.",
        ),
        tool::<SendCommandInput, InputSent>(
            "send_command_input",
            "Send input to a process",
            "Writes text to a started command's stdin.",
        ),
        tool::<KillCommand, CommandKilled>(
            "kill_command",
            "Kill a process",
            "Ends a started command and everything that it started.",
        ),
    ]
});

fn tool<Input: JsonSchema, Output: JsonSchema>(name: &'static str, title: &str, description: &'static str) -> Tool {
    let kind = Kind::of(name);
    let runs_code = matches!(kind, Kind::Command | Kind::Process);
    // Some model providers refuse a list of types, and an input that may be null may as well be left out.
    let inputs = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(|schema: &mut Schema| {
        if let Some(types) = schema.get_mut("type").filter(|types| types.is_array()) {
            *types = types[0].take();
        }
    }));
    Tool::new(name, description, schema::<Input>(inputs))
        .with_title(title)
        .with_raw_output_schema(schema::<Output>(SchemaSettings::draft2020_12().for_serialize()).into())
        .with_annotations(ToolAnnotations::new().read_only(kind == Kind::Read).open_world(runs_code))
}

fn schema<T: JsonSchema>(mut settings: SchemaSettings) -> JsonObject {
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    // Rust's names, such as the format `uint64`, mean nothing to a client and make its validator warn.
    let plain =
        RecursiveTransform(|schema: &mut Schema| ["format", "title"].iter().for_each(|key| _ = schema.remove(*key)));
    std::mem::take(settings.with_transform(plain).into_generator().into_root_schema_for::<T>().ensure_object())
}
