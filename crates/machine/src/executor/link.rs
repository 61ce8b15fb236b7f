//! The executor's connection to the server. It dials out, so its machine needs no open port.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use futures::{SinkExt, StreamExt};
use sayso_model::{Problem, ProjectId};
use sayso_policy::{Call, effective};
use tokio::net::TcpStream;
use tokio::task::{AbortHandle, JoinSet, spawn_blocking};
use tokio::time::{Instant, interval_at, sleep, sleep_until, timeout};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

use super::commands::Processes;
use super::wire::{PROTOCOL, Reply, Request, SILENCE, ToExecutor, ToServer, encode};
use super::{Executor, Failure};
use crate::client::Api;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(5);
const DIAL_TIMEOUT: Duration = Duration::from_secs(10);
const RENEWAL: Duration = Duration::from_secs(120);
const MAX_IN_FLIGHT: usize = 64;

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// An event to show to the person who started the executor.
pub enum News<'a> {
    /// The executor has connected to the server at this address.
    Connected(&'a str),
    /// The connection was lost. This is reported once for each outage.
    Lost(&'a str),
    Running(&'a Call),
    Failed(&'a Failure),
    /// A problem in the local files. Each is reported once.
    Warning(&'a str),
}

enum End {
    Lost(String),
    /// The server refused the executor, and a retry would not help.
    Refused(anyhow::Error),
}

fn lost(error: impl ToString) -> End {
    End::Lost(error.to_string())
}

/// Finds the server and a token. This is called repeatedly, since a local server may restart on another port, and its
/// owner's token expires within minutes.
pub trait Server: Fn() -> anyhow::Result<Api> + Clone + Send + 'static {}

impl<F: Fn() -> anyhow::Result<Api> + Clone + Send + 'static> Server for F {}

/// Serves a project's calls, and reconnects until the server refuses the executor.
pub async fn serve(
    executor: Executor,
    server: impl Server,
    project: &ProjectId,
    shared: bool,
    tell: impl Fn(News),
) -> anyhow::Result<Infallible> {
    let executor = Arc::new(executor);
    let mut warned = Vec::new();
    let mut wait = FIRST_RETRY;
    loop {
        let connection = async {
            let api = spawn_blocking(server.clone()).await.map_err(lost)?.map_err(lost)?;
            let socket = dial(&api, project, shared).await?;
            wait = FIRST_RETRY;
            attend(&executor, socket, &server, &api, &mut warned, &tell).await
        };
        let Err(end) = connection.await;
        match end {
            End::Refused(error) => return Err(error),
            End::Lost(why) if wait == FIRST_RETRY => tell(News::Lost(&why)),
            End::Lost(_) => {}
        }
        sleep(wait).await;
        wait = LAST_RETRY.min(wait * 2);
    }
}

async fn dial(api: &Api, project: &ProjectId, shared: bool) -> Result<Socket, End> {
    let address = format!("{}/p/{project}/executor?shared={shared}", api.url().replacen("http", "ws", 1));
    let request = ClientRequestBuilder::new(address.parse().map_err(lost)?)
        .with_header("Authorization", format!("Bearer {}", api.token()))
        .with_sub_protocol(PROTOCOL);
    // An order holds a whole call and a whole policy, in one frame.
    let config = WebSocketConfig::default().max_frame_size(Some(64 << 20));
    match timeout(DIAL_TIMEOUT, connect_async_with_config(request, Some(config), true)).await.map_err(lost)? {
        Ok((socket, _)) => Ok(socket),
        Err(tungstenite::Error::Http(response)) if matches!(response.status().as_u16(), 400..=404) => {
            let problem = response.body().as_deref().and_then(|body| serde_json::from_slice::<Problem>(body).ok());
            let why = problem.map_or_else(|| response.status().to_string(), |problem| problem.error);
            Err(End::Refused(anyhow!("the server turned this executor away: {why}")))
        }
        Err(error) => Err(lost(error)),
    }
}

async fn send(socket: &mut Socket, message: &ToServer) -> Result<(), End> {
    timeout(SILENCE, socket.send(Message::text(encode(message)))).await.map_err(lost)?.map_err(lost)
}

/// Serves one connection, and kills every command that it started before returning.
async fn attend(
    executor: &Arc<Executor>,
    mut socket: Socket,
    server: &impl Server,
    api: &Api,
    warned: &mut Vec<String>,
    tell: &impl Fn(News),
) -> Result<Infallible, End> {
    let processes = Arc::new(Processes::new());
    let mut calls = JoinSet::<Reply>::new();
    let mut in_flight = HashMap::<u64, AbortHandle>::new();
    let (mut renewal, mut heard) = (interval_at(Instant::now() + RENEWAL, RENEWAL), Instant::now());
    loop {
        let message = tokio::select! {
            message = socket.next() => message.ok_or_else(|| lost("the server closed it"))?.map_err(lost)?,
            () = sleep_until(heard + SILENCE) => return Err(lost("the server went silent")),
            _ = renewal.tick() => {
                if let Ok(Ok(now)) = spawn_blocking(server.clone()).await
                    && now.url() == api.url()
                    && now.token() != api.token()
                {
                    send(&mut socket, &ToServer::Renew { token: now.token().into() }).await?;
                }
                continue;
            }
            Some(finished) = calls.join_next() => {
                match finished {
                    Ok(reply) => {
                        in_flight.remove(&reply.id);
                        if let Err(failure) = &reply.result {
                            tell(News::Failed(failure));
                        }
                        send(&mut socket, &ToServer::Reply(reply)).await?;
                    }
                    Err(error) if error.is_cancelled() => {}
                    Err(error) => return Err(lost(error)),
                }
                continue;
            }
        };
        heard = Instant::now();
        let Message::Text(text) = message else { continue };
        match serde_json::from_str(&text).map_err(lost)? {
            ToExecutor::Welcome => tell(News::Connected(api.url())),
            ToExecutor::Replaced { by } => {
                return Err(End::Refused(anyhow!("{by} connected another executor, which has taken this one's place")));
            }
            ToExecutor::Cancel { id } => in_flight.remove(&id).iter().for_each(AbortHandle::abort),
            ToExecutor::Request { id, .. } if in_flight.len() >= MAX_IN_FLIGHT => {
                let busy =
                    Failure(format!("The executor is running {MAX_IN_FLIGHT} calls, the most it takes at once."));
                calls.spawn(async move { Reply { id, result: Err(busy) } });
            }
            ToExecutor::Request { id, request } => {
                if let Request::Run(order) = &*request {
                    tell(News::Running(&order.call));
                    let warnings = effective(&order.policy, &order.facts.files).warnings;
                    warnings.iter().filter(|new| !warned.contains(new)).for_each(|new| tell(News::Warning(new)));
                    *warned = warnings;
                }
                let (executor, processes) = (executor.clone(), processes.clone());
                let call = async move { Reply { id, result: executor.answer(*request, &processes).await } };
                in_flight.insert(id, calls.spawn(call));
            }
        }
    }
}
