//! A local HTTP server that stands in for a service that takes notices.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};

use crate::support::eventually;

/// One request.
#[derive(Debug, Clone)]
pub struct Posted {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Posted {
    /// Empty if it is not there.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub struct Receiver {
    /// As `http://127.0.0.1:PORT`.
    pub url: String,
    /// Each request, with the status that it got.
    log: Arc<Mutex<Vec<(Posted, u16)>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Receiver {
    pub fn start<R: IntoResponse>(answer: impl FnMut(&Posted) -> R + Send + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, log) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let (answer, its_log) = (Arc::new(Mutex::new(answer)), log.clone());
        let take = move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let posted = Posted { uri, headers, body };
            let response: Response = answer.lock().unwrap()(&posted).into_response();
            its_log.lock().unwrap().push((posted, response.status().as_u16()));
            std::future::ready(response)
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
        Self { url, log, _runtime: runtime }
    }

    pub fn statuses(&self) -> Vec<u16> {
        self.log.lock().unwrap().iter().map(|(_, status)| *status).collect()
    }

    /// The requests that it has accepted so far.
    pub fn taken(&self) -> Vec<Posted> {
        self.log.lock().unwrap().iter().filter(|(_, status)| *status < 300).map(|(posted, _)| posted.clone()).collect()
    }

    /// Waits until it has accepted one.
    pub fn first_taken(&self) -> Posted {
        eventually("a notice", || self.taken().into_iter().next())
    }
}
