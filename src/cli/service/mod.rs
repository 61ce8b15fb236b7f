//! `sayso service`: has the system start the server, so that a reboot does not leave every agent denied.

mod background;
mod manager;

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::process::ExitCode;

use anyhow::Context;

pub(super) use self::background::start_in_background;
use self::manager::Manager;
use super::local::Data;
use super::output::say;
use super::program::program;
use sayso_machine::client::{server_url, variable};
use sayso_machine::project::write_private;

/// The server's log file in its data directory, for when no service manager keeps the log.
const LOG_FILE: &str = "server.log";

/// The server's environment variables that have no option here. The service inherits those that are set.
const KEPT_VARIABLES: [&str; 6] = [
    "SAYSO_RETAIN_DAYS",
    "SAYSO_LOG",
    "SAYSO_LOG_JSON",
    "SAYSO_OIDC_ISSUER",
    "SAYSO_OIDC_CLIENT_ID",
    "SAYSO_OIDC_CLIENT_SECRET",
];

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: ServiceCommand,
    /// By default, launchd on macOS and systemd elsewhere
    #[arg(long, global = true)]
    manager: Option<Manager>,
}

#[derive(clap::Subcommand)]
enum ServiceCommand {
    /// Start `sayso serve` now, and whenever you log in
    Install {
        #[command(flatten)]
        settings: Settings,
        /// Write the service's file, and start nothing
        #[arg(long)]
        no_start: bool,
    },
    /// Stop the service and remove it. The data stays
    Uninstall,
}

/// How the server is to be run.
#[derive(clap::Args)]
struct Settings {
    /// As for `sayso serve`
    #[arg(long, env = "SAYSO_LISTEN", value_name = "ADDR", value_parser = address)]
    listen: Option<String>,
    /// As for `sayso serve`
    #[arg(long, env = "SAYSO_PUBLIC_URL", value_name = "URL", value_parser = server_url)]
    public_url: Option<String>,
    #[command(flatten)]
    data: Data,
}

impl Settings {
    /// A server that has run with this data comes back at the same address, where the hooks look for it.
    fn for_install(data: &Data, listen: Option<String>) -> Self {
        let before = data.server_url().filter(|_| listen.is_none());
        let public_before = before.as_ref().map(|_| data.public_url().trim_end_matches('/').to_owned());
        Self {
            public_url: variable("SAYSO_PUBLIC_URL").or(public_before.filter(|public| Some(public) != before.as_ref())),
            listen: listen.or_else(|| Some(before?.strip_prefix("http://")?.to_owned())),
            data: data.clone(),
        }
    }

    fn command(&self) -> anyhow::Result<Vec<String>> {
        let data = std::path::absolute(self.data.dir())?;
        let mut words =
            vec![program()?.display().to_string(), "serve".to_owned(), format!("--data={}", data.display())];
        words.extend(self.listen.as_ref().map(|address| format!("--listen={address}")));
        words.extend(self.public_url.as_ref().map(|url| format!("--public-url={url}")));
        Ok(words)
    }

    /// Values that may hold a secret go in the environment, since other users can see a process's arguments.
    fn environment(&self) -> Vec<(String, String)> {
        let database = self.data.database.clone().map(|url| ("SAYSO_DATABASE", url));
        let kept = KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, variable(name)?)));
        database.into_iter().chain(kept).map(|(name, value)| (name.to_owned(), value)).collect()
    }

    fn write(&self, manager: Manager) -> anyhow::Result<()> {
        // launchd opens the log before the server can make its directory.
        DirBuilder::new().recursive(true).mode(0o700).create(self.data.dir())?;
        Ok(write_private(&manager.file()?, &manager.definition(self)?)?)
    }
}

fn address(text: &str) -> anyhow::Result<String> {
    let port = text.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    port.map(|_| text.to_owned()).context("write it as HOST:PORT, such as 127.0.0.1:7878")
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let manager = args.manager.unwrap_or(Manager::USUAL);
    let file = manager.file()?;
    match args.action {
        ServiceCommand::Install { settings, no_start } => {
            settings.write(manager)?;
            say(format!("Wrote {}.", file.display()))?;
            if !no_start {
                background::stop(&settings.data)?;
                manager.start(&file).context("the service is written, but did not start")?;
                say(
                    "The server now starts whenever you log in. Stop any `sayso serve` of your own; `sayso open` signs you in.",
                )?;
            }
        }
        ServiceCommand::Uninstall if !file.exists() => say("The service is not installed.")?,
        ServiceCommand::Uninstall => {
            remove(manager)?;
            say("Gated agents are denied while no server runs.")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Starts the server as a service, which is written first if there is none, and waits until it `answers`.
///
/// A new service that fails is removed again, so that it cannot start later beside the server that replaces it.
pub(super) fn start(
    data: &Data,
    listen: Option<String>,
    answers: impl FnOnce() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (manager, file) = (Manager::USUAL, Manager::USUAL.file()?);
    let is_new = !file.exists();
    if is_new {
        Settings::for_install(data, listen).write(manager)?;
    }
    let started = manager.start(&file).and_then(|()| answers());
    if started.is_err() && is_new {
        // If the manager itself is missing, there is nothing to stop.
        let _ = manager.stop();
        fs::remove_file(&file)?;
    }
    started
}

/// Stops the server if `sayso install` or `sayso service install` started it, and removes its service.
pub(super) fn stop(data: &Data) -> anyhow::Result<()> {
    if background::stop(data)? {
        say("Stopped the server.")?;
    }
    if Manager::USUAL.file()?.exists() {
        remove(Manager::USUAL)?;
    }
    Ok(())
}

fn remove(manager: Manager) -> anyhow::Result<()> {
    let (file, stopped) = (manager.file()?, manager.stop());
    fs::remove_file(&file)?;
    say(format!("Removed {}.", file.display()))?;
    stopped.context("the service is removed, but was not stopped")
}
