//! Accepts connections, as many as the limit on open files has room for, and closes those that stay silent.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long a new connection may send nothing.
const FIRST_BYTE: Duration = Duration::from_secs(4);
/// How long a request's head may take, and so how long a connection may be idle between requests.
const HEAD: Duration = Duration::from_secs(10);
const LARGEST_BUFFER: usize = 64 * 1024;

/// Files for the database, the log and outgoing requests.
const OWN_FILES: usize = 32;
/// Connections that waiting calls may not take, so that people can still answer them.
const SPARE_CONNECTIONS: usize = 20;

/// How many connections this process can hold.
#[derive(Clone, Copy)]
pub struct Capacity(usize);

impl Capacity {
    /// Raises the limit on open files as far as it goes: each waiting call holds a connection.
    pub fn claim() -> Self {
        let files = getrlimit(Resource::Nofile);
        // If that is refused, the limit stays as it was.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum.or(Some(10_240)), ..files });
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 20) as usize;
        Self(limit.saturating_sub(OWN_FILES).max(SPARE_CONNECTIONS + 1))
    }

    pub const fn waiting_calls(self) -> usize {
        self.0 - SPARE_CONNECTIONS
    }
}

/// Serves until `stop`. The task ends when the requests that were under way have been answered.
///
/// It is spawned here because a future is compiled in the crate that polls it, and the caller's is not optimised.
pub fn serve(listener: TcpListener, router: Router, capacity: Capacity, stop: CancellationToken) -> JoinHandle<()> {
    tokio::spawn(accept(listener, router, capacity, stop))
}

async fn accept(listener: TcpListener, router: Router, capacity: Capacity, stop: CancellationToken) {
    // This builds each route once, where axum would otherwise build it for each request.
    let router = router.with_state(());
    let (room, open) = (Arc::new(Semaphore::new(capacity.0)), TaskTracker::new());
    let accepting = async {
        while let Ok(place) = room.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((socket, _)) => {
                    let (router, stop) = (router.clone(), stop.clone());
                    open.spawn(async move {
                        let _place = place;
                        serve_connection(socket, router, stop).await;
                    });
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    };
    stop.run_until_cancelled(accepting).await;
    drop(listener);
    open.close();
    open.wait().await;
}

/// How a connection ends is the client's affair, so no error is reported.
async fn serve_connection(socket: TcpStream, router: Router, stop: CancellationToken) {
    let _ = socket.set_nodelay(true);
    if !matches!(stop.run_until_cancelled(tokio::time::timeout(FIRST_BYTE, socket.readable())).await, Some(Ok(_))) {
        return;
    }
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD)
        .max_buf_size(LARGEST_BUFFER)
        .serve_connection(TokioIo::new(socket), TowerToHyperService::new(router))
        .with_upgrades();
    let mut connection = std::pin::pin!(connection);
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
