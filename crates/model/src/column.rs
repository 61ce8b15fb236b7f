//! Lets sqlx read Sayso's own types from text columns.
//!
//! Rust allows no implementation of sqlx's traits here for the engine's types, so a row reads those through [`Named`]
//! or [`Json`], as in `#[sqlx(try_from = "Named<Phase>")]`.

use sayso_policy::{Code, Decision, Phase, Policy};
use serde::de::DeserializeOwned;
use serde::de::value::StringDeserializer;
use sqlx::any::{AnyTypeInfo, AnyValueRef};
use sqlx::error::BoxDynError;
use sqlx::{Any, Decode, Type};

use crate::{
    Ask, AskId, CredentialId, CredentialKind, DeviceId, LocalFiles, PersonId, Pipe, ProjectId, Reach, Roles, Settings,
    StandingId, Time,
};

/// A column that holds the serde name of a `T`.
pub struct Named<T>(pub T);

/// A column that holds a `T` as JSON.
pub struct Json<T>(pub T);

/// Implements sqlx's traits for a type that `$read` makes from a column's text.
macro_rules! text_column {
    ([$($parameter:tt)*] $stored:ty, $read:expr) => {
        impl<$($parameter)*> Type<Any> for $stored {
            fn type_info() -> AnyTypeInfo {
                <String as Type<Any>>::type_info()
            }
        }

        impl<$($parameter)*> Decode<'_, Any> for $stored {
            fn decode(value: AnyValueRef<'_>) -> Result<Self, BoxDynError> {
                Ok($read(<String as Decode<Any>>::decode(value)?)?)
            }
        }
    };
}

macro_rules! text_columns {
    ($read:ident: $($stored:ty),*) => {$(text_column!([] $stored, $read);)*};
}

macro_rules! unwrap {
    ($($wrapper:ident<$inner:ty>),*) => {$(
        impl From<$wrapper<$inner>> for $inner {
            fn from(column: $wrapper<$inner>) -> Self {
                column.0
            }
        }
    )*};
}

text_column!([T: DeserializeOwned] Named<T>, |text| from_name(text).map(Named));
text_column!([T: DeserializeOwned] Json<T>, |text| from_json(text).map(Json));
text_columns!(from_name: AskId, CredentialId, DeviceId, PersonId, ProjectId, StandingId, Time);
text_columns!(from_name: CredentialKind, Pipe, Reach);
text_columns!(from_json: Ask, LocalFiles, Roles, Settings);
unwrap!(Named<Code>, Named<Decision>, Named<Phase>, Json<Policy>);

fn from_name<T: DeserializeOwned>(text: String) -> serde_json::Result<T> {
    T::deserialize(StringDeserializer::new(text))
}

fn from_json<T: DeserializeOwned>(text: String) -> serde_json::Result<T> {
    serde_json::from_str(&text)
}
