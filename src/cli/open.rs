//! `sayso open`: a new sign-in link.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use sayso_server::accounts::sign_in_link;

use super::local::Data;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Only print the link
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(Args { no_browser, data }: Args) -> anyhow::Result<ExitCode> {
    dashboard(&data, !no_browser)?;
    Ok(ExitCode::SUCCESS)
}

/// Prints a sign-in link and, on a terminal, opens it if `browser` says so.
pub(super) fn dashboard(data: &Data, browser: bool) -> anyhow::Result<()> {
    data.require_database()?;
    let link = sign_in_link(&data.public_url(), &data.administer(async |admin| Ok(admin.link().await?))?);
    println!("{link}");
    if browser && io::stdout().is_terminal() {
        // If no browser opens, the printed link is enough.
        let _ = webbrowser::open(&link);
    }
    Ok(())
}
