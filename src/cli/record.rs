//! `sayso record`: a team's own records of programs and MCP servers. The baseline keeps them, so they hold everywhere.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use sayso_machine::client::Api;
use sayso_machine::diff;
use sayso_model::ProjectId;
use sayso_policy::{Call, Policy, check_record, draft_record};
use serde_json::json;

use super::access::Access;
use super::arguments::read_input;
use super::local::Data;
use super::output::say;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sayso record draft 'acmectl db drop --env prod' > acmectl.toml\n  \
    sayso record save acmectl.toml")]
pub(super) struct Args {
    #[command(subcommand)]
    action: RecordCommand,
}

#[derive(clap::Subcommand)]
enum RecordCommand {
    /// Print a record to start from. It needs no server
    Draft {
        /// A command that runs the program, in quotes or after `--`, or an MCP tool as mcp__SERVER__TOOL
        #[arg(required = true, value_name = "COMMAND")]
        words: Vec<String>,
    },
    /// Check a record against its examples, and save nothing. It needs no server
    Check {
        /// Or - for standard input
        file: PathBuf,
    },
    /// Check a record against its examples, and save it for every project. Only an owner may
    Save {
        /// Or - for standard input
        file: PathBuf,
        #[command(flatten)]
        data: Data,
    },
    /// List the team's records
    List(Data),
    /// Print one of them
    Show {
        name: String,
        #[command(flatten)]
        data: Data,
    },
    /// Remove one of them. The baseline's revisions keep it
    Remove {
        name: String,
        #[command(flatten)]
        data: Data,
    },
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let person = |data| Access { project: None, data }.person();
    match args.action {
        RecordCommand::Draft { words } => say(draft(&words)?.trim_end())?,
        RecordCommand::Check { file } => say(format!("The record for {} fits its examples.", read(&file)?.0))?,
        RecordCommand::Save { file, data } => {
            let (name, text) = read(&file)?;
            save(&person(data)?, &name, text)?;
        }
        RecordCommand::List(data) => {
            let records = person(data)?.baseline()?.records;
            if records.is_empty() {
                eprintln!("There is no record yet. `sayso record draft COMMAND` prints one to start from.");
            }
            records.keys().try_for_each(say)?;
        }
        RecordCommand::Show { name, data } => say(take(&mut person(data)?.baseline()?, &name)?.trim_end())?,
        RecordCommand::Remove { name, data } => {
            let api = person(data)?;
            let (mut baseline, tag) = api.policy(&ProjectId::baseline())?;
            take(&mut baseline, &name)?;
            api.save_policy(&ProjectId::baseline(), &baseline, &tag)?;
            say(format!("Removed the record for {name}."))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn draft(words: &[String]) -> anyhow::Result<String> {
    let call = match words {
        [tool] if tool.starts_with("mcp__") => Call::new(tool, json!({})),
        [command] => Call::bash(command),
        // The shell has already split and unquoted these.
        words => Call::bash(&shlex::try_join(words.iter().map(String::as_str))?),
    };
    let draft = draft_record(&call, &[]).context(
        "that names no program or MCP tool that is new to Sayso. Give a command such as 'acmectl db drop', or a tool \
         such as mcp__acme__deploy",
    )?;
    Ok(draft.text)
}

/// The name and the text of the record in a file, if it fits its examples.
fn read(file: &Path) -> anyhow::Result<(String, String)> {
    // A carriage return would be shown as an escape wherever the record is printed.
    let text = read_input(file)?.replace("\r\n", "\n");
    Ok((check_record(&text).with_context(|| file.display().to_string())?, text))
}

fn save(api: &Api, name: &str, text: String) -> anyhow::Result<()> {
    let (mut baseline, tag) = api.policy(&ProjectId::baseline())?;
    let before = baseline.records.insert(name.to_owned(), text.clone());
    if before.as_ref() == Some(&text) {
        return Ok(say(format!("That is already the record for {name}."))?);
    }
    // Save before printing, so that a closed pipe cannot skip the save and still exit with 0.
    api.save_policy(&ProjectId::baseline(), &baseline, &tag)?;
    before.iter().try_for_each(|before| say(diff::unified(before, &text).trim_end()))?;
    Ok(say(format!("Saved the record for {name}. It holds in every project."))?)
}

fn take(baseline: &mut Policy, name: &str) -> anyhow::Result<String> {
    if let Some(text) = baseline.records.remove(&name.to_lowercase()) {
        return Ok(text);
    }
    let names: Vec<_> = baseline.records.keys().map(String::as_str).collect();
    bail!(
        "the team has no record for \"{name}\". It has: {}",
        if names.is_empty() { "none".into() } else { names.join(", ") }
    )
}
