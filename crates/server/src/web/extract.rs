//! Reads what a request carries, with errors that name the cause.

use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::error::{Error, Fault, Result};

pub const LARGEST_BODY: usize = 8 << 20;

pub fn too_large() -> Error {
    Error::new(Fault::TooLarge, format!("the request is larger than the limit of {} MiB", LARGEST_BODY >> 20))
}

/// A body as text, whatever its Content-Type says.
pub struct Text(pub String);

impl<S: Sync> FromRequest<S> for Text {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let bytes = axum::body::to_bytes(request.into_body(), LARGEST_BODY).await.map_err(|_| too_large())?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Self(text.into_owned())),
            (_, _, true) => Err(Error::invalid("the body is not UTF-8")),
        }
    }
}

/// A body as JSON.
pub struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let Text(text) = Text::from_request(request, state).await?;
        // serde would take an array for a struct.
        if !text.trim_start().starts_with('{') {
            return Err(Error::invalid("the body is not a JSON object"));
        }
        serde_json::from_str(&text).map(Self).map_err(|error| {
            if !error.is_data() {
                return Error::invalid(format!("the body is not valid JSON: {error}"));
            }
            // Tracking the path slows every request, so it is done only to explain one.
            let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(&text));
            Error::invalid(traced.err().map_or_else(|| error.to_string(), |traced| traced.to_string()))
        })
    }
}

/// The query string.
pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        // A parameter with no value, as an empty field of a form sends it, is one left out.
        let pairs = parts.uri.query().unwrap_or_default().split('&');
        let given: Vec<&str> =
            pairs.filter(|pair| pair.split_once('=').is_some_and(|(_, value)| !value.is_empty())).collect();
        let uri = format!("/?{}", given.join("&")).parse().map_err(|_| Error::invalid("the query cannot be read"))?;
        let query = extract::Query::try_from_uri(&uri);
        query.map(|query| Self(query.0)).map_err(|rejection| Error::invalid(rejection.body_text()))
    }
}

/// The `{id}` in the path.
pub(crate) struct Id<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Id<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let id = extract::Path::from_request_parts(parts, state).await;
        id.map(|id| Self(id.0)).map_err(|rejection| Error::invalid(rejection.body_text()))
    }
}
