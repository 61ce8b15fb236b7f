//! `sayso token create`: a person's token for a script, made on the server's machine.

use std::process::ExitCode;

use sayso_model::Role;

use super::local::Data;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: TokenCommand,
}

#[derive(clap::Subcommand)]
enum TokenCommand {
    /// Print a new token, and nothing else
    Create {
        /// What it may do, in every project
        #[arg(long)]
        role: Role,
        /// What the dashboard calls it
        #[arg(long, default_value = "script")]
        name: String,
        #[command(flatten)]
        data: Data,
    },
}

pub(super) fn run(Args { action: TokenCommand::Create { role, name, data } }: Args) -> anyhow::Result<ExitCode> {
    println!("{}", data.administer(async |admin| Ok(admin.token(role, &name, None).await?))?);
    Ok(ExitCode::SUCCESS)
}
