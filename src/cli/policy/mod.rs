//! `sayso policy`: a project's policy as a file, to keep in git.

mod base;
mod replay;
mod schema;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use sayso_machine::client::Api;
use sayso_machine::project::write_text;
use sayso_model::ProjectId;
use sayso_policy::{Policy, lint_under, starters};

use self::base::WorkingCopy;
use super::access::{Access, here};
use super::arguments::{read_input, starter_named};
use super::output::{escape_json, say, warn};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: PolicyCommand,
}

#[derive(clap::Subcommand)]
enum PolicyCommand {
    /// Write the project's policy as JSON
    Pull {
        /// By default, standard output
        file: Option<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
    /// Make a JSON file the project's policy, and show what changes
    Push {
        /// Or - for standard input
        file: PathBuf,
        /// Show the change, and save nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        staleness: Staleness,
        #[command(flatten)]
        target: Target,
    },
    /// Show how a JSON file differs from the project's policy
    Diff {
        /// Or - for standard input
        file: PathBuf,
        /// Exit with 1 if they differ
        #[arg(long)]
        exit_code: bool,
        #[command(flatten)]
        target: Target,
    },
    /// List the past calls that a JSON file would decide differently, as Markdown
    Replay {
        /// Or - for standard input
        file: PathBuf,
        /// Print JSON instead
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Print the JSON Schema of a policy, for editors. It needs no server
    Schema,
    /// List the starter policies, or print one as JSON. It needs no server
    Starter { name: Option<String> },
}

/// How a push knows that nobody has saved another policy meanwhile.
#[derive(clap::Args)]
struct Staleness {
    /// Refuse unless the policy in force is the one in this file [default: what was last pulled to FILE or pushed from it]
    #[arg(long, value_name = "EARLIER")]
    base: Option<PathBuf>,
    /// Replace the policy in force, whatever it is
    #[arg(long, conflicts_with = "base")]
    force: bool,
}

/// Whose policy.
#[derive(clap::Args)]
struct Target {
    /// The baseline, which lies over every project, and not a project's policy
    #[arg(long, conflicts_with = "project")]
    baseline: bool,
    #[command(flatten)]
    access: Access,
}

impl Target {
    /// The id that the policy is kept under, and what to call it.
    fn find(&self, api: &Api, to_change: bool) -> anyhow::Result<(ProjectId, String)> {
        if self.baseline {
            return Ok((ProjectId::baseline(), "the baseline".to_owned()));
        }
        let find = if to_change { Access::project_to_change } else { Access::project };
        let project = find(&self.access, api, &here()?)?;
        Ok((project.id, format!("the policy of \"{}\"", project.name)))
    }
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.action {
        PolicyCommand::Pull { file, target } => pull(file.as_deref(), &target)?,
        PolicyCommand::Push { file, dry_run, staleness, target } => push(&file, dry_run, &staleness, &target)?,
        PolicyCommand::Diff { file, exit_code, target } => return diff(&file, exit_code, &target),
        PolicyCommand::Replay { file, json, target } => replay::run(&read(&file)?, json, &target)?,
        PolicyCommand::Schema => writeln!(io::stdout(), "{:#}", schema::schema())?,
        PolicyCommand::Starter { name: Some(name) } => {
            io::stdout().write_all(as_text(&starter_named(&name)?.policy)?.as_bytes())?
        }
        PolicyCommand::Starter { name: None } => {
            starters().iter().try_for_each(|starter| say(format!("{:<12} {}", starter.id, starter.summary)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn pull(file: Option<&Path>, target: &Target) -> anyhow::Result<()> {
    let api = target.access.person()?;
    let (id, name) = target.find(&api, false)?;
    let policy = api.policy(&id)?.0;
    let text = as_text(&policy)?;
    match file.filter(|file| *file != Path::new("-")) {
        None => io::stdout().write_all(text.as_bytes())?,
        Some(file) => {
            write_text(file, &text)?;
            WorkingCopy::new(&api, &id, file).note_base(&policy)?;
            say(format!("Wrote {name} to {}.", file.display()))?;
        }
    }
    Ok(())
}

fn push(file: &Path, dry_run: bool, staleness: &Staleness, target: &Target) -> anyhow::Result<()> {
    let policy = read(file)?;
    let api = target.access.person()?;
    let (id, name) = target.find(&api, true)?;
    let (current, tag) = api.policy(&id)?;
    let policy = with_records_of(&current, policy);
    for finding in lint_under(&policy, &if target.baseline { policy.clone() } else { api.baseline()? }) {
        warn(format!("{}: {}", finding.key, finding.message))?;
    }
    let copy = WorkingCopy::new(&api, &id, file);
    if policy == current {
        copy.note_base(&policy)?;
        return Ok(say(format!("That is already {name}."))?);
    }
    let is_stale = match &staleness.base {
        Some(base) => with_records_of(&current, parse(base)?) != current,
        None => !staleness.force && copy.is_behind(&current)?,
    };
    ensure!(
        !is_stale,
        "{name} has changed on the server since this copy was made, so nothing was saved. `sayso policy diff {}` shows \
         what a push would change. Pull and edit again, or add --force",
        file.display()
    );
    // Save before printing, so that a closed pipe cannot skip the save and still exit with 0.
    if !dry_run {
        api.save_policy(&id, &policy, &tag)?;
        copy.note_base(&policy)?;
    }
    say(difference(&current, &policy)?)?;
    Ok(say(if dry_run { "Nothing was saved.".to_owned() } else { format!("Saved {name}.") })?)
}

fn diff(file: &Path, exit_code: bool, target: &Target) -> anyhow::Result<ExitCode> {
    let (policy, api) = (read(file)?, target.access.person()?);
    let current = api.policy(&target.find(&api, false)?.0)?.0;
    let policy = with_records_of(&current, policy);
    if policy == current {
        return Ok(ExitCode::SUCCESS);
    }
    let said = say(difference(&current, &policy)?);
    // A closed pipe must not be reported as "no difference".
    if exit_code { Ok(ExitCode::FAILURE) } else { Ok(said.map(|()| ExitCode::SUCCESS)?) }
}

/// A file with no records leaves the baseline's as they are, since `sayso record` and the dashboard keep those.
fn with_records_of(current: &Policy, mut policy: Policy) -> Policy {
    if policy.records.is_empty() {
        policy.records.clone_from(&current.records);
    }
    policy
}

/// Reads a policy, and refuses one that must not be saved.
fn read(file: &Path) -> anyhow::Result<Policy> {
    let policy = parse(file)?;
    policy.check_rules().with_context(|| file.display().to_string())?;
    Ok(policy)
}

fn parse(file: &Path) -> anyhow::Result<Policy> {
    Policy::from_json(&read_input(file)?).with_context(|| file.display().to_string())
}

fn difference(old: &Policy, new: &Policy) -> serde_json::Result<String> {
    let (old, new) = (as_text(old)?, as_text(new)?);
    Ok(sayso_machine::diff::unified(&old, &new).trim_end().to_owned())
}

fn as_text(policy: &Policy) -> serde_json::Result<String> {
    Ok(escape_json(&serde_json::to_string_pretty(policy)?) + "\n")
}
