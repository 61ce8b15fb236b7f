//! The HTTP proxy, which is confined code's only way off the machine. The gate judges each host as a fetch.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, client, header, server};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use sayso_model::{DecideRequest, Ruling};
use sayso_policy::visible;
use serde_json::json;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::OnceCell;
use url::{Host, Url};

use crate::client::Api;
use crate::sandbox::HostGate;

type Answer = Response<Either<Incoming, Full<Bytes>>>;

/// `None` if a host may be reached, and otherwise the reason why not.
type Refusal = Option<String>;

pub(super) struct Proxy {
    gate: Option<HostGate>,
    /// Sayso's own servers.
    servers: Vec<Url>,
    /// The confined program's name, for the card.
    program: String,
    /// The gate is asked once for each host and command, however many connections there are.
    hosts: Mutex<HashMap<String, Arc<OnceCell<Refusal>>>>,
}

impl Proxy {
    pub(super) fn new(gate: Option<HostGate>, servers: Vec<Url>, program: &str) -> Arc<Self> {
        let name = visible(program.rsplit('/').next().unwrap_or(program)).chars().take(60).collect();
        Arc::new(Self { gate, servers, program: name, hosts: Mutex::default() })
    }

    pub(super) async fn serve(self: Arc<Self>, listener: TcpListener) {
        while let Ok((stream, _)) = listener.accept().await {
            let this = self.clone();
            let service = service_fn(move |request| this.clone().answer(request));
            let connection = server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service);
            tokio::spawn(connection.with_upgrades());
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Answer, Infallible> {
        Ok(self.pass_on(request).await.unwrap_or_else(|error| {
            let mut refusal = Response::new(Either::Right(format!("Sayso: {error:#}\n").into()));
            *refusal.status_mut() =
                if error.is::<io::Error>() { StatusCode::BAD_GATEWAY } else { StatusCode::FORBIDDEN };
            refusal
        }))
    }

    async fn pass_on(self: &Arc<Self>, mut request: Request<Incoming>) -> anyhow::Result<Answer> {
        let is_tunnel = request.method() == Method::CONNECT;
        let authority = request.uri().authority().context("the request names no host")?.clone();
        let scheme = if is_tunnel { "https" } else { "http" };
        ensure!(is_tunnel || request.uri().scheme_str() == Some(scheme), "only http is passed on without a tunnel");
        let mut stream = self.reach(Url::parse(&format!("{scheme}://{authority}/"))?).await?;
        if is_tunnel {
            tokio::spawn(async move {
                let mut near = TokioIo::new(hyper::upgrade::on(request).await?);
                anyhow::Ok(copy_bidirectional(&mut near, &mut stream).await?)
            });
            return Ok(Response::new(Either::Right(Full::default())));
        }
        *request.uri_mut() = request.uri().path_and_query().map_or("/", |path| path.as_str()).parse()?;
        // A server that hosts many sites goes by this header, so it must name the host that was allowed.
        request.headers_mut().insert(header::HOST, authority.as_str().parse()?);
        request.headers_mut().remove("proxy-connection");
        let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(sender.send_request(request).await?.map(Either::Left))
    }

    /// Connects to a host, if it may be reached. There is no DNS lookup until the gate has allowed the host.
    async fn reach(self: &Arc<Self>, url: Url) -> anyhow::Result<TcpStream> {
        ensure!(url.username().is_empty() && url.password().is_none(), "the address holds a name or a password");
        let (host, port) = url.host().zip(url.port_or_known_default()).context("the request names no host")?;
        let (name, is_loopback) = match host {
            Host::Domain(name) => (name.to_owned(), name == "localhost"),
            Host::Ipv4(ip) => (ip.to_string(), ip == std::net::Ipv4Addr::LOCALHOST),
            Host::Ipv6(ip) => (ip.to_string(), ip.is_loopback()),
        };
        let on_that_port = || self.servers.iter().filter(|server| server.port_or_known_default() == Some(port));
        ensure!(on_that_port().all(|server| server.host() != url.host()), "{NOT_SAYSO}");
        if !is_loopback {
            let (known, this) = (self.hosts.lock().entry(name.clone()).or_default().clone(), self.clone());
            let url = url.clone();
            let ask = async || tokio::task::spawn_blocking(move || this.refusal_of(&url)).await;
            if let Some(refusal) = known.get_or_try_init(ask).await? {
                bail!("{refusal}");
            }
        }
        let stream = TcpStream::connect((name, port)).await?;
        let (near, far) = (stream.local_addr()?.ip(), stream.peer_addr()?.ip().to_canonical());
        ensure!(!(far.is_loopback() || far == near.to_canonical()) || on_that_port().next().is_none(), "{NOT_SAYSO}");
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    fn refusal_of(&self, url: &Url) -> Refusal {
        let cause = format!("{:#}", self.ask_about(url).err()?);
        let refusal =
            format!("Confined code may not reach {}: {}", url.host_str().unwrap_or_default(), visible(&cause));
        // Few clients show the body of a refused tunnel.
        _ = writeln!(io::stderr(), "Sayso: {refusal}");
        Some(refusal)
    }

    fn ask_about(&self, url: &Url) -> anyhow::Result<()> {
        let gate = self.gate.as_ref().context("there is no server to ask")?;
        let (tool, input) = ("WebFetch".to_owned(), json!({ "url": url.as_str() }));
        let request = DecideRequest { tool, input, reached_by: Some(self.program.clone()), ..gate.request.clone() };
        let outcome = Api::new(&gate.url, &gate.token).decide(&request).map_err(|error| anyhow::anyhow!("{error}"))?;
        ensure!(outcome.decision == Ruling::Allow, "{}", outcome.reason);
        Ok(())
    }
}

const NOT_SAYSO: &str = "confined code may not reach Sayso's own server";
