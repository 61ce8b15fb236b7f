//! `sayso recover`: lets someone who is locked out back in, from the server's machine.

use std::process::ExitCode;

use sayso_server::accounts::sign_in_link;

use super::local::Data;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The address that they sign in with, or `owner` for the built-in owner, who gets that role back
    email: String,
    /// Also make them an owner of every project
    #[arg(long)]
    owner: bool,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(Args { email, owner, data }: Args) -> anyhow::Result<ExitCode> {
    data.require_database()?;
    let secret = data.administer(async |admin| Ok(admin.recover(&email, owner).await?))?;
    if email.contains('@') {
        eprintln!("Their password is forgotten, and their browsers are signed out.");
    }
    eprintln!("This signs them in once, within 15 minutes:");
    println!("{}", sign_in_link(&data.public_url(), &secret));
    Ok(ExitCode::SUCCESS)
}
