//! The proxy, which is confined code's only way off the machine.
//!
//! A client that knows of it speaks HTTP to it. The broker sends any other client's connection here too, and says
//! which host that was meant for.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, ensure};
use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, client, header, server};
use hyper_util::rt::TokioIo;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::background::is_background;
use super::names::cannot_exist;
use super::upstream::Upstream;
use super::{LOOPBACK, NOT_SAYSO, Network, Target, target_of};

type Answer = Response<Either<Incoming, Full<Bytes>>>;

pub(super) async fn serve(network: Arc<Network>, listener: TcpListener) {
    while let Ok((stream, client)) = listener.accept().await {
        // Any program on the machine can connect, and a yes to a host is for this sandbox alone.
        let expected = (client.ip() == Ipv4Addr::LOCALHOST).then(|| network.expected.lock().remove(&client.port()));
        let network = network.clone();
        match expected.flatten().filter(|_| stream.set_nodelay(true).is_ok()) {
            Some(Some(target)) => _ = tokio::spawn(forward(network, stream, target)),
            Some(None) => {
                let service = service_fn(move |request| answer(network.clone(), request));
                let connection = server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service);
                tokio::spawn(connection.with_upgrades());
            }
            None => {}
        }
    }
}

async fn forward(network: Arc<Network>, mut near: TcpStream, (host, port): Target) -> anyhow::Result<()> {
    let (scheme, host) =
        (if port == 80 { "http" } else { "https" }, if host.contains(':') { format!("[{host}]") } else { host });
    let url = Url::parse(&format!("{scheme}://{host}:{port}/"))?;
    // A proxy for the web seldom lets other protocols through.
    let upstream = network
        .admit(&url)
        .await?
        .filter(|_| port == 443 || target_of(&url).is_some_and(|target| network.is_a_mirror(&target)));
    copy_bidirectional(&mut near, &mut network.tunnel(&url, upstream).await?).await?;
    Ok(())
}

async fn answer(network: Arc<Network>, request: Request<Incoming>) -> Result<Answer, Infallible> {
    Ok(pass_on(&network, request).await.unwrap_or_else(|error| {
        let mut refusal = Response::new(Either::Right(format!("Sayso: {error:#}\n").into()));
        *refusal.status_mut() = if error.is::<io::Error>() { StatusCode::BAD_GATEWAY } else { StatusCode::FORBIDDEN };
        refusal
    }))
}

async fn pass_on(network: &Network, mut request: Request<Incoming>) -> anyhow::Result<Answer> {
    let is_tunnel = request.method() == Method::CONNECT;
    let authority = request.uri().authority().context("the request names no host")?.clone();
    let scheme = if is_tunnel { "https" } else { "http" };
    ensure!(is_tunnel || request.uri().scheme_str() == Some(scheme), "only http is passed on without a tunnel");
    let url = Url::parse(&format!("{scheme}://{authority}/"))?;
    let upstream = network.admit(&url).await?;
    if is_tunnel {
        let mut stream = network.tunnel(&url, upstream).await?;
        tokio::spawn(async move {
            let mut near = TokioIo::new(hyper::upgrade::on(request).await?);
            anyhow::Ok(copy_bidirectional(&mut near, &mut stream).await?)
        });
        return Ok(Response::new(Either::Right(Full::default())));
    }
    let path = request.uri().path_and_query().map_or("/", |path| path.as_str()).to_owned();
    let headers = request.headers_mut();
    // A server that hosts many sites goes by this header, so it must name the host that was allowed.
    headers.insert(header::HOST, authority.as_str().parse()?);
    headers.remove("proxy-connection");
    headers.remove(header::PROXY_AUTHORIZATION);
    if let Some(value) = upstream.as_ref().and_then(Upstream::authorization) {
        headers.insert(header::PROXY_AUTHORIZATION, value.parse()?);
    }
    let (stream, address) = match upstream {
        Some(upstream) => (upstream.connect().await?, url.origin().ascii_serialization() + &path),
        None => (network.tunnel(&url, None).await?, path),
    };
    *request.uri_mut() = address.parse()?;
    let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?.map(Either::Left))
}

impl Network {
    /// Fails unless a host may be reached, and gives the proxy that leads there. No name is looked up before this.
    async fn admit(&self, url: &Url) -> anyhow::Result<Option<Upstream>> {
        ensure!(url.username().is_empty() && url.password().is_none(), "the address holds a name or a password");
        let target = target_of(url).context("the request names no host")?;
        ensure!(self.saysos.iter().all(|server| target_of(server).as_ref() != Some(&target)), NOT_SAYSO);
        ensure!(!self.is_a_proxy(&target), "confined code may not reach another proxy");
        if target.0 == LOOPBACK {
            return Ok(None);
        }
        if cannot_exist(&target.0) && !self.granted.contains(&target) && !self.is_a_mirror(&target) {
            return Err(io::Error::other(format!("there is no host {}", target.0)).into());
        }
        if !self.granted.contains(&target) {
            ensure!(!is_background(&target.0), "{} only serves updates or telemetry, so it takes a grant", target.0);
            self.hosts.judge(url, self.is_a_mirror(&target)).await?;
        }
        Ok(Upstream::of(url, self.servers()))
    }

    /// A connection to a host that was admitted.
    async fn tunnel(&self, url: &Url, upstream: Option<Upstream>) -> anyhow::Result<TcpStream> {
        let target = target_of(url).context("the request names no host")?;
        let stream = match upstream {
            Some(upstream) => upstream.tunnel(url).await?,
            None => {
                let stream = TcpStream::connect(target.clone()).await?;
                let (near, far) = (stream.local_addr()?.ip().to_canonical(), stream.peer_addr()?.ip().to_canonical());
                // Any name may lead to this machine.
                if far.is_loopback() || far == near {
                    self.judge_loopback(far, target.1, self.granted.contains(&target))?;
                }
                stream
            }
        };
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}
