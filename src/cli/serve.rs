//! `sayso serve`: the dashboard and the API.

use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use openidconnect::IssuerUrl;
use sayso_server::accounts::sign_in_link;
use sayso_server::admin::Admin;
use sayso_server::store::Store;
use sayso_server::web::connections::{self, Capacity};
use sayso_server::web::{Provider, Server};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;
use url::Url;

use super::local::Data;
use crate::listener;

pub(super) const USUAL_ADDRESS: &str = "127.0.0.1:7878";

/// How long in-flight requests get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Default, clap::Args)]
pub(super) struct Args {
    /// The address to listen on
    #[arg(long, env = "SAYSO_LISTEN", value_name = "ADDR", default_value = USUAL_ADDRESS)]
    pub(super) listen: String,
    #[command(flatten)]
    pub(super) data: Data,
    /// Where people reach the server, as https://sayso.example.com; sets the allowed Host and Origin, and links
    #[arg(long, env = "SAYSO_PUBLIC_URL", value_name = "URL")]
    pub(super) public_url: Option<Url>,
    /// Remove rows of the log that are older than this [default: keep them all]
    #[arg(long, env = "SAYSO_RETAIN_DAYS", value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) retain_days: Option<u32>,
    /// Write the server's own log as JSON, an object a line
    #[arg(long, env = "SAYSO_LOG_JSON", value_parser = clap::builder::BoolishValueParser::new())]
    pub(super) log_json: bool,
    /// Let invited people sign in through this OpenID Connect provider
    #[arg(long, env = "SAYSO_OIDC_ISSUER", value_name = "URL", requires = "oidc_client_id")]
    pub(super) oidc_issuer: Option<String>,
    /// This server's client id at the provider; its secret goes in SAYSO_OIDC_CLIENT_SECRET
    #[arg(long, env = "SAYSO_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    pub(super) oidc_client_id: Option<String>,
}

/// A server that has bound its address and opened its database.
pub(super) struct Started {
    pub(super) server: Server,
    /// A one-time sign-in link for the owner.
    pub(super) link: String,
    pub(super) admin: Admin,
    url: String,
    store: Store,
    retain_days: Option<u32>,
    capacity: Capacity,
    listener: TcpListener,
    stop_signals: [Signal; 2],
}

pub(super) fn run(args: Args) -> Result<ExitCode> {
    let filter = EnvFilter::try_from_env("SAYSO_LOG").unwrap_or_else(|_| "warn,sayso=info".into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).with_target(false);
    if args.log_json {
        log.json().flatten_event(true).init()
    } else {
        log.with_ansi(io::stderr().is_terminal()).init()
    }

    runtime()?.block_on(async {
        let started = start(args).await?;
        println!("Sayso is listening on {}\nSign in (once, within 15 minutes): {}", started.url, started.link);
        started.serve().await
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Builds the server's async runtime.
pub(super) fn runtime() -> io::Result<tokio::runtime::Runtime> {
    // Rendering a page and parsing a command both recurse, so the threads need large stacks.
    tokio::runtime::Builder::new_multi_thread().thread_stack_size(8 << 20).enable_all().build()
}

pub(super) async fn start(args: Args) -> Result<Started> {
    let stop_signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
    let capacity = Capacity::claim();
    let listener =
        listen(&args.listen).await.with_context(|| format!("cannot listen on {} (see --listen)", args.listen))?;
    let mut address = listener.local_addr()?;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let url = format!("http://{address}");
    let public_url = args.public_url.map_or_else(|| url.parse(), Ok)?;
    ensure!(
        matches!(public_url.scheme(), "http" | "https")
            && public_url.as_str() == format!("{}/", public_url.origin().ascii_serialization()),
        "--public-url takes a scheme and a host with no path, as https://sayso.example.com"
    );
    let oidc = match args.oidc_issuer.zip(args.oidc_client_id) {
        Some((issuer, client_id)) => Some(Provider {
            issuer: IssuerUrl::new(issuer).context("--oidc-issuer is not a URL")?,
            client_id,
            client_secret: std::env::var("SAYSO_OIDC_CLIENT_SECRET").ok(),
        }),
        None => None,
    };

    let store = args.data.open().await?;
    let server = listener::start(store.clone(), public_url.clone(), oidc, capacity).await?;
    args.data.note_urls(&url, public_url.as_str())?;
    let admin = Admin::new(store.clone());
    let link = sign_in_link(public_url.as_str(), &admin.link().await?);
    Ok(Started { server, link, admin, url, store, retain_days: args.retain_days, capacity, listener, stop_signals })
}

async fn listen(address: &str) -> Result<TcpListener> {
    let address = tokio::net::lookup_host(address).await?.next().context("it names no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    // The backlog is large enough for a whole team's agents and dashboards to reconnect at once.
    Ok(socket.listen(4096)?)
}

impl Started {
    /// Serves until SIGTERM or SIGINT. Then pending asks are denied, and requests that are under way finish.
    pub(super) async fn serve(self) -> Result<()> {
        let Self {
            server, store, retain_days, capacity, listener, stop_signals: [mut terminate, mut interrupt], ..
        } = self;
        let router = listener::router(&server);
        // The access-control test reads the list of routes from this line.
        tracing::trace!(target: "sayso::routes", ?router);
        let stop = CancellationToken::new();
        tokio::spawn(stop.clone().run_until_cancelled_owned(store.clone().upkeep(retain_days)));
        let serving = connections::serve(listener, router, capacity, stop.clone());
        futures::future::select(Box::pin(terminate.recv()), Box::pin(interrupt.recv())).await;

        tracing::info!("stopping");
        // Close the listener first, so that a hook's retry does not reach this server.
        stop.cancel();
        server.gate.stop();
        if tokio::time::timeout(GRACE, serving).await.is_err() {
            tracing::warn!("some connections did not close in time");
        }
        let _ = tokio::time::timeout(GRACE, store.close()).await;
        Ok(())
    }
}
