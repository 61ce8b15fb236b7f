//! The executors that are connected to this server.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use parking_lot::Mutex;
use sayso_machine::executor::Failure;
use sayso_machine::executor::wire::{
    HEARTBEAT, Order, PROTOCOL, Reply, Request, SILENCE, ToExecutor, ToServer, encode,
};
use sayso_model::{PersonId, ProjectId, Role};
use sayso_policy::{Call, Facts};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::sync::oneshot;
use tokio::time::{Instant, interval, timeout};

use super::McpState;
use crate::accounts::Caller;
use crate::error::{self, Error, Fault};
use crate::gate::Permit;
use crate::web::Server;
use crate::web::session::bearer;

#[derive(Default)]
pub(super) struct Executors(Mutex<HashMap<ExecutorKey, Arc<Connection>>>);

/// Whose calls an executor runs. Unless it is shared, a teammate's token must not run commands on its machine.
#[derive(PartialEq, Eq, Hash)]
struct ExecutorKey {
    project: ProjectId,
    /// None if it is shared.
    person: Option<PersonId>,
}

/// A call stays on the connection that supplied its facts, so it never runs on a disk that it was not judged for.
pub(super) struct Connection {
    outbox: mpsc::UnboundedSender<Outgoing>,
    next_id: AtomicU64,
}

type Waiter = oneshot::Sender<Result<Value, Failure>>;

/// A message, and who waits for its reply.
struct Outgoing(ToExecutor, Option<(u64, Waiter)>);

impl Executors {
    /// The person's own, else the shared one.
    pub(super) fn of(&self, project: &ProjectId, person: &PersonId) -> Result<Arc<Connection>, Failure> {
        let keys = [Some(person.clone()), None].map(|person| ExecutorKey { project: project.clone(), person });
        keys.iter().find_map(|key| self.0.lock().get(key).cloned()).ok_or_else(|| {
            Failure(
                "No executor is connected for the person whose token this is. Ask them to run `sayso connect` in the \
                 project's directory."
                    .into(),
            )
        })
    }
}

#[derive(Deserialize)]
pub(super) struct Offer {
    #[serde(default)]
    shared: bool,
}

