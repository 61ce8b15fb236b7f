//! `sayso policy`: a project's policy as a file, to keep in git.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use similar::TextDiff;

use super::access::{Access, here};
use super::arguments::starter_named;
use super::output::{escape_json, say, warn};
use crate::client::Api;
use crate::model::ProjectId;
use crate::policy::{Policy, lint, starters};
use crate::project::{decode, read_text, write_text};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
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
        target: Target,
    },
    /// List the starter policies, or print one as JSON. It needs no server
    Starter { name: Option<String> },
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
        Action::Pull { file, target } => pull(file.as_deref(), &target)?,
        Action::Push { file, dry_run, target } => push(&file, dry_run, &target)?,
        Action::Starter { name: Some(name) } => {
            io::stdout().write_all(as_text(&starter_named(&name)?.policy)?.as_bytes())?
        }
        Action::Starter { name: None } => {
            starters().iter().try_for_each(|starter| say(format!("{:<12} {}", starter.id, starter.summary)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn pull(file: Option<&Path>, target: &Target) -> anyhow::Result<()> {
    let api = target.access.person()?;
    let (id, name) = target.find(&api, false)?;
    let text = as_text(&api.policy(&id)?.0)?;
    match file.filter(|file| *file != Path::new("-")) {
        None => io::stdout().write_all(text.as_bytes())?,
        Some(file) => {
            write_text(file, &text)?;
            say(format!("Wrote {name} to {}.", file.display()))?;
        }
    }
    Ok(())
}

fn push(file: &Path, dry_run: bool, target: &Target) -> anyhow::Result<()> {
    let text = if file == Path::new("-") {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        decode(&bytes)
    } else {
        read_text(file)?
    };
    let policy = Policy::from_json(&text).with_context(|| file.display().to_string())?;
    policy.check_rules().with_context(|| file.display().to_string())?;
    let api = target.access.person()?;
    let (id, name) = target.find(&api, true)?;
    let (current, tag) = api.policy(&id)?;
    for finding in lint(&policy) {
        warn(format!("{}: {}", finding.key, finding.message))?;
    }
    if policy == current {
        return Ok(say(format!("That is already {name}."))?);
    }
    // Saved before anything is printed, so that a closed pipe cannot pass for a push.
    if !dry_run {
        api.save_policy(&id, &policy, &tag)?;
    }
    let (old, new) = (as_text(&current)?, as_text(&policy)?);
    say(TextDiff::from_lines(&old, &new).unified_diff().to_string().trim_end())?;
    Ok(say(if dry_run { "Nothing was saved.".to_owned() } else { format!("Saved {name}.") })?)
}

fn as_text(policy: &Policy) -> serde_json::Result<String> {
    Ok(escape_json(&serde_json::to_string_pretty(policy)?) + "\n")
}
