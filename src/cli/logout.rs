//! `sayso logout`: forgets what `sayso login` stored.

use std::process::ExitCode;
use std::{fs, io};

use sayso_machine::client::{Api, Stored, StoredLogin};

use super::output::{say, warn};

pub(super) fn run() -> anyhow::Result<ExitCode> {
    let path = StoredLogin::path()?;
    let Some(login) = StoredLogin::read(&path)? else {
        say("You are not signed in to a server.")?;
        return Ok(ExitCode::SUCCESS);
    };
    fs::remove_file(path)?;
    let url = login.url.clone();
    revoke(login)?;
    say(format!("Signed out of {url}. Installed hooks keep their own tokens."))?;
    Ok(ExitCode::SUCCESS)
}

/// Revokes a token that is no longer stored, if `sayso login` created it.
pub(super) fn revoke(StoredLogin { url, token, id }: StoredLogin) -> io::Result<()> {
    match id.map(|id| Api::new(&url, token).delete(&format!("/tokens/{id}"))) {
        Some(Err(error)) if error.status() != Some(401) => {
            warn(format!("the token for {url} is deleted here, but could not be revoked: {error}"))
        }
        _ => Ok(()),
    }
}
