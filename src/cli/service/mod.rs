//! `sayso service`: has the system start the server, so that a reboot does not leave every agent denied.

mod manager;
mod old_server;
mod settings;

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use sayso_machine::client::{Api, BackgroundServer, LOG_FILE, Launch};
use sayso_machine::project::{read_text, write_private};

use self::manager::Manager;
pub(super) use self::old_server::OldServer;
use self::settings::Settings;
use super::local::Data;
use super::output::say;
use super::program::program;
use super::version::{THIS_VERSION, older_version};

/// How long to wait for a new server. Its first start creates or migrates the database, and the machine may be busy.
pub(super) const TIME_TO_START: Duration = Duration::from_secs(20);

const WHILE_STOPPED: &str = "While no server runs, gated agents can do only what their policy allows offline.";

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
    /// Start the server again with this program and the settings that it had, as after an upgrade
    Restart(Data),
    /// Stop the server. No hook starts it again
    Stop(Data),
    /// Stop the service and remove it. The data stays
    Uninstall(Data),
}

/// What runs the server on this machine.
enum Service {
    Managed(Manager),
    Background(BackgroundServer),
}

impl Service {
    fn find(manager: Manager, data: &Data) -> anyhow::Result<Option<Self>> {
        let has_file = manager.file()?.exists();
        Ok(match BackgroundServer::existing(&data.dir())? {
            // `install` falls back on the background if it finds a service's file that the manager cannot start.
            Some(server) => Some(Self::Background(server)),
            None => has_file.then_some(Self::Managed(manager)),
        })
    }

    fn require(manager: Manager, data: &Data) -> anyhow::Result<Self> {
        Self::find(manager, data)?.context(
            "Sayso has no service here. `sayso install` or `sayso service install` makes one. If you started \
             `sayso serve` yourself, stop it yourself",
        )
    }
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let manager = args.manager.unwrap_or(Manager::USUAL);
    match args.action {
        ServiceCommand::Install { settings, no_start } => {
            let file = write(manager, &settings)?;
            say(format!("Wrote {}.", file.display()))?;
            if !no_start {
                remove_background(&settings.data)?;
                manager.start(&file).context("the service is written, but did not start")?;
                say(
                    "The server now starts whenever you log in. Stop any `sayso serve` of your own; `sayso open` signs you in.",
                )?;
            }
        }
        ServiceCommand::Restart(data) => restart_under(manager, &data)?,
        ServiceCommand::Stop(data) => {
            match Service::require(manager, &data)? {
                Service::Managed(manager) => manager.stop()?,
                Service::Background(server) => server.stop().map(drop)?,
            }
            say(format!("The server is stopped, and `sayso service restart` starts it. {WHILE_STOPPED}"))?;
        }
        ServiceCommand::Uninstall(data) if Service::find(manager, &data)?.is_none() => {
            say("The service is not installed.")?
        }
        ServiceCommand::Uninstall(data) => {
            remove_under(manager, &data)?;
            say(WHILE_STOPPED)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn write(manager: Manager, settings: &Settings) -> anyhow::Result<PathBuf> {
    // launchd opens the log before the server can make its directory.
    DirBuilder::new().recursive(true).mode(0o700).create(settings.data.dir())?;
    let file = manager.file()?;
    write_private(&file, &manager.definition(settings)?)?;
    Ok(file)
}

/// Starts a service that is written already. An upgrade may have put the programs somewhere else, so it runs this one.
fn start_with_this_program(manager: Manager) -> anyhow::Result<()> {
    let file = manager.file()?;
    let before = read_text(&file)?;
    let after = manager.with_program(&before, &program()?.display().to_string());
    if let Some(after) = after.filter(|after| *after != before) {
        write_private(&file, &after)?;
    }
    manager.start(&file)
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
        write(manager, &Settings::as_before(data, listen))?;
    }
    let started = start_with_this_program(manager).and_then(|()| answers());
    if started.is_ok() {
        remove_background(data)?;
    } else if is_new {
        // If the manager itself is missing, there is nothing to stop.
        let _ = manager.disable();
        fs::remove_file(&file)?;
    }
    started
}

/// Starts the server with no service manager, and returns the file that its log goes to.
pub(super) fn start_in_background(data: &Data, listen: Option<String>) -> anyhow::Result<PathBuf> {
    BackgroundServer::at(&data.dir())?.start(&Settings::as_before(data, listen).launch()?)?;
    Ok(data.dir().join(LOG_FILE))
}

/// Whether `sayso service restart` has something to start.
pub(super) fn is_installed(data: &Data) -> bool {
    Service::find(Manager::USUAL, data).is_ok_and(|service| service.is_some())
}

/// Whether the server with that data is Sayso's own service, and not a `sayso serve` that a person started.
fn runs_the_server(data: &Data) -> bool {
    match Service::find(Manager::USUAL, data) {
        Ok(Some(Service::Background(server))) => server.is_running(),
        Ok(Some(Service::Managed(manager))) => serves(manager, data),
        Ok(None) | Err(_) => false,
    }
}

fn serves(manager: Manager, data: &Data) -> bool {
    let check = || anyhow::Ok(manager.serves(&read_text(&manager.file()?)?, &std::path::absolute(data.dir())?));
    check().unwrap_or(false)
}

/// Starts the server again with this program, and waits until it answers.
pub(super) fn restart(data: &Data) -> anyhow::Result<()> {
    restart_under(Manager::USUAL, data)
}

fn restart_under(manager: Manager, data: &Data) -> anyhow::Result<()> {
    let log = match Service::require(manager, data)? {
        Service::Managed(manager) => {
            start_with_this_program(manager)?;
            // Only the data directory tells where the server listens.
            if !serves(manager, data) {
                return Ok(say("The service is restarted.")?);
            }
            manager.log(&data.dir())
        }
        Service::Background(server) => {
            let launch = match server.launch()? {
                Some(before) => Launch { program: program()?, ..before },
                None => Settings::as_before(data, None).launch()?,
            };
            server.stop()?;
            server.start(&launch)?;
            data.dir().join(LOG_FILE).display().to_string()
        }
    };
    let started = Instant::now();
    let api = loop {
        let api = data.server_url().map(|url| Api::new(url, ""));
        match api.filter(|api| api.responds(Duration::from_secs(2))) {
            Some(api) => break api,
            None if started.elapsed() > TIME_TO_START => bail!("the server did not start; {log} says why"),
            None => thread::sleep(Duration::from_millis(100)),
        }
    };
    let url = api.url();
    if let Some(older) = older_version(&api) {
        bail!("version {older} still answers at {url}. If you started that `sayso serve` yourself, stop it first");
    }
    Ok(say(format!("The server at {url} now runs version {THIS_VERSION}."))?)
}

/// Stops the server if `sayso install` or `sayso service install` started it, and removes its service.
pub(super) fn remove(data: &Data) -> anyhow::Result<()> {
    remove_under(Manager::USUAL, data)
}

fn remove_under(manager: Manager, data: &Data) -> anyhow::Result<()> {
    if remove_background(data)? {
        say("Stopped the server.")?;
    }
    let file = manager.file()?;
    if !file.exists() {
        return Ok(());
    }
    let stopped = manager.disable();
    fs::remove_file(&file)?;
    say(format!("Removed {}.", file.display()))?;
    stopped.context("the service is removed, but was not stopped")
}

/// Says whether a server was running in the background.
fn remove_background(data: &Data) -> anyhow::Result<bool> {
    BackgroundServer::existing(&data.dir())?.map_or(Ok(false), BackgroundServer::remove)
}