/// `/p/{id}/executor`. An executor supplies the facts that calls are judged with, so an agent must never be one.
pub(super) async fn accept(
    State(mcp): State<Arc<McpState>>,
    Path(project): Path<ProjectId>,
    Query(offer): Query<Offer>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> error::Result<Response> {
    let missing = || Error::new(Fault::Unauthenticated, "an executor needs a person's token");
    let caller = mcp.server.accounts.authenticate(bearer(&headers).ok_or_else(missing)?).await?;
    let person = mcp.server.projects.member(&caller, &project, Role::Approver).await?.clone();
    let upgrade = upgrade.map_err(|rejection| Error::invalid(rejection.body_text()))?.protocols([PROTOCOL]);
    if upgrade.selected_protocol().is_none() {
        return Err(Error::invalid("this executor and the server are different versions of Sayso; upgrade the older"));
    }
    let key = ExecutorKey { project: project.clone(), person: (!offer.shared).then_some(person.id) };
    Ok(upgrade.on_upgrade(move |socket| async move {
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let connection = Arc::new(Connection { outbox, next_id: AtomicU64::new(0) });
        connection.post(ToExecutor::Welcome);
        tracing::info!(%project, person = person.name, "an executor connected");
        // The newest wins: the one before is often the same executor, on a connection that died unnoticed.
        let earlier = mcp.executors.0.lock().insert(key, connection.clone());
        if let Some(earlier) = earlier {
            earlier.post(ToExecutor::Replaced { by: person.name });
        }
        relay(&mcp.server, caller, socket, outgoing).await;
        mcp.executors.0.lock().retain(|_, present| !Arc::ptr_eq(present, &connection));
        tracing::info!(%project, "an executor disconnected");
    }))
}

/// Returns when the socket breaks or goes silent, its token is revoked, or another executor replaces it.
async fn relay(
    server: &Server,
    caller: Caller,
    mut socket: WebSocket,
    mut outgoing: UnboundedReceiver<Outgoing>,
) -> Option<()> {
    let person = caller.person().ok()?.clone();
    let until_closed = |caller: Caller| async move { server.gate.until_revoked(&caller).await };
    let mut closed = Box::pin(until_closed(caller));
    let mut waiting = HashMap::new();
    let (mut heartbeat, mut heard) = (interval(HEARTBEAT), Instant::now());
    loop {
        tokio::select! {
            () = &mut closed => return None,
            next = outgoing.recv() => {
                let Outgoing(message, waiter) = next?;
                waiting.extend(waiter);
                send(&mut socket, Message::text(encode(&message))).await?;
                match message {
                    ToExecutor::Cancel { id } => {
                        waiting.remove(&id);
                    }
                    ToExecutor::Replaced { .. } => return None,
                    ToExecutor::Welcome | ToExecutor::Request { .. } => {}
                }
            }
            message = socket.recv() => {
                heard = Instant::now();
                let Message::Text(text) = message?.ok()? else { continue };
                match serde_json::from_str(&text).ok()? {
                    ToServer::Reply(Reply { id, result }) => {
                        if let Some(waiter) = waiting.remove(&id) {
                            _ = waiter.send(result);
                        }
                    }
                    ToServer::Renew { token } => {
                        let is_the_same = |new: &Caller| new.person().is_ok_and(|new| new.id == person.id && new.roles == person.roles);
                        closed.set(until_closed(server.accounts.authenticate(&token).await.ok().filter(is_the_same)?));
                    }
                }
            }
            _ = heartbeat.tick() => {
                if heard.elapsed() > SILENCE {
                    return None;
                }
                send(&mut socket, Message::Ping(Default::default())).await?;
            }
        }
    }
}

async fn send(socket: &mut WebSocket, message: Message) -> Option<()> {
    timeout(SILENCE, socket.send(message)).await.ok()?.ok()
}

impl Connection {
    /// The text of the local files.
    pub(super) async fn files(&self) -> Result<BTreeMap<String, String>, Failure> {
        self.request(Request::Files).await
    }

    /// The facts that the gate needs for this call.
    pub(super) async fn inspect(&self, call: &Call) -> Result<Facts, Failure> {
        self.request(Request::Inspect(call.clone())).await
    }

    /// The only way to have anything run. Dropping the future kills its command.
    pub(super) async fn run(&self, permit: Permit) -> Result<Value, Failure> {
        let order = Order {
            call: permit.call().clone(),
            facts: permit.facts().into_owned(),
            policy: permit.policy().clone(),
            baseline: permit.baseline().clone(),
            code: permit.code(),
        };
        self.request(Request::Run(Box::new(order))).await
    }

    /// Dropping the future cancels the request.
    async fn request<T: DeserializeOwned>(&self, request: Request) -> Result<T, Failure> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let runs = matches!(request, Request::Run(_));
        let (waiter, reply) = oneshot::channel();
        let message = ToExecutor::Request { id, request: Box::new(request) };
        let sent = self.outbox.send(Outgoing(message, Some((id, waiter)))).is_ok();
        let mut unanswered = Unanswered { connection: self, id: Some(id) };
        let reply = reply.await.map_err(|_| {
            let effect = if sent && runs { "It may have taken effect, wholly or in part" } else { "Nothing ran" };
            Failure(format!("The executor disconnected during this call. {effect}."))
        });
        unanswered.id = None;
        serde_json::from_value(reply??).map_err(|error| Failure(format!("The executor's reply is garbled: {error}.")))
    }

    /// Resolves when the connection has gone.
    pub(super) async fn lost(&self) {
        self.outbox.closed().await;
    }

    fn post(&self, message: ToExecutor) {
        _ = self.outbox.send(Outgoing(message, None));
    }
}

struct Unanswered<'a> {
    connection: &'a Connection,
    id: Option<u64>,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            self.connection.post(ToExecutor::Cancel { id });
        }
    }
}
