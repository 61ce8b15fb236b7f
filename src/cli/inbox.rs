//! `sayso inbox`: the asks of every project that a person may answer, in a terminal.

use std::process::ExitCode;

use anyhow::ensure;

use super::access::Access;
use super::terminal;

#[derive(clap::Args)]
#[command(mut_arg("project", |project| project.help("Only this project's asks, by its name or id")))]
pub(super) struct Args {
    #[command(flatten)]
    access: Access,
}

pub(super) fn run(Args { access }: Args) -> anyhow::Result<ExitCode> {
    ensure!(terminal::available(), "`sayso inbox` needs a terminal. A script can use GET /api/v1/approvals");
    let project = access.named_project(&access.person()?)?;
    terminal::prompts(&access, project.map(|project| project.id))?;
    Ok(ExitCode::SUCCESS)
}
