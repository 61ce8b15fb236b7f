//! `sayso login`: stores a personal token for a team's server.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use dialoguer::{Input, Password};
use sayso_machine::client::{Api, Stored, StoredLogin, server_url};
use sayso_machine::project::host_name;
use sayso_model::{Issued, Login};

use super::access::Holder;
use super::logout::revoke;
use super::output::{say, warn};
use super::status;
use super::version::older_version;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The server's address, such as `https://sayso.example.com`
    url: String,
    /// Your email. The password is asked for, or read from standard input if that is not a terminal
    #[arg(long)]
    email: Option<String>,
    /// Give a personal token in place of a password, as you must if you sign in through OpenID Connect
    #[arg(long, conflicts_with = "email")]
    with_token: bool,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let url = server_url(&args.url)?;
    let anonymous = Api::new(&url, "");
    // Check the address before anyone types a password.
    Holder::of(&anonymous)?;
    if anonymous.is_exposed() {
        warn(format!("{url} is not https, so others on the network can read what you send"))?;
    }

    let (token, id) = if args.with_token {
        (secret("Personal token")?.trim().to_owned(), None)
    } else {
        let email = match args.email {
            Some(email) => email,
            None if io::stdin().is_terminal() => Input::new().with_prompt("Email").interact_text()?,
            None => bail!("give --email and the password on standard input, or --with-token and a token"),
        };
        let name = format!("sayso login on {}", host_name());
        let login = Login { email: email.trim().to_owned(), password: secret("Password")?, name };
        let Issued { id, token } = anonymous.post("/login", &login)?;
        (token, Some(id))
    };
    let name = match Holder::of(&Api::new(&url, &token))? {
        Holder::Person(name) => name,
        Holder::Agent => bail!("that is an agent token. Signing in takes a personal one"),
        Holder::Nobody => bail!("{url} does not know that token"),
    };
    // An unreadable file is no error here, since this login replaces it.
    let earlier = StoredLogin::read(&StoredLogin::path()?).ok().flatten().filter(|earlier| earlier.token != token);
    let api = Api::new(&url, &token);
    StoredLogin { url: url.clone(), token, id }.save()?;
    earlier.map(revoke).transpose()?;
    say(format!("Signed in to {url} as {name}. Run `sayso install` to gate your agents."))?;
    match older_version(&anonymous) {
        Some(version) => {
            warn(format!("that server is version {version}, older than this program. Ask for an upgrade"))?
        }
        None => status::tell(&api)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn secret(what: &str) -> anyhow::Result<String> {
    if io::stdin().is_terminal() {
        return Ok(Password::new().with_prompt(what).interact()?);
    }
    let line = io::stdin().lines().next().transpose().context("cannot read standard input")?.unwrap_or_default();
    ensure!(!line.is_empty(), "standard input holds no {}", what.to_lowercase());
    Ok(line)
}
