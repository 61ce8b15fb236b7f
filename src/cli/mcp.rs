//! `sayso mcp`: the project's MCP endpoint, on stdin and stdout.

mod bridge;

use std::path::PathBuf;
use std::process::ExitCode;

use super::access::{Access, checkout_at};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A directory of the project, for clients that start their servers elsewhere
    #[arg(default_value = ".", value_name = "DIR")]
    within: PathBuf,
    #[command(flatten)]
    access: Access,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (api, project) = args.access.agent(&checkout_at(&args.within)?, "mcp")?;
    bridge::run(api, &project)?;
    Ok(ExitCode::SUCCESS)
}
