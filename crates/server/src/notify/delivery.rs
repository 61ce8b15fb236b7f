//! One attempt to post a notice, and how its response is read.

use std::time::Duration;

use sayso_model::clip_text;
use sayso_policy::visible;
use serde_json::Value;
use ureq::Body;
use ureq::http::{Request, Response, StatusCode, header};

const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_CAUSE: usize = 300;

/// Why a notice was not delivered.
#[derive(Debug)]
pub(super) struct Failure {
    pub(super) cause: String,
    /// The status is `None` if the receiver did not answer.
    pub(super) status: Option<StatusCode>,
    /// The receiver's `Retry-After`.
    pub(super) retry_after: Option<Duration>,
}

impl Failure {
    pub(super) fn unanswered(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), status: None, retry_after: None }
    }

    /// Whether the same request could succeed later.
    pub(super) fn may_pass(&self) -> bool {
        let is_busy = |status| matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
        self.status.is_none_or(|status| status.is_server_error() || is_busy(status))
    }

    fn of(mut response: Response<Body>) -> Self {
        let (status, explanation) = (response.status(), explanation(&mut response));
        let text = |name| response.headers().get(name)?.to_str().ok();
        let mut cause = match (text(header::LOCATION), explanation) {
            (Some(target), _) if status.is_redirection() => {
                format!("it answered {status}, and Sayso follows no redirect; its target is {target}")
            }
            (_, Some(explanation)) => format!("it answered {status}: {}", visible(&explanation)),
            (_, None) => format!("it answered {status}"),
        };
        clip_text(&mut cause, LONGEST_CAUSE);
        let retry_after = text(header::RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
        Self { cause, status: Some(status), retry_after }
    }
}

/// Slack's or Apple's one-word error, or ntfy's. No other body is shown, or an owner could read pages that only the
/// server reaches.
fn explanation(response: &mut Response<Body>) -> Option<String> {
    let body = response.body_mut().with_config().limit(1024).read_to_string().ok()?;
    if (1..=64).contains(&body.len()) && body.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
        return Some(body);
    }
    let json = serde_json::from_str::<Value>(&body).ok()?;
    let is_a_word = |text: &&str| text.len() <= 64 && text.bytes().all(|byte| byte.is_ascii_alphabetic());
    let from_ntfy = json["error"].as_str().filter(|_| json["http"] == response.status().as_u16());
    from_ntfy.or(json["reason"].as_str().filter(is_a_word)).map(String::from)
}

/// Only a 2xx counts as delivered.
pub(super) async fn deliver(request: Request<Vec<u8>>) -> Result<(), Failure> {
    let post = move || {
        let config = sayso_machine::outbound::config().http_status_as_error(false).timeout_global(Some(PATIENCE));
        match config.build().new_agent().run(request) {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(Failure::of(response)),
            Err(ureq::Error::Timeout(_)) => {
                Err(Failure::unanswered(format!("it did not answer in {} seconds", PATIENCE.as_secs())))
            }
            Err(error) => Err(Failure::unanswered(format!("it cannot be reached ({error})"))),
        }
    };
    tokio::task::spawn_blocking(post).await.map_err(Failure::unanswered)?
}
