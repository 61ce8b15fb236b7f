//! The error of every page and server function.

use leptos::server_fn::codec::JsonEncoding;
use leptos::server_fn::error::{FromServerFnError, ServerFnErrorErr};
use serde::{Deserialize, Serialize};

/// On the wire it is the API's `Problem`, and its status.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{error}")]
pub struct Failure {
    pub(crate) error: String,
    pub(crate) code: String,
    #[serde(default)]
    pub(crate) status: u16,
}

impl Failure {
    fn new(status: u16, code: &str, error: impl ToString) -> Self {
        Self { error: error.to_string(), code: code.to_owned(), status }
    }

    pub(crate) fn invalid(error: impl ToString) -> Self {
        Self::new(400, "invalid", error)
    }

    /// No answer came, or one that was not Sayso's.
    pub(crate) fn unanswered() -> Self {
        Self::new(503, "unavailable", "Sayso did not answer. Check that it is running, then try again.")
    }
}

impl FromServerFnError for Failure {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        match error {
            _ if cfg!(feature = "hydrate") => Self::unanswered(),
            ServerFnErrorErr::Args(cause)
            | ServerFnErrorErr::MissingArg(cause)
            | ServerFnErrorErr::Deserialization(cause) => Self::invalid(format!("The form could not be read: {cause}")),
            other => Self::new(500, "unavailable", other),
        }
    }

    /// Every error of a server function is encoded here, so this is where the response gets its status.
    #[cfg(feature = "ssr")]
    fn ser(&self) -> axum::body::Bytes {
        if let Some(response) = leptos::prelude::use_context::<leptos_axum::ResponseOptions>() {
            response.set_status(self.status());
        }
        serde_json::json!(self).to_string().into()
    }
}

server_only! {
    use axum::http::StatusCode;
    use axum::response::{IntoResponse, Response};
    use axum::{Extension, Json};

    impl Failure {
        pub(crate) fn not_found(error: impl ToString) -> Self {
            Self::new(404, "not_found", error)
        }

        pub(crate) fn signed_out() -> Self {
            Self::new(401, "unauthenticated", "You are signed out. Sign in, then try again.")
        }

        pub(crate) fn status(&self) -> StatusCode {
            StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
        }
    }

    impl From<sayso_server::error::Error> for Failure {
        fn from(error: sayso_server::error::Error) -> Self {
            let (code, status) = error.fault.code_and_status();
            Self::new(status, code, sentence(error.message))
        }
    }

    /// JSON. For a browser, the layer that admitted the request finds the extension and makes a page of it.
    impl IntoResponse for Failure {
        fn into_response(self) -> Response {
            (self.status(), Extension(self.clone()), Json(self)).into_response()
        }
    }
}

/// The services' messages are worded for a terminal, where they follow "error:".
#[cfg(feature = "ssr")]
fn sentence(mut message: String) -> String {
    let starts_with_word = message.bytes().take_while(|byte| *byte != b' ').all(|byte| byte.is_ascii_lowercase());
    if let Some(first) = message.get_mut(..1).filter(|_| starts_with_word) {
        first.make_ascii_uppercase();
    }
    if message.ends_with('.') || message.ends_with('?') { message } else { message + "." }
}
