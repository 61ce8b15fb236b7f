//! Reads a request's body before any handler runs: within a deadline and, if it is large, within a shared budget.
//!
//! Handlers check credentials after this, so a body that is held back cannot carry its sender's rights past their
//! revocation.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::HeaderMap;
use futures::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout, timeout_at};

use super::Server;
use super::extract::{LARGEST_BODY, too_large};
use crate::error::{Error, Fault, Result};

/// A body up to this size is read for anyone, and is not counted.
const LARGEST_SMALL_BODY: usize = 64 * 1024;
/// What the large requests that are being read or answered may come to.
const BUDGET_MIB: usize = 80;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_UPLOAD: Duration = Duration::from_secs(30);

static BUDGET: Semaphore = Semaphore::const_new(BUDGET_MIB << 20);

/// A large request's share of the budget. It is to be kept until the request is answered.
pub(super) type Share = SemaphorePermit<'static>;

/// The request, with all of its body read.
pub(super) async fn receive(server: &Server, request: Request) -> Result<(Request, Option<Share>)> {
    let (head, body) = request.into_parts();
    let most = body.size_hint().upper().map_or(LARGEST_BODY, |stated| stated.min(LARGEST_BODY as u64) as usize);
    let mut upload = Upload { chunks: body.into_data_stream(), received: 0, deadline: Instant::now() + LONGEST_UPLOAD };
    let (mut bytes, mut share) = (Vec::new(), None);
    while let Some(chunk) = upload.next_chunk().await? {
        if share.is_none() && upload.received > LARGEST_SMALL_BODY {
            match share_for(server, &head.headers, most).await {
                Ok(given) => share = Some(given),
                Err(refusal) => return Err(upload.refuse(refusal).await),
            }
            bytes.reserve_exact(most - bytes.len());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok((Request::from_parts(head, bytes.into()), share))
}

/// Reads on for a moment behind a refusal. A client that is still sending would otherwise see only a reset.
pub(super) fn discard(body: Body) {
    tokio::spawn(timeout(Duration::from_secs(2), body.into_data_stream().all(async |chunk| chunk.is_ok())));
}

/// Strangers get no share, or they could keep agents' large calls out.
async fn share_for(server: &Server, headers: &HeaderMap, bytes: usize) -> Result<Share> {
    server.accounts.authenticate_remote(&server.secret_in(headers)?).await?;
    BUDGET.try_acquire_many(bytes as u32).map_err(|_| {
        let message =
            format!("the large requests that Sayso holds would pass its limit of {BUDGET_MIB} MiB; try again later");
        Error::new(Fault::TooMany, message)
    })
}

struct Upload {
    chunks: BodyDataStream,
    received: usize,
    deadline: Instant,
}

impl Upload {
    async fn next_chunk(&mut self) -> Result<Option<Bytes>> {
        let chunk = timeout_at(self.deadline.min(Instant::now() + LONGEST_PAUSE), self.chunks.next()).await;
        let chunk = chunk.map_err(|_| too_slow())?.transpose();
        let chunk = chunk.map_err(|error| Error::invalid(format!("cannot read the body: {error}")))?;
        self.received += chunk.as_ref().map_or(0, Bytes::len);
        if self.received > LARGEST_BODY {
            discard(Body::from_stream(std::mem::replace(&mut self.chunks, Body::empty().into_data_stream())));
            return Err(too_large());
        }
        Ok(chunk)
    }

    /// Skips the rest of the body, so that its sender gets to read the refusal. Being too large is the better cause.
    async fn refuse(mut self, refusal: Error) -> Error {
        loop {
            match self.next_chunk().await {
                Ok(Some(_)) => {}
                Err(error) if error.fault == Fault::TooLarge => return error,
                Ok(None) | Err(_) => return refusal,
            }
        }
    }
}

fn too_slow() -> Error {
    let (pause, whole) = (LONGEST_PAUSE.as_secs(), LONGEST_UPLOAD.as_secs());
    Error::new(Fault::TooSlow, format!("a request's body must arrive within {whole} seconds, with no pause of {pause}"))
}
