//! `sayso project`: which directories are which projects.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use sayso_machine::client::{Api, Config};
use sayso_machine::project::{Checkout, real_directory};
use sayso_model::Project;

use super::access::{Access, find, here, projects};
use super::install::warn_if_it_allows_everything;
use super::output::{one_line, say};
use super::register::Destination;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: ProjectCommand,
}

#[derive(clap::Subcommand)]
enum ProjectCommand {
    /// Register a directory as a project. It joins the project that owns its git remote, if the server has one
    Add {
        /// By default, the git checkout that you are in
        dir: Option<PathBuf>,
        /// Make the project that --project names, although its name is close to another's
        #[arg(long, requires = "project")]
        new: bool,
        #[command(flatten)]
        access: Access,
    },
    /// List the server's projects, with their directories and agents on this machine
    List(Access),
    /// Put a project away: it keeps its history, and its agents are denied
    Archive(Access),
    /// Bring an archived project back
    Restore(Access),
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.action {
        ProjectCommand::Add { dir, new, access } => add(dir, new, &access)?,
        ProjectCommand::List(access) => list(&access)?,
        ProjectCommand::Archive(access) => set_archived(&access, true)?,
        ProjectCommand::Restore(access) => set_archived(&access, false)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn add(directory: Option<PathBuf>, is_new: bool, access: &Access) -> anyhow::Result<()> {
    let checkout = match directory {
        Some(directory) => {
            // Register exactly this directory, even if it is inside a repository or another project.
            let root = real_directory(&directory)?;
            let registered = Config::load()?.checkouts_around(&root).into_iter().find(|checkout| checkout.root == root);
            registered.unwrap_or_else(|| Checkout::at(root))
        }
        None => here()?,
    };
    let api = access.person()?;
    let destination = match &access.project {
        Some(name) => named(&api, name, is_new)?,
        None => access.destination(&api, &checkout)?,
    };
    let project = access.register_as(&api, &checkout, destination, None)?;
    let root = checkout.lasting_root();
    say(format!("{} is the project \"{}\" ({}) at {}", root.display(), project.name, project.id, api.url()))?;
    if Config::load()?.everywhere.is_none() {
        say("To gate an agent there, run `sayso install claude` in it, or another agent's name.")?;
    }
    warn_if_it_allows_everything(&api, &project)
}

/// The project with this name, or else a new one. A name that looks like a typo is refused unless `is_new` is set.
fn named(api: &Api, name: &str, is_new: bool) -> anyhow::Result<Destination> {
    let projects = projects(api)?;
    if let Some(project) = find(&projects, name) {
        return Ok(Destination::Existing(project.clone()));
    }
    let is_near = |other: &str| {
        strsim::damerau_levenshtein(&other.to_lowercase(), &name.to_lowercase()) <= name.len().div_ceil(4).min(2)
    };
    match projects.iter().find(|project| !is_new && is_near(&project.name)) {
        Some(near) => {
            bail!("no project \"{name}\" at {}. Did you mean \"{}\"? --new makes it all the same", api.url(), near.name)
        }
        None => Ok(Destination::New(name.to_owned())),
    }
}

fn set_archived(access: &Access, is_archived: bool) -> anyhow::Result<()> {
    let api = access.person()?;
    let Project { id, name, .. } = access.project(&api, &here()?)?;
    if is_archived {
        api.delete(&format!("/projects/{id}"))?;
        Ok(say(format!("Archived \"{name}\". Its agents are denied until `sayso project restore --project {id}`."))?)
    } else {
        api.submit(&format!("/projects/{id}/restore"), &serde_json::json!({}))?;
        Ok(say(format!("Restored \"{name}\"."))?)
    }
}

fn list(access: &Access) -> anyhow::Result<()> {
    let (api, config) = (access.person()?, Config::load()?);
    for project in access.named_project(&api)?.map_or_else(|| projects(&api), |only| Ok(vec![only]))? {
        let archived = if project.archived_at.is_some() { " (archived)" } else { "" };
        say(format!("{}  {}{archived}", project.id, one_line(&project.name)))?;
        for origin in &project.origins {
            say(format!("  from {}", one_line(origin)))?;
        }
        for (root, here) in config.projects.iter().filter(|(_, here)| here.id.as_ref() == Some(&project.id)) {
            let agents: Vec<_> = here.agents.keys().map(String::as_str).collect();
            let agents = if agents.is_empty() { "no agent".to_owned() } else { agents.join(", ") };
            say(format!("  {} ({agents})", root.display()))?;
        }
    }
    Ok(())
}
